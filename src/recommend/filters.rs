//! Which items a call wants, and in what order.

use serde::{Deserialize, Serialize, Serializer};

use super::fields;
use super::list::{CURRENCY, Facts, Mode, Occasion};
use crate::weather::Signals;

/// Read from a call's arguments, and written as its `requestContext`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Filters {
    pub mode: Mode,
    #[serde(rename(serialize = "budget"), serialize_with = "budget", skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "fields::maybe_whole")]
    pub budget_max: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occasion: Option<Occasion>,
    #[serde(deserialize_with = "fields::maybe_whole", skip_serializing_if = "Option::is_none")]
    pub days_until: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_context: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    #[serde(deserialize_with = "fields::maybe_whole", skip_serializing)]
    pub limit: Option<u64>,
    #[serde(skip_serializing)]
    pub cursor: Option<String>,
    #[serde(skip_serializing)]
    pub recipient_key: Option<String>,
}

fn budget<S: Serializer>(max_amount: &Option<u64>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Budget {
        max_amount: Option<u64>,
        currency: &'static str,
    }
    Budget { max_amount: *max_amount, currency: CURRENCY }.serialize(serializer)
}

impl Filters {
    pub fn keep(&self, item: &Facts) -> bool {
        self.budget_max.is_none_or(|budget| item.price <= budget)
            && self.occasion.is_none_or(|occasion| item.occasions.is_empty() || item.occasions.contains(&occasion))
            && self.days_until.zip(item.delivery_days).is_none_or(|(days, delivery)| delivery <= days)
    }
}

/// Moves each item that suits the weather ahead of those before it that its bonus overtakes.
///
/// This is not a sort by score: the pipeline's order stands, even where it disagrees with the scores.
pub fn favour_weather(order: &mut [usize], items: &[Facts], signals: &Signals, weight: f64) {
    let suits = |item: &Facts| item.weather.iter().any(|&condition| signals.show(condition));
    let passes = |item: &Facts, ahead: &Facts| {
        let within_reach = item.score.zip(ahead.score).is_some_and(|(own, other)| other - own < weight);
        weight > 0.0 && within_reach && suits(item) && !suits(ahead)
    };
    for mut at in 1..order.len() {
        while at > 0 && passes(&items[order[at]], &items[order[at - 1]]) {
            order.swap(at, at - 1);
            at -= 1;
        }
    }
}
