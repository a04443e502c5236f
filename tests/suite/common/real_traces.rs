//! The public traces that the built-in reflex model is trained and measured on.

use std::path::Path;

use irislive::capture::{Flash, Limits};
use irislive::reflex::{FeatureSet, Response, WINDOW_S};
use irislive::study::{Manifest, TraceSample};

/// The columns of the data set's manifest that are its own.
#[derive(serde::Deserialize)]
struct Quality {
    onset: String,
    valid: f64,
}

/// Every trace under `data` of which at least 80% was measured.
pub fn load(data: &Path) -> Vec<TraceSample> {
    let path = data.join("traces/manifest.csv");
    let traces =
        Manifest::read(&path).expect("the manifest is readable").traces(WINDOW_S, WINDOW_S, &Limits::default(), &|| ());
    assert_eq!(traces.unusable, []);
    let qualities: Vec<Quality> = csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect();
    let kept = traces.samples.into_iter().zip(qualities).filter(|(_, quality)| quality.valid >= 0.8);
    kept.filter_map(|(sample, quality)| if quality.onset == "exact" { Some(sample) } else { realigned(sample) })
        .collect()
}

/// Moves an approximate light to where the trace's own reflex puts it, or drops a trace that has no clear one.
fn realigned(sample: TraceSample) -> Option<TraceSample> {
    let is_aligned = |flash: &Flash| {
        let response = Response::measure(&sample.trace, flash, FeatureSet::Curve, WINDOW_S);
        response.is_ok_and(|response| {
            (0.24..0.4).contains(&response.curve.latency_s)
                && response.curve.amplitude > 0.12
                && response.goodness_of_fit > 0.8
        })
    };
    let flash = [0.0, -0.1, 0.1, -0.2, 0.2, -0.3, 0.3, -0.4, 0.4].map(Flash::at).into_iter().find(is_aligned)?;
    Some(TraceSample { flash, is_exact: false, ..sample })
}
