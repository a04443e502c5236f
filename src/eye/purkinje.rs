//! The first and fourth Purkinje images (Lee and Son, section 2.3.1): the lamp as mirrored by the front of the cornea
//! and by the back of the lens.

use std::f32::consts::{FRAC_1_SQRT_2, PI};

use serde::Serialize;

use super::plane::Plane;
use super::{Iris, Point, Pupil};
use crate::capture::Frame;
use crate::numeric::median;

/// Larger irises are shrunk to about this radius, at which the fourth image is a few cells wide.
const RADIUS_CELLS: f32 = 120.0;
/// The cornea's reflection is looked for within this share of the iris's radius. Further out lie the lids' own.
const GLINT_REACH: f32 = 0.75;
/// A glint is at least this many times as bright as the iris, unless it saturates.
const GLINT_GAIN: f32 = 1.5;
/// The paper's level for a specular reflection.
pub(crate) const SATURATED: f32 = 250.0;
/// A bright highlight wider than this share of the iris is glare from glasses, and not a lamp's image.
const GLARE_RADIUS: f32 = 0.17;
/// Highlights are cut out at this share of the way from the iris's grey to the brightest one's.
const HIGHLIGHT_SHARE: f32 = 0.65;
/// The largest highlight is the glint, but one that lies this many iris radii from the pupil's centre counts for half.
const HALF_WEIGHT_DISTANCE: f32 = 0.4;
/// Glare whose edge comes within this many iris radii of the pupil's centre could hide either image.
const GLARE_REACH: f32 = 0.35;
/// The fourth image is looked for within this share of the pupil's radius, in a plane that reaches to the second.
const SPOT_REACH: f32 = 0.95;
const PLANE_REACH: f32 = 1.15;
/// It is compared with a ring of this many iris radii, and of this many cells at least.
const RING_RADIUS: f32 = 0.04;
const LEAST_RING_CELLS: usize = 3;
/// It lies across the pupil's centre from the glint, at this share of the glint's distance. It may miss that place by
/// this share of the same distance, and this many iris radii more.
const MIRRORED_SHARE: f32 = 0.7;
const MIRRORED_SLACK: f32 = 0.6;
const MIRRORED_SLACK_RADII: f32 = 0.1;
/// It lies at least this many of the glint's radii from the glint, whose halo reaches the second figure.
const GLINT_RIM: f32 = 1.3;
const GLINT_HALO: f32 = 3.0;
/// Its centre is that of the top part of it, down to this share of its height.
const CENTROID_DEPTH: f32 = 0.6;
/// The median absolute difference of two independent values, in their deviations.
const MEDIAN_DIFFERENCE: f32 = 0.954;
/// The fourth image stands this many noise deviations above everything around it.
const SPOT_DEVIATIONS: f32 = 4.5;
/// The least height of that spot in greys, for pupils with no noise to speak of.
const LEAST_SPOT: f32 = 3.0;
/// The lens mirrors a hundredth of what the cornea does. A spot that stands this many greys above the pupil, or this
/// share of the glint's own height, is the cornea's image of another lamp.
const BRIGHTEST_SPOT: f32 = 115.0;
const BRIGHTEST_SHARE: f32 = 0.55;
/// A point of light loses at least this share of its height within the ring. Glare fades more slowly.
const LEAST_FALL: f32 = 0.45;

/// The lamp's two reflections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Purkinje {
    /// The first, from the cornea.
    pub p1: Option<Point>,
    /// The fourth, from the lens.
    pub p4: Option<Point>,
    /// Whether a large reflection lies where it could hide them.
    #[serde(skip)]
    pub(crate) has_glare: bool,
}

impl Purkinje {
    /// Finds both, to a fraction of a pixel. `iris_grey` is the usual grey of the iris.
    pub(crate) fn find(frame: &Frame, pupil: &Pupil, iris: &Iris, iris_grey: f32) -> Self {
        let highlights = highlights(frame, iris, iris_grey);
        let radius = iris.outline.radius();
        let is_glare = |highlight: &Highlight| highlight.radius > GLARE_RADIUS * radius;
        let weight = |highlight: &Highlight| {
            highlight.radius / (HALF_WEIGHT_DISTANCE * radius + highlight.centre.distance(pupil.outline.centre))
        };
        let glint = highlights
            .iter()
            .filter(|highlight| highlight.is_enclosed && !is_glare(highlight))
            .max_by(|a, b| weight(a).total_cmp(&weight(b)));
        let is_near = |highlight: &Highlight| {
            highlight.centre.distance(pupil.outline.centre) < GLARE_REACH * radius + highlight.radius
        };
        let spot = glint.map_or(LensImage::Absent, |glint| lens_spot(frame, pupil, iris, glint));
        Self {
            p1: glint.map(|glint| glint.centre),
            p4: if let LensImage::At(point) = spot { Some(point) } else { None },
            has_glare: spot == LensImage::Hidden
                || highlights.iter().any(|highlight| is_glare(highlight) && is_near(highlight)),
        }
    }
}

/// What is seen where the fourth image belongs.
#[derive(Clone, Copy, PartialEq)]
enum LensImage {
    At(Point),
    /// Only another reflection, which may cover it.
    Hidden,
    Absent,
}

/// One connected component of the binarised iris.
struct Highlight {
    centre: Point,
    /// The radius of a disc of its area.
    radius: f32,
    /// Its brightest grey.
    peak: f32,
    /// Whether it stays clear of the rim of the searched region, as a lid does not.
    is_enclosed: bool,
}

/// Binarisation and component labelling, as in the paper, with the threshold set by the image.
fn highlights(frame: &Frame, iris: &Iris, iris_grey: f32) -> Vec<Highlight> {
    let region = iris.outline.scaled(GLINT_REACH);
    let mut plane = Plane::around(frame, &region, iris.scale_for(RADIUS_CELLS));
    let least_peak = (GLINT_GAIN * iris_grey).min(SATURATED);
    let (width, cells) = (plane.width, plane.greys.len());
    let mut seeds: Vec<usize> =
        (0..cells).filter(|&at| plane.greys[at] >= least_peak && region.reach(plane.position(at)) < 1.0).collect();
    let peak = seeds.iter().map(|&at| plane.greys[at]).fold(0.0, f32::max);
    let threshold = iris_grey + HIGHLIGHT_SHARE * (peak - iris_grey);
    seeds.retain(|&at| plane.greys[at] > threshold);
    let mut highlights = Vec::new();
    for seed in seeds {
        let (mut moment, mut mass, mut area, mut is_enclosed) = (Point::default(), 0.0, 0.0, true);
        let (mut waiting, mut highest) = (vec![seed], 0.0f32);
        while let Some(at) = waiting.pop() {
            let (excess, position) = (plane.greys[at] - threshold, plane.position(at));
            if excess > 0.0 {
                (plane.greys[at], highest) = (0.0, highest.max(excess));
                (moment, mass, area) = (moment + position * excess, mass + excess, area + 1.0);
                let is_inside =
                    region.reach(position) < 1.0 && (width..cells - width).contains(&at) && (at + 1) % width > 1;
                is_enclosed &= is_inside;
                waiting.extend(if is_inside { vec![at - 1, at + 1, at - width, at + width] } else { Vec::new() });
            }
        }
        if area >= 2.0 {
            highlights.push(Highlight {
                centre: moment * (1.0 / mass),
                radius: plane.scale as f32 * (area / PI).sqrt(),
                peak: threshold + highest,
                is_enclosed,
            });
        }
    }
    highlights
}

/// The faint spot across the pupil from the glint. The lens's back is concave, so it mirrors the lamp the other way.
///
/// Binarisation would need a threshold between 14 greys and the glint's halo. The spot is instead scored by how far
/// it stands above the brightest point of a small ring around it, which no halo or edge does.
fn lens_spot(frame: &Frame, pupil: &Pupil, iris: &Iris, glint: &Highlight) -> LensImage {
    let radius = iris.outline.radius();
    let mut plane = Plane::around(frame, &pupil.outline.scaled(PLANE_REACH), iris.scale_for(RADIUS_CELLS));
    let (width, ring) =
        (plane.width, ((RING_RADIUS * radius / plane.scale as f32).round() as usize).max(LEAST_RING_CELLS));
    if width.min(plane.height) <= 2 * ring + 2 {
        return LensImage::Absent;
    }
    for stride in [1, width] {
        let sharp = plane.greys.clone();
        for at in stride..sharp.len() - stride {
            plane.greys[at] = (sharp[at - stride] + sharp[at] + sharp[at + stride]) / 3.0;
        }
    }
    let (greys, slant) = (&plane.greys, (ring as f32 * FRAC_1_SQRT_2).round() as usize);
    let steps = [ring, ring * width, slant * (width + 1), slant * (width - 1)];
    let surround = |at: usize| steps.iter().map(|step| greys[at - step].max(greys[at + step])).fold(0.0, f32::max);
    let offset = glint.centre - pupil.outline.centre;
    let (mirrored, slack) = (
        pupil.outline.centre - offset * MIRRORED_SHARE,
        MIRRORED_SLACK * offset.length() + MIRRORED_SLACK_RADII * radius,
    );
    let cells = (ring..plane.height - ring).flat_map(|row| (ring..width - ring).map(move |column| (column, row)));
    let inside: Vec<(usize, Point)> = cells
        .map(|(column, row)| (row * width + column, plane.position_of(column, row)))
        .filter(|&(_, position)| pupil.outline.reach(position) < SPOT_REACH)
        .collect();
    let noise =
        median(inside.iter().step_by(3).map(|&(at, _)| (greys[at] - greys[at + ring]).abs())) / MEDIAN_DIFFERENCE;
    let brightest = pupil.grey + BRIGHTEST_SPOT.min(BRIGHTEST_SHARE * (glint.peak - pupil.grey));
    // How far the grey falls from a cell to `rings` rings away, on the mean of opposite sides.
    let fall = |at: usize, rings: usize| {
        let grey = |cell: Option<usize>| cell.and_then(|cell| greys.get(cell)).copied().unwrap_or(pupil.grey);
        let around = steps.iter().map(|step| grey(at.checked_sub(rings * step)) + grey(Some(at + rings * step)));
        greys[at] - around.sum::<f32>() / (2 * steps.len()) as f32
    };
    let around =
        |at: usize| (0..5).flat_map(move |row| (0..5).map(move |column| at + row * width + column - 2 * width - 2));
    let is_point =
        |at: usize| around(at).all(|cell| greys[cell] < brightest) && fall(at, 1) >= LEAST_FALL * fall(at, 2);
    let possible = inside.iter().filter(|(_, position)| {
        position.distance(mirrored) < slack && position.distance(glint.centre) > GLINT_RIM * glint.radius
    });
    let heights = possible.clone().map(|&(at, _)| (at, greys[at] - surround(at)));
    let spots = heights.filter(|&(_, height)| height >= LEAST_SPOT && height >= SPOT_DEVIATIONS * noise);
    let Some((at, height)) = spots.clone().filter(|&(at, _)| is_point(at)).max_by(|a, b| a.1.total_cmp(&b.1)) else {
        let is_beyond_halo = |position: &Point| position.distance(glint.centre) > GLINT_HALO * glint.radius;
        let is_outshone = possible.clone().any(|(at, position)| greys[*at] >= brightest && is_beyond_halo(position));
        return if is_outshone || spots.count() > 0 { LensImage::Hidden } else { LensImage::Absent };
    };
    let (mut moment, mut mass) = (Point::default(), 0.0);
    for cell in around(at) {
        let excess = (greys[cell] - greys[at] + CENTROID_DEPTH * height).max(0.0);
        (moment, mass) = (moment + plane.position(cell) * excess, mass + excess);
    }
    LensImage::At(moment * (1.0 / mass))
}
