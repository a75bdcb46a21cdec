use chrono::TimeDelta;
use futures_util::future::join_all;

use super::{text, traced};
use crate::support::{Host, Reply, TestServer, http};

#[tokio::test]
async fn a_code_is_refused_unless_all_of_its_request_is_right() {
    let niju = TestServer::start().await;
    let (host, other) = (Host::register(&niju.origin).await, Host::register(&niju.origin).await);
    let code = host.code("harin", &[]).await;
    let faults = [
        ("code_verifier", "another-code-verifier-of-at-least-43-characters", "invalid_grant"),
        ("code_verifier", "", "invalid_grant"),
        ("redirect_uri", "https://host.example/other", "invalid_grant"),
        ("redirect_uri", "not a URL", "invalid_grant"),
        ("client_id", &other.client_id, "invalid_grant"),
        ("code", "niju_ac_unknown", "invalid_grant"),
        ("code", "", "invalid_request"),
        ("resource", "https://other.example/mcp", "invalid_target"),
        ("grant_type", "password", "unsupported_grant_type"),
        ("grant_type", "", "invalid_request"),
    ];
    for (name, value, error) in faults {
        host.exchange(&code, &[(name, value)]).await.is_refusal(400, error);
    }
    host.exchange(&code, &[("client_id", "deleted")]).await.is_refusal(401, "invalid_client");

    // None of that harmed the code, and OAuth 2.1 lets the redirect URI be left out.
    let tokens = host.exchange(&code, &[("redirect_uri", "")]).await;
    assert_eq!((text(&tokens.body["token_type"]), &tokens.body["expires_in"]), ("Bearer", &900.into()));
    assert_eq!(tokens.header("cache-control"), "no-store");
    assert_eq!(host.holding("/mcp", &tokens).status().await, 200);
}

#[tokio::test]
async fn a_replayed_code_revokes_what_it_gave() {
    let niju = TestServer::start().await;
    let host = Host::register(&niju.origin).await;
    let code = host.code("harin", &[]).await;
    let connection = host.holding("/mcp", &host.exchange(&code, &[]).await);
    host.exchange(&code, &[("code_verifier", "someone-who-only-saw-the-code")]).await.is_refusal(400, "invalid_grant");
    assert_eq!(connection.status().await, 200);

    host.exchange(&code, &[]).await.is_refusal(400, "invalid_grant");
    assert_eq!(connection.status().await, 401);
    host.refresh(&connection.refresh_token, &[]).await.is_refusal(400, "invalid_grant");
}

#[tokio::test]
async fn of_racers_on_two_replicas_at_most_one_spends_a_code() {
    let niju = TestServer::start().await;
    let (host, replica) = (Host::register(&niju.origin).await, niju.replica().await);
    let hosts = [host.clone(), Host::new(&replica.origin, &host.client_id)];
    let code = host.code("harin", &[]).await;
    let replies = join_all(hosts.iter().cycle().take(12).map(|host| host.exchange(&code, &[]))).await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 200).count(), 1);
}

#[tokio::test]
async fn a_code_lasts_a_minute_and_its_grant_no_longer() {
    let niju = TestServer::start().await;
    let host = Host::register(&niju.origin).await;
    let (used, code) = (host.connect("harin", "/mcp", &[]).await, host.code("harin", &[]).await);
    niju.advance(TimeDelta::seconds(61));
    host.exchange(&code, &[]).await.is_refusal(400, "invalid_grant");
    assert_eq!(niju::grants::cleanup::codes(niju.core.clone()).await.unwrap(), 1);
    let grants = niju.cli(&["grant", "list", "--status", "revoked", "--json"]).await.json();
    assert_eq!(
        (grants.as_array().unwrap().len(), text(&grants[0]["revoked_reason"])),
        (1, "its code was never exchanged")
    );
    assert_eq!(used.status().await, 200);
}

#[tokio::test]
async fn the_trace_follows_an_attempt_and_holds_no_secret() {
    let niju = TestServer::start().await;
    let host = Host::register(&niju.origin).await;
    let reached = async |step: &str| traced(&niju, |attempt| attempt["step"] == step).await;
    let first = reached("registered").await;
    let code = host.code("harin", &[]).await;
    reached("consented").await;
    host.exchange(&code, &[("code_verifier", "a-wrong-verifier")]).await;
    traced(&niju, |attempt| attempt["refusal"] == "invalid_grant: code_verifier is wrong").await;
    let connection = host.holding("/mcp", &host.exchange(&code, &[]).await);
    reached("token issued").await;
    connection.status().await;
    assert_eq!(reached("first call").await["id"], first["id"]);

    host.exchange(&code, &[("client_id", "niju_cs_typed_into_the_wrong_field")]).await;
    traced(&niju, |attempt| attempt["client_id"] == "(a client secret)").await;
    let shown = niju.cli(&["client", "attempts"]).await.ok().stdout;
    assert!(shown.contains("Test Host") && !shown.contains(&code) && !shown.contains("a-wrong-verifier"), "{shown}");
}

#[tokio::test]
async fn the_trace_is_a_ring() {
    let niju = TestServer::empty(&[]).await;
    let fill = "INSERT INTO connection_attempts SELECT id % $1, id, now(), 'old', NULL, 'started', 'refused'
                FROM (SELECT nextval('connection_attempt_ids') AS id FROM generate_series(1, $1)) ids";
    sqlx::query(fill).bind(niju::grants::attempts::KEPT).execute(&niju.core.db).await.unwrap();
    Host::register(&niju.origin).await;
    traced(&niju, |attempt| attempt["step"] == "registered").await;
    let all = niju.cli(&["client", "attempts", "--limit", "9999", "--json"]).await.json();
    assert_eq!(all.as_array().unwrap().len() as i64, niju::grants::attempts::KEPT);
}

#[tokio::test]
async fn a_malformed_body_gets_the_rfcs_error() {
    let niju = TestServer::empty(&[]).await;
    let too_long = format!("grant_type=refresh_token&refresh_token={}", "a".repeat(20_000));
    for body in [
        "",
        "{",
        r#"{"grant_type":7}"#,
        "grant_type=a&grant_type=b",
        "grant_type=refresh_token&client_id=%00",
        &too_long,
    ] {
        Reply::to(http().post(niju.url("/oauth/token")).body(body.to_owned())).await.is_refusal(400, "invalid_request");
    }
}
