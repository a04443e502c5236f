//! Every request is named, joined to its caller's trace, and logged, timed and counted with its real outcome.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::{Instrument, Span, field};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::Code;

/// The trailer of a gRPC call that holds the same stable code as an HTTP problem does.
pub(crate) const GRPC_CODE_KEY: &str = "irislive-code";
/// A client's clock starts before the service's, so a call that it gives up this near its deadline has timed out.
const DEADLINE_SLACK: Duration = Duration::from_millis(50);

/// The name by which a request is logged and audited.
#[derive(Clone)]
pub(super) struct RequestId(pub(super) String);

/// Whether `path` is one of those that an orchestrator asks.
pub(super) fn is_probe(path: &str) -> bool {
    ["/healthz", "/readyz"].contains(&path) || path.starts_with("/grpc.health.v1.Health/")
}

/// How long a gRPC client will wait.
pub(super) fn grpc_timeout(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = value.split_at_checked(value.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(count.parse().ok()?)
}

/// A request in progress. It is reported when it is dropped, which also happens when its caller leaves.
struct Observation {
    span: Span,
    request_id: String,
    /// The route's pattern, and not the path, which is the caller's text.
    route: String,
    started: Instant,
    client_timeout: Option<Duration>,
    status: Option<u16>,
    outcome: Result<(), Code>,
}

/// The middleware.
pub(super) async fn observe(mut request: Request, next: Next) -> Response {
    let mut observation = Observation::begin(&request);
    request.extensions_mut().insert(RequestId(observation.request_id.clone()));
    let mut response = next.run(request).instrument(observation.span.clone()).await;
    observation.status = Some(response.status().as_u16());
    let timing = format!("total;dur={:.2}", observation.started.elapsed().as_secs_f64() * 1e3);
    for (name, value) in [("x-request-id", observation.request_id.clone()), ("server-timing", timing)] {
        response
            .headers_mut()
            .extend(HeaderValue::try_from(value).ok().map(|value| (HeaderName::from_static(name), value)));
    }
    let is_grpc = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
    if !is_grpc {
        observation.outcome = response.extensions().get::<Code>().copied().map_or(Ok(()), Err);
        return response;
    }
    // A gRPC call's outcome is in its headers if it failed at once, and otherwise in its trailers.
    if observation.read_grpc_status(response.headers()) {
        return response;
    }
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            frame.trailers_ref().map(|trailers| observation.read_grpc_status(trailers));
            frame
        }))
    })
}

impl Observation {
    fn begin(request: &Request) -> Self {
        let request_id = uuid::Uuid::now_v7().to_string();
        let route = request.extensions().get::<MatchedPath>().map_or("unknown", MatchedPath::as_str).to_owned();
        let carried = ["traceparent", "tracestate"]
            .map(|name| Some((name.to_owned(), request.headers().get(name)?.to_str().ok()?.to_owned())));
        let parent = TraceContextPropagator::new().extract(&carried.into_iter().flatten().collect::<HashMap<_, _>>());
        let trace_id =
            parent.span().span_context().is_valid().then(|| parent.span().span_context().trace_id().to_string());
        let span = tracing::info_span!(
            "request",
            request_id,
            route,
            trace_id,
            caller = field::Empty,
            verdict = field::Empty,
            otel.kind = "server",
            otel.name = route,
            otel.status_code = field::Empty
        );
        // This fails only where no spans are exported.
        let _ = span.set_parent(parent);
        let (started, client_timeout) = (Instant::now(), grpc_timeout(request.headers()));
        Self { span, request_id, route, started, client_timeout, status: None, outcome: Err(Code::Cancelled) }
    }

    /// Takes the outcome from `headers`, and says whether they had one. Health and reflection give only gRPC's own codes.
    fn read_grpc_status(&mut self, headers: &HeaderMap) -> bool {
        let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let Some(status) = text("grpc-status") else { return false };
        self.outcome = match (
            text(GRPC_CODE_KEY).and_then(|code| code.parse().ok()),
            tonic::Code::from_bytes(status.as_bytes()),
        ) {
            (Some(code), _) => Err(code),
            (_, tonic::Code::Ok) => Ok(()),
            (_, tonic::Code::NotFound | tonic::Code::Unimplemented) => Err(Code::NotFound),
            _ => Err(Code::MalformedRequest),
        };
        true
    }
}

impl Drop for Observation {
    fn drop(&mut self) {
        let elapsed = self.started.elapsed();
        let code = match self.outcome {
            Ok(()) => "ok",
            Err(Code::Cancelled) if self.client_timeout.is_some_and(|limit| elapsed + DEADLINE_SLACK >= limit) => {
                Code::Timeout.into()
            }
            Err(code) => code.into(),
        };
        self.span.record("otel.status_code", self.outcome.is_err().then_some("error"));
        if !is_probe(&self.route) && self.route != "/metrics" {
            let (request_id, status, milliseconds) = (&self.request_id, self.status, elapsed.as_secs_f64() * 1e3);
            self.span.in_scope(|| tracing::info!(request_id, status, code, milliseconds, "answered"));
        }
        metrics::histogram!("irislive_request_seconds", "route" => std::mem::take(&mut self.route), "code" => code)
            .record(elapsed);
    }
}
