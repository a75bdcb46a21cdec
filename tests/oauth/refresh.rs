use chrono::TimeDelta;
use futures_util::future::join_all;
use serde_json::json;

use super::{text, traced};
use crate::support::{Connection, Host, TestServer};

const PAST_GRACE: TimeDelta = TimeDelta::seconds(121);

#[tokio::test]
async fn racers_on_two_replicas_all_end_with_tokens_that_keep_working() {
    let niju = TestServer::start().await;
    let (first, replica) = (niju.connect("harin").await, niju.replica().await);
    let on_replica = Connection { host: Host::new(&replica.origin, &first.host.client_id), ..first.clone() };
    let racers = join_all([&first, &on_replica].into_iter().cycle().take(40).map(Connection::refreshed)).await;
    assert!(racers.iter().all(|racer| racer.refresh_token == racers[0].refresh_token));
    assert_ne!(racers[0].refresh_token, first.refresh_token);

    niju.advance(PAST_GRACE);
    for racer in &racers {
        assert_eq!(racer.status().await, 200);
    }
    for racer in join_all(racers.iter().map(Connection::refreshed)).await {
        assert_eq!(racer.status().await, 200);
    }
}

#[tokio::test]
async fn each_spent_token_has_its_own_grace_period() {
    let niju = TestServer::start().await;
    let first = niju.connect("harin").await;
    let second = first.refreshed().await;
    niju.advance(TimeDelta::seconds(70));
    let current = second.refreshed().await.refreshed().await;
    assert_eq!(first.refreshed().await.refresh_token, current.refresh_token);

    niju.advance(TimeDelta::seconds(70));
    assert_eq!(second.refreshed().await.refresh_token, current.refresh_token);
    first.host.refresh(&first.refresh_token, &[]).await.is_refusal(400, "invalid_grant");
    assert_eq!(current.status().await, 401);
}

#[tokio::test]
async fn a_host_whose_answer_was_lost_recovers() {
    let niju = TestServer::start().await;
    let held = niju.connect("harin").await;
    let lost = held.refreshed().await;
    assert_eq!(held.status().await, 200);
    niju.advance(TimeDelta::days(2));
    let recovered = held.refreshed().await;
    assert_eq!(recovered.refresh_token, lost.refresh_token);
    assert_eq!(recovered.status().await, 200);
}

#[tokio::test]
async fn late_reuse_revokes_the_grant_and_the_admin_sees_why() {
    let niju = TestServer::start().await;
    let stolen = niju.connect("harin").await;
    let current = stolen.refreshed().await;
    assert_eq!(current.status().await, 200);
    niju.advance(PAST_GRACE);
    stolen.host.refresh(&stolen.refresh_token, &[]).await.is_refusal(400, "invalid_grant");

    assert_eq!(current.status().await, 401);
    current.host.refresh(&current.refresh_token, &[]).await.is_refusal(400, "invalid_grant");
    let grants = niju.cli(&["grant", "list", "--user", "harin", "--json"]).await.json();
    assert_eq!(grants[0]["revoked_reason"], "a spent refresh token was used again after its grace period");
    traced(&niju, |attempt| text(&attempt["refusal"]).starts_with("invalid_grant")).await;
}

#[tokio::test]
async fn another_clients_or_an_altered_token_is_refused_and_harms_nothing() {
    let niju = TestServer::start().await;
    let (connection, other) = (niju.connect("harin").await, Host::register(&niju.origin).await);
    let token = &connection.refresh_token;
    other.refresh(token, &[]).await.is_refusal(400, "invalid_grant");
    let mut altered = token.clone();
    altered.replace_range(38..39, if &token[38..39] == "B" { "C" } else { "B" });
    for bad in [&altered, &connection.access_token, &token[..20]] {
        connection.host.refresh(bad, &[]).await.is_refusal(400, "invalid_grant");
    }
    connection
        .host
        .refresh(token, &[("resource", "https://other.example/mcp")])
        .await
        .is_refusal(400, "invalid_target");
    assert_eq!(connection.host.refresh(token, &[("client_id", "")]).await.status, 200);
}

#[tokio::test]
async fn a_refresh_can_narrow_its_token_but_never_widen_it() {
    let niju = TestServer::start().await;
    let granted = ["recommendations:read:self", "profile:read:summary"];
    let Connection { host, refresh_token, .. } =
        Host::register(&niju.origin).await.connect("harin", "/mcp", &granted).await;
    host.refresh(&refresh_token, &[("scope", "feedback:write")]).await.is_refusal(400, "invalid_scope");

    let narrow = host.refresh(&refresh_token, &[("scope", "profile:read:summary feedback:write offline_access")]).await;
    assert_eq!(narrow.body["scope"], "profile:read:summary");
    let narrow = host.holding("/mcp", &narrow);
    assert_eq!(narrow.status().await, 403);
    assert_eq!(narrow.refreshed().await.claims()["scope"], granted.join(" "));
}

#[tokio::test]
async fn a_grant_ends_when_idle_and_when_old() {
    let niju = TestServer::with(&[("grant_idle_days", "10"), ("grant_max_days", "25")]).await;
    let (idle, mut busy) = (niju.connect("harin").await, niju.connect("harin").await);
    for _ in 0..2 {
        niju.advance(TimeDelta::days(9));
        busy = busy.refreshed().await;
    }
    idle.host.refresh(&idle.refresh_token, &[]).await.is_refusal(400, "invalid_grant");
    assert_eq!(niju::grants::cleanup::expired_grants(niju.core.clone()).await.unwrap(), 1);
    assert_eq!(busy.call("list_gift_recipients", json!({})).await.status, 200);

    niju.advance(TimeDelta::days(8));
    busy.host.refresh(&busy.refresh_token, &[]).await.is_refusal(400, "invalid_grant");
}
