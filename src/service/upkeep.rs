//! What the service does with no request: it follows the registry, tries the database, and purges it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use super::{Service, metrics};
use crate::error::fail;
use crate::{Code, Result};

/// How often the registry is read again, and the database is tried.
const REFRESH: Duration = Duration::from_secs(1);
/// A database whose commit takes longer is not fit for verdicts.
const SLOWEST_COMMIT: Duration = Duration::from_secs(3);
/// At the start, the records of an earlier release are indexed for this long before the service opens.
const FIRST_INDEXING: Duration = Duration::from_secs(2);
const PURGE_INTERVAL: Duration = Duration::from_secs(30);

/// Whether a verdict could be committed.
#[derive(Default)]
pub(super) struct DatabaseHealth {
    is_down: AtomicBool,
    /// Whether any request's write has succeeded, and whether any has failed, since the last check.
    has_succeeded: AtomicBool,
    has_failed: AtomicBool,
}

impl DatabaseHealth {
    pub(super) fn check(&self) -> Result<()> {
        if self.is_down.load(Relaxed) {
            fail!(Unavailable, "the database is unavailable, so no verdict could be recorded; retry shortly");
        }
        Ok(())
    }

    pub(super) fn note_write<T>(&self, outcome: &Result<T>) {
        match outcome {
            Ok(_) => self.has_succeeded.store(true, Relaxed),
            Err(error) if error.code == Code::Unavailable => self.has_failed.store(true, Relaxed),
            Err(_) => {}
        }
    }

    /// Whether requests have shown since the last check that writing works, so that no trial is needed.
    fn is_proven(&self) -> bool {
        let (has_succeeded, has_failed) =
            (self.has_succeeded.swap(false, Relaxed), self.has_failed.swap(false, Relaxed));
        has_succeeded && !has_failed && !self.is_down.load(Relaxed)
    }

    fn set_up(&self, is_up: bool) {
        if self.is_down.swap(!is_up, Relaxed) == is_up {
            tracing::warn!(is_up, "the database's state changed");
        }
    }
}

impl Service {
    /// Whether a load balancer should send requests here: a call that chooses nothing would get a recorded verdict.
    pub fn readiness(&self) -> Result<()> {
        if self.stopping.is_cancelled() {
            fail!(Unavailable, "the service is stopping");
        }
        self.database.check()?;
        if self.config.policy().check_defaults(&self.registry.catalogue(), &self.config.calls).is_err() {
            fail!(Unavailable, "the active model is outside the operator's limits; roll it back or activate another");
        }
        Ok(())
    }

    /// The most memory that requests have held together since this was last called.
    pub fn take_peak_memory(&self) -> usize {
        self.ledger.take_peak_memory()
    }

    /// Each chore has a task of its own, so that a slow one delays no other. A failure is logged where it happens, and
    /// the next turn makes up for it.
    pub(super) async fn start_upkeep(self: &Arc<Self>) {
        self.database.set_up(self.registry.publish_policy().await.is_ok());
        let _ = timeout(FIRST_INDEXING, async { while self.store.index_old_records().await == Ok(true) {} }).await;
        let service = Arc::downgrade(self);
        tokio::spawn(repeat(service.clone(), REFRESH, |service| async move {
            metrics::fold_samples();
            let _ = service.registry.refresh().await;
        }));
        tokio::spawn(repeat(service.clone(), REFRESH, Self::try_database));
        tokio::spawn(repeat(service, PURGE_INTERVAL, |service| async move { _ = service.purge().await }));
    }

    async fn try_database(self: Arc<Self>) {
        if self.database.is_proven() {
            return;
        }
        let mut trial = std::pin::pin!(self.store.try_recording());
        let outcome = timeout(SLOWEST_COMMIT, &mut trial).await;
        self.database.set_up(matches!(outcome, Ok(Ok(()))));
        if outcome.is_err() {
            // A second trial beside this one would only take another connection.
            let _ = trial.await;
        }
    }

    async fn purge(&self) -> Result<()> {
        // A challenge that was answered in time is still being judged for up to this long.
        self.store.purge_challenges(self.config.request_timeout()).await?;
        self.store.purge_attempts(super::seconds(self.config.attempt_window_s)).await?;
        let (retention, mut started) = (self.config.audit_retention(), Instant::now());
        while !self.stopping.is_cancelled()
            && (self.store.purge_records(retention).await? || self.store.index_old_records().await?)
        {
            // Resting as long as the batch took lets other processes have SQLite's one lock.
            sleep(started.elapsed()).await;
            started = Instant::now();
        }
        Ok(())
    }
}

async fn repeat<F: Future<Output = ()>>(service: Weak<Service>, interval: Duration, chore: impl Fn(Arc<Service>) -> F) {
    while let Some(service) = service.upgrade().filter(|service| !service.closing.is_cancelled()) {
        chore(service).await;
        sleep(interval).await;
    }
}
