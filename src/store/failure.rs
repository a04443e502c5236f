//! The time limit on a database call, and the error for one that fails.

use std::time::Duration;

use sqlx::Error::PoolTimedOut;
use tokio::time::timeout;

use crate::{Code, Error, Result};

/// How long the database may take over anything but a commit. It is told to give up sooner, so that this is reached
/// only where it does not answer at all.
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs a database call with a time limit.
pub(super) async fn timed<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    timeout(CALL_TIMEOUT, call).await.unwrap_or(Err(PoolTimedOut)).map_err(unavailable)
}

/// The cause of a failure is logged, and not shown to the caller.
pub(super) fn unavailable(cause: sqlx::Error) -> Error {
    tracing::warn!(%cause, "database call failed");
    Error::new(Code::Unavailable, "the database is unavailable, read-only or full; retry shortly")
}
