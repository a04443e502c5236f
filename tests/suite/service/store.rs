//! The same behaviour on SQLite and on PostgreSQL, and the files of every released format.

use std::path::Path;
use std::time::Duration;

use irislive::Code;
use irislive::model::{Content, Kind, Model};
use irislive::store::{Catalogue, Store};

use crate::common::server::Server;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

fn fixture(name: &str) -> Model {
    Model::read(&Path::new(FIXTURES).join(format!("{name}.json"))).unwrap()
}

async fn behaves(url: &str) {
    let (store, replica) = (Store::open(url).await.unwrap(), Store::open(url).await.unwrap());
    let catalogue = async || replica.catalogue(&Catalogue::default()).await.unwrap();
    let active = async |kind| catalogue().await.active(kind).unwrap().map(|model| model.name().to_owned());
    assert_eq!((active(Kind::Reflex).await.as_deref(), active(Kind::Pair).await), (Some("reflex-default"), None));

    let (reflex, envelope) = (fixture("reflex"), fixture("envelope"));
    assert_eq!(
        [store.import(&reflex).await, store.import(&reflex).await, store.import(&envelope).await],
        [Ok(true), Ok(false), Ok(true)]
    );
    for name in [reflex.name(), "reflex-default"] {
        let impostor = Model::new(Content { name: name.into(), ..envelope.content().clone() }).unwrap();
        assert_eq!(store.import(&impostor).await.unwrap_err().code, Code::Conflict);
    }
    assert_eq!(*catalogue().await.get(reflex.name()).unwrap(), reflex);

    store.activate(&catalogue().await, &reflex, false).await.unwrap();
    assert!(
        store.activate(&catalogue().await, &envelope, false).await.unwrap_err().message.contains("APCER is unknown")
    );
    assert!(!catalogue().await.is_servable(&envelope));
    store.activate(&catalogue().await, &envelope, true).await.unwrap();
    assert_eq!(active(Kind::Reflex).await.as_deref(), Some(reflex.name()));
    store.roll_back(Kind::Reflex).await.unwrap();
    assert_eq!(
        (active(Kind::Reflex).await.as_deref(), active(Kind::Pair).await.as_deref()),
        (Some("reflex-default"), Some(envelope.name()))
    );
    assert_eq!(store.roll_back(Kind::Reflex).await.unwrap_err().code, Code::Conflict);

    assert_eq!(store.delete(envelope.name()).await.unwrap_err().code, Code::Conflict);
    let stale = catalogue().await;
    store.activate(&stale, &reflex, false).await.unwrap();
    store.activate(&catalogue().await, &Model::reflex_default(), false).await.unwrap();
    store.delete(reflex.name()).await.unwrap();
    assert_eq!(store.activate(&stale, &reflex, false).await.unwrap_err().code, Code::Conflict);
    store.roll_back(Kind::Reflex).await.unwrap();
    assert_eq!(active(Kind::Reflex).await.as_deref(), Some("reflex-default"));
    assert_eq!(catalogue().await.get(reflex.name()).unwrap_err().code, Code::NotFound);
    assert_eq!(store.delete("a\0").await.unwrap_err().code, Code::NotFound);
    assert!(catalogue().await.get(envelope.name()).is_ok());

    let minute = Duration::from_secs(60);
    let challenge = store.issue_challenge("ann", minute, 1).await.unwrap();
    assert_eq!(store.issue_challenge("ann", minute, 1).await.unwrap_err().code, Code::TooManyChallenges);
    assert_eq!(replica.open_challenge(&challenge.id, "ann").await.as_ref(), Ok(&challenge));
    let answers = ["a", "b", "c", "d"]
        .into_iter()
        .zip([&store, &replica].repeat(2))
        .map(|(id, store)| store.record(id, "ann", "{}", Some(&challenge.id)));
    assert_eq!(futures_util::future::join_all(answers).await.iter().filter(|answer| answer.is_ok()).count(), 1);

    store.record("kept", "ann", "{\"x\":\"'é\"}", None).await.unwrap();
    store.purge(minute).await.unwrap();
    assert_eq!(replica.verification("kept").await, Ok(Some(("ann".into(), "{\"x\":\"'é\"}".into()))));
    tokio::time::sleep(Duration::from_millis(5)).await;
    store.purge(Duration::ZERO).await.unwrap();
    assert_eq!(replica.verification("kept").await, Ok(None));
}

#[tokio::test]
async fn sqlite_behaves() {
    let folder = tempfile::tempdir().unwrap();
    behaves(&format!("sqlite://{}/new.db", folder.path().display())).await;
}

#[tokio::test]
async fn a_file_that_is_no_database_is_named_as_such_and_left_alone() {
    let (file, text) = (tempfile::NamedTempFile::new().unwrap(), "path,subject,label\n".repeat(100));
    std::fs::write(&file, &text).unwrap();
    let error = Store::open(&format!("sqlite://{}", file.path().display())).await.err().unwrap();
    assert!(error.message.contains("not a SQLite database"), "{error}");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
}

#[tokio::test]
#[ignore = "needs an empty PostgreSQL database at IRISLIVE_TEST_POSTGRES"]
async fn postgres_behaves() {
    behaves(&std::env::var("IRISLIVE_TEST_POSTGRES").expect("IRISLIVE_TEST_POSTGRES is set")).await;
}

#[test]
fn format_one_models_open_and_score_as_they_did() {
    let features = irislive::verify::PairFeatures { distance_mm: 300.0, f1: 11.0, band_changes: [1.0, 0.4, 0.2] };
    let scores = [
        fixture("reflex").reflex().unwrap().svm.decide(&[-1.3, 0.25, -1.2, 1.1, 0.1, -3.5]),
        fixture("fused").pair().unwrap().score(&features).0,
        fixture("envelope").pair().unwrap().score(&features).0,
    ];
    assert_eq!(scores, [-19.58007817156111, 43.436413607820505, 2.711708075837597]);
}

#[test]
fn a_format_one_database_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.db");
    std::fs::copy(Path::new(FIXTURES).join("registry.sqlite"), &copy).unwrap();
    let server = Server::start(&format!("--database sqlite://{} --audit-retention-days 1e6", copy.display()));
    let models = server.get("/v1/models").json;
    let active: Vec<_> =
        models.as_array().unwrap().iter().filter(|model| model["active"] == true).map(|model| &model["name"]).collect();
    assert_eq!(active, ["fixture-envelope", "fixture-reflex"]);
    assert_eq!(server.get("/v1/models/fixture-fused").text, fixture("fused").to_json());
    assert_eq!(server.get("/v1/verifications/e2190f26-bb40-4310-b850-38b609e9c4bb").json["transaction_id"], "fixture");
}
