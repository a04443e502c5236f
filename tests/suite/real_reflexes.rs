//! Real pupil traces. Each test prints the figures that `docs/performance.md` reports.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use irislive::capture::{Flash, Trace};
use irislive::model::Model;
use irislive::rates::{Scores, Target};
use irislive::reflex::{FeatureSet, Response, WINDOW_S, draw_flashes};
use irislive::study::{TraceSample, Training, mistimed};
use irislive::verify::{Judge, Options, Outcome, Stimulus};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use crate::common::{data, real_traces, rng};

fn train(samples: &[TraceSample], features: FeatureSet) -> Arc<Model> {
    Arc::new(Training { name: "test".into(), features, ..Training::default() }.reflex(samples).model.unwrap())
}

/// The exactly timed traces, and copies of the live ones claimed half a second or more early or late.
fn with_mistimed(samples: &[TraceSample], window_s: f64) -> Vec<TraceSample> {
    let exact = samples.iter().filter(|sample| sample.is_exact);
    let shifts = [-1.5, -1.0, -0.8, -0.6, -0.5, 0.5, 0.6, 0.8, 1.0, 1.5, 2.0];
    let copies = exact
        .clone()
        .filter(|sample| sample.label.is_live())
        .flat_map(|sample| shifts.map(|by_s| mistimed(sample, by_s, window_s)));
    exact.cloned().chain(copies.flatten()).collect()
}

/// By class: how many traces there were, how many were accepted, and how many when streamed. Then each live stream's time.
fn leave_each_source_out(features: FeatureSet, target: Target) -> (BTreeMap<String, [usize; 3]>, Vec<f64>) {
    let all = real_traces::load(&data());
    let (mut counts, mut times_s) = (BTreeMap::<String, [usize; 3]>::new(), Vec::new());
    for source in
        all.iter().filter(|sample| sample.is_exact).map(|sample| &sample.label.source).collect::<BTreeSet<_>>()
    {
        let (held_out, rest): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|sample| sample.label.source == *source);
        let judge = Judge::new(train(&rest, features), target, Options::default()).unwrap();
        for sample in with_mistimed(&held_out, judge.model().reflex().unwrap().window_s) {
            let (whole, early) = (
                judge.trace(&sample.trace, &Stimulus::Light(sample.flash)).unwrap(),
                judge.trace_early(&sample.trace, &sample.flash).unwrap(),
            );
            let count = counts.entry(sample.label.species.clone().unwrap_or("live".into())).or_default();
            *count = [
                count[0] + 1,
                count[1] + usize::from(whole.verdict == Outcome::Live),
                count[2] + usize::from(early.verdict == Outcome::Live),
            ];
            times_s.extend(early.decided_after_s.filter(|_| sample.label.is_live()));
        }
    }
    times_s.sort_by(f64::total_cmp);
    println!(
        "{features:?} features at {target}, [traces, accepted, accepted when streamed]: {counts:?}; median time {} s",
        times_s[times_s.len() / 2]
    );
    (counts, times_s)
}

#[test]
#[ignore = "needs the real data"]
fn the_default_carries_over_to_sources_that_it_has_not_seen() {
    let (counts, times_s) = leave_each_source_out(FeatureSet::Curve, Target::Default);
    assert_eq!((counts["live"][0], counts["no_reflex"][0]), (69, 258));
    assert!(
        counts["live"][1] >= 67 && counts["no_reflex"][1] <= 2 && 100 * counts["mistimed"][1] <= counts["mistimed"][0]
    );
    assert!(
        times_s[times_s.len() / 2] <= 0.8
            && ["no_reflex", "mistimed"].iter().all(|species| counts[*species][2] <= counts[*species][1])
    );
    let (paper, _) = leave_each_source_out(FeatureSet::Paper, Target::Paper);
    assert!(paper["live"][1] <= counts["live"][1]);
}

#[test]
#[ignore = "needs the real data"]
fn the_built_in_model_is_what_its_command_builds() {
    let (built, shipped) = (train(&real_traces::load(&data()), FeatureSet::Curve), Model::reflex_default());
    assert!((built.default_point().threshold - shipped.default_point().threshold).abs() < 0.02);
    assert_eq!(built.content().provenance.live_subjects, shipped.content().provenance.live_subjects);
}

#[test]
#[ignore = "needs the real data"]
fn rates_on_other_subjects_stay_within_their_stated_bounds() {
    let all = real_traces::load(&data());
    let mut subjects: Vec<&String> = all
        .iter()
        .filter(|sample| sample.is_exact)
        .map(|sample| &sample.label.subject)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    for seed in 0..6 {
        subjects.shuffle(&mut rng(seed));
        let (held_out, rest): (Vec<_>, Vec<_>) =
            all.iter().cloned().partition(|sample| subjects[..subjects.len() / 3].contains(&&sample.label.subject));
        let (model, probes) = (train(&rest, FeatureSet::Curve), with_mistimed(&held_out, WINDOW_S));
        let judge = Judge::new(model.clone(), Target::Default, Options::default()).unwrap();
        let scores = Scores::gather(probes.iter().filter_map(|sample| {
            Some(sample.label.scored(judge.trace(&sample.trace, &Stimulus::Light(sample.flash)).ok()?.score?))
        }));
        let [by_apcer, by_npcer] =
            [Target::Apcer(0.05), Target::Npcer(0.05)].map(|target| model.operating_point(target).unwrap());
        let apcer = scores.apcers(by_apcer.threshold).values().map(|rate| rate.rate).fold(0.0, f64::max);
        let npcer = scores.npcer(by_npcer.threshold).rate;
        println!(
            "split {seed}: APCER {apcer:.3} (bound {:.3?}), NPCER {npcer:.3} (bound {:.3})",
            by_apcer.apcer_upper_bound, by_npcer.npcer_upper_bound
        );
        assert!(Some(apcer) <= by_apcer.apcer_upper_bound && npcer <= by_npcer.npcer_upper_bound);
    }
}

/// Six seconds at 30 samples a second of a real reflex after each of `onsets_s`, on a real resting pupil's wander.
/// Later answers are 50% to 90% as deep as the first, and up to 40 ms later.
fn composed(reflex: &(TraceSample, f64), rest: &TraceSample, onsets_s: &[f64], seed: u64) -> Trace {
    let mut rng = rng(seed);
    let near = |sample: &TraceSample, t_s: f64| {
        let mut sizes: Vec<f64> =
            sample.trace.measured().filter(|at| (at.0 - t_s).abs() < 0.06).map(|at| at.1).collect();
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied()
    };
    // The recordings end after 3.9 s, so the reflex fades from there and the wander runs backwards.
    let change = |t_s: f64| {
        if t_s <= 0.1 {
            Some(0.0)
        } else {
            Some((near(&reflex.0, t_s.min(3.9))? / reflex.1 - 1.0) * (3.9 - t_s).min(0.0).exp())
        }
    };
    let answers: Vec<_> =
        onsets_s
            .iter()
            .enumerate()
            .map(|(index, &on_s)| {
                if index == 0 { (on_s, 1.0) } else { (on_s + rng.random_range(0.0..0.04), rng.random_range(0.5..0.9)) }
            })
            .collect();
    let size = |t_s: f64| {
        answers.iter().try_fold(near(rest, 3.9 - (t_s - 3.9).abs())?, |size, &(on_s, depth)| {
            Some(size * (1.0 + depth * change(t_s - on_s)?))
        })
    };
    let t_s: Vec<f64> = (0..180).map(|step| f64::from(step) / 30.0).collect();
    Trace::new(t_s.clone(), t_s.into_iter().map(size)).unwrap()
}

#[test]
#[ignore = "needs the real data"]
fn composed_answers_pass_their_own_challenge_and_replays_and_pulses_do_not() {
    // Enough to tell a rate of 0.7% from one of 1%.
    const TRIALS: u64 = 10_000;
    let all = real_traces::load(&data());
    // A challenge's lights are flashes, so the answers come from the sources that used flashes. A recording with a blink
    // in it would repeat that blink three times.
    let is_whole = |sample: &&TraceSample| {
        sample.is_exact
            && sample
                .trace
                .t_s()
                .iter()
                .zip(sample.trace.size())
                .all(|(t_s, size)| size.is_some() || !(0.0..4.0).contains(t_s))
    };
    let flashed = all
        .iter()
        .filter(is_whole)
        .filter(|sample| sample.label.is_live() && sample.flash.off_s.is_none_or(|off_s| off_s < 2.0));
    let reflexes: Vec<_> = flashed
        .map(|sample| {
            (
                sample.clone(),
                Response::measure(&sample.trace, &sample.flash, FeatureSet::Curve, WINDOW_S).unwrap().resting_size,
            )
        })
        .collect();
    let resting: Vec<_> = all.iter().filter(is_whole).filter(|sample| !sample.label.is_live()).collect();
    let passes = |shown: &(dyn Fn(&[Flash], u64) -> Vec<f64> + Sync)| {
        let is_passed = |&seed: &u64| {
            let (mut rng, onsets) = (rng(seed), |flashes: &[Flash]| shown(flashes, seed));
            let flashes = draw_flashes(&mut rng);
            let trace = composed(
                reflexes.choose(&mut rng).unwrap(),
                resting.choose(&mut rng).unwrap(),
                &onsets(&flashes),
                seed,
            );
            Judge::default().trace(&trace, &Stimulus::Challenge(flashes)).unwrap().verdict == Outcome::Live
        };
        (0..TRIALS).into_par_iter().filter(is_passed).count() as f64 / TRIALS as f64
    };
    let onsets = |flashes: &[Flash]| flashes.iter().map(|flash| flash.on_s).collect();
    let own = passes(&|flashes, _| onsets(flashes));
    let replayed = passes(&|_, seed| onsets(&draw_flashes(&mut rng(!seed))));
    let pulsing = passes(&|_, seed| {
        let (period_s, phase): (f64, f64) = (rng(!seed).random_range(0.5..2.6), rng(seed + TRIALS).random());
        (0..12).map(|beat| (f64::from(beat) + phase) * period_s).collect()
    });
    let single = passes(&|_, seed| vec![rng(!seed).random_range(0.2..4.5)]);
    println!(
        "{} reflexes, {} resting traces; passed: own {own}, replayed {replayed}, pulsing {pulsing}, one flash {single}",
        reflexes.len(),
        resting.len()
    );
    // The goal for the first is 97%. This floor only keeps what has been reached from slipping.
    assert!(own >= 0.9 && replayed <= 0.01 && pulsing <= 0.01 && single <= 0.01);
}
