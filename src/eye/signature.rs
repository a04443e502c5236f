//! A compact record of what an eye looks like, to tell whether two frames show the same one.
//!
//! It is far too coarse for recognition, and lives only as long as a request.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use super::rays::{Fan, RAYS};
use super::{Iris, Pupil};
use crate::capture::Frame;
use crate::numeric::{dot, vectorised};

const ANGLES: usize = 2 * RAYS;
/// Bands of the iris, evenly spaced from the pupil to the limbus, so that they follow the tissue as the pupil changes.
const IRIS_BANDS: usize = 4;
/// They start this share of the way out, and span this share of it, clear of both edges.
const IRIS_START: f32 = 0.1;
const IRIS_SPAN: f32 = 0.75;
/// Bands outside the iris, on sclera, lids and lashes, in iris radii; and the width of each.
const SURROUND_BANDS: [f32; 2] = [1.15, 1.4];
const SURROUND_WIDTH: f32 = 0.1;
const BANDS: usize = IRIS_BANDS + SURROUND_BANDS.len();
/// Texture is the grey less its mean over this many angles on either side, which removes the lighting.
const LIGHTING_ANGLES: usize = 6;

/// Detail is measured against its usual size plus this, so that a flat picture has none.
const LEAST_DETAIL_GREYS: f32 = 0.1;
/// The outer bands are ignored within 45° of the lids' direction.
const LID_ZONE: f32 = 0.7;

static HALVES: LazyLock<[Fan; 2]> =
    LazyLock::new(|| [0, RAYS].map(|first| Fan::new(|ray| (first + ray) as f32 * TAU / ANGLES as f32)));

/// The texture of the unwrapped iris ring and of its surroundings, free of gain and lighting.
#[derive(Clone, PartialEq)]
pub struct Signature(Box<[[i8; ANGLES]; BANDS]>);

impl std::fmt::Debug for Signature {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Signature")
    }
}

impl Signature {
    /// The signature of the eye in `frame`.
    pub fn of(frame: &Frame, pupil: &Pupil, iris: &Iris) -> Self {
        vectorised!({
            let mut greys = [[0.0; ANGLES]; BANDS];
            for (half, fan) in HALVES.iter().enumerate() {
                let (inner, outer) = (fan.points(&pupil.outline, |_| 1.0), fan.points(&iris.outline, |_| 1.0));
                for (band, greys) in greys.iter_mut().enumerate() {
                    for depth in [-0.25, 0.25] {
                        let points = match band.checked_sub(IRIS_BANDS) {
                            None => inner.towards(
                                &outer,
                                IRIS_START + IRIS_SPAN * (band as f32 + 0.5 + depth) / IRIS_BANDS as f32,
                            ),
                            Some(band) => fan.points(&iris.outline, |_| SURROUND_BANDS[band] + SURROUND_WIDTH * depth),
                        };
                        for (sum, grey) in greys[half * RAYS..].iter_mut().zip(points.greys(frame)) {
                            *sum += grey;
                        }
                    }
                }
            }
            let mut bands = Box::new([[0; ANGLES]; BANDS]);
            for (band, greys) in bands.iter_mut().zip(&greys) {
                texture(greys, band);
            }
            // The lids come and go over the outer iris, so a squint must not make it another eye.
            let openness = HALVES.iter().flat_map(|fan| &fan.0[1 + usize::from(iris.is_sideways)]);
            for (angle, _) in openness.enumerate().filter(|(_, along)| along.abs() < LID_ZONE) {
                (IRIS_BANDS / 2..IRIS_BANDS).for_each(|band| bands[band][angle] = 0);
            }
            Self(bands)
        })
    }

    /// The mean of several signatures of one eye, which has less noise than any of them.
    pub fn mean<'a>(signatures: impl Iterator<Item = &'a Self>) -> Self {
        let (mut sums, mut count) = ([0i32; ANGLES * BANDS], 0);
        for signature in signatures {
            sums.iter_mut().zip(signature.0.as_flattened()).for_each(|(sum, &value)| *sum += i32::from(value));
            count += 1;
        }
        let share = 1.0 / count.max(1) as f32;
        let mut bands = Box::new([[0; ANGLES]; BANDS]);
        bands.as_flattened_mut().iter_mut().zip(sums).for_each(|(value, sum)| *value = (sum as f32 * share) as i8);
        Self(bands)
    }

    /// The correlation of the two irises, at the best roll within `most_roll_deg`.
    pub fn iris_similarity(&self, other: &Self, most_roll_deg: f32) -> f32 {
        similarity(&self.0[..IRIS_BANDS], &other.0[..IRIS_BANDS], most_roll_deg)
    }

    /// The correlation of what surrounds the two irises, at the best roll within `most_roll_deg`.
    pub fn surround_similarity(&self, other: &Self, most_roll_deg: f32) -> f32 {
        similarity(&self.0[IRIS_BANDS..], &other.0[IRIS_BANDS..], most_roll_deg)
    }
}

/// Band-passes one ring, and saturates it so that a glint or a lash counts for no more than a crypt.
#[inline(always)]
fn texture(greys: &[f32; ANGLES], out: &mut [i8; ANGLES]) {
    let mut ring = [0.0; ANGLES + 2 * LIGHTING_ANGLES];
    ring[..LIGHTING_ANGLES].copy_from_slice(&greys[ANGLES - LIGHTING_ANGLES..]);
    ring[LIGHTING_ANGLES..][..ANGLES].copy_from_slice(greys);
    ring[LIGHTING_ANGLES + ANGLES..].copy_from_slice(&greys[..LIGHTING_ANGLES]);
    let (mut detail, mut size) = ([0.0; ANGLES], [0.0; ANGLES]);
    for at in 0..ANGLES {
        let lighting =
            (0..=2 * LIGHTING_ANGLES).fold(0.0, |sum, step| sum + ring[at + step]) / (2 * LIGHTING_ANGLES + 1) as f32;
        let near = at + LIGHTING_ANGLES;
        detail[at] = 0.25 * (ring[near - 1] + ring[near + 1]) + 0.5 * ring[near] - lighting;
        size[at] = detail[at].abs().sqrt();
    }
    let usual = (dot(&size, &[1.0; ANGLES]) / ANGLES as f32).powi(2) + LEAST_DETAIL_GREYS;
    for (out, detail) in out.iter_mut().zip(detail) {
        *out = (127.0 * detail / (detail.abs() + usual)) as i8;
    }
}

fn similarity(one: &[[i8; ANGLES]], other: &[[i8; ANGLES]], most_roll_deg: f32) -> f32 {
    #[inline(always)]
    fn products(one: &[[i8; ANGLES]], other: &[[i8; ANGLES]], roll: usize) -> f32 {
        let mut sum = 0;
        for (one, other) in one.iter().zip(other) {
            let mut rolled = *other;
            rolled.rotate_left(roll);
            sum += one.iter().zip(&rolled).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>();
        }
        sum as f32
    }
    let most = (most_roll_deg * ANGLES as f32 / 360.0).ceil() as usize;
    vectorised!({
        let mut best = f32::MIN;
        for roll in ANGLES - most..=ANGLES + most {
            best = best.max(products(one, other, roll % ANGLES));
        }
        best / (products(one, one, 0) * products(other, other, 0)).sqrt().max(1.0)
    })
}
