//! `return_frames` sends the judged iris back, and no pixel goes anywhere else.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use irislive::capture::Frame;
use irislive::grpc::proto::SequenceRequest;
use irislive::http::multipart::Form;
use irislive::simulate::{Presentation, SimulatedPair, Subject};
use serde_json::Value;

use super::databases::{Database, on_both_engines};
use super::retries::{frames, streamed};
use crate::common::server::{Process, Server};
use crate::common::{LIVE, form, grey, live_form, y4m, zip};

on_both_engines!(no_pixel_reaches_the_database_or_the_log);

fn png_of(best: &Value) -> Vec<u8> {
    BASE64.decode(best["png"].as_str().unwrap()).unwrap()
}

/// Checks that each best frame's PNG is its own frame's pixels, around its iris, with the standard's margins.
#[track_caller]
fn assert_cropped(answer: &Value, frames: &[Frame]) {
    let best_frames = answer["best_frames"].as_array().unwrap_or_else(|| panic!("{answer}"));
    for best in best_frames {
        let (crop, [x, y, r]) = (
            image::load_from_memory(&png_of(best)).unwrap().to_luma8(),
            ["x", "y", "r"].map(|name| best["iris"][name].as_f64().unwrap()),
        );
        assert_eq!(crop.dimensions(), ((3.2 * r).round() as u32, (2.4 * r).round() as u32));
        let [left, top] = [(x, crop.width()), (y, crop.height())]
            .map(|(centre, side)| (centre - f64::from(side - 1) / 2.0).round() as u32);
        let whole = grey(&frames[best["index"].as_u64().unwrap() as usize]);
        assert!(crop == image::imageops::crop_imm(&whole, left, top, crop.width(), crop.height()).to_image());
    }
}

#[test]
fn the_iris_comes_back_from_every_form_of_capture() {
    let server = Server::start("--allow-simulated");
    let archive = zip(LIVE.iter().enumerate().map(|(index, frame)| (format!("{index}.pgm"), frame.to_pgm())));
    let mut forms = [live_form(), form(), form()];
    forms[1].add("clip", &archive);
    forms[2].add("clip", y4m(&LIVE, "Cmono", <[u8]>::to_vec));
    for form in &mut forms {
        assert_cropped(&server.form("verify/sequence?return_frames=true", form).json, &LIVE);
    }
    let pair = SimulatedPair::new(Subject::new(Presentation::Bare, 1), 1);
    let send = |call: &str, form: &mut Form| {
        form.add("center", pair.frame(0).to_png()).add("side", pair.frame(1).to_png());
        server.form(&format!("verify/{call}?return_frames=true&model=simulated-rig"), form).json
    };
    assert_cropped(&send("pair", &mut Form::default()), &[pair.frame(0)]);
    assert_cropped(&send("combined", &mut live_form()), &LIVE);

    let verdict =
        streamed(&server, &server, frames(SequenceRequest { return_frames: Some(true), ..Default::default() }, &LIVE))
            .unwrap();
    assert!(verdict.best_frames[0].png().starts_with(b"\x89PNG"));
    assert_eq!(server.form("verify/sequence", &mut live_form()).json["best_frames"][0].get("png"), None);

    // A held clip is still there when a late field asks for its frames. Frames that streamed are not.
    assert_cropped(
        &server.form("verify/sequence", form().add("clip", &archive).add("return_frames", "true")).json,
        &LIVE,
    );
    assert_eq!(server.form("verify/sequence", live_form().add("return_frames", "true")).json["field"], "return_frames");
    for at in [2, 20] {
        let mut late = frames(SequenceRequest::default(), &LIVE);
        late[at].return_frames = Some(true);
        assert_eq!(streamed(&server, &server, late).unwrap_err().field.as_deref(), Some("return_frames"));
    }
}

#[test]
fn kept_frames_count_against_the_budget() {
    let server = Server::start("--memory-budget-mb 10");
    assert_eq!(server.form("verify/sequence", &mut live_form()).verdict(), "live");
    assert_eq!(server.form("verify/sequence?return_frames=true", &mut live_form()).problem(), (413, "limit_exceeded"));
}

#[test]
#[ignore = "needs ffmpeg"]
fn the_iris_comes_back_from_a_video() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.y4m"), y4m(&LIVE, "Cmono", <[u8]>::to_vec)).unwrap();
    super::videos::ffmpeg(folder.path(), "-i a.y4m -c:v ffv1 a.mkv");
    let clip = std::fs::read(folder.path().join("a.mkv")).unwrap();
    assert_cropped(&Server::start("").form("verify/sequence?return_frames=true", form().add("clip", clip)).json, &LIVE);
}

fn no_pixel_reaches_the_database_or_the_log(database: &Database) {
    let here = database.folder.path();
    super::receipts::write_signing_key(&here.join("key.pem"));
    let process = Process::start(here, &format!("{} --signing-key key.pem --log trace", database.flag()));
    let send = || {
        process
            .client
            .with("idempotency-key", "k")
            .form("verify/sequence?return_frames=true&detail=true", &mut live_form())
    };
    let (first, again) = (send(), send());
    assert!(again.headers.contains_key("idempotent-replayed") && again.text == first.text);
    assert_cropped(&again.json, &LIVE);

    let mut kept = process.kill().into_bytes();
    let rows = match database.url.starts_with("sqlite") {
        true => ["test.db", "test.db-wal"].map(|file| std::fs::read(here.join(file)).unwrap()).concat(),
        false => database.texts("SELECT database_to_xml(true, false, '')::text").concat().into_bytes(),
    };
    assert!(memchr::memmem::find(&rows, first.json["request_id"].as_str().unwrap().as_bytes()).is_some());
    kept.extend(rows);
    let best = &first.json["best_frames"][0];
    let (png, row) = (png_of(best), LIVE[best["index"].as_u64().unwrap() as usize].row(240));
    for sample in [&png[png.len() / 2..][..14], &row[250..264]] {
        // The bytes as they are, as hexadecimal, as a list, and as either base64 at each of its three alignments.
        let hex: String = sample.iter().map(|byte| format!("{byte:02x}")).collect();
        let plain = [sample.to_vec(), hex.into(), format!("{sample:?}")[1..30].into()];
        let engines = [BASE64, base64::prelude::BASE64_URL_SAFE];
        let encoded = (0..3)
            .flat_map(|skip| engines.iter().map(move |engine| engine.encode(&sample[skip..skip + 12]).into_bytes()));
        assert!(plain.into_iter().chain(encoded).all(|spelling| memchr::memmem::find(&kept, &spelling).is_none()));
    }
    let record = &database.texts("SELECT record FROM verifications")[0];
    assert!(record.len() < 10_000 && !record.contains("\"png\"") && !record.contains("\"detail\""), "{record}");
}
