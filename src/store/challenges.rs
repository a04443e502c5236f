//! Challenges that have been issued and not yet answered.

use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use super::clock::{ms_ago, timestamp};
use super::failure::timed;
use super::{Attempt, Store};
use crate::capture::Flash;
use crate::reflex::CHALLENGE_S;
use crate::{Code, Error, Result};

/// A schedule of flashes for the sensor to run once.
#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Challenge {
    /// Send this as `challenge` with the recording.
    pub id: String,
    /// When it can no longer be answered.
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    /// How long to record.
    pub duration_s: f64,
    /// When to turn the light on and off, in seconds from the first frame.
    pub flashes: Vec<Flash>,
    /// The caller's own name for the person, which the answer inherits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The caller's own name for the call, which the answer inherits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction_id: Option<String>,
    /// When it was drawn.
    #[serde(skip)]
    pub issued_at: Timestamp,
}

impl Store {
    /// Keeps `challenge` for `caller` and counts its `attempt`, unless that is one too many or they hold `most_open`
    /// already. On PostgreSQL, calls that overlap may each take the last of those places, which is harmless in a cap
    /// that only guards storage.
    pub async fn add_challenge(
        &self,
        challenge: &Challenge,
        caller: &str,
        most_open: u32,
        attempt: Option<Attempt>,
    ) -> Result<()> {
        const INSERT: &str = "INSERT INTO challenges (id, caller, flashes, issued_ms, expires_ms, subject, transaction_id) \
                              SELECT $1, $2, $3, $4, $5, $7, $8 \
                              WHERE (SELECT COUNT(*) FROM challenges WHERE caller = $2 AND expires_ms > $4) < $6";
        let (challenge, caller) = (challenge.clone(), caller.to_owned());
        let attempt = attempt.map(|attempt| (attempt.lock(self), attempt));
        let written = self.writer.write(move |connection| {
            Box::pin(async move {
                if let Some((lock, attempt)) = &attempt
                    && let refusal @ Err(_) = attempt.check(*lock, connection).await?
                {
                    return Ok(refusal);
                }
                let insert = sqlx::query(INSERT)
                    .bind(&challenge.id)
                    .bind(&caller)
                    .bind(serde_json::json!(challenge.flashes).to_string())
                    .bind(challenge.issued_at.as_millisecond())
                    .bind(challenge.expires_at.as_millisecond())
                    .bind(i64::from(most_open))
                    .bind(&challenge.subject)
                    .bind(&challenge.transaction_id);
                if insert.execute(&mut *connection).await?.rows_affected() == 0 {
                    let problem = format!("this key holds {most_open} open challenges; answer some or let them expire");
                    return Ok(Err(Error::new(Code::TooManyChallenges, problem)));
                }
                match attempt {
                    Some((_, attempt)) => attempt.count(connection).await.map(Ok),
                    None => Ok(Ok(())),
                }
            })
        });
        written.await?
    }

    /// The challenge `id`, if it is `caller`'s and has not been answered. It may have expired.
    pub async fn challenge(&self, id: &str, caller: &str) -> Result<Challenge> {
        let id = Uuid::try_parse(id).map_err(|_| not_open())?.to_string();
        let query = sqlx::query_as(
            "SELECT flashes, issued_ms, expires_ms, subject, transaction_id FROM challenges WHERE id = $1 AND caller = $2",
        );
        let row = timed(query.bind(&id).bind(caller).fetch_optional(&self.readers)).await?;
        let (flashes, issued_ms, expires_ms, subject, transaction_id): (String, _, _, _, _) =
            row.ok_or_else(not_open)?;
        Ok(Challenge {
            id,
            expires_at: timestamp(expires_ms)?,
            duration_s: CHALLENGE_S,
            flashes: serde_json::from_str(&flashes).map_err(|cause| Error::new(Code::Internal, cause))?,
            subject,
            transaction_id,
            issued_at: timestamp(issued_ms)?,
        })
    }

    /// Deletes the challenges that expired over `grace` ago.
    pub async fn purge_challenges(&self, grace: Duration) -> Result<()> {
        const DELETE: &str = "DELETE FROM challenges WHERE expires_ms <= $1";
        self.writer
            .write(move |connection| sqlx::query(DELETE).bind(ms_ago(grace)).execute(connection).boxed())
            .await
            .map(drop)
    }
}

pub(super) fn not_open() -> Error {
    Error::new(Code::InvalidChallenge, "it is unknown or already answered; ask for a new one").in_field("challenge")
}
