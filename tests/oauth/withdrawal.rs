use serde_json::json;

use super::text;
use crate::support::{Connection, Host, Reply, TestServer};

async fn post(host: &Host, endpoint: &str, token: &str) -> Reply {
    let form = [("client_id", host.client_id.as_str()), ("token", token)];
    Reply::to(host.http.post(format!("{}/oauth/{endpoint}", host.origin)).form(&form)).await
}

#[tokio::test]
async fn after_grant_revoke_the_next_call_fails_and_other_grants_live_on() {
    let niju = TestServer::start().await;
    let phone = niju.connect("harin").await;
    let (laptop, friend) =
        (phone.host.connect("harin", "/mcp", &[]).await, phone.host.connect("doyun", "/mcp", &[]).await);
    assert_eq!(
        phone.call("get_my_recommendations", json!({})).await.result()["items"][0]["name"],
        "티타늄 보온병 350ml"
    );

    let revoked = niju.cli(&["grant", "revoke", &phone.grant_id()]).await.ok();
    assert!(revoked.stderr.starts_with("Using the database test_"), "{}", revoked.stderr);
    let refused = phone.call("get_my_recommendations", json!({})).await;
    assert_eq!((refused.status.as_u16(), text(&refused.body["error"]["data"]["code"])), (401, "NOT_AUTHENTICATED"));
    assert!(refused.header("www-authenticate").contains(r#"error="invalid_token""#));
    phone.host.refresh(&phone.refresh_token, &[]).await.is_refusal(400, "invalid_grant");
    assert_eq!(laptop.status().await, 200);
    niju.cli(&["grant", "revoke", &phone.grant_id()]).await.fails_with("no active grant matches");

    niju.cli(&["grant", "revoke", "--user", "Harin"]).await.ok();
    assert_eq!([laptop.status().await, friend.status().await], [401, 200]);
    niju.cli(&["grant", "revoke", "--client", &phone.host.client_id, "--reason", "it leaked"]).await.ok();
    assert_eq!(friend.status().await, 401);
    let kept = niju.cli(&["grant", "list", "--user", "doyun", "--json"]).await.json();
    assert_eq!((text(&kept[0]["revoked_by"]), text(&kept[0]["revoked_reason"])), ("cli", "it leaked"));
}

#[tokio::test]
async fn a_withdrawn_scope_stops_at_once_and_the_last_one_ends_the_grant() {
    let niju = TestServer::start().await;
    let scopes = ["recommendations:read:self", "profile:read:summary"];
    let connection = Host::register(&niju.origin).await.connect("harin", "/mcp", &scopes).await;
    let profile = async || connection.call("get_my_preference_context", json!({})).await.status;
    niju.cli(&["grant", "revoke", "--user", "harin", "--scope", scopes[0]]).await.ok();
    assert_eq!([connection.status().await, profile().await], [403, 200]);
    assert_eq!(connection.refreshed().await.claims()["scope"], scopes[1]);
    niju.cli(&["grant", "revoke", "--user", "harin", "--scope", scopes[1]]).await.ok();
    assert_eq!(profile().await, 401);
}

#[tokio::test]
async fn a_disabled_user_or_client_stops_until_enabled() {
    let niju = TestServer::start().await;
    let connection = niju.connect("harin").await;
    for (kind, name, status, error) in
        [("user", "harin", 400, "invalid_grant"), ("client", &connection.host.client_id, 401, "invalid_client")]
    {
        niju.cli(&[kind, "disable", name]).await.ok();
        assert_eq!(connection.status().await, 401);
        connection.host.refresh(&connection.refresh_token, &[]).await.is_refusal(status, error);
        niju.cli(&[kind, "enable", name]).await.ok();
        assert_eq!(connection.status().await, 200);
    }
}

#[tokio::test]
async fn a_host_revokes_its_own_grant_by_either_token() {
    let niju = TestServer::start().await;
    let other = Host::register(&niju.origin).await;
    let tokens: [fn(&Connection) -> &str; 2] = [|held| &held.access_token, |held| &held.refresh_token];
    for token in tokens {
        let connection = niju.connect("harin").await;
        assert_eq!(post(&other, "revoke", token(&connection)).await.status, 200);
        assert_eq!(post(&connection.host, "revoke", "unknown").await.status, 200);
        assert_eq!(connection.status().await, 200);

        assert_eq!(post(&connection.host, "revoke", token(&connection)).await.status, 200);
        assert_eq!(connection.status().await, 401);
        connection.host.refresh(&connection.refresh_token, &[]).await.is_refusal(400, "invalid_grant");
    }
}

#[tokio::test]
async fn a_client_can_introspect_only_its_own_live_tokens() {
    let niju = TestServer::start().await;
    let (connection, other) = (niju.connect("harin").await, Host::register(&niju.origin).await);
    let (inactive, tokens) = (json!({ "active": false }), [&connection.access_token, &connection.refresh_token]);
    for token in tokens {
        let own = post(&connection.host, "introspect", token).await.body;
        assert_eq!((&own["active"], &own["scope"]), (&json!(true), &connection.claims()["scope"]));
        assert_eq!(post(&other, "introspect", token).await.body, inactive);
        post(&Host::new(&niju.origin, ""), "introspect", token).await.is_refusal(401, "invalid_client");
    }
    niju.cli(&["grant", "revoke", "--user", "harin"]).await.ok();
    for token in tokens {
        assert_eq!(post(&connection.host, "introspect", token).await.body, inactive);
    }
}

#[tokio::test]
async fn tokens_grants_and_withdrawals_survive_a_restart() {
    let niju = TestServer::start().await;
    let (kept, withdrawn) = (niju.connect("harin").await, niju.connect("harin").await);
    niju.cli(&["grant", "revoke", &withdrawn.grant_id()]).await.ok();
    let _niju = niju.restart(&[]).await;
    assert_eq!([kept.status().await, kept.refreshed().await.status().await, withdrawn.status().await], [200, 200, 401]);
}
