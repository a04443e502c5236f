//! What the service does with no request: it follows the registry, tries the database, and purges it.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use super::{Service, metrics};
use crate::Result;

/// How often the registry is read again, and the database is tried.
const REFRESH: Duration = Duration::from_secs(1);
/// A database whose commit takes longer is not fit for verdicts.
const SLOWEST_COMMIT: Duration = Duration::from_secs(3);
/// At the start, the records of an earlier release are indexed for this long before the service opens.
const FIRST_INDEXING: Duration = Duration::from_secs(2);
/// How often expired rows are deleted. It only frees space, so it need not be prompt.
const PURGE_INTERVAL: Duration = Duration::from_secs(30);

impl Service {
    /// Each job has a task of its own, so that a slow one delays no other. A failure is logged where it happens, and
    /// the next run makes up for it.
    pub(super) async fn start_maintenance(self: &Arc<Self>) {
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

async fn repeat<F: Future<Output = ()>>(service: Weak<Service>, interval: Duration, job: impl Fn(Arc<Service>) -> F) {
    while let Some(service) = service.upgrade().filter(|service| !service.closing.is_cancelled()) {
        job(service).await;
        sleep(interval).await;
    }
}
