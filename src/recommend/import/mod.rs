//! Loading person documents into the built-in Backend.

mod account;
mod document;
mod exclusions;
mod reader;
mod store;

pub use document::{Document, Prepared};
pub use reader::read_documents;
pub use store::{Outcome, store};
