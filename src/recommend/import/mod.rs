//! Loading person documents into the built-in Backend.

mod account;
mod document;
mod exclusions;
mod reader;
mod rows;
mod store;

pub use document::{Document, Prepared, user_id_in};
pub use reader::read_documents;
pub use store::{Outcome, store};
