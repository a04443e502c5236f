//! The six-frame capture of Lee and Son's rig.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{Shot, Subject, Truth};
use crate::capture::Frame;
use crate::eye::Point;
use crate::pair::PairCapture;

/// The centre and side lamps on the right of the lens. Those on the left mirror them.
const LAMPS_MM: [Point; 2] = [Point { x: 15.0, y: 12.0 }, Point { x: 90.0, y: 12.0 }];

/// One visit of a subject to the simulated rig, 20 to 40 cm away, with blur, noise and gaze error.
pub struct SimulatedPair {
    subject: Subject,
    /// In the order of [`PairCapture::FIELDS`].
    shots: [Shot; 6],
    seed: u64,
}

impl SimulatedPair {
    /// The visit that `seed` picks.
    pub fn new(subject: Subject, seed: u64) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let mut around =
            |spread: f32| Point { x: rng.random_range(-spread..spread), y: rng.random_range(-spread..spread) };
        let [offset_mm, gaze_rad, tilt, Point { x: nearness, y: softness }, Point { x: mood, y: graininess }] =
            [2.5, 0.05, 0.1, 1.0, 1.0].map(&mut around);
        let rest = Shot::of(&subject);
        let visit = Shot {
            distance_mm: 300.0 + 100.0 * nearness,
            gaze_rad,
            glasses_rad: tilt + Point { x: 0.0, y: 0.06 },
            dilation: rest.dilation + if subject.presentation.has_reflex() { 0.04 * mood } else { 0.0 },
            blur_px: 0.9 + 0.3 * softness,
            noise_greys: 1.5 + 0.5 * graininess,
            ..rest
        };
        let shots = std::array::from_fn(|index| {
            // The head trembles between frames, and no two lamps are equally bright.
            let shot = Shot { offset_mm: offset_mm + around(0.06), exposure: 1.0 + around(0.1).x, ..visit };
            let lamp_mm = LAMPS_MM[index % 2];
            match index {
                0 | 1 => Shot { lamp_mm, ..shot },
                2 | 3 => Shot { lamp_mm: Point { x: -lamp_mm.x, ..lamp_mm }, ..shot },
                _ => Shot { has_z_ir: index == 4, exposure: 0.4, ..shot },
            }
        });
        Self { subject, shots, seed }
    }

    /// The true distance to the eye.
    pub fn distance_mm(&self) -> f64 {
        self.shots[0].distance_mm.round().into()
    }

    /// Renders the image that is at `index` in [`PairCapture::FIELDS`].
    pub fn frame(&self, index: usize) -> Frame {
        self.subject.render(&self.shots[index], &mut Pcg64Mcg::seed_from_u64(self.seed ^ ((index as u64 + 1) << 56)))
    }

    /// Where things really are in that image.
    pub fn truth(&self, index: usize) -> Truth {
        self.subject.truth(&self.shots[index])
    }

    /// One centre/side pair, with the true distance.
    pub fn two_frames(&self) -> PairCapture {
        PairCapture { first: self.two(0), second: None, z_ir: None, distance_mm: Some(self.distance_mm()) }
    }

    /// All six frames, from which the distance must be found.
    pub fn six_frames(&self) -> PairCapture {
        PairCapture { first: self.two(0), second: Some(self.two(2)), z_ir: Some(self.two(4)), distance_mm: None }
    }

    fn two(&self, first: usize) -> [crate::capture::Picture; 2] {
        [first, first + 1].map(|index| self.frame(index).into())
    }
}
