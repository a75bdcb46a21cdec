//! A list of recommendations, as a person document and the Backend contract spell it.

mod packed;
mod packing;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use packed::{Facts, ItemSet, Packed, PackedItem};
pub use packing::members;

use super::fields::{self, Fault};
use crate::weather::Condition;

pub const MAX_ITEMS: usize = 20;
pub const CURRENCY: &str = "KRW";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    #[serde(rename = "self")]
    Own,
    Gift,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    Birthday,
    Anniversary,
    Thanks,
    Casual,
    Other,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct List {
    pub recommendation_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranker_version: Option<String>,
    #[serde(default, deserialize_with = "fields::time", skip_serializing_if = "Option::is_none")]
    pub generated_at: Option<DateTime<Utc>>,
    /// Without it, the list stands until it is replaced.
    #[serde(default, deserialize_with = "fields::time", skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
    #[serde(default, deserialize_with = "fields::or_default")]
    pub profile_context: Profile,
    #[serde(default, deserialize_with = "fields::or_default")]
    #[schema(max_items = 20)]
    pub intents: Vec<Intent>,
    /// Best first.
    #[schema(max_items = 20)]
    pub items: Vec<Item>,
}

/// A summary of taste. Every field of it reaches Hosts.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taste_keywords: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interests: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile_version: Option<String>,
    #[serde(default, deserialize_with = "fields::time", skip_serializing_if = "Option::is_none")]
    pub generated_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Intent {
    pub intent_id: String,
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The lowest comes first.
    #[serde(default, deserialize_with = "fields::maybe_whole", skip_serializing_if = "Option::is_none")]
    pub priority: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required_traits: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category_hints: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search_query: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub recommendation_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent_id: Option<String>,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    pub price: Price,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seller_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purchase_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched_signals: Option<Vec<String>>,
    /// Decides how far weather may move the item. It never reaches a Host, and nor do the fields after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// Empty means any occasion.
    #[serde(default, deserialize_with = "fields::words", skip_serializing_if = "Vec::is_empty")]
    pub occasions: Vec<Occasion>,
    #[serde(default, deserialize_with = "fields::maybe_whole", skip_serializing_if = "Option::is_none")]
    pub delivery_days: Option<u64>,
    #[serde(default, deserialize_with = "fields::words", skip_serializing_if = "Vec::is_empty")]
    pub weather: Vec<Condition>,
    /// Matched against allergies and dislikes on import, then dropped.
    #[serde(default, deserialize_with = "fields::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schema(write_only)]
    pub tags: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Price {
    #[serde(deserialize_with = "fields::whole")]
    pub amount: u64,
    /// Only KRW, since budgets are in won.
    pub currency: Option<String>,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Own => "self",
            Self::Gift => "gift",
        }
    }
}

impl List {
    /// The rules that the types cannot state.
    pub fn check(&self) -> Result<(), Fault> {
        for (field, count) in [("intents", self.intents.len()), ("items", self.items.len())] {
            if count > MAX_ITEMS {
                return Err(Fault::new(field, format!("expected at most {MAX_ITEMS}, but there are {count}")));
            }
        }
        for (at, intent) in self.intents.iter().enumerate() {
            let earlier = self.intents[..at].iter().map(|other| &other.intent_id);
            check_unique_id("intentId", &intent.intent_id, earlier)
                .map_err(|fault| fault.under(&format!("intents[{at}]")))?;
        }
        (0..self.items.len())
            .try_for_each(|at| self.check_item(at).map_err(|fault| fault.under(&format!("items[{at}]"))))
    }

    fn check_item(&self, at: usize) -> Result<(), Fault> {
        let (item, earlier) = (&self.items[at], self.items[..at].iter().map(|other| &other.recommendation_id));
        check_unique_id("recommendationId", &item.recommendation_id, earlier)?;
        item.product_id.iter().try_for_each(|id| check_plain_id("productId", id))?;
        if item.intent_id.is_some() && self.intent_of(item).is_none() {
            return Err(Fault::new("intentId", "this list has no such intent"));
        }
        if item.price.currency.as_ref().is_some_and(|currency| !currency.trim().eq_ignore_ascii_case(CURRENCY)) {
            return Err(Fault::new("price.currency", "expected KRW, since budgets are in won"));
        }
        Ok(())
    }

    fn intent_of(&self, item: &Item) -> Option<usize> {
        self.intents.iter().position(|intent| Some(&intent.intent_id) == item.intent_id.as_ref())
    }
}

/// Such an id goes into JSON with no escaping.
fn check_plain_id(field: &str, id: &str) -> Result<(), Fault> {
    if id.contains(['"', '\\']) {
        return Err(Fault::new(field, "expected no quotation mark or backslash"));
    }
    fields::check_id(field, id)
}

fn check_unique_id<'a>(field: &str, id: &str, mut earlier: impl Iterator<Item = &'a String>) -> Result<(), Fault> {
    if earlier.any(|other| other == id) {
        return Err(Fault::new(field, "an earlier entry has the same id"));
    }
    check_plain_id(field, id)
}
