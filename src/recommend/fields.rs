//! Reading the JSON of a pipeline or a Backend. A fault names its field and never its value, which may be private.

use chrono::{DateTime, Datelike, Utc};
use serde::de::{DeserializeOwned, Error, IntoDeserializer};
use serde::{Deserialize, Deserializer};

pub const MAX_ID_BYTES: usize = 128;
pub const MAX_NAME_CHARS: usize = 100;

#[derive(Debug, thiserror::Error)]
#[error("{field}{}{cause}", if field.is_empty() { "" } else { ": " })]
pub struct Fault {
    field: String,
    cause: String,
}

impl Fault {
    pub fn new(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { field: field.into(), cause: cause.into() }
    }

    pub fn under(self, parent: &str) -> Self {
        let dot = if self.field.is_empty() { "" } else { "." };
        Self { field: format!("{parent}{dot}{}", self.field), ..self }
    }
}

/// Calls `unknown` with the path of each field that `T` lacks, such as `items[].confidence`.
pub fn parse<T: DeserializeOwned>(json: &[u8], mut unknown: impl FnMut(String)) -> Result<T, Fault> {
    let mut source = serde_json::Deserializer::from_slice(json);
    let value = serde_ignored::deserialize(&mut source, |path| unknown(spell(&path)));
    value.and_then(|value| source.end().map(|()| value)).map_err(|error| {
        // Tracking the path slows parsing, so only a bad document pays for it.
        let again = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        let field = again.err().filter(|_| error.is_data()).map(|error| error.path().to_string());
        Fault::new(field.filter(|field| field != ".").unwrap_or_default(), without_value(&error))
    })
}

fn spell(path: &serde_ignored::Path<'_>) -> String {
    use serde_ignored::Path;
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, .. } => spell(parent) + "[]",
        Path::Map { parent: Path::Root, key } => key.clone(),
        Path::Map { parent, key } => format!("{}.{key}", spell(parent)),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => spell(parent),
    }
}

pub fn without_value(error: &serde_json::Error) -> String {
    let message = error.to_string();
    if !error.is_data() {
        return format!("not valid JSON: {message}");
    }
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    match message.rsplit_once(", expected ").map(|(_, expected)| expected) {
        Some("a sequence") => "expected an array".into(),
        Some("f64" | "i64") => "expected a number".into(),
        Some(expected) if expected.starts_with("struct ") => "expected an object".into(),
        Some(expected) => format!("expected {expected}"),
        None => message.into(),
    }
}

pub fn check_id(field: &str, id: &str) -> Result<(), Fault> {
    if id.trim().is_empty() || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
        return Err(Fault::new(field, format!("expected 1 to {MAX_ID_BYTES} bytes with no control characters")));
    }
    Ok(())
}

pub fn check_name(field: &str, name: &str) -> Result<(), Fault> {
    if name.trim().is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
        return Err(Fault::new(field, format!("expected 1 to {MAX_NAME_CHARS} characters with no control characters")));
    }
    Ok(())
}

/// Null counts as absent.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(source: D) -> Result<T, D::Error> {
    Option::deserialize(source).map(Option::unwrap_or_default)
}

/// Words of a fixed set, in any letter case.
pub fn words<'de, D: Deserializer<'de>, T: DeserializeOwned>(source: D) -> Result<Vec<T>, D::Error> {
    let words: Vec<String> = or_default(source)?;
    words.iter().map(|word| T::deserialize(word.trim().to_lowercase().into_deserializer())).collect()
}

/// `3.0` is as good as `3`, as it is in JSON Schema. Numbers past the largest `u64` become that.
pub fn whole<'de, D: Deserializer<'de>>(source: D) -> Result<u64, D::Error> {
    maybe_whole(source)?.ok_or_else(|| Error::custom("expected a whole number"))
}

pub fn maybe_whole<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u64>, D::Error> {
    let read = |number: serde_json::Number| {
        let float = number.as_f64().filter(|float| *float >= 0.0 && float.fract() == 0.0);
        let whole = number.as_u64().or(float.map(|float| float as u64));
        whole.ok_or_else(|| Error::custom("expected a whole number that is not negative"))
    };
    Option::deserialize(source)?.map(read).transpose()
}

/// A time without an offset is refused, since it could be Korean time or UTC.
pub fn time<'de, D: Deserializer<'de>>(source: D) -> Result<Option<DateTime<Utc>>, D::Error> {
    let read = |text: String| {
        let time = text.parse::<DateTime<Utc>>().ok().filter(|time| (1..=9999).contains(&time.year()));
        time.ok_or_else(|| Error::custom("expected a time with its offset, such as 2027-01-01T18:00:00+09:00"))
    };
    Option::deserialize(source)?.map(read).transpose()
}
