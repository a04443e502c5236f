//! Judging an image pair: measure, gate, decide.

use super::decide::{Requirement, decide};
use super::gates::PairCase;
use super::{BestFrame, Detail, Judge, Options, Outcome, PairDetail, Verdict};
use crate::Result;
use crate::eye::Signature;
use crate::pair::{PairCapture, PairMeasurement};

/// Judges a pair. With no `judge` for its rig, it is `attack` where physics rules it out and otherwise `undetermined`.
///
/// ```
/// use irislive::pair::PairCapture;
/// use irislive::simulate::{Presentation, SimulatedPair, Subject};
/// use irislive::verify::{Options, judge_pair};
///
/// let camera = SimulatedPair::new(Subject::new(Presentation::Bare, 1), 1);
/// let capture = PairCapture::new(camera.frame(0), camera.frame(1))?;
/// let verdict = judge_pair(None, &capture, Options::default())?;
/// assert_eq!(verdict.reasons, [irislive::Reason::RigNotCalibrated]);
/// # Ok::<(), irislive::Error>(())
/// ```
pub fn judge_pair(judge: Option<&Judge>, capture: &PairCapture, options: Options) -> Result<Verdict> {
    let model = judge.map(|judge| judge.model.pair()).transpose()?;
    let measured = capture.measure()?;

    let case = PairCase { readings: measured.as_ref().map(|pair| &pair.readings).map_err(|&reason| reason), model };
    let features = case.features().ok();
    let requirement = judge.zip(model).map_or(Requirement::NoModel, |(judge, model)| Requirement::Score {
        score: features.map_or(f64::NAN, |features| model.score(&features)),
        threshold: judge.operating_point().threshold,
        if_low: case.answer_if_low(),
    });
    let decision = decide(case.answers_of_gates(), requirement);

    let pair = measured.as_ref().ok();
    let offered = pair.filter(|_| decision.outcome == Outcome::Live).and_then(|pair| best_frame(capture, pair));
    let detail = |pair| Detail::Pair(Box::new(PairDetail::of(pair, model, features, decision.reason)));
    Ok(Verdict {
        capture_digest: Some(capture.digest()),
        best_frames: offered.into_iter().collect(),
        detail: pair.filter(|_| options.detail).map(detail),
        signature: pair.map(|pair| Signature::mean([&pair.centre.signature, &pair.side.signature].into_iter())),
        ..Verdict::of(decision, judge)
    })
}

/// The centre-lit image of the pair that was judged.
fn best_frame(capture: &PairCapture, pair: &PairMeasurement) -> Option<BestFrame> {
    let (index, iris) = (2 * pair.chosen, pair.centre.iris.circle());
    let pupil_iris_ratio = pair.centre.pupil.outline.radius() / pair.centre.iris.outline.radius();
    Some(BestFrame { index, digest: capture.pictures().nth(index)?.digest(), pupil_iris_ratio, iris })
}
