//! The audit log.

use std::time::Duration;

use futures_util::FutureExt;

use super::{Store, ms_ago, now_ms, timed};
use crate::Result;

const INSERT: &str = "INSERT INTO verifications (request_id, caller, created_ms, record) VALUES ($1, $2, $3, $4)";
const DELETE: &str = "DELETE FROM verifications WHERE request_id = $1";
/// The trial record is larger than any real one, so that a disk that takes it takes those.
const TRIAL_BYTES: usize = 16 << 10;

impl Store {
    /// Commits the JSON `record` of a verdict. If the verdict answers a `challenge`, that is used up in the same
    /// transaction: of any number of racing answers one gets its verdict, and a failure uses nothing up.
    pub async fn record(
        &self,
        request_id: &str,
        caller: &str,
        record: String,
        challenge: Option<String>,
    ) -> Result<()> {
        let (request_id, caller) = (request_id.to_owned(), caller.to_owned());
        let written = self.writer.write(move |link| {
            Box::pin(async move {
                if let Some(id) = challenge {
                    let claim =
                        sqlx::query("DELETE FROM challenges WHERE id = $1").bind(id).execute(&mut *link).await?;
                    if claim.rows_affected() == 0 {
                        return Ok(Err(super::challenges::not_open()));
                    }
                }
                sqlx::query(INSERT)
                    .bind(request_id)
                    .bind(caller)
                    .bind(now_ms())
                    .bind(record)
                    .execute(link)
                    .await
                    .map(|_| Ok(()))
            })
        });
        written.await?
    }

    /// Shows that a verdict could be committed now, by a transaction that writes a record and deletes it again.
    pub async fn try_recording(&self) -> Result<()> {
        let written = self.writer.write(move |link| {
            Box::pin(async move {
                let id = uuid::Uuid::now_v7().to_string();
                let record = format!("{{\"trial\":\"{}\"}}", " ".repeat(TRIAL_BYTES));
                sqlx::query(INSERT).bind(&id).bind("").bind(now_ms()).bind(record).execute(&mut *link).await?;
                sqlx::query(DELETE).bind(id).execute(link).await.map(drop)
            })
        });
        written.await
    }

    /// The caller and the JSON record of a verdict.
    pub async fn verification(&self, request_id: &str) -> Result<Option<(String, String)>> {
        let query = sqlx::query_as("SELECT caller, record FROM verifications WHERE request_id = $1");
        timed(query.bind(request_id).fetch_optional(&self.readers)).await
    }

    /// Deletes some of the records that are older than `retention`, and says whether there were any. The batch is
    /// small, so that the verdicts that wait for it do not wait long.
    pub async fn purge_records(&self, retention: Duration) -> Result<bool> {
        const BATCH: &str = "DELETE FROM verifications WHERE request_id IN (SELECT request_id FROM verifications WHERE created_ms < $1 LIMIT 500)";
        let deleted = self.writer.write(move |link| sqlx::query(BATCH).bind(ms_ago(retention)).execute(link).boxed());
        Ok(deleted.await?.rows_affected() > 0)
    }
}
