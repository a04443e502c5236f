//! The first step of judging a reflex: from a trace or a sequence to plain measurements, which know no classifier.

use super::track::{Track, TrackedFrame};
use super::{BestFrame, Sequence, Stimulus, best_frames};
use crate::capture::{Digest, Trace};
use crate::eye::Signature;
use crate::numeric::median;
use crate::reflex::{Answers, FeatureSet, LEAD_IN_S, Response, challenge_start_s};
use crate::tissue::{IrisImage, Stretch, Tissue};
use crate::{Reason, Result};

/// The pupil has hardly begun to move this long after the reflex's fitted start.
const ONSET_S: f64 = 0.05;
/// The pupil's width in pixels at a moment is taken from this many frames.
const WIDTH_FRAMES: usize = 3;

/// What is judged.
#[derive(Clone, Copy)]
pub(super) enum Capture<'a> {
    Trace(&'a Trace),
    /// Frames, and the time of each.
    Frames(&'a Sequence, &'a [f64]),
}

/// How a capture is to be measured.
#[derive(Clone, Copy)]
pub(super) struct MeasuringPlan<'a> {
    pub(super) stimulus: &'a Stimulus,
    pub(super) features: FeatureSet,
    /// How long after the first light the reflex is fitted.
    pub(super) window_s: f64,
    pub(super) enrolled_ratio: Option<f32>,
}

/// Everything that was measured on a trace or a sequence.
pub(super) struct Measurements {
    /// The trace as it was given, or the pupil-to-iris ratio over the track.
    pub(super) trace: Trace,
    pub(super) digest: Digest,
    /// The answer to the first light, or why it could not be measured.
    pub(super) response: Result<Response, Reason>,
    /// For a challenge, the answers to all its flashes.
    pub(super) answers: Option<Result<Answers, Reason>>,
    /// For a sequence, what its frames show.
    pub(super) images: Option<ImageEvidence>,
}

/// What only images can show. The default passes no gate.
#[derive(Clone, Debug, Default)]
pub(super) struct ImageEvidence {
    /// Why frames are missing from the track, where any are.
    pub(super) cause_of_gaps: Option<Reason>,
    /// Whether no frame shows a second eye.
    pub(super) is_alone: bool,
    /// Whether nothing else was shown in the eye's place.
    pub(super) is_unbroken: bool,
    /// How well neighbouring frames usually correlate.
    pub(super) similarity: f32,
    /// From 0 to 1: how round the pupil usually is, and how much of both boundaries is seen.
    pub(super) eye_similarity: f32,
    /// The usual width of the pupil's edge, as a share of the iris's radius.
    pub(super) blur: f32,
    /// The share by which the pupil shrank in pixels, whatever the iris did.
    pub(super) own_constriction: f64,
    /// How the iris moved, where the pupil shrank enough to follow it.
    pub(super) stretch: Option<Stretch>,
    /// The frames that show that tissue.
    pub(super) best_frames: Vec<BestFrame>,
    /// The eye, for comparing it with a pair's.
    pub(super) signature: Option<Signature>,
}

impl Capture<'_> {
    pub(super) fn measure(self, plan: MeasuringPlan) -> Result<Measurements> {
        let flash = plan.stimulus.first()?;
        let (trace, digest, track) = match self {
            Self::Trace(trace) => trace.check_one_eye().map(|()| (trace.clone(), trace.digest(), None))?,
            Self::Frames(sequence, times_s) => {
                let start_s = match plan.stimulus {
                    Stimulus::Light(flash) => flash.on_s,
                    Stimulus::Challenge(flashes) => challenge_start_s(flashes),
                };
                let track =
                    Track::find(&sequence.frames, times_s, flash, (start_s, plan.stimulus.end_s(plan.window_s)));
                (track.trace(times_s.to_vec())?, sequence.digest(), Some(track))
            }
        };
        flash.check_inside(trace.t_s())?;
        let response = Response::measure(&trace, flash, plan.features, plan.window_s);
        let answers = match plan.stimulus {
            Stimulus::Light(_) => None,
            Stimulus::Challenge(flashes) => Some(Answers::measure(&trace, flashes)),
        };
        let images = track.map(|track| ImageEvidence::of(&track, response.as_ref().ok(), plan));
        Ok(Measurements { trace, digest, response, answers, images })
    }
}

impl ImageEvidence {
    fn of(track: &Track, response: Option<&Response>, plan: MeasuringPlan) -> Self {
        let tissue = response.and_then(|response| follow_tissue(&track.frames, response, plan.window_s));
        let pupil_width = |after_s: f64| {
            let mut nearest: Vec<&TrackedFrame> = track.frames.iter().collect();
            nearest.sort_by(|a, b| (a.after_s - after_s).abs().total_cmp(&(b.after_s - after_s).abs()));
            f64::from(median(nearest.into_iter().take(WIDTH_FRAMES).map(TrackedFrame::pupil_width_px)))
        };
        let own_constriction = response.map_or(0.0, |Response { curve, .. }| {
            1.0 - pupil_width(curve.peak_s) / pupil_width(curve.latency_s - 2.0 * ONSET_S)
        });
        let offers = |tissue: &Tissue| best_frames::choose(&track.frames, tissue, plan.enrolled_ratio);
        let signatures = track.frames.iter().map(|frame| &frame.eye.signature);
        Self {
            cause_of_gaps: Some(track.cause_of_gaps),
            is_alone: !track.has_second_eye,
            is_unbroken: !track.is_broken,
            similarity: track.similarity,
            eye_similarity: track
                .usual(|TrackedFrame { eye, .. }| eye.pupil.outline.aspect() * eye.pupil.support * eye.iris.support),
            blur: track.usual(|frame| frame.eye.pupil.edge_width * frame.dilation()),
            own_constriction,
            best_frames: tissue.as_ref().map_or_default(offers),
            stretch: tissue.map(|tissue| tissue.stretch),
            signature: (!track.frames.is_empty()).then(|| Signature::mean(signatures)),
        }
    }
}

/// Follows the iris from the frames before the reflex began to those after, up to `window_s`.
fn follow_tissue<'a>(frames: &[TrackedFrame<'a>], response: &Response, window_s: f64) -> Option<Tissue<'a>> {
    let mut clearest = frames.to_vec();
    clearest.sort_by(|a, b| b.quality().total_cmp(&a.quality()));
    let within = |from_s: f64, to_s: f64| -> Vec<IrisImage<'a>> {
        let mut frames: Vec<_> =
            clearest.iter().filter(|frame| frame.after_s >= from_s && frame.after_s < to_s).collect();
        // A frame that the camera or an encoder repeated is no second look at the iris.
        frames.dedup_by_key(|frame| frame.digest);
        frames.into_iter().map(TrackedFrame::image).collect()
    };
    let onset_s = response.curve.latency_s.max(0.0) + ONSET_S;
    // The light changes the picture, so the dark frames are used only where too few lit ones come before the reflex.
    let lit = within(0.0, onset_s);
    let before = if lit.len() >= 2 { lit } else { within(-LEAD_IN_S, onset_s) };
    Tissue::follow(&before, &within(onset_s, window_s + 0.001))
}

impl Sequence {
    /// The pupil-to-iris ratio over the unbroken track from the light to `end_s`, as the judge sees it. The inner
    /// error says why the images cannot be judged whatever that trace shows.
    #[cfg(feature = "study")]
    pub(crate) fn trace(
        &self,
        timing: &crate::capture::Timing,
        stimulus: &Stimulus,
        end_s: f64,
    ) -> Result<Result<Trace, Reason>> {
        let times_s = self.times_s(timing)?;
        let track = Track::find(&self.frames, &times_s, stimulus.first()?, (f64::MAX, end_s));
        Ok(match track {
            Track { has_second_eye: true, .. } => Err(Reason::SeveralEyes),
            Track { is_broken: true, .. } => Err(Reason::TrackBroken),
            _ => Ok(track.trace(times_s)?),
        })
    }
}
