//! Each subject's recent attempts that have not ended `live`.

use std::time::Duration;

use futures_util::FutureExt;
use sqlx::AnyConnection;

use super::writer::Lock;
use super::{Store, ms_ago, now_ms};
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
    pub(super) fn lock(&self, store: &Store) -> Lock {
        store.writer.lock(&["attempts", &self.caller, &self.subject])
    }

    /// Refuses it if its subject has no attempt left. The transaction must hold its [`lock`](Self::lock).
    pub(super) async fn check(&self, link: &mut AnyConnection) -> sqlx::Result<Result<()>> {
        const DECIDING: &str = "SELECT at_ms FROM attempts WHERE subject = $1 AND caller = $2 AND at_ms > $3 \
                                ORDER BY at_ms DESC LIMIT 1 OFFSET $4";
        let oldest_ms = ms_ago(self.window);
        let query = sqlx::query_scalar(DECIDING).bind(&self.subject).bind(&self.caller).bind(oldest_ms);
        let at_ms: Option<i64> = query.bind(i64::from(self.most) - 1).fetch_optional(link).await?;
        let Some(wait) = at_ms.map(|at_ms| Duration::from_millis(at_ms.abs_diff(oldest_ms))) else { return Ok(Ok(())) };
        let problem = format!(
            "{} attempts in {} s did not end live; offer another way in, or wait {} s",
            self.most,
            self.window.as_secs(),
            wait.as_secs() + 1
        );
        Ok(Err(Error { retry_after: Some(wait), ..Error::new(Code::TooManyAttempts, problem).in_field("subject") }))
    }

    pub(super) async fn count(&self, link: &mut AnyConnection) -> sqlx::Result<()> {
        let insert = sqlx::query("INSERT INTO attempts (id, caller, subject, at_ms) VALUES ($1, $2, $3, $4)");
        insert.bind(&self.id).bind(&self.caller).bind(&self.subject).bind(now_ms()).execute(link).await.map(drop)
    }
}

pub(super) async fn refund(link: &mut AnyConnection, id: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM attempts WHERE id = $1").bind(id).execute(link).await.map(drop)
}

impl Store {
    /// Counts `attempt` before its outcome is known, unless it is one too many.
    pub async fn begin_attempt(&self, attempt: Attempt) -> Result<()> {
        let lock = attempt.lock(self);
        let written = self.writer.write(move |link| {
            Box::pin(async move {
                lock.take(link).await?;
                match attempt.check(link).await? {
                    Ok(()) => attempt.count(link).await.map(Ok),
                    refusal => Ok(refusal),
                }
            })
        });
        written.await?
    }

    /// Takes back the attempt `id`, which turned out to be a retry of another.
    pub async fn refund_attempt(&self, id: String) -> Result<()> {
        self.writer.write(move |link| Box::pin(async move { refund(link, &id).await })).await
    }

    /// Forgets the attempts of `subject`, under one `caller` or under all, and counts them.
    pub async fn clear_attempts(&self, subject: String, caller: Option<String>) -> Result<u64> {
        const DELETE: &str = "DELETE FROM attempts WHERE subject = $1 AND caller = COALESCE($2, caller)";
        let deleted =
            self.writer.write(move |link| sqlx::query(DELETE).bind(subject).bind(caller).execute(link).boxed());
        Ok(deleted.await?.rows_affected())
    }

    /// Deletes the attempts that are older than `window`.
    pub async fn purge_attempts(&self, window: Duration) -> Result<()> {
        const DELETE: &str = "DELETE FROM attempts WHERE at_ms <= $1";
        self.writer.write(move |link| sqlx::query(DELETE).bind(ms_ago(window)).execute(link).boxed()).await.map(drop)
    }
}
