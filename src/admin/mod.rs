//! The admin console and the admin API.

use std::sync::Arc;

use axum::Router;

use crate::accounts::Accounts;
use crate::adapters::Adapters;
use crate::tool::Catalog;

pub fn pages(_accounts: &Arc<Accounts>, _catalog: &Arc<Catalog>, _adapters: &Arc<Adapters>) -> Router {
    Router::new()
}

pub fn api(_accounts: &Arc<Accounts>, _catalog: &Arc<Catalog>, _adapters: &Arc<Adapters>) -> Router {
    Router::new()
}
