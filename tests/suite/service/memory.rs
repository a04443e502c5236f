//! Under the default flags, no body and no mix of them takes more memory than is promised.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use irislive::simulate::Behaviour;

use super::hostile::{self, Post};
use crate::common::server::{Process, eventually};
use crate::common::trace_json;

/// As in `deploy/`.
const CONTAINER_BYTES: usize = 1280 << 20;

#[test]
fn no_trace_body_takes_the_service_past_150_megabytes() {
    let folder = tempfile::tempdir().unwrap();
    for post in hostile::traces() {
        let process = Process::start(folder.path(), "");
        let (status, kilobytes) = (post.send(&process.client.address, "").unwrap(), process.kilobytes("VmHWM"));
        println!("{}: {status}, {kilobytes} kB", post.name);
        assert!(status < 500 && kilobytes * 1024 < 150_000_000, "{}: {status}, {kilobytes} kB", post.name);
    }
    let process = Process::start(folder.path(), "");
    let trace = irislive::grpc::proto::TraceRequest { t_s: vec![0.0; 190 << 17], ..Default::default() };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let status = runtime.block_on(async { process.client.grpc().await.verify_trace(trace).await }).unwrap_err();
    println!("190 MiB over gRPC: {} kB", process.kilobytes("VmHWM"));
    assert!(status.message().contains("--max-samples") && process.kilobytes("VmHWM") < 60_000, "{status}");
}

#[test]
fn connections_with_no_key_hold_little_however_much_they_send() {
    let folder = tempfile::tempdir().unwrap();
    let process = Process::start(folder.path(), "--api-key one");
    let _open = hostile::half_open(&process.client.address, 900, 250_000);
    eventually(|| process.client.metric("irislive_connections_closed_total") >= 490.0);
    assert_eq!(process.client.with_key("one").post("/v1/verify/trace", trace_json(Behaviour::Live)).verdict(), "live");
}

/// The most that the service was charged while each of `posts` was sent by a thread of its own, `rounds` times.
fn most_charged(process: &Process, posts: &[Post], rounds: usize) -> usize {
    let (running, mut most) = (&AtomicUsize::new(posts.len()), 0);
    std::thread::scope(|threads| {
        for (index, post) in posts.iter().enumerate() {
            threads.spawn(move || {
                let statuses: Vec<_> =
                    (0..rounds).map(|_| post.send(&process.client.address, ["one", "two"][index % 2])).collect();
                running.fetch_sub(1, Relaxed);
                assert!(!statuses.contains(&Some(500)), "{}", post.name);
            });
        }
        while running.load(Relaxed) > 0 {
            most = most.max(hostile::charged_bytes(process.child.id()));
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    most
}

#[test]
#[ignore = "needs ffmpeg"]
fn no_mix_of_bodies_takes_the_service_and_its_children_past_the_containers_limit() {
    let folder = tempfile::tempdir().unwrap();
    let process = Process::start(folder.path(), "--api-key one,two");
    let (captures, videos) = (hostile::captures(), hostile::captures_from_ffmpeg());
    assert_eq!(videos[0].send(&process.client.address, "one"), Some(413));
    let kinds: Vec<Post> = hostile::traces().step_by(2).chain(captures).chain(videos).collect();
    let _open = hostile::half_open(&process.client.address, 900, 100_000);
    let most = most_charged(&process, &[&kinds[..], &kinds, &kinds].concat(), 2);
    println!("the most that was charged: {} MiB", most >> 20);
    assert!(most < CONTAINER_BYTES, "{} MiB", most >> 20);
    eventually(|| process.client.metric("irislive_memory_reserved_bytes") == 0.0);
    assert_eq!(process.client.with_key("one").post("/v1/verify/trace", trace_json(Behaviour::Live)).verdict(), "live");
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_capture_that_a_smaller_budget_cannot_hold_is_refused_before_it_is_decoded() {
    let folder = tempfile::tempdir().unwrap();
    for post in hostile::captures().into_iter().chain(hostile::captures_from_ffmpeg()) {
        let process = Process::start(folder.path(), "--api-key one --memory-budget-mb 160");
        let most = most_charged(&process, std::slice::from_ref(&post), 1);
        println!("{}: {} MiB", post.name, most >> 20);
        assert!(most < (160 + 80) << 20, "{}: {} MiB", post.name, most >> 20);
    }
}
