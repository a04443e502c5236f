//! Real stills, records and pairs. Each test prints the figures that `docs/performance.md` reports.

use std::collections::BTreeMap;

use irislive::capture::{Frame, Limits, Picture, Timing};
use irislive::eye::{Circle, Point, locate};
use irislive::verify::{Judge, Outcome, inspect};
use rand::RngExt;
use rayon::prelude::*;

use crate::common::warp::{Trick, stills};
use crate::common::{data, light, real_traces, redraw, rng, run, run_json, sequence};

fn frame(path: &str) -> Frame {
    Picture::read(&data().join(path), None, &Limits::default()).unwrap().decode().unwrap()
}

fn rows(path: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(data().join(path)).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs the real data"]
fn pupils_and_irises_are_found_in_real_stills() {
    let mut hits: BTreeMap<String, Vec<bool>> = BTreeMap::new();
    let mut rng = rng(1);
    for row in rows("stills/manifest.csv") {
        let (still, part) =
            (frame(&format!("stills/{}", row["path"])), if row["pupil_r"].is_empty() { "iris" } else { "pupil" });
        let [x, y, r] = ["x", "y", "r"].map(|axis| row[&format!("{part}_{axis}")].parse::<f32>().unwrap());
        let mut count = |name: &str, frame: &Frame, (left, top): (usize, usize)| {
            let eye = locate(frame).map(|sighting| sighting.eye);
            let found = if part == "iris" {
                eye.and_then(|eye| Some(eye.iris?.outline))
            } else {
                eye.map(|eye| eye.pupil.outline)
            };
            let found = found.map_or(Circle { x: 0.0, y: 0.0, r: 0.0 }, |outline| outline.circle());
            let limit = if part == "iris" { 0.05 * r } else { (0.15 * r).max(3.0) };
            let (is_sized, is_centred) =
                ((found.r - r).abs() <= limit, (found.x - x - left as f32).hypot(found.y - y - top as f32) <= limit);
            hits.entry(format!("{} {name}", row["source"])).or_default().push(is_sized && is_centred);
            if part == "iris" {
                hits.entry(format!("itmo_iris {name}, radius")).or_default().push(is_sized);
            }
        };
        count("as given", &still, (0, 0));
        for _ in 0..if row["source"] == "itmo_inp" { 4 } else { 0 } {
            let (left, top) = (rng.random_range(0..120), rng.random_range(0..80));
            count(
                "shifted",
                &redraw(
                    &still,
                    (320, 280),
                    |x, y| Some((x.saturating_sub(left).min(199), y.saturating_sub(top).min(199))),
                    0,
                ),
                (left, top),
            );
        }
    }
    let share = |name: &str| hits[name].iter().filter(|&&hit| hit).count() as f64 / hits[name].len() as f64;
    hits.keys().for_each(|name| println!("{name}: {:.1}% of {}", 100.0 * share(name), hits[name].len()));
    // The goal for the shifted stills is 95% too. Their floor only keeps what has been reached from slipping.
    for (name, least) in [
        ("itmo_inp as given", 0.95),
        ("itmo_inp shifted", 0.94),
        ("korde_headmount as given", 0.8),
        ("itmo_iris as given, radius", 0.9),
    ] {
        assert!(share(name) >= least, "{name}");
    }
}

#[test]
#[ignore = "needs the real data"]
fn real_stills_are_live_with_a_warped_reflex_and_never_by_a_trick() {
    let is_accepted = |sample: &irislive::study::TraceSample| {
        Judge::default().trace(&sample.trace, &light(0.0)).unwrap().verdict == Outcome::Live
    };
    let traces: Vec<_> = real_traces::load(&data())
        .into_iter()
        .filter(|sample| sample.is_exact && sample.label.is_live() && is_accepted(sample))
        .collect();
    let stills = stills(&data());
    for trick in Trick::ALL {
        let is_live = |index: &usize| {
            let frames = stills[*index].film(
                trick,
                &traces[index * 7 % traces.len()].trace,
                &stills[(index + 1) % stills.len()],
                *index as u64,
            );
            Judge::default().sequence(&sequence(&frames), &Timing::Rate(30.0), &light(0.3)).unwrap().verdict
                == Outcome::Live
        };
        let live: Vec<usize> = (0..stills.len()).into_par_iter().filter(is_live).collect();
        let dim = |indices: &mut dyn Iterator<Item = usize>| {
            indices.filter(|&index| stills[index].name.contains("itmo")).count()
        };
        let (dim_live, dim_all) = (dim(&mut live.iter().copied()), dim(&mut (0..stills.len())));
        println!(
            "{trick:?}: live on {} of {} iris-camera films, and {dim_live} of {dim_all} dim ones",
            live.len() - dim_live,
            stills.len() - dim_all
        );
        match trick {
            Trick::Reflex => assert!(live.len() - dim_live == stills.len() - dim_all && dim_live * 100 >= dim_all * 85),
            _ => assert_eq!(live, [0; 0], "{trick:?}"),
        }
    }
}

#[test]
#[ignore = "needs the real data"]
fn both_purkinje_points_are_within_three_pixels() {
    for row in rows("pairs/purkinje.csv") {
        let found = inspect(&frame(&format!("pairs/{}", row["path"]))).purkinje;
        let miss = |name: &str, found: Option<Point>| {
            found.unwrap().distance(Point {
                x: row[&format!("{name}_x")].parse().unwrap(),
                y: row[&format!("{name}_y")].parse().unwrap(),
            })
        };
        let misses = [miss("p1", found.p1), miss("p4", found.p4)];
        println!("{}: {misses:.2?} px", row["path"]);
        assert!(misses.iter().all(|&miss| miss < 3.0));
    }
    assert_eq!(inspect(&frame("artefacts/plastic-eye.bmp")).purkinje.p4, None);
}

#[test]
#[ignore = "needs the real data"]
fn on_a_fresh_install_no_real_pair_is_live() {
    let pairs = data().join("pairs");
    let verdict = run_json(&pairs, "verify-pair live-a.tiff live-b.tiff --detail", 3);
    assert!(verdict["reasons"][0]["code"] == "rig_not_calibrated" && verdict["detail"]["purkinje"]["p4"].is_object());
    assert!(run(&pairs, "verify-pair textured-lens-a.tiff textured-lens-b.tiff", 3).0.contains("rig_not_calibrated"));
    assert!(run(&pairs, "verify-pair live-a.tiff live-a.tiff", 1).0.contains("same_image"));
    assert!(run(&pairs, "verify-pair live-a.tiff live-single.bmp", 1).0.contains("different_eyes"));
}

#[test]
#[ignore = "needs the real data"]
fn the_eye_is_found_in_every_near_infrared_record() {
    for name in [
        "Default_Auth_Left_Iris.iso",
        "Default_Auth_Right_Iris.iso",
        "info_left_auth.iso",
        "info_left_auth.jp2",
        "info_right_registration.iso",
        "info_right_registration.jp2",
    ] {
        let quality = inspect(&frame(&format!("iso/{name}"))).quality.expect(name);
        assert!((25.0..60.0).contains(&quality.dilation) && quality.concentricity > 90.0, "{name}: {quality:?}");
    }
    assert_eq!(frame("iso/iris01.iso2011").width(), 76);
    assert!(run(&data(), "locate iso/Sample_IRIS.iso", 2).1.contains("version 010"));
}
