//! A pupil's movement over a challenge, and its explanation as copies of one reflex.
//!
//! The fit is to the pupil's speed, in which slow wander counts for little. It has no term for drift, behind which a
//! train of reactions could hide.

use std::sync::LazyLock;

use super::{CHALLENGE_S, Sample};
use crate::numeric::{decay, dot, solve};

/// The most answers that are fitted together.
pub(super) const MOST_ANSWERS: usize = 6;
/// Speed is taken over at least this long, and never across a gap.
const SPEED_SPANS_S: std::ops::Range<f64> = 0.09..0.2;
/// The shapes tried: their time constants of constriction, times of turning back, and time constants of recovery.
const CONSTRICTIONS_S: [f64; 4] = [0.25, 0.5, 1.0, 2.0];
const TURNS_S: [f64; 5] = [0.3, 0.45, 0.7, 1.0, 1.4];
const RECOVERIES_S: [f64; 3] = [1.0, 2.0, 4.0];
/// A muscle takes about this long to gather speed.
const EASE_S: f64 = 0.03;
/// Shapes are tabulated at this interval.
const TICK_S: f64 = 0.005;

/// The change in the logarithm of the size that an answer of depth 1 makes, at each tick since its start.
pub(super) struct Shape(Vec<f64>);

/// One of these is shared by all the answers of one pupil.
pub(super) static SHAPES: LazyLock<Vec<Shape>> = LazyLock::new(|| {
    let pairs = CONSTRICTIONS_S.into_iter().flat_map(|constriction_s| TURNS_S.map(|turn_s| (constriction_s, turn_s)));
    pairs
        .flat_map(|(constriction_s, turn_s)| {
            RECOVERIES_S.map(|recovery_s| Shape::new(constriction_s, turn_s, recovery_s))
        })
        .collect()
});

impl Shape {
    fn new(constriction_s: f64, turn_s: f64, recovery_s: f64) -> Self {
        let eased = |t_s: f64, ease_s: f64| t_s.max(0.0).powi(2) / (t_s.max(0.0) + ease_s);
        let at = |tick: usize| {
            let since_s = eased(tick as f64 * TICK_S, EASE_S);
            (decay(since_s / constriction_s) - 1.0) * decay(eased(since_s - turn_s, 2.0 * EASE_S) / recovery_s)
        };
        Self((0..=ticks(CHALLENGE_S)).map(at).collect())
    }
}

fn ticks(t_s: f64) -> usize {
    (t_s / TICK_S).round() as usize
}

/// The change in the logarithm of the size over short spans.
pub(super) struct Movement {
    /// From one tick to another.
    spans: Vec<(usize, usize)>,
    changes: Vec<f64>,
}

/// The answers of one shape and these starts, at the depths that best explain a movement.
#[derive(Clone)]
pub(super) struct Explanation {
    pub(super) shape: &'static Shape,
    pub(super) starts_s: Vec<f64>,
    pub(super) depths: [f64; MOST_ANSWERS],
    /// The sum of the squares of what is left.
    pub(super) cost: f64,
}

/// The one that leaves least.
pub(super) fn best(explanations: impl IntoIterator<Item = Explanation>) -> Option<Explanation> {
    explanations.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost))
}

impl Movement {
    /// The movement of `samples`, which lie within the challenge.
    pub(super) fn of(samples: &[Sample]) -> Self {
        let span_from = |(index, &(from_s, from)): (usize, &Sample)| {
            let &(to_s, to) = samples[index..].iter().find(|to| to.0 - from_s >= SPEED_SPANS_S.start)?;
            SPEED_SPANS_S.contains(&(to_s - from_s)).then(|| ((ticks(from_s), ticks(to_s)), (to / from).ln()))
        };
        let (spans, changes) = samples.iter().enumerate().filter_map(span_from).unzip();
        Self { spans, changes }
    }

    /// Answers of this `shape` at `starts_s`.
    pub(super) fn explain(&self, shape: &'static Shape, starts_s: &[f64]) -> Explanation {
        self.fit(shape, starts_s, &self.columns(shape, starts_s))
    }

    /// The same answers, in whichever shape suits them best.
    pub(super) fn reshape(&self, known: Explanation) -> Explanation {
        best(SHAPES.iter().map(|shape| self.explain(shape, &known.starts_s))).unwrap_or(known)
    }

    /// `known` with its answer at `index`, which may be one more than it has, at each of `tried_s` in turn.
    pub(super) fn moves(
        &self,
        known: &Explanation,
        index: usize,
        tried_s: impl Iterator<Item = f64>,
    ) -> impl Iterator<Item = Explanation> {
        let (shape, mut starts_s) = (known.shape, known.starts_s.clone());
        starts_s.resize(starts_s.len().max(index + 1), 0.0);
        let mut columns = self.columns(shape, &starts_s);
        tried_s.map(move |start_s| {
            (starts_s[index], columns[index]) = (start_s, self.column(shape, start_s));
            self.fit(shape, &starts_s, &columns)
        })
    }

    /// The sum of the squares of the movement that the first answer of `known` makes.
    pub(super) fn first_answer_cost(&self, known: &Explanation) -> f64 {
        let column = self.column(known.shape, known.starts_s[0]);
        known.depths[0].powi(2) * dot(&column, &column)
    }

    fn columns(&self, shape: &Shape, starts_s: &[f64]) -> Vec<Vec<f64>> {
        starts_s.iter().map(|&start_s| self.column(shape, start_s)).collect()
    }

    /// What an answer of depth 1 adds to each span.
    fn column(&self, shape: &Shape, start_s: f64) -> Vec<f64> {
        let start = ticks(start_s);
        let at = |tick: usize| shape.0[tick.saturating_sub(start)];
        self.spans.iter().map(|&(from, to)| at(to) - at(from)).collect()
    }

    fn fit(&self, shape: &'static Shape, starts_s: &[f64], columns: &[Vec<f64>]) -> Explanation {
        let (mut matrix, mut right) = ([[0.0; MOST_ANSWERS]; MOST_ANSWERS], [0.0; MOST_ANSWERS]);
        for (row, term) in columns.iter().enumerate() {
            right[row] = dot(term, &self.changes);
            matrix[row].iter_mut().zip(&columns[..=row]).for_each(|(entry, other)| *entry = dot(term, other));
        }
        // A slight pull towards zero settles the depths of the answers that are not in use.
        (0..MOST_ANSWERS).for_each(|term| matrix[term][term] += 1e-7);
        let depths = solve(matrix, right).unwrap_or_default();
        let cost = dot(&self.changes, &self.changes) - dot(&depths, &right);
        Explanation { shape, starts_s: starts_s.to_vec(), depths, cost }
    }
}
