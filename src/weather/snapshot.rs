//! What is known of a region's weather, and the words for it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const COLD_AT_MOST_C: f64 = 5.0;
const HOT_FROM_C: f64 = 28.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    #[serde(rename = "type")]
    #[schema(inline)]
    pub kind: Kind,
    /// The Korea Meteorological Administration's forecast region code.
    pub region_key: String,
    pub observed_at: DateTime<Utc>,
    pub valid_until: DateTime<Utc>,
    pub signals: Signals,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Weather,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Signals {
    pub temperature_c: f64,
    pub precipitation_type: Precipitation,
    /// Whether a weather advisory or warning is in force. Left out when the warnings service did not answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severe_alert: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Precipitation {
    None,
    Rain,
    Sleet,
    Snow,
}

/// A snapshot as a caller gets it.
#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    #[serde(flatten)]
    pub snapshot: Snapshot,
    /// Due for a refresh, but still valid.
    pub stale: bool,
}

/// The weather that an item can be tagged for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Rain,
    Snow,
    Cold,
    Hot,
}

impl Signals {
    pub fn show(&self, condition: Condition) -> bool {
        match condition {
            Condition::Rain => matches!(self.precipitation_type, Precipitation::Rain | Precipitation::Sleet),
            Condition::Snow => matches!(self.precipitation_type, Precipitation::Snow | Precipitation::Sleet),
            Condition::Cold => self.temperature_c <= COLD_AT_MOST_C,
            Condition::Hot => self.temperature_c >= HOT_FROM_C,
        }
    }
}
