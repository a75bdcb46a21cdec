//! Weather as optional context.

mod snapshot;

pub use snapshot::{Condition, Kind, Precipitation, Reading, Signals, Snapshot};
