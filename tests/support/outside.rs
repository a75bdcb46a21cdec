//! Programs by others: official clients, the conformance suite and a browser. They are installed on first use.

use std::path::PathBuf;
use std::sync::LazyLock;

use tokio::process::Command;

use super::repository;

static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let installed = std::process::Command::new("bash").arg(repository("tests/outside/install.sh")).output().unwrap();
    assert!(installed.status.success(), "{}", String::from_utf8_lossy(&installed.stderr));
    String::from_utf8(installed.stdout).unwrap().trim().into()
});

/// A conda-forge program or an npm package's command, by name.
pub fn program(name: &str) -> Command {
    let folders = [TOOLS.join("programs/bin"), TOOLS.join("node_modules/.bin")];
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut command = Command::new(program_path(name));
    command.env("PATH", std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path))).unwrap());
    command
}

pub fn program_path(name: &str) -> PathBuf {
    let candidates = ["programs/bin", "node_modules/.bin"].map(|folder| TOOLS.join(folder).join(name));
    candidates.into_iter().find(|path| path.exists()).unwrap_or_else(|| panic!("{name} is not installed"))
}

/// A script in tests/outside.
pub fn node(script: &str) -> Command {
    let mut command = program("node");
    command.arg(repository("tests/outside").join(script));
    command
}

/// A script, by its path in the repository, run with the packages of tests/outside/requirements-`environment`.txt.
pub fn python(environment: &str, script: &str) -> Command {
    let mut command = Command::new(TOOLS.join(environment).join("bin/python"));
    command.arg(repository(script));
    command
}
