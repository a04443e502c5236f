//! One picture of a subject under one lamp.

use rand::Rng;

use super::camera::{Film, HEIGHT, Spot, WIDTH};
use super::{Presentation, Shot, Subject};
use crate::capture::Frame;
use crate::eye::{Circle, Point};

/// How far the centres of curvature of the cornea and of the lens's equivalent mirror lie behind the entrance pupil.
const CORNEA_CENTRE_MM: f32 = 4.7;
const LENS_CENTRE_MM: f32 = -1.3;
/// The lamp's image in the cornea saturates the sensor. Its image in the lens is smaller, and each eye sets its peak.
const CORNEA_SPOT: Spot = Spot { radius_mm: 0.11, peak: 9.0, flatness: 1 };
const LENS_SPOT: Spot = Spot { radius_mm: 0.075, peak: 1.0, flatness: 1 };
/// A lid that has fallen this far hides both.
const HIDING_CLOSURE: f32 = 0.4;
/// The reflections on the cornea and the lens as a printed photograph holds them: fixed in place, and spread by the ink. Their peaks are
/// shares of the print's brightness.
const PRINTED_SPOTS: [(Point, Spot); 2] = [
    (Point { x: 1.0, y: 0.3 }, Spot { radius_mm: 0.2, peak: 1.0, flatness: 2 }),
    (Point { x: -0.8, y: -0.2 }, Spot { radius_mm: 0.08, peak: 0.25, flatness: 1 }),
];
/// A spectacle lens is a shallow convex mirror of this radius, so its image of the lamp is large and moves far.
const GLASSES_RADIUS_MM: f32 = 70.0;
const GLASSES_SPOT: Spot = Spot { radius_mm: 1.1, peak: 3.0, flatness: 2 };
/// The Z-IR beam leaves this far beside the lens, and crosses the axis at this distance.
const Z_IR_BESIDE_MM: f32 = 20.0;
const Z_IR_CROSSING_MM: f32 = 300.0;
/// Its spot lands on the skin, this far below the axis.
const Z_IR_BELOW_MM: f32 = 8.0;
const Z_IR_SPOT: Spot = Spot { radius_mm: 0.4, peak: 0.5, flatness: 2 };

/// Where things really are in a picture.
#[derive(Clone, Copy, Debug)]
pub struct Truth {
    /// The pupil.
    pub pupil: Circle,
    /// The iris.
    pub iris: Circle,
    /// The lamp's image in the cornea.
    pub p1: Option<Point>,
    /// Its image in the mirror behind the pupil, where the iris does not hide it.
    pub p4: Option<Point>,
}

impl Subject {
    /// Where the pupil, the iris and the reflections fall in `shot`.
    pub fn truth(&self, shot: &Shot) -> Truth {
        let centre = shot.project(Point::default());
        let circle = |radius_mm: f32| Circle { x: centre.x, y: centre.y, r: radius_mm * shot.px_per_mm() };
        let image = |radius_mm: f32, depth_mm: f32| shot.mirror_normal() * radius_mm - shot.gaze_rad * depth_mm;
        let inner = self.inner_mirror.map(|mirror| image(-mirror.radius_mm, LENS_CENTRE_MM));
        Truth {
            pupil: circle(shot.dilation * self.iris_mm),
            iris: circle(self.iris_mm),
            p1: self.cornea_mm.map(|radius_mm| shot.project(image(radius_mm, CORNEA_CENTRE_MM))),
            p4: inner.filter(|at| at.length() < shot.dilation * self.iris_mm).map(|at| shot.project(at)),
        }
    }

    /// Renders a 640×480 picture. `rng` gives the sensor's noise.
    pub fn render(&self, shot: &Shot, rng: &mut impl Rng) -> Frame {
        let (scale, centre, truth) = (shot.px_per_mm(), shot.project(Point::default()), self.truth(shot));
        let at_mm =
            |index: usize| (Point { x: (index % WIDTH) as f32, y: (index / WIDTH) as f32 } - centre) * (1.0 / scale);
        let mut film = Film((0..WIDTH * HEIGHT).map(|index| self.light_at(at_mm(index), shot)).collect());
        if let Some(brightness) = self.printed_glint {
            for (at_mm, spot) in PRINTED_SPOTS {
                film.add_spot(shot.project(at_mm), Spot { peak: spot.peak * brightness, ..spot }, scale);
            }
        }
        if shot.closure < HIDING_CLOSURE {
            truth.p1.into_iter().for_each(|p1| film.add_spot(p1, CORNEA_SPOT, scale));
            if let Some((p4, mirror)) = truth.p4.zip(self.inner_mirror) {
                film.add_spot(p4, Spot { peak: mirror.peak, ..LENS_SPOT }, scale);
            }
        }
        if self.presentation == Presentation::Glasses {
            let at_mm = (shot.mirror_normal() - shot.glasses_rad) * GLASSES_RADIUS_MM;
            film.add_spot(shot.project(at_mm), GLASSES_SPOT, scale);
        }
        if shot.has_z_ir {
            let at_mm = Point { x: Z_IR_BESIDE_MM * (1.0 - shot.distance_mm / Z_IR_CROSSING_MM), y: Z_IR_BELOW_MM };
            film.add_spot(shot.project(at_mm - shot.offset_mm), Z_IR_SPOT, scale);
        }
        film.develop(shot.blur_px, shot.exposure, shot.noise_greys, rng)
    }
}
