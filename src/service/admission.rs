//! Whether a request may start, decided before its body is read, and what ends it early.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use super::ledger::{Account, Grant, Need};
use super::metrics::record_stage;
use super::{Caller, Method, Role, Service, lock, shed};
use crate::error::fail;
use crate::{Code, Error, Result};

/// What any request holds: the bytes that its client may send ahead, and its answer.
const BASE_BYTES: usize = 1 << 20;
/// One key has at most this many database calls under way, so that another key's never queues behind more.
const DATABASE_CALLS_A_KEY: usize = 16;

/// An admitted request. Dropping it gives back its place.
pub struct Call {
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
    pub(super) account: Arc<Account>,
    /// How long its client will wait, where it has said.
    client_timeout: Option<Duration>,
    turns: Arc<Turns>,
    _place: Vec<Grant>,
}

/// The turns that the requests of each key take among themselves.
#[derive(Default)]
pub(super) struct KeyTurns(Mutex<HashMap<Arc<str>, Arc<Turns>>>);

struct Turns {
    database: Semaphore,
    uploads: Semaphore,
}

impl KeyTurns {
    fn of(&self, caller: &Caller) -> Arc<Turns> {
        let new = || Arc::new(Turns { database: Semaphore::new(DATABASE_CALLS_A_KEY), uploads: Semaphore::new(1) });
        lock(&self.0).entry(caller.id.clone()).or_insert_with(new).clone()
    }
}

impl Service {
    /// Admits a request, or sheds it at no cost.
    pub async fn admit(
        self: &Arc<Self>,
        method: Method,
        caller: Caller,
        request_id: String,
        client_timeout: Option<Duration>,
    ) -> Result<Arc<Call>> {
        if let Some(kind) = method.kind().filter(|kind| !self.config.calls.contains(kind)) {
            fail!(Forbidden, "the operator has closed the {kind} call");
        }
        if method.needs_admin() {
            self.require_admin(&caller, "this call")?;
        }
        if method == Method::Check {
            self.require_admin_if_keyed(&caller, "a check")?;
        }
        if method.is_verify() || method == Method::Challenge {
            self.database.check()?;
        }
        let most_busy = self.config.max_queue.get().saturating_mul(self.config.workers());
        if method.kind().is_some() && self.ledger.is_queue_full(&caller.id, most_busy) {
            return Err(shed("queue"));
        }
        let account = self.ledger.open(caller.id.clone());
        // The admin must be able to roll a model back however full the service is.
        let _place = match caller.role == Role::Admin && method.kind().is_none() {
            true => Vec::new(),
            false => vec![account.take(Need::Request).await?, account.take(Need::Memory(BASE_BYTES)).await?],
        };
        let (service, started, turns) = (self.clone(), Instant::now(), self.key_turns.of(&caller));
        Ok(Arc::new(Call { service, method, request_id, caller, started, account, client_timeout, turns, _place }))
    }
}

impl Call {
    /// Runs `work` until the request's deadline, or until it is shed for another key's. Neither ends a commit, which
    /// would leave a verdict recorded and unsent.
    pub async fn supervise<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let own = self.service.config.request_timeout();
        let (limit, source) = match self.client_timeout {
            Some(asked) if asked < own => (asked, "the caller's deadline"),
            _ => (own, "--request-timeout-s"),
        };
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            error = self.account.until_shed() => Err(error),
            () = tokio::time::sleep_until((self.started + limit).into()) => match self.account.is_committing() {
                true => work.await,
                false => Err(Error::new(Code::Timeout, format!("the request took over {limit:?} ({source})"))),
            },
            outcome = &mut work => outcome,
        }
    }

    /// Says whether this request is limited by the service's speed and not by its client's. Only so many such are queued.
    pub fn set_busy(&self, is_busy: bool) {
        self.account.set_busy(is_busy);
    }

    /// Call between the pieces of a large upload. While keys contend, one key's uploads go on one at a time and each
    /// behind all that is waiting, so that their number does not decide who has the threads that move bytes.
    pub async fn give_way(&self) {
        if self.service.ledger.is_contended() {
            let _turn = self.turns.uploads.acquire().await;
            tokio::task::yield_now().await;
        }
    }

    /// Runs `job` on a worker, with `scratch_bytes` set aside for it.
    pub async fn run<T: Send + 'static>(
        &self,
        scratch_bytes: usize,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let budget = self.budget();
        let job = move || budget.take(Need::Scratch(scratch_bytes)).and_then(|_scratch| job());
        self.service.pool.run(&self.caller.id, job).await
    }

    /// The same for a job that reaches a verdict, which is timed.
    pub(super) async fn judging<T: Send + 'static>(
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

    /// Makes a database call in its key's turn.
    pub(super) async fn in_turn<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let _turn = self.turns.database.acquire().await;
        call.await
    }

    /// Makes a write in its key's turn. From then on, nothing but the caller's leaving ends the request.
    pub(super) async fn commit<T>(&self, write: impl Future<Output = Result<T>>) -> Result<T> {
        self.in_turn(async {
            self.service.database.check()?;
            self.account.begin_commit()?;
            let outcome = write.await;
            self.service.database.note_write(&outcome);
            outcome
        })
        .await
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.account.close();
    }
}
