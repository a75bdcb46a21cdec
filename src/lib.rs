//! Niju's connector: an OAuth 2.1 authorization server and an MCP server in one. See docs/architecture.md.
//!
//! The library exists for the binary and its tests. It is not a stable interface.

pub mod accounts;
pub mod adapters;
pub mod admin;
pub mod app;
pub mod audit;
pub mod bucket;
pub mod cli;
pub mod clock;
pub mod config;
pub mod core;
pub mod db;
pub mod domains;
pub mod failure;
pub mod grants;
pub mod jobs;
pub mod keys;
pub mod known_hosts;
pub mod mcp;
pub mod oauth;
pub mod outbound;
pub mod recommend;
pub mod scope;
pub mod secrets;
pub mod server;
pub mod text_file;
pub mod tool;
pub mod username;
pub mod weather;
pub mod web;

/// The same cases on every run, so that a failure can be repeated.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}
