//! Challenges, from their schedules to their single use.

use std::time::Duration;

use irislive::Reason;
use irislive::capture::{Flash, Timing};
use irislive::reflex::{CHALLENGE_S, draw_flashes};
use irislive::simulate::{Behaviour, Recording};
use irislive::verify::{Judge, Outcome, Stimulus};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::common::server::Server;
use crate::common::{rng, sequence};

pub fn answering(flashes: &[Flash], seed: u64) -> Recording {
    let mut recording = Recording::new(Behaviour::Live, seed);
    (recording.flashes, recording.duration_s) = (flashes.to_vec(), CHALLENGE_S);
    recording
}

pub fn answer_to(challenge: &Value) -> Value {
    let trace =
        answering(&serde_json::from_value::<Vec<Flash>>(challenge["flashes"].clone()).unwrap(), 1).trace().unwrap();
    json!({"t_s": trace.t_s(), "size": trace.size(), "challenge": challenge["id"]})
}

#[test]
fn a_schedule_fits_in_six_seconds_and_never_flashes_twice_within_one() {
    for flashes in (0..1000).map(|seed| draw_flashes(&mut rng(seed))) {
        assert!(flashes[0].on_s > 0.0 && flashes[flashes.len() - 1].off_s < Some(CHALLENGE_S));
        assert!(flashes.windows(2).all(|pair| pair[1].on_s - pair[0].on_s > 0.999));
    }
}

#[test]
fn an_answer_must_have_every_flash_and_no_other() {
    let flashes = [0.4, 1.6, 5.0].map(|on_s| Flash::new(on_s, Some(on_s + 0.25)).unwrap());
    let reasons = |shown: &[Flash]| {
        Judge::default()
            .trace(&answering(shown, 1).trace().unwrap(), &Stimulus::Challenge(flashes.into()))
            .unwrap()
            .reasons
    };
    assert_eq!(reasons(&flashes), []);
    assert_eq!(reasons(&flashes[..2]), [Reason::FlashUnanswered]);
    assert_eq!(reasons(&[flashes[0], flashes[1], Flash::at(3.4), flashes[2]]), [Reason::UnaskedReaction]);
}

#[test]
fn a_ripple_does_not_answer_the_later_flashes() {
    for seed in 0..40 {
        let flashes = draw_flashes(&mut rng(seed));
        let trace = answering(&flashes[..1], seed).trace().unwrap();
        let rippled = trace.measured().map(|(t_s, size)| Some(size * (1.0 + 0.02 * (12.0 * t_s).sin())));
        let trace = irislive::capture::Trace::new(trace.t_s().to_vec(), rippled).unwrap();
        assert_ne!(Judge::default().trace(&trace, &Stimulus::Challenge(flashes)).unwrap().verdict, Outcome::Live);
    }
}

#[test]
fn a_train_of_reactions_is_no_master_key() {
    let reflex = |since_s: f64| (1.0 - (-since_s.max(0.0) / 0.6).exp()) * (-(since_s - 1.0).max(0.0) / 2.0).exp();
    let train = [(0.68, 0.4), (2.49, 0.2), (2.9, 0.2), (3.44, 0.2), (4.37, 0.2)];
    let size =
        |t_s: &f64| Some((-train.iter().map(|(start_s, depth)| depth * reflex(t_s - start_s)).sum::<f64>()).exp());
    let t_s: Vec<f64> = (0..180).map(|index| f64::from(index) / 30.0).collect();
    let trace = irislive::capture::Trace::new(t_s.clone(), t_s.iter().map(size)).unwrap();
    let is_passed = |seed: &u64| {
        let challenge = Stimulus::Challenge(draw_flashes(&mut rng(*seed)));
        Judge::default().trace(&trace, &challenge).unwrap().verdict == Outcome::Live
    };
    assert!((0..3000).into_par_iter().filter(is_passed).count() <= 30);
}

#[test]
fn filmed_answers_pass_their_own_challenge_and_no_other() {
    // The first flash is late, so that most of the film comes before it.
    let flashes = (0..).map(|seed| draw_flashes(&mut rng(seed))).find(|flashes| flashes[0].on_s > 3.0).unwrap();
    let recording = answering(&flashes, 1);
    let filmed =
        sequence(&(0..recording.frame_count()).into_par_iter().map(|index| recording.frame(index)).collect::<Vec<_>>());
    let verdict = |flashes| {
        Judge::default().sequence(&filmed, &Timing::Rate(30.0), &Stimulus::Challenge(flashes)).unwrap().verdict
    };
    assert_eq!(verdict(flashes), Outcome::Live);
    let others: Vec<Outcome> = (2..8).map(|seed| verdict(draw_flashes(&mut rng(seed)))).collect();
    assert!(others.contains(&Outcome::Attack) && !others.contains(&Outcome::Live), "{others:?}");
}

#[test]
fn a_stream_cannot_keep_its_challenge_past_its_expiry() {
    use futures_util::{StreamExt, stream};
    use irislive::grpc::proto::SequenceRequest;
    let server = Server::start("--challenge-ttl-s 7");
    let challenge = server.post("/v1/challenges", "").json["id"].as_str().map(str::to_owned);
    let frame = SequenceRequest { frame: Some(crate::common::LIVE[0].to_pgm().into()), ..Default::default() };
    let first = SequenceRequest { challenge, fps: Some(30.0), ..frame.clone() };
    let stalling = stream::iter(0..8).then(|_| async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        SequenceRequest::default()
    });
    let last = server.runtime.block_on(async {
        let messages = stream::iter([first]).chain(stalling).chain(stream::iter([frame]));
        server.grpc().await.verify_stream(messages).await.unwrap().into_inner().collect::<Vec<_>>().await.pop()
    });
    assert!(last.unwrap().unwrap_err().message().contains("expired"));
}

#[test]
fn a_challenge_is_used_once_across_replicas_and_only_after_it_could_have_run() {
    let folder = tempfile::tempdir().unwrap();
    let flags = format!(
        "--database sqlite://{}/shared.db --api-key one,two --max-open-challenges 2 --workers 1 --max-requests 8",
        folder.path().display()
    );
    let (first, second) = (Server::start(&flags), Server::start(&format!("{flags} --challenge-ttl-s 7")));
    let [kept, expiring] =
        [&first, &second].map(|server| answer_to(&server.with_key("one").post("/v1/challenges", "").json));
    let send = |server: &Server, key: &str, body: &Value| server.with_key(key).post("/v1/verify/trace", body);
    assert_eq!(first.with_key("one").post("/v1/challenges", "").problem(), (429, "too_many_challenges"));
    assert_eq!(send(&first, "one", &kept).problem(), (422, "challenge_too_early"));
    std::thread::sleep(Duration::from_millis(7100));
    assert_eq!(
        [send(&first, "one", &expiring).problem(), send(&first, "two", &kept).problem()],
        [(422, "invalid_challenge"); 2]
    );

    let mut uploads = Vec::new();
    crate::common::server::eventually(|| {
        uploads.push(first.with_key("one").begin_upload(100));
        send(&first, "one", &expiring).status == 503
    });
    // The probe above may itself have held the last place, so one more upload makes sure of it.
    uploads.push(first.with_key("one").begin_upload(100));
    crate::common::server::eventually(|| send(&first, "one", &expiring).status == 503);
    assert_eq!(send(&first, "one", &kept).problem(), (503, "overloaded"));
    drop(uploads);
    crate::common::server::eventually(|| first.with_key("one").get("/v1/models").status == 200);

    let replies: Vec<_> = std::thread::scope(|threads| {
        [&first, &second]
            .repeat(3)
            .into_iter()
            .map(|server| threads.spawn(|| send(server, "one", &kept)))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    let verdicts: Vec<_> = replies.iter().filter(|reply| reply.status == 200).map(|reply| reply.verdict()).collect();
    assert_eq!(verdicts, ["live"]);
    assert_eq!(send(&Server::start(&flags), "one", &kept).problem(), (422, "invalid_challenge"));
}
