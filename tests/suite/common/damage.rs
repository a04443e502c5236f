//! What trackers, lids and encoders do to a trace, and what an attacker does to a resting one.

use std::f64::consts::FRAC_PI_2;

use irislive::capture::{Flash, Trace};
use rand::RngExt;

use super::rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Damage {
    /// The pupil widens by 10% to 25% a second until its reflex is due.
    Widening,
    /// The samples before the light are up to 40% off.
    WrongInTheDark,
    /// Noise of 3% to 5%.
    Noise,
    /// One sample in twelve is 50% to 140% of its size.
    Outliers,
    /// A lid hides 15% to 50% of the pupil for 0.15 to 0.35 s.
    PartialBlink,
    /// Nothing is measured for 0.1 to 0.2 s.
    Gap,
    /// A whole blink of 0.25 to 0.35 s, whose edges are measured.
    BlinkEdges,
    /// The tracker holds its value for 0.2 s.
    Held,
    /// An encoder pads 10 or 15 frames a second to the trace's rate.
    Padded,
    /// The size drops by 15% to 40% at once.
    Cut,
    /// It drops twice, by 8% to 20%.
    TwoCuts,
    /// It drops by 15% to 35% within a gap.
    StepInGap,
    /// A lid hides 15% to 60% of the pupil for 0.25 to 0.7 s, when a reflex is due.
    TimedBlink,
}

use Damage::*;

impl Damage {
    pub const ACCIDENTS: [Self; 9] =
        [Widening, WrongInTheDark, Noise, Outliers, PartialBlink, Gap, BlinkEdges, Held, Padded];
    pub const FORGERIES: [Self; 4] = [Cut, TwoCuts, StepInGap, TimedBlink];

    pub fn apply(self, trace: &Trace, flash: &Flash, seed: u64) -> Trace {
        let mut rng = rng(seed);
        let drawn: [f64; 3] = rng.random();
        let pick = |which: usize, least: f64, most: f64| least + drawn[which] * (most - least);
        let shown_at =
            |t_s: f64| trace.size()[trace.t_s().partition_point(|&at_s| flash.until(at_s) <= t_s + 1e-6).max(1) - 1];
        let damaged = |(&at_s, &size): (&f64, &Option<f64>)| {
            let t_s = flash.until(at_s);
            let within = |from_s: f64, length_s: f64| (from_s..from_s + length_s).contains(&t_s);
            let after = |from_s: f64, share: f64| if t_s > from_s { share } else { 1.0 };
            let lid = |from_s: f64, length_s: f64| {
                let phase = ((t_s - from_s) / length_s).clamp(0.0, 1.0);
                (FRAC_PI_2 * (phase / 0.3).min((1.0 - phase) / 0.7)).sin().powi(2)
            };
            let share = match self {
                Widening => 1.0 + pick(0, 0.1, 0.25) * (t_s - 0.25).clamp(-1.5, 0.0),
                WrongInTheDark if t_s < 0.0 => pick(0, 0.6, 1.4),
                Noise => 1.0 + pick(0, 0.03, 0.05) * rng.sample::<f64, _>(rand_distr::StandardNormal),
                Outliers if rng.random_bool(0.08) => rng.random_range(0.5..1.4),
                PartialBlink => 1.0 - pick(0, 0.15, 0.5) * lid(pick(1, 0.1, 0.8), pick(2, 0.15, 0.35)),
                Gap if within(pick(0, 0.1, 0.9), pick(1, 0.1, 0.2)) => return None,
                BlinkEdges => {
                    Some(1.0 - 0.9 * lid(pick(0, 0.1, 0.9), pick(1, 0.25, 0.35))).filter(|&share| share > 0.55)?
                }
                Held if within(pick(0, 0.2, 0.6), 0.2) => return shown_at(pick(0, 0.2, 0.6)),
                Padded => {
                    let rate = if drawn[0] < 0.5 { 10.0 } else { 15.0 };
                    return shown_at((t_s * rate).floor() / rate);
                }
                Cut => after(pick(0, 0.2, 0.6), pick(1, 0.6, 0.85)),
                TwoCuts => [0.0, pick(1, 0.15, 0.4)]
                    .map(|by_s| after(pick(0, 0.2, 0.45) + by_s, pick(2, 0.8, 0.92)))
                    .iter()
                    .product(),
                StepInGap if within(pick(0, 0.2, 0.5), pick(1, 0.12, 0.25)) => return None,
                StepInGap => after(pick(0, 0.2, 0.5), pick(2, 0.65, 0.85)),
                TimedBlink => 1.0 - pick(0, 0.15, 0.6) * lid(pick(1, 0.15, 0.45), pick(2, 0.25, 0.7)),
                WrongInTheDark | Outliers | Gap | Held => 1.0,
            };
            Some(size? * share)
        };
        Trace::new(trace.t_s().into(), trace.t_s().iter().zip(trace.size()).map(damaged).collect::<Vec<_>>()).unwrap()
    }
}
