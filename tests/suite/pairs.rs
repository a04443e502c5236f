//! Simulated pairs, and both methods together.

use irislive::Reason;
use irislive::capture::Frame;
use irislive::eye::Point;
use irislive::model::{Model, SIMULATED_RIG, built_in};
use irislive::pair::PairCapture;
use irislive::rates::{Scope, Target};
use irislive::simulate::{Behaviour, Presentation, Recording, Shot, SimulatedPair, Subject, pair_data_set};
use irislive::study::{Label, PairSample, Training};
use irislive::verify::{Detail, Judge, Options, Outcome, Verdict, combine, inspect, judge_pair};
use rayon::prelude::*;

use crate::common::{LIVE, film, judge, rng};

static DETAIL: std::sync::LazyLock<Options> = std::sync::LazyLock::new(|| Options::new(true, None).unwrap());
const SIDE_LAMP_MM: Point = Point { x: 90.0, y: 12.0 };

fn rig() -> Judge {
    Judge::new(built_in(SIMULATED_RIG).unwrap(), Target::Default, *DETAIL).unwrap()
}

fn on_rig(capture: &PairCapture) -> Verdict {
    judge_pair(Some(&rig()), capture, *DETAIL).unwrap()
}

fn visit(presentation: Presentation, seed: u64) -> SimulatedPair {
    SimulatedPair::new(Subject::new(presentation, seed), seed)
}

fn two(centre: Frame, side: Frame) -> PairCapture {
    PairCapture::new(centre, side).unwrap()
}

fn shot_pair(subject: &Subject, shot: Shot) -> PairCapture {
    two(subject.render(&shot, &mut rng(1)), subject.render(&Shot { lamp_mm: SIDE_LAMP_MM, ..shot }, &mut rng(2)))
}

fn uncalibrated(capture: &PairCapture) -> Vec<Reason> {
    judge_pair(None, capture, *DETAIL).unwrap().reasons
}

#[test]
fn purkinje_points_are_found_to_within_a_pixel() {
    for seed in 0..6 {
        let pair = visit(Presentation::Bare, seed);
        let (truth, found) = (pair.truth(1), inspect(&pair.frame(1)).purkinje);
        for (truth, found) in [(truth.p1, found.p1), (truth.p4, found.p4)] {
            assert!(truth.unwrap().distance(found.unwrap()) < 0.7, "{truth:?} {found:?}");
        }
    }
}

#[test]
fn another_lamps_glint_or_glare_in_the_pupil_is_no_fourth_purkinje_image() {
    let (moulded, live) = (visit(Presentation::SiliconeEye, 1), visit(Presentation::Bare, 1));
    let (pupil, p4) = (live.truth(1).pupil, live.truth(1).p4.unwrap());
    let with_spot = |frame: Frame, centre: Point, radius: f32, peak: f32| {
        let shine = |(at, &grey): (usize, &u8)| {
            let reach = centre.distance(Point { x: (at % 640) as f32, y: (at / 640) as f32 }) / radius;
            (f32::from(grey) + peak * (-0.5 * reach * reach).exp()) as u8
        };
        inspect(&Frame::new(640, 480, frame.pixels().iter().enumerate().map(shine).collect::<Vec<_>>()).unwrap())
            .purkinje
    };
    for (radius, peak) in [(2.0, 900.0), (1.5, 190.0), (7.0, 70.0)] {
        assert_eq!(with_spot(moulded.frame(1), p4, radius, peak).p4, None, "{radius} px, {peak} greys");
    }
    let found = with_spot(live.frame(1), Point { x: p4.x, y: p4.y + 0.4 * pupil.r }, 1.5, 190.0);
    assert!(found.p4.is_some_and(|found| found.distance(p4) < 1.0), "{found:?}");
}

#[test]
fn without_a_model_a_good_pair_is_undetermined_and_still_measured() {
    let verdict = judge_pair(None, &visit(Presentation::Bare, 1).two_frames(), *DETAIL).unwrap();
    assert_eq!((verdict.verdict, verdict.reasons), (Outcome::Undetermined, vec![Reason::RigNotCalibrated]));
    std::assert_matches!(verdict.detail, Some(Detail::Pair(detail)) if detail.features["purkinje_distance_px"] > 10.0);
}

#[test]
fn physics_rules_out_what_needs_no_training() {
    let (one, other) = (visit(Presentation::Bare, 1), visit(Presentation::Bare, 2));
    assert_eq!(uncalibrated(&two(one.frame(0), one.frame(0))), [Reason::SameImage]);
    assert_eq!(
        uncalibrated(&two(one.frame(0), one.frame(0).map(&std::array::from_fn(|grey| (grey * 9 / 10) as u8)))),
        [Reason::GlintDidNotMove]
    );
    assert_eq!(uncalibrated(&visit(Presentation::Photograph, 1).two_frames()), [Reason::GlintDidNotMove]);
    assert_eq!(uncalibrated(&two(one.frame(0), other.frame(1))), [Reason::DifferentEyes]);
    let matt = |frame: Frame| frame.map(&std::array::from_fn(|grey| grey.min(125) as u8));
    assert_eq!(uncalibrated(&two(matt(one.frame(0)), matt(one.frame(1)))), [Reason::NoGlint]);
}

#[test]
fn blur_and_glare_are_undetermined_and_not_attacks() {
    let (bare, glasses) = (Subject::new(Presentation::Bare, 1), Subject::new(Presentation::Glasses, 1));
    for blur_px in [4.5, 8.0] {
        assert_eq!(
            on_rig(&shot_pair(&bare, Shot { blur_px, ..Shot::of(&bare) })).reasons,
            [Reason::Blurred],
            "{blur_px}"
        );
    }
    let glaring = shot_pair(&glasses, Shot { glasses_rad: Point { x: 0.12, y: 0.02 }, ..Shot::of(&glasses) });
    assert_eq!(on_rig(&glaring).verdict, Outcome::Undetermined);
    let clear = shot_pair(&glasses, Shot::of(&glasses));
    let clear: Vec<_> = clear.pictures().cloned().collect();
    let verdict = on_rig(&glaring.with_second_pair(clear[0].clone(), clear[1].clone()).unwrap());
    assert_eq!((verdict.verdict, verdict.best_frames[0].index), (Outcome::Live, 2));
}

#[test]
fn the_z_ir_spot_gives_the_distance() {
    for seed in 0..3 {
        let pair = visit(Presentation::Bare, seed);
        let Some(Detail::Pair(detail)) = on_rig(&pair.six_frames()).detail else { panic!("no detail") };
        assert!((detail.features["distance_mm"] / pair.distance_mm() - 1.0).abs() < 0.015, "{:?}", detail.features);
    }
}

#[test]
fn the_simulated_rig_accepts_most_new_people_and_no_artefact() {
    let visits = pair_data_set(12, 7).into_par_iter().step_by(3);
    let verdicts: Vec<_> =
        visits.map(|(_, presentation, pair)| (presentation.is_live(), on_rig(&pair.two_frames()).verdict)).collect();
    let count = |wanted| verdicts.iter().filter(|&&found| found == wanted).count();
    assert_eq!(count((false, Outcome::Live)), 0);
    assert!(count((true, Outcome::Live)) >= 30, "{verdicts:?}");
}

/// A model calibrated on simulated live pairs alone.
pub fn live_only_model(name: &str) -> Model {
    let live = pair_data_set(6, 9).into_par_iter().filter(|(_, presentation, _)| presentation.is_live());
    let measure = |(subject, _, pair): (String, _, SimulatedPair)| {
        PairSample::measure(
            &Label { name: subject.clone(), subject, species: None, source: Some("simulated".into()) },
            &pair.two_frames(),
        )
        .unwrap()
        .ok()
    };
    Training { name: name.into(), ..Training::default() }
        .pair(&live.filter_map(measure).collect::<Vec<_>>(), &[])
        .model
        .unwrap()
}

#[test]
fn live_pairs_alone_calibrate_a_rig_whose_apcer_is_unknown() {
    let model = std::sync::Arc::new(live_only_model("own-rig"));
    assert!(model.default_point().apcer.is_none() && model.default_point().npcer <= 0.05);
    assert!(model.operating_point(Target::Apcer(0.05)).unwrap_err().message.contains("unknown"));
    let judge = Judge::new(model, Target::Default, *DETAIL).unwrap();
    let verdict =
        |presentation| judge_pair(Some(&judge), &visit(presentation, 1).two_frames(), *DETAIL).unwrap().verdict;
    assert_eq!([Presentation::Bare, Presentation::SiliconeEye].map(verdict), [Outcome::Live, Outcome::Attack]);
}

#[test]
fn the_combined_verdict_is_live_only_where_both_methods_are() {
    let both = |presentation| {
        let mut recording = Recording::new(Behaviour::Live, 1);
        recording.subject = Subject::new(presentation, 1);
        let verdict = combine(judge(&film(&recording, |_, shot| shot)), on_rig(&visit(presentation, 1).two_frames()));
        [verdict.verdict, verdict.sequence.unwrap().verdict, verdict.pair.unwrap().verdict]
    };
    assert_eq!(both(Presentation::Bare), [Outcome::Live; 3]);
    assert_eq!(both(Presentation::PatternedLens), [Outcome::Attack; 3]);
    assert_eq!(both(Presentation::SiliconeEye)[..2], [Outcome::Attack; 2]);
}

#[test]
fn a_distance_that_the_irises_size_contradicts_is_unknown() {
    let capture = visit(Presentation::Bare, 1).two_frames().with_distance_mm(900.0).unwrap();
    assert_eq!(on_rig(&capture).reasons, [Reason::DistanceUnknown]);
}

#[test]
fn a_combined_verdict_needs_one_eye_in_both_and_a_calibrated_rig() {
    let verdict = combine(judge(&LIVE), on_rig(&visit(Presentation::Bare, 2).two_frames()));
    assert_eq!(verdict.operating_point.as_ref().unwrap().scope, Some(Scope::Combined));
    assert_eq!(
        (verdict.reasons, verdict.best_frames, verdict.sequence.unwrap().best_frames),
        (vec![Reason::DifferentEyes], vec![], vec![])
    );
    let verdict = combine(judge(&LIVE), judge_pair(None, &visit(Presentation::Bare, 1).two_frames(), *DETAIL).unwrap());
    assert_eq!((verdict.verdict, verdict.reasons), (Outcome::Undetermined, vec![Reason::RigNotCalibrated]));
}
