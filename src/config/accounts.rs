//! How people sign in.

use std::net::IpAddr;
use std::num::{NonZeroU8, NonZeroU16};

use chrono::FixedOffset;
use ipnet::IpNet;
use secrecy::SecretString;
use url::Url;

use super::is_loopback;

#[derive(Clone, Debug, clap::Args)]
pub struct AccountSettings {
    /// Hours from signing in until a browser session ends. Closing the browser ends it sooner.
    #[arg(long, default_value = "12")]
    pub session_hours: NonZeroU16,
    /// Comma-separated addresses or ranges, such as `10.0.0.0/8`, of the proxies whose `X-Forwarded-For` is believed.
    #[arg(long, value_delimiter = ',', value_parser = range)]
    pub trusted_proxies: Vec<IpNet>,
    /// Passwords hashed at once on each replica. Each takes a core and 19 MB.
    #[arg(long, default_value = "2")]
    pub concurrent_hashes: NonZeroU8,
    /// The offset from UTC in which pages show times.
    #[arg(long, default_value = "+09:00", value_parser = offset)]
    pub page_utc_offset: FixedOffset,
    /// The issuer of an OpenID Connect provider that people may sign in with.
    #[arg(long, value_parser = issuer)]
    pub oidc_issuer: Option<String>,
    /// Niju's client id at that provider. Its redirect URI is the public URL and `/login/upstream/oidc`.
    #[arg(long)]
    pub oidc_client_id: Option<String>,
    /// The client's secret, unless it is a public client.
    #[arg(long)]
    pub oidc_client_secret: Option<SecretString>,
    /// What the sign-in button calls that provider. Unset, it is the issuer's host.
    #[arg(long)]
    pub oidc_name: Option<String>,
    /// Comma-separated scopes to ask that provider for, beside `openid`.
    #[arg(long, value_delimiter = ',')]
    pub oidc_scopes: Vec<String>,
    /// For Niju's own provider only: the ID token claim that holds the Niju user id. Whoever can set that claim can
    /// sign in as anyone but an admin.
    #[arg(long)]
    pub oidc_user_id_claim: Option<String>,
    /// The REST API key of a Kakao app that has OpenID Connect on. Its redirect URI is the public URL and
    /// `/login/upstream/kakao`.
    #[arg(long)]
    pub kakao_client_id: Option<String>,
    /// That app's client secret, unless it is turned off.
    #[arg(long)]
    pub kakao_client_secret: Option<SecretString>,
    /// Kakao's issuer. Change it only to test against a stand-in.
    #[arg(long, default_value = "https://kauth.kakao.com", value_parser = issuer)]
    pub kakao_issuer: String,
}

fn range(text: &str) -> Result<IpNet, &'static str> {
    let parsed = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
    parsed.map_err(|_| "write addresses or ranges, such as 127.0.0.1,10.0.0.0/8")
}

fn offset(text: &str) -> Result<FixedOffset, &'static str> {
    text.parse().map_err(|_| "write it like +09:00 or -05:00")
}

/// Kept as typed, since an issuer is compared byte for byte.
fn issuer(text: &str) -> Result<String, &'static str> {
    let safe = Url::parse(text).is_ok_and(|url| url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url));
    safe.then(|| text.into()).ok_or("it must be an https URL, or an http one on loopback")
}
