//! The client side of the HTTP+SSE transport of protocol 2024-11-05, which rmcp no longer has.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Client, RequestBuilder, Response};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use sse_stream::{Sse, SseStream};
use url::Url;

use crate::adapters::files::format::MAX_TIMEOUT;
use crate::adapters::guard::MAX_RESPONSE_BYTES;
use crate::outbound;

pub struct SseTransport {
    client: Client,
    headers: HeaderMap,
    endpoint: Url,
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
}

impl SseTransport {
    pub async fn open(client: Client, url: &Url, headers: HeaderMap) -> io::Result<Self> {
        let response =
            send(client.get(url.clone()).headers(headers.clone()).header(ACCEPT, "text/event-stream")).await?;
        let mut events = events(response);
        let announced = loop {
            match events.try_next().await.map_err(io::Error::other)? {
                Some(Sse { event: Some(kind), data: Some(data), .. }) if kind == "endpoint" => break data,
                Some(_) => {}
                None => return Err(io::Error::other("it announced no endpoint; is its type MCP_STREAMABLE?")),
            }
        };
        // The operator's credentials go with every message.
        let endpoint = url.join(announced.trim()).ok().filter(|endpoint| endpoint.origin() == url.origin());
        let endpoint = endpoint.ok_or_else(|| io::Error::other("it announced an endpoint on another origin"))?;
        Ok(Self { client, headers, endpoint, events })
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let request =
            self.client.post(self.endpoint.clone()).headers(self.headers.clone()).json(&message).timeout(MAX_TIMEOUT);
        async move {
            // Reading the acknowledgement frees the connection for the next message.
            let _ = outbound::read_capped(send(request).await?, 1024).await;
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            let data = event.data.filter(|_| event.event.is_none_or(|kind| kind == "message"));
            if let Some(message) = data.and_then(|data| serde_json::from_str(&data).ok()) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.events = futures_util::stream::empty().boxed();
        Ok(())
    }
}

async fn send(request: RequestBuilder) -> io::Result<Response> {
    let response = request.send().await.map_err(|error| io::Error::other(outbound::describe(&error)))?;
    match response.status() {
        status if status.is_success() => Ok(response),
        status => Err(io::Error::other(format!("HTTP {status}"))),
    }
}

/// The parser holds an event until it ends, so the stream is cut when one grows too large.
fn events(response: Response) -> BoxStream<'static, Result<Sse, sse_stream::Error>> {
    let pending = Arc::new(AtomicUsize::new(0));
    let counted = pending.clone();
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(outbound::describe(&error)))?;
        match counted.fetch_add(chunk.len(), Relaxed) {
            ..MAX_RESPONSE_BYTES => Ok(chunk),
            _ => Err(io::Error::other("an event is too large")),
        }
    });
    SseStream::from_bytes_stream(bytes).inspect(move |_| pending.store(0, Relaxed)).boxed()
}
