//! The gRPC API.

use futures_util::{StreamExt, stream};
use irislive::capture::Frame;
use irislive::grpc::proto::stream_update::Update;
use irislive::grpc::proto::{self, Outcome, SequenceRequest};
use irislive::simulate::{Presentation, SimulatedPair, Subject};
use irislive::{Code, Error};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use crate::common::server::Server;
use crate::common::{LIVE, judge, live_form};

fn messages(frames: &[Frame]) -> Vec<SequenceRequest> {
    let first = SequenceRequest {
        fps: Some(30.0),
        light_on_s: Some(0.5),
        width: Some(640),
        height: Some(480),
        ..SequenceRequest::default()
    };
    [first]
        .into_iter()
        .chain(
            frames
                .iter()
                .map(|frame| SequenceRequest { frame: Some(frame.clone().into_bytes()), ..SequenceRequest::default() }),
        )
        .collect()
}

#[test]
fn raw_frames_get_the_librarys_score_and_an_audit_record() {
    let server = Server::start("");
    server.runtime.block_on(async {
        let mut client = server.grpc().await;
        let verdict = client.verify_sequence(stream::iter(messages(&LIVE))).await.unwrap().into_inner();
        assert_eq!((verdict.verdict(), verdict.score), (Outcome::Live, judge(&LIVE).score));
        let record =
            client.get_verification(proto::GetVerificationRequest { request_id: verdict.request_id }).await.unwrap();
        assert!(record.get_ref().fields.contains_key("capture_digest"));
        let health = HealthClient::new(server.channel().await).check(HealthCheckRequest::default()).await.unwrap();
        assert_eq!(health.get_ref().status(), ServingStatus::Serving);
    });
}

#[test]
fn a_missing_number_is_not_zero_and_a_missing_verdict_is_not_live() {
    assert_ne!(proto::Verdict::default().verdict(), Outcome::Live);
    let server = Server::start("");
    let trace = proto::TraceRequest { t_s: vec![0.0, 0.1], size: vec![1.0, 1.0], ..proto::TraceRequest::default() };
    let status = server.runtime.block_on(async { server.grpc().await.verify_trace(trace).await }).unwrap_err();
    assert_eq!(status.code(), tonic::Code::InvalidArgument);
    assert_eq!(Error::from(status), Error::missing("light_on_s"));
}

#[test]
fn pairs_combined_captures_and_inspection_mirror_http() {
    let (server, pair) =
        (Server::start("--allow-simulated"), SimulatedPair::new(Subject::new(Presentation::Bare, 1), 1));
    let [center, side] = [0, 1].map(|index| Some(bytes::Bytes::from(pair.frame(index).to_png())));
    server.runtime.block_on(async {
        let mut client = server.grpc().await;
        let found = client
            .inspect(proto::InspectRequest { image: side.clone(), ..Default::default() })
            .await
            .unwrap()
            .into_inner();
        assert!(found.purkinje.unwrap().p4.is_some() && found.quality["focus"] > 4.0);
        let request =
            proto::PairRequest { center: center.clone(), side: side.clone(), detail: Some(true), ..Default::default() };
        let verdict = client.verify_pair(request).await.unwrap().into_inner();
        assert!(verdict.reasons[0].code == "rig_not_calibrated" && verdict.detail.is_some());
        let frames = LIVE
            .iter()
            .map(|frame| proto::CombinedRequest { frame: Some(frame.to_pgm().into()), ..Default::default() });
        let rest = proto::CombinedRequest {
            center,
            side,
            fps: Some(30.0),
            light_on_s: Some(0.5),
            pair_model: Some("simulated-rig".into()),
            ..Default::default()
        };
        let verdict =
            client.verify_combined(stream::iter(frames.chain([rest]).collect::<Vec<_>>())).await.unwrap().into_inner();
        assert_eq!((verdict.verdict(), verdict.pair.unwrap().verdict()), (Outcome::Live, Outcome::Live));
    });
}

#[test]
fn a_stream_reports_trouble_and_answers_before_the_camera_stops() {
    let server = Server::start("");
    let frames = [&vec![Frame::new(640, 480, vec![90; 640 * 480]).unwrap(); 4][..], &LIVE[4..52]].concat();
    server.runtime.block_on(async {
        let never_ending = stream::iter(messages(&frames)).chain(stream::pending());
        let updates = server.grpc().await.verify_stream(never_ending).await.unwrap().into_inner();
        let updates: Vec<_> = updates.map(|update| update.unwrap().update.unwrap()).collect().await;
        let [Update::Trouble(trouble), Update::Verdict(verdict)] = &updates[..] else { panic!("{updates:?}") };
        assert_eq!((trouble.frame, &*trouble.reason.as_ref().unwrap().code), (Some(0), "no_eye"));
        assert_eq!(verdict.verdict(), Outcome::Live);
        assert!(verdict.decided_after_s.is_some_and(|after_s| after_s <= 1.2));
    });
}

#[test]
fn a_size_limit_is_the_same_on_both_transports() {
    let files: Vec<_> = LIVE.iter().map(|frame| Frame::new(frame.to_pgm().len(), 1, frame.to_pgm()).unwrap()).collect();
    let bytes: usize = files.iter().map(Frame::width).sum();
    for (limit, expected) in [(bytes, None), (bytes - 1, Some(Code::LimitExceeded))] {
        let server = Server::start(&format!("--max-bytes {limit}"));
        assert_eq!(server.form("verify/sequence", &mut live_form()).json["code"].as_str(), expected.map(<&str>::from));
        let reply = server
            .runtime
            .block_on(async { server.grpc().await.verify_sequence(stream::iter(messages(&files))).await });
        assert_eq!(reply.err().map(|status| Error::from(status).code), expected);
    }
}

#[test]
fn keys_and_the_memory_budget_apply_to_grpc_too() {
    let server = Server::start("--api-key right --memory-budget-mb 8");
    server.runtime.block_on(async {
        let mut client = server.grpc().await;
        assert_eq!(
            client.create_challenge(proto::CreateChallengeRequest::default()).await.unwrap_err().code(),
            tonic::Code::Unauthenticated
        );
        let mut request =
            tonic::Request::new(proto::InspectRequest { image: Some(vec![0; 9 << 20].into()), ..Default::default() });
        request.metadata_mut().insert("authorization", "Bearer right".parse().unwrap());
        assert_eq!(Error::from(client.inspect(request).await.unwrap_err()).code, Code::LimitExceeded);
    });
}

#[test]
fn a_message_too_large_to_be_read_is_past_a_limit() {
    let server = Server::start("--max-frame-bytes 1000");
    let request = proto::InspectRequest { image: Some(vec![0; 5 << 20].into()), ..Default::default() };
    let status = server.runtime.block_on(async { server.grpc().await.inspect(request).await }).unwrap_err();
    assert_eq!((status.code(), Error::from(status).code), (tonic::Code::ResourceExhausted, Code::LimitExceeded));
}
