//! Refuses content that parses, but that training could not have produced.

use std::ops::RangeInclusive;

use super::content::{Classifier, Content, Method, PairModel, ReflexModel};
use crate::rates::Scores;

/// A name goes into URLs, logs and the labels of metrics.
const MOST_NAME_BYTES: usize = 64;
/// A shorter window ends before a reflex has begun, and a longer one is twice what the paper tried.
const WINDOWS_S: RangeInclusive<f64> = 0.3..=10.0;
/// The outer machine of a pair model decides on F1 and F2.
const FUSED_FEATURES: usize = 2;

/// What is wrong with `content`, if anything is.
pub(super) fn flaw(content: &Content) -> Option<&'static str> {
    let is_sound = match &content.method {
        Method::Reflex(model) => is_sound_reflex(model),
        Method::Pair(model) => is_sound_pair(model),
    };
    if !is_plain_name(&content.name) {
        Some("its name must be 1 to 64 letters, digits, dots, underscores or hyphens, and start with a letter or digit")
    } else if !is_sound {
        Some("its classifier does not fit its features")
    } else if content.other_calibrations.values().chain([&content.calibration]).any(has_empty_class) {
        Some("its calibration scores are missing")
    } else {
        None
    }
}

fn is_plain_name(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && name.len() <= MOST_NAME_BYTES
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
}

fn has_empty_class(scores: &Scores) -> bool {
    scores.live.is_empty() || scores.attacks.values().any(|trials| trials.is_empty())
}

fn is_sound_reflex(model: &ReflexModel) -> bool {
    let features = model.features.names().len();
    WINDOWS_S.contains(&model.window_s)
        && model.svm.is_sound(features)
        && model.looks.iter().all(|look| {
            WINDOWS_S.contains(&look.window_s) && look.window_s < model.window_s && look.svm.is_sound(features)
        })
}

fn is_sound_pair(model: &PairModel) -> bool {
    let bands = model.bands.of(&[0.0; 3]).len();
    model.rig.iris_mm_px > 0.0
        && match &model.classifier {
            Classifier::Fused { inner, outer } => inner.is_sound(bands) && outer.is_sound(FUSED_FEATURES),
            // An envelope holds F1 and each band.
            Classifier::Envelope(scaler) => scaler.is_sound(1 + bands),
        }
}
