//! The database: the model registry, open challenges and the audit log, on SQLite or PostgreSQL.
//!
//! A replica keeps no other state.

mod audit;
mod challenges;
mod registry;

use std::time::Duration;

use sqlx::Error::PoolTimedOut;
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::MigrateError;
use sqlx::{AnyPool, Connection};
use tokio::time::timeout;

pub use challenges::Challenge;
pub use registry::{Catalogue, ModelSummary};

use crate::{Code, Error, Result};

/// Connections to PostgreSQL. SQLite has one writer, and gets one connection so that none waits on a lock.
const POSTGRES_CONNECTIONS: u32 = 8;
/// How long a database call may take before its request fails.
const PATIENCE: Duration = Duration::from_secs(5);
/// A commit survives the death of the process without waiting for the disk.
const SQLITE_SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL";

/// A pool of connections to the database. Cloning shares it.
#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
}

impl Store {
    /// Connects to `sqlite://PATH` or `postgres://…`, creating a missing SQLite file, and applies any migrations.
    pub async fn open(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let options = AnyPoolOptions::new().acquire_timeout(PATIENCE / 2);
        let pool = match url.split_once(':') {
            Some(("sqlite", rest)) => {
                let url = if rest.contains('?') || rest.contains(":memory:") {
                    url.to_owned()
                } else {
                    format!("{url}?mode=rwc")
                };
                // The connection is never retired, since an in-memory database would go with it.
                let options =
                    options.max_connections(1).idle_timeout(None).max_lifetime(None).test_before_acquire(false);
                options
                    .after_connect(|link, _| {
                        Box::pin(async { sqlx::raw_sql(SQLITE_SETTINGS).execute(link).await.map(drop) })
                    })
                    .connect(&url)
                    .await
            }
            Some(("postgres" | "postgresql", _)) => {
                // sqlx pings each connection that it takes back, with no time limit. After a failover, those to the old
                // server would fill the pool until TCP gave up on them.
                let options = options.after_release(|link, _| {
                    Box::pin(async { timeout(PATIENCE, link.ping()).await.unwrap_or(Err(PoolTimedOut)).map(|()| true) })
                });
                options.max_connections(POSTGRES_CONNECTIONS).connect(url).await
            }
            _ => return Err(Error::invalid("database", "expected sqlite://PATH or postgres://…")),
        };
        let unavailable = |problem| Error::new(Code::Unavailable, problem);
        let pool = pool.map_err(|cause| match cause {
            // sqlx retries a refused connection or setting until its time is up, and reports only the time.
            PoolTimedOut if url.starts_with("sqlite") => {
                unavailable("the file in --database is not a SQLite database, or cannot be written".into())
            }
            PoolTimedOut => unavailable("nothing accepts connections at the host and port in --database".into()),
            cause => unavailable(format!("the database cannot be opened: {cause}")),
        })?;
        sqlx::migrate!().run(&pool).await.map_err(|cause| match cause {
            MigrateError::VersionMissing(_) => {
                unavailable("the database is from a newer release; upgrade irislive".into())
            }
            cause => unavailable(format!("the database's tables cannot be set up: {cause}")),
        })?;
        Ok(Self { pool })
    }

    /// Closes the connections, which folds SQLite's log back into its one file.
    pub async fn close(&self) {
        self.pool.close().await;
    }

    /// Deletes expired challenges, and audit records older than `retention`.
    pub async fn purge(&self, retention: Duration) -> Result<()> {
        // Small batches keep the requests that share the connection moving.
        const BATCH: &str = "DELETE FROM verifications WHERE request_id IN (SELECT request_id FROM verifications WHERE created_ms < $1 LIMIT 500)";
        let oldest_ms = now_ms().saturating_sub(retention.as_millis().try_into().unwrap_or(i64::MAX));
        patiently(sqlx::query("DELETE FROM challenges WHERE expires_ms <= $1").bind(now_ms()).execute(&self.pool))
            .await?;
        while patiently(sqlx::query(BATCH).bind(oldest_ms).execute(&self.pool)).await?.rows_affected() > 0 {}
        Ok(())
    }
}

/// Runs a database call with a time limit. The cause of a failure is logged, and not shown to the caller.
async fn patiently<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    let result = timeout(PATIENCE, call).await.unwrap_or(Err(PoolTimedOut));
    result.map_err(|cause| {
        tracing::warn!(%cause, "database call failed");
        Error::new(Code::Unavailable, "the database is unavailable; retry shortly")
    })
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
