//! The public traces that the built-in reflex model is trained and measured on.

use std::collections::BTreeMap;
use std::path::Path;

use irislive::capture::{Flash, Limits};
use irislive::reflex::{FeatureSet, LEAD_IN_S, Response, WINDOW_S};
use irislive::study::{Manifest, TraceSample};

/// The depth that the capture guide asks of a light. Rates are stated for reflexes this deep.
pub const GUIDED_DEPTH: f64 = 0.15;
/// A window is used where this share of it was measured.
const LEAST_MEASURED: f64 = 0.8;
/// A resting recording gives a window this often.
const RESTING_STEP_S: f64 = 0.5;

/// The column of the data set's manifests that is its own.
#[derive(serde::Deserialize)]
struct Onset {
    path: String,
    onset: String,
}

/// Every light in `folder` of `data`, and every half second of its resting recordings, as they were recorded.
/// `is_exact` says whether the light's time was logged.
pub fn windows(data: &Path, folder: &str) -> Vec<TraceSample> {
    let path = data.join(folder).join("manifest.csv");
    let traces =
        Manifest::read(&path).expect("the manifest is readable").traces(WINDOW_S, 3.0, &Limits::default(), &|| ());
    assert_eq!(traces.unusable, []);
    let rows = csv::Reader::from_path(path).unwrap().into_deserialize().map(Result::<Onset, _>::unwrap);
    let is_exact: BTreeMap<String, bool> = rows.map(|row| (row.path, row.onset == "exact")).collect();
    let windows_of = |sample: TraceSample| {
        let is_exact = is_exact[sample.label.name.split(" at ").next().unwrap()];
        // A resting trace that claims one light is as much at rest at any other moment.
        let is_whole_rest = !sample.label.is_live() && !sample.label.name.contains(" at ");
        let room_s =
            if is_whole_rest { sample.trace.t_s().last().unwrap() - WINDOW_S - sample.flash.on_s } else { 0.0 };
        let later = |step: u32| match step {
            0 => sample.flash,
            _ => Flash::at(sample.flash.on_s + f64::from(step) * RESTING_STEP_S),
        };
        let lights: Vec<Flash> = (0..=(room_s / RESTING_STEP_S) as u32).map(later).collect();
        lights.into_iter().map(move |flash| TraceSample { flash, is_exact, ..sample.clone() })
    };
    traces.samples.into_iter().flat_map(windows_of).filter(is_mostly_measured).collect()
}

/// The windows of both folders.
pub fn all_windows(data: &Path) -> Vec<TraceSample> {
    [windows(data, "traces"), windows(data, "runs")].concat()
}

/// Those windows as the built-in model is trained on them. Only exactly timed reflexes of the guided depth count
/// towards its rates.
pub fn for_training(windows: &[TraceSample]) -> Vec<TraceSample> {
    let decoded_frame = |sample: &TraceSample| match sample.is_exact {
        true => {
            Some(TraceSample { is_exact: !sample.label.is_live() || depth(sample) >= GUIDED_DEPTH, ..sample.clone() })
        }
        false => realigned(sample),
    };
    windows.iter().filter_map(decoded_frame).collect()
}

fn is_mostly_measured(sample: &TraceSample) -> bool {
    let samples = sample.trace.t_s().iter().zip(sample.trace.size());
    let within: Vec<_> =
        samples.filter(|(t_s, _)| (-LEAD_IN_S..=WINDOW_S).contains(&sample.flash.until(**t_s))).collect();
    let reaches_end = sample.flash.until(*sample.trace.t_s().last().unwrap()) >= WINDOW_S;
    reaches_end
        && within.iter().filter(|(_, size)| size.is_some()).count() as f64 >= LEAST_MEASURED * within.len() as f64
}

/// How deep a reflex is, by running medians alone, so that the fit under test has no say in which reflexes it faces.
pub fn depth(sample: &TraceSample) -> f64 {
    let median = |step: u32, reach_s: f64| {
        let near =
            sample.trace.measured().filter(|at| (sample.flash.until(at.0) - 0.05 * f64::from(step)).abs() <= reach_s);
        let mut sizes: Vec<f64> = near.map(|at| at.1).collect();
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied()
    };
    let widest = (1..=6).filter_map(|step| median(step, 0.07)).fold(f64::NAN, f64::max);
    1.0 - (10..=22).filter_map(|step| median(step, 0.15)).fold(f64::NAN, f64::min) / widest
}

/// Moves an approximate light to where the trace's own reflex puts it, or drops a trace that has no clear one.
fn realigned(sample: &TraceSample) -> Option<TraceSample> {
    let is_aligned = |flash: &Flash| {
        let response = Response::measure(&sample.trace, flash, FeatureSet::Curve, WINDOW_S);
        response.is_ok_and(|response| {
            (0.2..0.36).contains(&response.curve.latency_s)
                && response.curve.amplitude > 0.12
                && response.goodness_of_fit > 0.8
        })
    };
    let shifts_s = [0.0, -0.1, 0.1, -0.2, 0.2, -0.3, 0.3, -0.4, 0.4];
    let flash = shifts_s.map(|by_s| Flash::at(sample.flash.on_s + by_s)).into_iter().find(is_aligned)?;
    Some(TraceSample { flash, ..sample.clone() })
}
