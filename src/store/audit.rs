//! The audit log.

use super::{Store, now_ms, patiently};
use crate::Result;

impl Store {
    /// Commits the JSON `record` of a verdict. If the verdict answers a `challenge`, that is used up in the same
    /// transaction: of any number of racing answers one gets its verdict, and a failure uses nothing up.
    pub async fn record(&self, request_id: &str, caller: &str, record: &str, challenge: Option<&str>) -> Result<()> {
        let insert =
            sqlx::query("INSERT INTO verifications (request_id, caller, created_ms, record) VALUES ($1, $2, $3, $4)");
        let insert = insert.bind(request_id).bind(caller).bind(now_ms()).bind(record);
        let Some(challenge) = challenge else { return patiently(insert.execute(&self.pool)).await.map(drop) };
        let was_open = patiently(async {
            let mut transaction = self.pool.begin().await?;
            let claim =
                sqlx::query("DELETE FROM challenges WHERE id = $1").bind(challenge).execute(&mut *transaction).await?;
            if claim.rows_affected() == 0 {
                return Ok(false);
            }
            insert.execute(&mut *transaction).await?;
            transaction.commit().await.map(|()| true)
        });
        if was_open.await? { Ok(()) } else { Err(super::challenges::not_open()) }
    }

    /// The caller and the JSON record of a verdict.
    pub async fn verification(&self, request_id: &str) -> Result<Option<(String, String)>> {
        let query = sqlx::query_as("SELECT caller, record FROM verifications WHERE request_id = $1");
        patiently(query.bind(request_id).fetch_optional(&self.pool)).await
    }
}
