//! `serve`, `demo` and `health`.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::client::{Access, Client};
use super::output::{emit, print_error};
use super::payload::{Encoding, Payload};
use super::process::{self, Signal};
use crate::http::Listener;
use crate::service::{Config, Service, Telemetry};
use crate::simulate::{Behaviour, Presentation};
use crate::{Code, Error, Result};

/// The 1.8 s of a demo's sequence reach just past the end of the span that is judged.
const DEMO_FRAMES: usize = 54;
/// How long `health` waits for its answer.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) async fn serve(config: Config) -> Result<()> {
    serve_while(config, async |_| Ok(())).await
}

pub(super) async fn demo(config: Config) -> Result<()> {
    let config = Config { allow_simulated: true, has_temporary_signing_key: true, shutdown_delay_s: 0, ..config };
    let api_key = config.api_key.first().or(config.admin_key.as_ref()).cloned();
    let access = Access { api_key, tls_cert: config.tls_cert.clone(), ..Access::default() };
    serve_while(config, async move |url| {
        let client = Client::new(&url, &access, false)?;
        emit("Simulated captures, verified through the service:\n")?;
        type Capture = fn() -> Payload;
        let captures: [(&str, Capture); 5] = [
            ("an eye that reacts to a flash", || {
                Payload::simulated_sequence(Behaviour::Live, DEMO_FRAMES, Encoding::Pgm)
            }),
            ("a print pulled away at the flash", || {
                Payload::simulated_sequence(Behaviour::PulledPrint, DEMO_FRAMES, Encoding::Pgm)
            }),
            ("an eye under two lamps", || Payload::simulated_pair(Presentation::Bare, Encoding::Pgm)),
            ("a patterned lens under two lamps", || {
                Payload::simulated_pair(Presentation::PatternedLens, Encoding::Pgm)
            }),
            ("a holed print over a live eye", || {
                Payload::simulated_sequence(Behaviour::HoledPrint, DEMO_FRAMES, Encoding::Pgm)
            }),
        ];
        let mut receipt = None;
        for (name, capture) in captures {
            let answer = client.post(capture().to_post()).await?;
            receipt = receipt.or(answer["receipt"].as_str().map(str::to_owned));
            let [verdict, reason] =
                [&answer["verdict"], &answer["reasons"][0]["message"]].map(|text| text.as_str().unwrap_or_default());
            let line = format!(
                "  {name:<34} {verdict:<7} score {:>6.2}  {reason}",
                answer["score"].as_f64().unwrap_or(f64::NAN)
            );
            emit(format!("{}\n", line.trim_end()))?;
        }
        emit(format!(
            "The first one's receipt, a JWT that {url}/.well-known/jwks.json checks: {}\n",
            receipt.unwrap_or_default()
        ))?;
        emit(format!("The console is at {url}/ and the API at {url}/docs. Stop with Ctrl-C.\n"))
    })
    .await
}

/// Serves until SIGTERM or Ctrl-C, and runs `once_up` with the service's URL meanwhile.
async fn serve_while(config: Config, once_up: impl AsyncFnOnce(String) -> Result<()>) -> Result<()> {
    process::set_limits()?;
    let (telemetry, mut next_signal) = (Telemetry::start(&config)?, process::signals()?);
    let service = Service::start(config).await?;
    process::return_freed_memory(std::sync::Arc::downgrade(&service));
    let listener = Listener::bind(&service)?;
    let address = listener.address()?;
    let serving = tokio::spawn(listener.serve(crate::http::router(&service, crate::grpc::router(&service)?)));
    tracing::info!(%address, workers = service.config.workers(), version = env!("CARGO_PKG_VERSION"), "listening");
    let outcome = once_up(local_url(address, service.config.tls_cert.is_some())).await;
    while outcome.is_ok() && matches!(next_signal().await, Signal::Reload) {
        tracing::info!("SIGHUP: reading keys and certificates again");
        service.reloads.send_replace(());
    }
    tracing::info!("stopping");
    service.stop();
    serving.await.map_err(|cause| Error::new(Code::Internal, cause))?;
    telemetry.finish().await;
    outcome
}

/// The URL at which this machine reaches a service that listens on `address`.
fn local_url(mut address: SocketAddr, has_tls: bool) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("{}://{address}", if has_tls { "https" } else { "http" })
}

#[derive(clap::Args)]
pub(super) struct Health {
    /// The service's URL [default: where --listen puts it]
    #[arg(long)]
    url: Option<String>,
    /// The address that it listens on
    #[arg(long, env = "IRISLIVE_LISTEN", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Its certificate, where it serves TLS
    #[arg(long, env = "IRISLIVE_TLS_CERT")]
    tls_cert: Option<PathBuf>,
}

impl Health {
    /// Container engines reserve the exit status 2, so any failure is 1.
    pub(super) async fn run(self) -> Result<ExitCode> {
        let url = self.url.unwrap_or_else(|| local_url(self.listen, self.tls_cert.is_some()));
        let access = Access { tls_cert: self.tls_cert, ..Access::default() };
        let probe = async { Client::new(&url, &access, false)?.is_ready().await };
        let answer = tokio::time::timeout(PROBE_TIMEOUT, probe)
            .await
            .unwrap_or_else(|late| Err(Error::new(Code::Timeout, late)));
        let is_ready = answer.inspect_err(print_error).unwrap_or(false);
        emit(if is_ready { "ready\n" } else { "not ready\n" })?;
        Ok(if is_ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
