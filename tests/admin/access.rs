//! Every route of the account pages, the console and the admin API, as those who must not get in.

use regex::Regex;
use reqwest::Method;

use crate::accounts::fixtures::{add_admin, count, post, service_token, with_mina};
use crate::support::{Reply, TestServer, Visitor, http, http_builder};

const CHANGES: &str = "SELECT count(*) FROM audit_events WHERE action <> 'client.first_use'";

/// Read from the router's source, so that a new route cannot be left out.
fn routes(source: &str) -> Vec<(String, bool)> {
    let route = Regex::new(r#"\.route\("([^"]+)", (.*)"#).unwrap();
    let found: Vec<_> = route.captures_iter(source).collect();
    assert_eq!(found.len(), source.matches(".route(").count());
    let path =
        |template: &str| template.replace("{action}", "person-delete").replace("{id}", &uuid::Uuid::nil().to_string());
    let methods = |handlers: &str| {
        [("get(", false), ("post(", true)].into_iter().filter(|(call, _)| handlers.contains(call)).collect::<Vec<_>>()
    };
    found
        .iter()
        .flat_map(|route| methods(&route[2]).into_iter().map(|(_, is_post)| (path(&route[1]), is_post)))
        .collect()
}

async fn visit(niju: &TestServer, visitor: &Visitor, (path, is_post): &(String, bool), query: &str) -> (u16, String) {
    let path = format!("{path}?{query}");
    let fields = [("reason", "r"), ("name", "n"), ("username", "u"), ("scope", "admin"), ("understood", "true")];
    let page = if *is_post { post(visitor, niju, &path, &fields).await } else { visitor.get(&niju.url(&path)).await };
    (page.status.as_u16(), page.url.path().into())
}

#[tokio::test]
async fn pages_refuse_an_anonymous_visitor_a_hosts_token_and_another_person() {
    let niju = with_mina(&[]).await;
    niju.add_user("u_jun", "jun").await;
    let (connection, admin_token) = (niju.connect("mina").await, service_token(&niju, "admin").await);
    let bearing = |token: &str| {
        let headers = [("authorization".parse().unwrap(), format!("Bearer {token}").parse().unwrap())];
        Visitor {
            http: http_builder().cookie_store(true).default_headers(headers.into_iter().collect()).build().unwrap(),
        }
    };
    let strangers = [Visitor::default(), bearing(&connection.access_token), bearing(&admin_token)];
    let (jun, before) = (Visitor::signed_in(&niju.origin, "jun").await, count(&niju, CHANGES).await);
    let account = routes(include_str!("../../src/accounts/account/mod.rs"));
    let console = routes(include_str!("../../src/admin/console/mod.rs"));
    let query = format!("id=u_mina&user_id=u_mina&grant={}", connection.grant_id());

    for route in account.iter().chain(&console) {
        for stranger in &strangers {
            assert_eq!(visit(&niju, stranger, route, &query).await, (200, "/login".into()), "{route:?}");
        }
    }
    for route in &console {
        assert_eq!(visit(&niju, &jun, route, &query).await.0, 403, "{route:?}");
    }
    assert_eq!(count(&niju, CHANGES).await, before);

    // The account pages are each person's own, so whatever they name, they must leave everyone else alone.
    let minas = Visitor::signed_in(&niju.origin, "mina").await;
    for route in &account {
        visit(&niju, &jun, route, &query).await;
    }
    assert_eq!(
        count(&niju, "SELECT count(*) FROM audit_events WHERE actor = 'person:u_jun' AND target <> 'u_jun'").await,
        0
    );
    assert_eq!(minas.get(&niju.url("/account")).await.texts(".host").len(), 1);
    assert_eq!(connection.status().await, 200);
}

#[tokio::test]
async fn the_api_takes_only_an_admin_service_token_and_only_on_the_private_listener() {
    let niju = with_mina(&[]).await;
    add_admin(&niju).await;
    let (host_token, root) = (niju.connect("mina").await.access_token, Visitor::signed_in(&niju.origin, "root").await);
    let (writer, admin) = (service_token(&niju, "backend:write").await, service_token(&niju, "admin").await);
    let (http, before) = (http(), count(&niju, CHANGES).await);
    let document = Reply::to(http.get(niju.private_url("/admin/api/openapi.json"))).await.body;
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 25);
    let parameter = Regex::new(r"\{\w+\}").unwrap();
    for (template, operations) in paths {
        let path = parameter.replace(template, "u_mina");
        for method in operations.as_object().unwrap().keys() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let private = || http.request(method.clone(), niju.private_url(&path));
            for (request, status) in [
                (private(), 401),
                (private().bearer_auth(&host_token), 401),
                (root.http.request(method.clone(), niju.private_url(&path)), 401),
                (private().bearer_auth(&writer), 403),
                (http.request(method.clone(), niju.url(&path)).bearer_auth(&admin), 404),
            ] {
                assert_eq!(Reply::to(request).await.status, status, "{method} {path}");
            }
        }
    }
    assert_eq!(count(&niju, CHANGES).await, before);
}

#[tokio::test]
async fn no_query_breaks_a_page_and_an_admin_cannot_shut_themselves_out() {
    let niju = TestServer::empty(&[]).await;
    add_admin(&niju).await;
    let root = Visitor::signed_in(&niju.origin, "root").await;
    let sources = [include_str!("../../src/admin/console/mod.rs"), include_str!("../../src/accounts/account/mod.rs")];
    let queries = [
        "id=%00&q=%00&person=%00&client=%00&tool=%00&actor=%00&user_id=%00",
        "from=-9999-01-01&to=%2B262142-12-31&before=99999999999999999999",
        "cursor=-8000000000000000000_1",
        "cursor=%2B262142-12-31T23:59:59Z&q=%ff%25_%5C&subject=s_&span=",
    ];
    for route in sources.into_iter().flat_map(routes).filter(|(_, is_post)| !is_post) {
        for query in queries {
            assert!(visit(&niju, &root, &route, query).await.0 < 500, "{route:?} {query}");
        }
    }
    for action in ["disable", "demote", "delete", "reset"] {
        assert_eq!(post(&root, &niju, &format!("/admin/confirm/person-{action}?id=u_root"), &[]).await.status, 409);
    }
}
