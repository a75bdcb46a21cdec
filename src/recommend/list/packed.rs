//! A list in the form that is stored, cached and served: one text whose lines are ready-made pieces of a result.
//!
//! Compact JSON holds no line break, so loading is a search for line ends and one small parse. The lines are:
//!
//! 1. the [`Index`], which alone holds what is used for ranking and never sent;
//! 2. the members of `profileContext`, the members of `metadata`, and the `commerce_search` action;
//! 3. for each intent: its id, its priority, and its other members;
//! 4. for each item: its id, product id, image URL, purchase URL, and its other members.
//!
//! An absent value is an empty line. Migrations must rewrite `lists.packed` if this layout changes.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{MAX_ITEMS, Occasion};
use crate::weather::Condition;

const HEAD_LINES: usize = 4;
const INTENT_LINES: usize = 3;
const ITEM_LINES: usize = 5;

#[derive(Debug)]
pub struct Packed {
    text: Box<str>,
    line_ends: Box<[u32]>,
    index: Index,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Index {
    pub fingerprint: u64,
    pub expires_at: Option<DateTime<Utc>>,
    pub intents: usize,
    pub items: Box<[Facts]>,
}

/// What filters and ranking know of an item. The names are short because every stored item repeats them.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The position of its intent.
    #[serde(rename = "i", skip_serializing_if = "Option::is_none")]
    pub intent: Option<usize>,
    #[serde(rename = "p")]
    pub price: u64,
    #[serde(rename = "s", skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(rename = "d", skip_serializing_if = "Option::is_none")]
    pub delivery_days: Option<u64>,
    #[serde(rename = "o", skip_serializing_if = "<[_]>::is_empty")]
    pub occasions: Box<[Occasion]>,
    #[serde(rename = "w", skip_serializing_if = "<[_]>::is_empty")]
    pub weather: Box<[Condition]>,
}

pub struct PackedIntent<'a> {
    pub id: &'a str,
    pub priority: Option<&'a str>,
    pub members: &'a str,
}

pub struct PackedItem<'a> {
    pub position: usize,
    pub id: &'a str,
    pub product_id: Option<&'a str>,
    pub image_url: Option<&'a str>,
    pub purchase_url: Option<&'a str>,
    pub members: &'a str,
    pub facts: &'a Facts,
}

/// Some items of one list, by position.
#[derive(Clone, Copy, Debug, Default)]
pub struct ItemSet(u32);

impl Packed {
    /// None if `text` is not what [`Packed::into_text`] gave.
    pub fn load(text: String) -> Option<Self> {
        let index: Index = serde_json::from_str(text.split_once('\n')?.0).ok()?;
        let lines = HEAD_LINES + INTENT_LINES * index.intents.min(MAX_ITEMS) + ITEM_LINES * index.items.len();
        let mut line_ends = Vec::with_capacity(lines);
        line_ends.extend(text.match_indices('\n').map(|(at, _)| at as u32));
        (line_ends.len() == lines).then(|| Self { text: text.into(), line_ends: line_ends.into(), index })
    }

    pub fn into_text(self) -> String {
        self.text.into()
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of_val(&*self.line_ends) + size_of_val(&*self.index.items)
    }

    /// Differs between any two lists that differ.
    pub fn fingerprint(&self) -> u64 {
        self.index.fingerprint
    }

    pub fn is_active(&self, now: DateTime<Utc>) -> bool {
        self.index.expires_at.is_none_or(|expiry| now < expiry)
    }

    pub fn profile_members(&self) -> Option<&str> {
        self.optional_line(1)
    }

    pub fn metadata_members(&self) -> &str {
        self.line(2)
    }

    pub fn search_action(&self) -> Option<&str> {
        self.optional_line(3)
    }

    pub fn intent(&self, position: usize) -> PackedIntent<'_> {
        let first = HEAD_LINES + INTENT_LINES * position;
        PackedIntent { id: self.line(first), priority: self.optional_line(first + 1), members: self.line(first + 2) }
    }

    pub fn intents(&self) -> impl Iterator<Item = PackedIntent<'_>> {
        (0..self.index.intents).map(|position| self.intent(position))
    }

    pub fn facts(&self) -> &[Facts] {
        &self.index.items
    }

    pub fn item(&self, position: usize) -> PackedItem<'_> {
        let first = HEAD_LINES + INTENT_LINES * self.index.intents + ITEM_LINES * position;
        PackedItem {
            position,
            id: self.line(first),
            product_id: self.optional_line(first + 1),
            image_url: self.optional_line(first + 2),
            purchase_url: self.optional_line(first + 3),
            members: self.line(first + 4),
            facts: &self.index.items[position],
        }
    }

    pub fn items(&self) -> impl Iterator<Item = PackedItem<'_>> {
        (0..self.index.items.len()).map(|position| self.item(position))
    }

    pub fn select(&self, wanted: impl Fn(&PackedItem<'_>) -> bool) -> ItemSet {
        self.items().filter(wanted).fold(ItemSet::default(), |set, item| set.with(item.position))
    }

    /// Any line but the first.
    fn line(&self, number: usize) -> &str {
        &self.text[self.line_ends[number - 1] as usize + 1..self.line_ends[number] as usize]
    }

    fn optional_line(&self, number: usize) -> Option<&str> {
        Some(self.line(number)).filter(|line| !line.is_empty())
    }
}

impl PackedItem<'_> {
    /// What makes it the same item in a later list.
    pub fn identity(&self) -> &str {
        self.product_id.unwrap_or(self.id)
    }
}

impl ItemSet {
    pub fn with(self, position: usize) -> Self {
        Self(self.0 | 1 << position)
    }

    pub fn contains(self, position: usize) -> bool {
        self.0 >> position & 1 == 1
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn to_bytes(self) -> [u8; 4] {
        self.0.to_le_bytes()
    }

    pub fn from_bytes(bytes: [u8; 4]) -> Self {
        Self(u32::from_le_bytes(bytes))
    }
}
