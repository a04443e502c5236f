//! Fast uploads are read a few at a time, oldest first.
//!
//! Reading them all by turns would finish none sooner, and their frames would push each other out of the processor's
//! cache. An upload that its own network holds back needs no turn, since it leaves the service idle.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// An upload keeps its turn while it is faster than a gigabit link, give or take this long.
const LEAST_BYTES_A_SECOND: f64 = 150e6;
const GRACE: Duration = Duration::from_millis(25);
/// Those that hold the turns may be waiting for memory that this one holds. So after this long it goes on without one.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Where one upload stands.
pub(crate) enum UploadTurn {
    /// It has not asked for one of its key's turns yet.
    Unasked(Arc<Semaphore>),
    /// It has had a turn since this moment, when it had sent this many bytes.
    Held { _permit: OwnedSemaphorePermit, since: Instant, bytes: usize },
    /// It is slow or finished, and is read as it comes.
    GivenUp,
}

impl UploadTurn {
    /// Waits until an upload that has sent `read` bytes may go on.
    pub(crate) async fn wait(&mut self, read: usize) {
        match self {
            Self::Unasked(turns) => {
                *self = match tokio::time::timeout(LONGEST_WAIT, turns.clone().acquire_owned()).await {
                    Ok(Ok(_permit)) => Self::Held { _permit, since: Instant::now(), bytes: read },
                    _ => Self::GivenUp,
                }
            }
            Self::Held { since, bytes, .. } => {
                if since.elapsed() > GRACE + Duration::from_secs_f64((read - *bytes) as f64 / LEAST_BYTES_A_SECOND) {
                    *self = Self::GivenUp;
                }
            }
            Self::GivenUp => {}
        }
    }
}
