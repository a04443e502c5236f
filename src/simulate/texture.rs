//! Smooth random fields, from which skin, iris fibres and relief are made.

use rand::{Rng, RngExt};

/// A field is a square of this many random values a side.
const SIDE: usize = 64;
/// Coordinates are shifted by this many periods, which makes every one that is used positive.
const PERIODS_BELOW_ZERO: f32 = 16.0;

/// Value noise from −1 to 1 that varies over about one unit, and repeats every [`Noise::PERIOD`] units.
#[derive(Clone)]
pub(super) struct Noise(Vec<f32>);

impl Noise {
    pub(super) const PERIOD: f32 = SIDE as f32;

    pub(super) fn new(rng: &mut impl Rng) -> Self {
        Self((0..SIDE * SIDE).map(|_| rng.random_range(-1.0..1.0)).collect())
    }

    pub(super) fn at(&self, x: f32, y: f32) -> f32 {
        let split = |value: f32| {
            let positive = value + PERIODS_BELOW_ZERO * Self::PERIOD;
            let cell = positive as u32;
            (cell as usize, ramp(0.0, 1.0, positive - cell as f32))
        };
        let ((column, across), (row, down)) = (split(x), split(y));
        let corner = |right: usize, lower: usize| self.0[(row + lower) % SIDE * SIDE + (column + right) % SIDE];
        mix(mix(corner(0, 0), corner(1, 0), across), mix(corner(0, 1), corner(1, 1), across), down)
    }
}

/// One texture that is cut from a field of noise.
pub(super) struct Layer {
    /// How far it varies to either side of 0.
    pub(super) contrast: f32,
    /// How many times it varies in one unit of each coordinate.
    pub(super) frequency: [f32; 2],
    /// Where in the field it starts, so that two layers of one field differ.
    pub(super) offset: [f32; 2],
}

impl Layer {
    pub(super) fn at(&self, noise: &Noise, x: f32, y: f32) -> f32 {
        let ([x_frequency, y_frequency], [x_offset, y_offset]) = (self.frequency, self.offset);
        self.contrast * noise.at(x_frequency * x + x_offset, y_frequency * y + y_offset)
    }
}

/// Rises smoothly from 0 to 1 as `distance` passes from `-half_width` to `half_width`.
pub(super) fn edge(half_width: f32, distance: f32) -> f32 {
    ramp(-half_width, half_width, distance)
}

/// Rises smoothly from 0 at `from` to 1 at `to`.
pub(super) fn ramp(from: f32, to: f32, value: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

pub(super) fn mix(from: f32, to: f32, share: f32) -> f32 {
    from + share * (to - from)
}
