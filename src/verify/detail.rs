//! The measurements behind a verdict.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Inspection;
use crate::capture::Flash;
use crate::eye::{Circle, Purkinje};
use crate::reflex::{CurveFeatures, Parameters};

/// The measurements of either method.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum Detail {
    /// Of a sequence or a trace.
    Reflex(Box<ReflexDetail>),
    /// Of a pair.
    Pair(Box<PairDetail>),
}

/// Sizes over time, on the capture's clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Series {
    /// The times.
    pub t_s: Vec<f64>,
    /// The sizes, `null` where unmeasured.
    pub size: Vec<Option<f64>>,
}

/// The measurements of a reflex. The fit and all that follows from it are `null` where there was none.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct ReflexDetail {
    /// The lights.
    pub flashes: Vec<Flash>,
    /// The trace as it was given or, for a sequence, the pupil-to-iris ratio over the stretch that was judged.
    pub trace: Series,
    /// The fitted curve, in the trace's unit.
    pub fitted: Option<Series>,
    /// The seven Kohn–Clynes parameters.
    pub parameters: Option<Parameters>,
    /// From 0 to 1.
    pub goodness_of_fit: Option<f64>,
    /// The shape of the fitted curve.
    pub curve: Option<CurveFeatures>,
    /// What the classifier saw.
    pub features: BTreeMap<&'static str, f64>,
    /// The eye in each frame of a sequence that was measured.
    pub frames: Vec<FrameDetail>,
    /// The frames that show most: at the light, and at three later moments of the window.
    pub telling_frames: Vec<usize>,
}

/// The eye in one frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct FrameDetail {
    /// The frame's place in the sequence, from 0.
    pub index: usize,
    /// Its time.
    pub t_s: f64,
    /// The pupil.
    pub pupil: Option<Circle>,
    /// The iris.
    pub iris: Option<Circle>,
}

/// The measurements of a pair.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct PairDetail {
    /// 0 where the first pair was judged, and 1 for the second.
    pub chosen_pair: usize,
    /// The centre-lit image.
    pub center: Inspection,
    /// The side-lit image.
    pub side: Inspection,
    /// The side-lit image's Purkinje points, between which F1 is measured.
    pub purkinje: Purkinje,
    /// `purkinje_distance_px`, the changes `hl`, `lh` and `hh` and, with a model, `distance_mm`, `f1` and `f2`.
    pub features: BTreeMap<&'static str, f64>,
}
