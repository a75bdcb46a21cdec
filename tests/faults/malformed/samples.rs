//! A well-formed request, with live credentials, for every endpoint: listed, crawled, and read from OpenAPI.

use std::collections::BTreeSet;

use niju::accounts::users;
use niju::audit::Actor;
use niju::grants::admissions::{self, Admission, Kind};
use niju::grants::clients::{self, NewClient};
use niju::grants::service_tokens;
use scraper::{Html, Selector};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::{Position, Url};

use crate::faults::{Service, connect, person, try_for_code};
use crate::support::{CALLBACK, Host, Page, Reply, Visitor, http, http_builder};

#[derive(Clone, Debug)]
pub struct Sample {
    pub address: String,
    pub method: String,
    pub path: Vec<String>,
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub enum Body {
    Form(Vec<(String, String)>),
    Json(Value),
    Raw(Vec<u8>),
}

impl Sample {
    fn new(method: &str, url: &str, headers: &[(&str, &str)], body: Body) -> Self {
        let url = Url::parse(url).unwrap();
        let kind = if matches!(body, Body::Json(_)) { "application/json" } else { "application/x-www-form-urlencoded" };
        let usual = [
            ("Host", &url[Position::BeforeHost..Position::AfterPort]),
            ("Content-Type", kind),
            ("Accept-Language", "ko"),
        ];
        Self {
            address: usual[0].1.into(),
            method: method.to_uppercase(),
            path: url.path_segments().unwrap().map(String::from).collect(),
            query: url.query_pairs().into_owned().collect(),
            headers: owned(&[&usual, headers].concat()),
            body,
        }
    }

    /// Written by hand, since an HTTP client would refuse much of it. The status is 0 if there is no answer.
    pub async fn send(&self) -> (u16, String) {
        let body = self.body.bytes();
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (path, query) = (self.path.join("/"), String::from_utf8(Body::Form(self.query.clone()).bytes()).unwrap());
        let head = format!(
            "{} /{path}?{query} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n",
            self.method,
            body.len()
        );
        let mut stream = tokio::net::TcpStream::connect(&self.address).await.unwrap();
        let _ = stream.write_all(&[head.as_bytes(), &body].concat()).await;
        let mut answer = [0; 1024];
        let length = stream.read(&mut answer).await.unwrap_or(0);
        let answer = String::from_utf8_lossy(&answer[..length]).into_owned();
        (answer.get(9..12).and_then(|status| status.parse().ok()).unwrap_or(0), answer)
    }
}

impl Body {
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Form(fields) => {
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into()
            }
            Self::Json(value) => value.to_string().into(),
            Self::Raw(bytes) => bytes.clone(),
        }
    }
}

pub async fn of(service: &Service, round: usize) -> Vec<Sample> {
    let (core, replica, user) = (service.core().await, &service.replicas[0], format!("p{round}"));
    // An earlier round may have disabled or deleted this person.
    let _ = users::readmit(&core, &user, &Actor::System).await;
    crate::faults::import(&service.settings, [person(&user, &format!("f{round}"), 0)].into_iter()).await;
    let _ = users::set_disabled(&core, &user, false, &Actor::System).await;
    users::set_admin(&core, &user, true, &Actor::System).await.unwrap();
    let token = service_tokens::add(
        &core,
        &format!("round {round}"),
        &service_tokens::SCOPES.map(String::from),
        &Actor::System,
    )
    .await
    .unwrap();
    let agent =
        clients::add(&core, NewClient { name: "agent".into(), machine: true, ..Default::default() }, &Actor::System)
            .await
            .unwrap();
    admissions::allow(
        &core,
        &Admission { group: "toolbox".into(), kind: Kind::Client, subject: agent.client_id.clone() },
        &Actor::System,
    )
    .await
    .unwrap();

    let cookies = std::sync::Arc::new(reqwest::cookie::Jar::default());
    let (host, browser) = (
        Host::register(&replica.origin).await,
        Visitor { http: http_builder().cookie_provider(cookies.clone()).build().unwrap() },
    );
    let mut samples = for_hosts(&host, &browser, &user, &agent).await;
    let cookie = reqwest::cookie::CookieStore::cookies(&*cookies, &replica.origin.parse().unwrap()).unwrap();
    samples.extend(pages(&browser, &host, cookie.to_str().unwrap()).await);
    for api in ["internal/v1", "admin/api"] {
        samples.extend(operations(&replica.private_origin, api, &token, round).await);
    }
    samples
}

async fn for_hosts(host: &Host, browser: &Visitor, user: &str, agent: &clients::Credentials) -> Vec<Sample> {
    let at = |path: &str| format!("{}{path}", host.origin);
    let (calling, refreshing) = (connect(host, browser, user).await, connect(host, browser, user).await);
    let (code, id) = (try_for_code(host, browser, user).await.unwrap(), ("client_id", host.client_id.as_str()));
    let as_agent = [
        ("grant_type", "client_credentials"),
        ("client_id", &agent.client_id),
        ("client_secret", agent.client_secret.as_ref().unwrap()),
        ("scope", "tools:toolbox"),
    ];
    let forms: [(&str, &[_]); 6] = [
        (
            "token",
            &[
                id,
                ("grant_type", "authorization_code"),
                ("code", &code),
                ("code_verifier", Host::VERIFIER),
                ("redirect_uri", CALLBACK),
                ("resource", "http://127.0.0.1:1"),
            ],
        ),
        (
            "token",
            &[
                id,
                ("grant_type", "refresh_token"),
                ("refresh_token", &refreshing.refresh_token),
                ("scope", "feedback:write"),
            ],
        ),
        (
            "token",
            &[
                ("grant_type", "refresh_token"),
                ("refresh_token", "x"),
                ("client_assertion", &calling.access_token),
                ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
            ],
        ),
        ("token", &as_agent),
        ("revoke", &[id, ("token", &code)]),
        ("introspect", &[id, ("token", &calling.access_token)]),
    ];
    let mut samples: Vec<_> = forms
        .iter()
        .map(|(name, form)| Sample::new("POST", &at(&format!("/oauth/{name}")), &[], Body::Form(owned(form))))
        .collect();

    let metadata = json!({ "client_name": "x", "redirect_uris": [CALLBACK], "scope": "", "grant_types": [], "token_endpoint_auth_method": "private_key_jwt", "jwks": { "keys": [{ "kty": "EC" }] } });
    let own = Reply::to(http().post(at("/oauth/register")).json(&metadata)).await.body;
    let bearer = |token: &Value| format!("Bearer {}", token.as_str().unwrap());
    let own_url = at(&format!("/oauth/register/{}", own["client_id"].as_str().unwrap()));
    samples.push(Sample::new(
        "PUT",
        &own_url,
        &[("Authorization", &bearer(&own["registration_access_token"]))],
        Body::Json(own.clone()),
    ));
    samples.push(Sample::new("POST", &at("/oauth/register"), &[], Body::Json(metadata)));
    for path in [
        "/.well-known/oauth-protected-resource/mcp/toolbox/sse",
        "/.well-known/oauth-authorization-server/mcp",
        "/oauth/jwks",
        "/readyz",
        "/static/niju.css",
    ] {
        samples.push(Sample::new("GET", &at(path), &[], Body::Raw(Vec::new())));
    }

    let key = calling.call("list_gift_recipients", json!({})).await.body["result"]["structuredContent"]["recipients"]
        [0]["recipientKey"]
        .clone();
    let cursor = calling.call("get_my_recommendations", json!({ "limit": 1 })).await.body["result"]["structuredContent"]["metadata"]["nextCursor"].clone();
    let call = |name: &str, arguments: Value| ("tools/call", json!({ "name": name, "arguments": arguments }));
    let messages = [
        (
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "x", "version": "1" } }),
        ),
        ("tools/list", json!({ "cursor": "x", "_meta": { "io.modelcontextprotocol/protocolVersion": "2025-03-26" } })),
        ("resources/read", json!({ "uri": "ui://x" })),
        call("get_my_recommendations", json!({ "mode": "self", "limit": 1, "cursor": cursor })),
        call(
            "get_friend_gift_recommendations",
            json!({ "recipientKey": key, "budgetMax": 5000, "occasion": "thanks", "daysUntil": 3, "region": "서울", "usageContext": "x" }),
        ),
        call("list_gift_recipients", json!({ "query": "f", "limit": 2 })),
        call(
            "record_recommendation_feedback",
            json!({ "recommendationId": "r1", "feedback": "like", "idempotencyKey": "a-key-of-some-length" }),
        ),
    ];
    let agent_token = Reply::to(http().post(at("/oauth/token")).form(&as_agent)).await.body["access_token"].clone();
    let (as_person, as_agent) = (bearer(&json!(calling.access_token)), bearer(&agent_token));
    for (method, params) in messages {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let headers = |bearer| {
            [
                ("Authorization", bearer),
                ("MCP-Protocol-Version", "2025-03-26"),
                ("Accept", "*/*"),
                ("Origin", host.origin.as_str()),
            ]
        };
        samples.extend(
            [message.clone(), json!([message])]
                .map(|body| Sample::new("POST", &at("/mcp"), &headers(&as_person), Body::Json(body))),
        );
        let group_paths = ["/mcp/toolbox/streamable", "/mcp/toolbox/message?sessionId=0"]
            .into_iter()
            .filter(|_| method == "initialize");
        samples.extend(
            group_paths.map(|path| Sample::new("POST", &at(path), &headers(&as_agent), Body::Json(message.clone()))),
        );
    }
    samples
}

/// Every page that a signed-in admin can reach by links, and every form on them, one of each shape.
async fn pages(browser: &Visitor, host: &Host, cookie: &str) -> Vec<Sample> {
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
async fn operations(origin: &str, api: &str, token: &str, round: usize) -> Vec<Sample> {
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

fn owned(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}
