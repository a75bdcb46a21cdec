//! Endpoints that the server itself names, so that a new one is covered without being listed here.

use std::collections::BTreeSet;

use scraper::{Html, Selector};
use serde_json::{Value, json};
use url::Url;

use super::request::{Body, Sample};
use crate::faults::person;
use crate::support::{Host, Page, Reply, Visitor, http};

/// Every page that a signed-in admin can reach by links, and every form on them, one of each shape.
pub async fn pages(browser: &Visitor, host: &Host, cookie: &str) -> Vec<Sample> {
    let shape = |url: &Url| {
        url.path_segments()
            .unwrap()
            .map(|part| if part.contains(char::is_numeric) { "*" } else { part })
            .collect::<Vec<_>>()
            .join("/")
    };
    let starts = ["/login", "/account", "/admin"].map(|path| format!("{}{path}", host.origin));
    let mut waiting: Vec<Url> = starts
        .into_iter()
        .chain([host.authorize_url(&[("scope", "feedback:write")])])
        .map(|url| url.parse().unwrap())
        .collect();
    let (mut seen, mut samples, headers) =
        (BTreeSet::new(), Vec::new(), [("Cookie", cookie), ("Referer", &host.origin), ("X-Forwarded-For", "::1")]);
    while let Some(url) = waiting.pop() {
        if url.origin().ascii_serialization() != host.origin || !seen.insert(("GET".to_owned(), shape(&url))) {
            continue;
        }
        samples.push(Sample::new("GET", url.as_str(), &headers, Body::Raw(Vec::new())));
        let Page { html, url, .. } = browser.get(url.as_str()).await;
        let (html, [links, forms, fields]) =
            (Html::parse_document(&html), ["a[href]", "form", "[name]"].map(|css| Selector::parse(css).unwrap()));
        waiting.extend(html.select(&links).flat_map(|link| url.join(link.attr("href").unwrap())));
        for form in html.select(&forms) {
            let (method, mut action) =
                (form.attr("method").unwrap_or("get"), url.join(form.attr("action").unwrap_or("")).unwrap());
            let values = form
                .select(&fields)
                .map(|field| (field.attr("name").unwrap().to_owned(), field.attr("value").unwrap_or("").to_owned()));
            let values: Vec<_> = std::collections::BTreeMap::from_iter(values).into_iter().collect();
            // Signing out would leave the rest of the round at the sign-in page.
            if action.path() != "/logout" && seen.insert((format!("{method} form"), shape(&action))) {
                if method == "get" {
                    action.query_pairs_mut().extend_pairs(&values);
                    waiting.push(action.clone());
                }
                samples.push(Sample::new(method, action.as_str(), &headers, Body::Form(values)));
            }
        }
    }
    samples
}

/// Every operation of an API, with a value for each parameter and for each field of its body.
pub async fn operations(origin: &str, api: &str, token: &str, round: usize) -> Vec<Sample> {
    let document = Reply::to(http().get(format!("{origin}/{api}/openapi.json")).bearer_auth(token)).await.body;
    let (bearer, friend, mut samples) = (format!("Bearer {token}"), format!("f{round}"), Vec::new());
    let placeholder = regex::Regex::new(r"\{\w+\}").unwrap();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let in_query =
                operation["parameters"].as_array().into_iter().flatten().filter(|parameter| parameter["in"] == "query");
            let required = in_query.map(|parameter| {
                (parameter["name"].as_str().unwrap(), if parameter["required"] == true { "1" } else { "" })
            });
            let url = Url::parse_with_params(
                &format!("{origin}{}", placeholder.replace_all(&path.replace("{mode}", "self"), &friend)),
                required,
            )
            .unwrap();
            let body = match &operation["requestBody"]["content"]["application/json"]["schema"] {
                _ if operation["operationId"] == "putPerson" => person(&friend, "nobody", 0),
                schema => example(&document, schema),
            };
            samples.push(Sample::new(method, url.as_str(), &[("Authorization", &bearer)], Body::Json(body)));
        }
    }
    samples
}

fn example(document: &Value, schema: &Value) -> Value {
    let schema = schema["$ref"].as_str().and_then(|name| document.pointer(&name[1..])).unwrap_or(schema);
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("object") => schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, field)| (name, example(document, field)))
            .collect(),
        Some("array") => json!([example(document, &schema["items"])]),
        Some("string") => json!("text"),
        Some("boolean") => json!(false),
        Some("integer") => json!(1),
        _ => Value::Null,
    }
}
