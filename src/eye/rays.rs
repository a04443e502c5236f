//! Samples a frame along a fan of rays. Values are laid out with one lane a ray, so that all work on them vectorises.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use fearless_simd::{f32x8, prelude::*};

use super::{Ellipse, Point};
use crate::capture::Frame;
use crate::numeric::ROUNDER;

/// Rays in a fan.
pub(super) const RAYS: usize = 64;

/// One value for each ray.
pub(super) type Lanes = [f32; RAYS];

/// Makes the value of each lane. Unlike `array::from_fn`, it is sure to be inlined into a vectorised block.
#[inline(always)]
pub(super) fn lanes(value: impl Fn(usize) -> f32) -> Lanes {
    let mut lanes = [0.0; RAYS];
    for (ray, lane) in lanes.iter_mut().enumerate() {
        *lane = value(ray);
    }
    lanes
}

/// The directions of the rays, as the harmonics `1, cos θ, sin θ, cos 2θ, sin 2θ` that describe an outline.
pub(super) struct Fan(pub(super) [Lanes; 5]);

/// Rays all the way round.
pub(super) static ROUND: LazyLock<Fan> = LazyLock::new(|| Fan::new(|ray| ray as f32 * TAU / RAYS as f32));

impl Fan {
    pub(super) fn new(angle: impl Fn(usize) -> f32) -> Self {
        // Worked in double precision, so that the last bit does not depend on the C library.
        let harmonic = |order: f64, wave: fn(f64) -> f64| lanes(|ray| wave(order * f64::from(angle(ray))) as f32);
        Self([
            [1.0; RAYS],
            harmonic(1.0, f64::cos),
            harmonic(1.0, f64::sin),
            harmonic(2.0, f64::cos),
            harmonic(2.0, f64::sin),
        ])
    }

    #[inline(always)]
    pub(super) fn direction(&self, ray: usize) -> Point {
        Point { x: self.0[1][ray], y: self.0[2][ray] }
    }

    /// Where each ray is at `reach` times the way to `outline`.
    #[inline(always)]
    pub(super) fn points(&self, outline: &Ellipse, reach: impl Fn(usize) -> f32) -> Points {
        let at = |ray| outline.centre + outline.stretch(self.direction(ray)) * reach(ray);
        Points { x: lanes(|ray| at(ray).x), y: lanes(|ray| at(ray).y) }
    }
}

/// One position for each ray.
pub(super) struct Points {
    x: Lanes,
    y: Lanes,
}

impl Points {
    pub(super) fn at(&self, ray: usize) -> Point {
        Point { x: self.x[ray], y: self.y[ray] }
    }

    /// The points `share` of the way to `other`.
    #[inline(always)]
    pub(super) fn towards(&self, other: &Self, share: f32) -> Self {
        let blend = |from: &Lanes, to: &Lanes| lanes(|ray| from[ray] + share * (to[ray] - from[ray]));
        Self { x: blend(&self.x, &other.x), y: blend(&self.y, &other.y) }
    }

    /// 1 for each point inside the frame, and 0 for the others.
    #[inline(always)]
    pub(super) fn inside(&self, frame: &Frame) -> Lanes {
        let (right, bottom) = ((frame.width() - 1) as f32, (frame.height() - 1) as f32);
        lanes(|ray| {
            let (x, y) = (self.x[ray], self.y[ray]);
            f32::from(u8::from((x >= 0.0) & (x <= right) & (y >= 0.0) & (y <= bottom)))
        })
    }

    /// The grey at each point, interpolated. Points outside take the nearest grey. The frame is at least 2×2.
    #[inline(always)]
    pub(super) fn greys(&self, frame: &Frame) -> Lanes {
        let (width, pixels) = (frame.width(), frame.pixels());
        let ((columns, across), (rows, down)) = (split(&self.x, width), split(&self.y, frame.height()));
        let (mut tops, mut corners) = ([0u32; RAYS], [0u32; RAYS]);
        for ray in 0..RAYS {
            tops[ray] = rows[ray] * width as u32 + columns[ray];
        }
        // With two slices of one length, a single comparison checks both reads.
        let lower = &pixels[width..];
        let upper = &pixels[..lower.len()];
        for ray in 0..RAYS {
            let top = tops[ray] as usize;
            let pair = |row: &[u8]| u32::from(u16::from_le_bytes(row[top..top + 2].try_into().unwrap_or_default()));
            corners[ray] = pair(upper) | pair(lower) << 16;
        }
        lanes(|ray| {
            let corner = |index: u32| ((corners[ray] >> (8 * index)) & 0xff) as i32 as f32;
            let top = corner(0) + across[ray] * (corner(1) - corner(0));
            let bottom = corner(2) + across[ray] * (corner(3) - corner(2));
            top + down[ray] * (bottom - top)
        })
    }
}

/// The pixel before each coordinate, and how far past it the coordinate lies. NaN counts as 0.
#[inline(always)]
fn split(coordinates: &Lanes, length: usize) -> ([u32; RAYS], Lanes) {
    let last = length as f32 - 1.01;
    let (mut whole, mut part) = ([0; RAYS], [0.0; RAYS]);
    for ray in 0..RAYS {
        let at = at_most(at_least(coordinates[ray], 0.0), last);
        let rounded = at - 0.5 + ROUNDER;
        whole[ray] = rounded.to_bits() & 0x3f_ffff;
        part[ray] = at - (rounded - ROUNDER);
    }
    (whole, part)
}

/// `f32::max` without its care for NaN, so one instruction. NaN gives `floor`.
#[inline(always)]
pub(super) fn at_least(value: f32, floor: f32) -> f32 {
    if value > floor { value } else { floor }
}

/// `f32::min` without its care for NaN, so one instruction. NaN gives `ceiling`.
#[inline(always)]
pub(super) fn at_most(value: f32, ceiling: f32) -> f32 {
    if value < ceiling { value } else { ceiling }
}

/// The value below which `share` of the lanes lie, found by counting, which is branch-free.
#[inline(always)]
pub(super) fn lane_quantile(values: &Lanes, share: f32) -> f32 {
    let rank = (share * (RAYS - 1) as f32) as u32;
    let mut below = [0u32; RAYS];
    for &other in values {
        for ray in 0..RAYS {
            below[ray] += u32::from(other < values[ray]);
        }
    }
    (0..RAYS).fold(f32::MIN, |best, ray| at_least(if below[ray] <= rank { values[ray] } else { f32::MIN }, best))
}

/// The sum of the lanes' products. Where many are taken together, the compiler's own vectors run across them, and are
/// five times slower.
#[inline(always)]
pub(super) fn lane_dot<S: Simd>(simd: S, a: &Lanes, b: &Lanes) -> f32 {
    let mut sums = f32x8::splat(simd, 0.0);
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        sums += f32x8::from_slice(simd, a) * f32x8::from_slice(simd, b);
    }
    let (low, high) = sums.split();
    let [a, b, c, d]: [f32; 4] = (low + high).into();
    (a + c) + (b + d)
}
