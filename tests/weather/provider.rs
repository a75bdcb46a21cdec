//! What is asked of the hub, and how its answers are read.

use chrono::{DurationRound, TimeDelta};
use serde_json::json;

use super::hub::*;

#[tokio::test]
async fn just_after_midnight_it_asks_for_yesterday_and_steps_back_from_an_unpublished_hour() {
    let (hub, rig) = Hub::with_niju(&[]).await;
    advance_to(&rig.store, 0, 3);
    let no_data = "<response><header><resultCode>03</resultCode><resultMsg>NO_DATA</resultMsg></header></response>";
    hub.answer([(200, no_data.into()), observation("1", "0")]);
    // The 22:00 observation has already expired by now, so only the requests show what happened.
    weather(&rig.api, "서울").await;
    let requests =
        crate::support::eventually("it has asked twice", async || Some(hub.requests()).filter(|all| all.len() == 2))
            .await;

    // At 00:03 in Korea, the date in UTC is still yesterday's.
    let yesterday = rig.store.core.now().format("%Y%m%d").to_string();
    for (request, time) in requests.iter().zip(["2300", "2200"]) {
        let given = ["authKey", "dataType", "base_date", "base_time", "nx", "ny"].map(|name| request[name].as_str());
        assert_eq!(given, [KEY, "JSON", &yesterday, time, "60", "127"]);
    }
}

#[tokio::test]
async fn the_chat_backend_gets_the_snapshot_and_a_prompt_block() {
    let (_hub, rig) = Hub::with_niju(&[]).await;
    let answer = fresh(&rig.api, "seoul").await;
    let noon = rig.store.core.now().duration_trunc(TimeDelta::hours(1)).unwrap();
    let signals = json!({ "temperatureC": 12.5, "precipitationType": "rain", "severeAlert": false });
    let snapshot = json!({ "type": "weather", "regionKey": SEOUL, "observedAt": noon, "validUntil": noon + TimeDelta::hours(2), "signals": signals });
    assert_eq!(answer["snapshot"], snapshot);

    let lines: Vec<_> = answer["promptBlock"].as_str().unwrap().lines().collect();
    let valid_until = format!("validUntil={}", snapshot["validUntil"].as_str().unwrap());
    assert_eq!(
        lines[..6],
        [
            "[OPTIONAL_CONTEXT]",
            "type=weather",
            "region=서울",
            &valid_until,
            "precipitation=rain",
            "temperatureBand=cool"
        ]
    );
    assert!(
        lines.len() == 7 && lines[6].starts_with("instruction=") && lines[6].contains("no evidence of anyone's taste")
    );
}

#[tokio::test]
async fn all_17_regions_are_known_by_their_usual_names() {
    let (hub, rig) = Hub::with_niju(&[]).await;
    let regions = "서울,서울특별시,서울시,SEOUL;부산,부산광역시,Busan;대구,대구광역시,Daegu;인천,인천광역시,Incheon;\
        광주,광주광역시,Gwangju;대전,대전광역시,Daejeon;울산,울산광역시,Ulsan Metropolitan City;세종,세종특별자치시,Sejong-si;\
        경기,경기도,Gyeonggi-do;강원,강원도,강원특별자치도,Gangwon;충북,충청북도,North Chungcheong Province;\
        충남,충청남도,Chungcheongnam-do;전북,전라북도,전북특별자치도,Jeonbuk State;전남,전라남도,South Jeolla;\
        경북,경상북도,Gyeongsangbuk-do;경남,경상 남도,Gyeongnam;제주,제주도,제주특별자치도,Jeju Island";
    for names in regions.split(';') {
        let first = fresh(&rig.api, names.split(',').next().unwrap()).await;
        for name in names.split(',') {
            assert_eq!(weather(&rig.api, name).await, first, "{name}");
        }
    }
    let cells: std::collections::HashSet<_> =
        hub.requests().iter().map(|request| ["nx", "ny"].map(|axis| request[axis].clone())).collect();
    assert_eq!((cells.len(), hub.requests().len()), (17, 17));
}

#[tokio::test]
async fn an_alert_is_a_warning_in_force_on_the_regions_own_land() {
    let (hub, rig) = Hub::with_niju(&[]).await;
    hub.warn(
        "L1150000, 부산광역시  , L1082500, 부산동부  , 202001010000, 202001010100, 호우  , 경보  , 발표, ,=
         L1013700, 파주시      , L1013710, 파주동북부, 202001010000, 299901010100, 한파  , 주의  , 변경, ,=
         L1100000, 서울특별시  , L1100100, 서울동남권, 202001010000, 202001010100, 대설  , 예비  , 발표, ,=
         L1140000, 대구광역시  , L1140100, 대구중부  , 202001010000, 202001010100, 폭염  , 경보  , 해제, ,=
         L1020000, 강원도      , L1020300, 태백      , 202001010000, 299901010100, 강풍  , 주의  , 발표, ,=
         L1052400, 흑산도.홍도 , L1052500, 흑산도    , 202001010000, 202001010100, 강풍  , 주의  , 발표, ,=
         S1323000, 제주도앞바다, S1323100, 북부앞바다, 202001010000, 202001010100, 풍랑  , 주의  , 발표, ,=",
    );
    for region in ["부산", "경기", "경남", "서울", "대구", "강원", "전남", "제주"] {
        let alert = fresh(&rig.api, region).await["snapshot"]["signals"]["severeAlert"].take();
        assert_eq!(alert, matches!(region, "부산" | "경기"), "{region}");
    }
    hub.warn("not a row");
    let signals = fresh(&rig.api, "대전").await["snapshot"]["signals"].take();
    assert_eq!(signals, json!({ "temperatureC": 12.5, "precipitationType": "rain" }));
}
