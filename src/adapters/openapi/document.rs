//! An OpenAPI description: reading it, following its references and listing its operations.

use anyhow::{Context, bail};
use percent_encoding::percent_decode_str;
use serde_json::Value;

const METHODS: [&str; 8] = ["get", "head", "options", "post", "put", "patch", "delete", "trace"];
const MAX_HOPS: usize = 32;
/// The parser's defaults would refuse a description as large as GitHub's.
const MAX_YAML_NODES: usize = 10_000_000;

pub struct Document(pub Value);

pub struct Operation<'d> {
    pub method: String,
    pub path: &'d str,
    /// The path item, whose parameters and servers its operations share.
    pub shared: &'d Value,
    pub own: &'d Value,
}

impl Document {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let root: Value = if text.trim_start().starts_with('{') {
            serde_json::from_str(text).context("it is not valid JSON")?
        } else {
            let budget =
                serde_saphyr::budget! { max_nodes: MAX_YAML_NODES, max_events: 2 * MAX_YAML_NODES, max_depth: 100 };
            // OpenAPI is YAML 1.2, in which `no` and `on` are strings.
            let options = serde_saphyr::options! { budget: budget, strict_booleans: true };
            serde_saphyr::from_str_with_options(text, options).context("it is not valid YAML")?
        };
        let version = root["openapi"].as_str().map_or_else(|| root["openapi"].to_string(), String::from);
        if root.get("swagger").is_some() {
            bail!("it is Swagger 2.0; convert it to OpenAPI 3 first, for example with swagger2openapi");
        } else if !version.starts_with('3') {
            bail!("it is not an OpenAPI 3 description: it has no `openapi: 3.…` field");
        }
        Ok(Self(root))
    }

    pub fn operations(&self, skipped: &mut Vec<String>) -> Vec<Operation<'_>> {
        let mut operations = Vec::new();
        for (path, item) in
            self.0["paths"].as_object().into_iter().flatten().filter(|(path, _)| !path.starts_with("x-"))
        {
            match self.resolve(item) {
                Ok(shared) => operations.extend(METHODS.into_iter().filter_map(|method| {
                    Some(Operation { method: method.to_uppercase(), path, shared, own: shared.get(method)? })
                })),
                Err(cause) => skipped.push(format!("{path}: {cause}")),
            }
        }
        let webhooks = self.0["webhooks"].as_object().into_iter().flatten();
        skipped
            .extend(webhooks.map(|(name, _)| format!("the webhook {name}: the API sends it, so it cannot be called")));
        operations
    }

    /// `value`, or what it refers to in the end.
    pub fn resolve<'d>(&'d self, mut value: &'d Value) -> Result<&'d Value, String> {
        for _ in 0..MAX_HOPS {
            match value["$ref"].as_str() {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err(format!("the reference {} leads only to itself", value["$ref"]))
    }

    pub fn target(&self, reference: &str) -> Result<&Value, String> {
        let outside = || format!("{reference} is in another file; bundle the description into one first");
        let pointer = percent_decode_str(reference.strip_prefix('#').ok_or_else(outside)?).decode_utf8_lossy();
        self.0.pointer(&pointer).ok_or_else(|| format!("the reference {reference} leads nowhere"))
    }
}

impl<'d> Operation<'d> {
    pub fn id(&self) -> Option<&'d str> {
        self.own["operationId"].as_str()
    }

    pub fn tags(&self) -> impl Iterator<Item = &'d str> + use<'d> {
        self.own["tags"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn route(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    pub fn label(&self) -> String {
        self.id().map_or_else(|| self.route(), |id| format!("{} ({id})", self.route()))
    }

    /// Its own parameters, and those of its path that it does not replace.
    pub fn parameters(&self, document: &'d Document) -> Result<Vec<&'d Value>, String> {
        let mut parameters = Vec::<&Value>::new();
        for parameter in
            [self.shared, self.own].into_iter().filter_map(|level| level["parameters"].as_array()).flatten()
        {
            let parameter = document.resolve(parameter)?;
            parameters.retain(|earlier| (&earlier["name"], &earlier["in"]) != (&parameter["name"], &parameter["in"]));
            parameters.push(parameter);
        }
        Ok(parameters)
    }

    /// The nearest server's URL, with its variables at their defaults.
    pub fn server(&self, document: &Document) -> Option<String> {
        let server = [self.own, self.shared, &document.0].into_iter().find_map(|level| level["servers"].get(0))?;
        let variables = server["variables"].as_object().into_iter().flatten();
        let url = variables.fold(server["url"].as_str()?.to_owned(), |url, (name, variable)| {
            url.replace(&format!("{{{name}}}"), &crate::adapters::http::template::as_text(&variable["default"], ","))
        });
        url.contains("://").then_some(url)
    }

    /// The first security scheme that it accepts, if it names any.
    pub fn security_scheme(&self, document: &'d Document) -> Option<&'d Value> {
        let requirements = self.own.get("security").unwrap_or(&document.0["security"]).as_array()?;
        let name = requirements.iter().find_map(|requirement| requirement.as_object()?.keys().next())?;
        document.resolve(&document.0["components"]["securitySchemes"][name]).ok()
    }
}
