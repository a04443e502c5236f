//! A verdict's explanation is true of its capture.

use irislive::Reason;
use irislive::capture::{Flash, Trace};
use irislive::simulate::{Behaviour, Recording};
use irislive::verify::{Explanation, Judge, Stimulus, Verdict};

use crate::common::{LIVE, film, light, run, sequence};

fn judge() -> Judge {
    let mut judge = Judge::default();
    judge.options.detail = true;
    judge
}

fn explained(verdict: Verdict) -> (Option<Reason>, Explanation) {
    (verdict.reasons.first().copied(), verdict.detail.unwrap().explanation().clone())
}

/// The verdict on 3 s of `size` at `rate` samples a second, with the light at `on_s`.
fn on_trace(rate: u32, on_s: f64, size: impl Fn(f64) -> Option<f64>) -> (Option<Reason>, Explanation) {
    let t_s: Vec<f64> = (0..=3 * rate).map(|index| f64::from(index) / f64::from(rate)).collect();
    let trace = Trace::new(t_s.clone(), t_s.into_iter().map(size)).unwrap();
    explained(judge().trace(&trace, &light(on_s)).unwrap())
}

/// A pupil that loses `depth` of its size from 1.25 s on.
fn reflex(depth: f64) -> impl Fn(f64) -> Option<f64> {
    move |t_s| {
        let age = (t_s - 1.2).max(0.0) / 0.16;
        Some(5.0 * (1.0 - depth * (1.0 - (1.0 + age) * (-age).exp())))
    }
}

#[test]
fn a_reflex_is_told_with_its_true_depth_and_delay() {
    for (on_s, reason, ending) in [
        (1.0, None, "after the light."),
        (0.62, Some(Reason::TimingUnclear), "after the light, which is a little too late."),
        (1.28, Some(Reason::TimingUnclear), "before the light, which is a little too soon."),
        (0.45, Some(Reason::ReflexMistimed), "after the light, which is too late to be its answer."),
    ] {
        let (found, Explanation { sentence, readings, timing }) = on_trace(30, on_s, reflex(0.3));
        assert!(found == reason && sentence.ends_with(ending), "{found:?}: {sentence}");
        let true_depth = 1.0 - reflex(0.3)(on_s + 1.2).unwrap() / 5.0;
        assert!((readings[0].value - true_depth).abs() < 0.03, "{readings:?}");
        assert!((readings[1].value - (1.23 - on_s)).abs() < 0.04, "{readings:?}");
        let told = format!("shrank {:.0}%, starting {:.2} s", 100.0 * readings[0].value, readings[1].value.abs());
        assert!(sentence.contains(&told), "{sentence}");
        let timing = timing.unwrap();
        assert!(
            timing.contains(&format!("from {on_s:.2} s.")) && timing.contains("3.00 s, at 30 a second"),
            "{timing}"
        );
    }
    let (reason, weak) = on_trace(30, 1.0, reflex(0.06));
    assert!(reason == Some(Reason::WeakReflex) && weak.sentence.contains("shrank 6%"), "{weak}");
}

#[test]
fn no_constriction_is_told_of_a_pupil_that_made_none_or_was_not_seen() {
    let blinking = |t_s| reflex(0.3)(t_s).filter(|_| !(1.19..1.69).contains(&t_s));
    let cases = [
        (on_trace(30, 1.0, |_| Some(5.0)), Reason::NoReflex, "showed no reflex in the 1.2 s after the light."),
        (on_trace(30, 1.0, |t_s| Some(5.0 + 0.1 * t_s)), Reason::NoReflex, "and ended 2% wider."),
        (on_trace(30, 1.0, |t_s| Some(if t_s < 1.4 { 5.0 } else { 3.5 })), Reason::UnnaturalReflex, "up to 30% apart"),
        (
            on_trace(30, 1.0, blinking),
            Reason::Blink,
            "37 samples in the 1.2 s after the light; the pupil was measured in 22",
        ),
        (on_trace(30, 1.0, |_| None), Reason::NoEye, "No open eye"),
        (on_trace(30, 2.5, reflex(0.3)), Reason::TooShort, "ends 0.50 s after the light, and a verdict takes 1.20 s"),
        (on_trace(5, 1.0, reflex(0.3)), Reason::FrameRateTooLow, "the 7 samples"),
    ];
    for ((reason, explanation), expected, words) in cases {
        assert!(reason == Some(expected) && explanation.sentence.contains(words), "{reason:?}: {explanation}");
        assert!(explanation.readings.is_empty() && !explanation.sentence.contains("shrank"), "{explanation}");
    }
}

#[test]
fn a_challenge_is_told_with_whether_each_flash_was_answered() {
    let flashes = [0.5, 2.2, 4.0].map(|on_s| Flash::new(on_s, Some(on_s + 0.25)).unwrap());
    for (answered, words) in [(3, "answered all 3 flashes on time"), (2, "did not follow the 3 flashes")] {
        let mut recording = Recording::new(Behaviour::Live, 1);
        (recording.flashes, recording.duration_s) = (flashes[..answered].into(), 6.0);
        let verdict = judge().trace(&recording.trace().unwrap(), &Stimulus::Challenge(flashes.into())).unwrap();
        let (reason, Explanation { sentence, timing, .. }) = explained(verdict);
        assert!(reason.is_none() == (answered == 3) && sentence.contains(words), "{reason:?}: {sentence}");
        if reason.is_some() {
            // The third flash has no answer, though a fit to the pupil's own wander finds a trace of one.
            assert!((0..3).any(|share| sentence.contains(&format!("later answer was {share}% as deep"))), "{sentence}");
        }
        assert!(timing.unwrap().contains("and from 4.00 s to 4.25 s"));
    }
}

#[test]
fn a_sequence_is_told_with_what_its_iris_did() {
    let holed = film(&Recording::new(Behaviour::HoledPrint, 1), |_, shot| shot);
    for (frames, ending, is_normal) in [(&*LIVE, "stretched with it.", true), (&holed, "something rigid does.", false)]
    {
        let verdict = judge().sequence(&sequence(frames), &irislive::capture::Timing::Rate(30.0), &light(0.5));
        let Explanation { sentence, readings, .. } = explained(verdict.unwrap()).1;
        assert!(sentence.ends_with(ending), "{sentence}");
        assert_eq!(readings[2].value >= readings[2].normal_from, is_normal, "{readings:?}");
    }
}

#[test]
fn the_command_line_explains_reflexes_and_pairs_but_keeps_its_json_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    run(here, "simulate pair . --seed 1", 0);
    std::fs::write(here.join("trace.json"), run(here, "simulate trace", 0).0).unwrap();
    let words = run(here, "verify trace.json", 0).0;
    assert!(words.contains("\nThe pupil shrank") && words.contains("(normal: 0.17 s to 0.40 s)"), "{words}");
    assert!(!run(here, "verify trace.json --json", 0).0.contains("shrank"));
    assert!(run(here, "verify-pair center.png side.png", 3).0.contains("no model says what is normal"));
    assert!(run(here, "verify-pair center.png center.png", 1).0.contains("one picture"));
    assert!(run(here, "verify-pair center.png side.png --model simulated-rig", 0).0.contains("fits a live eye"));
}
