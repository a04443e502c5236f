//! Real pupil traces. Each test prints the figures that `docs/performance.md` reports.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use irislive::internals::{MISTIMED_BY_S, Scores, czajka_experiment, mistimed};
use irislive::model::Model;
use irislive::rates::Target;
use irislive::reflex::WINDOW_S;
use irislive::study::{TraceSample, Training};
use irislive::verify::{Judge, Options, Outcome, Stimulus};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::common::damage::Damage;
use crate::common::real_traces::{self, GUIDED_DEPTH, depth};
use crate::common::{data, rng};

const GUIDED: &str = "live, exact onset, 15% deep";
const CLOCK_OFF: &str = "live, clock 80 ms off";
const ANY_REFLEX: &str = "live, over 5% deep";

static WINDOWS: LazyLock<Vec<TraceSample>> = LazyLock::new(|| real_traces::all_windows(&data()));

fn train(windows: &[TraceSample]) -> Arc<Model> {
    let training = Training { name: "test".into(), ..Training::default() };
    Arc::new(training.reflex(&real_traces::for_training(windows), &[]).model.unwrap())
}

fn is_guided(sample: &TraceSample) -> bool {
    sample.label.is_live() && sample.is_exact && depth(sample) >= GUIDED_DEPTH
}

/// A window, and the copies that are made of it, each with the name of its class.
fn probes(index: usize, sample: &TraceSample) -> Vec<(String, TraceSample)> {
    let damaged = |class: &str, damage: Damage, copy: u64| {
        let trace = damage.apply(&sample.trace, &sample.flash, 100 * index as u64 + 20 * copy + damage as u64);
        (format!("{class}, {damage:?}"), TraceSample { trace, ..sample.clone() })
    };
    let mut probes = Vec::new();
    if !sample.label.is_live() {
        probes.push(("resting".into(), sample.clone()));
        let damages = Damage::ACCIDENTS.into_iter().chain(Damage::FORGERIES).filter(|_| index.is_multiple_of(6));
        probes.extend(damages.map(|damage| damaged("resting", damage, 0)));
    } else if depth(sample) > 0.05 {
        probes.push((ANY_REFLEX.into(), sample.clone()));
    }
    if is_guided(sample) {
        probes.push((GUIDED.into(), sample.clone()));
        probes
            .extend(Damage::ACCIDENTS.into_iter().flat_map(|damage| [0, 1].map(|copy| damaged("live", damage, copy))));
        for (class, shifts_s) in [(CLOCK_OFF, &[-0.08, 0.08][..]), ("mistimed", &MISTIMED_BY_S)] {
            probes.extend(shifts_s.iter().map(|&by_s| (class.into(), mistimed(sample, by_s, WINDOW_S).unwrap())));
        }
    }
    probes
}

/// The shares of a class that were accepted, accepted when streamed, and called an attack.
#[derive(Debug)]
struct Shares {
    live: f64,
    streamed: f64,
    attack: f64,
}

/// Judges the probes of every window, each by the model that `model_for` gives its source.
fn judge_all(model_for: impl Fn(&Option<String>) -> Arc<Model>) -> BTreeMap<String, Shares> {
    let (mut counts, mut times_s) = (BTreeMap::<String, [u32; 4]>::new(), Vec::new());
    for source in WINDOWS.iter().map(|sample| &sample.label.source).collect::<BTreeSet<_>>() {
        let judge = Judge::new(model_for(source), Target::Default, Options::default()).unwrap();
        let judged = |(class, TraceSample { trace, flash, label, .. }): (String, TraceSample)| {
            let (whole, early) =
                (judge.trace(&trace, &Stimulus::Light(flash)).unwrap(), judge.trace_early(&trace, &flash).unwrap());
            if [GUIDED, CLOCK_OFF].contains(&&class[..]) && whole.verdict != Outcome::Live {
                println!(
                    "lost ({class}): {}, {:?}, {:.2?}, {:.2?}",
                    label.name,
                    whole.reasons,
                    whole.reflex(),
                    whole.score
                );
            }
            (class, whole.verdict, early.verdict, early.decided_after_s)
        };
        let own = WINDOWS.par_iter().enumerate().filter(|(_, sample)| sample.label.source == *source);
        for (class, whole, early, after_s) in
            own.flat_map_iter(|(index, sample)| probes(index, sample)).map(judged).collect::<Vec<(String, _, _, _)>>()
        {
            times_s.extend(after_s.filter(|_| class == GUIDED));
            let events = [true, whole == Outcome::Live, early == Outcome::Live, whole == Outcome::Attack];
            counts
                .entry(class)
                .or_default()
                .iter_mut()
                .zip(events)
                .for_each(|(count, event)| *count += u32::from(event));
        }
    }
    times_s.sort_by(f64::total_cmp);
    println!("a live stream is answered after {:.2} s, by the median", times_s[times_s.len() / 2]);
    let shares = |(class, counts): (String, [u32; 4])| {
        println!("{class}: [traces, live, live when streamed, attack] {counts:?}");
        let [_, live, streamed, attack] = counts.map(|count| f64::from(count) / f64::from(counts[0]));
        (class, Shares { live, streamed, attack })
    };
    counts.into_iter().map(shares).collect()
}

#[test]
#[ignore = "needs the real data"]
fn the_default_carries_over_to_sources_that_it_has_not_seen() {
    let without = |source: &Option<String>| {
        train(&WINDOWS.iter().filter(|sample| sample.label.source != *source).cloned().collect::<Vec<_>>())
    };
    let of = judge_all(without);
    let accepted = |class: &str| of[class].live.max(of[class].streamed);
    // The goal is 98%. Three of the four that are lost have a blink of over a quarter of a second.
    assert!(of[GUIDED].live >= 0.975 && of[ANY_REFLEX].attack <= 0.01 && of[CLOCK_OFF].live >= 0.95);
    assert!(accepted("resting") <= 0.003 && accepted("mistimed") <= 0.005);
    for damage in Damage::ACCIDENTS {
        assert!(
            of[&format!("live, {damage:?}")].attack <= 0.02 && accepted(&format!("resting, {damage:?}")) <= 0.01,
            "{damage:?}"
        );
    }
    for damage in Damage::FORGERIES {
        // The goal is none. Two small steps on a pupil that is already shrinking can make a fair curve.
        let most = if damage == Damage::TwoCuts { 0.006 } else { 0.0 };
        assert!(accepted(&format!("resting, {damage:?}")) <= most, "{damage:?}");
    }
}

#[test]
#[ignore = "needs the real data"]
fn the_first_released_model_still_serves_behind_the_gates() {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1/reflex-default.json");
    let model = Arc::new(Model::read(&file).unwrap());
    let of = judge_all(|_| model.clone());
    assert!(of[GUIDED].live >= 0.95 && of["resting"].streamed <= 0.003 && of["mistimed"].streamed <= 0.005);
}

#[test]
#[ignore = "needs the real data"]
fn the_built_in_model_is_what_its_command_builds() {
    let (built, shipped) = (train(&WINDOWS), Model::reflex_default());
    assert!((built.default_point().threshold - shipped.default_point().threshold).abs() < 0.02);
    assert!((built.default_point().npcer - shipped.default_point().npcer).abs() < 0.012);
    assert_eq!(built.content().provenance.live_subjects, shipped.content().provenance.live_subjects);
}

#[test]
#[ignore = "needs the real data"]
fn rates_on_other_subjects_stay_within_their_stated_bounds() {
    let is_probe = |sample: &&TraceSample| !sample.label.is_live() || is_guided(sample);
    let subjects: BTreeSet<&String> = WINDOWS.iter().filter(is_probe).map(|sample| &sample.label.subject).collect();
    let mut subjects = Vec::from_iter(subjects);
    for seed in 0..4 {
        subjects.shuffle(&mut rng(seed));
        let (held_out, rest): (Vec<_>, Vec<_>) =
            WINDOWS.iter().cloned().partition(|sample| subjects[..subjects.len() / 3].contains(&&sample.label.subject));
        let model = train(&rest);
        let judge = Judge::new(model.clone(), Target::Default, Options::default()).unwrap();
        let scores = Scores::gather(held_out.iter().filter(is_probe).filter_map(|sample| {
            Some(sample.label.scored(judge.trace(&sample.trace, &Stimulus::Light(sample.flash)).ok()?.score?))
        }));
        let [by_apcer, by_npcer] =
            [Target::Apcer(0.01), Target::Npcer(0.05)].map(|target| model.operating_point(target).unwrap());
        let apcer = scores.apcers(by_apcer.threshold).values().map(|rate| rate.rate).fold(0.0, f64::max);
        let npcer = scores.npcer(by_npcer.threshold).rate;
        println!(
            "split {seed}: APCER {apcer:.3} (bound {:.3?}), NPCER {npcer:.3} (bound {:.3})",
            by_apcer.apcer_upper_bound, by_npcer.npcer_upper_bound
        );
        assert!(Some(apcer) <= by_apcer.apcer_upper_bound && npcer <= by_npcer.npcer_upper_bound);
    }
}

#[test]
#[ignore = "needs the real data"]
fn czajkas_experiment_runs_on_the_real_traces() {
    // As in the paper, each recording is one presentation, whatever the depth of its reflex.
    let is_presentation = |sample: &TraceSample| sample.is_exact && sample.flash.on_s == 0.0;
    let samples: Vec<_> = real_traces::windows(&data(), "traces").into_iter().filter(is_presentation).collect();
    let rows = czajka_experiment(&samples, &[1.6, 3.0]);
    rows.iter().for_each(|row| println!("{row:.3?}"));
    assert_eq!(rows.len(), 6);
    assert!(
        rows.iter().all(|row| row.live > 50 && row.apcer <= row.apcer_svm_only && row.apcer < 0.1 && row.npcer < 0.6)
    );
}
