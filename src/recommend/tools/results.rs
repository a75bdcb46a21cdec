//! The tools' output schemas.

use serde_json::{Value, json};

use super::definitions::{OCCASIONS, VERDICTS};

pub fn recommendations() -> Value {
    let request = json!({
        "mode": one_of(&["self", "gift"]),
        "budget": complete_object(json!({ "maxAmount": of("integer"), "currency": of("string") })),
        "occasion": one_of(&OCCASIONS),
        "daysUntil": of("integer"),
        "usageContext": of("string"),
        "region": of("string"),
        "contextSnapshot": snapshot(),
    });
    let intent = json!({
        "intentId": of("string"),
        "label": of("string"),
        "description": of("string"),
        "priority": of("integer"),
        "requiredTraits": texts(),
        "categoryHints": texts(),
        "searchQuery": of("string"),
    });
    let item = json!({
        "recommendationId": of("string"),
        "productId": of("string"),
        "intentId": of("string"),
        "rank": of("integer"),
        "name": of("string"),
        "category": of("string"),
        "price": complete_object(json!({ "amount": of("integer"), "currency": of("string") })),
        "imageUrl": of("string"),
        "sellerName": of("string"),
        "purchaseUrl": of("string"),
        "shortDescription": of("string"),
        "reason": of("string"),
        "matchedSignals": texts(),
    });
    let action = json!({
        "type": one_of(&["commerce_search", "open_url"]),
        "label": of("string"),
        "searchQuery": of("string"),
        "categoryHints": texts(),
        "url": of("string"),
    });
    let metadata = json!({
        "recommendationVersion": of("string"),
        "rankerVersion": of("string"),
        "generatedAt": time(),
        "expiresAt": time(),
        "resultCount": of("integer"),
        "nextCursor": next_cursor(),
    });
    complete_object(json!({
        "schemaVersion": one_of(&["niju.recommendation.v1"]),
        "subject": complete_object(json!({ "type": one_of(&["self", "friend"]), "displayName": of("string") })),
        "profileContext": profile(),
        "requestContext": closed_object(&["mode"], request),
        "recommendationIntents": array(closed_object(&["intentId", "label"], intent)),
        "items": array(closed_object(&["recommendationId", "rank", "name", "price"], item)),
        "nextActions": array(closed_object(&["type", "label"], action)),
        "metadata": closed_object(&["recommendationVersion", "resultCount", "nextCursor"], metadata),
    }))
}

pub fn recipients() -> Value {
    let recipient = complete_object(json!({ "recipientKey": of("string"), "displayName": of("string") }));
    complete_object(json!({ "recipients": array(recipient), "nextCursor": next_cursor() }))
}

pub fn preferences() -> Value {
    complete_object(json!({ "schemaVersion": one_of(&["niju.preference.v1"]), "profileContext": profile() }))
}

pub fn feedback() -> Value {
    complete_object(json!({
        "schemaVersion": one_of(&["niju.feedback.v1"]),
        "recommendationId": of("string"),
        "feedback": one_of(&VERDICTS),
        "recordedAt": time(),
    }))
}

fn profile() -> Value {
    let properties = json!({
        "summary": of("string"),
        "tasteKeywords": texts(),
        "interests": texts(),
        "visibility": one_of(&["self", "external_gift_summary"]),
        "profileVersion": of("string"),
        "generatedAt": time(),
    });
    closed_object(&["visibility"], properties)
}

fn snapshot() -> Value {
    let signals = json!({
        "temperatureC": of("number"),
        "precipitationType": one_of(&["none", "rain", "sleet", "snow"]),
        "severeAlert": of("boolean"),
    });
    complete_object(json!({
        "type": one_of(&["weather"]),
        "regionKey": of("string"),
        "observedAt": time(),
        "validUntil": time(),
        "signals": closed_object(&["temperatureC", "precipitationType"], signals),
        "stale": of("boolean"),
    }))
}

pub fn closed_object(required: &[&str], properties: Value) -> Value {
    let mut schema = json!({ "type": "object", "additionalProperties": false });
    schema["properties"] = properties;
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// An object in which every property is required.
fn complete_object(properties: Value) -> Value {
    let names: Vec<_> = properties.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    closed_object(&names, properties.clone())
}

fn of(kind: &str) -> Value {
    json!({ "type": kind })
}

fn one_of(words: &[&str]) -> Value {
    json!({ "type": "string", "enum": words })
}

fn array(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn texts() -> Value {
    array(of("string"))
}

fn time() -> Value {
    json!({ "type": "string", "format": "date-time" })
}

/// Some Hosts cannot read a `type` that is an array.
fn next_cursor() -> Value {
    json!({ "anyOf": [of("string"), of("null")], "description": "Null on the last page." })
}
