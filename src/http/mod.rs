//! The HTTP transport, its OpenAPI description and the console. It only translates.

mod console;
mod form;
mod models;
pub mod multipart;
mod openapi;
mod problem;
mod records;
mod verify;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use utoipa_swagger_ui::SwaggerUi;

pub use console::report_page;

use crate::service::{Call, CallKind, Service, observe, render_metrics};
use crate::{Code, Error, Result};

/// The admitted request, which [`admit`] leaves for its handler.
type Admitted = Extension<Arc<Call>>;

/// Every route of both transports, which share one port.
pub fn router(service: &Arc<Service>) -> Result<Router> {
    let admitted = |kind: Option<CallKind>, routes: &[_]| {
        let router = routes.iter().cloned().fold(OpenApiRouter::new(), OpenApiRouter::routes);
        router.route_layer(middleware::from_fn_with_state((service.clone(), kind), admit))
    };
    let (router, mut description) = OpenApiRouter::with_openapi(openapi::Api::openapi())
        .merge(admitted(Some(CallKind::Sequence), &[routes!(verify::sequence)]))
        .merge(admitted(Some(CallKind::Trace), &[routes!(verify::trace)]))
        .merge(admitted(Some(CallKind::Pair), &[routes!(verify::pair)]))
        .merge(admitted(Some(CallKind::Combined), &[routes!(verify::combined)]))
        .merge(admitted(
            Some(CallKind::Inspect),
            &[routes!(verify::inspect), routes!(console::preview), routes!(console::sample)],
        ))
        .merge(admitted(None, &[routes!(records::challenge), routes!(records::verification)]))
        .merge(admitted(
            None,
            &[
                routes!(models::list, models::import),
                routes!(models::export, models::delete),
                routes!(models::activate),
                routes!(models::roll_back),
            ],
        ))
        .routes(routes!(healthz))
        .routes(routes!(readyz))
        .routes(routes!(metrics))
        .split_for_parts();
    openapi::add_shared_parts(&mut description);
    let viewer = SwaggerUi::new("/docs")
        .url("/openapi.json", description)
        .config(utoipa_swagger_ui::Config::default().validator_url("none"));
    let header = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    Ok(router
        .merge(viewer)
        .merge(console::files())
        .with_state(service.clone())
        .merge(crate::grpc::router(service)?)
        .fallback(|request| refuse(request, Code::NotFound, "there is no such route; /docs lists them"))
        .method_not_allowed_fallback(|request| {
            refuse(request, Code::MethodNotAllowed, "this route does not take that method")
        })
        .layer(CatchPanicLayer::custom(|_| Error::new(Code::Internal, "this request failed").into_response()))
        .layer(header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(header(header::CACHE_CONTROL, "no-store"))
        .layer(middleware::from_fn(problem::name_request))
        .layer(middleware::from_fn(observe)))
}

async fn admit(
    State((service, kind)): State<(Arc<Service>, Option<CallKind>)>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (request, call) = service.receive(request, kind, Into::into)?;
    call.within_deadline(next.run(request)).await
}

async fn refuse(request: Request, code: Code, message: &str) -> Error {
    crate::service::refuse(request);
    Error::new(code, message)
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "probes", responses((status = 200, description = "It is", body = String)))]
async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether to send it requests
#[utoipa::path(get, path = "/readyz", tag = "probes", responses(
    (status = 200, description = "Yes", body = String),
    (status = 503, description = "It is stopping, or its database is down", body = problem::Problem, content_type = "application/problem+json"),
))]
async fn readyz(State(service): State<Arc<Service>>) -> Result<&'static str> {
    match service.is_ready() {
        true => Ok("ready\n"),
        false if service.stopping.is_cancelled() => Err(Error::new(Code::Unavailable, "the service is stopping")),
        false => Err(Error::new(Code::Unavailable, "the database is unavailable")),
    }
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "probes", responses((status = 200, description = "In the text format", body = String)))]
async fn metrics(State(service): State<Arc<Service>>) -> String {
    render_metrics(&service)
}
