//! Follows one eye from frame to frame, and searches again when the evidence for it fades.

use super::plane::window_around;
use super::search::locate_again;
use super::{Eye, Iris, Pupil};
use crate::capture::Frame;

/// A pupil with less support than this may have drifted onto something else, so the frame is searched.
const LOST_SUPPORT: f32 = 0.42;
/// A track with less support than this, or with no iris, is checked by a search now and then.
const SURE_SUPPORT: f32 = 0.65;
/// Doubtful frames between such checks.
const DOUBTFUL_FRAMES: u32 = 12;
/// A tracked blob that is this uneven inside is an iris or a shadow.
const MOST_UNEVENNESS: f32 = 0.8;
/// The iris's offset from the pupil keeps this share each frame, so that it cannot drift where only one arc holds it.
const OFFSET_KEPT: f32 = 0.95;
/// Each search that confirms the limbus doubles the frames until the next, up to this many.
const MOST_FRAMES_UNSEARCHED: u32 = 16;
/// Rings whose radii differ by less than this share are the same limbus.
const SAME_RING: f32 = 0.06;
/// The track moves to another ring once the searches that prefer it have scored this much. Each scores the support
/// that the other ring has more, and the second figure for being the search's choice.
const SCORE_TO_MOVE: f32 = 0.3;
const CHOICE_SCORE: f32 = 0.12;

/// Measures the frames of one sequence, in order. The result for a frame depends only on the frames so far.
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    /// The last pupil seen, however long ago: after a blink the eye is usually where it was.
    pupil: Option<Pupil>,
    /// The last iris seen, with the pupil that it was around.
    iris: Option<(Iris, Pupil)>,
    doubtful_frames: u32,
    limbus: LimbusChecks,
}

/// Puts the followed limbus to a fresh search, often at first and then seldom, so that a wrong start does not last.
#[derive(Clone, Debug, Default)]
struct LimbusChecks {
    frames_between: u32,
    frames_left: u32,
    /// What the latest searches in a row have scored for another ring.
    score_against: f32,
}

impl LimbusChecks {
    /// The ring to go on with. One search seldom moves the track, since a lid or a glint can mislead it.
    fn choose(&mut self, followed: Option<Iris>, found: Option<Iris>) -> Option<Iris> {
        let Some(followed) = followed else {
            *self = Self::default();
            return found;
        };
        let is_other = |found: &Iris| {
            let ratio = found.outline.radius() / followed.outline.radius();
            (ratio - 1.0).abs() > SAME_RING || found.is_sideways != followed.is_sideways
        };
        let score = |other: &Iris| (other.support - followed.support + CHOICE_SCORE).max(0.0);
        let other = found.filter(is_other).filter(|other| score(other) > 0.0 || is_plain_around(other, &followed));
        let score_against = other.map_or(0.0, |other| self.score_against + score(&other).max(CHOICE_SCORE / 2.0));
        let frames_between =
            if other.is_some() { 0 } else { (2 * self.frames_between + 1).min(MOST_FRAMES_UNSEARCHED) };
        *self = Self { frames_between, frames_left: frames_between, score_against };
        if score_against < SCORE_TO_MOVE {
            return Some(followed);
        }
        self.score_against = 0.0;
        other
    }

    fn is_due(&mut self) -> bool {
        let is_due = self.frames_left == 0;
        self.frames_left = self.frames_left.saturating_sub(1);
        is_due
    }
}

/// Whether `outer` encloses `inner` as a limbus does a lens's opening. The search prefers it with less support.
fn is_plain_around(outer: &Iris, inner: &Iris) -> bool {
    outer.outline.radius() > 1.25 * inner.outline.radius() && outer.support >= 0.5
}

impl Tracker {
    /// The eye in the next frame.
    pub fn track(&mut self, frame: &Frame) -> Option<Eye> {
        let followed = self.follow(frame);
        let is_sure = followed.is_some_and(|eye| eye.pupil.support >= SURE_SUPPORT && eye.iris.is_some());
        self.doubtful_frames = if is_sure { 0 } else { self.doubtful_frames + 1 };
        let eye = match followed {
            Some(_) if self.doubtful_frames < DOUBTFUL_FRAMES => followed,
            _ => {
                self.doubtful_frames = 0;
                self.search(frame, followed)
            }
        }?;
        if eye.pupil.support >= LOST_SUPPORT {
            self.pupil = Some(eye.pupil);
            self.iris = eye.iris.map(|iris| (iris, eye.pupil)).or(self.iris);
        }
        Some(eye)
    }

    /// The last iris that was seen, carried along to `pupil` but not measured there.
    pub fn carried_iris(&self, pupil: &Pupil) -> Option<Iris> {
        let (iris, earlier) = self.iris?;
        let offset = (iris.outline.centre - earlier.outline.centre) * OFFSET_KEPT;
        Some(Iris { outline: iris.outline.moved_to(pupil.outline.centre + offset), ..iris })
    }

    fn follow(&mut self, frame: &Frame) -> Option<Eye> {
        if frame.width().min(frame.height()) < 2 {
            return None;
        }
        self.iris.into_iter().for_each(|(iris, _)| warm(frame, &iris));
        let pupil = Pupil::refine(frame, self.pupil?.outline)?;
        if pupil.support < LOST_SUPPORT || pupil.unevenness > MOST_UNEVENNESS || !pupil.is_dark() {
            return None;
        }
        let followed = self.follow_iris(frame, &pupil);
        let iris = match self.limbus.is_due() || followed.is_none() {
            true => self.limbus.choose(followed, Iris::search(frame, &pupil)),
            false => followed,
        };
        Some(Eye { pupil, iris })
    }

    /// The last iris, measured afresh around `pupil`.
    fn follow_iris(&self, frame: &Frame, pupil: &Pupil) -> Option<Iris> {
        self.carried_iris(pupil)?.refine(frame, pupil)
    }

    fn search(&mut self, frame: &Frame, followed: Option<Eye>) -> Option<Eye> {
        let Some(Eye { pupil: other, iris }) = locate_again(frame, self.pupil.map(|pupil| pupil.outline.radius()))
        else {
            return followed;
        };
        // A search that lands on the same pupil, or on the paler iris around it, has nothing better to offer.
        let holds = |eye: &Eye| {
            let is_same =
                eye.pupil.outline.reach(other.outline.centre) < 1.0 && other.support < eye.pupil.support + 0.1;
            is_same
                || (eye.iris.is_some()
                    && other.outline.reach(eye.pupil.outline.centre) < 1.0
                    && eye.pupil.grey < other.grey - 0.3 * eye.pupil.contrast)
        };
        followed
            .filter(holds)
            .or_else(|| Some(Eye { pupil: other, iris: self.limbus.choose(self.follow_iris(frame, &other), iris) }))
    }
}

/// Brings the eye into the processor's cache in order. Rays that met it cold would wait on memory at every sample,
/// which takes three times as long as all their arithmetic. A very large eye is sampled too sparsely to gain.
fn warm(frame: &Frame, iris: &Iris) {
    const CACHE_LINE: usize = 64;
    let (mut columns, mut rows) = window_around(frame, &iris.outline.scaled(1.3), 1);
    // The open arcs, and any pupil that can be tracked, stay this far from the lids.
    let between_lids = window_around(frame, &iris.outline.scaled(0.85), 1);
    if iris.is_sideways {
        columns = between_lids.0
    } else {
        rows = between_lids.1
    }
    if columns.len() * rows.len() <= 1 << 19 {
        let line_starts = |y| frame.row(y)[columns.clone()].chunks(CACHE_LINE).fold(0, |any, line| any | line[0]);
        std::hint::black_box(rows.fold(0, |any, y| any | line_starts(y) | frame.row(y)[columns.end - 1]));
    }
}
