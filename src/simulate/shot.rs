//! The conditions of one picture, and the geometry that follows from them.

use super::Subject;
use super::camera::{FOCAL_PX, HEIGHT, WIDTH};
use crate::eye::Point;

/// A lamp counts as at least this far from the lens, so that its direction is defined.
const LEAST_LAMP_MM: f32 = 1e-3;

/// The conditions of one picture.
#[derive(Clone, Copy, Debug)]
pub struct Shot {
    /// From the lens to the eye.
    pub distance_mm: f32,
    /// Where the lamp is, beside the lens.
    pub lamp_mm: Point,
    /// Where the eye is, beside the axis.
    pub offset_mm: Point,
    /// Where it looks, away from the lens.
    pub gaze_rad: Point,
    /// The tilt of any glasses.
    pub glasses_rad: Point,
    /// The pupil's radius over the iris's.
    pub dilation: f32,
    /// How far the upper lid has fallen, from 0 to 1.
    pub closure: f32,
    /// The deviation of the lens's blur.
    pub blur_px: f32,
    /// The sensor's gain.
    pub exposure: f32,
    /// The deviation of its noise.
    pub noise_greys: f32,
    /// Whether the Z-IR beam is on.
    pub has_z_ir: bool,
    /// The radius of the round hole in a card that hides the rest, and that does not move with the subject.
    pub mask_px: Option<f32>,
}

impl Shot {
    /// A sharp picture of `subject` at rest, at 30 cm, under a lamp near the lens.
    pub fn of(subject: &Subject) -> Self {
        Self {
            distance_mm: 300.0,
            lamp_mm: Point { x: 15.0, y: 12.0 },
            offset_mm: Point::default(),
            gaze_rad: Point::default(),
            glasses_rad: Point { x: 0.0, y: 0.15 },
            dilation: subject.resting_dilation,
            closure: 0.0,
            blur_px: 0.8,
            exposure: 1.0,
            noise_greys: 1.5,
            has_z_ir: false,
            mask_px: None,
        }
    }

    pub(super) fn px_per_mm(&self) -> f32 {
        FOCAL_PX / self.distance_mm
    }

    /// The pixel of a point given in millimetres from the pupil's centre.
    pub(super) fn project(&self, at_mm: Point) -> Point {
        Point { x: WIDTH as f32 / 2.0, y: HEIGHT as f32 / 2.0 } + (self.offset_mm + at_mm) * self.px_per_mm()
    }

    /// The sideways part of the unit normal that mirrors the lamp into the lens.
    pub(super) fn mirror_normal(&self) -> Point {
        let angle = (self.lamp_mm.length() / self.distance_mm).atan();
        self.lamp_mm * ((angle / 2.0).sin() / self.lamp_mm.length().max(LEAST_LAMP_MM))
    }

    /// The direction of the lamp across the image, as a unit vector.
    pub(super) fn towards_lamp(&self) -> Point {
        self.lamp_mm * (1.0 / self.lamp_mm.length().max(LEAST_LAMP_MM))
    }
}
