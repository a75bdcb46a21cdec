use chrono::TimeDelta;
use reqwest::Method;
use serde_json::{Value, json};

use super::{register, text};
use crate::support::{CALLBACK, Host, Reply, TestServer, Visitor, http};

fn redirecting_to(uris: &[&str]) -> Value {
    json!({ "redirect_uris": uris, "token_endpoint_auth_method": "none" })
}

#[tokio::test]
async fn nulls_and_unsupported_extras_are_read_kindly_and_none_is_sent_back() {
    let niju = TestServer::empty(&[]).await;
    let metadata = json!({
        "client_name": " Dify\u{202e} ", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none", "scope": "",
        "grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:jwt-bearer"], "response_types": null,
        "logo_uri": null, "jwks": null, "application_type": "native",
    });
    let reply = register(&niju, metadata).await;
    assert_eq!((reply.status.as_u16(), text(&reply.body["client_name"])), (201, "Dify"));
    assert_eq!(reply.body["grant_types"], json!(["authorization_code", "refresh_token"]));
    assert!(!reply.text.contains("null") && !reply.text.contains("client_secret"), "{}", reply.text);

    let by_default = register(&niju, json!({ "redirect_uris": [CALLBACK] })).await.body;
    assert_eq!(by_default["token_endpoint_auth_method"], "client_secret_basic");
    assert_eq!((&by_default["client_secret_expires_at"], by_default["client_secret"].is_string()), (&json!(0), true));
}

#[tokio::test]
async fn bad_metadata_is_refused_with_its_cause() {
    let niju = TestServer::empty(&[]).await;
    let many: Vec<_> = (0..21).map(|n| format!("{CALLBACK}/{n}")).collect();
    let faults = [
        ("redirect_uris", json!([CALLBACK, "javascript:alert(1)"]), "invalid_redirect_uri", "unsafe scheme"),
        ("redirect_uris", json!(["http://host.example/cb"]), "invalid_redirect_uri", "https"),
        ("redirect_uris", json!(many), "invalid_redirect_uri", "1 to 20"),
        ("redirect_uris", json!(null), "invalid_redirect_uri", "1 to 20"),
        ("redirect_uris", json!(CALLBACK), "invalid_client_metadata", "redirect_uris"),
        ("client_name", json!("n".repeat(201)), "invalid_client_metadata", "client_name"),
        ("grant_types", json!(["client_credentials"]), "invalid_client_metadata", "authorization_code"),
        ("token_endpoint_auth_method", json!("tls_client_auth"), "invalid_client_metadata", "must be one of"),
        ("token_endpoint_auth_method", json!("private_key_jwt"), "invalid_client_metadata", "jwks"),
        ("padding", json!("p".repeat(40_000)), "invalid_client_metadata", "bytes"),
    ];
    for (field, value, error, cause) in faults {
        let mut metadata = redirecting_to(&[CALLBACK]);
        metadata[field] = value;
        let reply = register(&niju, metadata).await;
        reply.is_refusal(400, error);
        assert!(text(&reply.body["error_description"]).contains(cause), "{}", reply.text);
    }
    register(&niju, json!([CALLBACK])).await.is_refusal(400, "invalid_client_metadata");
    assert_eq!(niju.cli(&["client", "list", "--json"]).await.json(), json!([]));
}

#[tokio::test]
async fn a_client_reads_changes_and_deletes_its_own_registration() {
    let niju = TestServer::start().await;
    let (own, other) = (
        register(&niju, redirecting_to(&[CALLBACK])).await.body,
        register(&niju, redirecting_to(&[CALLBACK])).await.body,
    );
    let manage = async |method, holder: &Value, body: Value| {
        let request = http().request(method, text(&own["registration_client_uri"]));
        Reply::to(request.bearer_auth(text(&holder["registration_access_token"])).json(&body)).await
    };
    let connection = Host::new(&niju.origin, text(&own["client_id"])).connect("harin", "/mcp", &[]).await;
    assert_eq!(manage(Method::GET, &own, json!({})).await.body, own);
    for method in [Method::GET, Method::PUT, Method::DELETE] {
        manage(method, &other, own.clone()).await.is_refusal(401, "invalid_token");
    }
    manage(Method::PUT, &own, other.clone()).await.is_refusal(400, "invalid_client_metadata");

    let mut changed = own.clone();
    changed["redirect_uris"] = json!(["https://host.example/new"]);
    assert_eq!(manage(Method::PUT, &own, changed.clone()).await.body, changed);
    assert_eq!(Visitor::default().get(&connection.host.authorize_url(&[])).await.status, 400);

    assert_eq!(manage(Method::DELETE, &own, json!({})).await.status, 204);
    assert_eq!(connection.status().await, 401);
    manage(Method::GET, &own, json!({})).await.is_refusal(401, "invalid_token");
}

#[tokio::test]
async fn the_operator_decides_who_may_register() {
    let niju = TestServer::start().await;
    let earlier = niju.connect("harin").await;
    let status = async |niju: &TestServer, uris: &[&str]| register(niju, redirecting_to(uris)).await.status;

    let niju = niju.restart(&[("registration_block", "host.example,cursor")]).await;
    for blocked in [&[CALLBACK][..], &["https://fine.example/cb", "https://HOST.example./x"], &["cursor://app/cb"]] {
        assert_eq!(status(&niju, blocked).await, 403, "{blocked:?}");
    }
    assert_eq!(status(&niju, &["https://fine.example/cb"]).await, 201);
    earlier.host.refresh(&earlier.refresh_token, &[]).await.is_refusal(401, "invalid_client");
    assert_eq!(Visitor::default().get(&earlier.host.authorize_url(&[])).await.status, 403);

    let niju = niju
        .restart(&[
            ("registration", "allowlist"),
            ("registration_block", ""),
            ("registration_allow", "claude.ai,localhost"),
        ])
        .await;
    assert_eq!(status(&niju, &["https://claude.ai/api/mcp/auth_callback", "http://127.0.0.1/cb"]).await, 201);
    assert_eq!(status(&niju, &["https://claude.ai/api/mcp/auth_callback", CALLBACK]).await, 403);

    let niju = niju.restart(&[("registration", "closed")]).await;
    assert_eq!(status(&niju, &["https://claude.ai/api/mcp/auth_callback"]).await, 403);
    let metadata = Reply::to(http().get(niju.url("/.well-known/oauth-authorization-server"))).await.body;
    assert_eq!(
        (metadata.get("registration_endpoint"), &metadata["client_id_metadata_document_supported"]),
        (None, &json!(false))
    );
    assert_eq!(earlier.refreshed().await.status().await, 200);
}

#[tokio::test]
async fn registration_is_rate_limited_and_only_unused_clients_are_cleaned_up() {
    let niju = TestServer::with(&[("registrations_per_minute", "2")]).await;
    let (unused, used) = (Host::register(&niju.origin).await, Host::register(&niju.origin).await);
    let limited = register(&niju, redirecting_to(&[CALLBACK])).await;
    assert!(limited.status == 429 && limited.header("retry-after").parse::<u8>().unwrap() <= 31);

    let connection = used.connect("harin", "/mcp", &[]).await;
    let clean = async || niju::grants::cleanup::unused_clients(niju.core.clone()).await.unwrap();
    assert_eq!(clean().await, 0);
    niju.advance(TimeDelta::days(31));
    assert_eq!(clean().await, 1);
    unused.exchange("a code", &[]).await.is_refusal(401, "invalid_client");
    assert_eq!(connection.refreshed().await.status().await, 200);
}
