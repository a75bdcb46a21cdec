//! What the account pages show and refuse.

use axum::Router;

use super::fixtures::{host_named, post, with_mina};
use crate::support::{Visitor, serve};

#[tokio::test]
async fn nobody_sees_or_withdraws_anothers_grant() {
    let niju = with_mina(&[]).await;
    niju.add_user("u_jun", "jun").await;
    let (connection, jun) = (niju.connect("mina").await, Visitor::signed_in(&niju.origin, "jun").await);
    let (grant, client) = (connection.grant_id(), &connection.host.client_id);
    for query in [format!("grant={grant}"), format!("client={client}&scope=feedback:write"), "everything=true".into()] {
        let path = format!("/account/withdraw?{query}");
        assert_eq!([jun.get(&niju.url(&path)).await.status, post(&jun, &niju, &path, &[]).await.status], [404, 404]);
    }
    for path in ["/account", "/account/data/download"] {
        let page = jun.get(&niju.url(path)).await;
        assert!(page.status == 200 && !page.html.contains(client) && !page.html.contains("mina"));
    }
    let mina = Visitor::signed_in(&niju.origin, "mina").await;
    for vague in ["/account/withdraw", "/account/withdraw?client=&grant="] {
        assert_eq!(post(&mina, &niju, vague, &[]).await.status, 404);
    }
    assert_eq!(connection.status().await, 200);
    assert_eq!(mina.get(&niju.url("/account")).await.texts(".scopes li").len(), 4);
}

#[tokio::test]
async fn a_hosts_name_stays_text() {
    let (niju, name) = (with_mina(&[]).await, "<img src=x> { $count } \"&");
    let connection = host_named(&niju, name).await.connect("mina", "/mcp", &[]).await;
    let mina = Visitor::signed_in(&niju.origin, "mina").await;
    assert_eq!(mina.get(&niju.url("/account")).await.texts(".host h2"), [name]);
    let confirmation = mina.get(&niju.url(&format!("/account/withdraw?client={}", connection.host.client_id))).await;
    assert_eq!(confirmation.texts("h1"), [format!("Withdraw {name}?")]);
}

#[tokio::test]
async fn with_an_outside_backend_the_page_says_where_sharing_is_set() {
    let niju = with_mina(&[("backend_url", &serve(Router::new()).await), ("backend_token", "unused")]).await;
    let mina = Visitor::signed_in(&niju.origin, "mina").await;
    let page = mina.get(&niju.url("/account/sharing")).await;
    assert!(page.html.contains("set in the main Niju service") && page.texts("main form").is_empty());
    assert_eq!(post(&mina, &niju, "/account/sharing", &[("sharing", "true")]).await.status, 409);
}
