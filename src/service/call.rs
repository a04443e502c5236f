//! An admitted request: its deadline, and how it reaches the workers and the database.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::job_budget::JobBudget;
use super::key_limits::KeySemaphores;
use super::metrics::record_stage;
use super::resources::{Need, Permit, RequestResources};
use super::{Caller, Method, Service, UploadTurn};
use crate::{Code, Error, Result};

/// An admitted request. Dropping it gives back its place.
pub(crate) struct Call {
    /// The service that admitted it.
    pub service: Arc<Service>,
    /// Which call it is.
    pub method: Method,
    /// The name by which it is logged and audited.
    pub request_id: String,
    /// Who made it.
    pub caller: Caller,
    /// When it was admitted.
    pub started: Instant,
    pub(super) resources: Arc<RequestResources>,
    /// How long its client will wait, where it has said.
    pub(super) client_timeout: Option<Duration>,
    pub(super) semaphores: Arc<KeySemaphores>,
    /// Its place among the requests in progress, and its base memory.
    pub(super) _permits: Vec<Permit>,
}

impl Call {
    /// Runs `work` until the request's deadline, or until it is shed for another key's. Neither ends a commit, which
    /// would leave a verdict recorded and unsent.
    pub(crate) async fn supervise<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let own = self.service.config.request_timeout();
        let (limit, source) = match self.client_timeout {
            Some(asked) if asked < own => (asked, "the caller's deadline"),
            _ => (own, "--request-timeout-s"),
        };
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            error = self.resources.until_shed() => Err(error),
            () = tokio::time::sleep_until((self.started + limit).into()) => match self.resources.is_committing() {
                true => work.await,
                false => Err(Error::new(Code::Timeout, format!("the request took over {limit:?} ({source})"))),
            },
            outcome = &mut work => outcome,
        }
    }

    /// Says whether this request is limited by the service's speed and not by its client's. Only so many such are queued.
    pub(crate) fn set_busy(&self, is_busy: bool) {
        self.resources.set_busy(is_busy);
    }

    /// Call this between the pieces of a large upload. While several keys are calling, each key's uploads advance one at
    /// a time. A key with many uploads then gets no more of the network threads than a key with one.
    pub(crate) async fn yield_to_other_keys(&self) {
        if self.service.resources.is_contended() {
            let _turn = self.semaphores.uploads.acquire().await;
            tokio::task::yield_now().await;
        }
    }

    /// Its place in the queue of its key's fast uploads.
    pub(crate) fn upload_turn(&self) -> UploadTurn {
        UploadTurn::Unasked(self.semaphores.upload_turns.clone())
    }

    /// The request's budget, for its jobs.
    pub(super) fn budget(&self) -> JobBudget {
        JobBudget::new(self.resources.clone())
    }

    /// Runs `job` on a worker, with `scratch_bytes` set aside for it.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        scratch_bytes: usize,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let budget = self.budget();
        let job = move || budget.acquire(Need::Scratch(scratch_bytes)).and_then(|_scratch| job());
        self.service.pool.run(&self.caller.id, job).await
    }

    /// Runs `job` as [`run`](Self::run) does, and records its time as the stage `judge`.
    pub(super) async fn run_judge<T: Send + 'static>(
        &self,
        scratch_bytes: usize,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let timed = move || {
            let started = Instant::now();
            let result = job();
            record_stage("judge", started);
            result
        };
        self.run(scratch_bytes, timed).await
    }

    /// Makes a database call, once its key has few enough others under way.
    pub(super) async fn query<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let _turn = self.semaphores.database.acquire().await;
        call.await
    }

    /// Makes a write as [`query`](Self::query) makes a call. Once it has begun, nothing but the caller's leaving ends the request.
    pub(super) async fn commit<T>(&self, write: impl Future<Output = Result<T>>) -> Result<T> {
        self.query(async {
            self.service.database.check()?;
            self.resources.begin_commit()?;
            let outcome = write.await;
            self.service.database.note_write(&outcome);
            outcome
        })
        .await
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.resources.close();
    }
}
