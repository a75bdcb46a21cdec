//! `niju import`.

use argon2::{Argon2, PasswordHasher};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::{Finished, PASSWORD, TestServer, Visitor, repository};

async fn import(niju: &TestServer, flags: &[&str], documents: &[Value]) -> Finished {
    let lines: Vec<_> = documents.iter().map(Value::to_string).collect();
    niju.cli_with_input(&[&["import", "-"], flags].concat(), &lines.join("\n")).await
}

/// Loaded, unchanged, skipped and refused.
fn counts(finished: &Finished) -> [u64; 4] {
    let summary: Value = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"));
    ["loaded", "unchanged", "skipped", "refused"].map(|name| summary[name].as_u64().unwrap())
}

#[tokio::test]
async fn a_dry_run_and_a_second_import_change_nothing() {
    let niju = TestServer::empty(&[]).await;
    let (file, empty) = (repository("demo/people.json"), dump(&niju, &[]).await);
    let file = file.to_str().unwrap();
    let summary = "5 loaded, 0 unchanged, 0 skipped, 0 refused, 1 with URLs off the allowlist";
    assert!(niju.cli(&["import", "--dry-run", file]).await.ok().stdout.contains(summary));
    niju.cli(&["import", file, "no-such-file.json"]).await.fails_with("cannot read no-such-file.json");
    niju.cli(&["import", "-"]).await.fails_with("no documents");
    assert_eq!(dump(&niju, &[]).await, empty);

    assert!(niju.cli(&["import", file]).await.ok().stdout.contains(summary));
    let loaded = dump(&niju, &[]).await;
    assert_eq!(counts(&niju.cli(&["import", "--json", file]).await.ok()), [0, 5, 0, 0]);
    assert_eq!(dump(&niju, &[]).await, loaded);
}

#[tokio::test]
async fn a_bad_document_is_named_and_leaves_its_person_as_they_were() {
    let niju = TestServer::start().await;
    let harin = Caller(niju.connect("harin").await);
    let before = harin.get(MINE, json!({})).await;
    let (mut bad, mut chatty) = (person("harin", &list("v2", 2)), person("doyun", &list("v2", 2)));
    bad["lists"]["gift"]["items"][1]["price"] = "free".into();
    (chatty["chatExcerpt"], chatty["lists"]["self"]["items"][0]["confidence"]) = ("hello".into(), 0.5.into());

    let finished = import(&niju, &["--json"], &[chatty, bad]).await;
    assert_eq!(counts(&finished), [1, 0, 0, 1]);
    let unknown = serde_json::from_str::<Value>(&finished.stdout).unwrap()["unknownFields"].take();
    assert_eq!(unknown, json!({ "chatExcerpt": 1, "lists.self.items[].confidence": 1 }));
    finished.fails_with("standard input, line 2 (u_harin): refused: lists.gift.items[1].price: expected an object");
    assert_eq!(harin.get(MINE, json!({})).await, before);
}

#[tokio::test]
async fn older_revisions_and_deleted_people_are_skipped() {
    let niju = TestServer::empty(&[]).await;
    sqlx::query("INSERT INTO deleted_users VALUES ('u_gone', now())").execute(&niju.core.db).await.unwrap();
    let at_revision = |revision: Option<u32>| {
        let mut document = person("mina", &list(&format!("{revision:?}"), 1));
        document["revision"] = json!(revision);
        document
    };
    let documents = [
        at_revision(Some(5)),
        at_revision(Some(4)),
        at_revision(None),
        at_revision(Some(3)),
        person("gone", &list("v1", 1)),
        sample("seoa"),
    ];
    let finished = import(&niju, &["--json"], &documents).await.ok();
    assert_eq!(counts(&finished), [3, 0, 3, 0]);
    assert!(finished.stderr.contains("line 2 (u_mina): skipped: revision 4 is lower than the stored revision 5"));
    assert!(finished.stderr.contains("line 5 (u_gone): skipped: this person deleted their account"));
    assert_eq!(count(&niju, "users").await, 2);
    let api = Api::of(&niju).await;
    assert_eq!(api.get("/people/u_mina/lists/self").await.body["list"]["recommendationVersion"], "None");
    assert_eq!(api.try_put(&documents[1]).await.status, 409);
}

#[tokio::test]
async fn an_account_creates_a_sign_in_and_never_takes_or_overwrites_one() {
    let niju = TestServer::start().await;
    let hash = |password: &str| Argon2::default().hash_password(password.as_bytes()).unwrap().to_string();
    let with_account =
        |name: &str, account: Value| json!({ "userId": format!("u_{name}"), "displayName": name, "account": account });
    let identities = json!([{ "issuer": "https://id.example", "subject": "1" }]);
    let documents = [
        with_account("mina", json!({ "username": " Mina ", "passwordHash": hash(PASSWORD), "identities": identities })),
        with_account("harin", json!({ "username": "renamed", "passwordHash": hash("another password") })),
        with_account("a", json!({ "username": "MINA" })),
        with_account("b", json!({ "username": "doyun" })),
        with_account("c", json!({ "identities": identities })),
    ];
    assert_eq!(counts(&import(&niju, &["--json"], &documents).await), [2, 0, 0, 3]);
    assert_eq!(counts(&import(&niju, &["--json"], &documents).await), [0, 2, 0, 3]);
    assert_eq!(count(&niju, "users").await, 6);
    for username in ["mina", "harin"] {
        Visitor::signed_in(&niju.origin, username).await;
    }
    assert_eq!(count(&niju, "audit_events WHERE target = 'u_mina' AND actor = 'cli'").await, 2);
}

#[tokio::test]
async fn two_imports_at_once_both_finish() {
    let niju = TestServer::empty(&[]).await;
    let forward: Vec<_> = (0..450).map(|n| person(&format!("p{n}"), &list("v1", 2))).collect();
    let backward: Vec<_> = forward.iter().rev().cloned().collect();
    let (first, second) = tokio::join!(import(&niju, &["--json"], &forward), import(&niju, &["--json"], &backward));
    assert_eq!(counts(&first.ok())[0] + counts(&second.ok())[0], 450);
    assert_eq!(count(&niju, "lists").await, 900);
}
