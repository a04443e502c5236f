//! JSON logs and exported spans. Neither ever holds a key, a pixel or a caller's text.

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tonic::transport::{Certificate, ClientTlsConfig};
use tracing_subscriber::filter::{EnvFilter, LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::Config;
use crate::{Code, Error, Result};

/// The process's logging and trace export.
pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// Starts writing JSON lines to standard error and, if asked, exporting spans.
    pub(crate) fn start(config: &Config) -> Result<Self> {
        let endpoint = config.otlp_endpoint.clone().or_else(|| otlp_setting("ENDPOINT"));
        let endpoint =
            endpoint.filter(|_| !variable("OTEL_SDK_DISABLED").is_some_and(|is| is.eq_ignore_ascii_case("true")));
        let endpoint = endpoint.filter(|_| variable("OTEL_TRACES_EXPORTER").as_deref() != Some("none"));
        let other_protocol = otlp_setting("PROTOCOL").filter(|name| name != "grpc" && config.otlp_endpoint.is_none());
        let provider =
            endpoint.as_ref().filter(|_| other_protocol.is_none()).map(|endpoint| provider(endpoint)).transpose()?;
        let filter = EnvFilter::try_new(&config.log).map_err(|cause| Error::invalid("--log", cause))?;
        let lines = tracing_subscriber::fmt::layer()
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .with_writer(std::io::stderr);
        // Each layer has a filter of its own, so that a quiet log does not silence the spans.
        let spans = provider.as_ref().map(|provider| {
            let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::INFO);
            tracing_opentelemetry::layer().with_tracer(provider.tracer("irislive")).with_filter(own)
        });
        let subscriber = tracing_subscriber::registry().with(lines.with_filter(filter)).with(spans);
        subscriber.try_init().map_err(|cause| Error::new(Code::Internal, cause))?;
        std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "a request panicked")));
        if let Some((protocol, _)) = other_protocol.zip(endpoint) {
            tracing::warn!(protocol, "no spans are exported, since OTEL_EXPORTER_OTLP_PROTOCOL can only be grpc");
        }
        Ok(Self(provider))
    }

    /// Sends the spans that are still waiting.
    pub(crate) async fn finish(self) {
        if let Some(provider) = self.0
            && let Ok(Err(cause)) = tokio::task::spawn_blocking(move || provider.shutdown()).await
        {
            tracing::warn!(%cause, "some spans were not exported");
        }
    }
}

/// The library reads the other `OTEL_*` variables itself: headers, timeouts, the sampler and resource attributes.
fn provider(endpoint: &str) -> Result<SdkTracerProvider> {
    let mut exporter = SpanExporter::builder().with_tonic().with_endpoint(endpoint);
    if endpoint.starts_with("https") {
        let tls = match otlp_setting("CERTIFICATE") {
            Some(path) => {
                let pem = std::fs::read(&path).map_err(|cause| Error::from(cause).about(&path))?;
                ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem))
            }
            None => ClientTlsConfig::new().with_webpki_roots(),
        };
        exporter = exporter.with_tls_config(tls);
    }
    let exporter = exporter.build().map_err(|cause| Error::invalid("--otlp-endpoint", cause))?;
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|attributes| attributes.contains("service.name="));
    let resource = if is_named { Resource::builder() } else { Resource::builder().with_service_name("irislive") };
    Ok(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource.build()).build())
}

fn otlp_setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
