//! The spot of the collimated Z-IR beam, from which the distance is triangulated.

use crate::capture::Frame;
use crate::eye::{Ellipse, Plane, Point};
use crate::numeric::quantile;

/// The frames are compared in this many blocks across, which averages out noise and tremor.
const BLOCKS: usize = 160;
/// The spot is this many times brighter than what else changed, and this many greys at least.
const LEAST_RATIO: f32 = 2.5;
const LEAST_GREYS: f32 = 12.0;
/// What else changed is this quantile of the blocks, of which the spot covers fewer than the rest.
const BACKGROUND_QUANTILE: f64 = 0.98;
/// The spot's centre is that of its brighter half, within this many blocks of its peak.
const SPOT_BLOCKS: usize = 8;

/// The centre of what `on` shows and `off`, of the same size, does not.
pub(super) fn find(on: &Frame, off: &Frame) -> Option<Point> {
    let everything = Ellipse::round(Point::default(), (on.width() + on.height()) as f32);
    let [on, off] =
        [on, off].map(|frame| Plane::around(frame, &everything, (frame.width() / BLOCKS).clamp(1, frame.height())));
    // The eye trembles and the exposure drifts between the frames, so each cell must outshine all those around it.
    let exposure = on.greys.iter().sum::<f32>() / off.greys.iter().sum::<f32>().max(1.0);
    let around = |at: usize| {
        [at.saturating_sub(off.width), at, at + off.width].into_iter().flat_map(|at| at.saturating_sub(1)..=at + 1)
    };
    let before = |at: usize| around(at).filter_map(|at| off.greys.get(at).copied()).fold(0.0, f32::max);
    let gain: Vec<f32> = on.greys.iter().enumerate().map(|(at, grey)| grey - exposure * before(at)).collect();
    let peak = (0..gain.len()).max_by(|&a, &b| gain[a].total_cmp(&gain[b]))?;
    if gain[peak] < LEAST_GREYS.max(LEAST_RATIO * quantile(&mut gain.clone(), BACKGROUND_QUANTILE)) {
        return None;
    }
    let near = |at: &usize| {
        gain[*at] > 0.5 * gain[peak] && on.position(*at).distance(on.position(peak)) < (SPOT_BLOCKS * on.scale) as f32
    };
    let (moment, mass) = (0..gain.len())
        .filter(near)
        .fold((Point::default(), 0.0), |(moment, mass), at| (moment + on.position(at) * gain[at], mass + gain[at]));
    Some(moment * (1.0 / mass))
}
