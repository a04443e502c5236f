//! Follows one eye from frame to frame, and searches again when the evidence for it fades.

use super::limbus_checks::LimbusChecks;
use super::plane::window_around;
use super::search::locate_again;
use super::{Eye, Iris, Pupil};
use crate::capture::Frame;

/// A pupil with less support than this may have drifted onto something else, so the frame is searched.
const LOST_SUPPORT: f32 = 0.42;
/// A track with less support than this, or with no iris, is checked by a search now and then.
const SURE_SUPPORT: f32 = 0.65;
/// Doubtful frames until the first such check. Each check that finds nothing better doubles that, up to the second figure.
const LEAST_DOUBTFUL_FRAMES: u32 = 12;
const MOST_DOUBTFUL_FRAMES: u32 = 48;
/// The first check comes this soon for a blob that has strayed, since the eye may open again at any moment.
const LEAST_STRAYED_FRAMES: u32 = 3;
/// A tracked blob that is this uneven inside is an iris or a shadow.
const MOST_UNEVENNESS: f32 = 0.8;
/// The iris's offset from the pupil keeps this share each frame, so that it cannot drift where only one arc holds it.
const OFFSET_KEPT: f32 = 0.95;
/// A search that lands on the followed pupil replaces it only with this much more support.
const LEAD_TO_REPLACE: f32 = 0.1;
/// A blob around the followed pupil is its iris if it is paler by this share of the pupil's contrast.
const PALER_SHARE: f32 = 0.3;
/// The rays reach this many iris radii along the open arcs, and this many towards the lids.
const ARCS_REACH: f32 = 1.3;
const LIDS_REACH: f32 = 0.85;
/// An eye of more pixels than this is sampled too sparsely to gain from being read in order first.
const MOST_PREFETCHED_PIXELS: usize = 1 << 19;

/// Measures the frames of one sequence, in order. The result for a frame depends only on the frames so far.
///
/// ```
/// use irislive::eye::Tracker;
/// use irislive::simulate::{Behaviour, Recording};
///
/// let (recording, mut tracker) = (Recording::new(Behaviour::Live, 1), Tracker::default());
/// let [dark, lit] = [10, 25].map(|index| tracker.track(&recording.frame(index)).expect("the eye is open"));
/// assert!(lit.pupil.outline.radius() < dark.pupil.outline.radius());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    /// The last pupil seen, however long ago: after a blink the eye is usually where it was.
    pupil: Option<Pupil>,
    /// The last iris seen, with the pupil that it was around.
    iris: Option<(Iris, Pupil)>,
    /// The frames in a row with a doubtful track since it was last checked, and the checks in a row that confirmed it.
    doubtful_frames: u32,
    doubtful_checks: u32,
    limbus: LimbusChecks,
}

impl Tracker {
    /// The eye in the next frame.
    pub fn track(&mut self, frame: &Frame) -> Option<Eye> {
        let followed = self.follow(frame);
        let is_sure = followed.is_some_and(|eye| eye.pupil.support >= SURE_SUPPORT && eye.iris.is_some());
        if is_sure {
            (self.doubtful_frames, self.doubtful_checks) = (0, 0);
        } else {
            self.doubtful_frames += 1;
        }
        let has_strayed = followed.is_some_and(|eye| self.has_strayed(&eye));
        let least_frames = if has_strayed { LEAST_STRAYED_FRAMES } else { LEAST_DOUBTFUL_FRAMES };
        let frames_between_checks = (least_frames << self.doubtful_checks).min(MOST_DOUBTFUL_FRAMES);
        let eye = match followed {
            Some(_) if self.doubtful_frames < frames_between_checks => followed,
            _ => {
                let found = self.search(frame, followed);
                let is_confirmed = followed.is_some() && found == followed;
                let may_double = frames_between_checks < MOST_DOUBTFUL_FRAMES;
                self.doubtful_checks = if is_confirmed { self.doubtful_checks + u32::from(may_double) } else { 0 };
                self.doubtful_frames = 0;
                found
            }
        }?;
        if eye.pupil.support >= LOST_SUPPORT {
            self.pupil = Some(eye.pupil);
            self.iris = eye.iris.map(|iris| (iris, eye.pupil)).or(self.iris);
        }
        Some(eye)
    }

    /// Whether `eye` has no iris, and lies outside the last that was seen. A clump of lashes does during a blink.
    fn has_strayed(&self, eye: &Eye) -> bool {
        eye.iris.is_none() && self.iris.is_some_and(|(iris, _)| iris.outline.reach(eye.pupil.outline.centre) > 1.0)
    }

    /// The iris of `eye` or, where its frame does not show one, the last that was seen if it can be the same.
    pub(crate) fn iris_of(&self, eye: &Eye) -> Option<Iris> {
        let may_be_same = |iris: &Iris| iris.encloses(&eye.pupil) && !self.has_strayed(eye);
        eye.iris.or_else(|| self.carried_iris(&eye.pupil).filter(may_be_same))
    }

    /// The last iris that was seen, carried along to `pupil` but not measured there.
    fn carried_iris(&self, pupil: &Pupil) -> Option<Iris> {
        let (iris, earlier) = self.iris?;
        let offset = (iris.outline.centre - earlier.outline.centre) * OFFSET_KEPT;
        Some(Iris { outline: iris.outline.moved_to(pupil.outline.centre + offset), ..iris })
    }

    fn follow(&mut self, frame: &Frame) -> Option<Eye> {
        if frame.width().min(frame.height()) < 2 {
            return None;
        }
        self.iris.into_iter().for_each(|(iris, _)| prefetch(frame, &iris));
        let pupil = Pupil::refine(frame, self.pupil?.outline)?;
        if pupil.support < LOST_SUPPORT || pupil.unevenness > MOST_UNEVENNESS || !pupil.is_dark() {
            return None;
        }
        let followed = self.follow_iris(frame, &pupil);
        Some(Eye { pupil, iris: self.limbus.next(followed, || Iris::search(frame, &pupil)) })
    }

    /// The last iris, measured afresh around `pupil`.
    fn follow_iris(&self, frame: &Frame, pupil: &Pupil) -> Option<Iris> {
        self.carried_iris(pupil)?.refine(frame, pupil)
    }

    fn search(&mut self, frame: &Frame, followed: Option<Eye>) -> Option<Eye> {
        // A speck on a closing lid may have been taken for the pupil, but it had no iris around it.
        let earlier = self.iris.map(|(_, pupil)| pupil).or(self.pupil);
        let Some(Eye { pupil: other, iris }) = locate_again(frame, earlier.map(|pupil| pupil.outline.radius())) else {
            return followed;
        };
        // A search that lands on the same pupil, or on the paler iris around it, has nothing better to offer.
        let holds = |eye: &Eye| {
            let is_same = eye.pupil.outline.reach(other.outline.centre) < 1.0
                && other.support < eye.pupil.support + LEAD_TO_REPLACE;
            is_same
                || (eye.iris.is_some()
                    && other.outline.reach(eye.pupil.outline.centre) < 1.0
                    && eye.pupil.grey < other.grey - PALER_SHARE * eye.pupil.contrast)
        };
        followed
            .filter(holds)
            .or_else(|| Some(Eye { pupil: other, iris: self.limbus.choose(self.follow_iris(frame, &other), iris) }))
    }
}

/// Brings the eye into the processor's cache in order. Rays that met it cold would wait on memory at every sample,
/// which takes three times as long as all their arithmetic.
fn prefetch(frame: &Frame, iris: &Iris) {
    const CACHE_LINE: usize = 64;
    let (mut columns, mut rows) = window_around(frame, &iris.outline.scaled(ARCS_REACH), 1);
    let between_lids = window_around(frame, &iris.outline.scaled(LIDS_REACH), 1);
    if iris.is_sideways {
        columns = between_lids.0
    } else {
        rows = between_lids.1
    }
    if columns.len() * rows.len() <= MOST_PREFETCHED_PIXELS {
        let line_starts = |y| frame.row(y)[columns.clone()].chunks(CACHE_LINE).fold(0, |any, line| any | line[0]);
        std::hint::black_box(rows.fold(0, |any, y| any | line_starts(y) | frame.row(y)[columns.end - 1]));
    }
}
