//! One operation as one record of Adapter JSON.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};

use super::Options;
use super::arguments::{Arguments, BodyPlan};
use super::document::{Document, Operation};
use super::schema::Converter;
use crate::adapters::definition::{USER_ID, effect};
use crate::adapters::http::body::{Encoding, JSON};

use crate::adapters::http::request::{FRAMING_HEADERS, METHODS};
use crate::adapters::http::template::Template;
use crate::tool::lint::{self, MAX_DESCRIPTION_CHARS};

/// OpenAPI says to ignore parameters for these headers.
const IGNORED_HEADERS: [&str; 3] = ["accept", "content-type", "authorization"];
const MAX_TITLE_CHARS: usize = 80;

pub struct Draft {
    pub record: Value,
    pub notes: Vec<String>,
    pub bound: Vec<String>,
    pub personal: BTreeSet<String>,
}

struct Builder<'d> {
    document: &'d Document,
    operation: &'d Operation<'d>,
    options: &'d Options,
    converter: Converter<'d>,
    arguments: Arguments,
    api: Value,
    notes: Vec<String>,
}

/// An error is the reason for skipping the operation.
pub fn draft(document: &Document, operation: &Operation, name: &str, options: &Options) -> Result<Draft, String> {
    let method =
        METHODS.into_iter().find(|method| method.as_str() == operation.method).ok_or("this method is not sent")?;
    let base = options.base_url.clone().or_else(|| operation.server(document));
    let base = base.ok_or("the description gives no absolute server URL; pass --base-url")?;
    let api = json!({ "type": "HTTP", "rest-api": operation.path, "http": { "method": operation.method } });
    let converter = Converter::new(document);
    let mut builder =
        Builder { document, operation, options, converter, arguments: Arguments::default(), api, notes: Vec::new() };

    let parameters = operation.parameters(document)?;
    builder.api["http"]["url"] = format!("{}{}", base.trim_end_matches('/'), builder.path(&parameters)?).into();
    for parameter in parameters.into_iter().filter(|parameter| parameter["in"] != "path") {
        match builder.parameter(parameter) {
            Err(cause) if parameter["required"] != true => builder.notes.push(format!("left out: {cause}")),
            outcome => outcome?,
        }
    }
    builder.body(&method)?;

    let schema = builder.arguments.schema(builder.converter.definitions()?);
    if builder.converter.cut_short {
        builder.notes.push("its schema is very large, so its deepest parts accept anything".into());
    }
    let mut tool = rmcp::model::Tool::new(name.to_owned(), description(operation), schema);
    let summary = operation.own["summary"].as_str().map(str::trim);
    tool.title = summary.filter(|text| (1..=MAX_TITLE_CHARS).contains(&text.chars().count())).map(String::from);
    lint::repair(&mut tool, effect(&method));
    let Builder { api, notes, arguments: Arguments { bound, personal, .. }, .. } = builder;
    Ok(Draft { record: json!({ "api": api, "tool": tool }), notes, bound, personal })
}

impl<'d> Builder<'d> {
    /// The path, with each placeholder renamed for its argument.
    fn path(&mut self, parameters: &[&'d Value]) -> Result<String, String> {
        let mut renamed = std::collections::HashMap::<String, String>::new();
        // Descriptions add a fragment to list one path twice.
        Template::parse(self.operation.path.split('#').next().unwrap_or_default())?.fill(|name| {
            let declared = parameters.iter().find(|parameter| parameter["in"] == "path" && parameter["name"] == name);
            let placeholder = match declared {
                _ if renamed.contains_key(name) => renamed[name].clone(),
                Some(parameter) if parameter["style"].as_str().is_some_and(|style| style != "simple") => {
                    return Err(format!(
                        "the path parameter {name} has the style {}, which is not sent",
                        parameter["style"]
                    ));
                }
                Some(parameter) => {
                    self.parameter_schema(parameter).map(|schema| self.placeholder(name, schema, true))?
                }
                None => self.placeholder(name, json!({ "type": "string" }), true),
            };
            renamed.insert(name.into(), placeholder.clone());
            Ok(placeholder)
        })
    }

    fn parameter(&mut self, parameter: &'d Value) -> Result<(), String> {
        let name = parameter["name"].as_str().ok_or("a parameter has no name")?;
        let place = match parameter["in"].as_str() {
            Some("query") => "query",
            Some("header") => "headers",
            other => return Err(format!("{name} is a {} parameter, which is not sent", other.unwrap_or("placeless"))),
        };
        let scheme = self.operation.security_scheme(self.document);
        let is_credential = scheme.is_some_and(|scheme| scheme["name"] == name && scheme["in"] == parameter["in"]);
        let is_ours = IGNORED_HEADERS.iter().chain(&FRAMING_HEADERS).any(|header| header.eq_ignore_ascii_case(name));
        if is_credential || (place == "headers" && is_ours) {
            return Ok(());
        }
        let schema = self.parameter_schema(parameter)?;
        let style = parameter["style"].as_str().unwrap_or("form");
        let exploded = parameter["explode"].as_bool().unwrap_or(style == "form");
        let separator = match style {
            _ if parameter.get("content").is_some() => Some(","),
            "deepObject" => None,
            _ if schema["type"] == "object" => {
                return Err(format!("{name} is an object in the style {style}, which is not sent"));
            }
            _ if exploded || place == "headers" || schema["type"] != "array" => None,
            "spaceDelimited" => Some(" "),
            "pipeDelimited" => Some("|"),
            _ => Some(","),
        };
        let value = self.placeholder(name, schema, parameter["required"] == true);
        self.api["http"][place][name] = separator.map_or(json!(value), |join| json!({ "value": value, "join": join }));
        Ok(())
    }

    fn parameter_schema(&mut self, parameter: &'d Value) -> Result<Value, String> {
        let in_content = || parameter["content"].as_object()?.values().next()?.get("schema");
        let mut schema = match parameter.get("schema").or_else(in_content) {
            Some(schema) => self.converter.convert(schema)?,
            None => json!({ "type": "string" }),
        };
        if let Some(description) = parameter["description"].as_str().filter(|text| !text.is_empty()) {
            schema["description"] = description.into();
        }
        Ok(schema)
    }

    fn placeholder(&mut self, name: &str, schema: Value, required: bool) -> String {
        if is_bound(self.options, name) {
            self.arguments.bound.push(name.into());
            return format!("{{{USER_ID}}}");
        }
        format!("{{{}}}", self.arguments.add(name, schema, required, self.operation.path))
    }

    fn body(&mut self, method: &Method) -> Result<(), String> {
        let body = self.document.resolve(&self.operation.own["requestBody"])?;
        let Some(content) = body["content"].as_object().filter(|content| !content.is_empty()) else { return Ok(()) };
        let offered =
            content.iter().map(|(kind, media)| (if kind.contains('*') { JSON } else { kind.as_str() }, media));
        let sendable = offered.filter_map(|(kind, media)| Some((Encoding::of(kind)?, kind, media)));
        let best = sendable.min_by_key(|&(encoding, kind, _)| (encoding as u8, kind != JSON));
        let (encoding, kind, media) = best.ok_or_else(|| {
            format!(
                "its body is {}, and only JSON, forms and text are sent",
                Vec::from_iter(content.keys().cloned()).join(" or ")
            )
        })?;
        let schema = match encoding {
            Encoding::Text => json!({ "type": "string", "description": format!("The request's body, as {kind}") }),
            Encoding::Json | Encoding::Form => self.converter.convert(&media["schema"])?,
        };
        // Some descriptions give every GET an empty form.
        if method.is_safe() && schema["properties"].as_object().is_some_and(|fields| fields.is_empty()) {
            return Ok(());
        }
        let options = self.options;
        let plan = self.arguments.add_body(schema, body["required"] == true, |name| is_bound(options, name));
        if kind != JSON || method.is_safe() || method == Method::DELETE {
            self.api["http"]["contentType"] = kind.into();
        }
        if let Some(argument) = &plan.argument {
            self.api["http"]["bodyField"] = argument.as_str().into();
        }
        if !plan.bound.is_empty() {
            self.api["requestExpression"] = self.expression(&plan).into();
        }
        Ok(())
    }

    /// Passes each argument on, then sets the body's bound fields.
    fn expression(&self, plan: &BodyPlan) -> String {
        let step = |name: &str| match name.chars().all(lint::is_name_char) {
            true => format!(".{name}"),
            false => format!("[{}]", Value::from(name)),
        };
        let body = plan.argument.as_deref().map(step).unwrap_or_default();
        let passed = self.arguments.properties.keys().map(|name| format!("#{0} : #.variables{0}", step(name)));
        let bound = plan.bound.iter().map(|field| format!("#{body}{} : #.variables.{USER_ID}", step(field)));
        format!("{{ {} }}", passed.chain(bound).collect::<Vec<_>>().join(", "))
    }
}

fn is_bound(options: &Options, name: &str) -> bool {
    name == USER_ID || options.bound.iter().any(|bound| bound.eq_ignore_ascii_case(name))
}

/// Adds `--auth-env`'s reference, as a bearer token unless the scheme says otherwise. Returns whether there is a scheme.
pub fn add_credential(record: &mut Value, document: &Document, operation: &Operation, options: &Options) -> bool {
    let scheme = operation.security_scheme(document);
    if let Some(variable) = &options.auth_env {
        let field = |name| scheme.and_then(|scheme| scheme[name].as_str()).unwrap_or_default();
        let (place, name, prefix) = match (field("type"), field("in")) {
            ("apiKey", "query") => ("query", field("name"), String::new()),
            ("apiKey", "cookie") => ("headers", "Cookie", format!("{}=", field("name"))),
            ("apiKey", _) => ("headers", field("name"), String::new()),
            _ if field("scheme").eq_ignore_ascii_case("basic") => ("headers", "Authorization", "Basic ".into()),
            _ => ("headers", "Authorization", "Bearer ".into()),
        };
        let reference =
            if prefix.is_empty() { json!({ "env": variable }) } else { json!({ "env": variable, "prefix": prefix }) };
        record["api"]["http"][place][name] = reference;
    }
    scheme.is_some()
}

fn description(operation: &Operation) -> String {
    let deprecated = (operation.own["deprecated"] == true).then_some("Deprecated.");
    let text = |field| [operation.own, operation.shared].into_iter().find_map(|level| level[field].as_str());
    let mut parts: Vec<_> =
        [deprecated, text("summary"), text("description")].into_iter().flatten().map(str::trim).collect();
    parts.retain(|part| !part.is_empty());
    parts.dedup();
    let whole = if parts.is_empty() { operation.route() } else { parts.join("\n\n") };
    match whole.chars().count() > MAX_DESCRIPTION_CHARS {
        true => format!("{whole:.*}…", MAX_DESCRIPTION_CHARS - 1),
        false => whole,
    }
}
