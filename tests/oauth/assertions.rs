//! `private_key_jwt`.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::publisher::{Publisher, Signer, asserting};
use super::{register, text};
use crate::support::{CALLBACK, Host, TestServer};

/// A registered client and a refresh token of its own. `keys` is its `jwks` or its `jwks_uri`.
async fn connected(niju: &TestServer, signer: &Signer, keys: (&str, Value)) -> (Host, String) {
    let metadata =
        json!({ "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "private_key_jwt", keys.0: keys.1 });
    let host = Host::new(&niju.origin, text(&register(niju, metadata).await.body["client_id"]));
    let assertion = signer.assertion(niju, &host.client_id, json!({ "aud": niju.origin }));
    let without_id = [&asserting(&assertion)[..], &[("client_id", "")]].concat();
    let tokens = host.exchange(&host.code("harin", &[]).await, &without_id).await;
    let token = host.holding("/mcp", &tokens).refresh_token;
    (host, token)
}

#[tokio::test]
async fn an_assertion_must_be_the_clients_own_for_us_in_time_and_new() {
    let (niju, signer) = (TestServer::start().await, Signer::es256("one"));
    let (host, token) = connected(&niju, &signer, ("jwks", signer.key_set())).await;
    let now = niju.core.now().timestamp();
    let faults = [
        json!({ "aud": "https://other.example" }),
        json!({ "aud": null }),
        json!({ "iss": "another" }),
        json!({ "sub": "another" }),
        json!({ "jti": null }),
        json!({ "exp": now - 120 }),
        json!({ "exp": 1e300 }),
        json!({ "nbf": now + 600 }),
    ];
    let mut refused = faults.map(|fault| signer.assertion(&niju, &host.client_id, fault)).to_vec();
    refused.extend([Signer::es256("one").assertion(&niju, &host.client_id, json!({})), "not.a.jwt".into()]);
    for assertion in refused {
        host.refresh(&token, &asserting(&assertion)).await.is_refusal(401, "invalid_client");
    }
    host.refresh(&token, &[]).await.is_refusal(401, "invalid_client");

    let (good, replica) = (signer.assertion(&niju, &host.client_id, json!({})), niju.replica().await);
    assert_eq!(host.refresh(&token, &asserting(&good)).await.status, 200);
    let replayed = Host::new(&replica.origin, &host.client_id).refresh(&token, &asserting(&good)).await;
    assert_eq!(replayed.body["error_description"], "the client assertion has been used before");
}

#[tokio::test]
async fn published_keys_are_cached_follow_a_rotation_and_outlast_an_outage() {
    let (publisher, old, new) = (Publisher::start().await, Signer::es256("old"), Signer::es256("new"));
    let niju = publisher.trusting_server().await;
    publisher.publish("/jwks", &old.key_set());
    let (host, token) = connected(&niju, &old, ("jwks_uri", json!(publisher.url("/jwks")))).await;
    let status = async |signer: &Signer| {
        host.refresh(&token, &asserting(&signer.assertion(&niju, &host.client_id, json!({})))).await.status
    };
    assert_eq!((status(&old).await.as_u16(), publisher.connections()), (200, 1));

    publisher.publish("/jwks", &new.key_set());
    niju.advance(TimeDelta::seconds(31));
    assert_eq!([status(&new).await, status(&old).await], [200, 401]);
    assert_eq!(publisher.connections(), 2);

    publisher.respond("/jwks", "503 Service Unavailable", "");
    niju.advance(TimeDelta::hours(1));
    assert_eq!((status(&new).await.as_u16(), publisher.connections()), (200, 3));
}
