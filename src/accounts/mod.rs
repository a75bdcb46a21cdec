//! People, passwords, sign-in, and the account page.

use std::sync::Arc;

use axum::Router;

use crate::core::Core;
use crate::recommend::Recommender;
use crate::tool::Catalog;

pub struct Accounts;

impl Accounts {
    pub fn start(
        _core: &Arc<Core>,
        _recommender: &Arc<Recommender>,
        _catalog: &Arc<Catalog>,
    ) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self))
    }
}

pub fn pages(_accounts: &Arc<Accounts>) -> Router {
    Router::new()
}
