//! The measurements behind a verdict.

use std::collections::BTreeMap;

use serde::Serialize;

use super::explain::{Explanation, explain_pair, explain_reflex};
use super::measure::{Capture, Measurements, MeasuringPlan};
use super::{Inspection, PairFeatures};
use crate::Reason;
use crate::capture::Flash;
use crate::eye::{Circle, Purkinje};
use crate::model::PairModel;
use crate::pair::PairMeasurement;
use crate::reflex::{Answers, Coverage, CurveFeatures, Parameters, Response};
use crate::tissue::Stretch;

/// The fitted curve is reported at this interval.
const CURVE_STEP_S: f64 = 0.02;
/// The moments after the light whose frames show a reflex, where no tissue was followed.
const TELLING_MOMENTS_S: [f64; 4] = [0.0, 0.4, 0.8, 1.2];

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
    /// The verdict in plain words.
    pub explanation: Explanation,
    /// The lights.
    pub flashes: Vec<Flash>,
    /// The trace as it was given or, for a sequence, the pupil-to-iris ratio over the track that was judged.
    pub trace: Series,
    /// The fitted curve, in the trace's unit.
    pub fitted: Option<Series>,
    /// The seven Kohn–Clynes parameters.
    pub parameters: Option<Parameters>,
    /// From 0 to 1.
    pub goodness_of_fit: Option<f64>,
    /// The shape of the fitted curve.
    pub curve: Option<CurveFeatures>,
    /// How well the samples bear it out.
    pub coverage: Option<Coverage>,
    /// For a challenge, how well its schedule explains the pupil.
    pub answers: Option<Answers>,
    /// What the classifier saw.
    pub features: BTreeMap<&'static str, f64>,
    /// The eye in each frame of a sequence that was measured.
    pub frames: Vec<FrameDetail>,
    /// How a sequence's iris moved, where its pupil shrank enough to follow it.
    pub tissue: Option<Stretch>,
    /// The frames that show most, in order: up to four through the window, with the two on which `tissue` was measured.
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
    /// The verdict in plain words.
    pub explanation: Explanation,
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

impl Detail {
    /// The verdict in plain words.
    pub fn explanation(&self) -> &Explanation {
        match self {
            Self::Reflex(detail) => &detail.explanation,
            Self::Pair(detail) => &detail.explanation,
        }
    }
}

impl ReflexDetail {
    pub(super) fn of(capture: Capture, plan: MeasuringPlan, measured: &Measurements, reason: Option<Reason>) -> Self {
        let (flashes, response) = (plan.stimulus.flashes(), measured.response.as_ref().ok());
        let on_s = flashes.first().map_or(0.0, |flash| flash.on_s);
        let fitted = |response: &Response| {
            let steps = 0..=(response.samples.last().map_or(0.0, |last| last.0) / CURVE_STEP_S) as u32;
            let times_s = steps.map(|step| f64::from(step) * CURVE_STEP_S);
            let (t_s, size) = times_s.map(|t_s| (on_s + t_s, Some(response.fitted_size(t_s)))).unzip();
            Series { t_s, size }
        };
        let frames = FrameDetail::all(capture, plan.stimulus.end_s(plan.window_s));
        let tissue = measured.images.as_ref().and_then(|images| images.stretch.clone());
        let at =
            |after_s: f64| frames.iter().rfind(|frame| frame.t_s <= on_s + after_s + 1e-3).map(|frame| frame.index);
        let mut telling_frames: Vec<usize> = match &tissue {
            Some(Stretch { wide_frame: wide, narrow_frame: narrow, .. }) => {
                [*wide, (2 * wide + narrow) / 3, (wide + 2 * narrow) / 3, *narrow].into()
            }
            None => TELLING_MOMENTS_S.into_iter().filter_map(at).collect(),
        };
        telling_frames.dedup();
        let features = response.into_iter().flat_map(|response| response.features(plan.features));
        Self {
            explanation: explain_reflex(measured, plan, reason),
            flashes: flashes.to_vec(),
            trace: Series { t_s: measured.trace.t_s().to_vec(), size: measured.trace.size().to_vec() },
            fitted: response.map(fitted),
            parameters: response.map(|response| response.parameters),
            goodness_of_fit: response.map(|response| response.goodness_of_fit),
            curve: response.map(|response| response.curve),
            coverage: response.map(|response| response.coverage),
            answers: measured.answers.and_then(Result::ok),
            features: plan.features.names().iter().copied().zip(features).collect(),
            frames,
            tissue,
            telling_frames,
        }
    }
}

impl FrameDetail {
    /// Every frame of `capture` up to `end_s`.
    fn all(capture: Capture, end_s: f64) -> Vec<Self> {
        let Capture::Frames(sequence, times_s) = capture else { return Vec::new() };
        let frame = |(index, &t_s): (usize, &f64)| {
            let eye = sequence.frames[index].eye;
            let (pupil, iris) =
                (eye.map(|eye| eye.pupil.outline.circle()), eye.and_then(|eye| Some(eye.iris?.circle())));
            Self { index, t_s, pupil, iris }
        };
        times_s.iter().enumerate().map(frame).take_while(|frame| frame.t_s <= end_s).collect()
    }
}

impl PairDetail {
    pub(super) fn of(
        pair: &PairMeasurement,
        model: Option<&PairModel>,
        features: Option<PairFeatures>,
        reason: Option<Reason>,
    ) -> Self {
        let band = |band: usize| pair.readings.band_changes.map(|changes| changes[band]);
        let known = [
            ("purkinje_distance_px", pair.readings.purkinje_distance_px),
            ("hl", band(0)),
            ("lh", band(1)),
            ("hh", band(2)),
            ("distance_mm", features.map(|features| features.distance_mm)),
            ("f1", features.map(|features| features.f1)),
            ("f2", model.zip(features).and_then(|(model, features)| model.f2(&features))),
        ];
        Self {
            explanation: explain_pair(&pair.readings, reason),
            chosen_pair: pair.chosen,
            center: (&pair.centre).into(),
            side: (&pair.side).into(),
            purkinje: pair.side.purkinje,
            features: known.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
        }
    }
}
