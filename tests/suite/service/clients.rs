//! What a program that was written from the API's description gets.

use std::process::Command;

use irislive::capture::Digest;
use irislive::http::multipart::Form;

use super::videos::ffmpeg;
use crate::common::run;
use crate::common::server::Server;

#[test]
#[ignore = "needs openapi-python-client"]
fn a_client_generated_from_the_description_gets_a_verdict_from_every_call() {
    let (folder, server) = (tempfile::tempdir().unwrap(), Server::start("--allow-simulated"));
    let here = folder.path();
    run(here, "simulate sequence eye --format pgm --seed 1", 0);
    run(here, "simulate pair pair --seed 1", 0);
    std::fs::write(here.join("trace.json"), run(here, "simulate trace", 0).0).unwrap();
    std::fs::write(here.join("openapi.json"), server.get("/openapi.json").text).unwrap();
    let mut generate = Command::new("openapi-python-client");
    generate.args("generate --path openapi.json --meta none --output-path generated".split(' '));
    let mut python = Command::new("python3");
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/generated_client.py"));
    python.arg(format!("http://{}", server.address)).env("PYTHONPATH", ".").env("NO_PROXY", "127.0.0.1");
    for mut command in [generate, python] {
        let output = command.current_dir(here).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn the_documented_ffmpeg_command_extracts_a_best_frame_from_a_clip_with_dropped_frames() {
    let (folder, server) = (tempfile::tempdir().unwrap(), Server::start(""));
    let here = folder.path();
    run(here, "simulate sequence eye --format pgm", 0);
    let drop_some = r"-vf select=not(between(n\,2\,5)) -fps_mode passthrough";
    ffmpeg(here, &format!("-framerate 30 -i eye/%04d.pgm {drop_some} -c:v ffv1 clip.mkv"));
    let mut form = Form::default();
    form.add("light_on_s", "0.5").add("clip", std::fs::read(here.join("clip.mkv")).unwrap());
    let best = server.form("verify/sequence", &mut form).json["best_frames"][0].clone();

    let page = include_str!("../../../docs/api.md");
    let documented = page.lines().find_map(|line| line.strip_prefix("ffmpeg ")).unwrap();
    ffmpeg(here, &documented.replace("$INDEX", &best["index"].to_string()).replace('"', ""));
    assert_eq!(best["digest"], Digest::of(&std::fs::read(here.join("frame.gray")).unwrap()).to_string());
}
