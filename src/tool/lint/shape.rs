//! Schema shapes that are valid JSON Schema but break a Host. Each function repairs what it reports.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::Finding;

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const MAPS_OF_SCHEMAS: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const SCHEMAS: [&str; 9] = ["items", "prefixItems", "allOf", "anyOf", "oneOf", "contains", "if", "then", "else"];
/// Ends the walk through references that lead in a circle.
const MAX_BRANCHES: usize = 256;

pub fn require_object_root(schema: &mut JsonObject, field: &str, findings: &mut Vec<Finding>) {
    if schema.insert("type".into(), "object".into()).is_none_or(|given| given != "object") {
        findings.push(Finding::failure(format!("{field} is not of type object"), "give its root \"type\": \"object\""));
    }
}

/// Replaces the root's combinators and reference with the properties that they describe.
pub fn flatten_root(schema: &mut JsonObject, findings: &mut Vec<Finding>) {
    let found: Vec<_> = COMBINATORS.into_iter().chain(["$ref"]).filter(|key| schema.contains_key(*key)).collect();
    if found.is_empty() {
        return;
    }
    let problem = format!("inputSchema has {} at its root, which makes Claude drop the tool", found.join(" and "));
    findings.push(Finding::failure(problem, "publish a plain object with all the properties"));

    let root = Value::Object(schema.clone());
    let mut forms = std::collections::BTreeMap::<&str, Vec<&Value>>::new();
    let mut required = Vec::new();
    for (branch, always_applies) in branches(&root) {
        for (name, form) in branch["properties"].as_object().into_iter().flatten() {
            let known = forms.entry(name).or_default();
            if known.is_empty() || (root["properties"].get(name).is_none() && !known.contains(&form)) {
                known.push(form);
            }
        }
        for name in branch["required"].as_array().into_iter().flatten().filter(|_| always_applies) {
            if !required.contains(name) {
                required.push(name.clone());
            }
        }
    }
    let merged = forms.into_iter().map(|(name, forms)| match forms[..] {
        [only] => (name, only.clone()),
        _ => (name, json!({ "anyOf": forms })),
    });
    schema.retain(|key, _| !found.contains(&key.as_str()));
    schema.insert("properties".into(), merged.collect());
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
}

/// The root and every schema that describes the same object, each with whether it applies to every call.
fn branches(root: &Value) -> Vec<(&Value, bool)> {
    let mut branches = vec![(root, true)];
    let mut next = 0;
    while let Some(&(branch, always)) = branches.get(next).filter(|_| next < MAX_BRANCHES) {
        let target = branch["$ref"].as_str().and_then(|pointer| root.pointer(pointer.strip_prefix('#')?));
        branches.extend(target.map(|target| (target, always)));
        for combinator in COMBINATORS {
            let members = branch[combinator].as_array().into_iter().flatten();
            branches.extend(members.map(|member| (member, always && combinator == "allOf")));
        }
        next += 1;
    }
    branches
}

/// Turns boolean schemas into objects and gives arrays their `items`, at any depth.
pub fn repair_within(schema: &mut JsonObject, place: &str, findings: &mut Vec<Finding>) {
    // It asks Hosts to repeat an argument in a header, which our transport would then have to compare.
    schema.remove("x-mcp-header");
    let is_array = match schema.get("type") {
        Some(Value::Array(types)) => types.iter().any(|kind| kind == "array"),
        kind => kind.is_some_and(|kind| kind == "array"),
    };
    if is_array && !schema.contains_key("items") {
        schema.insert("items".into(), json!({}));
        findings
            .push(Finding::failure(format!("{place} is an array without items, which VS Code refuses"), "add items"));
    }
    for (keyword, value) in schema {
        let keyword = keyword.as_str();
        let children: Vec<(String, &mut Value)> = match value {
            Value::Object(map) if MAPS_OF_SCHEMAS.contains(&keyword) => {
                map.iter_mut().map(|(name, child)| (format!("/{name}"), child)).collect()
            }
            Value::Array(list) if SCHEMAS.contains(&keyword) => {
                list.iter_mut().enumerate().map(|(index, child)| (format!("/{index}"), child)).collect()
            }
            // Here alone a boolean is usual, and Hosts take it.
            Value::Object(_) if keyword == "additionalProperties" => vec![(String::new(), value)],
            _ if SCHEMAS.contains(&keyword) => vec![(String::new(), value)],
            _ => continue,
        };
        for (step, child) in children {
            let place = format!("{place}/{keyword}{step}");
            match child {
                Value::Bool(allowed) => {
                    *child = if *allowed { json!({}) } else { json!({ "not": {} }) };
                    let problem = format!("{place} is a boolean schema, which makes Claude drop every tool");
                    findings.push(Finding::failure(problem, "write {} for true and {\"not\": {}} for false"));
                }
                Value::Object(child) => repair_within(child, &place, findings),
                _ => {}
            }
        }
    }
}
