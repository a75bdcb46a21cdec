//! Cached weather snapshots.
