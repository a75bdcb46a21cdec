//! One connection to an MCP upstream, over any of the three transports.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use reqwest::header::{AUTHORIZATION, HeaderMap};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, NotificationContext, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientCacheConfig, ClientHandler, ClientLifecycleMode, ClientServiceExt, Peer, RoleClient};
use tokio::sync::{Notify, SetOnce};
use tokio_util::sync::DropGuard;
use url::Url;

use super::sse::SseTransport;
use super::stdio::{Child, Program};
use crate::adapters::Context;
use crate::adapters::guard::MAX_RESPONSE_BYTES;
use crate::adapters::http::bearer;
use crate::adapters::token::{Token, TokenSource};

pub enum Endpoint {
    Stdio(Program),
    Remote { url: Url, headers: HeaderMap, tokens: Option<Arc<TokenSource>>, legacy: bool },
}

/// It closes when the last call that holds it is over, or when Niju stops.
pub struct Session {
    pub peer: Peer<RoleClient>,
    pub token: Option<Token>,
    /// Why it ended.
    pub ended: Arc<SetOnce<String>>,
    _open: DropGuard,
}

impl Session {
    pub fn renew_at(&self) -> Option<DateTime<Utc>> {
        self.token.as_ref().map(|token| token.renew_at)
    }
}

/// Offers the upstream nothing: no sampling, roots or elicitation.
struct Listener {
    tools_changed: Arc<Notify>,
}

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("niju", env!("CARGO_PKG_VERSION"));
        info
    }
}

struct Refused {
    cause: String,
    /// It speaks MCP, but turned this handshake down.
    answered: bool,
}

impl<E: ToString> From<E> for Refused {
    fn from(cause: E) -> Self {
        Self { cause: cause.to_string(), answered: false }
    }
}

type Running = RunningService<RoleClient, Listener>;

impl Endpoint {
    /// `initialize` comes first, since some older servers crash on a request that they do not know.
    pub async fn connect(&self, context: &Context, tools_changed: &Arc<Notify>) -> Result<Session, String> {
        let token = match self {
            Self::Remote { tokens: Some(tokens), .. } => Some(tokens.get(context).await?),
            _ => None,
        };
        let attempt =
            |mode| self.handshake(context, token.as_ref(), Listener { tools_changed: tools_changed.clone() }, mode);
        let connected = match attempt(ClientLifecycleMode::Initialize).await {
            Err(refused) if refused.answered => {
                let modern = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
                attempt(modern).await.map_err(|_| refused)
            }
            outcome => outcome,
        };
        if let (Err(_), Self::Remote { tokens: Some(tokens), .. }, Some(token)) = (&connected, self, &token) {
            tokens.forget(&token.value).await;
        }
        let (running, child) = connected.map_err(|refused| refused.cause)?;
        running.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(keep_open(running, child, token, context))
    }

    async fn handshake(
        &self,
        context: &Context,
        token: Option<&Token>,
        listener: Listener,
        mode: ClientLifecycleMode,
    ) -> Result<(Running, Option<Child>), Refused> {
        let (url, mut headers, legacy) = match self {
            Self::Remote { url, headers, legacy, .. } => (url, headers.clone(), *legacy),
            Self::Stdio(program) => {
                let (child, transport) = program.start()?;
                return match listener.serve_with_lifecycle(transport, mode).await.map_err(refused) {
                    Ok(running) => Ok((running, Some(child))),
                    Err(refused) if refused.answered => Err(refused),
                    Err(refused) => Err(child.post_mortem().await.map_or(refused, Refused::from)),
                };
            }
        };
        if let Some(token) = token {
            headers.insert(AUTHORIZATION, bearer(&token.value)?);
        }
        let client = context.clients.to(url).await?.clone();
        let running = if legacy {
            listener.serve_with_lifecycle(SseTransport::open(client, url, headers).await?, mode).await
        } else {
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            config.custom_headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
            (config.max_sse_event_size, config.max_json_response_size) = (MAX_RESPONSE_BYTES, MAX_RESPONSE_BYTES);
            // The upstream's guard limits calls.
            config.max_concurrent_requests = u16::MAX.into();
            listener.serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), mode).await
        };
        Ok((running.map_err(refused)?, None))
    }
}

fn refused(error: ClientInitializeError) -> Refused {
    let answered = matches!(error, ClientInitializeError::JsonRpcError(_));
    match error {
        ClientInitializeError::TransportError { error, .. } => root_cause(&*error.error).into(),
        other => Refused { cause: other.to_string(), answered },
    }
}

/// rmcp's own words name its Rust types and the URL.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    use rmcp::transport::streamable_http_client::StreamableHttpError;
    match (error.downcast_ref(), error.source()) {
        (Some(StreamableHttpError::<reqwest::Error>::Client(error)), _) => crate::outbound::describe(error),
        (_, Some(source)) => root_cause(source),
        _ => error.to_string(),
    }
}

fn keep_open(running: Running, mut child: Option<Child>, token: Option<Token>, context: &Context) -> Session {
    let (closing, ended) = (context.stopping.child_token(), Arc::new(SetOnce::new()));
    let session =
        Session { peer: running.peer().clone(), token, ended: ended.clone(), _open: closing.clone().drop_guard() };
    context.tasks.spawn(async move {
        let cancel = running.cancellation_token();
        let mut serving = std::pin::pin!(running.waiting());
        let (cause, over) = tokio::select! {
            () = closing.cancelled() => ("it was closed".into(), false),
            Some(exit) = async { Some(child.as_mut()?.exited().await) } => (exit, false),
            _ = &mut serving => ("it closed the connection".into(), true),
        };
        let _ = ended.set(cause);
        if !over {
            cancel.cancel();
            let _ = tokio::time::timeout(std::time::Duration::from_secs(2), serving).await;
        }
        if let Some(child) = child {
            child.stop().await;
        }
    });
    session
}
