//! Which redirect URIs a client may hold, and when a requested one is among them.

use url::{Position, Url};

use crate::config::is_loopback;

pub const MAX_COUNT: usize = 20;
const MAX_LENGTH: usize = 1024;

/// Schemes that run or read something in the browser, or that leave the machine without being the web.
const REFUSED_SCHEMES: &str = "javascript vbscript livescript data blob about file filesystem view-source jar intent \
                               ftp ftps sftp ws wss smb mailto tel sms";

/// HTTPS, HTTP on loopback, or an app's own scheme (RFC 8252 §7).
pub fn check(uri: &str) -> Result<Url, String> {
    let refuse = |cause: &str| Err(format!("the redirect URI {} {cause}", shown(uri)));
    let url = match Url::parse(uri) {
        Ok(url) if uri.len() <= MAX_LENGTH && !uri.contains(|c: char| c.is_whitespace() || c.is_control()) => url,
        _ => return refuse(&format!("is not an absolute URI of at most {MAX_LENGTH} characters")),
    };
    match url.scheme() {
        _ if url.fragment().is_some() => refuse("has a fragment"),
        _ if !url.username().is_empty() || url.password().is_some() => refuse("has a user name"),
        _ if url.host_str().is_some_and(|host| host.contains('*')) => refuse("has a wildcard; list each URI"),
        "http" if !is_loopback(&url) => refuse("must be https, unless it is on localhost"),
        scheme if REFUSED_SCHEMES.split_whitespace().any(|refused| refused == scheme) => refuse("has an unsafe scheme"),
        _ => Ok(url),
    }
}

pub fn check_all(uris: &[String]) -> Result<(), String> {
    if !(1..=MAX_COUNT).contains(&uris.len()) {
        return Err(format!("a client needs 1 to {MAX_COUNT} redirect URIs"));
    }
    uris.iter().try_for_each(|uri| check(uri).map(drop))
}

/// Exact, except that a native app picks its loopback port anew each time (RFC 8252 §7.3).
pub fn matches(registered: &str, requested: &str) -> bool {
    registered == requested
        || match (check(registered), check(requested)) {
            (Ok(registered), Ok(requested)) if is_loopback(&registered) && registered.scheme() == "http" => {
                registered[..Position::AfterHost] == requested[..Position::AfterHost]
                    && registered[Position::BeforePath..] == requested[Position::BeforePath..]
            }
            _ => false,
        }
}

/// What the operator's allow and block lists call this URI: its host, `localhost`, or an app's scheme.
pub fn domain(url: &Url) -> &str {
    match (url.scheme(), url.host_str()) {
        ("http" | "https", _) if is_loopback(url) => "localhost",
        ("http" | "https", Some(host)) => host,
        (scheme, _) => scheme,
    }
}

/// For messages and the trace. A query or a user name might hold a secret.
pub fn shown(uri: &str) -> String {
    let before_query = uri.split(['?', '#']).next().unwrap_or_default();
    before_query.rsplit('@').next().unwrap_or_default().chars().take(200).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn unsafe_uris_are_refused() {
        let refused = "JavaScript:alert(1) data:text/html,x file:///etc http://host.example/cb https://a.example/cb#x \
                       https://a.example@b.example/ https://*.example/cb /relative http://localhost.example/cb";
        for uri in refused.split_whitespace() {
            assert!(check(uri).is_err(), "{uri}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn only_a_loopback_port_may_differ(host in "localhost|127\\.0\\.0\\.1|\\[::1\\]", port in 1u16.., extra in "[a-z/?=&@:]{1,6}") {
            let registered = format!("http://{host}/callback");
            let verdicts = [
                matches(&registered, &format!("http://{host}:{port}/callback")),
                matches(&registered, &format!("http://{host}:{port}/callback{extra}")),
                matches(&registered, &format!("https://{host}:{port}/callback")),
                matches(&registered, &format!("http://{host}:{port}@host.example/callback")),
                matches("https://host.example/callback", &format!("https://host.example:{port}/callback")),
            ];
            prop_assert_eq!(verdicts, [true, false, false, false, false]);
        }
    }
}
