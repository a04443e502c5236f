//! Logs, metrics and spans tell the truth, and nothing holds up a stop.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use irislive::grpc::proto::SequenceRequest;
use irislive::simulate::Behaviour;
use serde_json::Value;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use super::fields::framed;
use crate::common::server::{Process, eventually};
use crate::common::{LIVE, command, trace_json};

/// The code and the milliseconds of each request that was logged.
fn answered(process: &Process) -> Vec<(String, f64)> {
    let log = process.log();
    let lines = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|line| line["message"] == "answered");
    lines.map(|line| (line["code"].as_str().unwrap().to_owned(), line["milliseconds"].as_f64().unwrap())).collect()
}

#[test]
fn every_grpc_call_is_logged_timed_and_counted_with_its_real_outcome() {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let process = Process::start(folder.path(), "");
    let (client, pause) = (&process.client, Duration::from_millis(300));
    let first = SequenceRequest {
        fps: Some(30.0),
        light_on_s: Some(0.0),
        frame: Some(LIVE[0].to_pgm().into()),
        ..Default::default()
    };
    let mut count = 0;
    let mut logged = |code: &str| {
        count += 1;
        eventually(|| answered(&process).len() == count);
        assert_eq!(answered(&process)[count - 1].0, code);
        answered(&process)[count - 1].1
    };
    let mut grpc = runtime.block_on(client.grpc());
    for (late, code) in [
        (SequenceRequest::default(), "ok"),
        (SequenceRequest { model: Some("late".into()), ..Default::default() }, "invalid_field"),
    ] {
        runtime.block_on(async {
            let (sender, receiver) = tokio::sync::oneshot::channel();
            let messages = stream::iter([first.clone()]).chain(stream::once(async { receiver.await.unwrap() }));
            let updates = grpc.verify_stream(messages).await.unwrap().into_inner();
            tokio::time::sleep(pause).await;
            sender.send(late).unwrap();
            updates.count().await;
        });
        assert!(logged(code) >= 300.0);
    }
    runtime.block_on(client.raw_grpc("VerifyTrace", framed(&[0xff; 4]))).unwrap_err();
    logged("malformed_request");
    let status =
        runtime.block_on(client.with("grpc-encoding", "gzip").raw_grpc("VerifyTrace", Vec::new())).unwrap_err();
    assert_eq!(status.code(), tonic::Code::Unimplemented);
    logged("unsupported_media_type");

    let endless = || stream::iter([first.clone()]).chain(stream::pending());
    runtime.block_on(async {
        let updates =
            grpc.verify_stream(client.with("grpc-timeout", "2S").request(endless())).await.unwrap().into_inner();
        assert_eq!(updates.collect::<Vec<_>>().await.pop().unwrap().unwrap_err().code(), tonic::Code::DeadlineExceeded);
    });
    logged("timeout");
    let leaving = tokio::runtime::Runtime::new().unwrap();
    let open = leaving.block_on(async { client.grpc().await.verify_stream(endless()).await.unwrap() });
    drop((leaving, open));
    logged("cancelled");
    let counted = |code: &str| {
        client.metric(&format!(
            "irislive_request_seconds_count{{route=\"/irislive.v1.Liveness/VerifyStream\",code=\"{code}\""
        ))
    };
    eventually(|| ["ok", "invalid_field", "timeout", "cancelled"].map(counted) == [1.0; 4]);
    assert_eq!(client.metric("irislive_verdicts_total"), 1.0, "a stream that was given up has no verdict");

    let upload = client.begin_upload(100);
    eventually(|| client.metric("irislive_requests_in_flight") == 1.0);
    drop(upload);
    logged("cancelled");
}

#[test]
fn metrics_are_described_and_start_at_zero() {
    let folder = tempfile::tempdir().unwrap();
    let process = Process::start(folder.path(), "--api-key one");
    let fresh = process.client.get("/metrics").text;
    assert!(
        fresh.contains("irislive_verdicts_total{call=\"stream\",verdict=\"attack\"} 0")
            && fresh.contains("reason=\"blink\"} 0")
    );
    process.client.with_key("one").post("/v1/verify/trace", trace_json(Behaviour::Live));
    let used = process.client.get("/metrics").text;
    for name in used.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(used.contains(&format!("# HELP {name} ")), "{name}");
    }
    assert!(!used.contains("key-"), "no caller is named");
}

#[cfg(unix)]
#[test]
fn a_health_watch_hears_of_a_stop_and_does_not_hold_it_up() {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let mut process = Process::start(folder.path(), "--shutdown-timeout-s 100");
    let heard: Vec<_> = runtime.block_on(async {
        let mut watch = HealthClient::new(process.client.channel().await)
            .watch(HealthCheckRequest::default())
            .await
            .unwrap()
            .into_inner();
        assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
        process.signal("TERM");
        watch.map(|update| update.map(|update| update.status()).map_err(|status| status.code())).collect().await
    });
    assert_eq!(heard, [Ok(ServingStatus::NotServing), Err(tonic::Code::Unavailable)]);
    assert!(process.child.wait().unwrap().success() && process.kill().contains("\"is_drained\":true"));
}

#[test]
fn spans_go_over_tls_to_where_the_otel_variables_say_however_quiet_the_log() {
    use std::sync::{Arc, Mutex};
    let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    super::access::certify(folder.path(), &["collector"]);
    // The service's own listener stands in for a collector's.
    let (received, here) = (Arc::new(Mutex::new(Vec::new())), folder.path().display());
    let flags = format!(
        "serve --listen 127.0.0.1:0 --database sqlite::memory: --tls-cert {here}/collector.crt --tls-key {here}/collector.key"
    );
    let port = runtime.block_on(async {
        let service = irislive::service::Service::start(clap::Parser::parse_from(flags.split(' '))).await.unwrap();
        let (listener, received) = (irislive::http::Listener::bind(&service).unwrap(), received.clone());
        let port = listener.address().unwrap().port();
        tokio::spawn(listener.serve(
            axum::Router::new().fallback(async move |body: bytes::Bytes| received.lock().unwrap().extend(body)),
        ));
        port
    });
    let mut serve = command(folder.path(), "serve --listen 127.0.0.1:0 --log warn,irislive::cli=info");
    serve
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("https://localhost:{port}"))
        .env("OTEL_EXPORTER_OTLP_CERTIFICATE", "collector.crt");
    let process = Process::spawn(serve.env("OTEL_SERVICE_NAME", "lobby-liveness").env("OTEL_BSP_SCHEDULE_DELAY", "50"));
    let answer = process.client.post("/v1/verify/trace", trace_json(Behaviour::Live)).json;
    eventually(|| {
        let exported = String::from_utf8_lossy(&received.lock().unwrap()).into_owned();
        exported.contains("lobby-liveness") && exported.contains(answer["request_id"].as_str().unwrap())
    });
    assert!(answered(&process).is_empty());
}
