use reqwest::Method;
use serde_json::json;

use crate::support::{Reply, TestServer, http};

async fn get(niju: &TestServer, path: &str) -> Reply {
    Reply::to(http().get(niju.url(path))).await
}

#[tokio::test]
async fn every_published_url_is_built_from_the_public_url() {
    let niju = TestServer::empty(&[("public_url", "https://Niju.Example:443/")]).await;
    for method in [Method::POST, Method::GET, Method::HEAD, Method::DELETE] {
        let challenge = Reply::to(http().request(method, niju.url("/mcp")).header("host", "niju.example")).await;
        assert_eq!(challenge.status, 401);
        assert_eq!(
            challenge.header("www-authenticate"),
            "Bearer resource_metadata=\"https://niju.example/.well-known/oauth-protected-resource/mcp\", \
             scope=\"recommendations:read:self recommendations:read:friends profile:read:summary feedback:write\""
        );
    }
    let resource = get(&niju, "/.well-known/oauth-protected-resource/mcp").await.body;
    assert_eq!(resource, get(&niju, "/.well-known/oauth-protected-resource").await.body);
    assert_eq!(resource["resource"], "https://niju.example/mcp");
    assert_eq!(resource["authorization_servers"], json!(["https://niju.example"]));

    let server = get(&niju, "/.well-known/oauth-authorization-server").await.body;
    assert_eq!(server["issuer"], "https://niju.example");
    for endpoint in ["authorization", "token", "registration", "revocation", "introspection"] {
        assert!(
            super::text(&server[format!("{endpoint}_endpoint")]).starts_with("https://niju.example/oauth/"),
            "{endpoint}"
        );
    }
    assert_eq!(server["code_challenge_methods_supported"], json!(["S256"]));
    assert_eq!(server["authorization_response_iss_parameter_supported"], true);
    assert_eq!(server["client_id_metadata_document_supported"], true);
    assert_eq!(get(&niju, "/.well-known/oauth-protected-resource/mcp/nothing/sse").await.status, 404);
    assert_eq!(get(&niju, "/.well-known/openai-apps-challenge").await.status, 404);
}

#[tokio::test]
async fn settings_hide_the_iss_flag_and_serve_the_openai_challenge() {
    let niju = TestServer::with(&[("advertise_iss", "false"), ("openai_apps_challenge", "prove-it")]).await;
    assert!(!get(&niju, "/.well-known/oauth-authorization-server").await.text.contains("iss_parameter"));
    let (visitor, consent) = crate::support::Host::register(&niju.origin).await.consent_page("harin", &[]).await;
    assert_eq!(
        visitor.submit(&consent, "[name=decision]", &[("decision", "allow")]).await.callback()["iss"],
        niju.origin
    );

    let challenge = get(&niju, "/.well-known/openai-apps-challenge").await;
    assert_eq!((challenge.text.as_str(), challenge.header("content-type")), ("prove-it", "text/plain; charset=utf-8"));
}

#[tokio::test]
async fn a_page_on_another_origin_can_walk_the_flow() {
    let niju = TestServer::empty(&[]).await;
    for path in [
        "/mcp",
        "/oauth/token",
        "/oauth/register",
        "/.well-known/oauth-authorization-server",
        "/.well-known/oauth-protected-resource/mcp",
    ] {
        let preflight = http().request(Method::OPTIONS, niju.url(path)).header("origin", "http://localhost:6274");
        let preflight = preflight.header("access-control-request-method", "POST");
        let reply =
            Reply::to(preflight.header("access-control-request-headers", "authorization,mcp-protocol-version")).await;
        assert_eq!((reply.status.as_u16(), reply.header("access-control-allow-origin")), (200, "*"), "{path}");
        assert_eq!(reply.header("access-control-allow-headers"), "authorization,mcp-protocol-version");
    }
    let challenge = Reply::to(http().post(niju.url("/mcp")).header("origin", "https://new-host.example")).await;
    assert_eq!(challenge.status, 401);
    assert!(challenge.header("access-control-expose-headers").contains("www-authenticate"));
    let authorize =
        Reply::to(http().get(niju.url("/oauth/authorize")).header("origin", "https://new-host.example")).await;
    assert!(!authorize.headers.contains_key("access-control-allow-origin"));
}

#[tokio::test]
async fn an_access_token_verifies_against_the_published_keys() {
    let niju = TestServer::start().await;
    let (first, second) = (niju.connect("harin").await, niju.connect("harin").await);
    let published = get(&niju, "/oauth/jwks").await;
    assert!(published.body["keys"][0].get("d").is_none());
    let keys: jsonwebtoken::jwk::JwkSet = serde_json::from_value(published.body).unwrap();
    let header = jsonwebtoken::decode_header(&first.access_token).unwrap();
    let key = jsonwebtoken::DecodingKey::from_jwk(keys.find(&header.kid.unwrap()).unwrap()).unwrap();
    let mut validation = jsonwebtoken::Validation::new(jsonwebtoken::Algorithm::ES256);
    validation.set_audience(&[niju.url("/mcp")]);
    validation.set_issuer(&[&niju.origin]);
    let claims = jsonwebtoken::decode::<serde_json::Value>(&first.access_token, &key, &validation).unwrap().claims;

    assert_eq!(header.typ.as_deref(), Some("at+jwt"));
    assert_eq!(claims["client_id"], first.host.client_id);
    assert!(claims["exp"].as_i64().unwrap().abs_diff(claims["iat"].as_i64().unwrap() + 900) <= 1);
    assert!(!claims.to_string().contains("harin"));
    assert_ne!(claims["sub"], second.claims()["sub"]);
    assert_eq!(claims["sub"], first.host.connect("harin", "/mcp", &[]).await.claims()["sub"]);
}
