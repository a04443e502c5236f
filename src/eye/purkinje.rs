//! The first and fourth Purkinje images (Lee and Son, section 2.3.1): the lamp as mirrored by the front of the cornea
//! and by the back of the lens.

use std::f32::consts::PI;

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
/// A bright patch wider than this share of the iris is glare from glasses, and not a lamp's image.
const GLARE_RADIUS: f32 = 0.17;
/// The fourth image stands this many noise deviations above everything around it.
const SPOT_DEVIATIONS: f32 = 4.5;
/// The least height of that spot in greys, for pupils with no noise to speak of.
const LEAST_SPOT: f32 = 3.0;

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
    pub has_glare: bool,
}

impl Purkinje {
    /// Finds both, to a fraction of a pixel. `iris_grey` is the usual grey of the iris.
    pub fn find(frame: &Frame, pupil: &Pupil, iris: &Iris, iris_grey: f32) -> Self {
        let patches = bright_patches(frame, iris, iris_grey);
        let radius = iris.outline.radius();
        let is_glare = |patch: &Patch| patch.radius > GLARE_RADIUS * radius;
        let promise = |patch: &Patch| patch.radius / (0.4 * radius + patch.centre.distance(pupil.outline.centre));
        let glint = patches
            .iter()
            .filter(|patch| patch.is_enclosed && !is_glare(patch))
            .max_by(|a, b| promise(a).total_cmp(&promise(b)));
        let is_near = |patch: &Patch| patch.centre.distance(pupil.outline.centre) < 0.35 * radius + patch.radius;
        Self {
            p1: glint.map(|glint| glint.centre),
            p4: glint.and_then(|glint| lens_spot(frame, pupil, iris, glint)),
            has_glare: patches.iter().any(|patch| is_glare(patch) && is_near(patch)),
        }
    }
}

/// One connected component of the binarised iris.
struct Patch {
    centre: Point,
    /// The radius of a disc of its area.
    radius: f32,
    /// Whether it stays clear of the rim of the searched region, as a lid does not.
    is_enclosed: bool,
}

/// Binarisation and component labelling, as in the paper, with the threshold set by the image.
fn bright_patches(frame: &Frame, iris: &Iris, iris_grey: f32) -> Vec<Patch> {
    let region = iris.outline.scaled(GLINT_REACH);
    let mut plane = Plane::around(frame, &region, iris.scale_for(RADIUS_CELLS));
    let least_peak = (GLINT_GAIN * iris_grey).min(SATURATED);
    let (width, cells) = (plane.width, plane.greys.len());
    let mut seeds: Vec<usize> =
        (0..cells).filter(|&at| plane.greys[at] >= least_peak && region.reach(plane.position(at)) < 1.0).collect();
    let peak = seeds.iter().map(|&at| plane.greys[at]).fold(0.0, f32::max);
    let threshold = iris_grey + 0.65 * (peak - iris_grey);
    seeds.retain(|&at| plane.greys[at] > threshold);
    let mut patches = Vec::new();
    for seed in seeds {
        let (mut moment, mut mass, mut area, mut is_enclosed) = (Point::default(), 0.0, 0.0, true);
        let mut waiting = vec![seed];
        while let Some(at) = waiting.pop() {
            let (excess, position) = (plane.greys[at] - threshold, plane.position(at));
            if excess > 0.0 {
                plane.greys[at] = 0.0;
                (moment, mass, area) = (moment + position * excess, mass + excess, area + 1.0);
                let is_inside =
                    region.reach(position) < 1.0 && (width..cells - width).contains(&at) && (at + 1) % width > 1;
                is_enclosed &= is_inside;
                waiting.extend(if is_inside { vec![at - 1, at + 1, at - width, at + width] } else { Vec::new() });
            }
        }
        if area >= 2.0 {
            patches.push(Patch {
                centre: moment * (1.0 / mass),
                radius: plane.scale as f32 * (area / PI).sqrt(),
                is_enclosed,
            });
        }
    }
    patches
}

/// The faint spot across the pupil from the glint. The lens's back is concave, so it mirrors the lamp the other way.
///
/// Binarisation would need a threshold between 14 greys and the glint's halo. The spot is instead scored by how far
/// it stands above the brightest point of a small ring around it, which no halo or edge does.
fn lens_spot(frame: &Frame, pupil: &Pupil, iris: &Iris, glint: &Patch) -> Option<Point> {
    let radius = iris.outline.radius();
    let mut plane = Plane::around(frame, &pupil.outline.scaled(1.15), iris.scale_for(RADIUS_CELLS));
    let (width, ring) = (plane.width, ((0.04 * radius / plane.scale as f32).round() as usize).max(3));
    if width.min(plane.height) <= 2 * ring + 2 {
        return None;
    }
    for stride in [1, width] {
        let sharp = plane.greys.clone();
        for at in stride..sharp.len() - stride {
            plane.greys[at] = (sharp[at - stride] + sharp[at] + sharp[at + stride]) / 3.0;
        }
    }
    let (greys, slant) = (&plane.greys, (ring as f32 * 0.707).round() as usize);
    let steps = [ring, ring * width, slant * (width + 1), slant * (width - 1)];
    let surround = |at: usize| steps.iter().map(|step| greys[at - step].max(greys[at + step])).fold(0.0, f32::max);
    let offset = glint.centre - pupil.outline.centre;
    let (mirrored, slack) = (pupil.outline.centre - offset * 0.7, 0.6 * offset.length() + 0.1 * radius);
    let cells = (ring..plane.height - ring).flat_map(|row| (ring..width - ring).map(move |column| (column, row)));
    let inside: Vec<(usize, Point)> = cells
        .map(|(column, row)| (row * width + column, plane.position_of(column, row)))
        .filter(|&(_, position)| pupil.outline.reach(position) < 0.95)
        .collect();
    // The median absolute difference of two independent values is 0.954 of their deviation.
    let noise = median(inside.iter().step_by(3).map(|&(at, _)| (greys[at] - greys[at + ring]).abs())) / 0.954;
    let (at, height) = inside
        .iter()
        .filter(|(_, position)| {
            position.distance(mirrored) < slack && position.distance(glint.centre) > 1.3 * glint.radius
        })
        .map(|&(at, _)| (at, greys[at] - surround(at)))
        .max_by(|a, b| a.1.total_cmp(&b.1))?;
    if !(height >= LEAST_SPOT && height >= SPOT_DEVIATIONS * noise) {
        return None;
    }
    let (mut moment, mut mass) = (Point::default(), 0.0);
    for cell in (0..5).flat_map(|row| (0..5).map(move |column| at + row * width + column - 2 * width - 2)) {
        let excess = (greys[cell] - greys[at] + 0.6 * height).max(0.0);
        (moment, mass) = (moment + plane.position(cell) * excess, mass + excess);
    }
    Some(moment * (1.0 / mass))
}
