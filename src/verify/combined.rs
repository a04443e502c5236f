//! Both methods on one eye: the fusion that Lee and Son leave as future work.
//!
//! A patterned lens leaves the reflex real, and a moulded eye casts real shadows. Each method stops what the other
//! lets through, so both must agree.

use super::{Outcome, Verdict};
use crate::Reason;
use crate::capture::Digest;

/// How far the head may roll between the two captures.
const MOST_ROLL_DEG: f32 = 8.0;
/// Irises that correlate this well are one. Below the second figure they are two; between, it cannot be told.
const SAME_EYE: f32 = 0.45;
const OTHER_EYE: f32 = 0.3;

/// The verdict on a sequence and a pair together. It is `live` only when both are, and both show the same iris.
pub fn combine(sequence: Verdict, pair: Verdict) -> Verdict {
    let likeness = sequence
        .signature
        .as_ref()
        .zip(pair.signature.as_ref())
        .map(|(one, other)| one.iris_likeness(other, MOST_ROLL_DEG));
    let are_live = sequence.verdict == Outcome::Live && pair.verdict == Outcome::Live;
    let mut verdict = Verdict {
        capture_digest: Some(Digest::of_parts(sequence.capture_digest.into_iter().chain(pair.capture_digest))),
        ..Verdict::default()
    };
    sequence.reasons.iter().chain(&pair.reasons).for_each(|&reason| verdict.object(reason));
    match likeness {
        Some(likeness) if likeness >= SAME_EYE && are_live => {
            (verdict.verdict, verdict.best_frames) = (Outcome::Live, sequence.best_frames.clone());
        }
        Some(likeness) if likeness < OTHER_EYE && sequence.score.is_some() => verdict.object(Reason::DifferentEyes),
        _ if verdict.reasons.is_empty() => verdict.object(Reason::SameEyeUnproven),
        _ => {}
    }
    // A part's frames are not fit to match unless the whole is live.
    let part = |part: Verdict| Some(Box::new(Verdict { best_frames: Vec::new(), ..part }));
    Verdict { sequence: part(sequence), pair: part(pair), ..verdict }
}
