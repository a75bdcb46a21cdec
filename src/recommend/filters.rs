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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::weather::{Condition, Precipitation};

    const RAIN: Signals = Signals { temperature_c: 15.0, precipitation_type: Precipitation::Rain, severe_alert: None };

    fn facts((score, for_rain): (Option<f64>, bool)) -> Facts {
        Facts { score, weather: [if for_rain { Condition::Rain } else { Condition::Hot }].into(), ..Facts::default() }
    }

    fn in_rain(items: &[(Option<f64>, bool)], weight: f64) -> Vec<usize> {
        let mut order: Vec<_> = (0..items.len()).collect();
        favour_weather(&mut order, &items.iter().copied().map(facts).collect::<Vec<_>>(), &RAIN, weight);
        order
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(500))]

        #[test]
        fn no_item_passes_one_whose_score_is_higher_by_more_than_the_weight(
            items in prop::collection::vec((prop::option::weighted(0.9, 0.7..0.9), any::<bool>()), 0..=20),
            weight in 0.0..0.1,
        ) {
            let order = in_rain(&items, weight);
            for (at, &item) in order.iter().enumerate() {
                for &passed in order[at..].iter().filter(|&&other| other < item) {
                    prop_assert!(items[item].1 && !items[passed].1);
                    prop_assert!(items[passed].0.unwrap() - items[item].0.unwrap() <= weight);
                }
            }
        }

        #[test]
        fn a_list_in_score_order_ends_in_the_order_of_score_plus_bonus(
            mut items in prop::collection::vec((0.7..0.9_f64, any::<bool>()), 0..=20),
        ) {
            items.sort_by(|a, b| b.0.total_cmp(&a.0));
            let order = in_rain(&items.iter().map(|&(score, suits)| (Some(score), suits)).collect::<Vec<_>>(), 0.02);
            let totals = order.iter().map(|&at| items[at].0 + if items[at].1 { 0.02 } else { 0.0 });
            prop_assert!(totals.rev().is_sorted());
        }
    }
}
