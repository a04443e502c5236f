//! The sensor: a plane of light, blurred, exposed and made noisy.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::capture::Frame;
use crate::eye::Point;

/// VGA, as most iris cameras give.
pub(super) const WIDTH: usize = 640;
pub(super) const HEIGHT: usize = 480;
/// The lens's focal length. An iris is then 200 pixels wide at 30 cm.
pub(super) const FOCAL_PX: f32 = 5200.0;
/// A highlight is drawn out to this many radii, and a blur to this many deviations. Little is left beyond.
const SPOT_REACH: f32 = 4.0;
const BLUR_REACH: f32 = 2.5;

/// The light that reaches each pixel, where 1 saturates it.
pub(super) struct Film(pub(super) Vec<f32>);

/// A round highlight that falls off like a Gaussian.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub(super) radius_mm: f32,
    /// Its light at the centre, where 1 saturates the sensor.
    pub(super) peak: f32,
    /// 1 for a Gaussian, and more for a harder edge.
    pub(super) flatness: i32,
}

impl Film {
    /// Adds `spot` at `centre`.
    pub(super) fn add_spot(&mut self, centre: Point, Spot { radius_mm, peak, flatness }: Spot, px_per_mm: f32) {
        let radius_px = radius_mm * px_per_mm;
        let span = |centre: f32, length: usize| {
            (centre - SPOT_REACH * radius_px) as usize..((centre + SPOT_REACH * radius_px + 1.0) as usize).min(length)
        };
        for y in span(centre.y, HEIGHT) {
            for x in span(centre.x, WIDTH) {
                let reach = centre.distance(Point { x: x as f32, y: y as f32 }) / radius_px;
                self.0[y * WIDTH + x] += peak * (-(0.5 * reach * reach).powi(flatness)).exp();
            }
        }
    }

    /// The frame that a sensor reads from this light.
    pub(super) fn develop(mut self, blur_px: f32, exposure: f32, noise_greys: f32, rng: &mut impl Rng) -> Frame {
        let reach = (BLUR_REACH * blur_px).ceil() as usize;
        let taps: Vec<f32> =
            (0..=2 * reach).map(|tap| (-0.5 * (tap.abs_diff(reach) as f32 / blur_px).powi(2)).exp()).collect();
        let total: f32 = taps.iter().sum();
        for stride in [1, WIDTH] {
            let sharp = self.0.clone();
            let inner = &mut self.0[reach * stride..WIDTH * HEIGHT - reach * stride];
            inner.fill(0.0);
            for (tap, weight) in taps.iter().enumerate() {
                inner
                    .iter_mut()
                    .zip(&sharp[tap * stride..])
                    .for_each(|(light, sharp)| *light += weight / total * sharp);
            }
        }
        let expose =
            |light: &f32| (255.0 * exposure * light + noise_greys * rng.sample::<f32, _>(StandardNormal) + 0.5) as u8;
        Frame::new(WIDTH, HEIGHT, self.0.iter().map(expose).collect::<Vec<_>>()).expect("the film has the frame's size")
    }
}
