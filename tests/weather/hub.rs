//! The stand-in hub, and a Niju that uses it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use chrono::{DurationRound, TimeDelta};
use serde_json::{Value, json};
use tokio::sync::RwLock;

use crate::recommend::fixtures::{Api, Rig};
use crate::support::{TestServer, eventually, serve};

pub const KEY: &str = "zq-hub-key";
pub const SEOUL: &str = "11B10101";
const NOWCAST: &str = "/api/typ02/openApi/VilageFcstInfoService_2.0/getUltraSrtNcst";

type Parameters = HashMap<String, String>;

#[derive(Default)]
pub struct Hub {
    /// Answered in turn. The last one stays.
    answers: Mutex<Vec<(u16, String)>>,
    warnings: Mutex<Vec<u8>>,
    requests: Mutex<Vec<Parameters>>,
    /// Observations hang while this is held for writing.
    pub gate: RwLock<()>,
}

pub fn observation(temperature: &str, precipitation: &str) -> (u16, String) {
    let items = [("PTY", precipitation), ("REH", "80"), ("T1H", temperature)];
    let items = items.map(|(category, value)| json!({ "category": category, "obsrValue": value }));
    let header = json!({ "resultCode": "00", "resultMsg": "NORMAL_SERVICE" });
    (200, json!({ "response": { "header": header, "body": { "items": { "item": items } } } }).to_string())
}

impl Hub {
    /// It is raining at 12.5 °C, and the server's clock is just past 12:20 in Korea.
    pub async fn with_niju(settings: &[(&str, &str)]) -> (Arc<Self>, Rig) {
        let hub = Arc::new(Self::default());
        hub.answer([observation("12.5", "1")]);
        hub.warn("");
        let warnings = async |State(hub): State<Arc<Self>>| hub.warnings.lock().unwrap().clone();
        let routes = Router::new().route(NOWCAST, get(observe)).route("/api/typ01/url/wrn_now_data.php", get(warnings));
        let url = serve(routes.with_state(hub.clone())).await;
        let rig = Rig::with(&[&[("weather_key", KEY), ("weather_url", &url)], settings].concat()).await;
        advance_to(&rig.store, 12, 20);
        (hub, rig)
    }

    pub fn answer(&self, answers: impl Into<Vec<(u16, String)>>) {
        *self.answers.lock().unwrap() = answers.into();
    }

    pub fn warn(&self, rows: &str) {
        let text = format!(
            "#START7777\n# REG_UP  REG_UP_KO---  REG_ID  REG_KO---  TM_FC  TM_EF  WRN  LVL  CMD  ED_TM\n{rows}\n"
        );
        *self.warnings.lock().unwrap() = encoding_rs::EUC_KR.encode(&text).0.into();
    }

    pub fn requests(&self) -> Vec<Parameters> {
        self.requests.lock().unwrap().clone()
    }
}

async fn observe(State(hub): State<Arc<Hub>>, Query(parameters): Query<Parameters>) -> (StatusCode, String) {
    hub.requests.lock().unwrap().push(parameters);
    let _open = hub.gate.read().await;
    let mut answers = hub.answers.lock().unwrap();
    let (status, body) = if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() };
    (StatusCode::from_u16(status).unwrap(), body)
}

/// Moves the clock to this time of the next Korean day.
pub fn advance_to(niju: &TestServer, hour: i64, minute: i64) {
    let korean = niju.core.now() + TimeDelta::hours(9);
    let target =
        korean.duration_trunc(TimeDelta::days(1)).unwrap() + TimeDelta::hours(24 + hour) + TimeDelta::minutes(minute);
    niju.advance(target - korean + TimeDelta::seconds(1));
}

pub async fn weather(api: &Api, region: &str) -> Value {
    let reply = api.get(&format!("/context/weather?region={region}")).await;
    assert_eq!(reply.status, 200, "{}", reply.text);
    reply.body
}

pub async fn fresh(api: &Api, region: &str) -> Value {
    eventually("the weather is fresh", async || {
        Some(weather(api, region).await).filter(|answer| answer["freshness"] == "fresh")
    })
    .await
}

/// Asks for the region until this many of its refreshes in a row have failed.
pub async fn fail(niju: &TestServer, api: &Api, region_key: &str, failures: i32) {
    eventually("the refresh has failed", async || {
        weather(api, region_key).await;
        let failed = sqlx::query("SELECT FROM weather_regions WHERE region_key = $1 AND failures = $2");
        failed.bind(region_key).bind(failures).fetch_optional(&niju.core.db).await.unwrap()
    })
    .await;
}
