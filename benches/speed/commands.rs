//! Every command that `formats` leaves out, from its start to its exit, on a small and a large simulated input.

use std::fmt::Write;
use std::path::Path;

use irislive::simulate::{Behaviour, Recording};
use rand::{RngExt, SeedableRng};

use crate::binary::{self, Server};
use crate::{enlarged, micros, simulated_frames};

pub fn run() {
    let (folder, service) = (tempfile::tempdir().unwrap(), Server::serve(""));
    let here = folder.path();
    write_inputs(here);
    let health = format!("health --url {}", service.url);
    let quick = [
        "--version",
        "verify short.json",
        "verify long.json",
        "verify film --fps 30 --light-on-s 0.5 --report report.html",
        "verify-pair pair/center.pgm pair/side.pgm --model simulated-rig",
        "check short.json",
        "check long.json",
        "check film --fps 30",
        "check pair/center.pgm pair/side.pgm",
        "verify export.csv --light-on-s 0.5 --time-column clock --size-column mm --time-unit us --rows eye=left",
        "check export.csv --time-column clock --size-column mm --time-unit us --rows eye=left",
        "locate small.pgm",
        "locate large.pgm",
        "track film",
        "rates few.csv",
        "rates many.csv",
        "models list --database sqlite://registry.sqlite",
        "models export reflex-default --database sqlite://registry.sqlite",
        "simulate trace",
        &health,
    ];
    for arguments in quick {
        println!("{:9.1} ms  {arguments}", micros(|| binary::run(here, arguments)) / 1e3);
    }
    let slow = [
        "simulate sequences sequences --subjects 12 --format pgm",
        "evaluate sequences/manifest.csv --report report.html",
        "train sequences/manifest.csv --name reflex --out reflex.json",
        "evaluate sequences/manifest.csv --compare reflex-default --model model.json",
        "simulate pairs pairs --subjects 10 --format pgm",
        "evaluate pairs/manifest.csv --model simulated-rig --experiment",
        "train pairs/manifest.csv --name pair --out pair.json",
    ];
    for arguments in slow {
        let started = std::time::Instant::now();
        binary::run(here, arguments);
        println!("{:9.1} ms  {arguments}", started.elapsed().as_secs_f64() * 1e3);
    }
}

fn write_inputs(folder: &Path) {
    let save = |name: &str, content: Vec<u8>| std::fs::write(folder.join(name), content).unwrap();
    save("short.json", binary::run(folder, "simulate trace"));
    save("long.json", binary::run(folder, "simulate trace --fps 1000 --duration-s 10"));
    binary::run(folder, "simulate sequence film --duration-s 3 --format pgm");
    binary::run(folder, "simulate pair pair --format pgm");
    save("model.json", include_bytes!("../../tests/fixtures/format-1/reflex.json").into());
    binary::run(folder, "models import model.json --database sqlite://registry.sqlite");
    let frame = &simulated_frames()[0];
    save("small.pgm", frame.to_pgm());
    save("large.pgm", enlarged(frame, 6).to_pgm());
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    // Ten minutes of both eyes at 200 samples a second, with a reflex every five seconds.
    let (mut export, mut recording) = ("clock,eye,mm\n".to_owned(), Recording::new(Behaviour::Live, 11));
    (recording.fps, recording.duration_s, recording.flashes[0].off_s) = (200.0, 5.0, Some(0.75));
    for (start_s, trace) in
        std::iter::repeat_n(recording.trace().unwrap(), 120).enumerate().map(|(at, it)| (5.0 * at as f64, it))
    {
        for (micros, size) in trace.measured().map(|(t_s, size)| (1e6 * (start_s + t_s), size)) {
            writeln!(export, "{micros:.0},left,{size:.5}\n{micros:.0},right,{size:.5}").unwrap();
        }
    }
    save("export.csv", export.into_bytes());
    for (name, rows) in [("few.csv", 1000), ("many.csv", 1_000_000)] {
        let mut file = "claimed_id,is_bonafide,attack_type,score\n".to_owned();
        for row in 0..rows {
            let (class, least) = if row % 2 == 0 { ("True,", 0.0) } else { ("False,print", -0.9) };
            writeln!(file, "p{},{class},{}", row / 20, least + rng.random::<f64>()).unwrap();
        }
        save(name, file.into_bytes());
    }
}
