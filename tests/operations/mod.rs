//! Running the service: its database, replicas, limits, backups and deployment.

mod backup;
mod builtin;
mod deployment;
mod limits;
mod observability;
mod references;
mod replicas;

use niju::config::Values;

use crate::support::{Finished, niju_command};

async fn niju(settings: &Values, arguments: &[&str]) -> Finished {
    Finished::run(&mut niju_command(settings, arguments), "").await
}

fn changed(settings: &Values, changes: &[(&str, &str)]) -> Values {
    settings.clone().into_iter().chain(changes.iter().map(|&(name, value)| (name.into(), value.into()))).collect()
}
