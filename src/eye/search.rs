//! Finds the eye in a frame with no prior knowledge: Hough candidates, each put to the test at full resolution.

use super::hough::{self, Candidate, Scene, Wanted};
use super::plane::{Plane, Window, window_around};
use super::{Ellipse, Iris, Pupil};
use crate::capture::Frame;
use crate::numeric::vectorised;

/// Frames with a shorter side hold no measurable eye.
const LEAST_SIDE: usize = 32;
/// Candidates refined in one search.
const MOST_CANDIDATES: usize = 8;
/// Below this merit a dark blob is not reported as a pupil.
const LEAST_MERIT: f32 = 0.12;
/// Below this it may be a clump of lashes on a closed lid, and no iris is reported around it.
const LEAST_MERIT_WITH_IRIS: f32 = 0.17;
/// A pupil of this merit, or this support, needs no second look at a finer scale.
const SURE_MERIT: f32 = 0.45;
const SURE_SUPPORT: f32 = 0.7;

/// A blob keeps this share of its merit with no iris around it, and gains this share with a perfect one.
const MERIT_WITHOUT_IRIS: f32 = 0.7;
const MERIT_OF_IRIS: f32 = 0.4;
/// An iris adds nothing where the blob lies one over this of the way to its edge.
const OFF_CENTRE_COST: f32 = 2.5;
/// A blob less uneven than this has nothing darker inside it.
const EVEN: f32 = 0.2;
/// Smaller spots inside a blob are noise, or the ringing around a glint.
const LEAST_INNER_RADIUS_PX: f32 = 6.5;
/// Blobs with this share of the best one's merit are also checked for an iris.
const RIVAL_MERIT: f32 = 0.55;
/// A pupil is plain with this much support and at this size. Clumps of lashes, crypts and noise are not.
const PLAIN_SUPPORT: f32 = 0.6;
const LEAST_PLAIN_RADIUS_PX: f32 = 9.0;
/// Candidates refined in a search for plain ones.
const MOST_PLAIN_CANDIDATES: usize = 8;
/// The radius of the largest reflection removed before the search, in cells.
const REFLECTION_CELLS: usize = 3;

/// A pupil of fewer cells than this in radius needs the finer search. That is possible from this scale up.
const TINY_RADIUS_CELLS: usize = 6;
const LEAST_HALVED_SCALE: usize = 3;
/// How many of the best blob's near equals are checked for an iris.
const MOST_RIVALS: usize = 2;
/// A blob with this much support and a sure iris around it is the pupil, however uneven it is.
const UNEVEN_PUPIL_SUPPORT: f32 = 0.65;
/// Two outlines are of one blob if their centres and their radii differ by less than these shares of the radius.
const SAME_CENTRE: f32 = 0.3;
const SAME_RADIUS: f32 = 0.15;

/// A blob is searched for a pupil at this radius in cells, in a window of at least this many, among this many circles.
const BLOB_RADIUS_CELLS: f32 = 22.0;
const LEAST_WINDOW_CELLS: usize = 24;
const MOST_INNER_CANDIDATES: usize = 4;
/// That pupil has a pupil's usual share of its iris, and lies within this share of the blob's radius.
const INNER_DILATIONS: std::ops::Range<f32> = 0.1..0.8;
const MOST_INNER_REACH: f32 = 1.1;
/// It has this much support, and this share of the blob's contrast. It is darker by this share of its own.
const LEAST_INNER_SUPPORT: f32 = 0.5;
const LEAST_INNER_CONTRAST: f32 = 0.12;
const LEAST_INNER_DARKNESS: f32 = 0.5;

/// A blob as pale as the scene keeps this share of its merit.
const PALE_MERIT: f32 = 0.3;
/// A blob keeps half of its merit at each of these: its contrast over the scene's range, its radius, its unevenness,
/// and its edge's width over its radius. They were set on the stills of eye trackers.
const HALF_MERIT_CONTRAST: f32 = 0.08;
const HALF_MERIT_RADIUS_PX: f32 = 6.0;
const HALF_MERIT_UNEVENNESS: f32 = 0.45;
const HALF_MERIT_EDGE_WIDTH: f32 = 1.2;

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

/// Finds the clearest eye in one frame. A [`Tracker`](super::Tracker) is ten times as fast on the frames of a sequence.
///
/// ```
/// use irislive::simulate::{Behaviour, Recording};
///
/// let eye = irislive::eye::locate(&Recording::new(Behaviour::Live, 1).frame(0)).expect("the frame shows an eye");
/// assert!((0.2..0.7).contains(&eye.dilation().expect("its iris is open")));
/// ```
pub fn locate(frame: &Frame) -> Option<Eye> {
    locate_again(frame, None)
}

/// The same, knowing the radius of a pupil seen earlier. The slow search for tiny pupils is then left out where it
/// cannot help, as in every frame of a blink.
pub(super) fn locate_again(frame: &Frame, earlier_radius_px: Option<f32>) -> Option<Eye> {
    if frame.width().min(frame.height()) < LEAST_SIDE {
        return None;
    }
    let darkest = darkest_eye(frame, earlier_radius_px);
    // Shadows can be darker than the pupil, as behind a lens that vignettes. Once an eye has been seen, it is known
    // not to be so, and this search is left out too.
    let is_settled = darkest.is_some_and(|eye| eye.iris.is_some())
        || earlier_radius_px.is_some_and(|radius| radius >= LEAST_PLAIN_RADIUS_PX);
    let is_sure = |eye: &Eye| eye.pupil.is_dark() && eye.iris.is_some_and(|iris| iris.is_sure());
    if is_settled { darkest } else { plain_eyes(frame, None).find(is_sure).or(darkest) }
}

/// The eyes outside `known` that are plain by their own size and contrast, however pale they are beside the scene.
pub(super) fn plain_eyes(frame: &Frame, known: Option<Ellipse>) -> impl Iterator<Item = Eye> {
    let whole = (0..frame.width(), 0..frame.height());
    let mut distinct: Vec<Ellipse> = Vec::new();
    for candidate in candidates(frame, &whole, Plane::working_scale(frame), Wanted::Outside(known)).1 {
        if distinct.len() < MOST_PLAIN_CANDIDATES && !distinct.iter().any(|seen| is_same(seen, &candidate.outline)) {
            distinct.push(candidate.outline);
        }
    }
    let blobs = distinct.into_iter().filter_map(|outline| Pupil::refine(frame, outline));
    let is_plain = |pupil: &Pupil| pupil.support >= PLAIN_SUPPORT && pupil.outline.radius() >= LEAST_PLAIN_RADIUS_PX;
    blobs.filter(is_plain).map(|blob| eye_at(frame, blob, 1.0).0).filter(move |eye| is_plain(&eye.pupil))
}

/// The eye whose pupil is the darkest round thing in the frame.
fn darkest_eye(frame: &Frame, earlier_radius_px: Option<f32>) -> Option<Eye> {
    let scale = Plane::working_scale(frame);
    let whole = (0..frame.width(), 0..frame.height());
    let mut found = pupils(frame, &whole, scale, MOST_CANDIDATES);
    let may_be_tiny = earlier_radius_px.is_none_or(|radius| radius < (TINY_RADIUS_CELLS * scale) as f32);
    if scale >= LEAST_HALVED_SCALE
        && may_be_tiny
        && found.first().is_none_or(|(pupil, merit)| *merit < SURE_MERIT && pupil.support < SURE_SUPPORT)
    {
        found.extend(pupils(frame, &whole, scale.div_ceil(2), MOST_CANDIDATES));
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
    }
    let &(best, best_merit) = found.first()?;
    let mut eyes = vec![eye_at(frame, best, best_merit)];
    // Among near equals, the blob with an iris around it is the pupil.
    if !(eyes[0].0.pupil.support >= SURE_SUPPORT && eyes[0].0.iris.is_some_and(|iris| iris.is_sure())) {
        let near_equals = found[1..].iter().take(MOST_RIVALS).filter(|(_, merit)| *merit >= RIVAL_MERIT * best_merit);
        eyes.extend(near_equals.map(|&(blob, merit)| eye_at(frame, blob, merit)));
    }
    eyes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (eye, merit) = eyes[0];
    let iris = eye.iris.filter(|_| merit >= LEAST_MERIT_WITH_IRIS);
    (merit >= LEAST_MERIT && eye.pupil.is_dark()).then_some(Eye { iris, ..eye })
}

/// The eye whose pupil is `blob` or, where the blob turns out to be a dark iris, lies inside it.
fn eye_at(frame: &Frame, blob: Pupil, merit: f32) -> (Eye, f32) {
    let around = |pupil: Pupil, merit: f32| {
        let iris = Iris::search(frame, &pupil);
        let ring =
            iris.map_or(0.0, |iris| iris.support * (1.0 - OFF_CENTRE_COST * iris.outline.reach(pupil.outline.centre)));
        (Eye { pupil, iris }, merit * (MERIT_WITHOUT_IRIS + MERIT_OF_IRIS * ring))
    };
    let outer = around(blob, merit);
    if blob.unevenness < EVEN
        || (blob.support > UNEVEN_PUPIL_SUPPORT && outer.0.iris.is_some_and(|iris| iris.is_sure()))
    {
        return outer;
    }
    darker_inside(frame, &blob).map_or(outer, |(pupil, own_merit)| around(pupil, own_merit.max(merit)))
}

/// A pupil within `blob`, searched for on the blob's own scale of size and grey.
fn darker_inside(frame: &Frame, blob: &Pupil) -> Option<(Pupil, f32)> {
    let circle = blob.outline.circle();
    let scale = (circle.r / BLOB_RADIUS_CELLS).round().max(1.0) as usize;
    let window = window_around(frame, &blob.outline, scale);
    if window.0.len().min(window.1.len()) < LEAST_WINDOW_CELLS * scale {
        return None;
    }
    pupils(frame, &window, scale, MOST_INNER_CANDIDATES).into_iter().find(|(pupil, _)| {
        let share = pupil.outline.radius() / circle.r;
        INNER_DILATIONS.contains(&share)
            && pupil.outline.radius() > LEAST_INNER_RADIUS_PX
            && blob.outline.reach(pupil.outline.centre) + share < MOST_INNER_REACH
            && pupil.support >= LEAST_INNER_SUPPORT
            && pupil.contrast >= LEAST_INNER_CONTRAST * blob.contrast
            && blob.grey - pupil.grey >= LEAST_INNER_DARKNESS * pupil.contrast
    })
}

/// The dark circles in `window` at `scale`, best first, and the greys of that scene.
fn candidates(frame: &Frame, window: &Window, scale: usize, wanted: Wanted) -> (Scene, Vec<Candidate>) {
    vectorised!({
        let mut plane = Plane::shrunk(frame, window, scale);
        plane.remove_reflections(REFLECTION_CELLS);
        let scene = Scene::of(&plane);
        (scene, hough::dark_circles(plane, scene, wanted))
    })
}

/// The distinct pupils that a search at `scale` finds, with their merits, best first.
fn pupils(frame: &Frame, window: &Window, scale: usize, most: usize) -> Vec<(Pupil, f32)> {
    let (scene, candidates) = candidates(frame, window, scale, Wanted::Darkest);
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

fn is_same(one: &Ellipse, other: &Ellipse) -> bool {
    let radius = one.radius().max(other.radius());
    one.centre.distance(other.centre) < SAME_CENTRE * radius
        && (one.radius() - other.radius()).abs() < SAME_RADIUS * radius
}

/// How much a blob looks like a pupil, from 0 to 1: bounded all round, dark, even inside, sharp and not a speck.
fn merit(pupil: &Pupil, scene: Scene) -> f32 {
    let saturating = |value: f32, half: f32| value * value / (value * value + half * half);
    pupil.support
        * (PALE_MERIT + (1.0 - PALE_MERIT) * scene.darkness(pupil.grey))
        * saturating(pupil.contrast / scene.range(), HALF_MERIT_CONTRAST)
        * saturating(pupil.outline.radius(), HALF_MERIT_RADIUS_PX)
        * (1.0 - saturating(pupil.unevenness, HALF_MERIT_UNEVENNESS))
        * (1.0 - saturating(pupil.edge_width, HALF_MERIT_EDGE_WIDTH))
}
