//! `niju adapter from-openapi`.

use serde_json::{Value, json};

use super::rig::{Files, Recorder, holds, listed, names};
use crate::support::{Finished, niju_command};

const SHOP: &str = include_str!("shop.yaml");

async fn convert(description: &str, options: &[&str]) -> Finished {
    Finished::run(&mut niju_command(&[].into(), &[&["adapter", "from-openapi", "-"], options].concat()), description)
        .await
}

fn tool_names(adapters: &Value) -> Vec<&str> {
    adapters.as_array().unwrap().iter().map(|adapter| adapter["tool"]["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn converted_operations_pass_the_lint_and_send_what_the_description_says() {
    let upstream = Recorder::answering(json!({})).await;
    let files = Files::new(&convert(SHOP, &["--base-url", &upstream.origin, "--bind", "memberId=userId"]).await.json());
    assert_eq!(files.run(&["check", "--json"]).await.json()["findings"], json!([]));
    let (_niju, harin) = files.connect().await;
    let tools = listed(&harin).await;
    assert_eq!(names(&tools), ["put_categories_name", "orders_list", "createOrder"]);
    assert!(!json!(tools).to_string().contains("\"memberId\""));

    harin
        .call("orders_list", json!({ "limit": 1, "status": ["open", "no"], "fields": ["a", "b"], "X-Trace": "t" }))
        .await
        .result();
    assert_eq!(
        upstream.last().line(),
        "GET /members/u_harin/orders?fields=a%2Cb&limit=1&status%5B%5D=open&status%5B%5D=no"
    );
    assert_eq!(upstream.last().headers["x-trace"], "t");
    holds(harin.call("orders_list", json!({ "limit": 0 })).await.tool_error(), "`limit`");

    harin.call("createOrder", json!({ "sku": "A", "note": null, "dryRun": true })).await.result();
    assert_eq!(upstream.last().line(), "POST /members/u_harin/orders?dryRun=true");
    assert_eq!(upstream.last().json(), json!({ "sku": "A", "note": null, "memberId": "u_harin" }));
    holds(
        harin.call("createOrder", json!({ "sku": "A", "memberId": "u_doyun" })).await.tool_error(),
        "INVALID_ARGUMENT",
    );

    let tree = |leaf: Value| json!({ "name": "b", "children": [{ "children": [{ "children": [{ "name": leaf }] }] }] });
    harin.call("put_categories_name", json!({ "name": "a", "body": tree("c".into()) })).await.result();
    assert_eq!((&*upstream.last().line(), upstream.last().json()), ("PUT /categories/a", tree("c".into())));
    let error = harin.call("put_categories_name", json!({ "name": "a", "body": tree(5.into()) })).await.tool_error();
    holds(error, "body.children.0.children.0.children.0.name");
}

#[tokio::test]
async fn what_was_skipped_and_what_looks_like_a_persons_id_is_said() {
    let converted = convert(SHOP, &[]).await;
    for line in [
        "skipped POST /photos (uploadPhoto): its body is multipart/form-data",
        "skipped GET /photos (listPhotos): common.yaml#/page is in another file",
        "orders_list: left out: theme is a cookie parameter",
        "`memberId` (orders_list and 1 more) looks like a person's id",
        "--bind memberId=userId",
        "pass --auth-env",
        "3 converted, 2 skipped",
    ] {
        holds(&converted.stderr, line);
    }
    assert_eq!(converted.json()[0]["api"]["http"]["url"], "https://kr.shop.example/v1/categories/{name}");
}

#[tokio::test]
async fn operations_are_chosen_by_tag_or_name() {
    let by_tag = convert(SHOP, &["--tag", "orders", "--prefix", "shop_", "--auth-env", "SHOP_KEY"]).await.json();
    assert_eq!(tool_names(&by_tag), ["shop_orders_list", "shop_createOrder"]);
    assert_eq!(by_tag[1]["api"]["http"]["headers"], json!({ "X-Shop-Key": { "env": "SHOP_KEY" } }));
    let by_name = convert(SHOP, &["--operation", "create*", "--operation", "PUT /categories/{name}"]).await.json();
    assert_eq!(tool_names(&by_name), ["put_categories_name", "createOrder"]);

    convert(SHOP, &["--tag", "Pets"]).await.fails_with("the tags are: Catalog, Orders");
    convert(SHOP, &["--operation", "nothing"]).await.fails_with("there is no operation nothing");
    convert(SHOP, &["--bind", "member_id=userId"]).await.fails_with("matches no parameter");
    convert(SHOP, &["--bind", "memberId=email"]).await.fails_with("PARAMETER=userId");
}

#[tokio::test]
async fn version_3_1_in_json_is_read_and_anything_else_is_refused_with_the_reason() {
    let operation = json!({ "operationId": "x".repeat(70), "description": "가".repeat(2000), "parameters": [
        { "name": "userId", "in": "query", "schema": { "type": "string" } },
        { "name": "q", "in": "query", "schema": { "$ref": "#/components/schemas/Q", "description": "Words." } },
    ] });
    let looping = json!({ "get": { "parameters": [{ "name": "a", "in": "query", "required": true, "schema": { "$ref": "#/components/schemas/Loop" } }] } });
    let schemas =
        json!({ "Q": { "type": ["string", "null"], "pattern": "(" }, "Loop": { "$ref": "#/components/schemas/Loop" } });
    let description = json!({ "openapi": "3.1.0", "paths": { "/a": { "get": operation, "delete": operation }, "/loop": looping }, "components": { "schemas": schemas } });
    convert(&description.to_string(), &[]).await.fails_with("pass --base-url");

    let converted = convert(&format!("\u{feff}{description:#}"), &["--base-url", "https://api.example/"]).await;
    holds(&converted.stderr, "leads only to itself");
    let adapters = converted.json();
    assert_eq!(tool_names(&adapters), ["x".repeat(64), "x".repeat(62) + "_2"]);
    assert_eq!(adapters[0]["tool"]["description"].as_str().unwrap().chars().count(), 1024);
    assert_eq!(
        adapters[0]["tool"]["inputSchema"]["properties"],
        json!({ "q": { "type": ["string", "null"], "description": "Words." } })
    );
    assert_eq!(adapters[0]["api"]["http"]["query"], json!({ "userId": "{userId}", "q": "{q}" }));

    for (text, cause) in [
        ("swagger: '2.0'", "Swagger 2.0"),
        ("a: [", "not valid YAML"),
        ("{", "not valid JSON"),
        ("[]", "not an OpenAPI 3"),
        ("openapi: 3.1.0", "no operation"),
    ] {
        convert(text, &[]).await.fails_with(cause);
    }
}
