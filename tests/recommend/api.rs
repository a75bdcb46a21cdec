//! The Backend API itself. What a gateway reads through it is tested with the tools.

use niju::recommend::Recommender;
use reqwest::Method;
use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::{Reply, http};

on_both_backends!(an_identity_is_looked_up);

async fn an_identity_is_looked_up(rig: Rig) {
    let mut document = sample("harin");
    document["account"] = json!({ "identities": [{ "issuer": "https://id.example", "subject": "a&b=c" }] });
    rig.api.put(&document).await;
    let niju = Recommender::start(&rig.front().core).unwrap();
    let find = async |subject| {
        let answer = async || niju.find_identity("https://id.example", subject).await.ok();
        crate::support::eventually("the Backend answers in time", answer).await.map(|person| json!(person))
    };
    assert_eq!(find("a&b=c").await, Some(json!({ "userId": "u_harin", "displayName": "하린" })));
    assert_eq!(find("a").await, None);
    rig.api.put(&sample("harin")).await;
    assert_eq!(find("a&b=c").await, None);
}

#[tokio::test]
async fn each_documented_operation_takes_exactly_its_scope_on_the_private_listener() {
    let rig = Rig::builtin().await;
    let document = Reply::to(http().get(rig.store.private_url("/internal/v1/openapi.json"))).await;
    let mut operations = 0;
    for (path, methods) in document.body["paths"].as_object().unwrap() {
        let path = path.replace(['{', '}'], "");
        for (method, operation) in methods.as_object().unwrap() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let needed = &operation["security"][0]["serviceToken"][0];
            assert_eq!(needed, if method == Method::GET { "backend:read" } else { "backend:write" });
            assert_eq!(Reply::to(http().request(method.clone(), rig.store.private_url(&path))).await.status, 401);
            let public = http().request(method.clone(), rig.store.url(&path)).bearer_auth(&rig.api.token);
            assert_eq!(Reply::to(public).await.status, 404);
            for scope in ["backend:read", "backend:write", "admin"] {
                let request =
                    Api::scoped(&rig.store, &[scope]).await.request(method.clone(), &path["/internal/v1".len()..]);
                assert_eq!(Reply::to(request).await.status == 403, needed != scope, "{method} {path} with {scope}");
            }
            operations += 1;
        }
    }
    assert_eq!(operations, 10);

    for name in regex::Regex::new(r"#/components/schemas/(\w+)").unwrap().captures_iter(&document.text) {
        assert!(document.body["components"]["schemas"][&name[1]].is_object(), "{}", &name[0]);
    }
    let conforms = |name: &str, value: &Value| {
        let schema =
            json!({ "$ref": format!("#/components/schemas/{name}"), "components": document.body["components"] });
        jsonschema::validate(&schema, value).unwrap_or_else(|error| panic!("{name}: {error}"));
    };
    conforms("Document", &sample("doyun"));
    conforms("ListAnswer", &rig.api.get("/people/u_doyun/lists/gift").await.body);
    conforms("Recipients", &rig.api.get("/people/u_harin/recipients?limit=1").await.body);
}

#[tokio::test]
async fn a_bad_request_gets_its_cause_and_harms_nothing() {
    let rig = Rig::builtin().await;
    let before = dump(&rig.store, &[]).await;
    for (method, path, body, status, cause) in [
        (Method::PUT, "/people/u_harin", "{", 400, "not valid JSON"),
        (Method::PUT, "/people/u_harin", &"[".repeat(100_000), 400, "expected"),
        (Method::PUT, "/people/u_harin", r#"{"userId":"u_doyun","displayName":"x"}"#, 400, "userId"),
        (Method::PUT, "/people/u_harin", r#"{"userId":"u_harin","displayName":"a\u0000"}"#, 400, "displayName"),
        (Method::DELETE, "/people/u_nobody", "", 404, "no document"),
        (Method::GET, "/people/u%00/lists/self", "", 400, "userId"),
        (Method::GET, "/people/u_harin/lists/other", "", 400, "`self` or `gift`"),
        (Method::GET, "/people/u_harin/recipients?limit=0", "", 400, "limit"),
        (Method::GET, "/people/u_harin/recipients?limit=1&cursor=%00", "", 400, "NUL"),
        (Method::GET, "/identities?issuer=%00&subject=x", "", 400, "NUL"),
        (Method::GET, "/feedback?after=99999999999999999999", "", 400, "after"),
        (Method::GET, "/context/weather", "", 400, "region"),
        (Method::POST, "/people/u_harin/feedback", r#"{"recommendationId":"r_1001"}"#, 400, "feedback"),
    ] {
        let reply = Reply::to(rig.api.request(method, path).body(body.to_owned())).await;
        let named = reply.body["error"].as_str().is_some_and(|error| error.contains(cause));
        assert!(reply.status == status && named, "{path}: {} {}", reply.status, reply.text);
    }
    assert_eq!(dump(&rig.store, &[]).await, before);
}

#[tokio::test]
async fn deleting_a_document_leaves_only_a_sign_in() {
    let rig = Rig::builtin().await;
    let harin = rig.caller("harin").await;
    harin.get(FEEDBACK, json!({ "recommendationId": "r_1001", "feedback": "dislike", "idempotencyKey": "a" })).await;
    harin.get(MINE, json!({})).await;
    rig.api.put(&person("mina", &list("v1", 1))).await;

    for user_id in ["u_harin", "u_mina"] {
        assert_eq!(Reply::to(rig.api.request(Method::DELETE, &format!("/people/{user_id}"))).await.status, 204);
    }
    harin.refused(MINE, json!({}), "NO_ACTIVE_RECOMMENDATION").await;
    harin.refused(PREFERENCES, json!({}), "NO_ACTIVE_RECOMMENDATION").await;
    let left = dump(&rig.store, &["audit_events"]).await;
    assert!(["u_mina", "등산", "p_2001"].iter().all(|trace| !left.contains(trace)));
}

#[tokio::test]
async fn a_gateway_takes_no_documents() {
    let rig = Rig::gateway().await;
    assert_eq!(Api::of(rig.front()).await.try_put(&sample("harin")).await.status, 404);
    rig.front().cli_with_input(&["import", "-"], &sample("harin").to_string()).await.fails_with("NIJU_BACKEND_URL");
    assert_eq!(Recommender::start(&rig.front().core).unwrap().sharing("u_harin").await.unwrap(), None);

    rig.caller("harin").await.get(MINE, json!({})).await;
    assert!(!dump(rig.front(), &[]).await.contains("등산"));
}
