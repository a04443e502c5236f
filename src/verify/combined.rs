//! Both methods on one eye: the fusion that Lee and Son leave as future work.
//!
//! A moulded eye casts real shadows, and a display can show a real reflex. Each method stops what the other lets
//! through, so both must agree.

use super::decide::{Bar, decide};
use super::gates::CombinedCase;
use super::{Outcome, Verdict};
use crate::capture::Digest;

/// How far the head may roll between the two captures.
const MOST_ROLL_DEG: f32 = 8.0;

/// The verdict on a sequence and a pair together. It is `live` only when both are, and both show the same iris.
pub fn combine(sequence: Verdict, pair: Verdict) -> Verdict {
    let signatures = sequence.signature.as_ref().zip(pair.signature.as_ref());
    let case = CombinedCase {
        parts: [&sequence, &pair].map(|part| (part.verdict, part.reasons.first().copied())),
        likeness: signatures.map(|(one, other)| one.iris_likeness(other, MOST_ROLL_DEG)),
    };
    let decision = decide(case.answers_of_gates(), Bar::Parts);
    let operating_point = match (&sequence.operating_point, &pair.operating_point) {
        (Some(one), Some(other)) => Some(one.and(other)),
        _ => None,
    };
    // A part's frames are not fit to match unless the whole is live.
    let part = |part: Verdict| Some(Box::new(Verdict { best_frames: Vec::new(), ..part }));
    Verdict {
        capture_digest: Some(Digest::of_parts(sequence.capture_digest.into_iter().chain(pair.capture_digest))),
        best_frames: if decision.outcome == Outcome::Live { sequence.best_frames.clone() } else { Vec::new() },
        operating_point,
        reflex: sequence.reflex,
        sequence: part(sequence),
        pair: part(pair),
        ..Verdict::of(decision, None)
    }
}
