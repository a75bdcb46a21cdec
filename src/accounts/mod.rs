//! People, passwords, sign-in, and the account page.

mod address;
mod links;
mod login;
pub mod passwords;
mod sessions;
mod throttle;
pub mod users;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};

pub use sessions::{end_all_sessions, forget_expired};

use crate::core::Core;
use crate::jobs;
use crate::recommend::Recommender;
use crate::tool::Catalog;

pub struct Accounts {
    pub core: Arc<Core>,
    pub recommender: Arc<Recommender>,
}

impl Accounts {
    pub fn start(
        core: &Arc<Core>,
        recommender: &Arc<Recommender>,
        _catalog: &Arc<Catalog>,
    ) -> anyhow::Result<Arc<Self>> {
        jobs::schedule(core, "sign-in", forget_expired);
        Ok(Arc::new(Self { core: core.clone(), recommender: recommender.clone() }))
    }
}

pub fn pages(accounts: &Arc<Accounts>) -> Router {
    Router::new()
        .route("/login", get(login::show).post(login::with_password))
        .route("/login/link/{token}", get(links::show).post(links::redeem))
        .route("/logout", post(login::sign_out))
        .route(
            "/account",
            get(async |page: crate::web::Page| page.signed_in().map(|person| person.display_name.clone())),
        )
        .with_state(accounts.clone())
}
