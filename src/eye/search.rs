//! Finds the eye in a frame with no prior knowledge: Hough candidates, each put to the test at full resolution.

use super::hough::{self, Candidate, Scene};
use super::plane::{Plane, Window, window_around};
use super::{Iris, Pupil};
use crate::capture::Frame;
use crate::numeric::vectorised;

/// Frames with a shorter side hold no measurable eye.
const LEAST_SIDE: usize = 32;
/// Candidates refined in one search.
const MOST_CANDIDATES: usize = 8;
/// Below this merit a dark blob is not reported as a pupil.
const LEAST_MERIT: f32 = 0.12;
/// A pupil of this merit, or this support, needs no second look at a finer scale.
const SURE_MERIT: f32 = 0.45;
const SURE_SUPPORT: f32 = 0.7;

/// A blob less uneven than this has nothing darker inside it.
const EVEN: f32 = 0.2;
/// Smaller spots inside a blob are noise, or the ringing around a glint.
const LEAST_INNER_RADIUS_PX: f32 = 6.5;
/// Blobs with this share of the best one's merit are also checked for an iris.
const RIVAL_MERIT: f32 = 0.55;
/// The radius of the largest reflection removed before the search, in cells.
const REFLECTION_CELLS: usize = 3;

/// A pupil, and the iris around it where that can be seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Eye {
    /// The pupil.
    pub pupil: Pupil,
    /// The iris's outer boundary.
    pub iris: Option<Iris>,
}

impl Eye {
    /// The pupil's width over the iris's. Both are taken in one direction, so that neither distance nor the angle of
    /// view changes the ratio.
    pub fn dilation(&self) -> Option<f32> {
        self.iris.map(|iris| self.pupil.outline.extent(iris.axis()) / iris.outline.extent(iris.axis()))
    }
}

/// What a search of a frame found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    /// The clearest eye.
    pub eye: Eye,
    /// Whether a second eye is in the frame too.
    pub has_rival: bool,
}

/// Finds the eye in one frame.
pub fn locate(frame: &Frame) -> Option<Sighting> {
    locate_again(frame, None)
}

/// The same, knowing the radius of a pupil seen earlier. The slow search for tiny pupils is then left out where it
/// cannot help, as in every frame of a blink.
pub(super) fn locate_again(frame: &Frame, earlier_radius_px: Option<f32>) -> Option<Sighting> {
    if frame.width().min(frame.height()) < LEAST_SIDE {
        return None;
    }
    let scale = Plane::working_scale(frame);
    let whole = (0..frame.width(), 0..frame.height());
    let mut found = pupils(frame, &whole, scale, MOST_CANDIDATES);
    let may_be_tiny = earlier_radius_px.is_none_or(|radius| radius < (6 * scale) as f32);
    if scale > 2
        && may_be_tiny
        && found.first().is_none_or(|(pupil, merit)| *merit < SURE_MERIT && pupil.support < SURE_SUPPORT)
    {
        found.extend(pupils(frame, &whole, scale.div_ceil(2), MOST_CANDIDATES));
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
    }
    let &(best, best_merit) = found.first()?;
    let mut eyes = vec![eye_at(frame, best, best_merit)];
    // Among near equals, the blob with an iris around it is the pupil. Where the first has a plain one, only a second
    // eye is still worth looking for.
    let plain = eyes[0].0.iris.filter(|iris| iris.support > 0.85 && eyes[0].0.pupil.support >= SURE_SUPPORT);
    let is_rival = |(blob, merit): &&(Pupil, f32)| {
        *merit >= RIVAL_MERIT * best_merit && plain.is_none_or(|iris| iris.outline.reach(blob.outline.centre) > 1.0)
    };
    eyes.extend(found[1..].iter().take(2).filter(is_rival).map(|&(blob, merit)| eye_at(frame, blob, merit)));
    eyes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (eye, merit) = eyes[0];
    let has_rival = eyes[1..].iter().any(|(other, merit)| *merit >= SURE_MERIT && are_two_eyes(&eye, other));
    (merit >= LEAST_MERIT && eye.pupil.is_dark()).then_some(Sighting { eye, has_rival })
}

/// The eye whose pupil is `blob` or, where the blob turns out to be a dark iris, lies inside it.
fn eye_at(frame: &Frame, blob: Pupil, merit: f32) -> (Eye, f32) {
    let around = |pupil: Pupil, merit: f32| {
        let iris = Iris::search(frame, &pupil);
        (
            Eye { pupil, iris },
            merit
                * (0.7
                    + 0.4
                        * iris
                            .map_or(0.0, |iris| iris.support * (1.0 - 2.5 * iris.outline.reach(pupil.outline.centre)))),
        )
    };
    let outer = around(blob, merit);
    if blob.unevenness < EVEN || (blob.support > 0.65 && outer.0.iris.is_some_and(|iris| iris.support > 0.8)) {
        return outer;
    }
    darker_inside(frame, &blob).map_or(outer, |(pupil, own_merit)| around(pupil, own_merit.max(merit)))
}

/// A pupil within `blob`, searched for on the blob's own scale of size and grey.
fn darker_inside(frame: &Frame, blob: &Pupil) -> Option<(Pupil, f32)> {
    let circle = blob.outline.circle();
    let scale = (circle.r / 22.0).round().max(1.0) as usize;
    let window = window_around(frame, &blob.outline, scale);
    if window.0.len().min(window.1.len()) < 24 * scale {
        return None;
    }
    pupils(frame, &window, scale, 4).into_iter().find(|(pupil, _)| {
        let share = pupil.outline.radius() / circle.r;
        (0.1..0.8).contains(&share)
            && pupil.outline.radius() > LEAST_INNER_RADIUS_PX
            && blob.outline.reach(pupil.outline.centre) + share < 1.1
            && pupil.support >= 0.5
            && pupil.contrast >= 0.12 * blob.contrast
            && blob.grey - pupil.grey >= 0.5 * pupil.contrast
    })
}

fn are_two_eyes(one: &Eye, other: &Eye) -> bool {
    let (Some(one), Some(other)) = (one.iris, other.iris) else { return false };
    let (a, b) = (one.outline.radius(), other.outline.radius());
    one.outline.centre.distance(other.outline.centre) > a + b && a.max(b) < 2.0 * a.min(b)
}

/// The distinct pupils that a search at `scale` finds, with their merits, best first.
fn pupils(frame: &Frame, window: &Window, scale: usize, most: usize) -> Vec<(Pupil, f32)> {
    let (scene, candidates) = vectorised!({
        let mut plane = Plane::shrunk(frame, window, scale);
        plane.remove_reflections(REFLECTION_CELLS);
        let scene = Scene::of(&plane);
        (scene, hough::dark_circles(plane, scene))
    });
    let mut tried: Vec<Candidate> = Vec::new();
    let mut found: Vec<(Pupil, f32)> = Vec::new();
    for candidate in candidates {
        let known = tried.iter().map(|tried| tried.outline).chain(found.iter().map(|(pupil, _)| pupil.outline));
        if { known }.any(|outline| is_same(&outline, &candidate.outline)) {
            continue;
        }
        tried.push(candidate);
        if let Some(pupil) = Pupil::refine(frame, candidate.outline)
            && !found.iter().any(|(known, _)| is_same(&known.outline, &pupil.outline) && known.support >= pupil.support)
        {
            found.push((pupil, merit(&pupil, scene)));
        }
        if tried.len() == most {
            break;
        }
    }
    // A blob that takes in something darker than itself is part iris.
    let blobs = found.clone();
    for (blob, merit) in &mut found {
        let within = blobs
            .iter()
            .filter(|(other, merit)| *merit > LEAST_MERIT && blob.outline.reach(other.outline.centre) < 1.0);
        let paler = within.map(|(other, _)| (blob.grey - other.grey) / other.contrast).fold(0.0, f32::max);
        *merit /= 1.0 + paler.min(1.0);
    }
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    found
}

fn is_same(one: &super::Ellipse, other: &super::Ellipse) -> bool {
    let radius = one.radius().max(other.radius());
    one.centre.distance(other.centre) < 0.3 * radius && (one.radius() - other.radius()).abs() < 0.15 * radius
}

/// How much a blob looks like a pupil, from 0 to 1: bounded all round, dark, even inside, sharp and not a speck.
fn merit(pupil: &Pupil, scene: Scene) -> f32 {
    let saturating = |value: f32, half: f32| value * value / (value * value + half * half);
    pupil.support
        * (0.3 + 0.7 * scene.darkness(pupil.grey))
        * saturating(pupil.contrast / scene.range(), 0.08)
        * saturating(pupil.outline.radius(), 6.0)
        * (1.0 - saturating(pupil.unevenness, 0.45))
        * (1.0 - saturating(pupil.edge_width, 1.2))
}
