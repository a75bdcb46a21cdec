//! The front page: how to connect.

use askama::Template;
use axum::response::Response;

use super::Page;

#[derive(Template)]
#[template(path = "home.html")]
struct Home<'a> {
    page: &'a Page,
    mcp_url: String,
}

pub async fn show(page: Page) -> Response {
    page.render(Home { page: &page, mcp_url: page.core.public_url.join("/mcp") })
}
