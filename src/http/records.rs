//! The routes for challenges and audit records.

use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::header;
use axum::response::IntoResponse;

use super::Shared;
use super::form::serve;
use crate::Result;
use crate::service::{AuditRecord, Field, Method, Value};
use crate::store::Challenge;

/// Draw a schedule of flashes, to be answered once
///
/// Record for `duration_s` from frame 0 while running the flashes, then send the `id` as `challenge`.
#[utoipa::path(post, path = "/v1/challenges", tag = "verify", responses((status = 200, description = "The challenge", body = Challenge)))]
pub(super) async fn challenge(State(service): Shared, request: Request) -> Result<Json<Challenge>> {
    serve(&service, Method::Challenge, request, |upload| async move { upload.call.issue_challenge().await })
        .await
        .map(Json)
}

/// Read a verdict's audit record
///
/// Only the key that made the call, and the admin key, can see it.
#[utoipa::path(get, path = "/v1/verifications/{request_id}", tag = "verify",
    params(("request_id" = String, Path, description = "From the verdict")),
    responses((status = 200, description = "The record", body = AuditRecord)))]
pub(super) async fn verification(
    State(service): Shared,
    Path(id): Path<String>,
    request: Request,
) -> Result<impl IntoResponse> {
    let record = serve(&service, Method::Verification, request, |mut upload| async move {
        upload.add_value(Field::RequestId, Value::Text(&id)).await?;
        upload.call.verification(&id).await
    });
    Ok(([(header::CONTENT_TYPE, "application/json")], record.await?))
}
