//! Finds the motion that best lays one frame's texture on another's: a coarse search, then Gauss–Newton steps.

use std::f32::consts::TAU;

use super::motion::{ANGLES, DIRECTIONS, Grid, Motion, Ring, RingWeights, term};
use super::texture::{Texture, each, ring_dot, wrapped};
use super::view::View;
use crate::eye::patch::IRIS_CELLS;
use crate::numeric::{solve, vectorised};

/// The search compares blocks of this many angles and rings.
const BLOCK_ANGLES: usize = 8;
const BLOCK_RINGS: usize = 6;
/// A block's texture is looked for this many rings beyond the slide, which leaves room for the stretch.
const STRETCH_RINGS: usize = 3;
/// It tries this many rolls, an angle apart: up to about 20° either way.
const ROLLS: usize = 16;
/// A block's texture is looked for this many angles to either side, which leaves room for a slide beside those rolls.
const TURN: usize = 24;
/// A slide or roll at the edge of the search loses this share of its score, so that chance favours none.
const FAR_COST: f32 = 0.3;
/// Steps of refinement, and the movement in cells at which it has settled.
const MOST_STEPS: usize = 6;
const SETTLED_CELLS: f32 = 0.15;
/// Texture is linear over about a cell, so no step is longer than this.
const LONGEST_STEP_CELLS: f32 = 2.0;
/// Noise has slopes too, which shorten every step. So each is tried at more than its length, and then at less.
const STEP_GAINS: [f32; 2] = [1.4, 0.6];
/// How hard each term is held at 0, in samples' worth of evidence. It matters where lids hide a whole side.
const RESTRAINTS: [f64; term::ALL] = [1.0, 1.0, 1.0, 1.0, 8.0, 8.0, 0.0, 60.0, 15.0, 15.0];

/// A motion of the wide frame, and its texture under that motion.
pub(super) struct Alignment {
    pub(super) motion: Motion,
    pub(super) texture: Texture,
}

impl Alignment {
    pub(super) fn at(wide: &View, grid: &Grid, motion: Motion) -> Self {
        Self { motion, texture: Texture::of(wide, grid, &motion) }
    }

    /// The slide of up to `reach` cells, the roll and the one of `extras` that, added to this motion, best match
    /// `target`; and the score of that match.
    pub(super) fn search(&self, target: &Texture, grid: &Grid, reach: i32, extras: &[Motion]) -> (Motion, f32) {
        vectorised!({
            let farthest = reach as usize + STRETCH_RINGS;
            let blocks = blocks(target, &self.texture, grid, farthest);
            let mut best = (self.motion, f32::MIN);
            let slides = (-reach..=reach).flat_map(|x| (-reach..=reach).map(move |y| (x, y)));
            for extra in extras {
                let outward: Vec<f32> = blocks.iter().map(|block| extra.outward(grid, block.ring)).collect();
                for (x, y) in slides.clone().filter(|(x, y)| x * x + y * y <= reach * reach + 1) {
                    let (x, y) = (x as f32, y as f32);
                    let mut scores = [0.0; ROLLS];
                    for (block, outward) in blocks.iter().zip(&outward) {
                        let (along, across) = (x * block.cos + y * block.sin, y * block.cos - x * block.sin);
                        let far = block.radius + outward + along;
                        let step = outward + along + across * across / (2.0 * far) + farthest as f32 + 0.5;
                        let turn = across / far * (ANGLES as f32 / TAU) + (TURN - ROLLS / 2) as f32 + 0.5;
                        if let Some(products) = block.products.get(step as usize).filter(|_| step > 0.0) {
                            let products = &products[(turn as usize).min(2 * TURN - ROLLS)..][..ROLLS];
                            scores.iter_mut().zip(products).for_each(|(score, product)| *score += product);
                        }
                    }
                    for (index, score) in scores.into_iter().enumerate() {
                        let roll = index as f32 - (ROLLS / 2) as f32;
                        let farness =
                            (x * x + y * y) / (reach * reach + 1) as f32 + (2.0 * roll / ROLLS as f32).powi(2);
                        let score = score * (1.0 - FAR_COST * farness);
                        if score > best.1 {
                            let found = extra.with(term::SLIDE_X, x).with(term::SLIDE_Y, y);
                            let found = found.with(term::ROLL, roll * TAU / ANGLES as f32 * IRIS_CELLS);
                            best = (Motion(std::array::from_fn(|term| self.motion.0[term] + found.0[term])), score);
                        }
                    }
                }
            }
            best
        })
    }

    /// Refines the first `TERMS` of `start` to match `target`.
    pub(super) fn refine<const TERMS: usize>(wide: &View, target: &Texture, grid: &Grid, start: Motion) -> Self {
        let mut here = Self::at(wide, grid, start);
        for _ in 0..MOST_STEPS {
            let Some(step) = vectorised!(here.step::<TERMS>(target, grid)) else { break };
            let movement = step.iter().map(|term| term * term).sum::<f32>().sqrt();
            if movement < SETTLED_CELLS {
                break;
            }
            let tried = |gain: f32| {
                let share = (LONGEST_STEP_CELLS / movement).min(gain);
                let moved = |term: usize| here.motion.0[term] + share * step.get(term).unwrap_or(&0.0);
                Self::at(wide, grid, Motion(std::array::from_fn(moved)))
            };
            let similarity = here.texture.correlation(target);
            match STEP_GAINS.into_iter().map(tried).find(|there| there.texture.correlation(target) > similarity) {
                Some(better) => here = better,
                None => break,
            }
        }
        here
    }

    #[inline(always)]
    fn step<const TERMS: usize>(&self, target: &Texture, grid: &Grid) -> Option<[f32; TERMS]> {
        let (own, [cos, sin]) = (&self.texture, &*DIRECTIONS);
        let (mut matrix, mut right, mut count) = ([[0.0; TERMS]; TERMS], [0.0; TERMS], 0.0);
        for ring in 1..own.detail.len().saturating_sub(1) {
            let per_cell = ANGLES as f32 / (TAU * grid.radius(ring));
            let mut seen = [1.0; ANGLES];
            for near in own.seen[ring - 1..=ring + 1].iter().chain(&target.seen[ring - 1..=ring + 1]) {
                seen.iter_mut().zip(near).for_each(|(seen, near)| *seen *= near);
            }
            // The slopes are the mean of both frames', which converges faster than either's alone.
            let (inside, outside) = (mean_of(own, target, ring - 1), mean_of(own, target, ring + 1));
            let around = wrapped::<1, { ANGLES + 2 }>(&mean_of(own, target, ring));
            let (weights, mut effects) = (RingWeights::of(grid, ring), [[0.0; ANGLES]; TERMS]);
            for angle in 0..ANGLES {
                let outward = 0.5 * seen[angle] * (outside[angle] - inside[angle]);
                let sideways = 0.5 * seen[angle] * per_cell * (around[angle + 2] - around[angle]);
                let all = weights.effects((cos[angle], sin[angle]), outward, sideways);
                (0..TERMS).for_each(|term| effects[term][angle] = all[term]);
            }
            let miss = each(|angle| seen[angle] * (target.detail[ring][angle] - own.detail[ring][angle]));
            for row in 0..TERMS {
                right[row] += f64::from(ring_dot(&effects[row], &miss));
                for column in 0..=row {
                    matrix[row][column] += f64::from(ring_dot(&effects[row], &effects[column]));
                }
            }
            count += ring_dot(&seen, &seen);
        }
        let per_sample = matrix[term::SLIDE_X][term::SLIDE_X] / f64::from(count.max(1.0));
        for row in 0..TERMS {
            matrix[row][row] += RESTRAINTS[row] * per_sample;
            right[row] -= RESTRAINTS[row] * per_sample * f64::from(self.motion.0[row]);
        }
        Some(solve(matrix, right)?.map(|cells| cells as f32))
    }
}

#[inline(always)]
fn mean_of(one: &Texture, other: &Texture, ring: usize) -> Ring {
    let (one, other) = (&one.detail[ring], &other.detail[ring]);
    each(|angle| 0.5 * (one[angle] + other[angle]))
}

/// A small block of the target, and how it matches the other texture at each displacement.
struct Block {
    /// Its middle ring, that ring's radius, and its direction.
    ring: usize,
    radius: f32,
    cos: f32,
    sin: f32,
    /// For each step outwards from `−farthest`, the sum of products at each turn from `−TURN`.
    products: Vec<[f32; 2 * TURN]>,
}

#[inline(always)]
fn blocks(target: &Texture, other: &Texture, grid: &Grid, farthest: usize) -> Vec<Block> {
    let rings = target.detail.len();
    let around: Vec<_> = other.detail.iter().map(wrapped::<TURN, { ANGLES + 2 * TURN }>).collect();
    let mut blocks = Vec::new();
    for (first_ring, first_angle) in (0..rings)
        .step_by(BLOCK_RINGS)
        .flat_map(|ring| (0..ANGLES).step_by(BLOCK_ANGLES).map(move |angle| (ring, angle)))
    {
        let own_rings = first_ring..(first_ring + BLOCK_RINGS).min(rings);
        let (ring, angle) = ((own_rings.start + own_rings.end) / 2, first_angle + BLOCK_ANGLES / 2);
        if own_rings.clone().all(|ring| target.seen[ring][angle] == 0.0) {
            continue;
        }
        let mut products = vec![[0.0; 2 * TURN]; 2 * farthest + 1];
        for (step, products) in products.iter_mut().enumerate() {
            let mut sums = [0.0; 2 * TURN];
            for ring in own_rings.clone() {
                let Some(others) = (ring + step).checked_sub(farthest).and_then(|ring| around.get(ring)) else {
                    continue;
                };
                // Neighbouring angles say much the same, so every other one will do.
                for angle in (first_angle..first_angle + BLOCK_ANGLES).step_by(2) {
                    let (value, others) = (target.detail[ring][angle], &others[angle..][..2 * TURN]);
                    sums.iter_mut().zip(others).for_each(|(sum, other)| *sum += value * other);
                }
            }
            *products = sums;
        }
        blocks.push(Block {
            ring,
            radius: grid.radius(ring),
            cos: DIRECTIONS[0][angle],
            sin: DIRECTIONS[1][angle],
            products,
        });
    }
    blocks
}
