//! The unbroken view of one eye around the light. Only its frames are judged, and only they are offered for matching.

use super::sequence::Seen;
use crate::capture::{Digest, Flash, Trace};
use crate::eye::{Iris, Point, Pupil, Signature};
use crate::numeric::median;
use crate::reflex::LEAD_IN_S;
use crate::{Reason, Result};

/// A pupil with less support than this is partly hidden, or is no pupil.
const LEAST_SUPPORT: f32 = 0.45;
/// A pupil whose edge is wider than this share of its radius has no size to speak of.
const MOST_EDGE_WIDTH: f32 = 0.7;
/// The stretch is anchored on a typical frame from before the pupil can have moved much.
const ANCHOR_S: f64 = 0.3;
/// A pupil that has flattened by more than this since the anchor is being covered by a lid, or has turned away.
const MOST_FLATTENING: f32 = 0.1;
/// So is one that has lost this much of its support.
const MOST_SUPPORT_LOSS: f32 = 0.28;
/// The iris's size may change by this share between any two frames, and by this much more each second.
const MOST_RESIZE: (f32, f32) = (0.04, 0.8);
/// How far the eye may roll between frames.
const MOST_ROLL_DEG: f32 = 2.5;
/// Where neighbouring frames usually correlate less than this, the texture is too faint to tell eyes apart.
const TELLING_LIKENESS: f32 = 0.45;
/// Neighbouring frames of one eye keep this share of their usual correlation, and the ends of a stretch this share.
const KEPT_BY_NEIGHBOURS: f32 = 0.68;
const KEPT_BY_ENDS: f32 = 0.45;
/// Frames averaged at each end.
const END_FRAMES: usize = 4;

/// A frame in which the whole eye was measured.
#[derive(Clone, Copy)]
pub(super) struct Measured<'a> {
    pub(super) index: usize,
    pub(super) t_s: f64,
    pub(super) digest: Digest,
    pub(super) pupil: Pupil,
    pub(super) iris: Iris,
    pub(super) dilation: f32,
    pub(super) focus: f32,
    pub(super) signature: &'a Signature,
}

impl<'a> Measured<'a> {
    /// The measurements of a frame, or why it has none.
    pub(super) fn of(index: usize, t_s: f64, seen: &'a Seen) -> Result<Self, Reason> {
        let eye = seen.sighting.ok_or(Reason::NoEye)?.eye;
        match (eye.iris.zip(eye.dilation()), &seen.signature) {
            _ if eye.pupil.edge_width > MOST_EDGE_WIDTH => Err(Reason::Blurred),
            _ if eye.pupil.support < LEAST_SUPPORT => Err(Reason::NoEye),
            (Some((iris, dilation)), Some(signature)) => Ok(Self {
                index,
                t_s,
                digest: seen.digest,
                pupil: eye.pupil,
                iris,
                dilation,
                focus: seen.focus,
                signature,
            }),
            _ => Err(Reason::IrisNotFound),
        }
    }

    pub(super) fn pupil_width_px(&self) -> f32 {
        self.pupil.outline.extent(self.iris.axis())
    }

    /// From 0 to 1: how round the pupil is, and how much of both boundaries was seen.
    pub(super) fn eye_likeness(&self) -> f32 {
        self.pupil.outline.aspect() * self.pupil.support * self.iris.support
    }

    fn iris_width_px(&self) -> f32 {
        self.iris.outline.extent(self.iris.axis())
    }

    /// The pupil's height between the lids over its width.
    fn roundness(&self) -> f32 {
        let axis = self.iris.axis();
        self.pupil.outline.extent(Point { x: axis.y, y: axis.x }) / self.pupil_width_px()
    }
}

/// The frames of one eye that follow from each other.
pub(super) struct Stretch<'a> {
    /// In order.
    pub(super) frames: Vec<Measured<'a>>,
    /// Why the sequence cannot be judged, whatever these frames show.
    pub(super) objection: Option<Reason>,
    /// What to tell the caller if there turn out to be too few.
    pub(super) cause_of_gaps: Reason,
}

impl<'a> Stretch<'a> {
    /// The stretch from just before `flash` to `end_s`.
    pub(super) fn find(seen: &'a [Seen], times_s: &[f64], flash: &Flash, end_s: f64) -> Self {
        let span =
            times_s.partition_point(|&at| flash.until(at) < -LEAD_IN_S)..times_s.partition_point(|&at| at <= end_s);
        let results: Vec<_> = span.clone().map(|index| Measured::of(index, times_s[index], &seen[index])).collect();
        let measured: Vec<Measured> = results.iter().flatten().copied().collect();
        let is_usual = |cause: &Reason| {
            2 * results.iter().filter(|result| result.as_ref().err() == Some(cause)).count() > results.len()
        };
        let cause_of_gaps = [Reason::Blurred, Reason::IrisNotFound]
            .into_iter()
            .find(is_usual)
            .or((4 * measured.len() < results.len().max(1)).then_some(Reason::NoEye));
        let cause_of_gaps = cause_of_gaps.unwrap_or(Reason::Blink);
        let (frames, is_broken) = chain(&measured, flash);
        let has_rival = seen[..span.end].iter().any(|seen| seen.sighting.is_some_and(|sighting| sighting.has_rival));
        let objection = has_rival.then_some(Reason::SeveralEyes).or(is_broken.then_some(Reason::TrackBroken));
        Self { frames, objection, cause_of_gaps }
    }

    /// The pupil-to-iris ratio at each of `times_s`, unmeasured outside the stretch.
    pub(super) fn trace(&self, times_s: Vec<f64>) -> Result<Trace> {
        let mut sizes = vec![None; times_s.len()];
        self.frames.iter().for_each(|frame| sizes[frame.index] = Some(frame.dilation.into()));
        Trace::new(times_s, sizes)
    }
}

/// The frames that follow from an anchor at the light, and whether anything else was shown after it.
///
/// A frame that does not follow is skipped, as motion blur or the edge of a blink. Two in a row that are quite unlike
/// the stretch, and follow from each other, are a steady view of something else.
fn chain<'a>(measured: &[Measured<'a>], flash: &Flash) -> (Vec<Measured<'a>>, bool) {
    let mut early: Vec<usize> =
        (0..measured.len()).filter(|&at| (0.0..=ANCHOR_S).contains(&flash.until(measured[at].t_s))).collect();
    early.sort_by(|&a, &b| measured[a].pupil.support.total_cmp(&measured[b].pupil.support));
    let Some(&anchor) = early.get(early.len() * 2 / 3) else { return (Vec::new(), false) };
    let is_uncovered = |frame: &&Measured| {
        frame.roundness() >= (1.0 - MOST_FLATTENING) * measured[anchor].roundness()
            && frame.pupil.support >= measured[anchor].pupil.support - MOST_SUPPORT_LOSS
    };
    let usual = Likeness::usual(measured);
    let mut is_broken = false;
    let mut walk = |frames: &mut dyn Iterator<Item = &Measured<'a>>| {
        let (mut kept, mut stray): (Vec<Measured>, Option<&Measured>) = (Vec::new(), None);
        for frame in frames.filter(is_uncovered) {
            let last = kept.last().unwrap_or(&measured[anchor]);
            if usual.links(last, frame) {
                kept.push(*frame);
                stray = None;
            } else if !Likeness::between(last.signature, frame.signature).keeps(KEPT_BY_ENDS, usual) {
                is_broken |= stray
                    .is_some_and(|stray| flash.until(stray.t_s.min(frame.t_s)) >= 0.0 && usual.links(stray, frame));
                stray = Some(frame);
            }
        }
        kept
    };
    let mut frames = walk(&mut measured[..anchor].iter().rev());
    frames.reverse();
    frames.push(measured[anchor]);
    frames.extend(walk(&mut measured[anchor + 1..].iter()));
    // A slow dissolve from one eye to another has no break, so the two ends are compared as well.
    let lit = frames.iter().filter(|frame| flash.until(frame.t_s) >= 0.0).map(|frame| frame.signature);
    let ends =
        Likeness::between(&Signature::mean(lit.clone().take(END_FRAMES)), &Signature::mean(lit.rev().take(END_FRAMES)));
    (frames, is_broken || !ends.keeps(KEPT_BY_ENDS, usual))
}

/// How alike two views are: their irises, and what surrounds those.
#[derive(Clone, Copy, Debug)]
struct Likeness {
    iris: f32,
    surround: f32,
}

impl Likeness {
    fn between(one: &Signature, other: &Signature) -> Self {
        Self { iris: one.iris_likeness(other, MOST_ROLL_DEG), surround: one.surround_likeness(other, MOST_ROLL_DEG) }
    }

    /// What neighbouring frames of this capture usually reach, which depends on its texture and noise.
    fn usual(frames: &[Measured]) -> Self {
        let pairs = frames.windows(2).step_by(frames.len() / 16 + 1);
        let all: Vec<Self> = pairs.map(|pair| Self::between(pair[0].signature, pair[1].signature)).collect();
        Self { iris: median(all.iter().map(|one| one.iris)), surround: median(all.iter().map(|one| one.surround)) }
    }

    /// Whether this keeps `share` of the `usual` likeness. The iris decides. Where it is too faint the surroundings
    /// do, and where they are too, only unbroken tracking is left.
    fn keeps(self, share: f32, usual: Self) -> bool {
        if usual.iris >= TELLING_LIKENESS {
            self.iris >= share * usual.iris
        } else {
            usual.surround.is_nan() || usual.surround < TELLING_LIKENESS || self.surround >= share * usual.surround
        }
    }

    /// Whether two frames show one eye, given that this is the usual likeness.
    fn links(self, one: &Measured, other: &Measured) -> bool {
        let resize = (one.iris_width_px() / other.iris_width_px()).ln().abs();
        resize <= MOST_RESIZE.0 + MOST_RESIZE.1 * (one.t_s - other.t_s).abs().min(0.25) as f32
            && Self::between(one.signature, other.signature).keeps(KEPT_BY_NEIGHBOURS, self)
    }
}
