//! The iris unwrapped, and reduced to the detail that shows how it moved.

use super::motion::{ANGLES, Grid, Motion, Ring};
use super::view::View;
use crate::eye::patch::IRIS_LEVEL;
use crate::numeric::{dot, vectorised};

/// Whatever stays the same over this many angles on either side is removed. That is the lighting, and the rims of the
/// pupil, the lids and the limbus, which move with the pupil on any artefact.
const LIGHTING_ANGLES: usize = 6;
/// So is this share of whatever stays the same over this many rings on either side. Those are fibres, which help to
/// align two frames, but look alike however they stretch.
const FIBRE_SHARE: f32 = 0.5;
const FIBRE_RINGS: usize = 4;
/// Each ring is smoothed by this much of its two neighbours.
const NEIGHBOUR_WEIGHT: f32 = 0.3;
/// Detail saturates at this many times its usual size, so that a lash counts for no more than a crypt, as in a matcher.
const SATURATION: f32 = 2.0;

/// For normal noise, the squared mean of the roots is this share of the deviation. Outliers hardly move that mean.
const ROOT_MEAN_OF_NORMAL: f32 = 0.676;

/// Detail on each ring of a [`Grid`].
#[derive(Clone)]
pub(super) struct Texture {
    /// From −1 to 1, and 0 where no tissue was seen.
    pub(super) detail: Vec<Ring>,
    /// 1 where tissue was seen, and 0 elsewhere.
    pub(super) seen: Vec<Ring>,
    /// The usual size of the detail before it was saturated, in a patch's levels.
    contrast: f32,
}

impl Texture {
    /// What `view` shows where `motion` takes each place of `grid`.
    pub(super) fn of(view: &View, grid: &Grid, motion: &Motion) -> Self {
        vectorised!({
            let (mut rings, mut seen) = (Vec::with_capacity(grid.rings()), Vec::with_capacity(grid.rings()));
            for ring in 0..grid.rings() {
                let levels: Ring = view.levels(motion.places(grid, ring));
                let weights = each(|angle| f32::from(u8::from(!levels[angle].is_nan())));
                rings.push(without_lighting(
                    &each(|angle| if levels[angle].is_nan() { 0.0 } else { levels[angle] }),
                    &weights,
                ));
                seen.push(weights);
            }
            let count = dot(seen.as_flattened(), seen.as_flattened()).max(1.0);
            let mut detail = Vec::with_capacity(rings.len());
            for ring in 0..rings.len() {
                let (fine, fibres) = (
                    mean_across(&rings, &seen, ring, 1, NEIGHBOUR_WEIGHT),
                    mean_across(&rings, &seen, ring, FIBRE_RINGS, 1.0),
                );
                detail.push(each(|angle| fine[angle] - FIBRE_SHARE * fibres[angle]));
            }
            let mut roots = [0.0; ANGLES];
            for ring in &detail {
                roots = each(|angle| roots[angle] + ring[angle].abs().sqrt());
            }
            let contrast = (dot(&roots, &[1.0; ANGLES]) / count).powi(2) / ROOT_MEAN_OF_NORMAL;
            let knee = (SATURATION * contrast).powi(2) + 1e-4;
            detail.as_flattened_mut().iter_mut().for_each(|value| *value /= (*value * *value + knee).sqrt());
            Self { detail, seen, contrast }
        })
    }

    /// The usual size of the detail, as a percentage of the iris's grey.
    pub(super) fn contrast_percent(&self) -> f32 {
        100.0 * self.contrast / IRIS_LEVEL
    }

    /// The correlation with `other`, where both were seen.
    pub(super) fn correlation(&self, other: &Self) -> f32 {
        vectorised!({
            let (mut products, mut own, mut others) = (0.0, 1e-6, 1e-6);
            for ring in 0..self.detail.len() {
                let one = each(|angle| self.detail[ring][angle] * other.seen[ring][angle]);
                let two = each(|angle| other.detail[ring][angle] * self.seen[ring][angle]);
                (products, own, others) =
                    (products + ring_dot(&one, &two), own + ring_dot(&one, &one), others + ring_dot(&two, &two));
            }
            products / (own * others).sqrt()
        })
    }

    /// How alike the second and the last quarter of the rings are, angle by angle. Real fibres wander and
    /// end, and only straight rays come near 1.
    pub(super) fn straightness(&self) -> f32 {
        let rings = &self.detail[self.detail.len() / 4..];
        let third = rings.len() / 3;
        let sum = |rings: &[Ring]| rings.iter().fold([0.0; ANGLES], |sum, ring| each(|angle| sum[angle] + ring[angle]));
        let (inner, outer) = (sum(&rings[..third]), sum(&rings[rings.len() - third..]));
        let half = |angles: std::ops::Range<usize>| {
            let (inner, outer) = (&inner[angles.clone()], &outer[angles]);
            dot(inner, outer) / (dot(inner, inner) * dot(outer, outer) + 1e-6).sqrt()
        };
        // Lashes are straight too, and hang over only one half.
        half(0..ANGLES / 2).min(half(ANGLES / 2..ANGLES))
    }

    /// This texture and `other` laid over each other, where both were seen.
    pub(super) fn blended(&self, other: &Self) -> Self {
        let mut both = self.clone();
        for (ring, (detail, seen)) in both.detail.iter_mut().zip(&mut both.seen).enumerate() {
            *seen = each(|angle| seen[angle] * other.seen[ring][angle]);
            *detail = each(|angle| seen[angle] * (detail[angle] + other.detail[ring][angle]));
        }
        both
    }

    /// This texture less as much of `other` as it holds.
    pub(super) fn without(&self, other: &Self) -> Self {
        let (own, others) = (self.detail.as_flattened(), other.detail.as_flattened());
        let shared: Vec<f32> = others.iter().zip(self.seen.as_flattened()).map(|(other, seen)| other * seen).collect();
        let share = (dot(own, &shared) / dot(&shared, &shared).max(1e-6)).max(0.0);
        let mut rest = self.clone();
        rest.detail.as_flattened_mut().iter_mut().zip(shared).for_each(|(value, other)| *value -= share * other);
        rest
    }
}

/// Makes the value at each angle. Unlike `array::from_fn`, it is sure to be inlined into a vectorised block.
#[inline(always)]
pub(super) fn each(value: impl Fn(usize) -> f32) -> Ring {
    let mut ring = [0.0; ANGLES];
    for (angle, slot) in ring.iter_mut().enumerate() {
        *slot = value(angle);
    }
    ring
}

/// The sum of the products of two rings. They are added by halves, so that no sum waits for another.
#[inline(always)]
pub(super) fn ring_dot(one: &Ring, other: &Ring) -> f32 {
    #[inline(always)]
    fn halved<const HALF: usize>(values: &[f32]) -> [f32; HALF] {
        let mut sums = [0.0; HALF];
        for at in 0..HALF {
            sums[at] = values[at] + values[at + HALF];
        }
        sums
    }
    let sums: [f32; 16] = halved(&halved::<32>(&halved::<64>(&each(|angle| one[angle] * other[angle]))));
    let [a, b, c, d] = halved(&halved::<8>(&sums));
    (a + c) + (b + d)
}

/// `ring` with `PAD` angles from its other end on either side. `LENGTH` is the total.
#[inline(always)]
pub(super) fn wrapped<const PAD: usize, const LENGTH: usize>(ring: &Ring) -> [f32; LENGTH] {
    let mut padded = [0.0; LENGTH];
    padded[..PAD].copy_from_slice(&ring[ANGLES - PAD..]);
    padded[PAD..PAD + ANGLES].copy_from_slice(ring);
    padded[PAD + ANGLES..].copy_from_slice(&ring[..PAD]);
    padded
}

/// The levels of one ring, lightly smoothed, less their mean nearby.
#[inline(always)]
fn without_lighting(levels: &Ring, seen: &Ring) -> Ring {
    const PAD: usize = LIGHTING_ANGLES;
    /// The sums over three angles, and over all those that set the lighting.
    #[inline(always)]
    fn sums(ring: &Ring) -> (Ring, Ring) {
        let around = wrapped::<PAD, { ANGLES + 2 * PAD }>(ring);
        let mut wide = [0.0; ANGLES];
        for step in 0..=2 * PAD {
            wide.iter_mut().zip(&around[step..][..ANGLES]).for_each(|(sum, value)| *sum += value);
        }
        (each(|angle| ring[angle] + 0.5 * (around[angle + PAD - 1] + around[angle + PAD + 1])), wide)
    }
    let ((near, wide), (near_seen, wide_seen)) = (sums(levels), sums(seen));
    each(|angle| seen[angle] * (near[angle] / (near_seen[angle] + 1e-6) - wide[angle] / (wide_seen[angle] + 1e-6)))
}

/// The mean of `ring` and of those within `reach` of it, each of which has this `weight` beside its 1.
#[inline(always)]
fn mean_across(rings: &[Ring], seen: &[Ring], ring: usize, reach: usize, weight: f32) -> Ring {
    let (mut sums, mut weights) = ([0.0; ANGLES], [1e-6; ANGLES]);
    for near in ring.saturating_sub(reach)..(ring + reach + 1).min(rings.len()) {
        let weight = if near == ring { 1.0 } else { weight };
        sums.iter_mut().zip(&rings[near]).for_each(|(sum, value)| *sum += weight * value);
        weights.iter_mut().zip(&seen[near]).for_each(|(sum, seen)| *sum += weight * seen);
    }
    each(|angle| seen[ring][angle] * sums[angle] / weights[angle])
}
