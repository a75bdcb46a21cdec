//! Where snapshots come from.

use async_trait::async_trait;
use chrono::{DateTime, FixedOffset, Utc};

use super::Snapshot;
use super::regions::Region;

/// Korea has no summer time.
pub const KOREA: FixedOffset = FixedOffset::east_opt(9 * 3600).unwrap();

#[async_trait]
pub trait ContextProvider: Send + Sync {
    /// The most requests that one [`observe`](Self::observe) makes. So many are taken from the daily budget.
    fn requests_per_snapshot(&self) -> u32;

    /// An error goes to the log, so it must hold neither a key nor the region.
    async fn observe(&self, region: &Region, now: DateTime<Utc>) -> anyhow::Result<Snapshot>;
}
