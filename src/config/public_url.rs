//! The issuer, from which every published URL is built.

use std::fmt;
use std::str::FromStr;

use axum::http::HeaderValue;
use url::{Host, Url};

/// An origin with no trailing slash. Hosts compare it byte for byte, so it has one spelling.
#[derive(Clone, Debug)]
pub struct PublicUrl {
    origin: String,
    url: Url,
}

impl PublicUrl {
    pub fn as_str(&self) -> &str {
        &self.origin
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// `path` starts with a slash.
    pub fn join(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// Whether `url` is on this server. On loopback, people type `localhost` and 127.0.0.1 alike.
    pub fn is_origin_of(&self, url: &Url) -> bool {
        let alias = is_loopback(&self.url)
            && is_loopback(url)
            && (url.scheme(), url.port()) == (self.url.scheme(), self.url.port());
        alias || url.origin() == self.url.origin()
    }

    /// The same as `join`, under the loopback name that the request's `Host` used. Hosts insist that a resource's
    /// metadata names the very URL that they were given.
    pub fn join_as_called(&self, host: Option<&HeaderValue>, path: &str) -> String {
        let called = host.and_then(|host| Url::parse(&format!("{}://{}", self.url.scheme(), host.to_str().ok()?)).ok());
        match called.filter(|called| self.is_origin_of(called)) {
            Some(called) => called.origin().ascii_serialization() + path,
            None => self.join(path),
        }
    }

    pub fn is_https(&self) -> bool {
        self.url.scheme() == "https"
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl FromStr for PublicUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text).map_err(|error| format!("{error}; write it like https://niju.example.com"))?;
        if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback(&url)) {
            return Err("it must be https unless it is a loopback address".into());
        }
        let origin = url.origin().ascii_serialization();
        if url.as_str().strip_prefix(&origin) != Some("/") {
            return Err(format!("it must be an origin with no path, such as {origin}"));
        }
        Ok(Self { origin, url })
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.origin)
    }
}
