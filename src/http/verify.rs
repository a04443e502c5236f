//! The routes that take a capture.

use std::sync::Arc;

use axum::extract::{Query, Request};
use axum::http::header;
use axum::{Extension, Json};
use serde::Deserialize;

use super::models::query;
use super::openapi::{CombinedForm, ImageForm, PairForm, SequenceForm};
use super::{Admitted, form};
use crate::capture::TraceFile;
use crate::capture::table::text;
use crate::service::{Answer, Call, CallKind, Fields, Upload, fields_of};
use crate::verify::Inspection;
use crate::{Code, Error, Result};

/// An upload that holds the fields in the request's query string, if there are any.
fn begin(call: Arc<Call>, kind: CallKind, request: &Request) -> Result<Upload> {
    let mut upload = Upload::new(call, kind);
    for (name, value) in query::<Vec<(String, String)>>(Query::try_from_uri(request.uri()))? {
        kind.check_field(&name)?;
        upload.add_fields(Fields::parse(&name, &value)?)?;
    }
    Ok(upload)
}

async fn receive(Extension(call): Admitted, kind: CallKind, request: Request) -> Result<Upload> {
    form::receive(begin(call, kind, &request)?, |name| kind.check_field(name), request).await
}

/// Judge frames taken around a light
///
/// Send repeated `frame` parts or one `clip`. Fields may come in any order, but those sent first let the service skip
/// the frames that come too late to matter. `width` and `height` must come before raw frames.
#[utoipa::path(post, path = "/v1/verify/sequence", tag = "verify",
    request_body(content = SequenceForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "The verdict", body = Answer)))]
pub(super) async fn sequence(call: Admitted, request: Request) -> Result<Json<Answer>> {
    receive(call, CallKind::Sequence, request).await?.verify().await.map(Json)
}

/// Judge a centre-lit and a side-lit image
///
/// Without a pair model for the rig, the verdict is never `live`.
#[utoipa::path(post, path = "/v1/verify/pair", tag = "verify",
    request_body(content = PairForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "The verdict", body = Answer)))]
pub(super) async fn pair(call: Admitted, request: Request) -> Result<Json<Answer>> {
    receive(call, CallKind::Pair, request).await?.verify().await.map(Json)
}

/// Judge a sequence and a pair of one eye
///
/// The verdict is `live` only when both are, and both show the same iris.
#[utoipa::path(post, path = "/v1/verify/combined", tag = "verify",
    request_body(content = CombinedForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "The verdict, with each method's own", body = Answer)))]
pub(super) async fn combined(call: Admitted, request: Request) -> Result<Json<Answer>> {
    receive(call, CallKind::Combined, request).await?.verify().await.map(Json)
}

/// Measure the eye in one image
#[utoipa::path(post, path = "/v1/inspect", tag = "verify",
    request_body(content = ImageForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "The measurements", body = Inspection)))]
pub(super) async fn inspect(call: Admitted, request: Request) -> Result<Json<Inspection>> {
    receive(call, CallKind::Inspect, request).await?.inspect().await.map(Json)
}

/// Pupil sizes around a light.
#[derive(Default, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TraceBody {
    /// The time of each sample, in seconds.
    t_s: Vec<f64>,
    /// The pupil's size in any unit, or `null` where it was not measured.
    size: Vec<Option<f64>>,
    /// When the light came on. Required unless `challenge` is given.
    light_on_s: Option<f64>,
    /// When it went off. Left out, the light is of unknown length, 0.2 s or more.
    light_off_s: Option<f64>,
    /// A challenge's id, in place of the light's times.
    challenge: Option<String>,
    /// The model, if not the active one.
    model: Option<String>,
    /// `default`, `apcer:X` or `npcer:X`.
    operating_point: Option<String>,
    /// Whether to include the measurements.
    detail: Option<bool>,
    /// The caller's own name for the call, kept in the audit record.
    transaction_id: Option<String>,
}

/// Judge pupil sizes from a sensor that measures them itself
///
/// No image check is possible here, so divide the pupil's size by the iris's where the distance can change.
/// A `text/csv` table with the columns `t_s` and `size` is taken too, with the other fields in the query string.
#[utoipa::path(post, path = "/v1/verify/trace", tag = "verify", request_body(content((TraceBody = "application/json"), (String = "text/csv"))),
    responses((status = 200, description = "The verdict", body = Answer)))]
pub(super) async fn trace(Extension(call): Admitted, request: Request) -> Result<Json<Answer>> {
    let mut upload = begin(call.clone(), CallKind::Trace, &request)?;
    let is_table =
        request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/csv"));
    let (file, limits) = (form::whole(&call, request.into_body()).await?, call.service.config.limits);
    let parse = move || match is_table {
        true => TraceFile::parse(&file, &limits).map(|TraceFile { trace, .. }| TraceBody {
            t_s: trace.t_s().to_vec(),
            size: trace.size().to_vec(),
            ..TraceBody::default()
        }),
        false => parse_trace(&file),
    };
    let trace = call.service.pool.run(parse).await?;
    upload.add_fields(
        fields_of!(trace: light_on_s, light_off_s, challenge, model, operating_point, detail, transaction_id),
    )?;
    upload.verify_trace(trace.t_s, trace.size).await.map(Json)
}

fn parse_trace(file: &[u8]) -> Result<TraceBody> {
    let text = text(file);
    if !text.trim_start().starts_with('{') {
        return Err(Error::new(Code::MalformedRequest, "this call takes a JSON object, or a table sent as text/csv"));
    }
    let mut json = serde_json::Deserializer::from_str(&text);
    let body = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let (field, cause) =
            (error.path().iter().next().map(ToString::to_string).unwrap_or_default(), error.into_inner());
        match cause.to_string().strip_prefix("missing field `").and_then(|rest| rest.split('`').next()) {
            Some(missing) => Error::missing(missing),
            None if !cause.is_data() || field.is_empty() => {
                Error::new(Code::MalformedRequest, format!("the JSON is malformed: {cause}"))
            }
            None => CallKind::Trace.check_field(&field).err().unwrap_or_else(|| Error::invalid(&field, &cause)),
        }
    })?;
    json.end().map_err(|cause| Error::new(Code::MalformedRequest, cause)).map(|()| body)
}
