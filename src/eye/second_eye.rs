//! Whether a second eye is in view. A backend that matched it would match an eye that was never judged.
//!
//! Searching a frame costs ten times as much as tracking it. So a frame is searched only when its thumbnail shows that
//! the surroundings have changed.

use super::search::plain_eyes;
use super::{Ellipse, Iris, Pupil, Thumbnail};
use crate::capture::Frame;

/// A sample has changed if it differs by this share of its grey, and this many greys more, once exposure is allowed for.
const CHANGED_SHARE: f32 = 0.15;
const CHANGED_GREYS: f32 = 8.0;
/// An eye that is large enough to match changes at least this many samples as it comes into view.
const LEAST_CHANGED: usize = 8;
/// The eye's own lids move within this many iris radii of its centre, and no other eye can be there.
const OWN_REACH: f32 = 1.3;
/// A scene that keeps changing is searched once in this many frames.
const FRAMES_BETWEEN_SEARCHES: u32 = 6;
/// A second eye has an iris with this much support, and this much with its pupil's added: a faint limbus counts only
/// around a very clear pupil. Its iris is at least this share of the first one's size. Nostrils have none.
const LEAST_IRIS_SUPPORT: f32 = 0.2;
const LEAST_JOINT_SUPPORT: f32 = 1.05;
const LEAST_SIZE_SHARE: f32 = 0.25;

/// Whether a frame holds a second eye.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecondEye {
    /// None was found, in this frame or in an earlier one that looks the same.
    Absent,
    /// The scene has changed since it was last searched. A later frame will be.
    Unchecked,
    /// A second eye is in view.
    InView,
}

/// Watches the surroundings of one eye through a sequence.
#[derive(Clone, Debug, Default)]
pub struct SecondEyeDetector {
    /// The last search: the frame's thumbnail, and what was found.
    searched: Option<(Thumbnail, SecondEye)>,
    frames_since_search: u32,
}

impl SecondEyeDetector {
    /// Whether the next frame holds an eye besides `iris`.
    pub(crate) fn check(&mut self, frame: &Frame, thumbnail: &Thumbnail, iris: &Iris) -> SecondEye {
        let own = iris.outline.scaled(OWN_REACH);
        self.frames_since_search += 1;
        match &self.searched {
            Some((earlier, found)) if !has_changed(frame, &own, earlier, thumbnail) => *found,
            Some(_) if self.frames_since_search < FRAMES_BETWEEN_SEARCHES => SecondEye::Unchecked,
            _ => {
                let found = SecondEye::search(frame, iris);
                (self.searched, self.frames_since_search) = (Some((thumbnail.clone(), found)), 0);
                found
            }
        }
    }
}

impl SecondEye {
    /// Searches `frame` for an eye besides `iris`. It is held to its own size and contrast, not to the first one's.
    pub fn search(frame: &Frame, iris: &Iris) -> Self {
        let is_second_eye = |(other, pupil): (Iris, Pupil)| {
            let (radius, own_radius) = (other.outline.radius(), iris.outline.radius());
            other.support >= LEAST_IRIS_SUPPORT
                && other.support + pupil.support >= LEAST_JOINT_SUPPORT
                && radius >= LEAST_SIZE_SHARE * own_radius
                && other.outline.centre.distance(iris.outline.centre) > own_radius + radius / 2.0
        };
        let mut eyes = plain_eyes(frame, Some(iris.outline));
        if eyes.any(|eye| eye.iris.is_some_and(|other| is_second_eye((other, eye.pupil)))) {
            Self::InView
        } else {
            Self::Absent
        }
    }
}

/// Whether the scene outside `own` differs between two thumbnails by more than exposure.
fn has_changed(frame: &Frame, own: &Ellipse, earlier: &Thumbnail, now: &Thumbnail) -> bool {
    let total =
        |thumbnail: &Thumbnail| thumbnail.greys().iter().map(|&grey| u32::from(grey)).sum::<u32>().max(1) as f32;
    let gain = total(now) / total(earlier);
    let is_changed = |&(index, (&before, &after)): &(usize, (&u8, &u8))| {
        let (expected, found) = ((gain * f32::from(before)).min(255.0), f32::from(after));
        (found - expected).abs() > CHANGED_SHARE * expected + CHANGED_GREYS
            && own.reach(Thumbnail::position(frame, index)) > 1.0
    };
    earlier.greys().iter().zip(now.greys()).enumerate().filter(is_changed).nth(LEAST_CHANGED - 1).is_some()
}
