//! Challenges: an unpredictable schedule of flashes, and whether a pupil answered exactly that schedule.
//!
//! A flash that finds the pupil still recovering from the last one starts no clean reflex, but it does bend the trace
//! sharply downwards. Each answer is found as such a bend.

use rand::{Rng, RngExt};

use super::Sample;
use super::artefacts::{clean, near, thinned};
use super::window::{Window, covers};
use crate::Reason;
use crate::capture::{Flash, Trace};
use crate::numeric::least_squares;

/// How long a challenge runs.
pub const CHALLENGE_S: f64 = 6.0;
const FLASH_S: f64 = 0.25;
/// When flashes may start. The last leaves time to see its answer.
const ONSETS_MS: std::ops::RangeInclusive<u32> = 200..=5200;
/// The least time between flashes: the first reflex is judged whole before the second can touch it.
const LEAST_SPACING_MS: u32 = 1000;
/// The two spacings differ by at least this, so that no regular pulse fits both.
const LEAST_IRREGULARITY_MS: u32 = 350;

/// A bend is measured between straight lines over this long on either side.
const ARM_S: f64 = 0.3;
const SCAN_S: f64 = 0.02;
const THINNED_S: f64 = 0.016;
/// Timing to a tenth of a second needs samples at least this close.
const LONGEST_INTERVAL_S: f64 = 0.07;
/// When the first answer may bend the trace.
const LATENCIES_S: std::ops::RangeInclusive<f64> = 0.08..=0.5;
/// How much sooner or later than the first a later answer may come. Weaker reflexes are slower.
const LATENCY_CHANGES_S: std::ops::RangeInclusive<f64> = -0.11..=0.13;
/// A later answer bends the trace by at least this share of the first one's bend, and by this much a second.
const LEAST_ANSWER: (f64, f64) = (0.15, 0.06);
/// A bend elsewhere of this share of the weakest answer's, that leads to a real constriction, is a reaction to nothing.
const UNASKED: f64 = 0.8;

/// Three flashes, drawn evenly from all the schedules that are allowed.
pub fn draw_flashes(rng: &mut impl Rng) -> Vec<Flash> {
    loop {
        let mut onsets = [(); 3].map(|()| rng.random_range(ONSETS_MS));
        onsets.sort_unstable();
        let (first, second) = (onsets[1] - onsets[0], onsets[2] - onsets[1]);
        if first.min(second) >= LEAST_SPACING_MS && first.abs_diff(second) >= LEAST_IRREGULARITY_MS {
            let seconds = |ms: u32| f64::from(ms) / 1e3;
            return onsets
                .map(|ms| Flash { on_s: seconds(ms), off_s: Some(seconds(ms + (FLASH_S * 1e3) as u32)) })
                .to_vec();
        }
    }
}

/// A place where the trace turns downwards.
#[derive(Clone, Copy, Debug)]
struct Bend {
    t_s: f64,
    /// The change of slope, in shares of the size a second.
    sharpness: f64,
    /// How fast the pupil constricts after it.
    speed: f64,
}

/// Checks that the pupil answered each of `flashes` on time and reacted nowhere else before the challenge's end.
pub fn check_answers(trace: &Trace, flashes: &[Flash]) -> Result<(), Reason> {
    let window = Window::cut(trace, &Flash::at(0.0), 0.0, CHALLENGE_S - 0.1)?;
    if window.interval_s > LONGEST_INTERVAL_S {
        return Err(Reason::FrameRateTooLow);
    }
    let samples: Vec<Sample> =
        clean(&thinned(&window.samples, THINNED_S)).into_iter().map(|(t_s, size)| (t_s, size.ln())).collect();
    let interval_s = window.interval_s.max(THINNED_S);
    let is_seen = |flash: &Flash| covers(&samples, interval_s, flash.on_s, flash.on_s + 0.7);
    if !flashes.iter().all(is_seen) || (samples.len() as f64) * interval_s < 0.6 * CHALLENGE_S {
        return Err(Reason::Blink);
    }
    let bends = bends(&samples);
    let sharpest = |on_s: f64, delays: std::ops::RangeInclusive<f64>| {
        let within = bends.iter().filter(|bend| delays.contains(&(bend.t_s - on_s)));
        within.max_by(|a, b| a.sharpness.total_cmp(&b.sharpness)).copied().ok_or(Reason::FlashUnanswered)
    };
    let [first_flash, later_flashes @ ..] = flashes else { return Err(Reason::FlashUnanswered) };
    let first = sharpest(first_flash.on_s, LATENCIES_S)?;
    let mut answers = vec![first];
    for flash in later_flashes {
        let answer = sharpest(flash.on_s + first.t_s - first_flash.on_s, LATENCY_CHANGES_S)?;
        if answer.sharpness < (LEAST_ANSWER.0 * first.sharpness).max(LEAST_ANSWER.1) {
            return Err(Reason::FlashUnanswered);
        }
        answers.push(answer);
    }
    let weakest = answers.iter().map(|answer| answer.sharpness).fold(f64::INFINITY, f64::min);
    let is_unasked = |bend: &Bend| {
        bend.sharpness > UNASKED * weakest
            && bend.speed > 0.5 * bend.sharpness
            && answers.iter().all(|answer| (answer.t_s - bend.t_s).abs() > ARM_S)
    };
    if bends.iter().any(is_unasked) { Err(Reason::UnaskedReaction) } else { Ok(()) }
}

/// Every bend that is sharper than all others near it.
fn bends(samples: &[Sample]) -> Vec<Bend> {
    let scan: Vec<Bend> =
        (0..=(CHALLENGE_S / SCAN_S) as u32).filter_map(|step| bend_at(samples, f64::from(step) * SCAN_S)).collect();
    let is_peak = |bend: &&Bend| {
        scan.iter().all(|other| (other.t_s - bend.t_s).abs() > 0.7 * ARM_S || other.sharpness <= bend.sharpness)
    };
    scan.iter().filter(|bend| bend.sharpness > 0.0).filter(is_peak).copied().collect()
}

fn bend_at(samples: &[Sample], t_s: f64) -> Option<Bend> {
    let arms = near(samples, t_s, ARM_S);
    if arms.first()?.0 > t_s - ARM_S / 2.0 || arms.last()?.0 < t_s + ARM_S / 2.0 {
        return None;
    }
    let rows = arms.iter().map(|&(at, size)| ([1.0, (at - t_s).min(0.0), (at - t_s).max(0.0)], size, 1.0));
    let [_, before, after] = least_squares(rows)?;
    Some(Bend { t_s, sharpness: before - after, speed: -after })
}
