//! The Niju tools.

use std::sync::Arc;

use axum::Router;

use crate::core::Core;
use crate::tool::Tool;

pub struct Recommender;

impl Recommender {
    pub fn start(_core: &Arc<Core>) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self))
    }

    pub fn tools(self: &Arc<Self>) -> Vec<Arc<dyn Tool>> {
        Vec::new()
    }

    /// `/internal/v1`, for the private listener.
    pub fn private_routes(self: &Arc<Self>) -> Router {
        Router::new()
    }
}
