//! Clients that the operator adds, and their secrets.

use super::text;
use crate::support::{CALLBACK, Host, Reply, TestServer};

async fn add(niju: &TestServer, options: &[&str]) -> (Host, String) {
    let added = niju
        .cli(&[&["client", "add", "--name", "Ours", "--redirect-uri", CALLBACK, "--json"], options].concat())
        .await
        .json();
    (Host::new(&niju.origin, text(&added["client_id"])), text(&added["client_secret"]).into())
}

#[tokio::test]
async fn a_secret_is_taken_from_the_header_or_the_body_and_is_always_needed() {
    let niju = TestServer::start().await;
    let (host, secret) = add(&niju, &["--confidential"]).await;
    let (id, code) = (host.client_id.as_str(), host.code("harin", &[]).await);
    host.exchange(&code, &[]).await.is_refusal(401, "invalid_client");
    let token = host.holding("/mcp", &host.exchange(&code, &[("client_secret", &secret)]).await).refresh_token;
    let refresh = async |basic: (&str, &str), body: &[(&str, &str)]| {
        let request = host.token_request(&[("grant_type", "refresh_token"), ("refresh_token", &token)], body);
        Reply::to(request.basic_auth(basic.0, Some(basic.1))).await
    };

    assert_eq!(refresh((id, &secret), &[]).await.status, 200);
    assert_eq!(refresh((id, &secret), &[("client_id", "")]).await.status, 200);
    assert_eq!(refresh((id, &secret), &[("client_secret", &secret)]).await.status, 200);
    assert_eq!(refresh((&id.replace('_', "%5F"), &secret.replace('_', "%5F")), &[]).await.status, 200);
    refresh((id, &secret), &[("client_id", "another")]).await.is_refusal(401, "invalid_client");
    refresh((id, ""), &[]).await.is_refusal(401, "invalid_client");
    host.refresh(&token, &[("client_id", "")]).await.is_refusal(401, "invalid_client");

    let rotated = niju.cli(&["client", "rotate-secret", id, "--json"]).await.json();
    let old = refresh((id, &secret), &[]).await;
    old.is_refusal(401, "invalid_client");
    assert!(old.header("www-authenticate").starts_with("Basic"));
    assert_eq!(refresh((id, text(&rotated["client_secret"])), &[]).await.status, 200);
    assert!(!niju.cli(&["client", "list", "--json"]).await.ok().stdout.contains("niju_cs_"));
}

#[tokio::test]
async fn only_the_operators_confidential_client_can_go_without_pkce() {
    let niju = TestServer::start().await;
    let (public, _) = add(&niju, &[]).await;
    let registered = super::register(&niju, serde_json::json!({ "redirect_uris": [CALLBACK] })).await.body;
    for id in [&public.client_id, text(&registered["client_id"])] {
        niju.cli(&["client", "edit", id, "--no-pkce"])
            .await
            .fails_with("only a confidential client that the operator added");
    }

    let (host, secret) = add(&niju, &["--confidential", "--no-pkce"]).await;
    let (authenticated, no_verifier) = (("client_secret", secret.as_str()), ("code_verifier", ""));
    let code = host.code("harin", &[("code_challenge", ""), ("code_challenge_method", "")]).await;
    host.exchange(&code, &[authenticated]).await.is_refusal(400, "invalid_grant");
    host.exchange(&code, &[authenticated, no_verifier, ("redirect_uri", "")]).await.is_refusal(400, "invalid_request");
    assert_eq!(host.exchange(&code, &[authenticated, no_verifier]).await.status, 200);

    let challenged = host.code("harin", &[]).await;
    host.exchange(&challenged, &[authenticated, no_verifier]).await.is_refusal(400, "invalid_grant");
}

#[tokio::test]
async fn the_commands_name_what_is_wrong() {
    let niju = TestServer::empty(&[]).await;
    niju.cli(&["client", "add", "--name", "x", "--redirect-uri", "http://host.example/cb"])
        .await
        .fails_with("must be https");
    niju.cli(&["client", "add", "--name", "x"]).await.fails_with("redirect URIs");
    niju.cli(&["client", "disable", "nobody"]).await.fails_with("there is no client nobody");
    assert_eq!(niju.cli(&["client", "list", "--json"]).await.json(), serde_json::json!([]));
    let (public, _) = add(&niju, &[]).await;
    niju.cli(&["client", "rotate-secret", &public.client_id]).await.fails_with("has no secret");
    niju.cli(&["client", "edit", &public.client_id]).await.fails_with("name something to change");
}
