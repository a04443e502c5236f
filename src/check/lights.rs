//! Finds the light in the frames' brightness. A filter that passes only infrared hides it, so many captures show none.

use serde::Serialize;

use super::reflexes::Found;
use crate::numeric::quantile;
use crate::verify::FrameRecord;

/// A light changes the brightness from one frame to the next by this share or more. It need not last, since a camera
/// soon cuts its exposure.
const LEAST_CHANGE: f32 = 0.04;
/// It is also this many times the change that a quarter of the frames make, so that flicker is no light.
const LEAST_FLICKERS: f32 = 3.0;
const FLICKER_QUANTILE: f64 = 0.75;
/// A change that no reflex follows is reported only if it brightens by this share. A glance does less.
const PLAIN_CHANGE: f64 = 0.1;
/// A lid is brighter than an eye. So for this long on either side, the pupil must keep this share of its support.
const OPEN_S: f64 = 0.15;
const KEPT_SUPPORT: f32 = 0.6;
/// Changes within this of each other are one light, and the exposure's answer to it.
const SAME_LIGHT_S: f64 = 0.3;
/// A reflex starts this long after the light that causes it.
const LATENCIES_S: std::ops::RangeInclusive<f64> = 0.1..=0.5;

/// A sudden change of the frames' brightness.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Light {
    /// Halfway between the last frame without it and the first with it.
    pub on_s: f64,
    /// The share by which the frames grew brighter. It is negative where the camera cut its exposure.
    pub change: f64,
    /// How far from `on_s` the true moment may be.
    #[serde(skip)]
    pub(super) error_s: f64,
}

impl Light {
    pub(super) fn explains(&self, found: &Found) -> bool {
        LATENCIES_S.contains(&(found.reflex.starts_s - self.on_s))
    }
}

/// The changes that plainly brighten the frames, or that one of the reflexes in `found` follows.
pub(super) fn find(records: &[FrameRecord], times_s: &[f64], found: &[Found]) -> Vec<Light> {
    let changes: Vec<f32> =
        records.windows(2).map(|pair| pair[1].thumbnail.gain_over(&pair[0].thumbnail) - 1.0).collect();
    let mut sizes: Vec<f32> = changes.iter().filter(|change| !change.is_nan()).map(|change| change.abs()).collect();
    let least = LEAST_CHANGE.max(LEAST_FLICKERS * quantile(&mut sizes, FLICKER_QUANTILE));
    let mut lights: Vec<Light> = Vec::new();
    for (dark, change) in changes.into_iter().enumerate().filter(|(_, change)| change.abs() >= least) {
        let (dark_s, lit_s) = (times_s[dark], times_s[dark + 1]);
        let light = Light { on_s: (dark_s + lit_s) / 2.0, change: change.into(), error_s: (lit_s - dark_s) / 2.0 };
        let index = |t_s: f64| times_s.partition_point(|&at| at < t_s);
        if is_open(&records[index(dark_s - OPEN_S)..index(lit_s + OPEN_S)])
            && lights.last().is_none_or(|last| light.on_s - last.on_s > SAME_LIGHT_S)
        {
            lights.push(light);
        }
    }
    lights.retain(|light| light.change >= PLAIN_CHANGE || found.iter().any(|found| light.explains(found)));
    lights
}

fn is_open(records: &[FrameRecord]) -> bool {
    let supports = || records.iter().map(|record| record.whole.as_ref().map_or(0.0, |eye| eye.pupil.support));
    supports().fold(f32::MAX, f32::min) > KEPT_SUPPORT * supports().fold(0.0, f32::max)
}
