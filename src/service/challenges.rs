//! Drawing a challenge, and finding it again.

use jiff::Timestamp;

use super::config::seconds;
use super::criteria::check_unexpired;
use super::{Call, Upload};
use crate::reflex::{CHALLENGE_S, draw_flashes};
use crate::store::Challenge;
use crate::{Code, Error, Result};

impl Upload {
    /// Draws a challenge for the caller. With a `subject` it counts as an attempt at once, since whoever may discard
    /// challenges can wait for one that fits a recording.
    pub(crate) async fn issue_challenge(self) -> Result<Challenge> {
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
        let challenge = self.query(self.service.store.challenge(id, &self.caller.id)).await?;
        check_unexpired(&challenge, Timestamp::now()).map(|()| challenge)
    }
}
