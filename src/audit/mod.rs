//! The audit log: who changed what, and which tools were called.

pub mod calls;

use std::fmt;
use std::sync::Arc;

use chrono::TimeDelta;
use sqlx::PgExecutor;

use crate::core::Core;
use crate::failure::Failure;
use crate::jobs;

/// Who made a change.
#[derive(Clone, Debug)]
pub enum Actor {
    /// A person, by user id, acting on their own account.
    Person(String),
    /// An admin in the console, by user id.
    Admin(String),
    /// A service token, by name.
    Service(String),
    Client(String),
    CommandLine,
    /// Niju itself, as when a grant expires.
    System,
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(id) => write!(f, "person:{id}"),
            Self::Admin(id) => write!(f, "admin:{id}"),
            Self::Service(name) => write!(f, "service:{name}"),
            Self::Client(id) => write!(f, "client:{id}"),
            Self::CommandLine => f.write_str("cli"),
            Self::System => f.write_str("system"),
        }
    }
}

/// Logs a change, such as `user.disable`. Pass the change's transaction, so that both happen or neither.
pub async fn record(
    db: impl PgExecutor<'_>,
    core: &Core,
    actor: &Actor,
    action: &str,
    target: &str,
    detail: &str,
) -> sqlx::Result<()> {
    let insert = sqlx::query!(
        "INSERT INTO audit_events (at, actor, action, target, detail) VALUES ($1, $2, $3, $4, $5)",
        core.now(),
        actor.to_string(),
        action,
        target,
        detail
    );
    insert.execute(db).await.map(drop)
}

/// Deletes one batch of what is past `NIJU_AUDIT_RETENTION_DAYS`.
pub async fn forget_old(core: Arc<Core>) -> Result<u64, Failure> {
    let deleted = sqlx::query_scalar!(
        r#"WITH calls AS (DELETE FROM audit_calls WHERE ctid = ANY (ARRAY(SELECT ctid FROM audit_calls WHERE at < $1 LIMIT $2)) RETURNING 1),
                stats AS (DELETE FROM call_stats WHERE ctid = ANY (ARRAY(SELECT ctid FROM call_stats WHERE hour < $1 LIMIT $2)) RETURNING 1),
                events AS (DELETE FROM audit_events WHERE id IN (SELECT id FROM audit_events WHERE at < $1 LIMIT $2) RETURNING 1)
           SELECT count(*) AS "rows!" FROM (TABLE calls UNION ALL TABLE stats UNION ALL TABLE events) deleted"#,
        core.now() - TimeDelta::days(core.settings.server.audit_retention_days.into()),
        jobs::BATCH
    );
    Ok(deleted.fetch_one(&core.db).await?.unsigned_abs())
}
