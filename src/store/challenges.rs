//! Challenges that have been issued and not yet answered.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use super::{Store, now_ms, patiently};
use crate::capture::Flash;
use crate::error::fail;
use crate::reflex::{CHALLENGE_S, draw_flashes};
use crate::{Code, Error, Result};

/// An answer may come this much before the challenge's nominal end, since its last frame is taken before that.
const LAST_FRAME_MS: i64 = 100;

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
    #[serde(skip)]
    issued_ms: i64,
}

impl Challenge {
    /// Refuses an answer that has arrived sooner than the flashes could have been run.
    pub fn check_elapsed(&self) -> Result<()> {
        let elapsed_ms = now_ms() - self.issued_ms;
        if elapsed_ms + LAST_FRAME_MS < (self.duration_s * 1e3) as i64 {
            let problem =
                format!("the answer came {elapsed_ms} ms after a challenge that takes {} s to run", self.duration_s);
            return Err(Error::new(Code::ChallengeTooEarly, problem).in_field("challenge"));
        }
        Ok(())
    }
}

impl Store {
    /// Draws a challenge for `caller`, unless they hold `most_open` already. On PostgreSQL, calls that overlap may each
    /// take the last place, which is harmless in a cap that only guards storage.
    pub async fn issue_challenge(&self, caller: &str, lifetime: Duration, most_open: u32) -> Result<Challenge> {
        const INSERT: &str = "INSERT INTO challenges (id, caller, flashes, issued_ms, expires_ms) SELECT $1, $2, $3, $4, $5 \
                              WHERE (SELECT COUNT(*) FROM challenges WHERE caller = $2 AND expires_ms > $4) < $6";
        let (id, issued_ms) = (Uuid::new_v4().to_string(), now_ms());
        // The thread's generator is cryptographically secure, so past schedules say nothing of the next.
        let flashes = serde_json::json!(draw_flashes(&mut rand::rng())).to_string();
        let expires_ms = issued_ms + lifetime.as_millis() as i64;
        let insert = sqlx::query(INSERT)
            .bind(&id)
            .bind(caller)
            .bind(&flashes)
            .bind(issued_ms)
            .bind(expires_ms)
            .bind(i64::from(most_open));
        if patiently(insert.execute(&self.pool)).await?.rows_affected() == 0 {
            fail!(TooManyChallenges, "this key holds {most_open} open challenges; answer some or let them expire");
        }
        challenge(id, (flashes, issued_ms, expires_ms))
    }

    /// The challenge `id`, if it is open and `caller`'s.
    pub async fn open_challenge(&self, id: &str, caller: &str) -> Result<Challenge> {
        let id = Uuid::try_parse(id).map_err(|_| not_open())?.to_string();
        let query = sqlx::query_as(
            "SELECT flashes, issued_ms, expires_ms FROM challenges WHERE id = $1 AND caller = $2 AND expires_ms > $3",
        );
        let row = patiently(query.bind(&id).bind(caller).bind(now_ms()).fetch_optional(&self.pool)).await?;
        challenge(id, row.ok_or_else(not_open)?)
    }
}

fn challenge(id: String, (flashes, issued_ms, expires_ms): (String, i64, i64)) -> Result<Challenge> {
    let flashes = serde_json::from_str(&flashes).map_err(|cause| Error::new(Code::Internal, cause))?;
    let expires_at = Timestamp::from_millisecond(expires_ms).map_err(|cause| Error::new(Code::Internal, cause))?;
    Ok(Challenge { id, expires_at, duration_s: CHALLENGE_S, flashes, issued_ms })
}

pub(super) fn not_open() -> Error {
    Error::new(Code::InvalidChallenge, "it is unknown, expired or already answered; ask for a new one")
        .in_field("challenge")
}
