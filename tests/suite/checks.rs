//! `check`: it finds each reflex with no light time, and each of its checks fails only where it should.

use irislive::capture::{Clip, Flash, Frame, Limits, Timing, Trace};
use irislive::check::{self, Report};
use irislive::eye::Point;
use irislive::http::multipart::Form;
use irislive::pair::PairCapture;
use irislive::simulate::{Behaviour, Presentation, Recording, Shot, SimulatedPair, Subject};
use irislive::verify::Sequence;

use crate::common::compose::REAL_REFLEXES;
use crate::common::server::Server;
use crate::common::{LIVE, data, film, real_traces, redraw, rng, run, run_json, sequence};

fn failed(report: &Report) -> Vec<&'static str> {
    report.checks.iter().filter(|check| !check.ok).map(|check| check.name).collect()
}

fn checked(frames: &[Frame], light_s: Option<f64>) -> Report {
    check::sequence(&sequence(frames), &Timing::Rate(30.0), light_s.map(Flash::at)).unwrap()
}

fn painted(frame: &Frame, grey: impl Fn(usize, usize, u8) -> u8) -> Frame {
    let pixels = frame.pixels().iter().enumerate().map(|(at, &old)| grey(at % 640, at / 640, old));
    Frame::new(640, 480, pixels.collect::<Vec<_>>()).unwrap()
}

#[test]
fn a_good_capture_passes_and_shows_its_reflex_its_light_and_its_clock() {
    let report = checked(&LIVE, None);
    assert!(report.is_fit() && report.clock.is_none(), "{report:?}");
    std::assert_matches!(report.reflexes[..], [reflex] if (0.65..0.9).contains(&reflex.starts_s) && reflex.depth > 0.15);
    assert!(!serde_json::to_string(&report).unwrap().contains("live"));

    let brightened = |(index, frame)| painted(frame, |_, _, grey| if index < 15 { grey - grey / 5 } else { grey });
    let lit: Vec<Frame> = LIVE.iter().enumerate().map(brightened).collect();
    for (frames, error_s) in [(&lit[..], 0.02), (&LIVE[..], 0.1)] {
        assert!(checked(frames, Some(0.5)).is_fit());
        for late_s in [-0.35, 0.3] {
            let report = checked(frames, Some(0.5 + late_s));
            assert_eq!(failed(&report), ["clock"]);
            assert!((report.clock.unwrap().late_s - late_s).abs() < error_s);
        }
    }
}

#[test]
fn each_check_of_the_images_fails_on_a_capture_that_is_made_to_fail_it() {
    let recording = Recording::new(Behaviour::Live, 1);
    let pupil = recording.subject.truth(&recording.shot(0)).pupil;
    let iris_px = recording.subject.truth(&recording.shot(0)).iris.r;
    let each = |change: &dyn Fn(&Frame) -> Frame| LIVE.iter().map(change).collect::<Vec<_>>();
    let glare = Point { x: pupil.x + 0.55 * iris_px, y: pupil.y + 0.35 * iris_px };
    let in_glare = |x: usize, y: usize| Point { x: x as f32, y: y as f32 }.distance(glare) < 0.36 * iris_px;
    let cases = [
        ("eye_in_view", each(&|frame| painted(frame, |_, _, _| 90))),
        ("one_eye", each(&|frame| redraw(frame, (1280, 480), |x, y| Some((x % 640, y)), 0))),
        ("iris_size", each(&|frame| redraw(frame, (160, 120), |x, y| Some((4 * x, 4 * y)), 0))),
        ("iris_texture", film(&recording, |_, shot| Shot { noise_greys: 8.0, exposure: 0.2, blur_px: 2.0, ..shot })),
        ("focus", film(&recording, |_, shot| Shot { blur_px: 5.0, ..shot })),
        ("glare", each(&|frame| painted(frame, |x, y, grey| if in_glare(x, y) { 255 } else { grey }))),
        ("lids", film(&recording, |_, shot| Shot { closure: 0.4, ..shot })),
        ("repeated_frames", (0..LIVE.len()).map(|index| LIVE[index / 2 * 2].clone()).collect()),
        ("length", LIVE[..43].to_vec()),
        ("depth", vec![LIVE[0].clone(); 40]),
    ];
    let passed = cases.iter().map(|(name, frames)| (name, checked(frames, None)));
    let passed: Vec<_> =
        passed.filter(|(name, report)| !failed(report).contains(name)).map(|it| (it.0, it.1.checks)).collect();
    assert!(passed.is_empty(), "{passed:?}");
}

#[test]
fn each_check_of_a_trace_fails_alone_on_one_that_is_made_to_fail_it() {
    let good: Vec<(f64, f64)> = Recording::new(Behaviour::Live, 1).trace().unwrap().measured().collect();
    let failed_by = |change: &dyn Fn(usize) -> Option<f64>| {
        let (t_s, sizes): (Vec<f64>, Vec<_>) =
            (0..good.len()).filter_map(|at| Some((good[at].0, Some(change(at)?)))).unzip();
        failed(&check::trace(&Trace::new(t_s, sizes).unwrap(), None).unwrap())
    };
    assert_eq!(failed_by(&|at| Some(good[at].1)), [""; 0]);
    assert_eq!(failed_by(&|at| Some(good[at].1 + 2.0 * good[0].1)), ["depth"]);
    assert_eq!(failed_by(&|at| (at % 7 > 0).then_some(good[at].1)), ["dropped_frames"]);
    assert_eq!(failed_by(&|at| Some(good[at / 2 * 2].1)), ["repeated_frames"]);
    assert!(failed_by(&|at| (at % 5 == 0).then_some(good[at].1)).contains(&"frame_rate"));
}

#[test]
fn a_check_agrees_with_the_verdict_on_which_reflex_counts_and_how_much_must_be_recorded() {
    let fall = |t_s: f64, depth: f64| 1.0 - depth * (1.0 - (-(t_s - 0.25).max(0.0).powi(2) / 0.09).exp());
    let check = |frames: std::ops::Range<u32>, size: &dyn Fn(u32, f64) -> Option<f64>| {
        let t_s: Vec<f64> = frames.clone().map(|index| f64::from(index) / 60.0).collect();
        let sizes: Vec<_> = frames.zip(&t_s).map(|(index, &t_s)| size(index, t_s)).collect();
        check::trace(&Trace::new(t_s, sizes).unwrap(), Some(Flash::at(1.0)))
    };
    let once = |_, t_s: f64| Some(4.0 * fall(t_s - 1.0, 0.25));
    assert_eq!(failed(&check(0..133, &once).unwrap()), [""; 0]);
    assert_eq!(failed(&check(0..128, &once).unwrap()), ["length"]);
    assert_eq!(failed(&check(65..200, &once).unwrap()), ["length"]);
    let twice = check(0..240, &|_, t_s| Some(4.0 * fall(t_s - 1.0, 0.2) * fall(t_s - 1.95, 0.3))).unwrap();
    assert!(twice.reflexes.len() == 2 && twice.clock.as_ref().unwrap().late_s.abs() < 0.1, "{twice:?}");
    let seldom = check(0..200, &|index, t_s| once(index, t_s).filter(|_| index % 10 == 0)).unwrap();
    assert!(failed(&seldom).contains(&"frame_rate"));
    assert_eq!(failed(&check(0..200, &|_, _| None).unwrap()), ["eye_in_view"]);
}

#[test]
fn a_pair_is_checked_for_its_lamps_and_both_purkinje_images() {
    let subject = Subject::new(Presentation::Bare, 20);
    let with_pupil = |dilation: f32, lamps_mm: [f32; 2], blur_px: f32| {
        let shot = |x: f32| Shot { lamp_mm: Point { x, y: 12.0 }, blur_px, dilation, ..Shot::of(&subject) };
        let [center, side] = lamps_mm.map(|x| subject.render(&shot(x), &mut rng(x as u64)));
        failed(&check::pair(&PairCapture::new(center, side).unwrap()).unwrap())
    };
    let lit_from = |lamps_mm, blur_px| with_pupil(subject.resting_dilation, lamps_mm, blur_px);
    assert_eq!(lit_from([15.0, 90.0], 0.9), [""; 0]);
    assert!(lit_from([15.0, 30.0], 0.9).contains(&"side_lamp"));
    assert!(lit_from([130.0, 15.0], 0.9).contains(&"center_lamp"));
    assert!(lit_from([15.0, 90.0], 5.0).contains(&"focus"), "{:?}", lit_from([15.0, 90.0], 5.0));
    // The iris of a narrow pupil hides the lens's reflection of a lamp that is far to the side.
    assert!(with_pupil(0.22, [15.0, 330.0], 0.9).contains(&"fourth_purkinje"));
    let [center, side] = [0, 1].map(|at| {
        let frame = SimulatedPair::new(Subject::new(Presentation::Bare, 20), 20).frame(at);
        painted(&frame, |_, _, grey| grey.min(110))
    });
    let report = check::pair(&PairCapture::new(center, side).unwrap()).unwrap();
    assert!(failed(&report).contains(&"first_purkinje"), "{report:?}");
}

#[test]
fn the_command_and_the_call_agree_and_the_call_is_the_admins_where_keys_are_set() {
    let (folder, server) = (tempfile::tempdir().unwrap(), Server::start("--api-key one --admin-key boss"));
    let samples = Recording::new(Behaviour::Live, 1).trace().unwrap();
    let table =
        samples.measured().fold("ms,mm\n".to_owned(), |table, (t_s, size)| table + &format!("{},{size}\n", 1e3 * t_s));
    let clip = crate::common::y4m(&LIVE, "Cmono", <[u8]>::to_vec);
    let of_table = [("time_column", "ms"), ("size_column", "mm"), ("time_unit", "ms"), ("light_on_s", "0.5")];
    for (file, fields, status) in
        [(table.into_bytes(), &of_table[..], 0), (clip, &[("light_on_s", "0.1"), ("fps", "30")], 1)]
    {
        std::fs::write(folder.path().join("capture"), &file).unwrap();
        let flags: String =
            fields.iter().map(|(name, value)| format!(" --{} {value}", name.replace('_', "-"))).collect();
        let send = |key: &str| {
            let mut form = Form::default();
            fields.iter().for_each(|(name, value)| _ = form.add(name, *value));
            server.with_key(key).form("check", form.add("clip", &file))
        };
        assert_eq!(send("boss").json, run_json(folder.path(), &format!("check capture --json{flags}"), status));
        assert_eq!(send("one").problem(), (403, "forbidden"));
        assert!(run(folder.path(), &format!("check capture{flags}"), status).0.starts_with("The pupil shrank"));
    }
}

#[test]
#[ignore = "needs the real data, and ffmpeg"]
fn every_real_reflex_in_a_clip_is_found_and_only_true_faults_are_named() {
    for (name, fps, lights_s) in REAL_REFLEXES {
        let (clip, timing) = (Clip::open(&data().join(name), None, &Limits::default()).unwrap(), Timing::Rate(fps));
        let frames = Sequence::read(clip, &timing, f64::INFINITY).unwrap();
        let found = check::sequence(&frames, &timing, None).unwrap();
        println!("{name}: {:.2?}, {:.2?}", found.reflexes, found.lights);
        for &on_s in lights_s {
            assert!(
                found.reflexes.iter().any(|reflex| (0.1..=0.5).contains(&(reflex.starts_s - on_s))),
                "{name}: {on_s}"
            );
            // The frames of this one are doubled.
            let expected: &[&str] = if name.contains("meye") { &["repeated_frames"] } else { &[] };
            assert_eq!(failed(&check::sequence(&frames, &timing, Some(Flash::at(on_s))).unwrap()), expected, "{name}");
        }
    }
}

#[test]
#[ignore = "needs the real data, and ffmpeg"]
fn a_clump_of_lashes_in_a_blink_is_not_taken_for_another_eye() {
    let clip = Clip::open(&data().join("hard-clips/vedb.avi"), None, &Limits::default()).unwrap();
    let frames = Sequence::read(clip, &Timing::Container, f64::INFINITY).unwrap();
    assert!(!failed(&check::sequence(&frames, &Timing::Container, None).unwrap()).contains(&"one_eye"));
}

#[test]
#[ignore = "needs the real data"]
fn nearly_every_deep_real_reflex_in_a_trace_is_found() {
    let windows = real_traces::all_windows(&data());
    let deep = windows.iter().filter(|it| it.label.is_live() && it.is_exact && real_traces::depth(it) >= 0.15);
    let is_found = |it: &&irislive::study::TraceSample| {
        let reflexes = check::trace(&it.trace, None).unwrap().reflexes;
        reflexes.iter().any(|reflex| (0.1..=0.5).contains(&(reflex.starts_s - it.flash.on_s)))
    };
    let mut faults = std::collections::BTreeMap::<_, u32>::new();
    deep.clone()
        .flat_map(|it| failed(&check::trace(&it.trace, None).unwrap()))
        .for_each(|name| *faults.entry(name).or_default() += 1);
    let (found, count) = (deep.clone().filter(is_found).count(), deep.count());
    println!("check finds {found} of {count} exactly timed reflexes at least 15% deep; failed checks: {faults:?}");
    assert!(found as f64 >= 0.97 * count as f64);
}
