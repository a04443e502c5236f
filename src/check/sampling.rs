//! The checks that need only the pupil's size over time: the reflex's depth, and how well it was sampled.

use super::Check;
use super::reflexes::Found;
use crate::capture::{Flash, Trace};
use crate::numeric::{mean_and_deviation, median};
use crate::reflex::WINDOW_S;

/// The least rate at which a cut between two stills can be told from a constriction.
const LEAST_FRAME_RATE: f64 = 8.0;
/// A step in time of this many usual intervals has lost a frame.
const GAP_INTERVALS: f64 = 1.6;
/// More frames than this share may not be dropped, and the same for repeated ones.
const MOST_LOST_SHARE: f64 = 0.05;
/// A sample is a repeat if it moves by less than this share of its size, and this share of what the reflex moves.
const SAME_SIZE: f64 = 6e-4;
const HELD_SHARE: f64 = 0.1;
/// Lossy coding makes a doubled frame's pupil move, though by under this share of what is due, while those on either
/// side move by more than is due. Noise does that too, but not to this share of the frames.
const DOUBLED_SHARE: f64 = 0.3;
const LEAST_DOUBLED_SHARE: f64 = 0.3;
/// A constriction is fast for this span after its start, in rise times.
const FASTEST_RISES: std::ops::Range<f64> = 0.2..1.5;
/// One repeat within a constriction may be chance.
const LEAST_HELD_SAMPLES: usize = 2;
/// The true light may have come this much sooner than the reflex suggests, so a capture may end this much sooner.
const LATENCY_SPREAD_S: f64 = 0.15;

/// `repeated_share` is that of the frames that are exact copies of the one before.
pub(super) fn checks(trace: &Trace, chosen: Option<&Found>, light: Option<Flash>, repeated_share: f64) -> Vec<Check> {
    let interval_s = median(steps_s(trace.t_s()));
    let mut checks = vec![depth(chosen)];
    checks.extend(chosen.map(|chosen| length(trace, chosen, light, interval_s)));
    if interval_s.is_nan() {
        checks.push(Check::unmeasured("frame_rate", "There is only one frame. Record for 1.2 s after the light."));
        return checks;
    }
    let gaps = steps_s(trace.t_s()).filter(|&step_s| step_s > GAP_INTERVALS * interval_s);
    let dropped = gaps.fold(0.0, |dropped, step_s| dropped + (step_s / interval_s).round() - 1.0);
    let held_share = chosen.map_or(0.0, |chosen| held_share(trace, chosen));
    // An export may have more rows than measurements.
    let measured_s: Vec<f64> = trace.measured().map(|(t_s, _)| t_s).collect();
    checks.extend([
        frame_rate(rate_of(&measured_s).or(rate_of(trace.t_s())).unwrap_or(0.0)),
        dropped_frames(dropped / (dropped + trace.t_s().len() as f64)),
        repeated_frames(repeated_share.max(held_share)),
    ]);
    checks
}

fn steps_s(times_s: &[f64]) -> impl Iterator<Item = f64> + Clone {
    times_s.array_windows().map(|[one, next]| next - one).filter(|&step_s| step_s > 0.0)
}

/// How many of `times_s` come in a second, outside their gaps.
fn rate_of(times_s: &[f64]) -> Option<f64> {
    let interval_s = median(steps_s(times_s));
    let usual = steps_s(times_s).filter(|&step_s| step_s <= GAP_INTERVALS * interval_s);
    interval_s.is_finite().then(|| 1.0 / mean_and_deviation(usual).0)
}

fn depth(chosen: Option<&Found>) -> Check {
    const REMEDY: &str = "Use a brighter light, for 0.2 s or longer, in a dimmer room, after 10 s of rest.";
    let Some(Found { reflex, response }) = chosen else {
        let advice = "No constriction of 8% or more was seen whole. The eye must stay open from just before the light \
                      to 1.2 s after it.";
        return Check::unmeasured("depth", &format!("{advice} {REMEDY}"));
    };
    let meaning = format!("The pupil shrank {:.0}%; 15% or more is needed.", 100.0 * reflex.depth);
    Check::of("depth", reflex.depth, response.curve.is_deep(), meaning, REMEDY)
}

/// A `light` that the reflex answers is held to the verdict's own rule. Otherwise its time is only estimated.
fn length(trace: &Trace, chosen: &Found, light: Option<Flash>, interval_s: f64) -> Check {
    const REMEDY: &str = "Record from before the light, and for longer after it.";
    let (first_s, last_s) = (trace.t_s()[0], trace.t_s()[trace.t_s().len() - 1]);
    let Some(light) = light.filter(|&light| chosen.answers(light)) else {
        let after_s = last_s - chosen.likely_light_s();
        let meaning = format!(
            "By the reflex, the capture goes on for {after_s:.2} s after the light, give or take {LATENCY_SPREAD_S} s; \
             {WINDOW_S} s is needed."
        );
        return Check::of("length", after_s, after_s >= WINDOW_S - LATENCY_SPREAD_S, meaning, REMEDY);
    };
    // The last frame stands for the interval that follows it.
    let after_s = light.until(last_s + interval_s);
    if light.check_inside(trace.t_s()).is_err() {
        let meaning = format!("The capture starts {:.2} s after the light.", light.until(first_s));
        return Check::of("length", after_s, false, meaning, REMEDY);
    }
    let meaning = format!("The capture goes on for {after_s:.2} s after the light; {WINDOW_S} s is needed.");
    Check::of("length", after_s, after_s >= WINDOW_S, meaning, REMEDY)
}

fn frame_rate(rate: f64) -> Check {
    let meaning =
        format!("There are {rate:.1} frames a second; 8 are needed, 20 for a challenge, and 25 to 30 is best.");
    // Times that were rounded to milliseconds move a rate by less than this.
    let ok = rate >= LEAST_FRAME_RATE - 0.1;
    Check::of("frame_rate", rate, ok, meaning, "Raise the camera's rate, or shorten its exposure.")
}

fn dropped_frames(share: f64) -> Check {
    let meaning = format!("By their times, {:.0}% of the frames were dropped; up to 5% is fine.", 100.0 * share);
    let remedy = "Lower the resolution or the rate, or record to memory, and send each frame's own time.";
    Check::of("dropped_frames", share, share <= MOST_LOST_SHARE, meaning, remedy)
}

fn repeated_frames(share: f64) -> Check {
    let meaning = format!("{:.0}% of the frames repeat the one before; up to 5% is fine.", 100.0 * share);
    let remedy = "Record at the camera's own rate, and have the encoder or the tracker leave gaps unfilled.";
    Check::of("repeated_frames", share, share <= MOST_LOST_SHARE, meaning, remedy)
}

/// The share of the samples that stand still in the fastest part of the constriction. This finds the repeats that lossy
/// coding has made unlike, and a tracker that holds its value.
fn held_share(trace: &Trace, chosen: &Found) -> f64 {
    let (curve, starts_s) = (&chosen.response.curve, chosen.reflex.starts_s);
    let fastest = starts_s + FASTEST_RISES.start * curve.rise_s..starts_s + FASTEST_RISES.end * curve.rise_s;
    let samples: Vec<(f64, f64)> = trace.measured().filter(|(t_s, _)| fastest.contains(t_s)).collect();
    // Each step's fall, and the fall that the reflex makes in that time. Half of the depth is lost in the rise time.
    let step = |pair: &[(f64, f64)]| {
        (1.0 - pair[1].1 / pair[0].1, curve.amplitude / 2.0 * (pair[1].0 - pair[0].0) / curve.rise_s)
    };
    let steps: Vec<(f64, f64)> = samples.windows(2).map(step).collect();
    let held = steps.iter().filter(|(fall, due)| fall.abs() < SAME_SIZE && HELD_SHARE * due >= SAME_SIZE).count();
    let is_doubled = |near: &&[(f64, f64)]| {
        near[1].0.abs() < DOUBLED_SHARE * near[1].1 && near[0].0 > near[0].1 && near[2].0 > near[2].1
    };
    let doubled = steps.windows(3).filter(is_doubled).count();
    let is_regular = doubled as f64 >= LEAST_DOUBLED_SHARE * steps.len().saturating_sub(2) as f64;
    match held.max(if is_regular { doubled } else { 0 }) {
        repeats @ LEAST_HELD_SAMPLES.. => repeats as f64 / steps.len() as f64,
        _ => 0.0,
    }
}
