//! The database: the model registry, open challenges, attempts and the audit log, on SQLite or PostgreSQL.
//!
//! It stores, and decides nothing. A replica keeps no other state.

mod address;
mod attempts;
mod audit;
mod catalogue;
mod challenges;
mod clock;
mod connect;
mod failure;
mod handle;
mod registry;
mod row;
mod search;
mod settings;
mod writer;

pub use address::Address;
pub(crate) use attempts::Attempt;
pub use audit::AttemptChange;
pub(crate) use catalogue::{Catalogue, ModelSummary};
pub use challenges::Challenge;
pub use connect::IfMissing;
pub use handle::Store;
pub(crate) use registry::ModelEvent;
pub use row::Row;
pub use search::Search;
pub(crate) use search::{MOST_PAGE_BYTES, Page};
