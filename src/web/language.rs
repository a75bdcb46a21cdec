//! Korean and English: choosing one, and the messages of locales/.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use axum::response::{IntoResponse, Redirect, Response};
use fluent_templates::fluent_bundle::FluentValue;
use fluent_templates::{Loader, langid};
use serde::Deserialize;

use super::{Page, Query, cookies, local_path};

fluent_templates::static_loader! {
    static MESSAGES = {
        locales: "./locales",
        fallback_language: "en",
        customise: |bundle| bundle.set_use_isolating(false),
    };
}

pub(super) const COOKIE: &str = "language";

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Language {
    #[serde(rename = "ko")]
    Korean,
    #[serde(rename = "en")]
    English,
}

impl Language {
    pub fn tag(self) -> &'static str {
        match self {
            Self::Korean => "ko",
            Self::English => "en",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Korean => Self::English,
            Self::English => Self::Korean,
        }
    }

    /// The person's own switch, else the Host's `ui_locales`, else the browser's list.
    pub(super) fn choose(switched: Option<&str>, ui_locales: &str, accepted: &str) -> Self {
        let accepted = accept_language::parse_with_quality(accepted);
        let accepted = accepted.iter().filter(|(_, quality)| *quality > 0.0).map(|(tag, _)| tag.as_str());
        let mut wishes = switched.into_iter().chain(ui_locales.split(' ')).chain(accepted);
        wishes.find_map(Self::of_tag).unwrap_or(Self::English)
    }

    fn of_tag(tag: &str) -> Option<Self> {
        let primary = tag.split(['-', '_']).next()?;
        [Self::Korean, Self::English].into_iter().find(|language| primary.eq_ignore_ascii_case(language.tag()))
    }

    pub fn text(self, key: impl AsRef<str>) -> Text {
        Text { language: self, key: key.as_ref().into(), arguments: HashMap::new() }
    }
}

/// A message. Templates escape it, arguments and all.
pub struct Text {
    language: Language,
    key: String,
    arguments: HashMap<Cow<'static, str>, FluentValue<'static>>,
}

impl Text {
    pub fn with(mut self, name: &'static str, value: impl fmt::Display) -> Self {
        self.arguments.insert(name.into(), value.to_string().into());
        self
    }

    /// Sets `$count`, which selects plural forms.
    pub fn count(mut self, count: impl fmt::Display) -> Self {
        self.arguments.insert("count".into(), count.to_string().parse::<f64>().unwrap_or_default().into());
        self
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let language = match self.language {
            Language::Korean => langid!("ko"),
            Language::English => langid!("en"),
        };
        f.write_str(MESSAGES.try_lookup_with_args(&language, &self.key, &self.arguments).as_ref().unwrap_or(&self.key))
    }
}

#[derive(Deserialize)]
pub struct Switch {
    to: Language,
    next: Option<String>,
}

pub async fn switch(page: Page, Query(Switch { to, next }): Query<Switch>) -> Response {
    let cookie = cookies::set(&page.core, cookies::HALF_A_YEAR, [(COOKIE, to.tag().into())]);
    (cookie, Redirect::to(&next.as_deref().and_then(local_path).unwrap_or("/".into()))).into_response()
}
