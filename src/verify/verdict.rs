//! The answer.

use serde::Serialize;

use super::decide::Decision;
use super::{BestFrame, Detail, Judge, Outcome};
use crate::Reason;
use crate::capture::Digest;
use crate::eye::Signature;
use crate::model::ModelRef;
use crate::rates::OperatingPoint;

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
    /// The depth and the latency of the fitted reflex.
    #[serde(skip)]
    pub(super) reflex: Option<(f64, f64)>,
    /// The eye that was judged, for comparing the two halves of a combined verdict.
    #[serde(skip)]
    pub(super) signature: Option<Signature>,
}

impl Verdict {
    /// The verdict that `decision` is, naming the `judge` that scored it. The caller adds what it measured.
    pub(super) fn of(decision: Decision, judge: Option<&Judge>) -> Self {
        Self {
            verdict: decision.outcome,
            score: decision.score,
            reasons: decision.reason.into_iter().collect(),
            threshold: judge.map(|judge| judge.operating_point().threshold),
            operating_point: judge.map(|judge| judge.operating_point().clone()),
            model: judge.map(|judge| judge.model().reference()),
            ..Self::default()
        }
    }

    /// The depth of the fitted constriction, as a share of the resting size, and its latency in seconds.
    pub fn reflex(&self) -> Option<(f64, f64)> {
        self.reflex
    }

    /// The verdict with no measurements in it, as it is audited.
    pub fn without_detail(&self) -> Self {
        let part = |part: &Option<Box<Self>>| part.as_ref().map(|part| Box::new(part.without_detail()));
        Self { detail: None, signature: None, sequence: part(&self.sequence), pair: part(&self.pair), ..self.clone() }
    }
}
