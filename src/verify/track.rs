//! The unbroken view of one eye around the light. Only its frames are judged, and only they are offered for matching.

use super::iris_size::settle;
use super::sequence::{FrameRecord, MeasuredEye};
use crate::capture::{Digest, Flash, Trace};
use crate::eye::{Point, SecondEye, Signature};
use crate::numeric::median;
use crate::reflex::LEAD_IN_S;
use crate::tissue::{self, IrisImage};
use crate::{Reason, Result};

/// The track is anchored on a typical frame from before the pupil can have moved much.
const ANCHOR_S: f64 = 0.3;
/// A pupil that has flattened by more than this since the anchor is being covered by a lid, or has turned far away.
const MOST_FLATTENING: f32 = 0.12;
/// So is one that has lost this much of its support.
const MOST_SUPPORT_LOSS: f32 = 0.28;
/// How far the eye may roll between frames.
const MOST_ROLL_DEG: f32 = 2.5;
/// The iris tells eyes apart where neighbouring frames usually correlate this well. Otherwise its surroundings help.
const TELLING_SIMILARITY: f32 = 0.45;
/// Neighbouring frames of one eye keep this share of their usual correlation, and the ends of a track this share.
const KEPT_BY_NEIGHBOURS: f32 = 0.68;
const KEPT_BY_ENDS: f32 = 0.45;
/// What neighbouring frames usually reach is judged from up to this many pairs.
const USUAL_PAIRS: usize = 16;
/// Frames averaged at each end.
const END_FRAMES: usize = 4;
/// A glance or a drooping lid also changes a signature. So before a track counts as broken, the two irises are
/// aligned, and are one if they then correlate this well. That is slow, and is done at most this often.
const SAME_IRIS: f32 = 0.5;
const MOST_ALIGNMENTS: u32 = 6;

/// A frame of the track.
#[derive(Clone, Copy)]
pub(super) struct TrackedFrame<'a> {
    pub(super) index: usize,
    /// Seconds since the light.
    pub(super) after_s: f64,
    pub(super) digest: Digest,
    pub(super) eye: &'a MeasuredEye,
    /// The iris's settled size over the size in this frame alone.
    pub(super) size_correction: f32,
    pub(super) sharpness: f32,
}

impl<'a> TrackedFrame<'a> {
    pub(super) fn image(&self) -> IrisImage<'a> {
        IrisImage { index: self.index, patch: &self.eye.patch, size_correction: self.size_correction }
    }

    pub(super) fn dilation(&self) -> f32 {
        self.image().dilation()
    }

    pub(super) fn pupil_width_px(&self) -> f32 {
        self.eye.pupil.outline.extent(self.eye.iris.axis())
    }

    /// Higher for a sharp frame in which both boundaries are open.
    pub(super) fn quality(&self) -> f32 {
        let limbus = if self.eye.is_limbus_seen { self.eye.iris.support } else { 0.0 };
        self.sharpness * self.eye.pupil.support * (1.0 + limbus)
    }

    /// The pupil's height between the lids over its width.
    fn roundness(&self) -> f32 {
        let axis = self.eye.iris.axis();
        self.eye.pupil.outline.extent(Point { x: axis.y, y: axis.x }) / self.pupil_width_px()
    }
}

/// The frames of one eye that follow from each other.
pub(super) struct Track<'a> {
    /// In order.
    pub(super) frames: Vec<TrackedFrame<'a>>,
    /// Whether something else was shown in its place after the light.
    pub(super) is_broken: bool,
    /// Whether any frame up to its end shows a second eye.
    pub(super) has_second_eye: bool,
    /// How well neighbouring frames usually correlate. Near 0, one eye cannot be told from another.
    pub(super) similarity: f32,
    /// Why most of the frames that are missing from it are.
    pub(super) cause_of_gaps: Reason,
}

impl<'a> Track<'a> {
    /// The track from just before `flash`, or from `start_s` if that is sooner, to `end_s`.
    pub(super) fn find(
        records: &'a [FrameRecord],
        times_s: &[f64],
        flash: &Flash,
        (start_s, end_s): (f64, f64),
    ) -> Self {
        let first = times_s.partition_point(|&at| flash.until(at) < -LEAD_IN_S && at < start_s);
        let span = first..times_s.partition_point(|&at| at <= end_s);
        let candidates = settled_frames(records, times_s, flash, span.clone());
        let whole_count = records[span.clone()].iter().filter(|record| record.whole.is_ok()).count();
        let is_usual = |cause: &Reason| {
            2 * records[span.clone()].iter().filter(|record| record.whole.as_ref().err() == Some(cause)).count()
                > span.len()
        };
        let cause_of_gaps = match [Reason::Blurred, Reason::IrisNotFound].into_iter().find(is_usual) {
            Some(cause) => cause,
            None if 4 * whole_count < span.len().max(1) => Reason::NoEye,
            None if candidates.is_empty() => Reason::IrisNotFound,
            None => Reason::Blink,
        };
        let mut builder =
            TrackBuilder { usual: Similarity::usual(&candidates), alignments_left: MOST_ALIGNMENTS, is_broken: false };
        let frames = builder.chain(&candidates);
        let mut eyes = records[..span.end].iter().filter_map(|record| record.whole.as_ref().ok());
        Self {
            frames,
            is_broken: builder.is_broken,
            has_second_eye: eyes.any(|eye| eye.second_eye == SecondEye::InView),
            similarity: builder.usual.telling(builder.usual),
            cause_of_gaps,
        }
    }

    /// The pupil-to-iris ratio at each of `times_s`, unmeasured outside the track.
    pub(super) fn trace(&self, times_s: Vec<f64>) -> Result<Trace> {
        let mut sizes = vec![None; times_s.len()];
        // A frame that an encoder repeated has the very size of the one before, whatever the tracker made of it.
        for repeats in self.frames.chunk_by(|frame, next| frame.digest == next.digest) {
            repeats.iter().for_each(|frame| sizes[frame.index] = Some(repeats[0].dilation().into()));
        }
        Trace::new(times_s, sizes)
    }

    /// The median of `value` over the frames.
    pub(super) fn usual(&self, value: impl Fn(&TrackedFrame) -> f32) -> f32 {
        median(self.frames.iter().map(value))
    }
}

/// The frames in `span` that show a whole eye, with the iris's size settled over them.
pub(super) fn settled_frames<'a>(
    records: &'a [FrameRecord],
    times_s: &[f64],
    flash: &Flash,
    span: std::ops::Range<usize>,
) -> Vec<TrackedFrame<'a>> {
    let whole: Vec<(usize, &MeasuredEye)> =
        span.filter_map(|index| Some((index, records[index].whole.as_ref().ok()?))).collect();
    let width = |eye: &MeasuredEye| eye.iris.outline.extent(eye.iris.axis());
    let widths =
        whole.iter().map(|&(index, eye)| (flash.until(times_s[index]), eye.is_limbus_seen.then(|| width(eye))));
    let settled = settle(&widths.collect::<Vec<_>>()).unwrap_or_default();
    let frame = |(&(index, eye), settled): (&(usize, &'a MeasuredEye), f32)| TrackedFrame {
        index,
        after_s: flash.until(times_s[index]),
        digest: records[index].digest,
        size_correction: settled / width(eye),
        sharpness: eye.patch.sharpness(),
        eye,
    };
    whole.iter().zip(settled).map(frame).collect()
}

/// Joins frames into a track.
struct TrackBuilder {
    usual: Similarity,
    alignments_left: u32,
    is_broken: bool,
}

impl TrackBuilder {
    /// The frames that follow from an anchor at the light.
    fn chain<'a>(&mut self, candidates: &[TrackedFrame<'a>]) -> Vec<TrackedFrame<'a>> {
        let mut early: Vec<usize> =
            (0..candidates.len()).filter(|&at| (0.0..=ANCHOR_S).contains(&candidates[at].after_s)).collect();
        early.sort_by(|&a, &b| candidates[a].eye.pupil.support.total_cmp(&candidates[b].eye.pupil.support));
        let Some(&at) = early.get(early.len() * 2 / 3) else { return Vec::new() };
        let anchor = candidates[at];
        let mut frames = self.walk(anchor, candidates[..at].iter().rev());
        frames.reverse();
        frames.push(anchor);
        frames.extend(self.walk(anchor, candidates[at + 1..].iter()));
        // A slow dissolve from one eye to another has no break, so the two ends are compared as well.
        let lit = &frames[frames.partition_point(|frame| frame.after_s < 0.0)..];
        let ends = [&lit[..lit.len().min(END_FRAMES)], &lit[lit.len().saturating_sub(END_FRAMES)..]];
        let [first, last] = ends.map(|end| Signature::mean(end.iter().map(|frame| &frame.eye.signature)));
        let clearest = ends.map(|end| end.iter().max_by(|a, b| a.quality().total_cmp(&b.quality())).unwrap_or(&anchor));
        self.is_broken |= !(self.keeps(KEPT_BY_ENDS, &first, &last) || self.are_one_iris(clearest[0], clearest[1]));
        frames
    }

    /// Those of `frames` that follow, each from the last, from `anchor`.
    ///
    /// A frame that does not follow is skipped, as motion blur or the edge of a blink. Two such in a row that follow
    /// from each other are a steady view: of the same iris, turned, or of something else.
    fn walk<'a: 'b, 'b>(
        &mut self,
        anchor: TrackedFrame<'a>,
        frames: impl Iterator<Item = &'b TrackedFrame<'a>>,
    ) -> Vec<TrackedFrame<'a>> {
        let is_uncovered = |frame: &&TrackedFrame| {
            frame.roundness() >= (1.0 - MOST_FLATTENING) * anchor.roundness()
                && frame.eye.pupil.support >= anchor.eye.pupil.support - MOST_SUPPORT_LOSS
        };
        let (mut kept, mut stray): (Vec<TrackedFrame>, Option<TrackedFrame>) = (Vec::new(), None);
        for &frame in frames.filter(is_uncovered) {
            let (last, signature) = (*kept.last().unwrap_or(&anchor), &frame.eye.signature);
            if self.keeps(KEPT_BY_NEIGHBOURS, &last.eye.signature, signature) {
                kept.push(frame);
                stray = None;
                continue;
            }
            let steady =
                stray.replace(frame).filter(|stray| self.keeps(KEPT_BY_NEIGHBOURS, &stray.eye.signature, signature));
            match steady {
                Some(earlier) if self.are_one_iris(&last, &frame) => {
                    kept.extend([earlier, frame]);
                    stray = None;
                }
                Some(earlier) if earlier.after_s.min(frame.after_s) >= 0.0 => {
                    self.is_broken |= !self.keeps(KEPT_BY_ENDS, &last.eye.signature, signature);
                }
                _ => {}
            }
        }
        kept
    }

    /// Whether two signatures keep `share` of the usual similarity.
    fn keeps(&self, share: f32, one: &Signature, other: &Signature) -> bool {
        Similarity::between(one, other).telling(self.usual) >= share * self.usual.telling(self.usual)
    }

    fn are_one_iris(&mut self, one: &TrackedFrame, other: &TrackedFrame) -> bool {
        let has_turn = self.alignments_left > 0;
        self.alignments_left -= u32::from(has_turn);
        has_turn && tissue::similarity(one.image(), other.image()) >= SAME_IRIS
    }
}

/// How alike two views are: their irises, and what surrounds those.
#[derive(Clone, Copy, Debug)]
struct Similarity {
    iris: f32,
    surround: f32,
}

impl Similarity {
    fn between(one: &Signature, other: &Signature) -> Self {
        Self {
            iris: one.iris_similarity(other, MOST_ROLL_DEG),
            surround: one.surround_similarity(other, MOST_ROLL_DEG),
        }
    }

    /// What neighbouring frames of this capture usually reach, which depends on its texture and noise.
    fn usual(frames: &[TrackedFrame]) -> Self {
        let pairs = frames.windows(2).step_by(frames.len() / USUAL_PAIRS + 1);
        let all: Vec<Self> = pairs.map(|pair| Self::between(&pair[0].eye.signature, &pair[1].eye.signature)).collect();
        Self { iris: median(all.iter().map(|one| one.iris)), surround: median(all.iter().map(|one| one.surround)) }
    }

    /// The iris's similarity or, in a capture whose iris is `usual`ly faint and fainter than its surroundings, theirs.
    fn telling(self, usual: Self) -> f32 {
        if usual.iris >= TELLING_SIMILARITY.min(usual.surround) { self.iris } else { self.surround }
    }
}
