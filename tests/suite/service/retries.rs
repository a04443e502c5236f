//! A retry under an `Idempotency-Key` gets the first answer again, and leaves one record.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use irislive::capture::Frame;
use irislive::grpc::proto::{self, SequenceRequest, stream_update::Update};
use irislive::simulate::Behaviour;
use irislive::{Code, Error};
use rand::RngExt;
use serde_json::{Value, json};

use super::challenges::answer_to;
use super::databases::{Database, on_both_engines};
use crate::common::server::{Client, Server, eventually};
use crate::common::{LIVE, rng, trace_json};

const TRACE: &str = "/v1/verify/trace";
const KEY: &str = "idempotency-key";

on_both_engines!(
    a_thousand_calls_whose_responses_are_dropped_each_end_with_one_verdict_and_one_record,
    racing_retries_of_a_challenges_answer_all_get_its_one_verdict
);

fn with(mut body: Value, field: &str, value: Value) -> Value {
    body[field] = value;
    body
}

/// Sends a call and leaves at a random moment: within its upload, or up to 4 ms after it.
fn abandon(client: &Client, key: &str, body: &str, random: &mut impl rand::Rng) {
    let request = format!(
        "POST {TRACE} HTTP/1.1\r\nHost: localhost\r\n{KEY}: {key}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let sent = if random.random_bool(0.1) { random.random_range(0..request.len()) } else { request.len() };
    let mut stream = TcpStream::connect(&client.address).unwrap();
    stream.write_all(&request.as_bytes()[..sent]).unwrap();
    std::thread::sleep(Duration::from_micros(random.random_range(0..4000)));
}

fn a_thousand_calls_whose_responses_are_dropped_each_end_with_one_verdict_and_one_record(database: &Database) {
    let replicas = [(); 2].map(|()| Server::start(&database.flag()));
    let traces = [Behaviour::Live, Behaviour::Mistimed].map(trace_json);
    let call = |index: usize| {
        let (id, mut random) = (format!("call-{index}"), rng(index as u64));
        let body = with(with(traces[index % 2].clone(), "transaction_id", json!(id)), "subject", json!(id)).to_string();
        for _ in 0..random.random_range(1..=3) {
            abandon(&replicas[random.random_range(0..2)], &id, &body, &mut random);
        }
        let [first, second] =
            [index % 2, 1 - index % 2].map(|replica| replicas[replica].with(KEY, &id).post(TRACE, &body));
        assert_eq!((first.verdict() == "live", &first.text), (index.is_multiple_of(2), &second.text));
        (
            format!("{id} {}", first.json["request_id"].as_str().unwrap()),
            first.headers.contains_key("idempotent-replayed"),
        )
    };
    let answers: BTreeMap<String, bool> = std::thread::scope(|threads| {
        let threads =
            [0, 1, 2, 3].map(|thread| threads.spawn(move || (thread..1000).step_by(4).map(call).collect::<Vec<_>>()));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let mut records = database.texts("SELECT transaction_id || ' ' || request_id FROM verifications");
    records.sort();
    assert!(answers.len() == 1000 && records.iter().eq(answers.keys()));
    assert_eq!(database.texts("SELECT id FROM attempts").len(), 500, "a retry is not another attempt");
    println!(
        "{} of 1000 had been recorded before their response was dropped",
        answers.values().filter(|&&is_replay| is_replay).count()
    );
}

fn racing_retries_of_a_challenges_answer_all_get_its_one_verdict(database: &Database) {
    let replicas = [(); 2].map(|()| Server::start(&format!("{} --max-attempts 1", database.flag())));
    let answer = answer_to(&replicas[0].post("/v1/challenges", json!({"subject": "ann"})).json);
    std::thread::sleep(Duration::from_secs(6));
    let replies = std::thread::scope(|threads| {
        let send = |index: usize| replicas[index % 2].with(KEY, "one").post(TRACE, &answer);
        std::array::from_fn::<_, 12, _>(|index| threads.spawn(move || send(index))).map(|thread| thread.join().unwrap())
    });
    assert!(replies.iter().all(|reply| reply.verdict() == "live" && reply.text == replies[0].text));
    assert_eq!(replies.iter().filter(|reply| !reply.headers.contains_key("idempotent-replayed")).count(), 1);
    assert_eq!(
        (&replies[0].json["subject"], database.texts("SELECT request_id FROM verifications").len()),
        (&json!("ann"), 1)
    );
    let others = [replicas[0].post(TRACE, &answer), replicas[0].with(KEY, "two").post(TRACE, &answer)];
    assert!(others.iter().all(|reply| reply.problem() == (422, "invalid_challenge")));
    assert_eq!(
        replicas[0].post("/v1/challenges", json!({"subject": "ann"})).status,
        200,
        "a live answer gives its attempt back"
    );
}

#[test]
fn a_key_is_one_callers_and_one_requests_and_outlasts_a_change_of_model() {
    let server = Server::start("--api-key one,two --admin-key boss --allow-simulated");
    let [one, two, boss] = ["one", "two", "boss"].map(|key| server.with_key(key).with(KEY, "k"));
    let body = trace_json(Behaviour::Live);
    let first = one.post(TRACE, &body);
    assert_ne!(two.post(TRACE, &body).json["request_id"], first.json["request_id"]);
    let others = [
        trace_json(Behaviour::Mistimed),
        with(body.clone(), "light_on_s", json!(0.51)),
        with(body.clone(), "subject", json!("bo")),
        with(body.clone(), "operating_point", json!("apcer:0.05")),
    ];
    for other in others {
        assert_eq!(one.post(TRACE, other).problem(), (422, "idempotency_key_reused"));
    }
    assert_eq!(one.form("verify/sequence", &mut crate::common::live_form()).problem(), (422, "idempotency_key_reused"));
    assert_eq!(server.with_key("one").with(KEY, &"k".repeat(256)).post(TRACE, &body).problem(), (400, "invalid_field"));

    let detailed = boss.post(TRACE, with(body.clone(), "detail", json!(true)));
    boss.post("/v1/models", super::store::fixture("reflex").to_json());
    assert_eq!(boss.post("/v1/models/fixture-reflex/activate", "").status, 200);
    assert_eq!(one.post(TRACE, &body).text, first.text);
    assert!(
        detailed.json["detail"].is_object()
            && boss.post(TRACE, with(body, "detail", json!(true))).text == detailed.text
    );
}

pub fn frames(first: SequenceRequest, frames: &[Frame]) -> Vec<SequenceRequest> {
    let first = SequenceRequest { fps: Some(30.0), light_on_s: Some(0.5), ..first };
    let frame = |frame: &Frame| SequenceRequest { frame: Some(frame.to_pgm().into()), ..Default::default() };
    [first].into_iter().chain(frames.iter().map(frame)).collect()
}

/// The verdict that ends a stream.
pub fn streamed(server: &Server, client: &Client, messages: Vec<SequenceRequest>) -> Result<proto::Verdict, Error> {
    server.runtime.block_on(async {
        let updates = client.grpc().await.verify_stream(client.request(stream::iter(messages))).await?.into_inner();
        match updates.collect::<Vec<_>>().await.pop().unwrap()?.update {
            Some(Update::Verdict(verdict)) => Ok(*verdict),
            other => panic!("the stream ended with {other:?}"),
        }
    })
}

#[test]
fn a_stream_is_retried_with_the_frames_that_it_had() {
    let server = Server::start("--max-attempts 1");
    let (client, messages) =
        (server.with(KEY, "k"), frames(SequenceRequest { subject: Some("ann".into()), ..Default::default() }, &LIVE));
    let first = streamed(&server, &client, messages.clone()).unwrap();
    assert_eq!((first.verdict(), first.frame_count() < 54), (proto::Outcome::Live, true));
    assert_eq!(streamed(&server, &client, messages[..=first.frame_count() as usize].to_vec()), Ok(first.clone()));
    assert_eq!(streamed(&server, &client, messages.clone()), Ok(first));
    let mut other = messages;
    other.swap(1, 2);
    assert_eq!(streamed(&server, &client, other).unwrap_err().code, Code::IdempotencyKeyReused);
}

#[test]
#[ignore = "needs a PostgreSQL server at IRISLIVE_TEST_POSTGRES"]
fn a_commit_that_outlived_its_caller_is_found_by_the_retry() {
    let database = Database::postgres();
    let replicas = [(); 2].map(|()| Server::start(&database.flag()));
    database.execute(
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(6); RETURN NULL; END'; \
         CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON verifications DEFERRABLE INITIALLY DEFERRED \
         FOR EACH ROW WHEN (NEW.retry_key IS NOT NULL) EXECUTE FUNCTION slow()",
    );
    let body = trace_json(Behaviour::Live).to_string();
    let mut leaving = TcpStream::connect(&replicas[0].address).unwrap();
    write!(
        leaving,
        "POST {TRACE} HTTP/1.1\r\nHost: localhost\r\n{KEY}: k\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    eventually(|| {
        !database
            .texts("SELECT state FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
            .is_empty()
    });
    drop(leaving);
    eventually(|| {
        let reply = replicas[1].with(KEY, "k").post(TRACE, &body);
        assert!(reply.status == 503 || reply.headers.contains_key("idempotent-replayed"), "{}", reply.text);
        reply.status == 200
    });
    assert_eq!(database.texts("SELECT request_id FROM verifications").len(), 1);
}
