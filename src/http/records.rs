//! The routes for challenges, attempts, audit records and the keys that check receipts.

use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::header;
use axum::response::IntoResponse;

use super::form::{Shared, serve};
use crate::Result;
use crate::service::{AuditRecord, Cleared, Field, Method, PublicKeys, Upload, Value, Verifications};
use crate::store::Challenge;

/// Draw a schedule of flashes, to be answered once
///
/// Record for `duration_s` from frame 0 while running the flashes, then send the `id` as `challenge`.
#[utoipa::path(post, path = "/v1/challenges", tag = "verify", responses((status = 200, description = "The challenge", body = Challenge)))]
pub(super) async fn challenge(State(service): Shared, request: Request) -> Result<Json<Challenge>> {
    serve(&service, Method::Challenge, request, Upload::issue_challenge).await.map(Json)
}

/// Search the audit log
///
/// A key finds only its own records, and the admin key everyone's.
#[utoipa::path(get, path = "/v1/verifications", tag = "verify", responses((status = 200, description = "One page", body = Verifications)))]
pub(super) async fn search(State(service): Shared, request: Request) -> Result<Json<Verifications>> {
    serve(&service, Method::Search, request, Upload::search).await.map(Json)
}

/// Give a subject its attempts back
///
/// This needs the admin key.
#[utoipa::path(delete, path = "/v1/attempts", tag = "verify", responses((status = 200, description = "How many there were", body = Cleared)))]
pub(super) async fn clear_attempts(State(service): Shared, request: Request) -> Result<Json<Cleared>> {
    serve(&service, Method::ClearAttempts, request, Upload::clear_attempts).await.map(Json)
}

/// The public keys that check receipts
#[utoipa::path(get, path = "/.well-known/jwks.json", tag = "verify",
    responses((status = 200, description = "None, where the service has no signing key", body = PublicKeys)))]
pub(super) async fn public_keys(State(service): Shared) -> Json<PublicKeys> {
    Json(service.public_keys())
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
