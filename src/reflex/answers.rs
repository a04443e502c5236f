//! Whether a pupil answered exactly the flashes of a challenge.
//!
//! A flash that finds the pupil still recovering starts no clean reflex. The whole trace is therefore explained as
//! copies of one reflex, each with its own start and depth, and those are checked against the schedule. The fit is to
//! the pupil's speed, in which slow wander counts for little.

use super::CHALLENGE_S;
use super::artefacts::{clean, thinned};
use super::window::{Window, covers};
use crate::Reason;
use crate::capture::{Flash, Trace};
use crate::numeric::{decay, least_squares, median};

/// The most answers that are fitted: three flashes, and one reaction to nothing.
const MOST_ANSWERS: usize = 4;
const THINNED_S: f64 = 0.03;
/// Timing to a tenth of a second needs samples at least this close.
const LONGEST_INTERVAL_S: f64 = 0.07;
/// Speed is taken over at least this long, and never across a gap.
const SPEED_SPANS_S: std::ops::Range<f64> = 0.09..0.2;
/// The reflexes tried: their latencies, time constants of constriction, times of turning back, and time constants of recovery.
const LATENCIES_S: [f64; 6] = [0.12, 0.18, 0.24, 0.3, 0.36, 0.42];
const CONSTRICTIONS_S: [f64; 3] = [0.25, 0.5, 1.0];
const TURNS_S: [f64; 4] = [0.4, 0.7, 1.0, 1.3];
const RECOVERIES_S: [f64; 2] = [1.0, 3.0];
/// Each answer's start is looked for in these steps, this many either way.
const SCAN: (f64, i32) = (0.03, 15);
/// How much sooner or later than the first a later answer may come. Weaker reflexes are slower.
const LATENCY_CHANGES_S: std::ops::RangeInclusive<f64> = -0.13..=0.16;
/// A later answer is at least this share of the first one's depth.
const LEAST_ANSWER: f64 = 0.2;
/// The answers leave at most this share of the pupil's movement unexplained.
const MOST_UNEXPLAINED: f64 = 0.6;
/// One more answer, of this share of the weakest one's depth, that explains this share of the rest, was not asked for.
const UNASKED: (f64, f64) = (0.7, 0.4);

/// The change in the logarithm of the size between two times, and how far it is trusted.
struct Step {
    from_s: f64,
    to_s: f64,
    change: f64,
    weight: f64,
}

/// The shape that every answer of one pupil shares.
#[derive(Clone, Copy)]
struct Shape {
    constriction_s: f64,
    turn_s: f64,
    recovery_s: f64,
}

impl Shape {
    /// What an answer of depth 1 that starts at `start_s` adds to each of `steps`.
    fn column(self, steps: &[Step], start_s: f64) -> Vec<f64> {
        let at = |t_s: f64| {
            let since_s = (t_s - start_s).max(0.0);
            (decay(since_s / self.constriction_s) - 1.0) * decay((since_s - self.turn_s).max(0.0) / self.recovery_s)
        };
        steps.iter().map(|step| at(step.to_s) - at(step.from_s)).collect()
    }
}

/// The depths that best explain the steps, after a steady drift.
struct Explanation {
    depths: [f64; MOST_ANSWERS],
    residuals: Vec<f64>,
    cost: f64,
}

fn explain(steps: &[Step], columns: &[Vec<f64>]) -> Explanation {
    let terms = |row: usize| -> [f64; MOST_ANSWERS + 1] {
        std::array::from_fn(|term| {
            if term == MOST_ANSWERS { 1.0 } else { columns.get(term).map_or(0.0, |column| column[row]) }
        })
    };
    // A slight pull towards zero settles the depths of the answers that are not in use.
    let pull = (0..MOST_ANSWERS).map(|unused| (std::array::from_fn(|term| f64::from(term == unused)), 0.0, 1e-7));
    let rows = steps.iter().enumerate().map(|(row, step)| (terms(row), step.change, step.weight));
    let fitted = least_squares(rows.chain(pull)).unwrap_or_default();
    let residual = |(row, step): (usize, &Step)| {
        step.change - terms(row).iter().zip(fitted).map(|(term, depth)| term * depth).sum::<f64>()
    };
    let residuals: Vec<f64> = steps.iter().enumerate().map(residual).collect();
    let cost = residuals.iter().zip(steps).map(|(residual, step)| step.weight * residual * residual).sum();
    Explanation { depths: std::array::from_fn(|answer| fitted[answer]), residuals, cost }
}

/// Checks that the pupil answered each of `flashes` on time, and reacted nowhere else before the challenge's end.
pub fn check_answers(trace: &Trace, flashes: &[Flash]) -> Result<(), Reason> {
    let mut steps = steps(trace, flashes)?;
    let shapes = CONSTRICTIONS_S.into_iter().flat_map(|constriction_s| {
        TURNS_S
            .into_iter()
            .flat_map(move |turn_s| RECOVERIES_S.map(|recovery_s| Shape { constriction_s, turn_s, recovery_s }))
    });
    let on_time = |steps: &[Step], shape: Shape, latency_s: f64| {
        flashes.iter().map(|flash| shape.column(steps, flash.on_s + latency_s)).collect::<Vec<_>>()
    };
    let tried = shapes.flat_map(|shape| {
        LATENCIES_S.map(|latency_s| (shape, latency_s, explain(&steps, &on_time(&steps, shape, latency_s))))
    });
    let (shape, latency_s, best) = tried.min_by(|a, b| a.2.cost.total_cmp(&b.2.cost)).ok_or(Reason::FitFailed)?;
    let outlier = 3.0 * median(best.residuals.iter().map(|residual| residual.abs())).max(1e-4);
    steps
        .iter_mut()
        .zip(best.residuals)
        .for_each(|(step, residual)| step.weight = 1.0 / (1.0 + (residual / outlier).powi(2)));

    let mut columns = on_time(&steps, shape, latency_s);
    // The start among `starts_s` at which one answer, new or moved, explains most as a constriction.
    let place = |columns: &mut Vec<Vec<f64>>, answer: usize, starts_s: &mut dyn Iterator<Item = f64>| {
        columns.resize(columns.len().max(answer + 1), Vec::new());
        let fits = starts_s.map(|start_s| {
            columns[answer] = shape.column(&steps, start_s);
            (start_s, explain(&steps, columns))
        });
        let best = fits.filter(|(_, fit)| fit.depths[answer] > 0.0).min_by(|a, b| a.1.cost.total_cmp(&b.1.cost))?;
        columns[answer] = shape.column(&steps, best.0);
        Some(best)
    };
    let mut starts_s = Vec::new();
    for (answer, flash) in flashes.iter().enumerate() {
        let mut around = (-SCAN.1..=SCAN.1).map(|step| flash.on_s + latency_s + f64::from(step) * SCAN.0);
        starts_s.push(place(&mut columns, answer, &mut around).ok_or(Reason::FlashUnanswered)?.0);
    }
    let asked = explain(&steps, &columns);
    let latency_of = |answer: usize| starts_s[answer] - flashes[answer].on_s;
    let is_answered = |answer: usize| {
        LATENCY_CHANGES_S.contains(&(latency_of(answer) - latency_of(0)))
            && asked.depths[answer] > LEAST_ANSWER * asked.depths[0].abs()
    };
    if !(0..flashes.len()).all(is_answered) {
        return Err(Reason::FlashUnanswered);
    }
    let weakest = asked.depths[..flashes.len()].iter().copied().fold(f64::INFINITY, f64::min);
    let mut elsewhere = (0..70)
        .map(|step| f64::from(step) * 0.08)
        .filter(|t_s| starts_s.iter().all(|start_s| (start_s - t_s).abs() > 0.5));
    let is_unasked = |(_, more): (f64, Explanation)| {
        more.depths[flashes.len()] > UNASKED.0 * weakest && more.cost < (1.0 - UNASKED.1) * asked.cost
    };
    let is_explained = asked.cost <= MOST_UNEXPLAINED * explain(&steps, &[]).cost;
    if is_explained && !place(&mut columns, flashes.len(), &mut elsewhere).is_some_and(is_unasked) {
        Ok(())
    } else {
        Err(Reason::UnaskedReaction)
    }
}

/// The pupil's movement over the challenge, if enough of it was measured.
fn steps(trace: &Trace, flashes: &[Flash]) -> Result<Vec<Step>, Reason> {
    if !(1..MOST_ANSWERS).contains(&flashes.len()) {
        return Err(Reason::FitFailed);
    }
    let window = Window::cut(trace, &Flash::at(0.0), 0.0, CHALLENGE_S - 0.1)?;
    if window.interval_s > LONGEST_INTERVAL_S {
        return Err(Reason::FrameRateTooLow);
    }
    let (samples, interval_s) = (clean(&thinned(&window.samples, THINNED_S)), window.interval_s.max(THINNED_S));
    let is_seen = |flash: &Flash| covers(&samples, interval_s, flash.on_s, flash.on_s + 0.7);
    if !flashes.iter().all(is_seen) || (samples.len() as f64) * interval_s < 0.6 * CHALLENGE_S {
        return Err(Reason::Blink);
    }
    let step_from = |(index, &(from_s, from)): (usize, &(f64, f64))| {
        let &(to_s, to) = samples[index..].iter().find(|to| to.0 - from_s >= SPEED_SPANS_S.start)?;
        SPEED_SPANS_S.contains(&(to_s - from_s)).then(|| Step { from_s, to_s, change: (to / from).ln(), weight: 1.0 })
    };
    Ok(samples.iter().enumerate().filter_map(step_from).collect())
}
