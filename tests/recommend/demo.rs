//! `niju demo`, as a newcomer meets it.

use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::support::{Finished, Process, Visitor, niju_command, outside};

#[tokio::test]
async fn a_newcomer_connects_sees_gifts_withdraws_and_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    // Under root, Postgres runs as another user, who must be able to reach the folder.
    std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
    let settings = [
        ("data_dir", folder.path().to_str().unwrap()),
        ("listen", "127.0.0.1:0"),
        // A real deployment's settings, none of which the demo may use.
        ("database_url", "postgres:///real?host=/nonexistent"),
        ("backend_url", "not even a URL"),
        ("public_url", "https://niju.example"),
    ];
    let settings = settings.map(|(name, value)| (name.into(), value.into())).into();
    let mut demo = Process::spawn(&mut niju_command(&settings, &["demo"]));
    let origin = demo.line_with("/playground").await.split_once("/playground").unwrap().0.trim().to_owned();
    let password = demo.line_with("password: ").await.split_once("password: ").unwrap().1.trim().to_owned();

    Finished::run(outside::node("playground.mjs").args([&origin, &password]), "").await.ok();
    let visitor = Visitor::default();
    let login = visitor.get(&format!("{origin}/login")).await;
    visitor.submit(&login, "[name=password]", &[("username", "admin"), ("password", &password)]).await;
    assert_eq!(visitor.get(&format!("{origin}/account")).await.url.path(), "/account");
    assert!(demo.stop(Signal::SIGTERM).await);

    let entries: Vec<_> = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(entries, ["demo"]);
    let mut again = Process::spawn(&mut niju_command(&settings, &["demo"]));
    again.line_with("/playground").await;
    assert!(again.stop(Signal::SIGTERM).await);
}
