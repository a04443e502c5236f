//! The HTTP API's ordinary work.

use irislive::capture::{Digest, Frame};
use irislive::http::multipart::Form;
use irislive::simulate::{Behaviour, Presentation, SimulatedPair, Subject};
use serde_json::json;

use crate::common::server::Server;
use crate::common::{LIVE, form, judge, live_form, trace_json, zip};

#[test]
fn the_score_is_the_librarys_whatever_the_order_of_fields_or_the_form_of_frames() {
    let server = Server::start("--workers 3");
    let times_s = json!((0..54).map(|at| f64::from(at) / 30.0).collect::<Vec<_>>()).to_string();
    let mut forms: [Form; 4] = [live_form(), Form::default(), form(), form()];
    forms[1].add_all("frame", LIVE.iter().map(Frame::to_png)).add("times_s", times_s).add("light_on_s", "0.5");
    forms[2].add("width", "640").add("height", "480").add_all("frame", LIVE.iter().map(Frame::pixels));
    forms[3].add("clip", zip(LIVE.iter().enumerate().map(|(index, frame)| (format!("{index}.pgm"), frame.to_pgm()))));
    for form in &mut forms {
        let reply = server.form("verify/sequence", form);
        assert_eq!((reply.verdict(), reply.json["score"].as_f64()), ("live", judge(&LIVE).score));
    }
}

#[test]
fn a_verdict_is_bound_to_the_bytes_that_were_sent() {
    let answer = Server::start("").form("verify/sequence", &mut live_form()).json;
    let digests: Vec<Digest> = LIVE.iter().map(|frame| Digest::of(&frame.to_pgm())).collect();
    let best = &answer["best_frames"][0];
    assert_eq!(best["digest"], json!(digests[best["index"].as_u64().unwrap() as usize]));
    assert_eq!(answer["capture_digest"], json!(Digest::of_parts(digests)));
}

#[test]
fn detail_holds_the_measurements_and_the_audit_record_does_not() {
    let server = Server::start("");
    let reply = server.form(
        "verify/sequence",
        live_form().add("detail", "true").add("transaction_id", "'; DROP TABLE verifications; --"),
    );
    let detail = &reply.json["detail"];
    assert!(detail["parameters"].as_object().unwrap().len() == 7 && detail["goodness_of_fit"].as_f64() > Some(0.9));
    assert!(detail["fitted"]["size"].is_array() && detail["frames"][20]["iris"]["r"].is_number());
    assert_eq!(reply.headers["x-request-id"].to_str().ok(), reply.json["request_id"].as_str());
    let record = server.get(&format!("/v1/verifications/{}", reply.json["request_id"].as_str().unwrap())).json;
    for field in ["verdict", "score", "model", "capture_digest", "transaction_id"] {
        assert_eq!(record[field], reply.json[field]);
    }
    assert_eq!(
        (&record["call"], &record["caller"], record.get("detail")),
        (&json!("sequence"), &json!("anonymous"), None)
    );
}

#[test]
fn a_trace_may_be_json_or_a_table() {
    let (server, body) = (Server::start(""), trace_json(Behaviour::Live));
    let rows: String = (0..60).map(|at| format!("{};{}\r\n", body["t_s"][at], body["size"][at])).collect();
    let table = server
        .try_send("POST", "/v1/verify/trace?light_on_s=0.5", "text/csv", format!("t_s;size\r\n{rows}").as_bytes())
        .unwrap();
    assert_eq!((table.verdict(), &table.json["score"]), ("live", &server.post("/v1/verify/trace", body).json["score"]));
    assert_eq!(server.post("/v1/verify/trace", trace_json(Behaviour::Mistimed)).verdict(), "attack");
    let metrics = server.get("/metrics").text;
    for name in [
        "irislive_verdicts_total{",
        "reason=\"reflex_mistimed\"",
        "irislive_stage_seconds_bucket{",
        "irislive_queue_depth",
        "irislive_shed_total{",
    ] {
        assert!(metrics.contains(name), "{name}");
    }
}

#[test]
fn areas_get_the_score_of_their_lengths() {
    let (server, mut body) = (Server::start(""), trace_json(Behaviour::Live));
    let expected = server.post("/v1/verify/trace", &body).json["score"].as_f64().unwrap();
    body["size"] = body["size"].as_array().unwrap().iter().map(|size| size.as_f64().unwrap().powi(2)).collect();
    let rows: String = (0..60).map(|at| format!("{},{}\n", body["t_s"][at], body["size"][at])).collect();
    let table = |column: &str, query: &str| {
        let path = format!("/v1/verify/trace?light_on_s=0.5{query}");
        server.try_send("POST", &path, "text/csv", format!("t_s,{column}\n{rows}").as_bytes()).unwrap()
    };
    let as_json = server.post("/v1/verify/trace?size_is=area", &body);
    for reply in [as_json, table("size", "&size_is=area"), table("area", ""), table("area", "&size_is=area")] {
        assert!((reply.json["score"].as_f64().unwrap() - expected).abs() < 1e-6, "{}", reply.text);
    }
    assert_eq!(table("area", "&size_is=length").json["field"], "size_is");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("areas.json"), body.to_string()).unwrap();
    let verdict = crate::common::run_json(folder.path(), "verify areas.json --size-is area --json", 0);
    assert!((verdict["score"].as_f64().unwrap() - expected).abs() < 1e-6);
}

#[test]
fn a_pair_is_live_only_under_a_named_model_that_the_operator_allows() {
    let pair = SimulatedPair::new(Subject::new(Presentation::Bare, 1), 1);
    let send = |server: &Server, call: &str, form: &mut Form, model: Option<&str>| {
        form.add("center", pair.frame(0).to_png()).add("side", pair.frame(1).to_png()).add_all("model", model);
        server.form(call, form)
    };
    let (fresh, demo, rig) = (Server::start(""), Server::start("--allow-simulated"), Some("simulated-rig"));
    assert_eq!(send(&fresh, "verify/pair", &mut Form::default(), rig).problem(), (403, "forbidden"));
    assert_eq!(send(&demo, "verify/pair", &mut Form::default(), None).json["reasons"][0]["code"], "rig_not_calibrated");
    assert_eq!(send(&demo, "verify/pair", &mut Form::default(), rig).verdict(), "live");
    let combined = send(&demo, "verify/combined", &mut live_form(), rig);
    assert_eq!((combined.verdict(), &combined.json["pair"]["model"]["trained_on"]), ("live", &json!("simulated")));
}

#[test]
fn inspect_gives_null_for_what_is_not_found() {
    let server = Server::start("");
    let inspect = |frame: &Frame| server.form("inspect", Form::default().add("image", frame.to_png())).json;
    assert_eq!(
        inspect(&Frame::new(64, 64, vec![9; 4096]).unwrap()),
        json!({"pupil": null, "iris": null, "purkinje": {"p1": null, "p4": null}, "quality": null})
    );
    assert!(inspect(&LIVE[0])["quality"]["usable_iris_area"].as_f64() > Some(70.0));
}

#[test]
fn the_description_refers_only_to_schemas_that_it_has() {
    let reply = Server::start("").get("/openapi.json");
    assert!(reply.json["paths"]["/v1/verify/sequence"]["post"]["responses"]["503"].is_object());
    for reference in reply.text.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(reply.json["components"]["schemas"][name].is_object(), "{name}");
    }
}
