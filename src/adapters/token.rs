//! An upstream's access token, by the operator's OAuth client credentials (RFC 6749, section 4.4).

use std::path::Path;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use super::clients::upstream_url;
use super::credentials::Secrets;
use super::files::format::{AuthMethod, OAuth};
use super::files::{Fault, InField};
use super::http::template::encode;
use super::{Context, fingerprint};
use crate::outbound;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// For a server that does not say.
const ASSUMED_SECONDS: i64 = 300;
const MAX_SECONDS: i64 = 86_400;

pub struct TokenSource {
    url: Url,
    client_id: SecretString,
    client_secret: SecretString,
    method: AuthMethod,
    form: Vec<(&'static str, String)>,
    current: Mutex<Option<Token>>,
}

#[derive(Clone)]
pub struct Token {
    pub value: SecretString,
    /// A little before it expires.
    pub renew_at: DateTime<Utc>,
}

impl TokenSource {
    pub fn new(oauth: &OAuth, secrets: &mut Secrets, folder: &Path) -> Result<Self, Fault> {
        let optional = [("scope", &oauth.scope), ("audience", &oauth.audience), ("resource", &oauth.resource)];
        let given = optional.into_iter().filter_map(|(name, value)| Some((name, value.clone()?)));
        Ok(Self {
            url: upstream_url(&oauth.token_url).in_field("api.oauth.tokenUrl")?,
            client_id: secrets.resolve("id", &oauth.client_id, folder).in_field("api.oauth.clientId")?,
            client_secret: secrets
                .resolve("secret", &oauth.client_secret, folder)
                .in_field("api.oauth.clientSecret")?,
            method: oauth.auth_method,
            form: given.chain([("grant_type", "client_credentials".into())]).collect(),
            current: Mutex::default(),
        })
    }

    /// Equal for adapters that can share one token.
    pub fn fingerprint(&self) -> u64 {
        fingerprint((
            &self.url,
            self.client_id.expose_secret(),
            self.client_secret.expose_secret(),
            self.method,
            &self.form,
        ))
    }

    /// Callers that arrive during a fetch wait for it rather than starting their own.
    pub async fn get(&self, context: &Context) -> Result<Token, String> {
        let mut current = self.current.lock().await;
        if let Some(token) = current.as_ref().filter(|token| token.renew_at > context.clock.now()) {
            return Ok(token.clone());
        }
        let token = self.fetch(context).await.map_err(|cause| format!("no token from api.oauth.tokenUrl: {cause}"))?;
        Ok(current.insert(token).clone())
    }

    /// The upstream refused this token, so the next call fetches another.
    pub async fn forget(&self, refused: &SecretString) {
        self.current.lock().await.take_if(|token| token.value.expose_secret() == refused.expose_secret());
    }

    async fn fetch(&self, context: &Context) -> Result<Token, String> {
        let (id, secret) = (self.client_id.expose_secret(), self.client_secret.expose_secret());
        let mut form: Vec<_> = self.form.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let mut request = context.clients.to(&self.url).await?.post(self.url.clone()).timeout(TIMEOUT);
        match self.method {
            // Section 2.3.1: both are form-encoded first.
            AuthMethod::ClientSecretBasic => request = request.basic_auth(encode(id), Some(encode(secret))),
            AuthMethod::ClientSecretPost => form.extend([("client_id", id), ("client_secret", secret)]),
        }
        let sent = request.header("accept", "application/json").form(&form).send().await;
        let response = sent.map_err(|error| outbound::describe(&error))?;
        let status = response.status();
        let body = outbound::read_capped(response, MAX_ANSWER_BYTES).await.map_err(|error| error.to_string())?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let Some(value) = answer["access_token"].as_str().filter(|value| status.is_success() && !value.is_empty())
        else {
            let is_code = |code: &&str| code.len() < 40 && code.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
            return Err(format!(
                "HTTP {status}, {}",
                answer["error"].as_str().filter(is_code).unwrap_or("no access_token")
            ));
        };
        // Some servers send the number as a string.
        let seconds = answer["expires_in"].as_i64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        let lifetime = TimeDelta::seconds(seconds.unwrap_or(ASSUMED_SECONDS).clamp(1, MAX_SECONDS));
        Ok(Token { value: value.into(), renew_at: context.clock.now() + lifetime * 9 / 10 })
    }
}
