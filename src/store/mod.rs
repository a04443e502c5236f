//! The database: the model registry, open challenges, attempts and the audit log, on SQLite or PostgreSQL.
//!
//! It stores, and decides nothing. A replica keeps no other state.

mod address;
mod attempts;
mod audit;
mod catalogue;
mod challenges;
mod connect;
mod registry;
mod row;
mod search;
mod settings;
mod writer;

use std::time::Duration;

use sqlx::AnyPool;
use sqlx::Error::PoolTimedOut;
use tokio::time::timeout;

pub use address::Address;
pub use attempts::Attempt;
pub use audit::AttemptChange;
pub use catalogue::{Catalogue, ModelSummary};
pub use challenges::Challenge;
pub use connect::IfMissing;
pub use registry::ModelEvent;
pub use row::Row;
pub use search::{Cursor, MOST_PAGE_BYTES, Page, Search};

use crate::{Code, Error, Result};

/// How long the database may take over anything but a commit. It is told to give up sooner, so that this is reached
/// only where it does not answer at all.
const PATIENCE: Duration = Duration::from_secs(5);

/// The connections to one database. Cloning shares them.
#[derive(Clone)]
pub struct Store {
    readers: AnyPool,
    writer: writer::Writer,
    is_new: bool,
}

impl Store {
    /// Whether opening it made its tables.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Closes the connections, which folds SQLite's log back into its one file.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

/// Runs a database call with a time limit.
async fn timed<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    timeout(PATIENCE, call).await.unwrap_or(Err(PoolTimedOut)).map_err(unavailable)
}

/// The cause of a failure is logged, and not shown to the caller.
fn unavailable(cause: sqlx::Error) -> Error {
    tracing::warn!(%cause, "database call failed");
    Error::new(Code::Unavailable, "the database is unavailable, read-only or full; retry shortly")
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn ms_ago(span: Duration) -> i64 {
    now_ms().saturating_sub(span.as_millis().try_into().unwrap_or(i64::MAX))
}

fn timestamp(ms: i64) -> Result<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond(ms).map_err(|cause| Error::new(Code::Internal, cause))
}
