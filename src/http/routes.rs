//! The table of HTTP routes, the middleware around them, and the probes.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware;
use axum::response::IntoResponse;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use utoipa_swagger_ui::SwaggerUi;

use super::form::Shared;
use super::{console, intake, models, observe, openapi, pages, problem, records, tls, verify};
use crate::service::Service;
use crate::{Code, Error, Result};

/// Every HTTP route, and beside them the `grpc` ones, which share their port and their logging.
pub fn router(service: &Arc<Service>, grpc: Router) -> Router {
    let (router, mut description) = OpenApiRouter::with_openapi(openapi::Api::openapi())
        .routes(routes!(verify::sequence))
        .routes(routes!(verify::trace))
        .routes(routes!(verify::pair))
        .routes(routes!(verify::combined))
        .routes(routes!(verify::check))
        .routes(routes!(verify::inspect))
        .routes(routes!(console::preview))
        .routes(routes!(console::sample))
        .routes(routes!(records::challenge))
        .routes(routes!(records::verification))
        .routes(routes!(records::search))
        .routes(routes!(records::clear_attempts))
        .routes(routes!(records::public_keys))
        .routes(routes!(models::list, models::import))
        .routes(routes!(models::export, models::delete))
        .routes(routes!(models::activate))
        .routes(routes!(models::roll_back))
        .routes(routes!(models::model_history))
        .routes(routes!(healthz))
        .routes(routes!(readyz))
        .routes(routes!(metrics))
        .split_for_parts();
    openapi::add_shared_parts(&mut description);
    let viewer = SwaggerUi::new("/docs").url("/openapi.json", description);
    let header = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    router
        .merge(viewer)
        .merge(pages::files())
        .with_state(service.clone())
        .merge(grpc)
        .fallback(|request| refuse(request, Code::NotFound, "there is no such route; /docs lists them"))
        .method_not_allowed_fallback(|request| {
            refuse(request, Code::MethodNotAllowed, "this route does not take that method")
        })
        .layer(middleware::from_fn(tls::require_certificate))
        .layer(CatchPanicLayer::custom(|_| Error::new(Code::Internal, "this request failed").into_response()))
        .layer(header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(header(header::CACHE_CONTROL, "no-store"))
        .layer(middleware::from_fn(problem::name_request))
        .layer(middleware::from_fn(observe::observe))
}

async fn refuse(request: Request, code: Code, message: &str) -> Error {
    intake::discard(request);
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
    (status = 503, description = "It is stopping, or could give no recorded verdict", body = problem::Problem, content_type = "application/problem+json"),
))]
async fn readyz(State(service): Shared) -> Result<&'static str> {
    service.readiness().map(|()| "ready\n")
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "probes", responses((status = 200, description = "In the text format", body = String)))]
async fn metrics(State(service): Shared) -> String {
    service.render_metrics()
}
