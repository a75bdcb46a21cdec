use serde_json::{Value, json};

use super::call_of;
use crate::support::{CALLBACK, Connection, Host, Reply, TestServer, http};

async fn send(connection: &Connection, headers: &[(&str, &str)], message: &Value) -> Reply {
    Reply::to(
        headers.iter().fold(connection.post(), |request, &(name, value)| request.header(name, value)).json(message),
    )
    .await
}

#[tokio::test]
async fn each_revision_with_a_handshake_is_negotiated_and_served() {
    let niju = TestServer::start().await;
    let connection = niju.connect("harin").await;
    let revisions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"].map(|version| (version, version));
    for (asked, agreed) in revisions.into_iter().chain([("2031-01-01", "2025-11-25")]) {
        let hello =
            json!({ "protocolVersion": asked, "capabilities": {}, "clientInfo": { "name": "host", "version": "1" } });
        let reply = connection.rpc("initialize", hello).await;
        assert_eq!(reply.body["result"]["protocolVersion"], agreed);
        assert!(!reply.headers.contains_key("mcp-session-id"));

        let version = [("mcp-protocol-version", agreed)];
        let notified =
            send(&connection, &version, &json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        assert_eq!((notified.status.as_u16(), notified.text.as_str()), (202, ""));
        let listed =
            send(&connection, &version, &json!({ "jsonrpc": "2.0", "id": "a", "method": "tools/list" })).await.body;
        assert_eq!((&listed["id"], listed["result"].as_object().unwrap().len()), (&json!("a"), 1));
        assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), 5);
        let called = send(&connection, &version, &call_of(2, "get_my_recommendations")).await;
        let as_text: Value =
            serde_json::from_str(called.body["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!((&as_text, called.body["result"].get("resultType")), (called.result(), None));
    }
    let unknown =
        send(&connection, &[("mcp-protocol-version", "2031-01-01")], &call_of(3, "get_my_recommendations")).await;
    assert_eq!(
        (unknown.status.as_u16(), unknown.body["error"]["data"]["supported"].as_array().unwrap().len()),
        (400, 5)
    );
}

#[tokio::test]
async fn under_2026_07_28_the_headers_must_mirror_the_body() {
    let niju = TestServer::start().await;
    let connection = niju.connect("harin").await;
    let mut call = call_of(1, "get_my_recommendations");
    let (version, method) = (("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"));
    let name = ("mcp-name", "get_my_recommendations");
    assert_eq!(send(&connection, &[version, method, name], &call).await.body["error"]["code"], -32602);

    call["params"]["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    for name in [name, ("mcp-name", "=?base64?Z2V0X215X3JlY29tbWVuZGF0aW9ucw==?=")] {
        let reply = send(&connection, &[version, method, name], &call).await;
        assert_eq!(
            (&reply.body["result"]["resultType"], &reply.result()["subject"]["type"]),
            (&json!("complete"), &json!("self"))
        );
    }
    let mismatches: [&[_]; 4] =
        [&[method, name], &[version, name], &[version, method, ("mcp-name", "other")], &[version, method, name, name]];
    for headers in mismatches {
        let reply = send(&connection, headers, &call).await;
        assert_eq!((reply.status.as_u16(), &reply.body["error"]["code"]), (400, &json!(-32020)), "{headers:?}");
    }
}

#[tokio::test]
async fn each_member_of_a_batch_is_authorized_and_counted() {
    let niju = TestServer::with(&[("rate_limit_per_minute", "2")]).await;
    let connection = Host::register(&niju.origin).await.connect("harin", "/mcp", &["recommendations:read:self"]).await;
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let own = |id| call_of(id, "get_my_recommendations");
    let batch = json!([own(1), notification, call_of(2, "get_my_preference_context"), own(3), own(4), 7]);
    for version in ["2024-11-05", "2025-06-18", "2026-07-28"] {
        assert_eq!(send(&connection, &[("mcp-protocol-version", version)], &batch).await.status, 400);
    }
    let reply = send(&connection, &[("mcp-protocol-version", "2025-03-26")], &batch).await;
    let answers = reply.body.as_array().unwrap();
    let with = |text: &str| answers.iter().filter(|answer| answer.to_string().contains(text)).count();
    assert_eq!((reply.status.as_u16(), answers.len()), (200, 5));
    assert_eq!(["structuredContent", "NOT_AUTHORIZED", "retryAfterMs", "-32600"].map(with), [2, 1, 1, 1]);

    assert_eq!(send(&connection, &[], &json!([own(5)])).await.status, 429);
    assert_eq!(send(&connection, &[], &json!([notification])).await.status, 202);
    assert_eq!(send(&connection, &[], &json!(vec![&notification; 101])).await.status, 400);
}

#[tokio::test]
async fn the_answer_comes_in_a_type_that_the_client_takes() {
    let niju = TestServer::start().await;
    let (connection, ping) = (niju.connect("harin").await, json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }));
    let pong = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
    for accept in ["", "*/*", "application/json", "text/event-stream, application/json;q=0.5"] {
        let reply = send(&connection, &[("accept", accept)], &ping).await;
        assert_eq!((reply.header("content-type"), reply.text.as_str()), ("application/json", pong));
    }
    for accept in ["text/event-stream", "application/json;q=0, Text/Event-Stream"] {
        let reply = send(&connection, &[("accept", accept)], &ping).await;
        assert_eq!(
            (reply.header("content-type"), &reply.text),
            ("text/event-stream", &format!("event: message\ndata: {pong}\n\n"))
        );
    }
    let get = Reply::to(http().get(&connection.url).bearer_auth(&connection.access_token)).await;
    assert_eq!((get.status.as_u16(), get.header("allow")), (405, "POST"));
}

#[tokio::test]
async fn a_malformed_message_gets_the_json_rpc_error_for_it() {
    let niju = TestServer::start().await;
    let connection = niju.connect("harin").await;
    let call = |params: &str| format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
    let deep = call(&format!(
        r#"{{"name":"list_gift_recipients","arguments":{{"query":{}{}}}}}"#,
        "[".repeat(9000),
        "]".repeat(9000)
    ));
    let faults = [
        ("{".into(), -32700),
        ("7".into(), -32600),
        (r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#.into(), -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call"}"#.into(), -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"nothing"}"#.into(), -32601),
        (call(r#"{"name":"list_gift_recipients","name":"get_my_recommendations"}"#), -32602),
        (call(r#"{"name":"nothing"}"#), -32602),
        (call(r#"{"name":"list_gift_recipients","arguments":[]}"#), -32602),
        (deep, -32602),
    ];
    for (body, code) in faults {
        assert_eq!(Reply::to(connection.post().body(body.clone())).await.body["error"]["code"], code, "{body:.100}");
    }
    assert_eq!(Reply::to(connection.post().body(vec![b' '; (1 << 20) + 1])).await.status, 413);
    Reply::to(connection.post().body(call(r#"{"name":"list_gift_recipients","arguments":null}"#))).await.result();
}

#[tokio::test]
async fn host_and_origin_are_checked_as_suits_a_tls_proxy() {
    let niju = TestServer::start().await;
    let first = niju.connect("harin").await;
    let _niju =
        niju.restart(&[("public_url", "https://niju.example"), ("allowed_origins", "https://listed.example")]).await;
    let (connection, call) = (first.refreshed().await, call_of(1, "get_my_recommendations"));
    let accepted = [
        ("host", "niju.example"),
        ("host", "NIJU.example:443"),
        ("host", "upstream:8080"),
        ("origin", "https://niju.example"),
        ("origin", "https://claude.ai"),
        ("origin", "http://localhost:6274"),
        ("origin", "vscode-file://vscode-app"),
        ("origin", "https://listed.example"),
        ("origin", CALLBACK.trim_end_matches("/callback")),
    ];
    let refused = [
        ("host", "rebound.example"),
        ("origin", "https://rebound.example"),
        ("origin", "http://niju.example"),
        ("origin", "null"),
    ];
    for (headers, status) in [(&accepted[..], 200), (&refused, 403)] {
        for header in headers {
            assert_eq!(send(&connection, &[*header], &call).await.status, status, "{header:?}");
        }
    }
}
