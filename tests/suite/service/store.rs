//! The same behaviour on SQLite and on PostgreSQL, and the files of every released format.

use std::path::Path;
use std::time::Duration;

use irislive::Code;
use irislive::internals::{Address, AttemptChange, Challenge, Content, IfMissing, Policy, Registry, Row, Store};
use irislive::model::{Kind, Model};
use jiff::Timestamp;

use super::databases::{Database, on_both_engines};
use crate::common::server::Server;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

pub fn fixture(name: &str) -> Model {
    Model::read(&Path::new(FIXTURES).join(format!("{name}.json"))).unwrap()
}

on_both_engines!(
    the_registry_keeps_its_models_and_its_history,
    a_challenge_is_used_once_and_records_expire,
    processes_that_start_together_share_one_new_database
);

fn the_registry_keeps_its_models_and_its_history(database: &Database) {
    database.block_on(async {
        let (store, policy) = (database.store().await, Policy { allow_simulated: true, ..Policy::default() });
        let registry = Registry::new(store.clone(), policy).await.unwrap();
        let replica = Registry::new(database.store().await, policy).await.unwrap();
        let active =
            async |kind| replica.refresh().await.unwrap().active(kind).unwrap().map(|model| model.name().to_owned());
        assert_eq!((active(Kind::Reflex).await.as_deref(), active(Kind::Pair).await), (Some("reflex-default"), None));

        let (reflex, envelope) = (fixture("reflex"), fixture("envelope"));
        for (model, is_new) in [(&reflex, true), (&reflex, false), (&envelope, true)] {
            assert_eq!(registry.import(model, "ann").await.unwrap().1, is_new);
        }
        for name in [reflex.name(), "reflex-default"] {
            let impostor = Model::new(Content { name: name.into(), ..envelope.content().clone() }).unwrap();
            assert_eq!(registry.import(&impostor, "ann").await.unwrap_err().code, Code::Conflict);
        }
        assert_eq!(*replica.model(reflex.name()).await.unwrap(), reflex);

        registry.activate(reflex.name(), false, "bo").await.unwrap();
        assert!(
            registry.activate(envelope.name(), false, "bo").await.unwrap_err().message.contains("APCER is unknown")
        );
        registry.activate(envelope.name(), true, "bo").await.unwrap();
        assert_eq!(active(Kind::Reflex).await.as_deref(), Some(reflex.name()));
        registry.roll_back(Kind::Reflex, "cy").await.unwrap();
        assert_eq!(active(Kind::Reflex).await.as_deref(), Some("reflex-default"));
        assert_eq!(active(Kind::Pair).await.as_deref(), Some(envelope.name()));
        assert_eq!(registry.roll_back(Kind::Reflex, "cy").await.unwrap_err().code, Code::Conflict);

        assert_eq!(registry.delete(envelope.name(), "di").await.unwrap_err().code, Code::Conflict);
        assert_eq!(registry.delete("a\0", "di").await.unwrap_err().code, Code::NotFound);
        registry.activate(reflex.name(), false, "bo").await.unwrap();
        registry.activate("reflex-default", false, "bo").await.unwrap();
        let stale = store.latest_activations(Kind::Reflex).await.unwrap();
        registry.delete(reflex.name(), "di").await.unwrap();
        assert_eq!(store.activate(&reflex, "bo").await.unwrap_err().code, Code::Conflict);
        assert_eq!(store.roll_back(Kind::Reflex, stale, "cy").await.unwrap_err().code, Code::Conflict);
        registry.roll_back(Kind::Reflex, "cy").await.unwrap();
        assert_eq!(active(Kind::Reflex).await.as_deref(), Some("reflex-default"));
        assert_eq!(replica.model(reflex.name()).await.unwrap_err().code, Code::NotFound);

        let history = store.model_history().await.unwrap();
        let lines: Vec<_> =
            history.iter().map(|event| format!("{} {} {}", event.actor, event.action, event.name)).collect();
        assert_eq!(
            lines,
            [
                "ann import fixture-reflex",
                "ann import fixture-envelope",
                "bo activate fixture-reflex",
                "bo activate fixture-envelope",
                "cy rollback fixture-reflex",
                "bo activate fixture-reflex",
                "bo activate reflex-default",
                "di delete fixture-reflex",
                "cy rollback reflex-default",
            ]
        );
        assert_eq!(history[7].digest, Some(reflex.reference().digest.to_string()));
    });
}

fn a_challenge_is_used_once_and_records_expire(database: &Database) {
    database.block_on(async {
        let (store, replica, minute) = (database.store().await, database.store().await, Duration::from_secs(60));
        let issued_at = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
        let [challenge, another] = [(); 2].map(|()| Challenge {
            id: uuid::Uuid::new_v4().to_string(),
            expires_at: issued_at + minute,
            duration_s: irislive::reflex::CHALLENGE_S,
            flashes: Vec::new(),
            subject: None,
            transaction_id: Some("t".into()),
            issued_at,
        });
        store.add_challenge(&challenge, "ann", 1, None).await.unwrap();
        assert_eq!(store.add_challenge(&another, "ann", 1, None).await.unwrap_err().code, Code::TooManyChallenges);
        assert_eq!(replica.challenge(&challenge.id, "ann").await.as_ref(), Ok(&challenge));
        let created_ms = Timestamp::now().as_millisecond();
        let row =
            |id: &str| Row { request_id: id.into(), created_ms, record: "{\"x\":\"'é\"}".into(), ..Row::default() };
        let answers = ["a", "b", "c", "d"].into_iter().zip([&store, &replica].repeat(2));
        let answers = answers.map(|(id, store)| store.record(row(id), Some(challenge.id.clone()), AttemptChange::None));
        assert_eq!(futures_util::future::join_all(answers).await.iter().filter(|answer| answer.is_ok()).count(), 1);

        let everything = irislive::internals::Search { limit: 10, ..Default::default() };
        assert_eq!(store.search(&everything).await.unwrap().rows.len(), 1);

        store.record(row("kept"), None, AttemptChange::None).await.unwrap();
        assert_eq!(store.purge_records(minute).await, Ok(false));
        assert_eq!(replica.verification("kept").await, Ok(Some(row("kept"))));
        tokio::time::sleep(Duration::from_millis(5)).await;
        assert_eq!(store.purge_records(Duration::ZERO).await, Ok(true));
        assert_eq!(replica.verification("kept").await, Ok(None));
    });
}

fn processes_that_start_together_share_one_new_database(database: &Database) {
    let import = format!("models import {FIXTURES}/reflex.json {}", database.flag());
    let said = std::thread::scope(|threads| {
        [(); 8]
            .map(|()| threads.spawn(|| crate::common::run(database.folder.path(), &import, 0).0))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(said.iter().filter(|said| said.contains("is imported")).count(), 1);
}

#[tokio::test]
async fn a_file_that_is_no_database_is_named_as_such_and_left_alone() {
    let (file, text) = (tempfile::NamedTempFile::new().unwrap(), "path,subject,label\n".repeat(100));
    std::fs::write(&file, &text).unwrap();
    let error =
        Store::open(&Address::parse(&format!("sqlite://{}", file.path().display())).unwrap(), IfMissing::Create)
            .await
            .err()
            .unwrap();
    assert!(error.message.contains("not a SQLite database"), "{error}");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
}

#[test]
fn format_one_models_open_and_score_as_they_did() {
    let features = irislive::internals::PairFeatures { distance_mm: 300.0, f1: 11.0, band_changes: [1.0, 0.4, 0.2] };
    let scores = [
        fixture("reflex").reflex().unwrap().svm.decide(&[-1.3, 0.25, -1.2, 1.1, 0.1, -3.5]),
        fixture("fused").pair().unwrap().score(&features),
        fixture("envelope").pair().unwrap().score(&features),
    ];
    assert_eq!(scores, [-19.58007817156111, 43.436413607820505, 2.711708075837597]);
}

#[test]
fn a_format_one_database_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.db");
    std::fs::copy(Path::new(FIXTURES).join("registry.sqlite"), &copy).unwrap();
    let server =
        Server::start(&format!("--database sqlite://{} --audit-retention-days 1e6 --allow-simulated", copy.display()));
    let models = server.get("/v1/models").json;
    let active: Vec<_> =
        models.as_array().unwrap().iter().filter(|model| model["active"] == true).map(|model| &model["name"]).collect();
    assert_eq!(active, ["fixture-envelope", "fixture-reflex"]);
    let history = server.get("/v1/model-history").json;
    let count = |action: &str| history.as_array().unwrap().iter().filter(|event| event["action"] == action).count();
    assert!(count("import") == 3 && count("activate") >= 2, "{history}");
    assert_eq!(server.get("/v1/models/fixture-fused").text, fixture("fused").to_json());
    assert_eq!(server.get("/v1/verifications/e2190f26-bb40-4310-b850-38b609e9c4bb").json["transaction_id"], "fixture");
    let found = server.get("/v1/verifications?transaction_id=fixture").json;
    assert_eq!(found["verifications"][0]["request_id"], "e2190f26-bb40-4310-b850-38b609e9c4bb");
}
