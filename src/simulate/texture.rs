//! Smooth random fields, from which skin, iris fibres and relief are made.

use rand::{Rng, RngExt};

const SIDE: usize = 64;

/// Value noise from −1 to 1 that varies over about one unit, and repeats every [`Field::PERIOD`] units.
#[derive(Clone)]
pub(super) struct Field(Vec<f32>);

impl Field {
    pub(super) const PERIOD: f32 = SIDE as f32;

    pub(super) fn new(rng: &mut impl Rng) -> Self {
        Self((0..SIDE * SIDE).map(|_| rng.random_range(-1.0..1.0)).collect())
    }

    pub(super) fn at(&self, x: f32, y: f32) -> f32 {
        let split = |value: f32| {
            let positive = value + 16.0 * Self::PERIOD;
            let cell = positive as u32;
            (cell as usize, ramp(0.0, 1.0, positive - cell as f32))
        };
        let ((column, across), (row, down)) = (split(x), split(y));
        let corner = |right: usize, lower: usize| self.0[(row + lower) % SIDE * SIDE + (column + right) % SIDE];
        mix(mix(corner(0, 0), corner(1, 0), across), mix(corner(0, 1), corner(1, 1), across), down)
    }
}

/// Rises smoothly from 0 at `from` to 1 at `to`.
pub(super) fn ramp(from: f32, to: f32, value: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

pub(super) fn mix(from: f32, to: f32, share: f32) -> f32 {
    from + share * (to - from)
}
