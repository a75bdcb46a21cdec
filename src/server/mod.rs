//! Serving HTTP: the accept loop, the limits that every request passes, and telemetry.

pub mod cors;
pub mod health;
mod intake;
mod listener;
pub mod telemetry;

pub use intake::{MAX_BODY_BYTES, RequestBody};
pub use listener::serve;
