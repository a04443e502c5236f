//! Simulated traces, through the library and the command.

use std::sync::Arc;

use irislive::Reason;
use irislive::capture::{Flash, Trace};
use irislive::model::Model;
use irislive::rates::{Scope, Target};
use irislive::reflex::draw_flashes;
use irislive::simulate::{Behaviour, Recording};
use irislive::verify::{Judge, Options, Outcome, Stimulus, Verdict};
use serde_json::json;

use crate::common::damage::Damage;
use crate::common::{LIVE, judge, light, rng, run, run_json};

fn judge_trace(keep: impl Fn(f64) -> bool, on_s: f64) -> Verdict {
    let trace = Recording::new(Behaviour::Live, 1).trace().unwrap();
    let sizes = trace.measured().map(|(t_s, size)| keep(t_s).then_some(size));
    Judge::default().trace(&Trace::new(trace.t_s().to_vec(), sizes).unwrap(), &light(on_s)).unwrap()
}

/// The verdict on `size` as a function of the time since the light, sampled `rate` times a second.
fn judge_shape(rate: u32, size: impl Fn(f64) -> f64) -> Verdict {
    let t_s: Vec<f64> = (0..2 * rate).map(|at| f64::from(at) / f64::from(rate) - 0.5).collect();
    let sizes: Vec<_> = t_s.iter().map(|&t_s| Some(size(t_s) + 0.001 * (t_s * 917.0).sin())).collect();
    Judge::default().trace(&Trace::new(t_s, sizes).unwrap(), &light(0.0)).unwrap()
}

fn reflex(depth: f64, latency_s: f64) -> impl Fn(f64) -> f64 {
    move |t_s| 1.0 - depth * (1.0 - (-(t_s - latency_s).max(0.0) / 0.3).exp())
}

fn answering(seed: u64) -> Recording {
    let mut recording = Recording::new(Behaviour::Live, 1);
    (recording.flashes, recording.duration_s) = (draw_flashes(&mut rng(seed)), 6.0);
    recording
}

#[test]
fn a_clock_eighty_milliseconds_off_is_tolerated() {
    assert_eq!([0.42, 0.58].map(|on_s| judge_trace(|_| true, on_s).verdict), [Outcome::Live; 2]);
}

#[test]
fn a_gap_of_a_quarter_second_is_bridged_and_no_longer() {
    assert_eq!(judge_trace(|t_s| !(0.89..1.12).contains(&t_s), 0.5).reasons, []);
    assert_eq!(judge_trace(|t_s| !(0.79..1.12).contains(&t_s), 0.5).reasons, [Reason::Blink]);
}

#[test]
fn steps_and_dips_do_not_become_reflexes_by_hiding_in_gaps() {
    let shapes: [fn(f64) -> Option<f64>; 4] = [
        |t_s| (!(0.3..0.47).contains(&t_s)).then_some(if t_s < 0.3 { 1.0 } else { 0.7 }),
        |t_s| {
            (!(0.25..0.42).contains(&t_s) && !(0.5..0.67).contains(&t_s))
                .then_some(1.0 - 0.15 * f64::from(u8::from(t_s > 0.3) + u8::from(t_s > 0.6)))
        },
        |t_s| {
            (!(0.25..0.42).contains(&t_s)).then_some(1.0 - 0.15 * f64::from(u8::from(t_s > 0.3) + u8::from(t_s > 0.6)))
        },
        |t_s| (t_s < 0.94).then_some(1.0 - 0.3 * ((t_s - 0.25) / 0.4).clamp(0.0, 1.0)),
    ];
    for (index, shape) in shapes.into_iter().enumerate() {
        let t_s: Vec<f64> = (0..45).map(|at| f64::from(at) / 30.0).collect();
        let trace = Trace::new(t_s.clone(), t_s.into_iter().map(shape)).unwrap();
        assert_ne!(Judge::default().trace(&trace, &light(0.0)).unwrap().verdict, Outcome::Live, "shape {index}");
    }
}

#[test]
fn no_lead_in_is_needed_and_what_lies_outside_the_window_is_ignored() {
    assert_eq!(judge_trace(|t_s| t_s >= 0.5, 0.5).reasons, []);
    assert_eq!(judge_trace(|t_s| (0.19..1.71).contains(&t_s), 0.5).score, judge_trace(|_| true, 0.5).score);
}

#[test]
fn a_short_flash_is_enough() {
    let mut recording = Recording::new(Behaviour::Live, 6);
    recording.flashes = vec![Flash::new(0.5, Some(0.7)).unwrap()];
    for flash in [recording.flashes[0], Flash::at(0.5)] {
        let verdict = Judge::default().trace(&recording.trace().unwrap(), &Stimulus::Light(flash)).unwrap();
        assert_eq!(verdict.reasons, []);
    }
}

#[test]
fn a_reflex_that_is_weak_late_or_sparsely_sampled_is_a_retake_that_says_so() {
    assert_eq!(judge_shape(30, reflex(0.3, 0.25)).reasons, []);
    assert_eq!(judge_shape(30, reflex(0.07, 0.25)).reasons, [Reason::WeakReflex]);
    assert_eq!(judge_shape(30, reflex(0.3, 0.61)).reasons, [Reason::TimingUnclear]);
    assert_eq!(judge_shape(5, reflex(0.3, 0.25)).reasons, [Reason::FrameRateTooLow]);
    assert_eq!(judge_shape(30, |t_s| 1.0 + 0.1 * (t_s * t_s * 7919.0).sin()).reasons, [Reason::NoisyTrace]);
}

#[test]
fn a_pupil_that_only_widens_did_not_constrict() {
    for speed in [0.05, 0.15, 0.3] {
        let verdict = judge_shape(30, |t_s| 1.0 + speed * t_s);
        assert!(verdict.verdict != Outcome::Live && verdict.reflex().unwrap().0 < 0.02, "{speed}: {verdict:?}");
    }
}

#[test]
fn no_accident_makes_a_reflex_an_attack_and_no_damage_makes_a_print_live() {
    for seed in 0..12 {
        let verdict = |behaviour, damage: Damage| {
            let trace = damage.apply(&Recording::new(behaviour, seed).trace().unwrap(), &Flash::at(0.5), seed);
            Judge::default().trace(&trace, &light(0.5)).unwrap().verdict
        };
        for damage in Damage::ACCIDENTS {
            assert_ne!(verdict(Behaviour::Live, damage), Outcome::Attack, "{damage:?}, seed {seed}");
        }
        for damage in Damage::ACCIDENTS.into_iter().chain(Damage::FORGERIES) {
            assert_ne!(verdict(Behaviour::Print, damage), Outcome::Live, "{damage:?}, seed {seed}");
        }
    }
}

#[test]
fn each_verdict_carries_the_rates_of_its_own_kind_or_says_that_it_does_not() {
    let (recording, single) = (answering(0), Recording::new(Behaviour::Live, 1).trace().unwrap());
    let points = [
        Judge::default().trace(&single, &light(0.5)).unwrap(),
        Judge::default().trace_early(&single, &Flash::at(0.5)).unwrap(),
        Judge::default().trace(&recording.trace().unwrap(), &Stimulus::Challenge(recording.flashes)).unwrap(),
        judge(&LIVE),
    ]
    .map(|verdict| verdict.operating_point.unwrap());
    let scopes = points.each_ref().map(|point| point.scope.unwrap());
    assert_eq!(scopes, [Scope::Trace, Scope::Early, Scope::Challenge, Scope::Trace]);
    assert!(points[2].attacks.contains_key("replay") && points.iter().all(|point| point.retakes.is_some()));
    assert!(Model::reflex_default().operating_point(Target::Apcer(0.01)).unwrap().apcer.unwrap() <= 0.01);
}

#[test]
fn the_first_released_model_still_tells_a_reflex_from_a_print_through_the_fit() {
    let model = Model::from_json(include_bytes!("../fixtures/format-1/reflex-default.json")).unwrap();
    let judge = Judge::new(Arc::new(model), Target::Default, Options::default()).unwrap();
    let is_live = |behaviour, seed| {
        judge.trace(&Recording::new(behaviour, seed).trace().unwrap(), &light(0.5)).unwrap().verdict == Outcome::Live
    };
    let accepted = |behaviour| (0..20).filter(|&seed| is_live(behaviour, seed)).count();
    assert_eq!([Behaviour::Live, Behaviour::Print, Behaviour::Mistimed].map(accepted), [20, 0, 0]);
}

#[test]
fn a_challenge_is_judged_offline_from_its_file_or_from_a_manifest() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    let rows: String = answering(0).trace().unwrap().measured().map(|(t_s, size)| format!("{t_s},{size}\n")).collect();
    std::fs::write(here.join("eye.csv"), format!("t_s,size\n{rows}")).unwrap();
    let mut manifest = "path,subject,label,species,flashes\n".to_owned();
    for (seed, label) in [(0, "live,"), (1, "attack,replay")] {
        let flashes = answering(seed).flashes;
        std::fs::write(here.join(format!("{seed}.json")), json!({"flashes": flashes}).to_string()).unwrap();
        let lights: Vec<_> = flashes.iter().map(|flash| format!("{}:{}", flash.on_s, flash.off_s.unwrap())).collect();
        manifest += &format!("eye.csv,p{seed},{label},{}\n", lights.join(" "));
    }
    assert_eq!(run_json(here, "verify eye.csv --challenge 0.json --json", 0)["operating_point"]["scope"], "challenge");
    run(here, "verify eye.csv --challenge 1.json", 1);
    assert!(run(here, "verify eye.csv --challenge 0.json --light-on-s 1", 2).1.contains("--challenge"));
    std::fs::write(here.join("manifest.csv"), manifest).unwrap();
    let captures = &run_json(here, "evaluate manifest.csv --json", 0)["captures"];
    assert_eq!([&captures[0]["verdict"], &captures[1]["verdict"]], ["live", "attack"]);
}
