//! Running the service: its database, replicas, limits and backups.

use crate::support::TestServer;

#[tokio::test]
async fn it_starts() {
    let niju = TestServer::empty(&[]).await;
    niju.cli(&["init"]).await.ok();
    assert_eq!(
        reqwest::StatusCode::NOT_FOUND,
        crate::support::http().get(niju.url("/nothing")).send().await.unwrap().status()
    );
}
