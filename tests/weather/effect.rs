//! What weather does to results, and what it leaves behind.

use chrono::TimeDelta;
use serde_json::json;

use super::hub::*;
use crate::recommend::fixtures::{Caller, Logged, MINE, across, count, dump, each};
use crate::support::{Host, eventually};

#[tokio::test]
async fn on_a_rainy_day_the_poncho_edges_ahead_of_the_socks() {
    let (_hub, rig) = Hub::with_niju(&[]).await;
    let harin = rig.caller("harin").await;
    let mut snapshot = fresh(&rig.api, "서울").await["snapshot"].take();

    let result = harin.get(MINE, json!({ "region": "서울특별시", "limit": 5 })).await;
    assert_eq!(each(&result["items"], "recommendationId"), json!(["r_1001", "r_1003", "r_1002", "r_1004", "r_1005"]));
    assert_eq!(each(&result["items"], "rank"), json!([1, 2, 3, 4, 5]));
    snapshot["stale"] = false.into();
    assert_eq!(
        result["requestContext"],
        json!({ "mode": "self", "region": "서울특별시", "contextSnapshot": snapshot })
    );

    let abroad = harin.get(MINE, json!({ "region": "Paris" })).await;
    assert_eq!(abroad["requestContext"], json!({ "mode": "self", "region": "Paris" }));
    assert_eq!(abroad["items"], harin.get(MINE, json!({})).await["items"]);

    let niju = rig.store.restart(&[("weather_weight", "0.005")]).await;
    fresh(&crate::recommend::fixtures::Api::of(&niju).await, "서울").await;
    assert_eq!(
        Caller(niju.connect("harin").await).get(MINE, json!({ "region": "서울" })).await["items"],
        abroad["items"]
    );
}

#[tokio::test]
async fn later_pages_keep_the_first_pages_weather() {
    let (hub, rig) = Hub::with_niju(&[]).await;
    let harin = rig.caller("harin").await;
    let arguments = |cursor| json!({ "region": "서울", "limit": 2, "cursor": cursor });
    let before_any = harin.get(MINE, arguments(json!(""))).await;
    fresh(&rig.api, "서울").await;
    let in_rain = harin.get(MINE, arguments(json!(""))).await;
    hub.answer([observation("20", "0")]);
    rig.store.advance(TimeDelta::minutes(11));
    fresh(&rig.api, "서울").await;

    for (first, second_and_third) in [(before_any, ["r_1002", "r_1003"]), (in_rain, ["r_1003", "r_1002"])] {
        let mut pages = harin.pages(MINE, arguments(first["metadata"]["nextCursor"].clone())).await;
        assert!(pages.iter().all(|page| page["requestContext"] == first["requestContext"]));
        pages.insert(0, first);
        let [second, third] = second_and_third;
        assert_eq!(across(&pages, "recommendationId"), json!(["r_1001", second, third, "r_1004", "r_1005"]));
    }
}

#[tokio::test]
async fn a_hub_that_hangs_fails_or_talks_nonsense_leaves_results_as_they_are() {
    let (hub, rig) = Hub::with_niju(&[]).await;
    let harin = rig.caller("harin").await;
    let plain = harin.get(MINE, json!({})).await["items"].take();
    let unaffected = async |region_key: &str| {
        let during = harin.get(MINE, json!({ "region": region_key })).await;
        fail(&rig.store, &rig.api, region_key, 1).await;
        assert_eq!(harin.get(MINE, json!({ "region": region_key })).await, during);
        assert_eq!((&during["items"], during["requestContext"].get("contextSnapshot")), (&plain, None));
    };

    let hanging = hub.gate.write().await;
    unaffected(SEOUL).await;
    drop(hanging);
    let xml = "<OpenAPI_ServiceResponse><cmmMsgHeader><returnReasonCode>22</returnReasonCode></cmmMsgHeader></OpenAPI_ServiceResponse>";
    for (region_key, answer) in [
        ("11H20201", (500, observation("12", "1").1)),
        ("11H10701", (200, "<html>점검 중</html>".into())),
        ("11B20201", (200, xml.into())),
        ("11F20501", (200, json!({ "response": { "header": { "resultCode": "10" } } }).to_string())),
        ("11C20401", observation("-998.9", "1")),
        ("11H20101", observation("NaN", "1")),
        ("11C20404", observation("12", "-998")),
        ("11B20601", (200, observation("12", "1").1 + &" ".repeat(1 << 20))),
    ] {
        hub.answer([answer]);
        let asked = hub.requests().len();
        unaffected(region_key).await;
        assert_eq!(hub.requests().len(), asked + 1);
    }
}

#[tokio::test]
async fn no_row_or_log_line_holds_a_region_or_the_key() {
    let (hub, rig) = Hub::with_niju(&[]).await;
    let mut server = Logged::beside(&rig.store).await;
    let harin = Caller(Host::register(&server.origin).await.connect("harin", "/mcp", &[]).await);
    fresh(&server.api, "Seoul").await;
    assert!(harin.get(MINE, json!({ "region": "서울" })).await["requestContext"]["contextSnapshot"].is_object());

    let echo = json!({ "response": { "header": { "resultCode": "30", "resultMsg": format!("{KEY} for 부산") } } });
    hub.answer([(200, echo.to_string())]);
    harin.get(MINE, json!({ "region": "부산" })).await;
    server.process.line_with("result code 30").await;
    let _hanging = hub.gate.write().await;
    harin.get(MINE, json!({ "region": "제주" })).await;
    server.process.line_with("timed out").await;

    eventually("the calls are audited", async || (count(&rig.store, "audit_calls").await == 3).then_some(())).await;
    let written = server.process.output() + &dump(&rig.store, &["weather_regions"]).await;
    for trace in [KEY, "서울", "Seoul", SEOUL, "부산", "11H20201", "제주", "11G00201", "&nx="] {
        assert!(!written.contains(trace), "{trace}");
    }
}
