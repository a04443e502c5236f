//! Each subject's recent attempts that have not ended `live`.

use std::time::Duration;

use futures_util::FutureExt;
use sqlx::AnyConnection;

use super::Store;
use super::clock::{ms_ago, now_ms};
use super::writer::Lock;
use crate::{Code, Error, Result};

/// One more attempt, which is allowed only if its subject has fewer than `most` within the `window`.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// The id of its challenge, or else of its request.
    pub id: String,
    /// The key whose subject it is.
    pub caller: String,
    /// The subject.
    pub subject: String,
    /// How many attempts count at once.
    pub most: u32,
    /// For how long one counts.
    pub window: Duration,
}

impl Attempt {
    /// The lock on its subject's attempts.
    pub(super) fn lock(&self, store: &Store) -> Lock {
        store.writer.lock(&["attempts", &self.caller, &self.subject])
    }

    /// Takes its [`lock`](Self::lock), and refuses it if its subject has no attempt left.
    pub(super) async fn check(&self, lock: Lock, connection: &mut AnyConnection) -> sqlx::Result<Result<()>> {
        const DECIDING: &str = "SELECT at_ms FROM attempts WHERE subject = $1 AND caller = $2 AND at_ms > $3 \
                                ORDER BY at_ms DESC LIMIT 1 OFFSET $4";
        lock.take(connection).await?;
        let oldest_ms = ms_ago(self.window);
        let query = sqlx::query_scalar(DECIDING).bind(&self.subject).bind(&self.caller).bind(oldest_ms);
        let at_ms: Option<i64> = query.bind(i64::from(self.most) - 1).fetch_optional(connection).await?;
        let Some(wait) = at_ms.map(|at_ms| Duration::from_millis(at_ms.abs_diff(oldest_ms))) else { return Ok(Ok(())) };
        let problem = format!(
            "{} attempts in {} s did not end live; offer another way in, or wait {} s",
            self.most,
            self.window.as_secs(),
            wait.as_secs() + 1
        );
        Ok(Err(Error { retry_after: Some(wait), ..Error::new(Code::TooManyAttempts, problem).in_field("subject") }))
    }

    pub(super) async fn count(&self, connection: &mut AnyConnection) -> sqlx::Result<()> {
        let insert = sqlx::query("INSERT INTO attempts (id, caller, subject, at_ms) VALUES ($1, $2, $3, $4)");
        insert.bind(&self.id).bind(&self.caller).bind(&self.subject).bind(now_ms()).execute(connection).await.map(drop)
    }
}

pub(super) async fn refund(connection: &mut AnyConnection, id: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM attempts WHERE id = $1").bind(id).execute(connection).await.map(drop)
}

impl Store {
    /// Counts `attempt` before its outcome is known, unless it is one too many.
    pub async fn begin_attempt(&self, attempt: Attempt) -> Result<()> {
        let lock = attempt.lock(self);
        let written = self.writer.write(move |connection| {
            Box::pin(async move {
                match attempt.check(lock, connection).await? {
                    Ok(()) => attempt.count(connection).await.map(Ok),
                    refusal => Ok(refusal),
                }
            })
        });
        written.await?
    }

    /// Takes back the attempt `id`, which turned out to be a retry of another.
    pub async fn refund_attempt(&self, id: String) -> Result<()> {
        self.writer.write(move |connection| Box::pin(async move { refund(connection, &id).await })).await
    }

    /// Forgets the attempts of `subject`, under one `caller` or under all, and counts them.
    pub async fn clear_attempts(&self, subject: String, caller: Option<String>) -> Result<u64> {
        const DELETE: &str = "DELETE FROM attempts WHERE subject = $1 AND caller = COALESCE($2, caller)";
        let deleted = self
            .writer
            .write(move |connection| sqlx::query(DELETE).bind(subject).bind(caller).execute(connection).boxed());
        Ok(deleted.await?.rows_affected())
    }

    /// Deletes the attempts that are older than `window`.
    pub async fn purge_attempts(&self, window: Duration) -> Result<()> {
        const DELETE: &str = "DELETE FROM attempts WHERE at_ms <= $1";
        self.writer
            .write(move |connection| sqlx::query(DELETE).bind(ms_ago(window)).execute(connection).boxed())
            .await
            .map(drop)
    }
}
