//! Niju's cookies. All are HttpOnly and SameSite=Lax, since a Host's link to the consent page must carry them.

use axum::http::{HeaderMap, HeaderName, header};
use axum::response::AppendHeaders;
use headers::HeaderMapExt;
use time::Duration;
use tower_sessions::cookie::{Cookie, SameSite};

use crate::core::Core;

pub const HALF_A_YEAR: Duration = Duration::days(180);

pub type SetCookies = AppendHeaders<Vec<(HeaderName, String)>>;

/// Over https the prefix stops a sibling domain from planting the cookie.
pub fn full_name(core: &Core, name: &str) -> String {
    format!("{}niju_{name}", if core.public_url.is_https() { "__Host-" } else { "" })
}

pub fn get(core: &Core, headers: &HeaderMap, name: &str) -> Option<String> {
    headers.typed_get::<headers::Cookie>()?.get(&full_name(core, name)).map(String::from)
}

/// A lifetime of zero removes the cookies.
pub fn set<Name: AsRef<str>>(
    core: &Core,
    lifetime: Duration,
    cookies: impl IntoIterator<Item = (Name, String)>,
) -> SetCookies {
    let lines = cookies.into_iter().map(|(name, value)| {
        let cookie = Cookie::build((full_name(core, name.as_ref()), value)).path("/").max_age(lifetime);
        let cookie = cookie.http_only(true).same_site(SameSite::Lax).secure(core.public_url.is_https());
        (header::SET_COOKIE, cookie.to_string())
    });
    AppendHeaders(lines.collect())
}
