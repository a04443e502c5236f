//! The project's side of every speed figure: `cargo bench`, or `cargo bench -- library` for one part of it.
//!
//! Real inputs are added where `IRISLIVE_DATA`, or `../shared/data`, exists. `docs/performance.md` has the results.

mod binary;
mod commands;
mod contention;
#[expect(dead_code, unused_imports, unused_macros, reason = "the tests use the rest")]
#[path = "../../tests/suite/service/databases.rs"]
mod databases;
mod formats;
#[expect(dead_code, reason = "only the tests name the bodies")]
#[path = "../../tests/suite/service/hostile.rs"]
mod hostile;
mod library;
mod records;
mod routes;
mod service;

use std::path::PathBuf;
use std::time::Instant;

use irislive::capture::Frame;
use irislive::simulate::{Behaviour, Recording};
use rayon::prelude::*;

/// As in the binary, so that the handlers that only drain an upload are measured on equal terms.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts: [(&str, fn()); 9] = [
        ("library", library::run),
        ("training", library::training),
        ("service", service::run),
        ("overload", service::overload),
        ("contention", contention::run),
        ("records", records::run),
        ("formats", formats::run),
        ("routes", routes::run),
        ("commands", commands::run),
    ];
    match asked.first().map(String::as_str) {
        Some(service::DRAIN) => service::drain(),
        only => parts.into_iter().filter(|(name, _)| only.is_none_or(|only| only == *name)).for_each(|(_, run)| run()),
    }
}

fn data() -> Option<PathBuf> {
    Some(std::env::var_os("IRISLIVE_DATA").map_or("../shared/data".into(), PathBuf::from)).filter(|path| path.is_dir())
}

/// Three seconds of a simulated live eye, with the light at 0.5 s.
fn simulated_frames() -> Vec<Frame> {
    let recording = Recording::new(Behaviour::Live, 11);
    (0..90).into_par_iter().map(|index| recording.frame(index)).collect()
}

/// `frame` with each pixel repeated `times` across and down.
fn enlarged(frame: &Frame, times: usize) -> Frame {
    let (width, height) = (times * frame.width(), times * frame.height());
    let pixels = (0..width * height).map(|at| frame.row(at / width / times)[at % width / times]);
    Frame::new(width, height, pixels.collect::<Vec<_>>()).unwrap()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median time of `work` over several runs, in microseconds.
fn micros<T>(mut work: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let started = Instant::now();
        std::hint::black_box(work());
        started.elapsed().as_secs_f64() * 1e6
    };
    median((0..9).map(time).collect())
}

/// The median of our figure, and of its ratio to the floor's, over turns that alternate so that both meet the same noise.
fn against(ours: impl Fn() -> f64, floor: impl Fn() -> f64) -> (f64, f64) {
    let (times, ratios) = (0..5).map(|_| ours()).map(|time| (time, time / floor())).unzip();
    (median(times), median(ratios))
}
