//! The console at `/`, the two routes that only it needs, and the same pictures as a file.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, Request};
use axum::http::header;
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde::{Deserialize, Serialize};

use super::openapi::PreviewForm;
use super::{Admitted, form, models};
use crate::capture::Preview;
use crate::model::SIMULATED_RIG;
use crate::service::{CallKind, Service, Upload};
use crate::simulate::{Behaviour, Presentation, Recording, SimulatedPair, Subject};
use crate::verify::Verdict;
use crate::{Code, Error, Result};

const STYLE: &str = include_str!("../../console/console.css");
const RENDER: &str = include_str!("../../console/render.js");
const FILES: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("../../console/index.html")),
    ("/console.css", "text/css; charset=utf-8", STYLE),
    ("/render.js", "text/javascript; charset=utf-8", RENDER),
    ("/console.js", "text/javascript; charset=utf-8", include_str!("../../console/console.js")),
];
/// Even text that slipped into the page as markup could run nothing and reach no other host.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

pub(super) fn files() -> Router<Arc<Service>> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, content)| {
        router.route(
            path,
            get(async move || ([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)], content)),
        )
    })
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Wanted {
    /// Which frames of a clip to show, from 0, separated by commas. At most 8 are.
    #[serde(default)]
    frames: String,
}

/// Turn an image, or frames of a clip, into pictures that a browser can show
#[utoipa::path(post, path = "/v1/preview", tag = "console", params(Wanted),
    request_body(content = PreviewForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "The pictures", body = Vec<Preview>)))]
pub(super) async fn preview(
    Extension(call): Admitted,
    wanted: Result<Query<Wanted>, QueryRejection>,
    request: Request,
) -> Result<Json<Vec<Preview>>> {
    let indices: Result<Vec<usize>, _> = models::query(wanted)?.frames.split_terminator(',').map(str::parse).collect();
    let indices = indices.map_err(|_| Error::invalid("frames", "expected frame numbers separated by commas"))?;
    let check_field = |name: &str| if name == "clip" { Ok(()) } else { CallKind::Inspect.check_field(name) };
    form::receive(Upload::new(call, CallKind::Inspect), check_field, request).await?.preview(indices).await.map(Json)
}

/// The simulated captures that the console offers.
#[derive(Clone, Copy, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum SampleName {
    Live,
    PulledPrint,
    Mistimed,
    FallingLid,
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
pub(super) async fn sample(Extension(call): Admitted, Path(name): Path<SampleName>) -> Result<Json<Sample>> {
    let has_rig = call.service.config.allow_simulated;
    let sequence = |behaviour| {
        let mut recording = Recording::new(behaviour, 1);
        (recording.fps, recording.duration_s) = (20.0, 1.8);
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
    call.service.pool.run(render).await.map(Json)
}

#[derive(Template)]
#[template(path = "verdict.html")]
struct Report<'a> {
    title: &'a str,
    /// JSON, which the template escapes into an attribute.
    data: String,
    style: &'static str,
    script: &'static str,
}

/// A self-contained page that shows `verdict` as the console does. It holds the eye `images`.
pub fn report_page(title: &str, verdict: &Verdict, images: &[Preview]) -> Result<String> {
    let data = serde_json::json!({"verdict": verdict, "images": images}).to_string();
    Report { title, data, style: STYLE, script: RENDER }.render().map_err(|cause| Error::new(Code::Internal, cause))
}
