//! One policy on models, for the service and the command line.

use irislive::internals::{Content, Scores};
use irislive::model::Model;
use irislive::simulate::Behaviour;
use serde_json::{Value, json};

use super::store::fixture;
use crate::common::server::{Process, eventually};
use crate::common::{run, run_json, trace_json};

/// The fixture as if trained on real eyes, and with these calibration scores.
fn real_model(name: &str, live: impl Iterator<Item = f64>, attacks: impl Iterator<Item = f64>) -> String {
    let mut content = Content { name: name.into(), ..fixture("reflex").content().clone() };
    content.provenance.trained_on = irislive::model::TrainedOn::Real;
    content.calibration =
        Scores::gather(live.map(|score| (None, None, score)).chain(attacks.map(|score| (Some("print"), None, score))));
    Model::new(content).unwrap().to_json()
}

/// A folder with `lax.json`, whose APCER is 1%, and `blind.json`, whose NPCER is 100%.
fn folder_of_models() -> tempfile::TempDir {
    let (folder, scores) = (tempfile::tempdir().unwrap(), |score: f64| std::iter::repeat_n(score, 99));
    std::fs::write(folder.path().join("lax.json"), real_model("lax", scores(3.0), scores(-3.0).chain([9.0]))).unwrap();
    std::fs::write(folder.path().join("blind.json"), real_model("blind", scores(-3.0), scores(-2.0))).unwrap();
    for name in ["reflex", "envelope"] {
        std::fs::write(folder.path().join(format!("{name}.json")), fixture(name).to_json()).unwrap();
    }
    folder
}

#[test]
fn the_service_and_the_command_line_refuse_the_same_models() {
    let folder = folder_of_models();
    let here = folder.path();
    for file in ["lax", "blind", "reflex"] {
        run(here, &format!("models import {file}.json"), 0);
    }
    std::fs::write(here.join("trace.json"), trace_json(Behaviour::Live).to_string()).unwrap();
    let limit = (Model::reflex_default().default_point().apcer.unwrap() + 0.01) / 2.0;
    let process = Process::start(here, &format!("--admin-key boss --max-apcer {limit}"));
    let admin = process.client.with_key("boss");
    for (name, code) in
        [("lax", "operating_point_refused"), ("blind", "invalid_model"), ("fixture-reflex", "forbidden")]
    {
        assert_eq!(admin.post(&format!("/v1/models/{name}/activate"), "").problem().1, code);
        assert_eq!(
            admin.post(&format!("/v1/verify/trace?model={name}"), trace_json(Behaviour::Live)).problem().1,
            code
        );
        // Neither command is told the limit, which the service has left in the database.
        assert!(run(here, &format!("models activate {name}"), 2).1.contains(code));
        assert!(
            run(here, &format!("verify trace.json --model {name} --database sqlite://irislive.db"), 2).1.contains(code)
        );
    }

    run(here, "models activate lax --max-apcer 0.05", 0);
    eventually(|| process.client.get("/readyz").status == 503);
    assert!(
        run(here, &format!("serve --listen 127.0.0.1:0 --max-apcer {limit}"), 2)
            .1
            .contains("active reflex model cannot be served")
    );
    assert_eq!(admin.post("/v1/active-models/reflex/rollback", "").status, 200);
    assert_eq!(process.client.get("/readyz").status, 200);
    let history = run_json(here, "models history --json", 0);
    let last: Vec<&Value> =
        history.as_array().unwrap()[3..].iter().flat_map(|event| [&event["action"], &event["name"]]).collect();
    assert_eq!(json!(last), json!(["activate", "lax", "rollback", "lax"]));
    assert_eq!((admin.get("/v1/model-history").json, process.client.get("/v1/model-history").status), (history, 401));
}

#[test]
fn a_rollback_does_not_restore_a_model_that_cannot_be_served() {
    let folder = folder_of_models();
    for step in ["import reflex.json", "activate fixture-reflex --allow-simulated", "activate reflex-default"] {
        run(folder.path(), &format!("models {step}"), 0);
    }
    assert!(run(folder.path(), "models rollback", 2).1.contains("--allow-simulated"));
}

#[test]
fn the_command_line_asks_for_the_same_consent_as_the_service() {
    let folder = folder_of_models();
    let here = folder.path();
    run(here, "simulate pair eye --seed 1", 0);
    run(here, "models import envelope.json", 0);
    let verify = "verify-pair eye/center.png eye/center.png --database sqlite://irislive.db --allow-simulated --model";
    for model in ["fixture-envelope", "envelope.json"] {
        assert!(run(here, &format!("{verify} {model}"), 2).1.contains("APCER is unknown"));
    }
    run(here, "models activate fixture-envelope --allow-simulated --accept-unknown-apcer", 0);
    run(here, &format!("{verify} fixture-envelope"), 1);
}

#[test]
fn only_an_import_makes_a_database_and_each_change_says_which_it_used() {
    let folder = folder_of_models();
    let here = folder.path();
    std::fs::write(here.join("trace.json"), trace_json(Behaviour::Live).to_string()).unwrap();
    let files = || here.read_dir().unwrap().count();
    let before = files();
    for command in
        ["verify trace.json", "models list", "models export", "models history", "models activate reflex-default"]
    {
        assert!(run(here, &format!("{command} --database sqlite://typo.db"), 2).1.contains("typo.db"), "{command}");
    }
    assert!(run(here, "models activate reflex-default", 2).1.contains("no database"));
    assert!(run(here, "models list", 0).0.contains("* reflex-default"));
    run(here, "models import trace.json", 2);
    assert_eq!(files(), before);
    let said = ["import lax.json", "activate lax"].map(|step| run(here, &format!("models {step}"), 0).1);
    assert!(
        said[0].contains("a new database")
            && said[1].contains("the existing database")
            && said[1].contains("irislive.db")
    );
}
