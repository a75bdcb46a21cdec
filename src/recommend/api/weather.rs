//! Weather for Niju's chat Backend.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Niju, Query};
use crate::weather::Snapshot;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WeatherQuery {
    /// A province or metropolitan city, such as 서울.
    region: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Freshness {
    Fresh,
    Stale,
    Unavailable,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WeatherAnswer {
    freshness: Freshness,
    #[serde(skip_serializing_if = "Option::is_none")]
    snapshot: Option<Snapshot>,
    /// Lines to put in a chat model's prompt as they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_block: Option<String>,
}

/// A region's cached weather
///
/// It never waits for the provider. `unavailable` means that weather is off, the region is unknown, or no valid
/// snapshot is at hand, in which case a refresh has started.
#[utoipa::path(
    get, path = "/internal/v1/context/weather", tag = "context", operation_id = "getWeather", params(WeatherQuery),
    responses((status = 200, description = "What is known now", body = WeatherAnswer)),
)]
pub async fn weather(State(niju): Niju, Query(query): Query<WeatherQuery>) -> Json<WeatherAnswer> {
    let reading = niju.weather_in(&query.region);
    let freshness = match &reading {
        Some(reading) if reading.stale => Freshness::Stale,
        Some(_) => Freshness::Fresh,
        None => Freshness::Unavailable,
    };
    let snapshot = reading.map(|reading| reading.snapshot);
    Json(WeatherAnswer { freshness, prompt_block: snapshot.as_ref().map(Snapshot::prompt_block), snapshot })
}
