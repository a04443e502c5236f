//! Real stills, records and pairs. Each test prints the figures that `docs/performance.md` reports.

use std::collections::{BTreeMap, BTreeSet};

use irislive::capture::{Clip, Frame, Limits, Picture};
use irislive::eye::{Circle, Point, locate};
use irislive::internals::SecondEye;
use irislive::verify::inspect;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::common::{data, redraw, rng, run, run_json};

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
            let eye = locate(frame);
            let found = if part == "iris" {
                eye.and_then(|eye| Some(eye.iris?.circle()))
            } else {
                eye.map(|eye| eye.pupil.outline.circle())
            };
            let found = found.unwrap_or(Circle { x: 0.0, y: 0.0, r: 0.0 });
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
    for (name, least) in [
        ("itmo_inp as given", 0.95),
        ("itmo_inp shifted", 0.95),
        ("korde_headmount as given", 0.8),
        ("itmo_iris as given, radius", 0.9),
    ] {
        assert!(share(name) >= least, "{name}");
    }
}

#[test]
#[ignore = "needs the real data"]
fn a_persons_iris_keeps_its_size_whatever_the_lids_and_the_gaze() {
    let mut radii: BTreeMap<String, Vec<Option<f32>>> = BTreeMap::new();
    for row in rows("eyes/manifest.csv").into_iter().filter(|row| row["has_pupil"] == "yes") {
        let iris = inspect(&frame(&format!("eyes/{}", row["path"]))).iris;
        radii.entry(row["subject"].clone()).or_default().push(iris.map(|iris| iris.r));
    }
    let near_median = |radii: &Vec<Option<f32>>| {
        let mut found: Vec<f32> = radii.iter().flatten().copied().collect();
        found.sort_by(f32::total_cmp);
        let median = |found: &[f32]| (found[(found.len() - 1) / 2] + found[found.len() / 2]) / 2.0;
        found.iter().filter(|&radius| (radius / median(&found) - 1.0).abs() <= 0.1).count()
    };
    let (near, all) = (radii.values().map(near_median).sum::<usize>(), radii.values().flatten().count());
    let missing = radii.values().flatten().filter(|radius| radius.is_none()).count();
    println!("eyes: {near} of {all} irises within 10% of their subject's median; {missing} not found");
    assert!(100 * near >= 92 * all);
}

#[test]
#[ignore = "needs the real data, and ffmpeg"]
fn a_lid_lowers_the_usable_area_and_a_faint_limbus_is_found() {
    let clip = Clip::open(&data().join("clips/irissometry-light.mp4"), None, &Limits::default()).unwrap();
    let under_lid = inspect(&{ clip }.nth(101).unwrap().unwrap().picture.decode().unwrap()).quality.unwrap();
    assert!((70.0..92.0).contains(&under_lid.usable_iris_area), "{under_lid:?}");
    let faint = inspect(&frame("pairs/live-single.bmp"));
    assert!(faint.iris.is_some_and(|iris| (121.0..135.0).contains(&iris.r)), "{faint:?}");
    let [sharp, soft] = [inspect(&frame("pairs/live-a.tiff")).quality.unwrap(), under_lid];
    assert!(sharp.sharpness > soft.sharpness && sharp.pupil_boundary_circularity > 70.0, "{sharp:?}");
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

/// Every still in `folder`.
fn stills(folder: &str) -> Vec<Frame> {
    let names = data().join(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: BTreeSet<String> = names.filter(|name| !name.ends_with("csv")).collect();
    names.iter().map(|name| frame(&format!("{folder}/{name}"))).collect()
}

#[test]
#[ignore = "needs the real data"]
fn a_second_eye_is_noticed_however_unlike_the_first_and_no_single_eye_has_one() {
    let second_eye = |frame: &Frame| Some(SecondEye::search(frame, &locate(frame)?.iris?));
    let singles = ["eyes", "pairs", "stills/itmo_inp", "stills/itmo_iris", "stills/korde_headmount"].map(stills);
    let accused = singles.iter().flatten().filter(|still| second_eye(still) == Some(SecondEye::InView)).count();
    let eyes: Vec<&Frame> = singles[..2].iter().flatten().filter(|still| second_eye(still).is_some()).collect();
    let layout = |seed: u64| {
        let mut rng = rng(seed);
        let (own, other) = (*eyes.choose(&mut rng).unwrap(), *eyes.choose(&mut rng).unwrap());
        let (shrink, gain, lift) =
            (rng.random_range(1.0..2.0), rng.random_range(0.4..1.2), rng.random_range(0.0..60.0));
        let (left, top) = if rng.random() { (own.width(), 0) } else { (0, own.height()) };
        let (wide, high) = ((other.width() as f32 / shrink) as usize, (other.height() as f32 / shrink) as usize);
        let (width, height) = (own.width().max(left + wide), own.height().max(top + high));
        let pixel = |at: usize| match (at % width, at / width) {
            (x, y) if x < own.width() && y < own.height() => own.row(y)[x],
            (x, y) if (left..left + wide).contains(&x) && (top..top + high).contains(&y) => {
                let [x, y] = [x - left, y - top].map(|at| (at as f32 * shrink) as usize);
                (lift + gain * f32::from(other.row(y)[x])) as u8
            }
            _ => 128,
        };
        let mut pixels: Vec<u8> = (0..width * height).map(pixel).collect();
        if rng.random() {
            pixels.reverse();
        }
        second_eye(&Frame::new(width, height, pixels).unwrap())
    };
    let found: Vec<Option<SecondEye>> = (0..400).into_par_iter().map(layout).collect();
    let [noticed, missed] =
        [SecondEye::InView, SecondEye::Absent].map(|it| found.iter().filter(|&&one| one == Some(it)).count());
    let count = singles.iter().flatten().count();
    println!(
        "a second eye: noticed in {noticed} of 400 layouts, missed in {missed}; seen in {accused} of {count} single eyes"
    );
    assert!(noticed >= 380 && accused == 0);
}
