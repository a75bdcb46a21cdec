//! The HTTP clients that all adapters share, so that connections to an upstream are kept alive and reused.

use std::time::Duration;

use reqwest::Client;
use tokio::sync::OnceCell;
use url::Url;

use crate::outbound;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Each is built on first use. Only the one for TLS pays for reading the system's certificates.
#[derive(Default)]
pub struct Clients {
    plain: OnceCell<Client>,
    tls: OnceCell<Client>,
}

impl Clients {
    pub async fn to(&self, url: &Url) -> Result<&Client, String> {
        let tls = url.scheme() == "https";
        let build = move || {
            let builder = outbound::builder().connect_timeout(CONNECT_TIMEOUT);
            if tls { builder.build() } else { builder.tls_certs_only([]).build() }
        };
        let built = async || match tokio::task::spawn_blocking(build).await {
            Ok(client) => client.map_err(|error| outbound::describe(&error)),
            Err(error) => Err(error.to_string()),
        };
        if tls { &self.tls } else { &self.plain }.get_or_try_init(built).await
    }
}

/// An `http` or `https` URL with no credentials in it.
pub fn upstream_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("{error}; write it like https://api.example.com/path"))?;
    if !["http", "https"].contains(&url.scheme()) {
        return Err("it must start with http:// or https://".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("it must not hold a user name or password; give an Authorization header by reference".into());
    }
    Ok(url)
}
