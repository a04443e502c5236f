//! One key's traces, and the probes, while another key or a crowd with none does its worst.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use irislive::simulate::{Behaviour, Recording};

use crate::binary::Server;
use crate::hostile::{self, Post};

/// How long each attack is measured for, and how long it has to build up first.
const SPAN: Duration = Duration::from_secs(5);
const BUILD_UP: Duration = Duration::from_secs(1);
const BETWEEN_CALLS: Duration = Duration::from_millis(20);

/// The argument that lets the attacker take its full share of the processors.
const GREEDY: &str = "--attacker-competes";

/// Traffic that goes on until it is told that it `is_over`.
type Attack<'a> = Box<dyn Fn(&str, &AtomicBool) + Sync + 'a>;

#[derive(Default)]
struct Sample {
    traces_ms: Vec<f64>,
    probes_ms: Vec<f64>,
    failed: usize,
    most_bytes: usize,
}

pub fn run() {
    let trace = Recording::new(Behaviour::Live, 1).trace().unwrap();
    let body = serde_json::json!({"t_s": trace.t_s(), "size": trace.size(), "light_on_s": 0.5}).to_string();
    let small =
        Post { name: "", path: "/v1/verify/trace", content_type: "application/json", body: body.clone().into() };
    let (traces, captures) =
        (hostile::traces().collect::<Vec<_>>(), [hostile::captures(), hostile::captures_from_ffmpeg()].concat());
    let everything = [&traces[..], &captures, &traces, &captures].concat();
    let attacks: [(&str, Attack); 9] = [
        ("192 dripping uploads", Box::new(|address, is_over| drip(&captures[3], address, is_over))),
        ("900 half-open connections", Box::new(|address, is_over| reconnect(address, SPAN + BUILD_UP, is_over))),
        ("900 new ones a second", Box::new(|address, is_over| reconnect(address, Duration::from_secs(1), is_over))),
        ("900 that keep asking with no key", Box::new(|address, is_over| pester(address, "/v1/models", is_over))),
        ("900 that keep asking a probe", Box::new(|address, is_over| pester(address, "/healthz", is_over))),
        (
            "24 senders of 32 MiB traces",
            Box::new(|address, is_over| flood(&[&traces[..], &traces].concat(), address, is_over)),
        ),
        (
            "20 senders of costly captures",
            Box::new(|address, is_over| flood(&[&captures[..], &captures].concat(), address, is_over)),
        ),
        ("44 senders of all of those", Box::new(|address, is_over| flood(&everything, address, is_over))),
        ("64 senders of plain traces", Box::new(|address, is_over| flood(&vec![small.clone(); 64], address, is_over))),
    ];
    println!("usual ms  attacked ms  ratio  p99 ms  failed  slowest probe ms  most MiB");
    for (name, attack) in attacks {
        let service = Server::serve("--api-key greedy,modest");
        let (usual, is_over) = (sample(&service, &body, SPAN / 2), AtomicBool::new(false));
        let mut attacked = std::thread::scope(|threads| {
            threads.spawn(|| {
                if !std::env::args().any(|word| word == GREEDY) {
                    yield_to_the_service();
                }
                attack(service.url.trim_start_matches("http://"), &is_over)
            });
            std::thread::sleep(BUILD_UP);
            let attacked = sample(&service, &body, SPAN);
            is_over.store(true, Relaxed);
            attacked
        });
        attacked.traces_ms.sort_by(f64::total_cmp);
        let (p99_ms, slowest_probe_ms) = (
            attacked.traces_ms[attacked.traces_ms.len() * 99 / 100],
            attacked.probes_ms.into_iter().fold(0.0, f64::max),
        );
        let [usual_ms, attacked_ms] = [usual.traces_ms, attacked.traces_ms].map(crate::median);
        println!(
            "{usual_ms:8.2} {attacked_ms:12.2} {:6.2} {p99_ms:7.1} {:7} {slowest_probe_ms:17.1} {:9}  {name}",
            attacked_ms / usual_ms,
            attacked.failed,
            attacked.most_bytes >> 20
        );
    }
}

/// An attacker has processors of its own. Here its threads take only what the service and the other key leave.
fn yield_to_the_service() {
    #[cfg(target_os = "linux")]
    rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19).unwrap();
}

fn sample(service: &Server, body: &str, span: Duration) -> Sample {
    let (agent, started, mut sample) = (ureq::agent(), Instant::now(), Sample::default());
    let timed = |call: &dyn Fn() -> bool| {
        std::thread::sleep(BETWEEN_CALLS);
        let started = Instant::now();
        (call(), started.elapsed().as_secs_f64() * 1e3)
    };
    while started.elapsed() < span {
        let request =
            || agent.post(format!("{}/v1/verify/trace", service.url)).header("authorization", "Bearer modest");
        let (is_answered, trace_ms) =
            timed(&|| request().send(body).and_then(|reply| reply.into_body().read_to_vec()).is_ok());
        // A probe comes on a new connection, as an orchestrator's does.
        let (is_ready, probe_ms) = timed(&|| ureq::get(format!("{}/readyz", service.url)).call().is_ok());
        sample.failed += usize::from(!is_answered) + usize::from(!is_ready);
        sample.traces_ms.push(trace_ms);
        sample.probes_ms.push(probe_ms);
        sample.most_bytes = sample.most_bytes.max(hostile::charged_bytes(service.child.id()));
    }
    sample
}

fn flood(posts: &[Post], address: &str, is_over: &AtomicBool) {
    std::thread::scope(|threads| {
        for post in posts {
            threads.spawn(move || {
                while !is_over.load(Relaxed) {
                    post.send(address, "greedy");
                }
            });
        }
    });
}

/// Keeps 192 uploads open with a byte now and then, and replaces those that are shed.
fn drip(post: &Post, address: &str, is_over: &AtomicBool) {
    let mut uploads = Vec::new();
    while !is_over.load(Relaxed) {
        uploads.retain_mut(|upload: &mut std::net::TcpStream| upload.write_all(b" ").is_ok());
        uploads.extend((uploads.len()..200).filter_map(|_| post.begin(address, "greedy")));
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// Sends the next request on each of 900 connections as soon as it has the last one's answer.
fn pester(address: &str, path: &str, is_over: &AtomicBool) {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let request = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n");
    let ask = async |_| {
        while !is_over.load(Relaxed) {
            let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
            while !is_over.load(Relaxed)
                && stream.write_all(request.as_bytes()).await.is_ok()
                && matches!(stream.read(&mut [0; 2048]).await, Ok(1..))
            {}
        }
    };
    hostile::allow_many_files();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    runtime.block_on(futures_util::future::join_all((0..900).map(ask)));
}

fn reconnect(address: &str, interval: Duration, is_over: &AtomicBool) {
    let mut _open = Vec::new();
    while !is_over.load(Relaxed) {
        _open = hostile::half_open(address, 900, 10);
        std::thread::sleep(interval);
    }
}
