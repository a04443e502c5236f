//! Follows one eye from frame to frame, and searches again when the evidence for it fades.

use super::plane::window_around;
use super::search::locate_again;
use super::{Eye, Iris, Pupil, Sighting};
use crate::capture::Frame;

/// A pupil with less support than this may have drifted onto something else, so the frame is searched.
const LOST_SUPPORT: f32 = 0.42;
/// A track with less support than this, or with no iris, is checked by a search now and then.
const SURE_SUPPORT: f32 = 0.65;
/// Doubtful frames between such checks.
const DOUBTFUL_FRAMES: u32 = 12;
/// An iris with less support than this may be a ring of texture, so it is searched for again every few frames.
const SURE_IRIS_SUPPORT: f32 = 0.85;
const DOUBTFUL_IRISES: u32 = 3;
/// Each search that confirms it doubles the wait for the next, up to this many times.
const MOST_CONFIRMATIONS: u32 = 4;
/// A tracked blob that is this uneven inside is an iris or a shadow.
const MOST_UNEVENNESS: f32 = 0.8;

/// Measures the frames of one sequence, in order. The result for a frame depends only on the frames so far.
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    /// The last pupil seen, however long ago: after a blink the eye is usually where it was.
    pupil: Option<Pupil>,
    /// The last iris seen, with the pupil that it was around.
    iris: Option<(Iris, Pupil)>,
    doubtful_frames: u32,
    doubtful_irises: u32,
    confirmations: u32,
}

impl Tracker {
    /// The eye in the next frame.
    pub fn track(&mut self, frame: &Frame) -> Option<Sighting> {
        let followed = self.follow(frame).map(|eye| Sighting { eye, has_rival: false });
        let is_sure = followed.is_some_and(|seen| seen.eye.pupil.support >= SURE_SUPPORT && seen.eye.iris.is_some());
        self.doubtful_frames = if is_sure { 0 } else { self.doubtful_frames + 1 };
        let seen = match followed {
            Some(_) if self.doubtful_frames < DOUBTFUL_FRAMES => followed,
            _ => {
                (self.doubtful_frames, self.confirmations) = (0, 0);
                self.search(frame, followed)
            }
        }?;
        if seen.eye.pupil.support >= LOST_SUPPORT {
            self.pupil = Some(seen.eye.pupil);
            self.iris = seen.eye.iris.map(|iris| (iris, seen.eye.pupil)).or(self.iris);
        }
        Some(seen)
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
        self.doubtful_irises += u32::from(followed.is_some_and(|iris| iris.support < SURE_IRIS_SUPPORT));
        if followed.is_some() && self.doubtful_irises < DOUBTFUL_IRISES << self.confirmations {
            return Some(Eye { pupil, iris: followed });
        }
        self.doubtful_irises = 0;
        let iris = clearer(followed, Iris::search(frame, &pupil));
        self.confirmations =
            if followed.is_some() && iris == followed { (self.confirmations + 1).min(MOST_CONFIRMATIONS) } else { 0 };
        Some(Eye { pupil, iris })
    }

    /// The last iris, carried along with the pupil and measured afresh.
    fn follow_iris(&self, frame: &Frame, pupil: &Pupil) -> Option<Iris> {
        let (iris, earlier) = self.iris?;
        // The offset fades, so that it cannot drift where only one arc holds it.
        let offset = (iris.outline.centre - earlier.outline.centre) * 0.95;
        Iris { outline: iris.outline.moved_to(pupil.outline.centre + offset), ..iris }.refine(frame, pupil)
    }

    fn search(&self, frame: &Frame, followed: Option<Sighting>) -> Option<Sighting> {
        let Some(mut found) = locate_again(frame, self.pupil.map(|pupil| pupil.outline.radius())) else {
            return followed;
        };
        let other = found.eye.pupil;
        // A search that lands on the same pupil, or on the paler iris around it, has nothing better to offer.
        let holds = |eye: Eye| {
            let is_same =
                eye.pupil.outline.reach(other.outline.centre) < 1.0 && other.support < eye.pupil.support + 0.1;
            is_same
                || (eye.iris.is_some()
                    && other.outline.reach(eye.pupil.outline.centre) < 1.0
                    && eye.pupil.grey < other.grey - 0.3 * eye.pupil.contrast)
        };
        if let Some(followed) = followed
            && (found.has_rival || holds(followed.eye))
        {
            return Some(Sighting { has_rival: found.has_rival, ..followed });
        }
        found.eye.iris = clearer(self.follow_iris(frame, &found.eye.pupil), found.eye.iris);
        Some(found)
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

/// Keeps to the edge of the limbus that is being followed, unless a search found a plainly clearer one.
/// The axis never changes in mid-track, since every measure of the eye is taken along it.
fn clearer(followed: Option<Iris>, found: Option<Iris>) -> Option<Iris> {
    found
        .filter(|found| {
            followed.is_none_or(|followed| {
                found.is_sideways == followed.is_sideways && found.support > followed.support + 0.15
            })
        })
        .or(followed)
}
