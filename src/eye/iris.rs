//! The iris's outer boundary, measured on the two arcs that the lids leave open.

use super::boundary::{Band, FREE, Fit, Prior, STEPS, Tolerance};
use super::limbus::{ARC_RAYS, OPENNESS, Slopes, along_arc, both_arcs, open_arcs, strongest_ring};
use super::rays::{RAYS, at_least, at_most, lane_quantile, lanes};
use super::{Circle, Ellipse, Point, Pupil};
use crate::capture::Frame;
use crate::numeric::{dot, vectorised};

/// The distance between samples in refinement, as a share of the radius. The limbus is a soft edge.
const STEP: f32 = 0.028;
/// A fit starts with every edge in the band, and ends with those within two samples of the outline.
const TOLERANCE: Tolerance = Tolerance { first: 0.22, last: 0.055 };
/// The outline is sampled afresh until it moves by less than a step, up to this many times.
const MOST_PASSES: usize = 3;
/// A pupil's edge is blurred out to this many times its radius.
const PUPIL_RIM: f32 = 1.08;
/// The sclera's grey is read at this sample, a sixth of the radius outside the outline.
const SCLERA_STEP: usize = STEPS - 6;
/// The first few percent of a pupil's elongation are its own, and not the angle of view's.
const OWN_ELONGATION: f32 = 0.05;
/// A ray's iris grey is its lowest over this many samples inside the outline. Further in lie the iris's own rings.
const FLOOR_STEPS: usize = 4;
/// Rays saturate at this share of the usual rise from iris to sclera.
const KNEE: f32 = 0.6;
/// They do so at half a grey at least, which is the noise of rounding.
const LEAST_KNEE_GREYS: f32 = 0.5;
/// An edge that rises by less than this, after saturation, counts for less.
const FULL_TRUST_RISE: f32 = 0.15;
/// A ray whose edge gets no vote, as a lid's or a lash's does not, keeps this share of its weight.
const UNVOTED_TRUST: f32 = 0.3;
/// Rays' worth of pull: towards the pupil's centre across the lids, against any move along the opening, and on the
/// shape, which two arcs cannot show and so is the pupil's.
const CENTRE_PULL: f32 = 3.0;
const STEADYING_PULL: f32 = 1.0;
const FIXED: f32 = 1e6;
/// A ring that is smaller, or nearer to the pupil, is only the far side of the dark spot's own edge.
const LEAST_RADIUS_PX: f32 = 14.0;
const MOST_DILATION: f32 = 0.84;
/// The pupil's centre lies within this share of the radius, and its edge within this share.
const MOST_SHIFT: f32 = 0.3;
const MOST_PUPIL_REACH: f32 = 0.92;
/// The support below which an outline could be skin, lashes or noise.
const LEAST_SUPPORT: f32 = 0.22;
/// An outline with this much is no accident.
const SURE_SUPPORT: f32 = 0.7;
/// Any blurred blob among lashes has a rim. So under this radius, the supports of ring and pupil must multiply to this.
const SMALL_RADIUS_PX: f32 = 40.0;
const LEAST_SMALL_SUPPORT: f32 = 0.38;
/// Lids also make good edges, so an eye is read as lying on its side only with this much more support.
const SIDEWAYS_LEAD: f32 = 0.25;
/// It takes this much where the sideways ring is the smaller one, since lids cut inside the limbus.
const INNER_SIDEWAYS_LEAD: f32 = 0.45;

/// An iris's outer boundary and the evidence for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Iris {
    /// The boundary.
    pub outline: Ellipse,
    /// From 0 to 1: the share of the open arcs along which an edge runs around the pupil.
    pub support: f32,
    /// Whether the lids lie left and right, as a camera on its side sees them.
    pub is_sideways: bool,
}

impl Iris {
    /// The direction in which the eye is open, and along which the boundary is best known.
    pub fn axis(&self) -> Point {
        if self.is_sideways { Point { x: 0.0, y: 1.0 } } else { Point { x: 1.0, y: 0.0 } }
    }

    /// The circle that the iris would fill if it faced the camera. Unlike the outline's area, a glance does not change it.
    pub fn circle(&self) -> Circle {
        Circle { r: self.outline.long_radius(), ..self.outline.circle() }
    }

    /// Whether the boundary is too plain to be an accident.
    pub(super) fn is_sure(&self) -> bool {
        self.support >= SURE_SUPPORT
    }

    /// The block size at which this iris is about `radius_cells` in radius, or 1 if it is smaller.
    pub(crate) fn scale_for(&self, radius_cells: f32) -> usize {
        (self.outline.radius() / radius_cells).round().max(1.0) as usize
    }

    /// The iris around `pupil`, at any plausible size.
    pub(super) fn search(frame: &Frame, pupil: &Pupil) -> Option<Self> {
        let shape = pupil.outline.with_elongation(view_elongation(pupil));
        let ring = |is_sideways| {
            let (outline, support) = vectorised!(strongest_ring(frame, &shape, is_sideways));
            Self { outline, support, is_sideways }
        };
        let upright = ring(false);
        let is_better = |sideways: &Self| {
            let is_inside = sideways.outline.radius() < upright.outline.radius();
            sideways.support > upright.support + if is_inside { INNER_SIDEWAYS_LEAD } else { SIDEWAYS_LEAD }
        };
        let sideways = (!upright.is_sure()).then(|| ring(true)).filter(is_better);
        sideways.unwrap_or(upright).refine(frame, pupil)
    }

    /// The iris whose boundary lies near this one's. Nothing but the starting point carries over: a boundary that
    /// lagged behind a receding print would make its pupil seem to constrict.
    pub(super) fn refine(mut self, frame: &Frame, pupil: &Pupil) -> Option<Self> {
        let width = self.outline.extent(self.axis());
        self.outline = self.outline.with_elongation(view_elongation(pupil));
        self.outline = self.outline.scaled(width / self.outline.extent(self.axis()));
        for _ in 0..MOST_PASSES {
            if vectorised!(self.pass(frame, pupil))? < STEP {
                break;
            }
        }
        let radius = self.outline.radius();
        let least_support = if radius < SMALL_RADIUS_PX { LEAST_SMALL_SUPPORT / pupil.support } else { LEAST_SUPPORT };
        (self.support >= least_support && radius >= LEAST_RADIUS_PX && self.encloses(pupil)).then_some(self)
    }

    /// Whether `pupil` lies near the middle, with a ring of iris all round it.
    pub(crate) fn encloses(&self, pupil: &Pupil) -> bool {
        let [dilation, shift] = [pupil.outline.radius(), self.outline.centre.distance(pupil.outline.centre)]
            .map(|length| length / self.outline.radius());
        dilation < MOST_DILATION && shift < MOST_SHIFT && dilation + shift < MOST_PUPIL_REACH
    }

    /// Moves the outline to the edges near it, and returns how far.
    #[inline(always)]
    fn pass(&mut self, frame: &Frame, pupil: &Pupil) -> Option<f32> {
        let fan = open_arcs(self.is_sideways);
        let mut band = Band::across(frame, fan, &self.outline, STEP);
        for greys in &mut band.greys {
            *greys = along_arc(greys);
        }
        // A wide pupil reaches into the band, and its edge is not the one wanted.
        let pupil_reach =
            PUPIL_RIM * pupil.outline.radius() / self.outline.radius() + self.outline.reach(pupil.outline.centre);
        let first = ((STEPS as f32 / 2.0 + 1.0 - (1.0 - pupil_reach) / STEP) as usize).min(STEPS / 2 - 2);
        let clear = band.greys[first];
        band.greys[..first].fill(clear);
        // The outline lies where the rise begins, so its steepest part is here or a little further out.
        let [here, beyond] = [STEPS / 2, STEPS / 2 + 1].map(|at| Slopes::at(&band.greys, at).votes());
        let votes = lanes(|ray| at_least(here[ray], beyond[ray]));
        // The limbus fades out over many pixels, and lids beyond it are brighter still. Saturating each ray above its
        // own iris grey puts the steepest point where the iris is seen to end, and lets the first rise win.
        let floor = lanes(|ray| {
            (STEPS / 2 - FLOOR_STEPS..=STEPS / 2).fold(f32::MAX, |least, at| at_most(band.greys[at][ray], least))
        });
        let lift = lanes(|ray| band.greys[SCLERA_STEP][ray] - floor[ray]);
        let knee = at_least(KNEE * lane_quantile(&lift, 0.5), LEAST_KNEE_GREYS);
        for greys in &mut band.greys {
            let above = lanes(|ray| at_least(greys[ray] - floor[ray], 0.0));
            *greys = lanes(|ray| above[ray] / (above[ray] + knee));
        }
        let edges = band.edges(|_| 1.0);
        let openness = &*OPENNESS;
        let weight = lanes(|ray| openness[ray] * band.inside[ray]);
        let trust = lanes(|ray| {
            weight[ray] * at_most(edges.rise[ray] / FULL_TRUST_RISE, 1.0) * at_least(votes[ray], UNVOTED_TRUST)
        });
        // The open arcs say little of the centre across the lids, so there it leans on the pupil's.
        let lean = (pupil.outline.centre - self.outline.centre) * (1.0 / self.outline.radius());
        let prior = match self.is_sideways {
            false => Prior {
                change: [0.0, 0.0, lean.y, 0.0, 0.0],
                weight: [FREE, STEADYING_PULL, CENTRE_PULL, FIXED, FIXED],
            },
            true => Prior {
                change: [0.0, lean.x, 0.0, 0.0, 0.0],
                weight: [FREE, CENTRE_PULL, STEADYING_PULL, FIXED, FIXED],
            },
        };
        let fit = Fit::through(fan, &edges.offset, &trust, TOLERANCE, &prior)?;
        let [one, other] = [0..ARC_RAYS, ARC_RAYS..RAYS].map(|arc| dot(&votes[arc.clone()], &weight[arc]));
        self.support = both_arcs(one, other) / ARC_RAYS as f32;
        self.outline = self.outline.adjusted(fit.change);
        Some(fit.movement())
    }
}

/// The part of the pupil's elongation that comes from the angle of view, and so applies to the iris too.
fn view_elongation(pupil: &Pupil) -> Point {
    let elongation = pupil.outline.elongation();
    elongation * (1.0 - OWN_ELONGATION / elongation.length().max(OWN_ELONGATION))
}
