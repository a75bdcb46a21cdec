use chrono::TimeDelta;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde_json::Value;

use super::{call_of, in_team, publish_groups};
use crate::support::{Connection, Reply};

struct Stream {
    endpoint: String,
    events: BoxStream<'static, String>,
}

impl Stream {
    async fn open(connection: &Connection) -> Self {
        let response =
            connection.host.http.get(&connection.url).bearer_auth(&connection.access_token).send().await.unwrap();
        assert_eq!(response.status(), 200);
        let events = sse_stream::SseStream::from_bytes_stream(response.bytes_stream());
        let mut events = events.filter_map(async |event| event.unwrap().data).boxed();
        Self { endpoint: events.next().await.unwrap(), events }
    }

    async fn post(&self, origin: &str, sender: &Connection, message: Value) -> u16 {
        let poster = Connection { url: format!("{origin}{}", self.endpoint), ..sender.clone() };
        Reply::to(poster.post().json(&message)).await.status.as_u16()
    }

    async fn answer(&mut self) -> Value {
        serde_json::from_str(&self.events.next().await.unwrap()).unwrap()
    }
}

#[tokio::test]
async fn a_stream_belongs_to_its_grant_and_closes_on_withdrawal() {
    let (niju, connection) = in_team("/mcp/team/sse").await;
    let mut stream = Stream::open(&connection).await;
    assert_eq!(stream.post(&niju.origin, &connection, call_of(1, "whoami")).await, 202);
    assert_eq!(stream.answer().await["result"]["structuredContent"]["user"], "u_harin");

    let another_grant = connection.host.connect("harin", "/mcp/team/sse", &[]).await;
    assert_eq!(stream.post(&niju.origin, &another_grant, call_of(2, "whoami")).await, 404);
    niju.advance(TimeDelta::minutes(16));
    assert_eq!(stream.post(&niju.origin, &connection, call_of(3, "whoami")).await, 401);
    let connection = connection.refreshed().await;
    assert_eq!(stream.post(&niju.origin, &connection, call_of(4, "whoami")).await, 202);
    assert_eq!(stream.answer().await["id"], 4);

    niju.cli(&["grant", "revoke", &connection.grant_id()]).await.ok();
    assert_eq!(stream.post(&niju.origin, &connection, call_of(5, "whoami")).await, 401);
    assert_eq!(stream.events.next().await, None);
}

#[tokio::test]
async fn a_message_that_lands_on_another_replica_reaches_its_stream() {
    let (niju, connection) = in_team("/mcp/team/sse").await;
    let replica = niju.replica().await;
    publish_groups(&replica, &["whoami"]);
    let mut stream = Stream::open(&connection).await;
    let another_grant = connection.host.connect("doyun", "/mcp/team/sse", &[]).await;
    assert_eq!(stream.post(&replica.origin, &another_grant, call_of(0, "whoami")).await, 404);
    for id in 1..4 {
        assert_eq!(stream.post(&replica.origin, &connection, call_of(id, "get_my_recommendations")).await, 202);
    }
    for id in 1..4 {
        let answer = stream.answer().await;
        assert_eq!(
            (&answer["id"], &answer["result"]["structuredContent"]["subject"]["displayName"]),
            (&id.into(), &"하린".into())
        );
    }
}

#[tokio::test]
async fn streams_are_capped_and_end_at_shutdown() {
    let (niju, connection) = in_team("/mcp/team/sse").await;
    let niju = niju.restart(&[("max_streams", "1")]).await;
    publish_groups(&niju, &["whoami"]);
    let mut stream = Stream::open(&connection).await;
    let second = Reply::to(connection.host.http.get(&connection.url).bearer_auth(&connection.access_token)).await;
    assert_eq!((second.status.as_u16(), second.header("retry-after")), (503, "5"));
    assert_eq!(Reply::to(connection.post().json(&call_of(1, "whoami"))).await.status, 405);
    niju.restart(&[]).await;
    assert_eq!(stream.events.next().await, None);
}
