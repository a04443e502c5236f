//! Both methods on one eye: the fusion that Lee and Son leave as future work.
//!
//! A moulded eye casts real shadows, and a display can show a real reflex. Each method stops what the other lets
//! through, so both must agree.

use super::decide::{Requirement, decide};
use super::gates::CombinedCase;
use super::{Outcome, Verdict};
use crate::capture::Digest;

/// How far the head may roll between the two captures.
const MOST_ROLL_DEG: f32 = 8.0;

/// The verdict on a sequence and a pair together. It is `live` only when both are, and both show the same iris.
///
/// ```
/// use irislive::capture::{Flash, Timing};
/// use irislive::simulate::{Behaviour, Recording, SimulatedPair};
/// use irislive::verify::{Judge, Options, Outcome, Sequence, Stimulus, combine, judge_pair};
///
/// let (camera, mut frames) = (Recording::new(Behaviour::Live, 1), Sequence::default());
/// (0..52).for_each(|index| frames.push_frame(camera.frame(index)));
/// let sequence = Judge::default().sequence(&frames, &Timing::Rate(30.0), &Stimulus::Light(Flash::at(0.5)))?;
/// let pair = judge_pair(None, &SimulatedPair::new(camera.subject, 1).two_frames(), Options::default())?;
/// // The sequence is live, but with no model for the rig the pair cannot be.
/// assert_eq!(combine(sequence, pair).verdict, Outcome::Undetermined);
/// # Ok::<(), irislive::Error>(())
/// ```
pub fn combine(sequence: Verdict, pair: Verdict) -> Verdict {
    let signatures = sequence.signature.as_ref().zip(pair.signature.as_ref());
    let case = CombinedCase {
        parts: [&sequence, &pair].map(|part| (part.verdict, part.reasons.first().copied())),
        similarity: signatures.map(|(one, other)| one.iris_similarity(other, MOST_ROLL_DEG)),
    };
    let decision = decide(case.answers_of_gates(), Requirement::Parts);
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
