//! The client credentials grant.

use serde_json::json;

use super::in_team;
use crate::support::{Connection, Host, Reply};

#[tokio::test]
async fn an_agent_reaches_only_machine_safe_tools_of_groups_given_to_it() {
    let (niju, _) = in_team("/mcp/team/streamable").await;
    let add = async |kind| {
        let client = niju.cli(&["client", "add", "--name", "Nightly", kind, "--json"]).await.json();
        (
            Host::new(&niju.origin, client["client_id"].as_str().unwrap()),
            client["client_secret"].as_str().unwrap().to_owned(),
        )
    };
    let ask =
        async |(host, secret): &(Host, String), scope: &str| {
            Reply::to(host.token_request(
                &[("grant_type", "client_credentials"), ("client_secret", secret), ("scope", scope)],
                &[],
            ))
            .await
        };
    let (agent, ordinary) = (add("--machine").await, add("--confidential").await);
    // A group that is open to everyone is not open to agents.
    ask(&agent, "tools:team").await.is_refusal(400, "invalid_scope");
    niju.cli(&["group", "allow", "team", "--client", &agent.0.client_id]).await.ok();
    niju.cli(&["group", "allow", "team", "--client", &ordinary.0.client_id]).await.ok();
    ask(&ordinary, "tools:team").await.is_refusal(400, "unauthorized_client");
    for scope in ["", "recommendations:read:self", "tools:other"] {
        ask(&agent, scope).await.is_refusal(400, "invalid_scope");
    }

    let tokens = ask(&agent, "tools:team recommendations:read:self").await;
    assert_eq!((&tokens.body["scope"], tokens.body.get("refresh_token")), (&json!("tools:team"), None));
    let connection = agent.0.holding("/mcp/team/streamable", &tokens);
    assert_eq!(connection.claims()["sub"], agent.0.client_id);
    assert_eq!(connection.call("for_agents", json!({})).await.result(), &json!({ "user": null }));
    for tool in ["whoami", "get_my_recommendations"] {
        assert_eq!(connection.call(tool, json!({})).await.tool_error()["code"], "NOT_AUTHORIZED");
    }
    assert_eq!(connection.rpc("tools/list", json!({})).await.body["result"]["tools"].as_array().unwrap().len(), 1);
    assert_eq!(Connection { url: niju.url("/mcp"), ..connection.clone() }.status().await, 401);

    assert_eq!(agent.0.holding("", &ask(&agent, "tools:team").await).grant_id(), connection.grant_id());
    niju.cli(&["grant", "revoke", &connection.grant_id()]).await.ok();
    assert_eq!(connection.call("for_agents", json!({})).await.status, 401);
}
