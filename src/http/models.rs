//! The routes of the model registry.

use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;

use super::form::{Shared, serve, serve_file};
use crate::model::Kind;
use crate::service::Method;
use crate::store::{ModelEvent, ModelSummary};
use crate::{Error, Result};

type Listing = Result<Json<Vec<ModelSummary>>>;

/// List the models
#[utoipa::path(get, path = "/v1/models", tag = "models", responses((status = 200, description = "Every model", body = Vec<ModelSummary>)))]
pub(super) async fn list(State(service): Shared, request: Request) -> Listing {
    serve(&service, Method::ListModels, request, |upload| async move { upload.call.list_models().await })
        .await
        .map(Json)
}

/// Import a model file
///
/// This needs the admin key. It does not activate the model.
#[utoipa::path(post, path = "/v1/models", tag = "models",
    request_body(content = Object, description = "The file that `irislive train` wrote"),
    responses((status = 201, description = "Stored", body = ModelSummary), (status = 200, description = "It was there already", body = ModelSummary)))]
pub(super) async fn import(State(service): Shared, request: Request) -> Result<(StatusCode, Json<ModelSummary>)> {
    let import = serve_file(&service, Method::ImportModel, request, |upload, file| async move {
        upload.call.import_model(file).await
    });
    let (summary, is_new) = import.await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(summary)))
}

/// Export a model file
///
/// Where keys are set, this needs the admin key.
#[utoipa::path(get, path = "/v1/models/{name}", tag = "models",
    params(("name" = String, Path, description = "The model", example = "reflex-default")),
    responses((status = 200, description = "The file", body = Object)))]
pub(super) async fn export(
    State(service): Shared,
    Path(name): Path<String>,
    request: Request,
) -> Result<impl IntoResponse> {
    let file =
        serve(&service, Method::ExportModel, request, |upload| async move { upload.call.export_model(&name).await });
    Ok(([(header::CONTENT_TYPE, "application/json")], file.await?))
}

/// Delete a model that is not active
///
/// This needs the admin key. Any caller may name a model for as long as it is stored.
#[utoipa::path(delete, path = "/v1/models/{name}", tag = "models",
    params(("name" = String, Path, description = "The model")),
    responses((status = 200, description = "Every model that is left", body = Vec<ModelSummary>)))]
pub(super) async fn delete(State(service): Shared, Path(name): Path<String>, request: Request) -> Listing {
    serve(&service, Method::DeleteModel, request, |upload| async move { upload.call.delete_model(&name).await })
        .await
        .map(Json)
}

/// Make a model the active one of its kind
///
/// This needs the admin key. Every replica follows within a second.
#[utoipa::path(post, path = "/v1/models/{name}/activate", tag = "models",
    params(("name" = String, Path, description = "The model", example = "reflex-default")),
    responses((status = 200, description = "It is active", body = ModelSummary)))]
pub(super) async fn activate(
    State(service): Shared,
    Path(name): Path<String>,
    request: Request,
) -> Result<Json<ModelSummary>> {
    let activate = serve(&service, Method::ActivateModel, request, |upload| async move {
        upload.call.activate_model(&name, upload.fields().accept_unknown_apcer.unwrap_or(false)).await
    });
    activate.await.map(Json)
}

/// Undo the latest activation
///
/// This needs the admin key.
#[utoipa::path(post, path = "/v1/active-models/{kind}/rollback", tag = "models",
    params(("kind" = Kind, Path, description = "Which method's model")),
    responses((status = 200, description = "Every model", body = Vec<ModelSummary>)))]
pub(super) async fn roll_back(State(service): Shared, Path(kind): Path<String>, request: Request) -> Listing {
    let roll_back = serve(&service, Method::RollBackModel, request, |upload| async move {
        upload.call.roll_back_model(kind.parse().map_err(|_| Error::invalid("kind", "expected reflex or pair"))?).await
    });
    roll_back.await.map(Json)
}

/// List every change to the registry
///
/// Where keys are set, this needs the admin key.
#[utoipa::path(get, path = "/v1/model-history", tag = "models", responses((status = 200, description = "Oldest first", body = Vec<ModelEvent>)))]
pub(super) async fn model_history(State(service): Shared, request: Request) -> Result<Json<Vec<ModelEvent>>> {
    serve(&service, Method::ModelHistory, request, |upload| async move { upload.call.model_history().await })
        .await
        .map(Json)
}
