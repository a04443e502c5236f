//! Prometheus metrics. They need no key, so none of them holds a caller's name or text.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use metrics::{counter, describe_counter, describe_gauge, describe_histogram, histogram};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use strum::IntoEnumIterator;

use super::{CallKind, Config};
use crate::verify::{Outcome, Verdict};
use crate::{Code, Error, Reason};

/// Durations run from a trace's verdict, in under a millisecond, to a slow upload.
const BUCKETS_S: [f64; 12] = [0.0001, 0.0005, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];
/// The first bucket holds the captures that were ruled out.
const SCORE_BUCKETS: [f64; 13] = [-10.0, -3.0, -2.0, -1.0, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 6.0];
/// These and the next are finest where live reflexes lie, so that a drift of the lamp or the clock shows.
const DEPTH_BUCKETS: [f64; 10] = [0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5];
const LATENCY_BUCKETS_S: [f64; 10] = [0.1, 0.15, 0.2, 0.225, 0.25, 0.275, 0.3, 0.35, 0.4, 0.6];
const SHED_CAUSES: [&str; 5] = ["queue", "requests", "memory", "videos", "connections"];

/// `None` where a program that embeds the service has installed a recorder of its own.
static RECORDER: LazyLock<Option<PrometheusHandle>> = LazyLock::new(|| {
    let own: [(&str, &[f64]); 3] = [
        ("irislive_score", &SCORE_BUCKETS),
        ("irislive_reflex_depth", &DEPTH_BUCKETS),
        ("irislive_reflex_latency_seconds", &LATENCY_BUCKETS_S),
    ];
    let add = |builder: PrometheusBuilder, (name, buckets): (&str, _)| {
        builder.set_buckets_for_metric(Matcher::Full(name.into()), buckets)
    };
    own.into_iter().try_fold(PrometheusBuilder::new().set_buckets(&BUCKETS_S).ok()?, add).ok()?.install_recorder().ok()
});

/// Describes every metric, and starts the counters at 0, since a rate misses a counter's first appearance.
pub(super) fn register(config: &Config) {
    LazyLock::force(&RECORDER);
    describe_counter!("irislive_verdicts_total", "Verdicts that were recorded and sent.");
    describe_counter!("irislive_reasons_total", "Reasons given in verdicts that were not live.");
    describe_counter!("irislive_retakes_total", "Reasons given in undetermined verdicts.");
    describe_counter!("irislive_replays_total", "Retries that got a recorded answer again.");
    describe_histogram!("irislive_score", "Scores, by model. Higher is more live, and -10 is ruled out.");
    describe_histogram!("irislive_reflex_depth", "How far pupils constricted, as a share of their resting size.");
    describe_histogram!("irislive_reflex_latency_seconds", "From the light to the start of a constriction.");
    describe_histogram!("irislive_verdict_seconds", "From a request's admission to its recorded verdict, by model.");
    describe_counter!("irislive_shed_total", "Requests that got 503 overloaded, by what had run out.");
    describe_counter!("irislive_connections_closed_total", "Connections that were closed to make room for others.");
    describe_histogram!("irislive_request_seconds", "From a request's headers to its outcome, streams included.");
    describe_histogram!("irislive_stage_seconds", "Time in each stage of a request.");
    describe_gauge!("irislive_requests_in_flight", "Requests in progress, of --max-requests.");
    describe_gauge!(
        "irislive_requests_busy",
        "Requests that are limited by the service's speed and not their client's."
    );
    describe_gauge!("irislive_memory_reserved_bytes", "Memory that requests hold, of the budget.");
    describe_gauge!("irislive_memory_budget_bytes", "Memory that requests may hold.");
    describe_gauge!("irislive_queue_depth", "Jobs that wait for a worker.");
    describe_gauge!("irislive_workers", "Threads that decode and measure.");
    describe_gauge!("irislive_ready", "1 while /readyz says ready.");
    describe_gauge!("irislive_reload_failed", "1 while changed key or certificate files cannot be used.");
    for &call in config.calls.iter().filter(|&&call| call != CallKind::Inspect) {
        for outcome in [Outcome::Live, Outcome::Attack, Outcome::Undetermined] {
            verdicts(call, outcome).increment(0);
        }
    }
    Reason::iter().for_each(|reason| reasons(reason).increment(0));
    Reason::iter().for_each(|reason| retakes(reason).increment(0));
    counter!("irislive_replays_total").increment(0);
    SHED_CAUSES.into_iter().for_each(|cause| counter!("irislive_shed_total", "cause" => cause).increment(0));
    counter!("irislive_connections_closed_total").increment(0);
}

fn verdicts(call: CallKind, outcome: Outcome) -> metrics::Counter {
    counter!("irislive_verdicts_total", "call" => <&str>::from(call), "verdict" => <&str>::from(outcome))
}

fn reasons(reason: Reason) -> metrics::Counter {
    counter!("irislive_reasons_total", "reason" => <&str>::from(reason))
}

fn retakes(reason: Reason) -> metrics::Counter {
    counter!("irislive_retakes_total", "reason" => <&str>::from(reason))
}

/// Counts a verdict that was recorded `elapsed` after its request was admitted.
pub(super) fn count_verdict(call: CallKind, verdict: &Verdict, elapsed: Duration) {
    verdicts(call, verdict.verdict).increment(1);
    for &reason in &verdict.reasons {
        reasons(reason).increment(1);
        retakes(reason).increment((verdict.verdict == Outcome::Undetermined).into());
    }
    // A combined verdict has no model, and each of its parts has one.
    for part in [Some(verdict), verdict.sequence.as_deref(), verdict.pair.as_deref()].into_iter().flatten() {
        let Some(model) = &part.model else { continue };
        let (depth, latency_s) = part.reflex().unzip();
        let values = [
            ("irislive_score", part.score),
            ("irislive_reflex_depth", depth),
            ("irislive_reflex_latency_seconds", latency_s),
            ("irislive_verdict_seconds", Some(elapsed.as_secs_f64())),
        ];
        for (name, value) in
            values.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| value.is_finite())?)))
        {
            histogram!(name, "model" => model.name.clone()).record(value);
        }
    }
}

/// Counts a request that is turned away for lack of `cause`, and gives its error.
pub(crate) fn shed(cause: &'static str) -> Error {
    counter!("irislive_shed_total", "cause" => cause).increment(1);
    Error::new(Code::Overloaded, format!("the service is at its limit of {cause}; retry shortly"))
}

/// Records that `stage` has run since `started`, and returns the time now.
pub(super) fn record_stage(stage: &'static str, started: Instant) -> Instant {
    let now = Instant::now();
    histogram!("irislive_stage_seconds", "stage" => stage).record(now - started);
    now
}

/// Folds waiting samples into their histograms, so that they do not pile up between scrapes.
pub(super) fn fold_samples() {
    RECORDER.iter().for_each(PrometheusHandle::run_upkeep);
}

/// Every metric that has been recorded, in Prometheus's text format.
pub(super) fn render() -> String {
    RECORDER.as_ref().map_or_default(PrometheusHandle::render)
}
