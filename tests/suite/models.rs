//! From a folder of captures to a served model and its report.

use std::path::Path;

use irislive::model::{BUILT_IN_NAMES, Model, built_in};
use irislive::simulate::Behaviour;
use serde_json::{Value, json};

use crate::common::server::{Client, Process, Server, eventually};
use crate::common::{command, run, run_json, trace_data_set, trace_json};

fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}

#[test]
fn a_model_is_trained_evaluated_and_served_with_the_same_scores_throughout() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    trace_data_set(here, "train.csv", 0..12, true);
    trace_data_set(here, "test.csv", 20..24, true);
    std::fs::write(here.join("train.csv"), read(here, "train.csv") + "absent.csv,p0,live,,0.5,simulated\n").unwrap();
    assert!(run(here, "train train.csv --name own --out own.json", 0).1.contains("left out \"absent.csv\""));
    run(here, "train train.csv --name own --out again.json", 0);
    assert!(read(here, "own.json") == read(here, "again.json"));
    assert!(run(here, "evaluate train.csv --model own.json", 2).1.contains("both sides of the split"));

    let evaluation = run_json(here, "evaluate test.csv --model own.json --json --scores scores.csv", 0);
    assert_eq!(
        (
            &evaluation["measured"]["apcer"],
            &evaluation["live_not_accepted"]["rate"],
            &evaluation["model"]["trained_on"]
        ),
        (&json!(0.0), &json!(0.0), &json!("simulated"))
    );
    assert_eq!(run_json(here, "rates scores.csv --json", 0)["eer"], evaluation["eer"]);
    let score = &evaluation["captures"][0]["score"];
    assert_eq!(&run_json(here, "verify 20-live.csv --light-on-s 0.5 --model own.json --json", 0)["score"], score);

    for step in [
        "import own.json",
        "export own --out exported.json",
        "import exported.json --database sqlite://other.db",
        "activate own --allow-simulated --database sqlite://other.db",
    ] {
        run(here, &format!("models {step}"), 0);
    }
    for _restart in 0..2 {
        let process = Process::start(here, "--allow-simulated --database sqlite://other.db");
        let reply = process
            .client
            .try_send("POST", "/v1/verify/trace?light_on_s=0.5", "text/csv", read(here, "20-live.csv").as_bytes())
            .unwrap();
        assert_eq!((&reply.json["score"], &reply.json["model"]), (score, &evaluation["model"]));
    }
}

#[test]
fn a_subject_is_the_same_however_their_name_is_encoded() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    trace_data_set(here, "live.csv", 0..5, false);
    trace_data_set(here, "test.csv", 20..22, true);
    std::fs::write(here.join("live.csv"), read(here, "live.csv").replace(",p0,", ",Jos\u{e9},")).unwrap();
    std::fs::write(here.join("test.csv"), read(here, "test.csv").replace(",p20,", ",Jose\u{301},")).unwrap();
    run(here, "train live.csv --name own --out own.json", 0);
    assert!(run(here, "evaluate test.csv --model own.json", 2).1.contains("both sides of the split"));
}

#[test]
fn live_captures_alone_recalibrate_the_built_in_model_and_attacks_alone_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    trace_data_set(here, "live.csv", 0..5, false);
    run(here, "train live.csv --name own --out own.json", 0);
    let model = Model::read(&here.join("own.json")).unwrap();
    assert_eq!(model.reflex().unwrap().svm, Model::reflex_default().reflex().unwrap().svm);
    assert_eq!((model.default_point().live.subjects, model.default_point().attacks["mistimed"].subjects), (5, 5));
    assert!(
        run(here, "train live.csv --name own --out x.json --operating-point npcer:0.01", 2)
            .1
            .contains("at least 100 live samples")
    );
    std::fs::write(here.join("attacks.csv"), read(here, "live.csv").replace(",live,", ",attack,")).unwrap();
    assert!(run(here, "train attacks.csv --name own --out x.json", 2).1.contains("only one class"));
    assert!(!here.join("x.json").exists());
}

#[test]
fn the_papers_rule_trains_and_a_report_keeps_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    trace_data_set(here, "train.csv", 0..8, true);
    trace_data_set(here, "test.csv", 20..24, true);
    run(here, "train train.csv --name paper --out paper.json --features paper --window-s 1.4", 0);
    assert!(Model::read(&here.join("paper.json")).unwrap().reflex().unwrap().least_goodness_of_fit.is_some());
    let hostile = read(here, "test.csv").replace("no_reflex", "<script>alert(1)</script>").replace(",0.5,", ",0.36,");
    std::fs::write(here.join("test.csv"), hostile).unwrap();
    let table =
        run(here, "evaluate test.csv --model paper.json --operating-point paper --report report.html --experiment", 0)
            .0;
    assert!(table.contains("simulated") && table.contains("polynomial"), "{table}");
    let report = read(here, "report.html");
    assert!(report.matches("<svg").count() == 4 && report.contains("alert(1)") && !report.contains("<script"));
}

#[test]
fn a_bad_model_file_names_its_fault_and_displaces_nothing() {
    let server = Server::start("--admin-key boss");
    let (admin, good) = (server.with_key("boss"), include_str!("../fixtures/format-1/reflex.json"));
    let edited = |pointer: &str, value: Value| {
        let mut file: Value = serde_json::from_str(good).unwrap();
        *file.pointer_mut(pointer).unwrap() = value;
        serde_json::to_string_pretty(&file).unwrap()
    };
    let cases = [
        (good[..good.len() / 2].to_owned(), "truncated"),
        (edited("/model/method/reflex/svm/rho", json!(-9)), "digest"),
        (edited("/rates/threshold", json!(-9)), "rates"),
        (edited("/format", json!(3)), "newer"),
        ("[]".to_owned(), "not an irislive model"),
    ];
    for (file, fault) in cases {
        let reply = admin.post("/v1/models", file);
        assert!(reply.problem() == (422, "invalid_model") && reply.text.contains(fault), "{}", reply.text);
    }
    assert_eq!(server.get("/v1/models").json.as_array().unwrap().len(), 1);
    assert_eq!(admin.post("/v1/models", edited("/format", json!(1))).status, 201, "reformatting keeps the digest");
}

#[test]
fn an_activation_its_rollback_and_a_deletion_reach_every_replica() {
    let folder = tempfile::tempdir().unwrap();
    let flags = format!("--admin-key boss --allow-simulated --database sqlite://{}/shared.db", folder.path().display());
    let (server, replica) = (Server::start(&flags), Server::start(&flags));
    let admin = server.with_key("boss");
    let serves = |name: &str| {
        eventually(|| replica.post("/v1/verify/trace", trace_json(Behaviour::Live)).json["model"]["name"] == name)
    };
    admin.post("/v1/models", include_str!("../fixtures/format-1/reflex.json"));
    assert_eq!(admin.post("/v1/models/fixture-reflex/activate", "").json["active"], true);
    serves("fixture-reflex");
    assert_eq!(admin.post("/v1/active-models/reflex/rollback", "").status, 200);
    serves("reflex-default");
    let delete = |client: &Client| client.try_send("DELETE", "/v1/models/fixture-reflex", "", &[]).unwrap().status;
    assert_eq!([delete(&server), delete(&admin), delete(&admin)], [401, 200, 404]);
    eventually(|| replica.post("/v1/verify/trace?model=fixture-reflex", trace_json(Behaviour::Live)).status == 404);
}

#[test]
fn a_model_with_an_unknown_apcer_is_served_only_after_consent() {
    let server = Server::start("--admin-key boss --allow-simulated");
    let admin = server.with_key("boss");
    admin.post("/v1/models", include_str!("../fixtures/format-1/envelope.json"));
    let image = crate::common::LIVE[0].to_pgm();
    let pair = || {
        server.form(
            "verify/pair",
            irislive::http::multipart::Form::default()
                .add("center", &image)
                .add("side", &image)
                .add("model", "fixture-envelope"),
        )
    };
    assert_eq!((pair().status, admin.post("/v1/models/fixture-envelope/activate", "").status), (403, 409));
    assert_eq!(admin.post("/v1/models/fixture-envelope/activate?accept_unknown_apcer=true", "").status, 200);
    assert_eq!(pair().json["operating_point"]["apcer"], Value::Null);
    assert_eq!(pair().verdict(), "attack");
}

#[test]
fn a_kill_during_import_leaves_the_registry_whole() {
    let folder = tempfile::tempdir().unwrap();
    let content = irislive::internals::Content { name: "large".into(), ..Model::reflex_default().content().clone() };
    std::fs::write(folder.path().join("large.json"), Model::new(content).unwrap().to_json()).unwrap();
    for turn in 0..12 {
        let database = format!("--database sqlite://{turn}.db");
        let mut import = command(folder.path(), &format!("models import large.json {database}"))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(std::time::Duration::from_millis(2 * turn * turn));
        import.kill().and_then(|()| import.wait()).unwrap();
        run(folder.path(), &format!("models import large.json {database}"), 0);
        assert!(
            run(folder.path(), &format!("models export large {database}"), 0).0 == read(folder.path(), "large.json")
        );
    }
}

#[test]
fn the_built_in_models_open_and_say_what_they_were_trained_on() {
    assert_eq!(
        BUILT_IN_NAMES.map(|name| built_in(name).unwrap().reference().trained_on.to_string()),
        ["real", "simulated"]
    );
}
