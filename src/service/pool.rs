//! The threads that do all the work on pixels, apart from the threads that move bytes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

use super::telemetry::record_stage;
use crate::{Code, Error, Result};

/// A fixed number of workers on one first-in, first-out queue.
pub struct Pool {
    /// Only its blocking pool is used, which queues jobs and turns a panic into an error.
    runtime: Option<Runtime>,
    /// Each waiting job holds a clone, so that the count of clones is the backlog.
    waiting: Arc<()>,
}

impl Pool {
    pub(super) fn new(workers: usize) -> Result<Self> {
        let mut builder = Builder::new_current_thread();
        let runtime = builder
            .max_blocking_threads(workers)
            .thread_name("worker")
            .thread_keep_alive(Duration::from_secs(86_400))
            .build()?;
        Ok(Self { runtime: Some(runtime), waiting: Arc::default() })
    }

    /// Queues `job` now. If the returned future is dropped before a worker takes the job, it never runs.
    pub fn run<T, Job>(&self, job: Job) -> impl Future<Output = Result<T>> + Send + Sync + use<T, Job>
    where
        T: Send + 'static,
        Job: FnOnce() -> Result<T> + Send + 'static,
    {
        let (waiting, queued) = (self.waiting.clone(), Instant::now());
        let task = self.runtime.as_ref().map(|runtime| {
            AbortOnDropHandle::new(runtime.spawn_blocking(move || {
                drop(waiting);
                record_stage("queue", queued);
                job()
            }))
        });
        async move { task.ok_or_else(failed)?.await.map_err(|_| failed())? }
    }

    /// How many jobs are waiting for a worker.
    pub fn backlog(&self) -> usize {
        Arc::strong_count(&self.waiting) - 1
    }
}

pub(super) fn failed() -> Error {
    Error::new(Code::Internal, "measuring this request failed")
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Waiting for the workers here would block whichever async thread dropped the service.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
