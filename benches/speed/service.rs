//! The service on loopback, driven by `irislive load`, beside handlers that only drain the same uploads.

use std::cell::Cell;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, Version};
use clap::Parser;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Full};
use irislive::capture::{Clip, Limits, Picture};
use irislive::grpc::proto::{SequenceRequest, liveness_client::LivenessClient};
use irislive::http::Listener;
use irislive::service::{Config, Service};
use rayon::prelude::*;

use crate::binary::{self, Server};
use crate::{against, median, micros, simulated_frames};

/// The argument that makes this program the draining server.
pub const DRAIN: &str = "drain";

pub fn run() {
    let (service, drain) =
        (Server::serve(""), Server::start(Command::new(std::env::current_exe().unwrap()).arg(DRAIN)));
    for (name, flag) in [("HTTP", ""), ("gRPC", "--grpc")] {
        let (ours, ratio) = against(|| service.latency_ms(flag), || drain.latency_ms(flag));
        println!("90 raw frames over {name}: {ours:.1} ms, {ratio:.2}× draining them");
        let [trace, pair] = ["trace", "pair"].map(|call| service.latency_ms(&format!("{flag} --call {call}")));
        println!("a trace over {name}: {trace:.2} ms; a raw pair: {pair:.2} ms");
    }
    for format in ["png", "jpeg"] {
        // A capture of 52 frames ends with the window, so none of it can be skipped.
        for frames in [90, 52] {
            let (folder, pictures) = capture(format, frames);
            let manifest = folder.path().join("manifest.csv");
            let (ours, ratio) = against(
                || service.latency_ms(&format!("--manifest {}", manifest.display())),
                || micros(|| pictures.par_iter().flat_map(Picture::decode).count()) / 1e3,
            );
            println!("{frames} {format} frames: {ours:.1} ms, {ratio:.2}× decoding them on all cores");
        }
    }
    println!(
        "last frame of a paced stream to its verdict: {:.2} ms",
        tokio::runtime::Runtime::new().unwrap().block_on(paced_ms(&service.url))
    );
    scaling();
}

/// On two cores the client takes its time from the second worker, so its share of the machine is given back.
fn scaling() {
    const SPAN_S: f64 = 2.0;
    let (folder, _) = capture("jpeg", 90);
    let flags = format!("--manifest {} --duration-s {SPAN_S}", folder.path().join("manifest.csv").display());
    let ([one, two], client_s) = ([1, 2].map(|workers| Server::serve(&format!("--workers {workers}"))), Cell::new(0.0));
    let on_two = || {
        let (before_s, rate) = (children_cpu_s(), two.goodput(&flags));
        client_s.set(children_cpu_s() - before_s);
        rate
    };
    let (both, ratio) = against(on_two, || one.goodput(&flags));
    let share = if rayon::current_num_threads() > 2 { 0.0 } else { client_s.get() / (2.0 * SPAN_S) };
    println!(
        "{both:.1} JPEG captures a second on two workers, {ratio:.2}× one; {:.2}× with the client's {:.0}% given back",
        ratio / (1.0 - share),
        100.0 * share
    );
}

/// The processor time of the children that have ended.
fn children_cpu_s() -> f64 {
    cpu_s("self", 15)
}

/// The sum of a user and a system time in the status of `process`, which Linux counts in hundredths of a second.
fn cpu_s(process: impl std::fmt::Display, first_field: usize) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    stat.split(' ').skip(first_field).take(2).flat_map(str::parse::<f64>).sum::<f64>() / 100.0
}

/// How a service did under one load.
struct Served {
    verdicts_per_s: f64,
    /// For each second of the service's own processor time, which leaves out what the client takes from it.
    verdicts_per_cpu_s: f64,
    slowest_probe_ms: f64,
}

fn serve(service: &Server, flags: &str) -> Served {
    let service_cpu_s = || cpu_s(service.child.id(), 13);
    let before_s = service_cpu_s();
    let (results, slowest_probe_ms) = std::thread::scope(|threads| {
        let load = threads.spawn(|| service.load(flags));
        let probe = || {
            std::thread::sleep(Duration::from_millis(50));
            let started = Instant::now();
            ureq::get(format!("{}/healthz", service.url)).call().unwrap();
            started.elapsed().as_secs_f64() * 1e3
        };
        let slowest_ms = std::iter::from_fn(|| (!load.is_finished()).then(probe)).fold(0.0, f64::max);
        (load.join().unwrap(), slowest_ms)
    });
    assert!(results["wrong_verdicts"] == 0 && results["errors"] == serde_json::json!({}), "{results}");
    let [verdicts, verdicts_per_s] = ["verdicts", "verdicts_per_s"].map(|name| results[name].as_f64().unwrap());
    Served { verdicts_per_s, verdicts_per_cpu_s: verdicts / (service_cpu_s() - before_s), slowest_probe_ms }
}

/// The peak and the overload alternate, so that both meet the same noise.
pub fn overload() {
    let service = Server::serve("");
    for (name, flags) in [("raw over HTTP", ""), ("raw over gRPC", "--grpc"), ("JPEG over HTTP", "--format jpeg")] {
        let turn = |_| {
            let peak = serve(&service, &format!("{flags} --duration-s 4"));
            let overloaded = serve(&service, &format!("{flags} --duration-s 8 --rate {}", 4.0 * peak.verdicts_per_s));
            [peak, overloaded]
        };
        let turns: Vec<[Served; 2]> = (0..7).map(turn).collect();
        let kept = |rate: fn(&Served) -> f64| {
            100.0 * median(turns.iter().map(|[peak, overloaded]| rate(overloaded) / rate(peak)).collect())
        };
        println!(
            "{name} at 4× the peak of {:.0} a second: {:.0}% of it kept, {:.0}% by processor time; slowest probe {:.0} ms",
            median(turns.iter().map(|[peak, _]| peak.verdicts_per_s).collect()),
            kept(|served| served.verdicts_per_s),
            kept(|served| served.verdicts_per_cpu_s),
            turns.iter().map(|[_, overloaded]| overloaded.slowest_probe_ms).fold(0.0, f64::max)
        );
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", service.child.id())).unwrap_or_default();
    status
        .lines()
        .filter_map(|line| line.strip_prefix("VmHWM:"))
        .for_each(|most| println!("most memory held: {}", most.trim()));
}

/// A folder that holds a live capture and its `manifest.csv`, and the same frames in memory.
fn capture(format: &str, frames: u32) -> (tempfile::TempDir, Vec<Picture>) {
    let (folder, duration_s) = (tempfile::tempdir().unwrap(), f64::from(frames) / 30.0);
    binary::run(folder.path(), &format!("simulate sequence film --seed 1 --duration-s {duration_s} --format {format}"));
    std::fs::write(folder.path().join("manifest.csv"), "path,subject,label,light_on_s,fps\nfilm,a,live,0.5,30\n")
        .unwrap();
    let clip = Clip::open(&folder.path().join("film"), None, &Limits::default()).unwrap();
    (folder, clip.map(|frame| frame.unwrap().picture).collect())
}

/// Streams at 25 frames a second until the verdict comes.
async fn paced_ms(url: &str) -> f64 {
    let (mut client, frames, mut delays) =
        (LivenessClient::connect(url.to_owned()).await.unwrap(), simulated_frames(), Vec::new());
    for _ in 0..7 {
        let sent = Arc::new(Mutex::new(Instant::now()));
        let (clock, fields) = (
            sent.clone(),
            SequenceRequest {
                fps: Some(30.0),
                light_on_s: Some(0.5),
                width: Some(640),
                height: Some(480),
                ..Default::default()
            },
        );
        let messages = stream::iter(frames.clone()).then(move |frame| {
            let (clock, fields) = (clock.clone(), fields.clone());
            async move {
                tokio::time::sleep(Duration::from_millis(40)).await;
                *clock.lock().unwrap() = Instant::now();
                SequenceRequest { frame: Some(frame.into_bytes()), ..fields }
            }
        });
        client.verify_stream(messages).await.unwrap().into_inner().message().await.unwrap().unwrap();
        delays.push(sent.lock().unwrap().elapsed().as_secs_f64() * 1e3);
    }
    median(delays)
}

/// Serves, on the service's own listener, a handler that reads each upload and answers with an empty verdict.
#[tokio::main]
pub async fn drain() {
    let service = Service::start(Config::parse_from(["drain", "--listen", "127.0.0.1:0"])).await.unwrap();
    let listener = Listener::bind(&service).unwrap();
    eprintln!("{}", serde_json::json!({"address": listener.address().unwrap()}));
    let answer = async |request: Request| {
        let is_grpc = request.version() == Version::HTTP_2;
        request.into_body().into_data_stream().count().await;
        let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
        if is_grpc {
            Body::new(Full::new(Bytes::from_static(&[0; 5])).with_trailers(async { Some(Ok(trailers)) }))
        } else {
            Body::from("{}")
        }
    };
    listener.serve(axum::Router::new().fallback(answer)).await;
}
