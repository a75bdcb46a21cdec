//! Encoding values as a request's body, or as the pairs of a query.

use reqwest::Method;
use reqwest::header::HeaderValue;
use serde_json::Value;

use super::template::as_text;
use crate::adapters::files::format::{Http, Setting};
use crate::adapters::files::{Fault, InField};

pub const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MAX_PAIRS: usize = 4096;
const MAX_NAME_BYTES: usize = 512;

pub struct Body {
    pub content_type: HeaderValue,
    encoding: Encoding,
    /// The field of the request object that is the whole body.
    pub field: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Json,
    Form,
    Text,
}

impl Encoding {
    pub fn of(content_type: &str) -> Option<Self> {
        match &*content_type.split(';').next().unwrap_or_default().trim().to_lowercase() {
            FORM => Some(Self::Form),
            kind if kind.ends_with("/json") || kind.ends_with("+json") => Some(Self::Json),
            kind if kind.starts_with("text/") || kind.ends_with("xml") => Some(Self::Text),
            _ => None,
        }
    }
}

impl Body {
    pub fn new(http: &Http, method: &Method) -> Result<Option<Self>, Fault> {
        let usual = [Method::POST, Method::PUT, Method::PATCH].contains(method);
        if !usual && http.content_type.is_none() && http.body_field.is_none() {
            return Ok(None);
        }
        let in_headers = http.headers.iter().find_map(|(name, setting)| match setting {
            Setting::Text(text) if name.eq_ignore_ascii_case("content-type") => Some(&**text),
            _ => None,
        });
        let content_type = http.content_type.as_deref().or(in_headers).unwrap_or(JSON);
        let encoding = Encoding::of(content_type).ok_or("only JSON, forms and text can be sent");
        Ok(Some(Self {
            content_type: HeaderValue::from_str(content_type).in_field("api.http.contentType")?,
            encoding: encoding.in_field("api.http.contentType")?,
            field: http.body_field.clone(),
        }))
    }

    pub fn encode(&self, content: &Value) -> Result<String, String> {
        Ok(match (self.encoding, content) {
            (Encoding::Form, Value::Object(fields)) => {
                let mut pairs = Vec::new();
                fields.iter().try_for_each(|(name, value)| flatten(name, value, &mut pairs))?;
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
            }
            (Encoding::Text, Value::String(text)) => text.clone(),
            _ => content.to_string(),
        })
    }
}

/// A list repeats its name, an object gives `name[key]`, and null gives nothing.
pub fn flatten(name: &str, value: &Value, pairs: &mut Vec<(String, String)>) -> Result<(), String> {
    // Each pair repeats its name, so without both limits a small argument could grow with the square of its size.
    if name.len() > MAX_NAME_BYTES || pairs.len() >= MAX_PAIRS {
        return Err(format!(
            "a query or form takes {MAX_PAIRS} values at most, with names of up to {MAX_NAME_BYTES} bytes"
        ));
    }
    match value {
        Value::Null => Ok(()),
        Value::Object(fields) => {
            fields.iter().try_for_each(|(key, value)| flatten(&format!("{name}[{key}]"), value, pairs))
        }
        Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| match item {
            Value::Object(_) | Value::Array(_) => flatten(&format!("{name}[{index}]"), item, pairs),
            _ => flatten(name, item, pairs),
        }),
        scalar => {
            pairs.push((name.into(), as_text(scalar, ",").into()));
            Ok(())
        }
    }
}
