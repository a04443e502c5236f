//! A subject has only so many attempts that do not end live.

use futures_util::{StreamExt, stream};
use irislive::Code;
use irislive::grpc::proto::{ClearAttemptsRequest, SequenceRequest};
use irislive::simulate::Behaviour;
use serde_json::json;

use super::databases::{Database, on_both_engines};
use super::retries::{frames, streamed};
use crate::common::server::{Client, Reply, Server, eventually};
use crate::common::{LIVE, trace_json};

on_both_engines!(
    twenty_racing_attempts_on_two_replicas_let_only_the_limit_through,
    the_limit_is_one_subjects_under_one_key_until_the_admin_clears_it
);

fn attempt(client: &Client, subject: &str, behaviour: Behaviour) -> Reply {
    client.post(&format!("/v1/verify/trace?subject={subject}"), trace_json(behaviour))
}

fn twenty_racing_attempts_on_two_replicas_let_only_the_limit_through(database: &Database) {
    let replicas = [(); 2].map(|()| Server::start(&database.flag()));
    for round in 0..10 {
        let (subject, start) = (format!("subject-{round}"), std::sync::Barrier::new(20));
        let race = |index: usize| {
            start.wait();
            match index % 4 {
                0 | 1 if round % 2 == 1 => {
                    replicas[index % 2].post("/v1/challenges", json!({"subject": subject})).status
                }
                _ => attempt(&replicas[index % 2], &subject, Behaviour::Mistimed).status,
            }
        };
        let mut statuses = std::thread::scope(|threads| {
            std::array::from_fn::<_, 20, _>(|index| threads.spawn(move || race(index)))
                .map(|thread| thread.join().unwrap())
        });
        statuses.sort_unstable();
        assert_eq!(statuses[..], [&[200; 5][..], &[429; 15]].concat());
    }
}

fn the_limit_is_one_subjects_under_one_key_until_the_admin_clears_it(database: &Database) {
    let server = Server::start(&format!("{} --api-key one,two --admin-key boss --max-attempts 2", database.flag()));
    let [one, two, boss] = ["one", "two", "boss"].map(|key| server.with_key(key));
    let outcomes = [Behaviour::Live, Behaviour::Mistimed, Behaviour::Live, Behaviour::Live, Behaviour::Mistimed];
    assert_eq!(outcomes.map(|behaviour| attempt(&one, "ann", behaviour).status), [200; 5]);
    let refused = attempt(&one, "ann", Behaviour::Live);
    assert_eq!((refused.problem(), refused.json.get("verdict")), ((429, "too_many_attempts"), None));
    assert!((300..=601).contains(&refused.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap()));
    assert_eq!(one.post("/v1/challenges?subject=ann", "").problem(), (429, "too_many_attempts"));
    assert_eq!(
        [attempt(&one, "bo", Behaviour::Live).status, attempt(&two, "ann", Behaviour::Mistimed).status],
        [200; 2]
    );
    assert_eq!(attempt(&one, "", Behaviour::Live).problem(), (400, "invalid_field"));

    let clear =
        |client: &Client, query: &str| client.try_send("DELETE", &format!("/v1/attempts?{query}"), "", &[]).unwrap();
    assert_eq!([clear(&one, "subject=ann").status, clear(&boss, "").status], [403, 400]);
    let caller = one.get("/v1/verifications").json["verifications"][0]["caller"].clone();
    assert_eq!(clear(&boss, &format!("subject=ann&caller={}", caller.as_str().unwrap())).json, json!({"cleared": 2}));
    assert_eq!(attempt(&one, "ann", Behaviour::Live).verdict(), "live");
    let request = boss.request(ClearAttemptsRequest { subject: Some("ann".into()), caller: None });
    assert_eq!(
        server.runtime.block_on(async { server.grpc().await.clear_attempts(request).await }).unwrap().get_ref().cleared,
        Some(1)
    );
}

#[test]
fn an_attempt_stops_counting_after_the_window() {
    let server = Server::start("--max-attempts 1 --attempt-window-s 1");
    attempt(&server, "ann", Behaviour::Mistimed);
    eventually(|| attempt(&server, "ann", Behaviour::Live).status == 200);
}

#[test]
fn a_challenge_is_one_attempt_and_cannot_be_answered_as_another_subject() {
    let server = Server::start("--max-attempts 2");
    let drawn = server.post("/v1/challenges", json!({"subject": "ann", "transaction_id": "t"})).json;
    let mut answer = super::challenges::answer_to(&drawn);
    answer["size"] = json!(vec![4.0; answer["t_s"].as_array().unwrap().len()]);
    std::thread::sleep(std::time::Duration::from_secs(6));
    assert_eq!(server.post("/v1/verify/trace?subject=bo", &answer).json["field"], "subject");
    let reply = server.post("/v1/verify/trace", &answer);
    assert!(reply.verdict() != "live" && reply.json["transaction_id"] == "t");
    assert_eq!([(); 2].map(|()| server.post("/v1/challenges?subject=ann", "").status), [200, 429]);
}

#[test]
fn a_stream_that_is_given_up_before_its_verdict_counts() {
    let server = Server::start("--max-attempts 1");
    let first = SequenceRequest { subject: Some("ann".into()), ..Default::default() };
    assert!(streamed(&server, &server, frames(first.clone(), &LIVE)).is_ok(), "a live one gives its attempt back");
    let blank = irislive::capture::Frame::new(640, 480, vec![90; 640 * 480]).unwrap();
    server.runtime.block_on(async {
        let unfinished = stream::iter(frames(first.clone(), &[blank])).chain(stream::pending());
        server.grpc().await.verify_stream(unfinished).await.unwrap().into_inner().message().await.unwrap();
    });
    assert_eq!(streamed(&server, &server, frames(first, &LIVE)).unwrap_err().code, Code::TooManyAttempts);
}
