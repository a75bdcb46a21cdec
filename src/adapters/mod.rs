//! REST and MCP upstreams as tools.

use std::sync::Arc;

use crate::core::Core;
use crate::tool::Catalog;

pub struct Adapters;

impl Adapters {
    /// Loads the configured files and publishes their groups in `catalog`.
    pub async fn start(_core: &Arc<Core>, _catalog: &Arc<Catalog>) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self))
    }
}
