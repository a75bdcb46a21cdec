//! `niju adapter call`.

use axum::response::IntoResponse;
use serde_json::json;

use super::rig::{Files, Recorder, holds};
use crate::support::Finished;

#[tokio::test]
async fn a_trial_shows_the_request_and_the_mapped_result_but_no_credential() {
    let upstream = Recorder::answering(json!({ "data": { "rows": [{ "title": "sent" }] } })).await;
    let mut adapters = upstream.samples();
    adapters[1]["api"]["http"]["headers"] = json!({ "X-Tenant": { "env": "NOTES_KEY" } });
    adapters[1]["api"]["http"]["query"] = json!({ "sig": { "env": "NOTES_KEY" } });
    let files = Files::new(&adapters);
    let call = async |more: &[&str], input: &str| {
        let arguments = [&["call", "search_notes", r#"{"folder": "work"}"#], more].concat();
        Finished::run(files.command(&arguments).env("NOTES_KEY", "k1"), input).await
    };

    let dry = call(&["--dry-run", "--user", "u_7"], "").await.ok().stdout;
    holds(&dry, &format!("> POST {}/notes/work/search?sig=[hidden]\n", upstream.origin));
    holds(&dry, "> x-tenant: [hidden]\n>\n> {\"owner\":\"u_7\",\"page\":{\"size\":20}}");
    let canned = call(&["--response", "-", "--json"], r#"{"data": {"rows": [{"title": "canned"}]}}"#).await.json();
    assert_eq!(canned["result"]["firstTitle"], "canned");
    assert!(upstream.seen().is_empty());

    holds(call(&[], "").await.ok().stdout, r#""firstTitle":"sent""#);
    assert_eq!(upstream.last().headers["x-tenant"], "k1");
}

#[tokio::test]
async fn a_failed_trial_exits_non_zero_with_the_cause_that_a_model_is_spared() {
    let upstream = Recorder::with(async |_| r#"{"rows": "private words"}"#.into_response()).await;
    let files = Files::new(&json!([upstream.adapter("sum", "GET /{n}", json!({ "responseJq": ".rows + 1" }))]));

    let failed = files.run(&["call", "sum", r#"{"n": 1}"#]).await;
    assert!(
        failed.stdout.contains("> GET")
            && failed.stdout.contains("UPSTREAM_TIMEOUT")
            && !failed.stdout.contains("private")
    );
    failed.fails_with("private words");
    files.run(&["call", "sum"]).await.fails_with("`n` is required");
    files.run(&["call", "sum", "n=1"]).await.fails_with("one JSON object");
    files.run(&["call", "total"]).await.fails_with("no adapter or connected upstream has a tool named total");
}
