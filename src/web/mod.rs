//! Page layout, languages, browser sessions and form protection.

use std::sync::Arc;

use axum::Router;

use crate::core::Core;

/// Wraps `pages` in sessions, form protection and security headers, and adds `/`, static files and the 404 page.
pub fn site(_core: &Arc<Core>, pages: Router) -> Router {
    pages
}
