//! The authorization server, one file per protocol feature.

mod assertions;
mod authorize;
mod clients;
mod code;
mod consent;
mod discovery;
mod documents;
mod hosts;
mod official_clients;
mod publisher;
mod refresh;
mod registration;
mod withdrawal;

use serde_json::Value;

use crate::support::{Reply, TestServer, eventually, http};

async fn register(niju: &TestServer, metadata: Value) -> Reply {
    Reply::to(http().post(niju.url("/oauth/register")).json(&metadata)).await
}

/// The entry of the connection trace that `fits`, once it has been written.
async fn traced(niju: &TestServer, fits: impl Fn(&Value) -> bool) -> Value {
    eventually("the trace shows the attempt", async || {
        let attempts = niju.cli(&["client", "attempts", "--json"]).await.json();
        attempts.as_array().unwrap().iter().find(|attempt| fits(attempt)).cloned()
    })
    .await
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
