//! Runs the commands that are asynchronous.

use crate::Result;

pub(super) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(work);
    // Work that outlived the drain's deadline must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
