//! `niju demo`: the real server, with sample people and a playground, kept apart from any real deployment.

mod playground;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use argon2::{Argon2, PasswordHasher};
use serde_json::value::RawValue;
use tokio::net::TcpStream;

use super::output::print;
use super::serve::serve;
use crate::audit::Actor;
use crate::config::{self, Settings};
use crate::core::Core;
use crate::recommend::import::{Prepared, store};

const PEOPLE: &str = include_str!("../../../demo/people.json");
const PASSWORD: &str = "gift-for-doyun";
const ADMIN: &str = "admin";
/// Each is the user `u_` and this name.
const ACCOUNTS: [(&str, &str); 6] = [
    ("harin", "하린, who has both lists and four friends listed: start here"),
    ("doyun", "도윤, who shares a gift list, less an allergy and a dislike"),
    ("seoa", "서아, who does not share"),
    ("jiho", "지호, who has not listed 하린 as a friend"),
    ("eunwoo", "은우, whose gift list has expired"),
    (ADMIN, "the operator"),
];
/// Any other setting could lead to real data or to the network.
const HONOURED: [&str; 4] = ["listen", "data_dir", "log", "log_format"];

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args) -> anyhow::Result<()> {
    serve(settings()?, async |app| {
        add_people(&app.core).await?;
        app.public = std::mem::take(&mut app.public).merge(playground::routes(&app.core));
        app.core.spawn(welcome(app.core.clone()));
        Ok(())
    })
    .await
}

fn settings() -> anyhow::Result<Settings> {
    let mut values = config::given_values()?;
    values.retain(|name, _| HONOURED.contains(&name.as_str()));
    values.insert("allowed_url_hosts".into(), "cdn.niju.example,shop.niju.example".into());
    let mut settings = Settings::from_values(&values)?;
    settings.server.data_dir = Some(settings.server.data_folder()?.join("demo"));
    if !settings.server.listen.ip().is_loopback() {
        eprintln!(
            "The demo's password is public, so it listens on loopback and not on {}.",
            settings.server.listen.ip()
        );
        settings.server.listen.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    Ok(settings)
}

/// Whatever the last visitor did to the accounts, they work again as printed.
async fn add_people(core: &Core) -> anyhow::Result<()> {
    sqlx::query!("DELETE FROM deleted_users").execute(&core.db).await?;
    let documents: Vec<&RawValue> = serde_json::from_str(PEOPLE)?;
    let hosts = &core.settings.backend.allowed_url_hosts;
    let people = documents.iter().map(|json| Prepared::from_json(json.get().as_bytes(), hosts));
    let people = people.collect::<Result<Vec<_>, _>>()?;
    store(core, &people.iter().collect::<Vec<_>>(), &Actor::System, false).await?;

    let hash = Argon2::default().hash_password(PASSWORD.as_bytes()).map_err(|error| anyhow!("cannot hash: {error}"))?;
    let sign_ins = sqlx::query!(
        "INSERT INTO users (id, display_name, username, password_hash, is_admin, created_at)
         SELECT 'u_' || name, name, name, $2, name = $3, $4 FROM unnest($1::text[]) name
         WHERE NOT EXISTS (SELECT FROM users WHERE username = name AND id <> 'u_' || name)
         ON CONFLICT (id) DO UPDATE
         SET username = excluded.username, password_hash = $2, is_admin = excluded.is_admin, disabled_at = NULL",
        &ACCOUNTS.map(|(name, _)| name) as &[&str],
        hash.to_string(),
        ADMIN,
        core.now()
    );
    sign_ins.execute(&core.db).await?;
    Ok(())
}

/// Waits for the listener, so that the links work from the moment they are printed.
async fn welcome(core: Arc<Core>) {
    while TcpStream::connect(core.settings.server.listen).await.is_err() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let accounts = ACCOUNTS.map(|(name, about)| format!("  {name:<8}{about}")).join("\n");
    let (origin, folder) = (&core.public_url, core.settings.server.data_dir.clone().unwrap_or_default());
    let _ = print(&format!(
        "
Niju's demo is running. Ctrl-C stops it.

Accounts, all with the password: {PASSWORD}
{accounts}

Try:
  {origin}/playground  connect, see a friend's gifts, withdraw
  {origin}/mcp         give this URL to any MCP client on this machine
  {origin}/account     a person's connections and sharing
  {origin}/admin       the console, as {ADMIN}
  NIJU_DATA_DIR='{}' niju grant list
",
        folder.display()
    ));
}
