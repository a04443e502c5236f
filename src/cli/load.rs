//! `load`: a load generator that also checks the verdicts.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::client::{Access, Client};
use super::load_request::{Capture, LoadRequest, Transport};
use super::output::{emit, emit_json, save};
use super::payload::{Encoding, Payload};
use super::responder::Responder;
use crate::capture::Limits;
use crate::numeric::quantile;
use crate::simulate::{Behaviour, Presentation};
use crate::study::Manifest;
use crate::{Code, Error, Result};

/// At a fixed rate, arrivals beyond this many open requests are counted as unsent.
const MOST_OPEN: usize = 700;
/// gRPC calls are spread over this many connections, as they would be from several backends.
const GRPC_CONNECTIONS: usize = 8;
/// With fewer frames a simulated sequence ends before its verdict, and with more it is over the default limit.
const SEQUENCE_FRAMES: std::ops::RangeInclusive<i64> = 52..=3000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Call {
    Sequence,
    /// Frames over gRPC at 30 a second. Latency counts from the frame that settles the verdict
    Stream,
    Trace,
    /// The service must run with --allow-simulated
    Pair,
}

#[derive(clap::Args)]
pub(super) struct Load {
    /// The service
    #[arg(long, default_value = "http://127.0.0.1:8080")]
    url: String,
    /// Call it over gRPC, not HTTP
    #[arg(long)]
    grpc: bool,
    #[command(flatten)]
    access: Access,
    /// Start this many requests a second, however slowly they are answered
    #[arg(long, conflicts_with = "concurrency")]
    rate: Option<f64>,
    /// Or keep this many open at all times
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: u16,
    /// For how many seconds
    #[arg(long, default_value_t = 10.0)]
    duration_s: f64,
    /// Send this manifest's captures, in turn, and not simulated ones
    #[arg(long, conflicts_with_all = ["call", "frames", "format"])]
    manifest: Option<PathBuf>,
    /// Which simulated captures to send: a live one and an attack, in turn
    #[arg(long, value_enum, default_value_t = Call::Sequence)]
    call: Call,
    /// Draw a challenge for each request, and answer it 6 s later. Latency leaves those out
    #[arg(long, conflicts_with_all = ["manifest", "frames", "write_body"])]
    challenge: bool,
    /// Frames in a simulated sequence, at 30 a second
    #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u16).range(SEQUENCE_FRAMES))]
    frames: u16,
    /// The format of simulated images
    #[arg(long, value_enum, default_value_t = Encoding::Pgm)]
    format: Encoding,
    /// Send nothing, and write the first HTTP request's body for wrk or k6
    #[arg(long, value_name = "FILE")]
    write_body: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Results {
    seconds: f64,
    sent: usize,
    /// Requests that got a verdict, right or wrong.
    verdicts: usize,
    /// Attacks found live, and live captures that were not.
    wrong_verdicts: usize,
    shed: usize,
    unsent: usize,
    /// Other failures, by their message.
    errors: BTreeMap<String, usize>,
    verdicts_per_s: f64,
    /// Of the verdicts, from when each request was due, so that a backlog in this program is not hidden.
    latency_ms: BTreeMap<&'static str, f64>,
}

impl Load {
    /// Exits 1 if any verdict was wrong or any request failed other than by being shed.
    pub(super) async fn run(self) -> Result<ExitCode> {
        let span =
            Duration::try_from_secs_f64(self.duration_s).map_err(|cause| Error::invalid("--duration-s", cause))?;
        let interval = self
            .rate
            .map(|rate| {
                Duration::try_from_secs_f64(1.0 / rate)
                    .ok()
                    .filter(|interval| !interval.is_zero())
                    .ok_or_else(|| Error::invalid("--rate", "it must be above 0"))
            })
            .transpose()?;
        let captures = self.captures()?;
        if let (Some(path), Capture::Ready(_, post)) = (&self.write_body, &captures[0].capture) {
            save(path, &post.body)?;
            return emit(format!("POST {}\nContent-Type: {}\n", post.path, post.content_type))
                .map(|()| ExitCode::SUCCESS);
        }
        let transport = match self.call {
            Call::Stream => Transport::Stream,
            _ if self.grpc => Transport::Grpc,
            _ => Transport::Http,
        };
        let is_grpc = transport != Transport::Http;
        let connect = |_| Client::new(&self.url, &self.access, is_grpc);
        let clients = (0..if is_grpc { GRPC_CONNECTIONS } else { 1 }).map(connect).collect::<Result<Vec<_>>>()?;
        let (mut results, mut open, mut outcomes, started) =
            (Results::default(), JoinSet::new(), Vec::new(), Instant::now());
        for turn in 0.. {
            let due = match interval {
                Some(interval) => started + interval * turn as u32,
                None if open.len() < self.concurrency.into() => Instant::now(),
                None => {
                    outcomes.extend(open.join_next().await);
                    Instant::now()
                }
            };
            if due >= started + span {
                break;
            }
            if due > Instant::now() {
                sleep_until(due).await;
            }
            outcomes.extend(std::iter::from_fn(|| open.try_join_next()));
            if interval.is_some() && open.len() >= MOST_OPEN {
                results.unsent += 1;
                continue;
            }
            results.sent += 1;
            open.spawn(captures[turn % captures.len()].clone().send(
                clients[turn % clients.len()].clone(),
                transport,
                due,
            ));
        }
        outcomes.extend(open.join_all().await.into_iter().map(Ok));
        results.count(outcomes.into_iter().flatten(), started.elapsed());
        if self.json { emit_json(&results) } else { emit(results.to_string()) }?;
        Ok(if results.wrong_verdicts == 0 && results.errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn captures(&self) -> Result<Vec<Arc<LoadRequest>>> {
        if self.challenge {
            let responder = Arc::new(match self.call {
                Call::Sequence | Call::Stream => Responder::of_frames(self.format),
                Call::Trace => Responder::Traces,
                Call::Pair => return Err(Error::invalid("--challenge", "a pair answers none")),
            });
            return Ok([true, false]
                .map(|is_live| Arc::new(LoadRequest { capture: Capture::Answer(responder.clone()), is_live }))
                .into());
        }
        let simulated = |is_live: bool| {
            let behaviour = if is_live { Behaviour::Live } else { Behaviour::Mistimed };
            let payload = match self.call {
                Call::Sequence | Call::Stream => {
                    Payload::simulated_sequence(behaviour, self.frames.into(), self.format)
                }
                Call::Trace => Payload::simulated_trace(behaviour)?,
                Call::Pair => Payload::simulated_pair(
                    if is_live { Presentation::Bare } else { Presentation::PatternedLens },
                    self.format,
                ),
            };
            Ok((payload, is_live))
        };
        let payloads: Result<Vec<_>> = match &self.manifest {
            Some(path) => Manifest::read(path)?
                .rows
                .iter()
                .map(|row| Ok((Payload::of_row(row, &Limits::default())?, row.label.is_live())))
                .collect(),
            None => [true, false].into_iter().map(simulated).collect(),
        };
        Ok(payloads?
            .into_iter()
            .map(|(payload, is_live)| {
                let post = payload.to_post();
                Arc::new(LoadRequest { capture: Capture::Ready(payload, post), is_live })
            })
            .collect())
    }
}

impl Results {
    fn count(&mut self, outcomes: impl Iterator<Item = Result<(bool, Duration)>>, elapsed: Duration) {
        let mut latencies_ms = Vec::new();
        for outcome in outcomes {
            match outcome {
                Ok((is_right, latency)) => {
                    self.wrong_verdicts += usize::from(!is_right);
                    latencies_ms.push(latency.as_secs_f64() * 1e3);
                }
                Err(error) if error.code == Code::Overloaded => self.shed += 1,
                Err(error) => *self.errors.entry(error.message).or_default() += 1,
            }
        }
        (self.verdicts, self.seconds) = (latencies_ms.len(), elapsed.as_secs_f64());
        self.verdicts_per_s = self.verdicts as f64 / self.seconds;
        self.latency_ms = [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("worst", 1.0)]
            .map(|(name, share)| (name, quantile(&mut latencies_ms, share)))
            .into();
    }
}

impl std::fmt::Display for Results {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { sent, seconds, verdicts, verdicts_per_s, wrong_verdicts, shed, unsent, .. } = self;
        writeln!(
            out,
            "{sent} requests in {seconds:.1} s: {verdicts} verdicts ({verdicts_per_s:.1} a second), {wrong_verdicts} wrong, {shed} shed, {unsent} unsent"
        )?;
        if *verdicts > 0 {
            writeln!(
                out,
                "latency{}",
                self.latency_ms.iter().map(|(name, ms)| format!("  {name} {ms:.1} ms")).collect::<String>()
            )?;
        }
        self.errors.iter().try_for_each(|(message, count)| writeln!(out, "{count} failed: {message}"))
    }
}
