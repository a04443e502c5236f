//! The answer.

use serde::Serialize;

use super::{BestFrame, Detail};
use crate::Reason;
use crate::capture::Digest;
use crate::eye::Signature;
use crate::model::ModelRef;
use crate::rates::OperatingPoint;

/// Whether the eye is alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// It is, at the stated operating point.
    Live,
    /// It was well measured, and is not a live eye.
    Attack,
    /// The capture cannot be judged. The reasons say how to retake it.
    #[default]
    Undetermined,
}

/// A verdict, with what it rests on.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Verdict {
    /// The answer.
    pub verdict: Outcome,
    /// Higher is more live. It is −10 where physiology or physics rules the capture out, and `null` where nothing
    /// could be scored.
    pub score: Option<f64>,
    /// The lowest score that is accepted.
    pub threshold: Option<f64>,
    /// Why the capture is not live. Empty when it is.
    #[cfg_attr(feature = "server", schema(value_type = Vec<crate::reason::ReasonBody>))]
    pub reasons: Vec<Reason>,
    /// The error rates measured at the threshold.
    pub operating_point: Option<OperatingPoint>,
    /// The model that judged. `null` for a pair with no model, and for a combined verdict, whose parts name theirs.
    pub model: Option<ModelRef>,
    /// The BLAKE3 digest of the capture.
    pub capture_digest: Option<Digest>,
    /// For a live sequence or pair, the frames to match, best first. Match no others: only these were shown to be live.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "server", schema(required = false))]
    pub best_frames: Vec<BestFrame>,
    /// For a stream, how long after the light the verdict was reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_after_s: Option<f64>,
    /// For a combined verdict, the sequence's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(no_recursion))]
    pub sequence: Option<Box<Verdict>>,
    /// For a combined verdict, the pair's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(no_recursion))]
    pub pair: Option<Box<Verdict>>,
    /// The measurements, where they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    /// The eye that was judged, for comparing the two halves of a combined verdict.
    #[serde(skip)]
    pub(super) signature: Option<Signature>,
}

impl Verdict {
    /// Withholds `live` for one more reason. Evidence of an attack outranks a capture that cannot be judged.
    pub(super) fn object(&mut self, reason: Reason) {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
        let is_attack = self.reasons.iter().any(|reason| reason.is_attack());
        self.verdict = if is_attack { Outcome::Attack } else { Outcome::Undetermined };
        self.best_frames.clear();
        // A score on its own must never say live when the verdict does not.
        if !is_attack {
            self.score = None;
        } else if self.score.zip(self.threshold).is_some_and(|(score, threshold)| score >= threshold) {
            self.score = Some(crate::rates::RULED_OUT);
        }
    }

    /// Replaces the reasons so far with a `cause` in the capture that explains them.
    pub(super) fn excuse(&mut self, cause: Reason) {
        self.reasons.clear();
        self.object(cause);
    }

    /// Decides on `score`. This is the one place where a single method's verdict becomes `live`.
    pub(super) fn decide(&mut self, score: f64, objection: Option<Reason>) {
        let is_accepted = self.threshold.is_some_and(|threshold| score >= threshold);
        self.score = Some(score);
        match objection {
            _ if !score.is_finite() => self.object(Reason::FitFailed),
            Some(reason) => self.object(reason),
            None if is_accepted && self.reasons.is_empty() => self.verdict = Outcome::Live,
            None => self.object(Reason::BelowThreshold),
        }
    }

    /// The verdict with no measurements in it, as it is audited.
    pub fn without_detail(&self) -> Self {
        let part = |part: &Option<Box<Self>>| part.as_ref().map(|part| Box::new(part.without_detail()));
        Self { detail: None, signature: None, sequence: part(&self.sequence), pair: part(&self.pair), ..self.clone() }
    }
}
