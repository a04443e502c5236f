//! Finds the reflexes in a trace whose light times are unknown, by trying a light at each moment.

use serde::Serialize;

use crate::capture::{Flash, Trace};
use crate::numeric::median;
use crate::reflex::{FeatureSet, Response, WINDOW_S};
use crate::verify::is_plausible;

/// A pupil usually starts to constrict this long after a bright light.
pub(super) const USUAL_LATENCY_S: f64 = 0.25;
/// Reflexes start this long after the light. A latency within these shows no fault of the clock.
const LATENCIES_S: std::ops::RangeInclusive<f64> = 0.12..=0.45;
/// A light is tried this often. Its fit counts if the reflex starts within this of the usual latency after it.
const STEP_S: f64 = 0.1;
const MOST_LATENCY_ERROR_S: f64 = 0.13;
/// A capture that ends sooner than this after a light shows too little of its reflex to tell it from a blink.
const SHORTEST_WINDOW_S: f64 = 0.7;
/// A fit is slow, so it is tried only where the pupil is smaller by this share in the last third of the window.
const LEAST_FALL: f64 = 0.04;
/// A reflex takes less than this from a quarter of its depth to three quarters. A pupil that drifts takes longer.
const LONGEST_RISE_S: f64 = 0.5;
/// Fits that start within this of each other are of one reflex.
const SAME_REFLEX_S: f64 = 0.8;
/// A light that no reflex answers on time is taken to belong to the deepest that starts within this of when it should.
const NEAR_S: f64 = 1.0;

/// A constriction that has the shape of a light reflex.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Reflex {
    /// When the pupil starts to shrink, on the capture's clock. That is usually about 0.25 s after the light.
    pub starts_s: f64,
    /// The share of its size that it loses.
    pub depth: f64,
}

/// A reflex, with its fit.
pub(super) struct Found {
    pub(super) reflex: Reflex,
    pub(super) response: Response,
}

impl Found {
    pub(super) fn likely_light_s(&self) -> f64 {
        self.reflex.starts_s - USUAL_LATENCY_S
    }

    /// Whether it starts when the answer to `light` would.
    pub(super) fn answers(&self, light: Flash) -> bool {
        LATENCIES_S.contains(&(self.reflex.starts_s - light.on_s))
    }
}

/// The reflexes in `trace`, in order. `closer_look` may give a better trace of the window after a light.
pub(super) fn find(trace: &Trace, closer_look: impl Fn(&Flash) -> Option<Trace>) -> Vec<Found> {
    let last_s = trace.t_s()[trace.t_s().len() - 1];
    let (mut found, mut tried_s): (Vec<Found>, f64) = (Vec::new(), f64::MIN);
    for &on_s in trace.t_s() {
        let window_s = WINDOW_S.min(last_s - on_s);
        if on_s < tried_s + STEP_S - 1e-3 || window_s < SHORTEST_WINDOW_S {
            continue;
        }
        tried_s = on_s;
        let light = Flash::at(on_s);
        let fit = || fit(closer_look(&light).as_ref().unwrap_or(trace), &light, window_s);
        let Some(next) = falls(trace, on_s, window_s).then(fit).flatten() else { continue };
        let misfit = |found: &Found| found.response.curve.misfit;
        match found.last_mut().filter(|last| next.reflex.starts_s - last.reflex.starts_s < SAME_REFLEX_S) {
            Some(same) if misfit(&next) < misfit(same) => *same = next,
            Some(_) => {}
            None => found.push(next),
        }
    }
    found
}

/// Whether the pupil is smaller at some time in the window than at its start.
fn falls(trace: &Trace, on_s: f64, window_s: f64) -> bool {
    let [start, middle, end] = [0.0, 1.0, 2.0].map(|third| {
        let index = |third: f64| trace.t_s().partition_point(|&t_s| t_s < on_s + window_s * third / 3.0);
        median(trace.size()[index(third)..index(third + 1.0)].iter().flatten().copied())
    });
    middle.min(end) < (1.0 - LEAST_FALL) * start
}

fn fit(trace: &Trace, light: &Flash, window_s: f64) -> Option<Found> {
    let response = Response::measure(trace, light, FeatureSet::Curve, window_s).ok()?;
    let curve = response.curve;
    let is_reflex = (curve.latency_s - USUAL_LATENCY_S).abs() <= MOST_LATENCY_ERROR_S
        && curve.rise_s <= LONGEST_RISE_S
        && is_plausible(&response);
    is_reflex.then_some(Found {
        reflex: Reflex { starts_s: light.on_s + curve.latency_s, depth: curve.amplitude },
        response,
    })
}

/// The reflex that the checks are of: the answer to `light` or, failing that, the deepest.
pub(super) fn choose(found: &[Found], light: Option<Flash>) -> Option<&Found> {
    let by_depth = |one: &&Found, other: &&Found| one.reflex.depth.total_cmp(&other.reflex.depth);
    let is_near = |found: &&Found| light.is_some_and(|light| (found.likely_light_s() - light.on_s).abs() <= NEAR_S);
    let on_time = found.iter().find(|found| light.is_some_and(|light| found.answers(light)));
    on_time.or_else(|| found.iter().filter(is_near).max_by(by_depth)).or_else(|| found.iter().max_by(by_depth))
}
