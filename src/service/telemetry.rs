//! JSON logs, Prometheus metrics and trace context. None of them ever holds a key, a pixel or a caller's text.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::Response;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry_otlp::WithExportConfig;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Instrument, field};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::prelude::*;

use super::{Config, Service};
use crate::{Code, Error, Result};

const BUCKETS_S: [f64; 12] = [0.0001, 0.0005, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];

/// `None` where a program that embeds the service has installed a recorder of its own.
static METRICS: LazyLock<Option<PrometheusHandle>> =
    LazyLock::new(|| PrometheusBuilder::new().set_buckets(&BUCKETS_S).ok()?.install_recorder().ok());

/// The name by which a request is logged and audited.
#[derive(Clone)]
pub(crate) struct RequestId(pub(crate) String);

/// The process's logging and trace export.
pub struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// Starts writing JSON lines to standard error and, if asked, exporting spans.
    pub fn start(config: &Config) -> Result<Self> {
        let exporting = |endpoint: &String| {
            let exporter = opentelemetry_otlp::SpanExporter::builder().with_tonic().with_endpoint(endpoint).build();
            let exporter = exporter.map_err(|cause| Error::invalid("--otlp-endpoint", cause))?;
            let resource = Resource::builder().with_service_name("irislive").build();
            Ok::<_, Error>(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build())
        };
        let provider = config.otlp_endpoint.as_ref().map(exporting).transpose()?;
        tracing_subscriber::registry()
            .with(tracing_subscriber::EnvFilter::try_new(&config.log).map_err(|cause| Error::invalid("--log", cause))?)
            .with(
                tracing_subscriber::fmt::layer()
                    .json()
                    .flatten_event(true)
                    .with_span_list(false)
                    .with_writer(std::io::stderr),
            )
            .with(
                provider
                    .as_ref()
                    .map(|provider| tracing_opentelemetry::layer().with_tracer(provider.tracer("irislive"))),
            )
            .try_init()
            .map_err(|cause| Error::new(Code::Internal, cause))?;
        std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "a request panicked")));
        Ok(Self(provider))
    }

    /// Sends the spans that are still waiting.
    pub async fn finish(self) {
        if let Some(provider) = self.0
            && let Ok(Err(cause)) = tokio::task::spawn_blocking(move || provider.shutdown()).await
        {
            tracing::warn!(%cause, "some spans were not exported");
        }
    }
}

/// Records that `stage` has run since `started`, and returns the time now.
pub(super) fn record_stage(stage: &'static str, started: Instant) -> Instant {
    let now = Instant::now();
    metrics::histogram!("irislive_stage_seconds", "stage" => stage).record(now - started);
    now
}

/// Folds waiting samples into their histograms, so that they do not pile up between scrapes.
pub(super) fn upkeep() {
    METRICS.iter().for_each(PrometheusHandle::run_upkeep);
}

/// The metrics in Prometheus's text format.
pub(crate) fn render_metrics(service: &Service) -> String {
    let Some(handle) = &*METRICS else { return String::new() };
    let (requests, bytes) = service.load();
    metrics::gauge!("irislive_requests_in_flight").set(requests as f64);
    metrics::gauge!("irislive_memory_reserved_bytes").set(bytes as f64);
    metrics::gauge!("irislive_requests_busy").set(service.busy_requests() as f64);
    metrics::gauge!("irislive_queue_depth").set(service.pool.backlog() as f64);
    metrics::gauge!("irislive_workers").set(service.config.workers() as f64);
    metrics::gauge!("irislive_ready").set(f64::from(service.is_ready()));
    for cause in ["queue", "requests", "memory", "connections"] {
        metrics::counter!("irislive_shed_total", "cause" => cause).increment(0);
    }
    handle.render()
}

/// Middleware that names each request, joins it to its caller's trace, and logs and counts its end.
pub(crate) async fn observe(mut request: Request, next: Next) -> Response {
    let (started, request_id) = (Instant::now(), uuid::Uuid::new_v4().to_string());
    // The route's pattern, and not the path, which is the caller's text.
    let route = request.extensions().get::<MatchedPath>().map_or("unknown", MatchedPath::as_str).to_owned();
    let carried = ["traceparent", "tracestate"]
        .map(|name| Some((name.to_owned(), request.headers().get(name)?.to_str().ok()?.to_owned())));
    let parent = TraceContextPropagator::new().extract(&carried.into_iter().flatten().collect::<HashMap<_, _>>());
    let trace_id = parent.span().span_context().is_valid().then(|| parent.span().span_context().trace_id().to_string());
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
    request.extensions_mut().insert(RequestId(request_id.clone()));
    let mut response = next.run(request).instrument(span.clone()).await;
    let (elapsed, status) = (started.elapsed(), response.status().as_u16());
    let code = response.extensions().get::<Code>().map_or("ok", <&str>::from);
    span.record("otel.status_code", (code != "ok").then_some("error"));
    if !["/healthz", "/readyz", "/metrics"].contains(&&*route) {
        span.in_scope(|| {
            tracing::info!(request_id, status, code, milliseconds = elapsed.as_secs_f64() * 1e3, "answered")
        });
    }
    metrics::histogram!("irislive_request_seconds", "route" => route, "code" => code).record(elapsed);
    for (name, value) in
        [("x-request-id", request_id), ("server-timing", format!("total;dur={:.2}", elapsed.as_secs_f64() * 1e3))]
    {
        response
            .headers_mut()
            .extend(HeaderValue::try_from(value).ok().map(|value| (axum::http::HeaderName::from_static(name), value)));
    }
    response
}
