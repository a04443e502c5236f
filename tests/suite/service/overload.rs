//! Overload, slow and vanishing callers, panics and shutdown, on real sockets.

use std::io::Write;
use std::sync::Mutex;

use irislive::http::multipart::Form;
use irislive::internals::Caller;
use irislive::simulate::Behaviour;

use crate::common::server::{Process, Server, answer_of, eventually};
use crate::common::{LIVE, form, live_form, trace_json, y4m};

const TRACE: &str = "/v1/verify/trace";

#[test]
fn a_full_service_sheds_an_upload_in_progress_answers_probes_and_recovers() {
    let server = Server::start("--workers 1 --max-queue 1");
    let blocked = server.block_worker();
    std::thread::scope(|threads| {
        let admitted = threads.spawn(|| server.form("verify/sequence", &mut live_form()));
        eventually(|| server.service.pool.backlog() >= 3);
        let shed = server.form("verify/sequence", &mut live_form());
        assert_eq!((shed.problem(), shed.headers.contains_key("retry-after")), ((503, "overloaded"), true));
        assert_eq!(["/healthz", "/readyz", "/metrics"].map(|probe| server.get(probe).status), [200; 3]);
        drop(blocked);
        assert_eq!(admitted.join().unwrap().verdict(), "live");
    });
    eventually(|| server.post(TRACE, trace_json(Behaviour::Live)).status == 200);
}

#[test]
fn a_stalled_upload_holds_no_worker_and_times_out() {
    let server = Server::start("--workers 1 --max-queue 1 --stall-timeout-s 2");
    let body = live_form().finish();
    let mut stalled = server.begin_upload(body.len());
    stalled.write_all(&body[..body.len() / 2]).unwrap();
    eventually(|| server.post(TRACE, trace_json(Behaviour::Live)).status == 200);
    assert!(answer_of(stalled).starts_with("HTTP/1.1 408"));
}

#[test]
fn a_caller_that_leaves_gives_up_its_place() {
    let server = Server::start("--workers 1 --max-requests 1");
    let _blocked = server.block_worker();
    let body = form().add_all("frame", LIVE[..2].iter().map(|frame| frame.to_pgm())).finish();
    let mut leaving = server.begin_upload(body.len());
    leaving.write_all(&body).unwrap();
    eventually(|| server.service.pool.backlog() == 2);
    assert_eq!(server.get("/v1/models").status, 503);
    drop(leaving);
    eventually(|| server.get("/v1/models").status == 200);
}

#[test]
fn a_queued_job_whose_caller_left_never_runs_and_a_panic_fails_only_its_own() {
    let server = Server::start("--workers 1");
    let (pool, blocked, (sender, receiver)) = (&server.service.pool, server.block_worker(), std::sync::mpsc::channel());
    drop(pool.run(&Caller::anonymous().id, move || Ok(sender.send(()))));
    drop(blocked);
    assert!(receiver.recv().is_err());
    assert_eq!(
        server.runtime.block_on(pool.run::<(), _>(&Caller::anonymous().id, || panic!("on purpose"))).unwrap_err().code,
        irislive::Code::Internal
    );
    assert_eq!(server.post(TRACE, trace_json(Behaviour::Live)).verdict(), "live");
}

#[test]
fn a_request_ends_at_its_deadline() {
    let server = Server::start("--workers 1 --request-timeout-s 1");
    let _blocked = server.block_worker();
    assert_eq!(server.post(TRACE, trace_json(Behaviour::Live)).problem(), (408, "timeout"));
}

#[test]
fn past_the_connection_cap_calls_are_shed_and_probes_answer() {
    let server = Server::start("--max-connections 1");
    let first = server.begin_upload(100);
    eventually(|| server.metric("irislive_requests_in_flight") == 1.0);
    assert_eq!((server.get("/v1/models").problem(), server.get("/healthz").status), ((503, "overloaded"), 200));
    drop(first);
    eventually(|| server.get("/v1/models").status == 200);
}

#[test]
fn frames_and_y4m_stream_through_a_budget_that_a_held_clip_exceeds() {
    let server = Server::start("--memory-budget-mb 8");
    let (clip, frames) = (y4m(&LIVE, "Cmono", <[u8]>::to_vec), server.form("verify/sequence", &mut live_form()));
    let streamed = server.form("verify/sequence", form().add("clip", &clip));
    assert_eq!((frames.verdict(), &streamed.json["score"]), ("live", &frames.json["score"]));
    assert_eq!(streamed.json["capture_digest"], irislive::capture::Digest::of(&clip).to_string());
    assert_eq!(server.form("verify/sequence", form().add("clip", vec![0; 9 << 20])).problem(), (413, "limit_exceeded"));
}

#[test]
fn large_frames_go_one_at_a_time_through_a_small_budget_and_a_larger_one_is_past_it() {
    let server = Server::start("--workers 1 --memory-budget-mb 12");
    let send = |padding: usize| {
        let padded = [LIVE[0].to_pgm(), vec![0; padding]].concat();
        server.form("verify/sequence", form().add("frame", LIVE[0].to_pgm()).add_all("frame", [&padded; 20]))
    };
    assert_eq!((send(2 << 20).status, send(12 << 20).problem()), (200, (413, "limit_exceeded")));
}

#[cfg(target_os = "linux")]
#[test]
fn a_request_holds_sixteen_megabytes_and_eight_kilobytes_a_frame_at_most() {
    for count in [50, 750] {
        let folder = tempfile::tempdir().unwrap();
        let process = Process::start(folder.path(), "--workers 2");
        let idle = process.kilobytes("VmRSS");
        // The rest is the program's code, whose size depends on how it was built.
        let idle_data = process.kilobytes("RssAnon");
        assert!(idle_data < 16_000, "{idle_data} kB of data while idle");
        // The fields come last, so that no frame can be skipped.
        let frames = LIVE.iter().cycle().take(count).map(|frame| frame.to_pgm());
        let reply = process.client.form(
            "verify/sequence",
            Form::default().add_all("frame", frames).add("fps", "30").add("light_on_s", "0.45"),
        );
        let held = process.kilobytes("VmHWM") - idle;
        println!("{count} frames: {held} kB over an idle {idle} kB");
        assert!(reply.verdict() == "live" && held < 16_000 + 8 * count, "{held} kB over {idle} kB");
    }
}

#[cfg(unix)]
#[test]
fn sigterm_turns_the_service_unready_finishes_its_requests_and_exits_zero() {
    let folder = tempfile::tempdir().unwrap();
    let mut process = Process::start(folder.path(), "--shutdown-delay-s 2");
    let body = live_form().finish();
    let mut upload = process.client.begin_upload(body.len());
    upload.write_all(&body[..body.len() / 2]).unwrap();
    process.signal("TERM");
    eventually(|| process.client.get("/readyz").status == 503);
    eventually(|| process.client.try_send("GET", "/healthz", "", &[]).is_err());
    upload.write_all(&body[body.len() / 2..]).unwrap();
    assert!(answer_of(upload).contains("\"verdict\":\"live\""));
    assert!(process.child.wait().unwrap().success());
}

#[test]
fn every_verdict_received_before_a_kill_is_in_the_audit_log() {
    let folder = tempfile::tempdir().unwrap();
    let process = Process::start(folder.path(), "");
    let (client, body, received) =
        (process.client.clone(), trace_json(Behaviour::Live).to_string(), Mutex::new(Vec::new()));
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                while let Ok(reply) = client.try_send("POST", TRACE, "application/json", body.as_bytes()) {
                    received.lock().unwrap().push(reply.json["request_id"].as_str().unwrap().to_owned());
                }
            });
        }
        eventually(|| received.lock().unwrap().len() > 200);
        process.kill();
    });
    let restarted = Process::start(folder.path(), "");
    for id in received.into_inner().unwrap() {
        assert_eq!(restarted.client.get(&format!("/v1/verifications/{id}")).status, 200);
    }
}
