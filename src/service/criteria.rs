//! What a reflex is judged by: the model, the light, and the challenge or earlier call behind them.

use jiff::Timestamp;

use super::earlier_call::EarlierCall;
use crate::store::Challenge;
use crate::verify::{Judge, Stimulus};
use crate::{Code, Error, Result};

/// An answer may come this much before the challenge's nominal end, since its last frame is taken before that.
const LAST_FRAME_S: f64 = 0.1;

/// All that a reflex is judged by, besides its capture.
#[derive(Clone)]
pub(super) struct Criteria {
    pub(super) judge: Judge,
    pub(super) stimulus: Stimulus,
    /// The open challenge that is being answered.
    pub(super) challenge: Option<Challenge>,
    /// The id of the attempt, where it was counted before its outcome was known.
    pub(super) counted_attempt: Option<String>,
    /// The call that this one repeats.
    pub(super) earlier: Option<EarlierCall>,
}

impl Criteria {
    /// Refuses an answer to a challenge that arrived too early or too late.
    pub(super) fn check_arrival(&self, arrived_at: Timestamp) -> Result<()> {
        self.challenge.iter().try_for_each(|challenge| check_arrival(challenge, arrived_at))
    }
}

/// Refuses an id that differs from the one with which the challenge was drawn.
pub(super) fn check_same(field: &str, sent: &Option<String>, drawn: &Option<String>) -> Result<()> {
    match sent.as_ref().zip(drawn.as_ref()) {
        Some((sent, drawn)) if sent != drawn => Err(Error::invalid(field, "the challenge was drawn with another")),
        _ => Ok(()),
    }
}

/// Refuses an answer whose last byte `arrived_at` a time before the flashes could have been run, or after they expired.
fn check_arrival(challenge: &Challenge, arrived_at: Timestamp) -> Result<()> {
    let elapsed_s = arrived_at.duration_since(challenge.issued_at).as_secs_f64();
    if elapsed_s + LAST_FRAME_S < challenge.duration_s {
        let problem =
            format!("the answer came {elapsed_s:.3} s after a challenge that takes {} s to run", challenge.duration_s);
        return Err(Error::new(Code::ChallengeTooEarly, problem).in_field("challenge"));
    }
    check_unexpired(challenge, arrived_at)
}

pub(super) fn check_unexpired(challenge: &Challenge, at: Timestamp) -> Result<()> {
    if at >= challenge.expires_at {
        return Err(Error::new(Code::InvalidChallenge, "it has expired; ask for a new one").in_field("challenge"));
    }
    Ok(())
}
