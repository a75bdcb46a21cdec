//! A browser without JavaScript: it keeps cookies, follows redirects on its own origin, and submits forms.

use reqwest::header::{HeaderMap, LOCATION, ORIGIN};
use reqwest::{RequestBuilder, StatusCode};
use scraper::{Html, Selector};
use url::Url;

use super::{PASSWORD, http_builder};

pub struct Visitor {
    pub http: reqwest::Client,
}

#[derive(Debug)]
pub struct Page {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub html: String,
}

impl Default for Visitor {
    fn default() -> Self {
        Self { http: http_builder().cookie_store(true).build().unwrap() }
    }
}

impl Visitor {
    pub async fn signed_in(origin: &str, username: &str) -> Self {
        let visitor = Self::default();
        let page = visitor.sign_in(&visitor.get(&format!("{origin}/login")).await, username).await;
        assert_ne!(page.url.path(), "/login", "{}", page.html);
        visitor
    }

    pub async fn get(&self, url: &str) -> Page {
        self.follow(self.http.get(url)).await
    }

    pub async fn sign_in(&self, login: &Page, username: &str) -> Page {
        self.submit(login, "[name=password]", &[("username", username), ("password", PASSWORD)]).await
    }

    /// Submits the first form that holds an element matching `within`. `fields` replace those of the same name.
    pub async fn submit(&self, page: &Page, within: &str, fields: &[(&str, &str)]) -> Page {
        self.follow(self.submission(page, within, fields)).await
    }

    pub fn submission(&self, page: &Page, within: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let (action, mut values) = page.form(within);
        values.retain(|(name, _)| fields.iter().all(|(given, _)| given != name));
        values.extend(fields.iter().map(|&(name, value)| (name.into(), value.into())));
        self.http.post(action).header(ORIGIN, page.url.origin().ascii_serialization()).form(&values)
    }

    /// Stops at a redirect to another origin, such as a Host's callback.
    pub async fn follow(&self, request: RequestBuilder) -> Page {
        self.try_follow(request).await.unwrap()
    }

    pub async fn try_follow(&self, mut request: RequestBuilder) -> reqwest::Result<Page> {
        loop {
            let response = request.send().await?;
            let (url, status, headers) = (response.url().clone(), response.status(), response.headers().clone());
            let page = Page { url, status, headers, html: response.text().await? };
            match page.location() {
                Some(next) if next.origin() == page.url.origin() => request = self.http.get(next),
                _ => return Ok(page),
            }
        }
    }
}

impl Page {
    pub fn location(&self) -> Option<Url> {
        self.url.join(self.headers.get(LOCATION)?.to_str().unwrap()).ok()
    }

    /// The text of each element that matches, with its white space folded.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let (html, selector) = (Html::parse_document(&self.html), Selector::parse(selector).unwrap());
        html.select(&selector)
            .map(|found| found.text().collect::<String>().split_whitespace().collect::<Vec<_>>().join(" "))
            .collect()
    }

    /// Where a form posts, and what a browser would send if nothing were typed.
    pub fn form(&self, within: &str) -> (Url, Vec<(String, String)>) {
        let html = Html::parse_document(&self.html);
        let [forms, within, inputs] = ["form", within, "input[name]"].map(|css| Selector::parse(css).unwrap());
        let form = html.select(&forms).find(|form| form.select(&within).next().is_some());
        let form = form.unwrap_or_else(|| panic!("no such form at {} ({}):\n{}", self.url, self.status, self.html));
        let sent = form.select(&inputs).filter(|input| {
            !matches!(input.attr("type"), Some("checkbox" | "radio")) || input.attr("checked").is_some()
        });
        let values = sent.map(|input| (input.attr("name").unwrap().into(), input.attr("value").unwrap_or("").into()));
        (self.url.join(form.attr("action").unwrap_or("")).unwrap(), values.collect())
    }
}
