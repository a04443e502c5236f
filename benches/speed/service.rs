//! The service on loopback, driven by `irislive load`, beside handlers that only drain the same uploads.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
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
use irislive::service::{Config, Listener, Service};
use rayon::prelude::*;
use serde_json::Value;

use crate::{median, micros, simulated_frames};

/// The argument that makes this program the draining server.
pub const DRAIN: &str = "drain";
const BINARY: &str = env!("CARGO_BIN_EXE_irislive");

struct Server {
    child: Child,
    url: String,
    _folder: tempfile::TempDir,
}

impl Server {
    fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut child = command.current_dir(folder.path()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let first: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        std::thread::spawn(move || lines.count());
        Self { child, url: format!("http://{}", first["address"].as_str().unwrap()), _folder: folder }
    }

    fn serve(flags: &str) -> Self {
        Self::start(
            Command::new(BINARY)
                .args(["serve", "--listen", "127.0.0.1:0", "--allow-simulated"])
                .args(flags.split_whitespace()),
        )
    }

    fn load(&self, flags: &str) -> Value {
        let output = Command::new(BINARY)
            .args(["load", "--json", "--url", &self.url])
            .args(flags.split_whitespace())
            .output()
            .unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn latency_ms(&self, flags: &str) -> f64 {
        self.load(&format!("--concurrency 1 --duration-s 2 {flags}"))["latency_ms"]["p50"].as_f64().unwrap()
    }

    fn goodput(&self, flags: &str) -> f64 {
        self.load(flags)["verdicts_per_s"].as_f64().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub fn run() {
    let (service, drain) =
        (Server::serve(""), Server::start(Command::new(std::env::current_exe().unwrap()).arg(DRAIN)));
    for (name, flag) in [("HTTP", ""), ("gRPC", "--grpc")] {
        let (ours, floor) = (service.latency_ms(flag), drain.latency_ms(flag));
        println!("90 raw frames over {name}: {ours:.1} ms, {:.2}× the {floor:.1} ms of draining them", ours / floor);
        let [trace, pair] = ["trace", "pair"].map(|call| service.latency_ms(&format!("{flag} --call {call}")));
        println!("a trace over {name}: {trace:.2} ms; a raw pair: {pair:.2} ms");
    }
    for format in ["png", "jpeg"] {
        // A capture of 52 frames ends with the window, so none of it can be skipped.
        let [usual, unskipped] = [90, 52]
            .map(|frames| service.latency_ms(&format!("--format {format} --frames {frames}")) / f64::from(frames));
        let floor = decoding_ms(format) / 90.0;
        println!(
            "90 {format} frames: {:.1} ms, {:.2}× decoding them on all cores; {:.2}× with no frame skipped",
            90.0 * usual,
            usual / floor,
            unskipped / floor
        );
    }
    println!(
        "last frame of a paced stream to its verdict: {:.2} ms",
        tokio::runtime::Runtime::new().unwrap().block_on(paced_ms(&service.url))
    );
    let [one, two] =
        [1, 2].map(|workers| Server::serve(&format!("--workers {workers}")).goodput("--format jpeg --duration-s 4"));
    println!("JPEG captures a second: {one:.1} on one worker, {two:.1} on two, {:.2}×", two / one);
    for (name, flags) in [("raw over HTTP", ""), ("raw over gRPC", "--grpc"), ("JPEG over HTTP", "--format jpeg")] {
        let peak = service.goodput(&format!("{flags} --duration-s 4"));
        let overloaded = service.load(&format!("{flags} --duration-s 8 --rate {}", 4.0 * peak));
        let kept = overloaded["verdicts_per_s"].as_f64().unwrap() / peak;
        println!(
            "{name} at 4× the peak of {peak:.0} a second: {:.0}% of it kept, {} wrong, errors {}",
            100.0 * kept,
            overloaded["wrong_verdicts"],
            overloaded["errors"]
        );
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", service.child.id())).unwrap_or_default();
    status
        .lines()
        .filter_map(|line| line.strip_prefix("VmHWM:"))
        .for_each(|most| println!("most memory held: {}", most.trim()));
}

fn decoding_ms(format: &str) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    Command::new(BINARY)
        .args(["simulate", "sequence", "--seed", "1", "--duration-s", "3", "--format", format])
        .arg(folder.path())
        .output()
        .unwrap();
    let pictures: Vec<Picture> =
        Clip::open(folder.path(), None, &Limits::default()).unwrap().map(|frame| frame.unwrap().picture).collect();
    micros(|| pictures.par_iter().flat_map(Picture::decode).count()) / 1e3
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
    let listener = Listener::bind(&service.config).unwrap();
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
    listener.serve(service, axum::Router::new().fallback(answer)).await;
}
