//! A frame sequence, reduced as it arrives to a few numbers a frame, and its verdict.

use super::stretch::{Measured, Stretch};
use super::{Detail, FrameDetail, Judge, Outcome, Prepared, Stimulus, Verdict, best_frames};
use crate::capture::{Clip, Digest, Frame, Timing, Trace};
use crate::eye::{Sighting, Signature, Tracker, focus};
use crate::numeric::median;
use crate::reflex::Response;
use crate::{Error, Reason, Result};

/// A pupil below this share of the iris, about 2.6 mm, has little room left to constrict.
const SMALL_DILATION: f64 = 0.22;
/// Below this focus value even the pupil's edge is washed out, and a missing reflex says nothing.
const LEAST_FOCUS: f32 = 1.2;
/// A dark spot that is less like an eye than this, and does not react, may be a lash on a closed lid.
const LEAST_EYE_LIKENESS: f32 = 0.38;
/// At least this share of a constriction relative to the iris must show in the pupil's own pixels. Otherwise it is
/// the iris that grew, whether in truth or by a slip of its outline.
const LEAST_OWN_CONSTRICTION: f64 = 0.35;

/// What is kept of one frame. Its pixels are not.
#[derive(Clone, Debug)]
pub(super) struct Seen {
    pub(super) digest: Digest,
    time_s: Option<f64>,
    pub(super) sighting: Option<Sighting>,
    pub(super) signature: Option<Signature>,
    pub(super) focus: f32,
}

/// The measurements of the frames so far. They depend on neither the model nor the timestamps.
#[derive(Clone, Debug, Default)]
pub struct Sequence {
    tracker: Tracker,
    pub(super) frames: Vec<Seen>,
    /// The digest of the clip file that the frames came from, which then stands for the capture.
    pub file_digest: Option<Digest>,
}

impl Sequence {
    /// Measures a clip on this thread, decoding only the frames up to `end_s`.
    pub fn read(clip: Clip, timing: &Timing, end_s: f64) -> Result<Self> {
        let mut sequence = Self { file_digest: clip.digest(), ..Self::default() };
        for (index, item) in clip.until(timing.clone(), end_s).enumerate() {
            let (frame, is_needed) = item?;
            sequence.push(Prepared::new(&frame, is_needed).map_err(|error| error.in_frame(index))?);
        }
        Ok(sequence)
    }

    /// Measures the next frame from a camera.
    pub fn push_frame(&mut self, frame: Frame) {
        self.push(Prepared { digest: Digest::of(frame.pixels()), time_s: None, frame: Some(frame) });
    }

    /// Measures the next frame.
    pub fn push(&mut self, Prepared { digest, time_s, frame }: Prepared) {
        let sighting = frame.as_ref().and_then(|frame| self.tracker.track(frame));
        let whole =
            frame.as_ref().zip(sighting).and_then(|(frame, seen)| Some((frame, seen.eye.pupil, seen.eye.iris?)));
        let signature = whole.map(|(frame, pupil, iris)| Signature::of(frame, &pupil, &iris));
        let focus = whole.map_or(0.0, |(frame, _, iris)| focus(frame, &iris));
        self.frames.push(Seen { digest, time_s, sighting, signature, focus });
    }

    /// How many frames it has had.
    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    /// The digest of the clip file, or else of the digests of the frames.
    pub fn digest(&self) -> Digest {
        self.file_digest.unwrap_or_else(|| Digest::of_parts(self.frames.iter().map(|seen| seen.digest)))
    }

    /// The time of each frame.
    pub fn times_s(&self, timing: &Timing) -> Result<Vec<f64>> {
        if self.frames.is_empty() {
            return Err(Error::missing("frame"));
        }
        timing.resolve(&self.frames.iter().map(|seen| seen.time_s).collect::<Vec<_>>())
    }

    /// The pupil-to-iris ratio over the unbroken stretch from the light to `end_s`, as the judge sees it. The inner
    /// error says why the images cannot be judged whatever that trace shows.
    pub fn trace(&self, timing: &Timing, stimulus: &Stimulus, end_s: f64) -> Result<Result<Trace, Reason>> {
        let times_s = self.times_s(timing)?;
        let stretch = Stretch::find(&self.frames, &times_s, stimulus.first()?, end_s);
        Ok(stretch.objection.map_or(Ok(stretch.trace(times_s)?), Err))
    }
}

impl Judge {
    /// Judges a frame sequence.
    pub fn sequence(&self, sequence: &Sequence, timing: &Timing, stimulus: &Stimulus) -> Result<Verdict> {
        let end_s = stimulus.end_s(self.model.reflex()?.window_s);
        let verdict = self.stretch(sequence, sequence.times_s(timing)?, stimulus, end_s, |trace| {
            self.reflex(trace, stimulus).map(Some)
        })?;
        Ok(verdict.unwrap_or_else(|| self.blank()))
    }

    /// Puts the trace of the stretch up to `end_s` to `judge_trace`, then applies what only the images can show.
    pub(super) fn stretch(
        &self,
        sequence: &Sequence,
        times_s: Vec<f64>,
        stimulus: &Stimulus,
        end_s: f64,
        judge_trace: impl FnOnce(&Trace) -> Result<Option<(Verdict, Option<Response>)>>,
    ) -> Result<Option<Verdict>> {
        let flash = stimulus.first()?;
        let stretch = Stretch::find(&sequence.frames, &times_s, flash, end_s);
        let trace = stretch.trace(times_s)?;
        let Some((mut verdict, response)) = judge_trace(&trace)? else { return Ok(None) };
        let is_unseen = matches!(verdict.reasons[..], [Reason::Blink | Reason::NoEye]);
        let is_weak = matches!(verdict.reasons[..], [Reason::NoReflex | Reason::BelowThreshold]);
        let cause = match &response {
            _ if stretch.objection.is_some() => stretch.objection,
            _ if is_unseen => Some(stretch.cause_of_gaps),
            Some(_)
                if verdict.verdict != Outcome::Live
                    && median(stretch.frames.iter().map(|frame| frame.focus)) < LEAST_FOCUS =>
            {
                Some(Reason::Blurred)
            }
            Some(_) if is_weak && median(stretch.frames.iter().map(Measured::eye_likeness)) < LEAST_EYE_LIKENESS => {
                Some(Reason::NoEye)
            }
            Some(response) if is_weak && response.resting_size < SMALL_DILATION => Some(Reason::PupilTooSmall),
            Some(response) if verdict.verdict == Outcome::Live => {
                let width = |from_s: f64, to_s: f64| {
                    let within =
                        stretch.frames.iter().filter(|frame| (from_s..=to_s).contains(&flash.until(frame.t_s)));
                    median(within.map(|frame| frame.pupil_width_px()))
                };
                let own = 1.0 - width(response.curve.peak_s - 0.2, response.curve.peak_s + 0.2) / width(-0.3, 0.15);
                let is_own = f64::from(own) >= LEAST_OWN_CONSTRICTION * response.curve.amplitude;
                (!is_own).then_some(Reason::MovedCloser)
            }
            _ => None,
        };
        if let Some(cause) = cause {
            verdict.excuse(cause);
        }
        if verdict.verdict == Outcome::Live {
            verdict.best_frames = best_frames::choose(&stretch.frames, self.options.enrolled_ratio);
        }
        if let Some(Detail::Reflex(detail)) = &mut verdict.detail {
            let frame = |(index, (seen, &t_s)): (usize, (&Seen, &f64))| {
                let eye = seen.sighting.map(|sighting| sighting.eye);
                FrameDetail {
                    index,
                    t_s,
                    pupil: eye.map(|eye| eye.pupil.outline.circle()),
                    iris: eye.and_then(|eye| Some(eye.iris?.outline.circle())),
                }
            };
            detail.frames = sequence
                .frames
                .iter()
                .zip(trace.t_s())
                .enumerate()
                .map(frame)
                .take_while(|frame| frame.t_s <= end_s)
                .collect();
            let at = |after_s: f64| {
                detail.frames.iter().rfind(|frame| flash.until(frame.t_s) <= after_s).map(|frame| frame.index)
            };
            detail.telling_frames = [0.0, 0.4, 0.8, 1.2].into_iter().filter_map(at).collect();
            detail.telling_frames.dedup();
        }
        verdict.signature =
            (!stretch.frames.is_empty()).then(|| Signature::mean(stretch.frames.iter().map(|frame| frame.signature)));
        Ok(Some(Verdict { capture_digest: Some(sequence.digest()), ..verdict }))
    }
}
