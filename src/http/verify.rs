//! The routes that take a capture.

use axum::Json;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};

use super::form::{Shared, serve};
use crate::Result;
use crate::check::Report;
use crate::service::{Answer, AnswerBody, Method, Upload};
use crate::verify::Inspection;

/// The header that marks an answer as that of an earlier call.
const REPLAYED: (&str, &str) = ("idempotent-replayed", "true");

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        (self.is_replay.then_some([REPLAYED]), Json(self)).into_response()
    }
}

/// Judge frames taken around a light
///
/// Send repeated `frame` parts or one `clip`. Fields may come in any order, but those sent first let the service skip
/// the frames that come too late to matter. `width` and `height` must come before raw frames.
#[utoipa::path(post, path = "/v1/verify/sequence", tag = "verify", responses((status = 200, description = "The verdict", body = AnswerBody)))]
pub(super) async fn sequence(State(service): Shared, request: Request) -> Result<Answer> {
    serve(&service, Method::Sequence, request, Upload::verify).await
}

/// Judge a centre-lit and a side-lit image
///
/// Without a pair model for the rig, the verdict is never `live`.
#[utoipa::path(post, path = "/v1/verify/pair", tag = "verify", responses((status = 200, description = "The verdict", body = AnswerBody)))]
pub(super) async fn pair(State(service): Shared, request: Request) -> Result<Answer> {
    serve(&service, Method::Pair, request, Upload::verify).await
}

/// Judge a sequence and a pair of one eye
///
/// The verdict is `live` only when both are, and both show the same iris.
#[utoipa::path(post, path = "/v1/verify/combined", tag = "verify",
    responses((status = 200, description = "The verdict, with each method's own", body = AnswerBody)))]
pub(super) async fn combined(State(service): Shared, request: Request) -> Result<Answer> {
    serve(&service, Method::Combined, request, Upload::verify).await
}

/// Judge pupil sizes from a sensor that measures them itself
///
/// No image check is possible here, so divide the pupil's size by the iris's where the distance can change.
/// A `text/csv` table with the columns `t_s` and `size` is taken too, with the other fields in the query string.
/// `time_column` and `size_column` name other columns.
#[utoipa::path(post, path = "/v1/verify/trace", tag = "verify", responses((status = 200, description = "The verdict", body = AnswerBody)))]
pub(super) async fn trace(State(service): Shared, request: Request) -> Result<Answer> {
    serve(&service, Method::Trace, request, Upload::verify).await
}

/// Check whether a camera's capture is fit to be judged
///
/// Send `frame` parts or a `clip`, a trace file as `clip`, or `center` and `side`. No light time is needed, since the
/// reflexes are searched for. This gives no verdict. Where keys are set, it needs the admin key.
#[utoipa::path(post, path = "/v1/check", tag = "verify", responses((status = 200, description = "The findings", body = Report)))]
pub(super) async fn check(State(service): Shared, request: Request) -> Result<Json<Report>> {
    serve(&service, Method::Check, request, Upload::check).await.map(Json)
}

/// Measure the eye in one image
#[utoipa::path(post, path = "/v1/inspect", tag = "verify", responses((status = 200, description = "The measurements", body = Inspection)))]
pub(super) async fn inspect(State(service): Shared, request: Request) -> Result<Json<Inspection>> {
    serve(&service, Method::Inspect, request, Upload::inspect).await.map(Json)
}
