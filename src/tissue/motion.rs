//! The ways in which an iris can move between two frames.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use super::view::View;
use crate::eye::Point;
use crate::eye::patch::IRIS_CELLS;

/// Samples around each ring.
pub(super) const ANGLES: usize = 128;
/// One value for each of them.
pub(super) type Ring = [f32; ANGLES];
/// The first ring lies this many cells outside the pupil, and the others follow a cell apart.
const FIRST_RING_CELLS: f32 = 2.0;
/// The last lies within this share of the iris's radius.
const LAST_RING: f32 = 0.9;

/// With fewer rings than this, or a smaller change of the pupil, there is no motion to speak of.
const LEAST_RINGS: usize = 6;
const LEAST_CHANGE_CELLS: f32 = 0.5;

/// The cosine and the sine of each angle, worked in double precision so that they do not depend on the C library.
pub(super) static DIRECTIONS: LazyLock<[Ring; 2]> = LazyLock::new(|| {
    [f64::cos, f64::sin].map(|wave| std::array::from_fn(|angle| wave(TAU * angle as f64 / ANGLES as f64) as f32))
});

/// The rings on which the iris is compared, in the frame with the narrower pupil.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    /// That pupil's radius, in cells.
    pub(super) pupil_cells: f32,
    /// How many cells wider the other frame's pupil is.
    pub(super) pupil_change: f32,
}

impl Grid {
    pub(super) fn between(wide: &View, narrow: &View) -> Self {
        Self { pupil_cells: narrow.pupil_cells, pupil_change: wide.pupil_cells - narrow.pupil_cells }
    }

    /// Whether the pupil shrank, and left enough iris to compare.
    pub(super) fn is_measurable(&self) -> bool {
        self.pupil_change > LEAST_CHANGE_CELLS && self.rings() >= LEAST_RINGS
    }

    pub(super) fn rings(&self) -> usize {
        (LAST_RING * IRIS_CELLS - self.radius(0) + 1.0) as usize
    }

    pub(super) fn radius(&self, ring: usize) -> f32 {
        self.pupil_cells + FIRST_RING_CELLS + ring as f32
    }

    /// How far `ring` lies from the pupil, 0, to the limbus, 1.
    pub(super) fn depth(&self, ring: usize) -> f32 {
        (self.radius(ring) - self.pupil_cells) / (IRIS_CELLS - self.pupil_cells)
    }
}

/// The terms of a motion. The first six are all that a flat, stiff thing can do: slide, turn, come nearer and tilt.
pub(super) mod term {
    pub(in crate::tissue) const SLIDE_X: usize = 0;
    pub(in crate::tissue) const SLIDE_Y: usize = 1;
    pub(in crate::tissue) const ROLL: usize = 2;
    /// How many terms keep a thing's size and shape.
    pub(in crate::tissue) const FLAT: usize = 3;
    pub(in crate::tissue) const ZOOM: usize = 3;
    pub(in crate::tissue) const TILT: usize = 4;
    pub(in crate::tissue) const DIAGONAL_TILT: usize = 5;
    /// Tissue also stretches: it follows the pupil's edge, less and less towards the limbus.
    pub(in crate::tissue) const STRETCH: usize = 6;
    /// It does so unevenly, and a pupil's centre moves a little as it shrinks, or as the eye turns behind the cornea.
    pub(in crate::tissue) const SAG: usize = 7;
    pub(in crate::tissue) const LEAN_X: usize = 8;
    pub(in crate::tissue) const LEAN_Y: usize = 9;
    pub(in crate::tissue) const ALL: usize = 10;
}

/// Where each place of the narrow frame is in the wide one. Each term is in cells, where it moves the iris most.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Motion(pub(super) [f32; term::ALL]);

impl Motion {
    /// This motion with `term` set to `cells`.
    pub(super) fn with(mut self, term: usize, cells: f32) -> Self {
        self.0[term] = cells;
        self
    }

    /// Only the terms that keep a thing's size and shape.
    pub(super) fn flat_part(self) -> Self {
        Self(std::array::from_fn(|term| if term < term::FLAT { self.0[term] } else { 0.0 }))
    }

    /// `factor` times the terms that are the same all round.
    pub(super) fn radial_part(self, factor: f32) -> Self {
        let radial = [term::ZOOM, term::STRETCH, term::SAG];
        radial.into_iter().fold(Self::default(), |part, term| part.with(term, factor * self.0[term]))
    }

    /// How far the terms that are the same all round move `ring` outwards.
    pub(super) fn outward(&self, grid: &Grid, ring: usize) -> f32 {
        let weights = RingWeights::of(grid, ring);
        self.0[term::ZOOM] * weights.radius + self.0[term::STRETCH] * weights.inner + self.0[term::SAG] * weights.middle
    }

    /// The place that each angle of `ring` moves to.
    #[inline(always)]
    pub(super) fn places(&self, grid: &Grid, ring: usize) -> impl Fn(usize) -> Point {
        let (terms, weights, [cos, sin]) = (self.0, RingWeights::of(grid, ring), &*DIRECTIONS);
        let centre = Point {
            x: terms[term::SLIDE_X] + weights.inner * terms[term::LEAN_X],
            y: terms[term::SLIDE_Y] + weights.inner * terms[term::LEAN_Y],
        };
        let radius = grid.radius(ring) + self.outward(grid, ring);
        let [tilt, diagonal] = [term::TILT, term::DIAGONAL_TILT].map(|term| terms[term] * weights.radius);
        let roll = terms[term::ROLL] / IRIS_CELLS;
        let (along, across) = (radius * (1.0 - 0.5 * roll * roll), radius * roll);
        #[inline(always)]
        move |angle| Point {
            x: centre.x + (along + tilt) * cos[angle] + (diagonal - across) * sin[angle],
            y: centre.y + (diagonal + across) * cos[angle] + (along - tilt) * sin[angle],
        }
    }
}

/// How much the terms move one ring.
#[derive(Clone, Copy)]
pub(super) struct RingWeights {
    /// 1 at the limbus, and 0 at the centre.
    radius: f32,
    /// 1 at the pupil's edge, and 0 at the limbus.
    inner: f32,
    /// 1 halfway between them, and 0 at both.
    middle: f32,
}

impl RingWeights {
    #[inline(always)]
    pub(super) fn of(grid: &Grid, ring: usize) -> Self {
        let depth = grid.depth(ring);
        Self { radius: grid.radius(ring) / IRIS_CELLS, inner: 1.0 - depth, middle: 4.0 * depth * (1.0 - depth) }
    }

    /// What one cell of each term adds to a texture that has these slopes, `outward` and `around`, in this direction.
    #[inline(always)]
    pub(super) fn effects(self, (cos, sin): (f32, f32), outward: f32, around: f32) -> [f32; term::ALL] {
        let (x, y) = (outward * cos - around * sin, outward * sin + around * cos);
        let Self { radius, inner, middle } = self;
        let (tilt, diagonal) = (radius * (x * cos - y * sin), radius * (x * sin + y * cos));
        [
            x,
            y,
            radius * around,
            radius * outward,
            tilt,
            diagonal,
            inner * outward,
            middle * outward,
            inner * x,
            inner * y,
        ]
    }
}
