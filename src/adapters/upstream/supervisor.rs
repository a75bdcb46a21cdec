//! Keeping one MCP upstream connected, and its list of tools current.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceError;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::session::{Session, root_cause};
use super::{Link, Offer, RelayedTool};
use crate::tool::Entry;

/// A launcher such as `npx` may download the server first.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
const LIST_PERIOD: Duration = Duration::from_secs(30);
/// However often an upstream announces a change or fails a call.
const LIST_PAUSE: Duration = Duration::from_millis(250);
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// Also how long a session must last for the back-off to start over.
const MAX_BACKOFF: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 200;
const MAX_TOOLS: usize = 5000;

pub async fn supervise(link: Arc<Link>, offer: watch::Sender<Offer>) {
    let mut supervisor = Supervisor { link, offer, listed: None };
    let mut backoff = FIRST_BACKOFF;
    loop {
        let started = Instant::now();
        let Err(cause) = supervisor.serve().await else { continue };
        if supervisor.link.context.stopping.is_cancelled() {
            return;
        }
        supervisor.link.session.store(None);
        supervisor.report(Err(supervisor.link.secrets.excerpt(&cause, None, None)));
        if started.elapsed() > MAX_BACKOFF {
            backoff = FIRST_BACKOFF;
        }
        sleep(backoff).await;
        backoff = MAX_BACKOFF.min(backoff * 2);
    }
}

struct Supervisor {
    link: Arc<Link>,
    offer: watch::Sender<Offer>,
    listed: Option<Vec<rmcp::model::Tool>>,
}

impl Supervisor {
    /// Connects and watches. It ends well when the OAuth token is due: the old session serves until the next is ready.
    async fn serve(&mut self) -> Result<(), String> {
        let link = self.link.clone();
        let connected = timeout(CONNECT_TIMEOUT, link.endpoint.connect(&link.context, &link.look_again)).await;
        let session = Arc::new(connected.map_err(|_| "it did not finish the handshake in time")??);
        let token = session.token.as_ref().map(|token| &token.value);
        let watched = tokio::select! {
            biased;
            cause = session.ended.wait() => Err(cause.clone()),
            outcome = self.watch(&session) => outcome,
        };
        watched.map_err(|cause| link.secrets.hide(&cause, token).into())
    }

    async fn watch(&mut self, session: &Arc<Session>) -> Result<(), String> {
        loop {
            let listed = timeout(LIST_TIMEOUT, session.peer.list_all_tools_with_max_pages(MAX_PAGES)).await;
            let listed = listed.map_err(|_| "it did not list its tools in time")?.map_err(|error| match error {
                ServiceError::TransportSend(error) => root_cause(&*error.error),
                other => format!("it did not list its tools: {other}"),
            })?;
            self.link.session.store(Some(session.clone()));
            self.publish(listed.items);
            self.report(Ok(()));
            sleep(LIST_PAUSE).await;

            let until_renewal =
                || Some((session.renew_at()? - self.link.context.clock.now()).to_std().unwrap_or_default());
            let _ =
                timeout(LIST_PERIOD.min(until_renewal().unwrap_or(LIST_PERIOD)), self.link.look_again.notified()).await;
            if until_renewal() == Some(Duration::ZERO) {
                return Ok(());
            }
        }
    }

    fn publish(&mut self, mut listed: Vec<rmcp::model::Tool>) {
        listed.retain(|tool| self.link.wants(&tool.name));
        if self.listed.as_ref() == Some(&listed) {
            return;
        }
        let (mut tools, mut skipped) = (Vec::new(), Vec::new());
        for offered in listed.iter().take(MAX_TOOLS) {
            let served = RelayedTool::new(&self.link, offered.clone()).map(Arc::new).and_then(|tool| {
                Entry::new(tool.clone()).map(|entry| (tool, entry)).map_err(|error| error.to_string())
            });
            match served {
                Ok(tool) => tools.push(tool),
                Err(cause) => skipped.push(format!("{:?} is left out: {cause}", offered.name)),
            }
        }
        if listed.len() > MAX_TOOLS {
            skipped.push(format!("all but its first {MAX_TOOLS} tools are left out; choose with mcp.include"));
        }
        skipped.iter().for_each(|cause| tracing::warn!(upstream = self.link.name, "{cause}"));
        self.listed = Some(listed);
        self.offer.send_modify(|offer| (offer.tools, offer.skipped) = (tools, skipped));
        self.link.context.offers_changed.notify_one();
    }

    fn report(&self, connection: Result<(), String>) {
        if self.offer.borrow().connection.as_ref() == Some(&connection) {
            return;
        }
        match &connection {
            Ok(()) => tracing::info!(upstream = self.link.name, "connected"),
            Err(cause) => tracing::warn!(upstream = self.link.name, "not connected: {cause}"),
        }
        metrics::gauge!("niju_upstream_up", "upstream" => self.link.name.clone()).set(u8::from(connection.is_ok()));
        self.offer.send_modify(|offer| offer.connection = Some(connection));
    }
}
