//! Drawing a challenge, and when it may be answered.

use jiff::Timestamp;

use super::config::seconds;
use super::{Call, Upload};
use crate::reflex::{CHALLENGE_S, draw_flashes};
use crate::store::Challenge;
use crate::{Code, Error, Result};

/// An answer may come this much before the challenge's nominal end, since its last frame is taken before that.
const LAST_FRAME_S: f64 = 0.1;

impl Upload {
    /// Draws a challenge for the caller. With a `subject` it counts as an attempt at once, since whoever may discard
    /// challenges can wait for one that fits a recording.
    pub async fn issue_challenge(self) -> Result<Challenge> {
        let (call, config) = (&self.call, &self.call.service.config);
        let now_ms = Timestamp::now().as_millisecond();
        let issued_at = Timestamp::from_millisecond(now_ms).map_err(|cause| Error::new(Code::Internal, cause))?;
        let challenge = Challenge {
            id: uuid::Uuid::new_v4().to_string(),
            expires_at: issued_at + seconds(config.challenge_ttl_s),
            duration_s: CHALLENGE_S,
            // The thread's generator is cryptographically secure, so past schedules say nothing of the next.
            flashes: draw_flashes(&mut rand::rng()),
            subject: self.fields.subject,
            transaction_id: self.fields.transaction_id,
            issued_at,
        };
        let attempt = challenge.subject.as_ref().map(|subject| call.attempt(&challenge.id, subject));
        call.commit(call.service.store.add_challenge(&challenge, &call.caller.id, config.max_open_challenges, attempt))
            .await?;
        Ok(challenge)
    }
}

impl Call {
    /// The caller's challenge `id`, if it can still be answered.
    pub(super) async fn open_challenge(&self, id: &str) -> Result<Challenge> {
        let challenge = self.in_turn(self.service.store.challenge(id, &self.caller.id)).await?;
        check_unexpired(&challenge, Timestamp::now()).map(|()| challenge)
    }
}

/// Refuses an answer whose last byte `arrived_at` a time before the flashes could have been run, or after they expired.
pub(super) fn check_arrival(challenge: &Challenge, arrived_at: Timestamp) -> Result<()> {
    let elapsed_s = arrived_at.duration_since(challenge.issued_at).as_secs_f64();
    if elapsed_s + LAST_FRAME_S < challenge.duration_s {
        let problem =
            format!("the answer came {elapsed_s:.3} s after a challenge that takes {} s to run", challenge.duration_s);
        return Err(Error::new(Code::ChallengeTooEarly, problem).in_field("challenge"));
    }
    check_unexpired(challenge, arrived_at)
}

fn check_unexpired(challenge: &Challenge, at: Timestamp) -> Result<()> {
    if at >= challenge.expires_at {
        return Err(Error::new(Code::InvalidChallenge, "it has expired; ask for a new one").in_field("challenge"));
    }
    Ok(())
}
