//! Allergies and dislikes. They take items and intents out of a document, and are then forgotten.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::recommend::fields::{self, Fault};
use crate::recommend::fold::fold;
use crate::recommend::list::List;

const MAX_TERMS: usize = 1000;

#[derive(Default, Deserialize, ToSchema)]
pub struct Private {
    #[serde(default, deserialize_with = "fields::or_default")]
    allergies: Vec<String>,
    #[serde(default, deserialize_with = "fields::or_default")]
    dislikes: Vec<String>,
}

pub struct Exclusions(Vec<String>);

impl Exclusions {
    pub fn new(private: &Private) -> Result<Self, Fault> {
        if private.allergies.len() + private.dislikes.len() > MAX_TERMS {
            return Err(Fault::new("private", format!("expected at most {MAX_TERMS} allergies and dislikes")));
        }
        let terms = private.allergies.iter().chain(&private.dislikes).map(|term| fold(term));
        Ok(Self(terms.filter(|term| !term.is_empty()).collect()))
    }

    pub fn apply(&self, list: &mut List) {
        if self.0.is_empty() {
            return;
        }
        let excluded = list
            .intents
            .extract_if(.., |intent| self.match_any(intent.category_hints.iter().flatten().chain([&intent.label])));
        let excluded: Vec<_> = excluded.map(|intent| Some(intent.intent_id)).collect();
        list.items.retain(|item| {
            !excluded.contains(&item.intent_id)
                && !self.match_any(item.tags.iter().chain(&item.category).chain([&item.name]))
        });
    }

    fn match_any<'a>(&self, texts: impl Iterator<Item = &'a String>) -> bool {
        texts.map(|text| fold(text)).any(|text| self.0.iter().any(|term| text.contains(term)))
    }
}
