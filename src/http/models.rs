//! The routes of the model registry.

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, Request};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde::Deserialize;

use super::{Admitted, form};
use crate::model::Kind;
use crate::store::ModelSummary;
use crate::{Code, Error, Result};

/// List the models
#[utoipa::path(get, path = "/v1/models", tag = "models", responses((status = 200, description = "Every model", body = Vec<ModelSummary>)))]
pub(super) async fn list(Extension(call): Admitted) -> Result<Json<Vec<ModelSummary>>> {
    call.service.list_models().await.map(Json)
}

/// Import a model file
///
/// This needs the admin key. It does not activate the model.
#[utoipa::path(post, path = "/v1/models", tag = "models",
    request_body(content = Object, description = "The file that `irislive train` wrote"),
    responses((status = 201, description = "Stored", body = ModelSummary), (status = 200, description = "It was there already", body = ModelSummary)))]
pub(super) async fn import(Extension(call): Admitted, request: Request) -> Result<(StatusCode, Json<ModelSummary>)> {
    let (summary, is_new) = call.service.import_model(&call.caller, form::whole(&call, request.into_body())).await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(summary)))
}

/// Export a model file
///
/// Where keys are set, this needs the admin key.
#[utoipa::path(get, path = "/v1/models/{name}", tag = "models",
    params(("name" = String, Path, description = "The model", example = "reflex-default")),
    responses((status = 200, description = "The file", body = Object)))]
pub(super) async fn export(Extension(call): Admitted, Path(name): Path<String>) -> Result<impl IntoResponse> {
    Ok(([(header::CONTENT_TYPE, "application/json")], call.service.export_model(&call.caller, &name).await?))
}

/// Delete a model that is not active
///
/// This needs the admin key. Any caller may name a model for as long as it is stored.
#[utoipa::path(delete, path = "/v1/models/{name}", tag = "models",
    params(("name" = String, Path, description = "The model")),
    responses((status = 200, description = "Every model that is left", body = Vec<ModelSummary>)))]
pub(super) async fn delete(Extension(call): Admitted, Path(name): Path<String>) -> Result<Json<Vec<ModelSummary>>> {
    call.service.delete_model(&call.caller, &name).await.map(Json)
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Consent {
    /// Serve the model even though it was calibrated on no attacks.
    #[serde(default)]
    accept_unknown_apcer: bool,
}

/// Make a model the active one of its kind
///
/// This needs the admin key. Every replica follows within a second.
#[utoipa::path(post, path = "/v1/models/{name}/activate", tag = "models",
    params(("name" = String, Path, description = "The model", example = "reflex-default"), Consent),
    responses((status = 200, description = "It is active", body = ModelSummary)))]
pub(super) async fn activate(
    Extension(call): Admitted,
    Path(name): Path<String>,
    consent: Result<Query<Consent>, QueryRejection>,
) -> Result<Json<ModelSummary>> {
    call.service.activate_model(&call.caller, &name, query(consent)?.accept_unknown_apcer).await.map(Json)
}

/// Undo the latest activation
///
/// This needs the admin key.
#[utoipa::path(post, path = "/v1/active-models/{kind}/rollback", tag = "models",
    params(("kind" = Kind, Path, description = "Which method's model")),
    responses((status = 200, description = "Every model", body = Vec<ModelSummary>)))]
pub(super) async fn roll_back(Extension(call): Admitted, Path(kind): Path<String>) -> Result<Json<Vec<ModelSummary>>> {
    let kind = kind.parse().map_err(|_| Error::invalid("kind", "expected reflex or pair"))?;
    call.service.roll_back_model(&call.caller, kind).await.map(Json)
}

pub(super) fn query<T>(query: Result<Query<T>, QueryRejection>) -> Result<T> {
    query.map(|query| query.0).map_err(|rejection| Error::new(Code::InvalidField, rejection.body_text()))
}
