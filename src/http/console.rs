//! The two routes that only the console needs.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Request, State};
use serde::{Deserialize, Serialize};

use super::form::{Shared, serve};
use crate::Result;
use crate::capture::Preview;
use crate::model::SIMULATED_RIG;
use crate::service::{Method, Upload};
use crate::simulate::{Behaviour, Presentation, Recording, SimulatedPair, Subject};

/// A sample has as few frames as a verdict needs, so that it is quick to render and to send.
const SAMPLE_FPS: f64 = 20.0;
const SAMPLE_DURATION_S: f64 = 1.8;
/// What rendering a sample holds: its frames, their PNGs, and those as text.
const SAMPLE_BYTES: usize = 32 << 20;

/// Turn an image, or frames of a clip, into pictures that a browser can show
#[utoipa::path(post, path = "/v1/preview", tag = "console", responses((status = 200, description = "The pictures", body = Vec<Preview>)))]
pub(super) async fn preview(State(service): Shared, request: Request) -> Result<Json<Vec<Preview>>> {
    serve(&service, Method::Preview, request, Upload::preview).await.map(Json)
}

/// The simulated captures that the console offers.
#[derive(Clone, Copy, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum SampleName {
    Live,
    PulledPrint,
    Mistimed,
    FallingLid,
    HoledPrint,
    TexturedLens,
    Aperture,
    MaskedPrint,
    LivePair,
    PatternedLensPair,
}

/// A simulated capture, ready to be sent.
#[derive(Serialize, utoipa::ToSchema)]
pub(super) struct Sample {
    /// The last part of the route to send it to: `sequence` or `pair`.
    call: &'static str,
    /// The text fields.
    fields: BTreeMap<&'static str, String>,
    /// The frames, or the centre-lit and side-lit images.
    images: Vec<Preview>,
}

/// Render a simulated capture
#[utoipa::path(get, path = "/v1/samples/{name}", tag = "console", params(("name" = inline(SampleName), Path, description = "Which one")),
    responses((status = 200, description = "The capture", body = Sample)))]
pub(super) async fn sample(
    State(service): Shared,
    Path(name): Path<SampleName>,
    request: Request,
) -> Result<Json<Sample>> {
    let has_rig = service.config.allow_simulated;
    let sequence = move |behaviour| {
        let mut recording = Recording::new(behaviour, 1);
        (recording.fps, recording.duration_s) = (SAMPLE_FPS, SAMPLE_DURATION_S);
        let fields = [("fps", recording.fps.to_string()), ("light_on_s", recording.flashes[0].on_s.to_string())];
        (
            "sequence",
            fields.into(),
            (0..recording.frame_count()).map(|index| recording.frame(index)).collect::<Vec<_>>(),
        )
    };
    let pair = move |presentation| {
        let pair = SimulatedPair::new(Subject::new(presentation, 1), 1);
        let fields = [("distance_mm", pair.distance_mm().to_string())]
            .into_iter()
            .chain(has_rig.then(|| ("model", SIMULATED_RIG.to_owned())));
        ("pair", fields.collect(), vec![pair.frame(0), pair.frame(1)])
    };
    let render = move || {
        let (call, fields, frames) = match name {
            SampleName::Live => sequence(Behaviour::Live),
            SampleName::PulledPrint => sequence(Behaviour::PulledPrint),
            SampleName::Mistimed => sequence(Behaviour::Mistimed),
            SampleName::FallingLid => sequence(Behaviour::FallingLid),
            SampleName::HoledPrint => sequence(Behaviour::HoledPrint),
            SampleName::TexturedLens => sequence(Behaviour::TexturedLens),
            SampleName::Aperture => sequence(Behaviour::Aperture),
            SampleName::MaskedPrint => sequence(Behaviour::MaskedPrint),
            SampleName::LivePair => pair(Presentation::Bare),
            SampleName::PatternedLensPair => pair(Presentation::PatternedLens),
        };
        let images = frames
            .into_iter()
            .enumerate()
            .map(|(index, frame)| Preview::of(index, &frame.into()))
            .collect::<Result<_>>()?;
        Ok(Sample { call, fields, images })
    };
    serve(&service, Method::Sample, request, |upload| async move { upload.call.run(SAMPLE_BYTES, render).await })
        .await
        .map(Json)
}
