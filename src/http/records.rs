//! The routes for challenges and audit records.

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use axum::{Extension, Json};

use super::Admitted;
use crate::Result;
use crate::service::AuditRecord;
use crate::store::Challenge;

/// Draw a schedule of flashes, to be answered once
///
/// Record for `duration_s` from frame 0 while running the flashes, then send the `id` as `challenge`.
#[utoipa::path(post, path = "/v1/challenges", tag = "verify", responses((status = 200, description = "The challenge", body = Challenge)))]
pub(super) async fn challenge(Extension(call): Admitted) -> Result<Json<Challenge>> {
    call.issue_challenge().await.map(Json)
}

/// Read a verdict's audit record
///
/// Only the key that made the call, and the admin key, can see it.
#[utoipa::path(get, path = "/v1/verifications/{request_id}", tag = "verify",
    params(("request_id" = String, Path, description = "From the verdict")),
    responses((status = 200, description = "The record", body = AuditRecord)))]
pub(super) async fn verification(
    Extension(call): Admitted,
    Path(request_id): Path<String>,
) -> Result<impl IntoResponse> {
    Ok(([(header::CONTENT_TYPE, "application/json")], call.verification(&request_id).await?))
}
