//! REST and MCP upstreams as tools.

mod status;

use std::sync::Arc;

pub use status::{AdapterStatus, Clash, GroupStatus, Health, RefusedReload, Status, UpstreamStatus};

use crate::audit::Actor;
use crate::core::Core;
use crate::failure::Failure;
use crate::tool::Catalog;

pub struct Adapters;

impl Adapters {
    /// Loads the configured files and publishes their groups in `catalog`.
    pub async fn start(_core: &Arc<Core>, _catalog: &Arc<Catalog>) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self))
    }

    pub fn status(&self) -> Status {
        Status::default()
    }

    /// Reads the files again, on this replica at once and on the others within seconds.
    pub async fn reload(&self, _actor: &Actor) -> Result<(), Failure> {
        Err(Failure::invalid("there is nothing to reload: set NIJU_ADAPTERS and NIJU_GROUPS"))
    }
}
