//! The operator's settings. Each is a flag and an `IRISLIVE_*` variable.

use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use clap::builder::BoolishValueParser;

use super::resources::Amounts;
use super::{CallKind, Policy};
use crate::capture::Limits;
use crate::{Code, Error, Result};

/// With two videos at a time, one key can never hold the only slot.
const LEAST_VIDEOS: usize = 2;
/// A challenge must outlast the 6 s that it takes to run.
const LEAST_CHALLENGE_TTL_S: u32 = 7;
/// With less memory, not even one request's first frames would fit.
const LEAST_MEMORY_BUDGET_MB: u32 = 8;
const SECONDS_A_DAY: f64 = 86_400.0;

/// Text that is never shown, such as a key or a database address with its password.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Secret(String);

impl Secret {
    /// The text.
    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("(secret)")
    }
}

/// How the service runs. It is made from the flags of `irislive serve`, and is checked when the service starts.
///
/// ```
/// use clap::Parser;
/// use irislive::service::Config;
///
/// assert!(Config::try_parse_from(["serve", "--workers", "2"]).is_ok());
/// assert!(Config::try_parse_from(["serve", "--workers", "0"]).is_err());
/// ```
#[derive(Clone, Debug, clap::Parser)]
#[command(about = None, long_about = None)]
pub struct Config {
    /// The address for HTTP and gRPC
    #[arg(long, env = "IRISLIVE_LISTEN", default_value = "127.0.0.1:8080")]
    pub(crate) listen: SocketAddr,
    /// sqlite://PATH, or postgres://… for replicas
    #[arg(long, env = "IRISLIVE_DATABASE", hide_env_values = true, default_value = "sqlite://irislive.db")]
    pub(crate) database: Secret,
    /// Days for which audit records are kept
    #[arg(long, env = "IRISLIVE_AUDIT_RETENTION_DAYS", default_value_t = 90.0)]
    pub(crate) audit_retention_days: f64,
    /// An Ed25519 key in PKCS#8 PEM, to sign receipts and audit records. Repeat it to publish more; the first signs
    #[arg(long, env = "IRISLIVE_SIGNING_KEY", value_name = "FILE", value_delimiter = ',')]
    pub(crate) signing_key: Vec<PathBuf>,
    /// Whether to make a signing key for this process alone, where none is given.
    #[arg(skip)]
    pub(crate) has_temporary_signing_key: bool,
    /// Where to export traces by OTLP over gRPC, such as http://127.0.0.1:4317 [default: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, env = "IRISLIVE_OTLP_ENDPOINT")]
    pub(crate) otlp_endpoint: Option<String>,
    /// Which log lines to write, as a level or a tracing filter
    #[arg(long, env = "IRISLIVE_LOG", default_value = "info,sqlx=warn")]
    pub(crate) log: String,

    /// A key that may call the service; repeat the flag or separate keys with commas
    #[arg(long, env = "IRISLIVE_API_KEY", hide_env_values = true, value_delimiter = ',', help_heading = "Access")]
    pub(crate) api_key: Vec<Secret>,
    /// A file of such keys, each line KEY or NAME KEY, with # comments. It is read again when it changes
    #[arg(long, env = "IRISLIVE_API_KEY_FILE", help_heading = "Access")]
    pub(crate) api_key_file: Option<PathBuf>,
    /// The key that may also change models, read any audit record and ask for detail
    #[arg(long, env = "IRISLIVE_ADMIN_KEY", hide_env_values = true, help_heading = "Access")]
    pub(crate) admin_key: Option<Secret>,
    /// A file of admin keys, in the same form
    #[arg(long, env = "IRISLIVE_ADMIN_KEY_FILE", help_heading = "Access")]
    pub(crate) admin_key_file: Option<PathBuf>,
    /// Serve callers with no key, on any address
    #[arg(long, env = "IRISLIVE_ALLOW_ANONYMOUS", value_parser = BoolishValueParser::new(), help_heading = "Access")]
    pub(crate) allow_anonymous: bool,
    /// A PEM certificate chain, to serve TLS
    #[arg(long, env = "IRISLIVE_TLS_CERT", requires = "tls_key", help_heading = "Access")]
    pub(crate) tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, env = "IRISLIVE_TLS_KEY", requires = "tls_cert", help_heading = "Access")]
    pub(crate) tls_key: Option<PathBuf>,
    /// PEM certificates, by one of which each client's must be issued. Only the probes answer without
    #[arg(long, env = "IRISLIVE_TLS_CLIENT_CA", requires = "tls_cert", help_heading = "Access")]
    pub(crate) tls_client_ca: Option<PathBuf>,

    /// The calls that are open. A trace skips every image check, so close it unless sensors need it
    #[arg(
        long,
        env = "IRISLIVE_CALLS",
        value_delimiter = ',',
        default_value = "sequence,stream,trace,pair,combined,inspect",
        help_heading = "What callers may choose"
    )]
    pub(crate) calls: Vec<CallKind>,
    /// The highest APCER that an operating point may have
    #[arg(long, env = "IRISLIVE_MAX_APCER", default_value_t = Policy::default().max_apcer, help_heading = "What callers may choose")]
    pub(crate) max_apcer: f64,
    /// Serve models that were trained on simulation, which says nothing of real eyes
    #[arg(long, env = "IRISLIVE_ALLOW_SIMULATED", value_parser = BoolishValueParser::new(), help_heading = "What callers may choose")]
    pub(crate) allow_simulated: bool,
    /// Refuse any sequence or trace that does not answer a challenge
    #[arg(long, env = "IRISLIVE_REQUIRE_CHALLENGE", value_parser = BoolishValueParser::new(), help_heading = "What callers may choose")]
    pub(crate) require_challenge: bool,
    /// Seconds within which a challenge must be answered
    #[arg(long, env = "IRISLIVE_CHALLENGE_TTL_S", default_value_t = 60, help_heading = "What callers may choose")]
    pub(crate) challenge_ttl_s: u32,
    /// Most open challenges of one key
    #[arg(
        long,
        env = "IRISLIVE_MAX_OPEN_CHALLENGES",
        default_value_t = 10_000,
        help_heading = "What callers may choose"
    )]
    pub(crate) max_open_challenges: u32,
    /// Most attempts of one subject, within the window, that did not end live
    #[arg(long, env = "IRISLIVE_MAX_ATTEMPTS", default_value = "5", help_heading = "What callers may choose")]
    pub(crate) max_attempts: NonZero<u32>,
    /// Seconds for which such an attempt counts
    #[arg(long, env = "IRISLIVE_ATTEMPT_WINDOW_S", default_value = "600", help_heading = "What callers may choose")]
    pub(crate) attempt_window_s: NonZero<u32>,

    /// Threads that decode and measure [default: the processors that the container may use]
    #[arg(long, env = "IRISLIVE_WORKERS", help_heading = "Capacity")]
    pub(crate) workers: Option<NonZero<usize>>,
    /// Most requests in progress, slow uploads included
    #[arg(long, env = "IRISLIVE_MAX_REQUESTS", default_value = "192", help_heading = "Capacity")]
    pub(crate) max_requests: NonZero<usize>,
    /// Most requests, for each worker, that are uploading at full speed or being measured
    #[arg(long, env = "IRISLIVE_MAX_QUEUE", default_value = "16", help_heading = "Capacity")]
    pub(crate) max_queue: NonZero<usize>,
    /// MiB that all requests together may hold, with their decoders and ffmpeg
    #[arg(long, env = "IRISLIVE_MEMORY_BUDGET_MB", default_value = "768", help_heading = "Capacity")]
    pub(crate) memory_budget_mb: NonZero<u32>,
    /// Most open connections that have shown a key
    #[arg(long, env = "IRISLIVE_MAX_CONNECTIONS", default_value = "768", help_heading = "Capacity")]
    pub(crate) max_connections: NonZero<usize>,
    /// Seconds that a request may take in all
    #[arg(long, env = "IRISLIVE_REQUEST_TIMEOUT_S", default_value = "120", help_heading = "Capacity")]
    pub(crate) request_timeout_s: NonZero<u32>,
    /// Seconds for which an upload may send nothing
    #[arg(long, env = "IRISLIVE_STALL_TIMEOUT_S", default_value = "10", help_heading = "Capacity")]
    pub(crate) stall_timeout_s: NonZero<u32>,
    /// Seconds after SIGTERM for which the service is unready but still takes requests
    #[arg(long, env = "IRISLIVE_SHUTDOWN_DELAY_S", default_value_t = 1, help_heading = "Capacity")]
    pub(crate) shutdown_delay_s: u32,
    /// Seconds after that in which requests in progress may finish
    #[arg(long, env = "IRISLIVE_SHUTDOWN_TIMEOUT_S", default_value_t = 20, help_heading = "Capacity")]
    pub(crate) shutdown_timeout_s: u32,

    /// How much one capture may hold.
    #[command(flatten)]
    pub(crate) limits: Limits,
}

/// A setting in whole seconds, as a duration.
pub(crate) fn seconds(setting: impl Into<u32>) -> Duration {
    Duration::from_secs(setting.into().into())
}

impl Config {
    /// The size of the worker pool. The standard library's count heeds a container's CPU quota.
    pub(crate) fn workers(&self) -> usize {
        static PROCESSORS: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        self.workers.map_or(*PROCESSORS, NonZero::get)
    }

    /// How long a request may take.
    pub(crate) fn request_timeout(&self) -> Duration {
        seconds(self.request_timeout_s)
    }

    pub(super) fn audit_retention(&self) -> Duration {
        Duration::try_from_secs_f64(self.audit_retention_days * SECONDS_A_DAY).unwrap_or(Duration::MAX)
    }

    /// The operator's limits on models.
    pub(crate) fn policy(&self) -> Policy {
        Policy { max_apcer: self.max_apcer, allow_simulated: self.allow_simulated }
    }

    /// The memory budget in bytes.
    pub(crate) fn memory_budget(&self) -> usize {
        (self.memory_budget_mb.get() as usize).saturating_mul(1 << 20)
    }

    /// How many requests, bytes and videos there is room for.
    pub(super) fn capacity(&self) -> Amounts {
        [self.max_requests.get(), self.memory_budget(), self.workers().max(LEAST_VIDEOS)]
    }

    pub(super) fn has_api_keys(&self) -> bool {
        !self.api_key.is_empty() || self.api_key_file.is_some()
    }

    pub(super) fn has_admin_key(&self) -> bool {
        self.admin_key.is_some() || self.admin_key_file.is_some()
    }

    pub(super) fn has_keys(&self) -> bool {
        self.has_api_keys() || self.has_admin_key()
    }

    /// Reports every bad setting at once, with the `faults` that were found in their files.
    pub(super) fn check<'a>(&self, faults: impl IntoIterator<Item = &'a Error>) -> Result<()> {
        let is_open = !self.has_keys() && !self.listen.ip().is_loopback() && !self.allow_anonymous;
        let rules = [
            (is_open, "an address that is not loopback needs --api-key, or --allow-anonymous to serve anyone"),
            (!(self.max_apcer > 0.0 && self.max_apcer <= 1.0), "--max-apcer must be a fraction above 0, such as 0.05"),
            (
                self.audit_retention_days.is_nan() || self.audit_retention_days <= 0.0,
                "--audit-retention-days must be above 0",
            ),
            (
                self.challenge_ttl_s < LEAST_CHALLENGE_TTL_S,
                "--challenge-ttl-s must be at least 7, since a challenge takes 6 s to run",
            ),
            (self.memory_budget_mb.get() < LEAST_MEMORY_BUDGET_MB, "--memory-budget-mb must be at least 8"),
        ];
        let broken = rules.into_iter().filter_map(|(is_broken, rule)| is_broken.then_some(rule));
        let problems: Vec<&str> = broken.chain(faults.into_iter().map(|error| &*error.message)).collect();
        if problems.is_empty() { Ok(()) } else { Err(Error::new(Code::InvalidField, problems.join("\n"))) }
    }
}
