//! Invitation and reset links.

use chrono::TimeDelta;

use super::fixtures::{is_signed_in, try_password, with_mina};
use crate::support::{PASSWORD, Page, TestServer, Visitor};

async fn link(niju: &TestServer, command: &[&str]) -> String {
    niju.cli(&[command, &["--json"]].concat()).await.json()["link"].as_str().unwrap().into()
}

async fn choose(visitor: &Visitor, form: &Page, password: &str, again: &str) -> Page {
    visitor.submit(form, "[name=again]", &[("password", password), ("again", again)]).await
}

#[tokio::test]
async fn an_invitation_survives_previews_and_typos_and_works_once() {
    let niju = TestServer::empty(&[]).await;
    let link = link(&niju, &["user", "add", "jun"]).await;
    let (visitor, second) = (Visitor::default(), Visitor::default());
    assert_eq!(try_password(&visitor, &niju.origin, "jun", "").await.status, 401);
    let (form, second_form) = (visitor.get(&link).await, second.get(&link).await);
    assert_eq!(choose(&visitor, &form, "short", "short").await.status, 400);
    assert_eq!(
        choose(&visitor, &form, PASSWORD, "something else").await.texts("[role=alert]"),
        ["The two passwords differ."]
    );
    assert_eq!(choose(&visitor, &form, PASSWORD, PASSWORD).await.url.path(), "/account");
    assert_eq!(choose(&second, &second_form, "taken over", "taken over").await.status, 410);
    Visitor::signed_in(&niju.origin, "jun").await;
}

#[tokio::test]
async fn a_reset_link_replaces_the_last_expires_and_ends_sessions_when_used() {
    let niju = with_mina(&[]).await;
    let (old_browser, visitor) = (Visitor::signed_in(&niju.origin, "mina").await, Visitor::default());
    let (replaced, current) =
        (link(&niju, &["user", "reset", "mina"]).await, link(&niju, &["user", "reset", "mina"]).await);
    assert_eq!(visitor.get(&replaced).await.status, 410);
    assert!(is_signed_in(&old_browser, &niju).await);
    choose(&visitor, &visitor.get(&current).await, "a new password", "a new password").await;
    assert!(is_signed_in(&visitor, &niju).await && !is_signed_in(&old_browser, &niju).await);
    assert_eq!(try_password(&old_browser, &niju.origin, "mina", PASSWORD).await.status, 401);

    let late = link(&niju, &["user", "reset", "mina"]).await;
    niju.advance(TimeDelta::hours(25));
    assert_eq!(visitor.get(&late).await.status, 410);
}
