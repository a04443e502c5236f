//! Writing the audit log.

use std::time::Duration;

use futures_util::FutureExt;
use sqlx::{AnyConnection, AssertSqlSafe};

use super::attempts::refund;
use super::clock::{ms_ago, now_ms};
use super::failure::timed;
use super::row::COLUMNS;
use super::{Attempt, Row, Store};
use crate::{Code, Error, Result};

/// The trial record is several times a usual one, so that a disk that takes it takes those.
const TRIAL_BYTES: usize = 16 << 10;
/// Maintenance changes this many rows at a time, so that the verdicts that wait for it do not wait long.
const BATCH_ROWS: i64 = 500;

/// What a verdict does to its subject's attempts.
#[derive(Clone, Debug)]
pub enum AttemptChange {
    /// Nothing: it has no subject, or its attempt is counted already and stays so.
    None,
    /// The attempt must be allowed, and is not counted.
    Check(Attempt),
    /// The attempt must be allowed, and is counted.
    Count(Attempt),
    /// The attempt with this id, which was counted when it began, no longer is.
    Refund(String),
}

impl Store {
    /// Commits `row`, uses up the `challenge` that it answers, and changes its subject's attempts: all or nothing. Of any
    /// number of racing answers one gets its verdict. A row whose retry key is taken is a `Conflict`.
    pub async fn record(&self, row: Row, challenge: Option<String>, attempt: AttemptChange) -> Result<()> {
        let limit = match &attempt {
            AttemptChange::Check(attempt) | AttemptChange::Count(attempt) => {
                Some((attempt.lock(self), attempt.clone()))
            }
            AttemptChange::None | AttemptChange::Refund(_) => None,
        };
        let written = self.writer.write(move |connection| {
            Box::pin(async move {
                if let Some((lock, attempt)) = limit
                    && let refusal @ Err(_) = attempt.check(lock, connection).await?
                {
                    return Ok(refusal);
                }
                if !insert(connection, &row).await? {
                    return Ok(Err(Error::new(
                        Code::Conflict,
                        "a verdict under this Idempotency-Key is recorded already",
                    )));
                }
                if let Some(id) = challenge {
                    let claim =
                        sqlx::query("DELETE FROM challenges WHERE id = $1").bind(id).execute(&mut *connection).await?;
                    if claim.rows_affected() == 0 {
                        return delete(connection, &row).await.map(|()| Err(super::challenges::not_open()));
                    }
                }
                match attempt {
                    AttemptChange::Count(attempt) => attempt.count(connection).await.map(Ok),
                    AttemptChange::Refund(id) => refund(connection, &id).await.map(Ok),
                    AttemptChange::None | AttemptChange::Check(_) => Ok(Ok(())),
                }
            })
        });
        written.await?
    }

    /// Shows that a verdict could be committed now, by a transaction that writes a record and deletes it again.
    pub async fn try_recording(&self) -> Result<()> {
        let record = format!("{{\"trial\":\"{}\"}}", " ".repeat(TRIAL_BYTES));
        let row = Row { request_id: uuid::Uuid::now_v7().to_string(), created_ms: now_ms(), record, ..Row::default() };
        let written = self.writer.write(move |connection| {
            Box::pin(async move {
                insert(connection, &row).await?;
                delete(connection, &row).await
            })
        });
        written.await
    }

    /// Deletes some of the records that are older than `retention`, and says whether there were any.
    pub async fn purge_records(&self, retention: Duration) -> Result<bool> {
        const DELETE: &str = "DELETE FROM verifications WHERE request_id IN (SELECT request_id FROM verifications WHERE created_ms < $1 LIMIT $2)";
        let deleted = self.writer.write(move |connection| {
            sqlx::query(DELETE).bind(ms_ago(retention)).bind(BATCH_ROWS).execute(connection).boxed()
        });
        Ok(deleted.await?.rows_affected() > 0)
    }

    /// Makes some of the records that an earlier release wrote searchable and seals them, newest first, and says whether
    /// more may be left. Such a release may still be writing beside this one, during an upgrade.
    pub async fn index_old_records(&self) -> Result<bool> {
        const UPDATE: &str =
            "UPDATE verifications SET verdict = $1, transaction_id = $2, seal = $3 WHERE request_id = $4";
        let select = format!(
            "SELECT {COLUMNS} FROM verifications WHERE verdict IS NULL AND seal IS NULL ORDER BY created_ms DESC LIMIT {BATCH_ROWS}"
        );
        let rows: Vec<Row> = timed(sqlx::query_as(AssertSqlSafe(select)).fetch_all(&self.readers)).await?;
        if rows.is_empty() {
            return Ok(false);
        }
        let (is_full_batch, lock) = (rows.len() as i64 == BATCH_ROWS, self.writer.lock(&["indexing"]));
        let written = self.writer.write(move |connection| {
            Box::pin(async move {
                lock.take(connection).await?;
                for row in rows.into_iter().map(indexed) {
                    let seal = row.digest().to_string();
                    sqlx::query(UPDATE)
                        .bind(row.verdict)
                        .bind(row.transaction_id)
                        .bind(seal)
                        .bind(row.request_id)
                        .execute(&mut *connection)
                        .await?;
                }
                Ok(is_full_batch)
            })
        });
        written.await
    }
}

/// An old row, with the columns that its record gives.
fn indexed(row: Row) -> Row {
    #[derive(Default, serde::Deserialize)]
    struct Searched {
        verdict: String,
        transaction_id: Option<String>,
    }
    let Searched { verdict, transaction_id } = serde_json::from_str(&row.record).unwrap_or_default();
    Row { verdict: Some(verdict), transaction_id, ..row }
}

/// Says whether the row is new.
async fn insert(connection: &mut AnyConnection, row: &Row) -> sqlx::Result<bool> {
    let insert = format!(
        "INSERT INTO verifications ({COLUMNS}) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING"
    );
    let insert = sqlx::query(AssertSqlSafe(insert)).bind(&row.request_id).bind(&row.caller).bind(row.created_ms);
    let insert = insert.bind(&row.verdict).bind(&row.transaction_id).bind(&row.subject).bind(&row.retry_key);
    Ok(insert.bind(&row.record).bind(&row.seal).execute(connection).await?.rows_affected() == 1)
}

async fn delete(connection: &mut AnyConnection, row: &Row) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM verifications WHERE request_id = $1")
        .bind(&row.request_id)
        .execute(connection)
        .await
        .map(drop)
}
