//! The arguments of one tool, gathered from an operation's parameters and body.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use crate::adapters::definition::USER_ID;
use crate::tool::lint;

static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
    let people = "user|member|account|customer|person|owner|profile|employee|patient|subscriber|student";
    let pattern = format!("(?i-u)^(x-)?(({people})[-_.]?(id|no|name|key|uuid)|uid|user|customer|login|sub)$");
    Regex::new(&pattern).expect("it is valid")
});
static AFTER_PEOPLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)/(?:(?:user|member|account|customer|profile)s?|people)/\{([^}]+)\}").expect("it is valid")
});

#[derive(Default)]
pub struct Arguments {
    pub properties: JsonObject,
    required: BTreeSet<String>,
    /// The parameters and fields that are taken from the caller.
    pub bound: Vec<String>,
    /// Those that are left to the model, although they look like a person's id.
    pub personal: BTreeSet<String>,
}

/// Where a body's content comes from.
pub struct BodyPlan {
    /// The argument that is the whole body. With none, the body's fields are arguments themselves.
    pub argument: Option<String>,
    /// Its fields that are taken from the caller.
    pub bound: Vec<String>,
}

impl Arguments {
    /// Adds an argument under a name that Hosts take, and returns that name.
    pub fn add(&mut self, name: &str, schema: Value, required: bool, path: &str) -> String {
        if PERSONAL.is_match(name) || AFTER_PEOPLE.captures_iter(path).any(|found| &found[1] == name) {
            self.personal.insert(name.into());
        }
        let name = lint::argument_name(name, |name| name == USER_ID || self.properties.contains_key(name));
        self.required.extend(required.then(|| name.clone()));
        self.properties.insert(name.clone(), schema);
        name
    }

    /// A plain object's fields become arguments, which models fill in best. Any other body is the argument `body`.
    pub fn add_body(&mut self, mut schema: Value, required: bool, is_bound: impl Fn(&str) -> bool) -> BodyPlan {
        let mut bound = BTreeSet::new();
        remove_fields(&mut schema, &is_bound, &mut bound);
        let bound = Vec::from_iter(bound);
        self.bound.extend(bound.clone());

        let (mut fields, mut needed) = (JsonObject::new(), Vec::new());
        let is_plain = gather_fields(&schema, &mut fields, &mut needed) && !(fields.is_empty() && bound.is_empty());
        if is_plain && fields.keys().all(|name| lint::is_argument_name(name) && !self.properties.contains_key(name)) {
            for (name, field) in fields {
                self.note_personal_within(&field, &name);
                self.add(&name, field, needed.contains(&name.as_str()), "");
            }
            return BodyPlan { argument: None, bound };
        }
        self.note_personal_within(&schema, "body");
        BodyPlan { argument: Some(self.add("body", schema, required, "")), bound }
    }

    pub fn schema(&self, definitions: JsonObject) -> JsonObject {
        let required = (!self.required.is_empty()).then(|| ("required", json!(self.required)));
        let definitions = (!definitions.is_empty()).then(|| ("$defs", definitions.into()));
        let always =
            [("type", json!("object")), ("properties", json!(self.properties)), ("additionalProperties", json!(false))];
        always.into_iter().chain(required).chain(definitions).map(|(keyword, value)| (keyword.into(), value)).collect()
    }

    fn note_personal_within(&mut self, schema: &Value, place: &str) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let place = format!("{place}.{name}");
            self.note_personal_within(field, &place);
            self.personal.extend(PERSONAL.is_match(name).then_some(place));
        }
        let members = ["allOf", "anyOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
        members.chain(schema.get("items")).for_each(|member| self.note_personal_within(member, place));
    }
}

/// Takes an object's own fields out of its schema, in whichever of its branches they are declared.
fn remove_fields(schema: &mut Value, is_bound: &impl Fn(&str) -> bool, removed: &mut BTreeSet<String>) {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.retain(|name, _| {
                removed.extend(is_bound(name).then(|| name.clone()));
                !is_bound(name)
            }),
            ("required", Value::Array(names)) => names.retain(|name| !name.as_str().is_some_and(is_bound)),
            ("allOf" | "anyOf", Value::Array(members)) => {
                members.iter_mut().for_each(|member| remove_fields(member, is_bound, removed))
            }
            _ => {}
        }
    }
}

/// Whether `schema` is an object that its listed fields describe in full.
fn gather_fields<'s>(schema: &'s Value, fields: &mut JsonObject, required: &mut Vec<&'s str>) -> bool {
    let is_object = match &schema["type"] {
        Value::Array(types) => types.contains(&json!("object")),
        kind => kind.is_null() || kind == "object",
    };
    let is_open = schema.get("additionalProperties").is_some_and(|others| *others != false);
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let merged = fields.remove(name).map_or_else(|| field.clone(), |earlier| json!({ "allOf": [earlier, field] }));
        fields.insert(name.clone(), merged);
    }
    required.extend(schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str));
    let mut parts = schema["allOf"].as_array().into_iter().flatten();
    is_object
        && !is_open
        && ["anyOf", "$ref"].iter().all(|keyword| schema.get(keyword).is_none())
        && parts.all(|part| gather_fields(part, fields, required))
}
