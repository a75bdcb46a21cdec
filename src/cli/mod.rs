//! The `niju` command: one file per subcommand.

mod adapter;
mod demo;
mod doctor;
mod import;
mod key;
mod output;
mod serve;
mod service_token;
mod session;
mod user;

use clap::{CommandFactory, Parser, Subcommand};

/// Niju's connector: an OAuth 2.1 authorization server and an MCP server.
///
/// Settings come from NIJU_* environment variables and niju.toml. `niju settings` lists them.
#[derive(Parser)]
#[command(name = "niju", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve sample people on loopback, from a data folder of its own
    Demo(demo::Args),
    /// Create or migrate the database, then serve
    Serve,
    /// Create or migrate the database
    Init,
    /// Load person documents
    Import(import::Args),
    /// Manage people's accounts
    #[command(subcommand)]
    User(user::Command),
    /// Manage the keys that sign access tokens
    #[command(subcommand)]
    Key(key::Command),
    /// Manage the tokens of the private APIs
    #[command(subcommand)]
    ServiceToken(service_token::Command),
    /// Write, check and try adapters
    #[command(subcommand)]
    Adapter(adapter::Command),
    /// Probe the running deployment through its public URL, as a Host would
    Doctor(doctor::Args),
}

pub fn command() -> clap::Command {
    Cli::command()
}

pub async fn run() -> anyhow::Result<()> {
    match Cli::parse().command {
        Command::Demo(args) => demo::run(args).await,
        Command::Serve => serve::run().await,
        Command::Init => session::interruptible(serve::init()).await,
        Command::Import(args) => session::interruptible(import::run(args)).await,
        Command::User(command) => session::interruptible(user::run(command)).await,
        Command::Key(command) => session::interruptible(key::run(command)).await,
        Command::ServiceToken(command) => session::interruptible(service_token::run(command)).await,
        Command::Adapter(command) => session::interruptible(adapter::run(command)).await,
        Command::Doctor(args) => session::interruptible(doctor::run(args)).await,
    }
}
