//! From OpenAPI's schemas to the JSON Schema 2020-12 of one tool's arguments.

use std::collections::HashMap;

use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::document::Document;
use crate::tool::InputSchema;
use crate::tool::lint::{identifier, numbered};

/// References are written out in place, which models read best, until a tool has this many schemas.
const INLINED_SCHEMAS: usize = 300;
const INLINED_DEPTH: usize = 6;
/// Past this many, a further reference accepts anything. In some APIs every type leads to every other.
const MAX_SCHEMAS: usize = 3000;
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

pub struct Converter<'d> {
    document: &'d Document,
    /// The references being written out, outermost first.
    open: Vec<&'d str>,
    /// The references that go into `$defs`, with their names there.
    named: HashMap<&'d str, String>,
    pending: Vec<&'d str>,
    schemas: usize,
    pub cut_short: bool,
}

impl<'d> Converter<'d> {
    pub fn new(document: &'d Document) -> Self {
        Self { document, open: Vec::new(), named: HashMap::new(), pending: Vec::new(), schemas: 0, cut_short: false }
    }

    /// The `$defs` that the converted schemas refer to.
    pub fn definitions(&mut self) -> Result<JsonObject, String> {
        let mut definitions = JsonObject::new();
        while let Some(reference) = self.pending.pop() {
            definitions.insert(self.named[reference].clone(), self.write_out(reference)?);
        }
        Ok(definitions)
    }

    /// Keeps only keywords that constrain or explain a request's value, and only well-formed ones.
    pub fn convert(&mut self, schema: &'d Value) -> Result<Value, String> {
        let Some(keywords) = schema.as_object() else {
            return Ok(if *schema == false { json!({ "not": {} }) } else { json!({}) });
        };
        self.schemas += 1;
        let mut converted = json!({});
        for (keyword, value) in keywords {
            let (keyword, value) = match (keyword.as_str(), value) {
                ("properties", Value::Object(properties)) => {
                    let mut writable = JsonObject::new();
                    for (name, property) in properties {
                        if !self.is_read_only(property) {
                            writable.insert(name.clone(), self.convert(property)?);
                        }
                    }
                    ("properties", writable.into())
                }
                ("required", Value::Array(names)) => {
                    let names = names
                        .iter()
                        .filter_map(Value::as_str)
                        .filter(|name| !self.is_read_only(&schema["properties"][name]));
                    ("required", names.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
                }
                // Real descriptions have alternatives that overlap, and `oneOf` would refuse what the API takes.
                ("oneOf", Value::Array(members)) if !members.is_empty() => ("anyOf", self.convert_all(members)?),
                (keyword @ ("anyOf" | "allOf" | "prefixItems"), Value::Array(members)) if !members.is_empty() => {
                    (keyword, self.convert_all(members)?)
                }
                (keyword @ ("items" | "additionalProperties" | "not"), Value::Object(_)) => {
                    (keyword, self.convert(value)?)
                }
                // OpenAPI 3.0 has flags where JSON Schema has the bound itself.
                ("minimum", Value::Number(_)) if schema["exclusiveMinimum"] == true => {
                    ("exclusiveMinimum", value.clone())
                }
                ("maximum", Value::Number(_)) if schema["exclusiveMaximum"] == true => {
                    ("exclusiveMaximum", value.clone())
                }
                ("additionalProperties", _) if keywords.contains_key("patternProperties") => continue,
                (keyword, value) if is_plain(keyword, value) => (keyword, value.clone()),
                _ => continue,
            };
            converted[keyword] = value;
        }
        if let Some(reference) = schema["$ref"].as_str() {
            converted = extended(self.refer(reference)?, converted);
        }
        Ok(if schema["nullable"] == true { nullable(converted) } else { converted })
    }

    fn convert_all(&mut self, members: &'d [Value]) -> Result<Value, String> {
        members.iter().map(|member| self.convert(member)).collect()
    }

    fn is_read_only(&self, property: &Value) -> bool {
        property["readOnly"] == true || self.document.resolve(property).is_ok_and(|target| target["readOnly"] == true)
    }

    fn refer(&mut self, reference: &'d str) -> Result<Value, String> {
        self.document.resolve(self.document.target(reference)?)?;
        if !self.named.contains_key(reference) {
            if !self.open.contains(&reference) && self.open.len() < INLINED_DEPTH && self.schemas < INLINED_SCHEMAS {
                return self.write_out(reference);
            }
            if self.schemas > MAX_SCHEMAS {
                self.cut_short = true;
                return Ok(json!({}));
            }
            let name = identifier(reference.rsplit('/').next().unwrap_or_default());
            let name = numbered(&name, |name| name.is_empty() || self.named.values().any(|taken| taken == name));
            self.named.insert(reference, name);
            self.pending.push(reference);
        }
        Ok(json!({ "$ref": format!("#/$defs/{}", self.named[reference]) }))
    }

    fn write_out(&mut self, reference: &'d str) -> Result<Value, String> {
        self.open.push(reference);
        let converted = self.convert(self.document.target(reference)?);
        self.open.pop();
        converted
    }
}

fn is_plain(keyword: &str, value: &Value) -> bool {
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    match keyword {
        "type" => {
            value.as_array().map_or_else(|| is_type(value), |names| !names.is_empty() && names.iter().all(is_type))
        }
        "description" | "format" => value.as_str().is_some_and(|text| !text.is_empty()),
        "pattern" => InputSchema::compile(&JsonObject::from_iter([(keyword.into(), value.clone())])).is_ok(),
        "enum" => value.as_array().is_some_and(|options| !options.is_empty()),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => value.is_u64(),
        "uniqueItems" | "additionalProperties" | "deprecated" => value.is_boolean(),
        "const" | "default" => true,
        _ => false,
    }
}

/// A reference's target together with the keywords beside the reference.
fn extended(mut target: Value, beside: Value) -> Value {
    let keywords = beside.as_object().into_iter().flatten();
    if keywords.clone().any(|(keyword, _)| ["properties", "required", "allOf", "anyOf"].contains(&&**keyword)) {
        return json!({ "allOf": [target, beside] });
    }
    keywords.for_each(|(keyword, value)| target[keyword] = value.clone());
    target
}

/// OpenAPI 3.0's `nullable: true`.
fn nullable(mut schema: Value) -> Value {
    if ["allOf", "anyOf", "$ref"].iter().any(|keyword| schema.get(keyword).is_some()) {
        return json!({ "anyOf": [schema, { "type": "null" }] });
    }
    if let Some(kind) = schema["type"].as_str().filter(|kind| *kind != "null") {
        schema["type"] = json!([kind, "null"]);
    }
    if let Some(Value::Array(options)) =
        schema.get_mut("enum").filter(|options| options.as_array().is_some_and(|all| !all.contains(&Value::Null)))
    {
        options.push(Value::Null);
    }
    schema
}
