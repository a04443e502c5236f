//! One key, or a crowd with none, cannot shut another key out.

use std::io::Write;

use irislive::simulate::Behaviour;

use super::hostile;
use crate::common::server::{Client, Process, Server, answer_of, eventually};
use crate::common::{LIVE, form, trace_json, zip};

const KEYS: &str = "--api-key greedy,modest --admin-key boss";

#[track_caller]
fn traces_succeed(client: &Client) {
    for _ in 0..20 {
        assert_eq!(client.post("/v1/verify/trace", trace_json(Behaviour::Live)).verdict(), "live");
    }
}

#[test]
fn a_key_that_holds_every_request_gives_way_to_another_and_to_the_admin() {
    let folder = tempfile::tempdir().unwrap();
    let process = Process::start(folder.path(), &format!("{KEYS} --stall-timeout-s 100"));
    let [greedy, modest, boss] = ["greedy", "modest", "boss"].map(|key| process.client.with_key(key));
    let _held: Vec<_> = (0..191).map(|_| greedy.begin_upload(100)).collect();
    eventually(|| greedy.metric("irislive_requests_in_flight") == 191.0);
    let newest = greedy.begin_upload(100);
    eventually(|| greedy.metric("irislive_requests_in_flight") == 192.0);
    assert_eq!(greedy.get("/v1/models").problem(), (503, "overloaded"));
    assert_eq!(boss.post("/v1/models/reflex-default/activate", "").status, 200);
    assert_eq!(greedy.metric("irislive_requests_in_flight"), 192.0, "the admin takes no one's place");
    traces_succeed(&modest);
    assert!(answer_of(newest).starts_with("HTTP/1.1 503"));
}

#[test]
fn a_key_that_holds_all_the_memory_gives_way() {
    let server = Server::start(&format!("{KEYS} --memory-budget-mb 32 --stall-timeout-s 100"));
    let body = form().add("clip", vec![0; 30 << 20]).finish();
    let mut hoard = server.with_key("greedy").begin_upload(body.len());
    hoard.write_all(&body[..body.len() - 100]).unwrap();
    let modest = server.with_key("modest");
    // Metrics are shared by the services in this process, so the hoard is noticed by its effect.
    eventually(|| server.with_key("greedy").form("verify/sequence", &mut crate::common::live_form()).status == 503);
    assert_eq!(modest.form("verify/sequence", &mut crate::common::live_form()).verdict(), "live");
    assert!(answer_of(hoard).contains("limit of memory"));
}

#[test]
fn a_key_that_holds_every_worker_and_the_queue_delays_no_other() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("keys"), "greedy g\nmodest m\n").unwrap();
    let server = Server::start(&format!("--api-key-file {}/keys --workers 1 --max-queue 1", folder.path().display()));
    let (blocked, greedy) = (server.block_worker_as("greedy"), server.with_key("g"));
    std::thread::scope(|threads| {
        let queued = threads.spawn(|| greedy.form("verify/sequence", &mut crate::common::live_form()));
        eventually(|| server.service.pool.backlog() >= 3);
        assert_eq!(greedy.post("/v1/verify/trace", trace_json(Behaviour::Live)).problem(), (503, "overloaded"));
        traces_succeed(&server.with_key("m"));
        drop(blocked);
        assert_eq!(queued.join().unwrap().verdict(), "live");
    });
}

#[test]
fn connections_with_no_key_give_way_to_keys_and_to_probes() {
    let folder = tempfile::tempdir().unwrap();
    let process = Process::start(folder.path(), KEYS);
    let (modest, body) = (process.client.with_key("modest"), crate::common::live_form().finish());
    let mut earlier = modest.begin_upload(body.len());
    eventually(|| modest.metric("irislive_requests_in_flight") == 1.0);
    for _wave in 0..2 {
        let _open = hostile::half_open(&process.client.address, 1000, 10);
        traces_succeed(&modest);
        assert_eq!(["/healthz", "/readyz"].map(|probe| process.client.get(probe).status), [200; 2]);
    }
    earlier.write_all(&body).unwrap();
    assert!(answer_of(earlier).contains("\"verdict\":\"live\""));
}

#[test]
fn a_key_that_holds_every_connection_gives_way() {
    let folder = tempfile::tempdir().unwrap();
    let process = Process::start(folder.path(), &format!("{KEYS} --max-connections 4 --stall-timeout-s 100"));
    let [greedy, modest, boss] = ["greedy", "modest", "boss"].map(|key| process.client.with_key(key));
    let _held: Vec<_> = (0..4).map(|_| greedy.begin_upload(100)).collect();
    eventually(|| greedy.metric("irislive_requests_in_flight") == 4.0);
    assert_eq!((greedy.get("/v1/models").status, boss.get("/v1/models").status), (503, 200));
    assert_eq!(modest.post("/v1/verify/trace", trace_json(Behaviour::Live)).verdict(), "live");
}

#[cfg(unix)]
#[test]
fn slow_videos_hold_up_neither_an_archive_nor_another_keys_video() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    // This ffmpeg notes that it was started. It hangs on a video that says so, and fails at once on any other.
    let script = "#!/bin/sh\necho >> started\nif grep -q slow; then exec sleep 200; fi\nexit 1\n";
    std::fs::write(folder.path().join("ffmpeg"), script).unwrap();
    std::fs::set_permissions(folder.path().join("ffmpeg"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut serve = crate::common::command(
        folder.path(),
        &format!("serve --listen 127.0.0.1:0 --workers 2 --max-video-s 200 {KEYS}"),
    );
    let process = Process::spawn(serve.env("PATH", format!("{}:/usr/bin:/bin", folder.path().display())));
    let [greedy, modest] = ["greedy", "modest"].map(|key| process.client.with_key(key));
    let video = |title: &str| form().add("clip", format!("\0\0\0\x18ftypisom {title}")).finish();
    let begin = |_| {
        let mut upload = greedy.begin_upload(video("slow").len());
        upload.write_all(&video("slow")).map(|()| upload).unwrap()
    };
    let slow: Vec<_> = (0..4).map(begin).collect();
    eventually(|| std::fs::read(folder.path().join("started")).is_ok_and(|lines| lines.len() == 2));
    let archive = zip(LIVE.iter().enumerate().map(|(index, frame)| (format!("{index}.pgm"), frame.to_pgm())));
    assert_eq!(greedy.form("verify/sequence", form().add("clip", archive)).verdict(), "live");
    let reply = modest
        .try_send("POST", "/v1/verify/sequence", irislive::http::multipart::Form::CONTENT_TYPE, &video("quick"))
        .unwrap();
    assert!(reply.text.contains("ffmpeg ended with"), "{}", reply.text);
    assert_eq!(modest.metric("irislive_shed_total{cause=\"videos\"}"), 1.0);
    drop(slow);
    eventually(|| modest.metric("irislive_memory_reserved_bytes") == 0.0);
}
