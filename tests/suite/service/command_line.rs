//! The binary's own commands.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::common::server::Server;
use crate::common::{command, run, run_json};

#[test]
fn verify_exits_by_its_verdict() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    run(here, "simulate sequence frames --format pgm", 0);
    assert!(run(here, "verify frames --fps 30 --light-on-s 0.5", 0).0.starts_with("live"));
    assert!(run(here, "verify frames --fps 30 --light-on-s 0", 1).0.contains("reflex_mistimed"));
    assert!(run(here, "verify frames --light-on-s 0.5", 2).1.contains("fps"));
    assert_eq!(run_json(here, "verify frames --fps 30 --light-on-s 1.5 --json", 3)["reasons"][0]["code"], "too_short");
    assert!(run(here, "simulate sequence frames", 2).1.contains("not empty"));
    std::fs::write(here.join("trace.json"), run(here, "simulate trace", 0).0).unwrap();
    run(here, "verify trace.json --report report.html", 0);
    assert!(std::fs::read_to_string(here.join("report.html")).unwrap().contains("goodness_of_fit"));

    let tracked = run(here, "track frames", 0).0;
    assert_eq!(
        (tracked.lines().next(), tracked.lines().count()),
        (Some("file,frame,pupil_x,pupil_y,pupil_r,iris_x,iris_y,iris_r,micros"), 61)
    );
    std::fs::write(here.join("=blank.pgm"), [&b"P5 64 64 255\n"[..], &[7; 4096]].concat()).unwrap();
    let (located, complaint) = run(here, "locate absent.png =blank.pgm frames/0000.pgm", 2);
    assert!(
        complaint.contains("absent.png") && located.contains("\n'=blank.pgm,0,,,,,,,") && located.lines().count() == 3,
        "{located}"
    );
}

#[test]
fn verify_pair_is_live_only_with_a_model() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    run(here, "simulate pair . --seed 1", 0);
    run(here, "verify-pair center.png side.png", 3);
    run(here, "verify-pair center.png center.png", 1);
    run(
        here,
        "verify-pair center.png side.png --center2 center2.png --side2 side2.png --z-on z_on.png --z-off z_off.png --model simulated-rig",
        0,
    );
    assert!(run(here, "verify-pair center.png side.png --model reflex-default", 2).1.contains("not image pairs"));
}

#[test]
fn a_simulated_pair_data_set_trains_and_repeats_the_papers_experiment() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    run(here, "simulate pairs set --subjects 12 --format pgm", 0);
    assert!(
        run(here, "train set/manifest.csv --name rig --out rig.json --bands hh", 0).0.contains("APCER, patterned_lens")
    );
    let results = run_json(here, "evaluate set/manifest.csv --model simulated-rig --experiment --json", 0);
    assert!(results["experiment"]["lee_son"]["rules"][0][1].as_f64().unwrap() < 0.2, "{}", results["experiment"]);
}

#[test]
fn load_counts_verdicts_on_both_transports_and_writes_a_body_that_works() {
    let (folder, server) = (tempfile::tempdir().unwrap(), Server::start("--allow-simulated"));
    for flags in ["--frames 54 --concurrency 2", "--grpc --call pair --rate 20", "--call trace --rate 20"] {
        let results = run_json(
            folder.path(),
            &format!("load --url http://{} --duration-s 0.3 --json {flags}", server.address),
            0,
        );
        assert!(results["verdicts"].as_u64() > Some(1) && results["verdicts"] == results["sent"], "{results}");
    }
    let head = run(folder.path(), "load --call pair --write-body body", 0).0;
    let (path, content_type) = head.trim().trim_start_matches("POST ").split_once("\nContent-Type: ").unwrap();
    assert_eq!(
        server
            .try_send("POST", path, content_type, &std::fs::read(folder.path().join("body")).unwrap())
            .unwrap()
            .verdict(),
        "live"
    );
}

#[test]
fn load_answers_challenges_and_drives_streams() {
    let (folder, server) = (tempfile::tempdir().unwrap(), Server::start("--require-challenge"));
    let plain = Server::start("");
    let runs = [
        (&server, "--challenge --call trace"),
        (&server, "--challenge --grpc"),
        (&server, "--challenge --call stream"),
        (&plain, "--call stream"),
    ];
    std::thread::scope(|threads| {
        for (server, flags) in runs {
            let load = format!("load --url http://{} --rate 10 --duration-s 0.2 --json {flags}", server.address);
            let here = folder.path();
            threads.spawn(move || assert_eq!(run_json(here, &load, 0)["verdicts"], 2));
        }
    });
    let verdicts = |server: &Server| {
        let records = server.get("/v1/verifications?verdict=live").json;
        let mut calls: Vec<_> =
            records["verifications"].as_array().unwrap().iter().map(|record| record["call"].to_string()).collect();
        calls.sort();
        calls.join(" ")
    };
    assert_eq!([verdicts(&server), verdicts(&plain)], [r#""sequence" "stream" "trace""#, r#""stream""#]);
}

#[test]
fn the_demo_shows_both_verdicts_of_both_methods_and_keeps_serving() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = command(folder.path(), "demo --listen 127.0.0.1:0").stdout(Stdio::piped()).spawn().unwrap();
    let lines: Vec<String> = BufReader::new(demo.stdout.take().unwrap()).lines().take(8).map(Result::unwrap).collect();
    let url = lines.last().and_then(|line| line.split(' ').find(|word| word.starts_with("http"))).unwrap_or_default();
    let health = command(folder.path(), &format!("health --url {url}")).output().unwrap();
    demo.kill().and_then(|()| demo.wait()).unwrap();
    assert!(
        lines[1..5].iter().zip([" live ", " attack "].repeat(2)).all(|(line, verdict)| line.contains(verdict)),
        "{lines:#?}"
    );
    assert_eq!(lines[6].rsplit(' ').next().unwrap().split('.').count(), 3, "a receipt is shown");
    assert!(lines[5].contains("holed print") && lines[5].contains(" attack "), "{lines:#?}");
    assert!(health.status.success() && folder.path().read_dir().unwrap().count() == 0);
}
