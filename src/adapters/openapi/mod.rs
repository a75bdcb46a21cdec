//! Adapter JSON from an OpenAPI 3.0 or 3.1 description.

mod arguments;
mod document;
mod operation;
mod schema;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::bail;
use serde_json::Value;

use document::{Document, Operation};

use super::Context;
use super::credentials::Secrets;
use super::definition::USER_ID;
use super::files::format::Record;
use super::groups::matches;
use super::http::HttpTool;
use crate::tool::Tool;
use crate::tool::lint::{self, Severity, identifier, numbered};

#[derive(clap::Args)]
pub struct Options {
    /// Take the operations that have this tag. May be repeated
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Take this operation, by its operationId or as "GET /pets"; `*` stands for any text. May be repeated
    #[arg(long = "operation", value_name = "OPERATION")]
    operations: Vec<String>,
    /// Take a parameter or body field from the caller instead of the model. May be repeated
    #[arg(long = "bind", value_name = "PARAMETER=userId", value_parser = binding)]
    bound: Vec<String>,
    /// Where the API is, in place of the description's first server
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Put this before each tool's name
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
    /// Send the credential in this environment variable, where the description's security scheme puts it
    #[arg(long, value_name = "VARIABLE")]
    auth_env: Option<String>,
}

fn binding(text: &str) -> Result<String, &'static str> {
    match text.rsplit_once('=') {
        Some((name, USER_ID)) if !name.is_empty() => Ok(name.into()),
        _ => Err("write PARAMETER=userId; the caller's id is all that can be bound"),
    }
}

#[derive(Default)]
pub struct Conversion {
    pub adapters: Vec<Value>,
    /// Each operation that was left out, and why.
    pub skipped: Vec<String>,
    pub notes: Vec<String>,
}

pub fn convert(text: &str, options: &Options) -> anyhow::Result<Conversion> {
    let document = Document::parse(text)?;
    let mut conversion = Conversion::default();
    let operations = document.operations(&mut conversion.skipped);
    let chosen = choose(&operations, options)?;

    let (context, mut names) = (Context::standalone(), HashSet::new());
    let (mut bound, mut personal, mut secured) = (HashSet::new(), BTreeMap::<String, Vec<String>>::new(), false);
    for operation in chosen {
        let name = unique_name(operation, &options.prefix, &names);
        let drafted = operation::draft(&document, operation, &name, options);
        match drafted.and_then(|draft| verify(&draft.record, &context).map(|()| draft)) {
            Ok(mut draft) => {
                secured |= operation::add_credential(&mut draft.record, &document, operation, options);
                conversion.notes.extend(draft.notes.iter().map(|note| format!("{name}: {note}")));
                bound.extend(draft.bound);
                draft
                    .personal
                    .into_iter()
                    .for_each(|parameter| personal.entry(parameter).or_default().push(name.clone()));
                conversion.adapters.push(draft.record);
                names.insert(name);
            }
            Err(cause) => conversion.skipped.push(format!("{}: {cause}", operation.label())),
        }
    }

    // A misspelt binding would leave the real parameter to the model.
    let unused = options.bound.iter().find(|name| !bound.iter().any(|found| found.eq_ignore_ascii_case(name)));
    if let Some(name) = unused.filter(|_| !conversion.adapters.is_empty()) {
        bail!("--bind {name}={USER_ID} matches no parameter or body field of the converted operations");
    }
    if bound.contains(USER_ID) {
        conversion
            .notes
            .push(format!("a parameter named {USER_ID} is always the caller's, so the model is not asked for it"));
    }
    for (parameter, tools) in personal {
        let users = if let [_, more @ ..] = &tools[..]
            && !more.is_empty()
        {
            format!("{} and {} more", tools[0], more.len())
        } else {
            tools.concat()
        };
        let advice = match parameter.contains('.') {
            true => "set it from .variables.userId in requestJq".into(),
            false => format!("pass --bind {parameter}={USER_ID}"),
        };
        conversion.notes.push(format!("`{parameter}` ({users}) looks like a person's id, and the model chooses it. If it means the caller, {advice}"));
    }
    if secured && options.auth_env.is_none() {
        conversion.notes.push("the API asks for credentials: pass --auth-env VARIABLE, or add api.oauth".into());
    }
    Ok(conversion)
}

fn choose<'a, 'd>(all: &'a [Operation<'d>], options: &Options) -> anyhow::Result<Vec<&'a Operation<'d>>> {
    let has_tag = |operation: &Operation, tag: &str| operation.tags().any(|own| own.eq_ignore_ascii_case(tag));
    let is_named = |operation: &Operation, name: &str| {
        operation.id().is_some_and(|id| matches(name, id))
            || matches(&name.to_lowercase(), &operation.route().to_lowercase())
    };
    if let Some(tag) = options.tags.iter().find(|tag| !all.iter().any(|operation| has_tag(operation, tag))) {
        let known: std::collections::BTreeSet<_> = all.iter().flat_map(Operation::tags).collect();
        bail!("no operation has the tag {tag}; the tags are: {}", Vec::from_iter(known).join(", "));
    }
    if let Some(name) = options.operations.iter().find(|name| !all.iter().any(|operation| is_named(operation, name))) {
        bail!("there is no operation {name}; give an operationId, or a method and path such as \"GET /pets\"");
    }
    let everything = options.tags.is_empty() && options.operations.is_empty();
    let wanted = |operation: &&Operation| {
        everything
            || options.tags.iter().any(|tag| has_tag(operation, tag))
            || options.operations.iter().any(|name| is_named(operation, name))
    };
    Ok(all.iter().filter(wanted).collect())
}

fn unique_name(operation: &Operation, prefix: &str, taken: &HashSet<String>) -> String {
    let from_id = operation.id().map(identifier).filter(|name| !name.is_empty());
    let name = from_id.unwrap_or_else(|| identifier(&operation.route().to_lowercase()));
    numbered(&identifier(&format!("{prefix}{name}")), |name| taken.contains(name))
}

/// Loads and lints the record as a server would, so that nothing is printed that would be refused.
fn verify(record: &Value, context: &Arc<Context>) -> Result<(), String> {
    let Record { api, tool, .. } = serde_json::from_str(&record.to_string()).map_err(|error| error.to_string())?;
    let loaded = HttpTool::new(api, tool.ok_or("it has no tool")?, None, Secrets::default(), Path::new("."), context);
    let loaded = loaded.map_err(|fault| format!("{}: {}", fault.field, fault.cause))?;
    match lint::check(loaded.definition(), None).into_iter().find(|finding| finding.severity == Severity::Failure) {
        Some(finding) => Err(finding.problem),
        None => Ok(()),
    }
}
