//! Challenges, composed from real reflexes and as real runs of lights. Each test prints the figures that
//! `docs/performance.md` reports.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use irislive::capture::{Flash, Limits, Trace};
use irislive::reflex::{FeatureSet, Response, WINDOW_S, draw_flashes};
use irislive::study::{Evaluation, Manifest, TraceSample};
use irislive::verify::{Judge, Outcome, Stimulus};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::common::real_traces::{self, GUIDED_DEPTH, depth};
use crate::common::{data, rng};

/// A resting pupil is quiet where its size keeps within a band of this share.
const QUIET_RANGE: f64 = 0.1;

/// The reflexes to flashes, and the resting traces. A recording with a blink in it would repeat that blink three times.
static PARTS: LazyLock<(Vec<TraceSample>, Vec<TraceSample>)> = LazyLock::new(|| {
    let is_whole = |sample: &TraceSample| {
        let mut samples = sample.trace.t_s().iter().zip(sample.trace.size());
        sample.is_exact
            && sample.flash.on_s == 0.0
            && samples.all(|(t_s, size)| size.is_some() || !(0.0..4.0).contains(t_s))
    };
    let is_flash =
        |sample: &TraceSample| sample.flash.off_s.is_none_or(|off_s| off_s < 2.0) && depth(sample) >= GUIDED_DEPTH;
    let windows = real_traces::windows(&data(), "traces").into_iter().filter(is_whole);
    windows.filter(|sample| !sample.label.is_live() || is_flash(sample)).partition(|sample| sample.label.is_live())
});

static QUIET: LazyLock<Vec<TraceSample>> = LazyLock::new(|| {
    let is_quiet = |sample: &&TraceSample| {
        let sizes = || sample.trace.measured().map(|at| at.1);
        sizes().fold(f64::MAX, f64::min) >= (1.0 - QUIET_RANGE) * sizes().fold(0.0, f64::max)
    };
    PARTS.1.iter().filter(is_quiet).cloned().collect()
});

/// A real constriction, cut short as after a brief flash, at each of `onsets_s`, on the wander of one of `resting`.
fn composed_on(resting: &[TraceSample], onsets_s: &[f64], seed: u64) -> Trace {
    let mut rng = rng(seed);
    let (reflex, rest) = (PARTS.0.choose(&mut rng).unwrap(), resting.choose(&mut rng).unwrap());
    let response = Response::measure(&reflex.trace, &reflex.flash, FeatureSet::Curve, WINDOW_S).unwrap();
    irislive::internals::composed(&response, Some(&rest.trace), onsets_s, &mut rng).unwrap()
}

fn composed(onsets_s: &[f64], seed: u64) -> Trace {
    composed_on(&PARTS.1, onsets_s, seed)
}

fn schedule(seed: u64) -> Vec<Flash> {
    draw_flashes(&mut rng(!seed))
}

fn onsets_s(flashes: &[Flash]) -> Vec<f64> {
    flashes.iter().map(|flash| flash.on_s).collect()
}

/// The share of the schedules of `seeds` for which the trace that is `shown` gets `outcome`.
fn share(seeds: std::ops::Range<u64>, outcome: Outcome, shown: impl Fn(u64) -> Trace + Sync) -> f64 {
    let gets = |&seed: &u64| {
        Judge::default().trace(&shown(seed), &Stimulus::Challenge(schedule(seed))).unwrap().verdict == outcome
    };
    seeds.clone().into_par_iter().filter(gets).count() as f64 / seeds.count() as f64
}

#[test]
#[ignore = "needs the real data"]
fn composed_answers_pass_their_own_challenge_and_replays_and_pulses_do_not() {
    let answer = |seed| composed(&onsets_s(&schedule(seed)), seed);
    let [own, called_attack] = [Outcome::Live, Outcome::Attack].map(|outcome| share(0..2000, outcome, answer));
    let quiet = share(0..2000, Outcome::Live, |seed| composed_on(&QUIET, &onsets_s(&schedule(seed)), seed));
    println!("own answers on {} quiet resting traces: {quiet} live", QUIET.len());
    let passes =
        |shown: &(dyn Fn(u64) -> Vec<f64> + Sync)| share(0..4000, Outcome::Live, |seed| composed(&shown(seed), seed));
    let replayed = passes(&|seed| onsets_s(&schedule(seed + 5000)));
    let pulsing = passes(&|seed| {
        let (period_s, phase): (f64, f64) = (rng(seed + 5000).random_range(0.5..2.6), rng(seed + 10_000).random());
        (0..12).map(|beat| (f64::from(beat) + phase) * period_s).collect()
    });
    let single = passes(&|seed| vec![rng(seed + 5000).random_range(0.2..4.5)]);
    println!(
        "{} reflexes, {} resting traces; own answers: {own} live, {called_attack} attack",
        PARTS.0.len(),
        PARTS.1.len()
    );
    println!("passed: replayed {replayed}, pulsing {pulsing}, one flash {single}");
    assert!(quiet >= 0.97 && called_attack <= 0.02 && replayed <= 0.005 && pulsing <= 0.005 && single <= 0.005);
}

#[test]
#[ignore = "needs the real data"]
fn the_best_recording_that_a_search_finds_fits_few_schedules() {
    // The search climbs from the best of many answers, by moving their onsets and by changing the pupil that gives them.
    let fitness = |(onsets_s, pupil): &(Vec<f64>, u64), seeds| {
        let trace = composed(onsets_s, *pupil);
        share(seeds, Outcome::Live, |_| trace.clone())
    };
    let best = |candidates: Vec<(Vec<f64>, u64)>| {
        let scored = candidates.into_iter().map(|candidate| (fitness(&candidate, 0..500), candidate));
        scored.max_by(|one, other| one.0.total_cmp(&other.0)).unwrap().1
    };
    let mut found = best((0..30).map(|seed| (onsets_s(&schedule(seed)), seed)).collect());
    let mut rng = rng(0);
    for _ in 0..3 {
        let mut near = |pupil| (found.0.iter().map(|on_s| on_s + rng.random_range(-0.15..0.15)).collect(), pupil);
        let moved: Vec<_> = (0..12).map(|step| near(if step % 2 == 0 { found.1 } else { found.1 + step })).collect();
        found = best([moved, vec![found]].concat());
    }
    let passed = fitness(&found, 500..10_500);
    println!("reflexes at {:.2?} s pass {passed} of fresh schedules", found.0);
    assert!(passed <= 0.03);
}

#[test]
#[ignore = "needs the real data"]
fn real_runs_are_judged_against_their_own_lights() {
    let manifest = Manifest::read(&data().join("runs/manifest.csv")).unwrap();
    let evaluation = Evaluation::run(&manifest, &Judge::default(), &Limits::default(), &|| ()).unwrap();
    let mut counts = BTreeMap::<_, u32>::new();
    for capture in evaluation.captures.iter().filter(|capture| capture.label.is_live()) {
        let reason = capture.reasons.first().map_or_default(ToString::to_string);
        *counts.entry((capture.label.source.clone().unwrap(), capture.verdict.to_string(), reason)).or_default() += 1;
    }
    counts.iter().for_each(|count| println!("{count:?}"));
    let total = |verdict: &str| counts.iter().filter(|(key, _)| key.1 == verdict).map(|(_, count)| count).sum::<u32>();
    // Many of these lights are weaker than the capture guide asks for, and all are longer than a challenge's.
    assert!(total("live") >= 60 && 3 * total("attack") < total("live"));
}
