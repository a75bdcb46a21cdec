//! The issuer, from which every published URL is built.

use std::fmt;
use std::str::FromStr;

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
