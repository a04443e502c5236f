//! The six-frame capture of Lee and Son's rig.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{Shot, Subject, Truth};
use crate::capture::Frame;
use crate::eye::Point;
use crate::pair::PairCapture;

/// The centre and side lamps on the right of the lens. Those on the left mirror them.
const LAMPS_MM: [Point; 2] = [Point { x: 15.0, y: 12.0 }, Point { x: 90.0, y: 12.0 }];
/// The paper's working range is 20 to 40 cm.
const DISTANCES_MM: Spread = Spread { middle: 300.0, reach: 100.0 };
/// Focus and noise vary from visit to visit as they do on a fixed-focus camera.
const BLURS_PX: Spread = Spread { middle: 0.9, reach: 0.3 };
const NOISES_GREYS: Spread = Spread { middle: 1.5, reach: 0.5 };
/// How far a cooperative person is off the axis, looks past the lens, and tilts any glasses.
const MOST_OFFSET_MM: f32 = 2.5;
const MOST_GAZE_RAD: f32 = 0.05;
const MOST_TILT_RAD: f32 = 0.1;
/// Glasses are usually tilted a little downwards.
const USUAL_TILT_RAD: Point = Point { x: 0.0, y: 0.06 };
/// How much a living pupil's share of the iris differs between visits.
const MOST_DILATION_CHANGE: f32 = 0.04;
/// The head trembles between frames, and no two lamps are equally bright.
const MOST_TREMOR_MM: f32 = 0.06;
const MOST_LAMP_DIFFERENCE: f32 = 0.1;
/// The Z-IR images are dim, so that the beam's spot stands out.
const Z_IR_EXPOSURE: f32 = 0.4;
/// An image's number goes in the top byte of the seed of its noise.
const IMAGE_SEED_SHIFT: u32 = 56;

/// A range of values, as its middle and how far it reaches to either side.
struct Spread {
    middle: f32,
    reach: f32,
}

impl Spread {
    /// The value at `share`, which runs from −1 to 1.
    fn at(&self, share: f32) -> f32 {
        self.middle + self.reach * share
    }
}

/// One visit of a subject to the simulated rig, 20 to 40 cm away, with blur, noise and gaze error.
///
/// ```
/// use irislive::simulate::{Presentation, SimulatedPair, Subject};
///
/// let visit = SimulatedPair::new(Subject::new(Presentation::Bare, 1), 1);
/// // The lamp's reflection moves between the centre-lit image and the side-lit one.
/// assert_ne!(visit.truth(0).p1, visit.truth(1).p1);
/// assert_eq!(visit.two_frames().pictures().count(), 2);
/// ```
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
        let [offset_mm, gaze_rad, tilt] = [MOST_OFFSET_MM, MOST_GAZE_RAD, MOST_TILT_RAD].map(&mut around);
        // Each of these runs from −1 to 1.
        let [Point { x: distance, y: blur }, Point { x: dilation, y: noise }] = [1.0; 2].map(&mut around);
        let rest = Shot::of(&subject);
        let visit = Shot {
            distance_mm: DISTANCES_MM.at(distance),
            gaze_rad,
            glasses_rad: tilt + USUAL_TILT_RAD,
            dilation: rest.dilation
                + if subject.presentation.has_reflex() { MOST_DILATION_CHANGE * dilation } else { 0.0 },
            blur_px: BLURS_PX.at(blur),
            noise_greys: NOISES_GREYS.at(noise),
            ..rest
        };
        let shots = std::array::from_fn(|index| {
            let shot = Shot {
                offset_mm: offset_mm + around(MOST_TREMOR_MM),
                exposure: 1.0 + around(MOST_LAMP_DIFFERENCE).x,
                ..visit
            };
            let lamp_mm = LAMPS_MM[index % 2];
            match index {
                0 | 1 => Shot { lamp_mm, ..shot },
                2 | 3 => Shot { lamp_mm: Point { x: -lamp_mm.x, ..lamp_mm }, ..shot },
                _ => Shot { has_z_ir: index == 4, exposure: Z_IR_EXPOSURE, ..shot },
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
        self.subject.render(
            &self.shots[index],
            &mut Pcg64Mcg::seed_from_u64(self.seed ^ ((index as u64 + 1) << IMAGE_SEED_SHIFT)),
        )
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
