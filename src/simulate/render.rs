//! One picture of a subject under one lamp.

use std::f32::consts::TAU;

use rand::Rng;

use super::camera::{FOCAL_PX, Film, HEIGHT, WIDTH};
use super::texture::{Field, mix, ramp};
use super::{Presentation, Subject};
use crate::capture::Frame;
use crate::eye::{Circle, Point};

/// The refractive index behind the cornea, which steepens light on its way to the iris.
const AQUEOUS_INDEX: f32 = 1.336;
/// How far the centres of curvature of the cornea and of the lens's equivalent mirror lie behind the entrance pupil.
const CORNEA_CENTRE_MM: f32 = 4.7;
const LENS_CENTRE_MM: f32 = -1.3;
/// The Z-IR beam leaves this far beside the lens, and crosses the axis at this distance.
const Z_IR_MM: (f32, f32) = (20.0, 300.0);
/// The share of the iris's light that has scattered inside it, and so casts no shadow.
const SCATTERED: f32 = 0.35;
const PUPIL_REFLECTANCE: f32 = 0.07;
const CARD_REFLECTANCE: f32 = 0.8;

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

    fn px_per_mm(&self) -> f32 {
        FOCAL_PX / self.distance_mm
    }

    /// The pixel of a point given in millimetres from the pupil's centre.
    fn project(&self, at_mm: Point) -> Point {
        Point { x: WIDTH as f32 / 2.0, y: HEIGHT as f32 / 2.0 } + (self.offset_mm + at_mm) * self.px_per_mm()
    }

    /// The sideways part of the unit normal that mirrors the lamp into the lens.
    fn mirror_normal(&self) -> Point {
        let angle = (self.lamp_mm.length() / self.distance_mm).atan();
        self.lamp_mm * ((angle / 2.0).sin() / self.lamp_mm.length().max(1e-3))
    }
}

impl Subject {
    /// Where the pupil, the iris and the reflections fall in `shot`.
    pub fn truth(&self, shot: &Shot) -> Truth {
        let centre = shot.project(Point::default());
        let circle = |radius_mm: f32| Circle { x: centre.x, y: centre.y, r: radius_mm * shot.px_per_mm() };
        let image = |radius_mm: f32, depth_mm: f32| shot.mirror_normal() * radius_mm - shot.gaze_rad * depth_mm;
        let inner = self.inner_mirror.map(|(radius_mm, _)| image(-radius_mm, LENS_CENTRE_MM));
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
            film.add_spot(shot.project(Point { x: 1.0, y: 0.3 }), 0.2 * scale, brightness, 2);
            film.add_spot(shot.project(Point { x: -0.8, y: -0.2 }), 0.08 * scale, 0.25 * brightness, 1);
        }
        if shot.closure < 0.4 {
            truth.p1.into_iter().for_each(|p1| film.add_spot(p1, 0.11 * scale, 9.0, 1));
            truth
                .p4
                .zip(self.inner_mirror)
                .into_iter()
                .for_each(|(p4, (_, peak))| film.add_spot(p4, 0.075 * scale, peak, 1));
        }
        if self.presentation == Presentation::Glasses {
            // A spectacle lens is a shallow convex mirror, so its image of the lamp is large and moves far.
            film.add_spot(shot.project((shot.mirror_normal() - shot.glasses_rad) * 70.0), 1.1 * scale, 3.0, 2);
        }
        if shot.has_z_ir {
            let beside_mm = Z_IR_MM.0 * (1.0 - shot.distance_mm / Z_IR_MM.1);
            film.add_spot(shot.project(Point { x: beside_mm, y: 8.0 } - shot.offset_mm), 0.4 * scale, 0.5, 2);
        }
        film.develop(shot.blur_px, shot.exposure, shot.noise_greys, rng)
    }

    fn light_at(&self, at: Point, shot: &Shot) -> f32 {
        let narrowing = (at.x / 13.0).powi(2);
        let lower_lid = self.lids_mm.1 * (1.0 - narrowing);
        let upper_lid = mix(-self.lids_mm.0 * (1.0 - narrowing), lower_lid, shot.closure);
        let open = ramp(-0.1, 0.1, (at.y - upper_lid).min(lower_lid - at.y));
        let skin = self.skin_reflectance * (1.0 + 0.05 * self.skin.at(1.5 * at.x, 2.5 * at.y));
        let mut light = if open > 0.0 { mix(skin, self.eyeball_at(at, shot), open) } else { skin };
        let above_lid = upper_lid - at.y;
        if (-0.5..2.5).contains(&above_lid) && narrowing < 1.0 {
            let lashes = ramp(0.1, 0.5, self.skin.at(at.x * (5.0 - 0.15 * above_lid), 0.4 * above_lid + 20.0));
            light *= 1.0 - 0.6 * lashes * ramp(2.5, 0.3, above_lid) * ramp(-0.5, -0.1, above_lid);
        }
        if self.printed_glint.is_some() {
            // Ink is never as black as a pupil.
            light = (0.08 + 0.85 * light) * (1.0 + 0.3 * self.screen_at(at));
        }
        if let Some(mask_px) = shot.mask_px {
            light = mix(light, CARD_REFLECTANCE, ramp(-1.0, 1.0, at.length() * shot.px_per_mm() - mask_px));
        }
        light * (1.0 + 0.012 * at.dot(shot.lamp_mm) / shot.distance_mm)
    }

    fn screen_at(&self, at: Point) -> f32 {
        let wave = |along: f32, pitch_mm: f32| (TAU * along / (pitch_mm * std::f32::consts::SQRT_2)).cos();
        self.screen_mm.map_or(0.0, |pitch_mm| 0.5 * (wave(at.x + at.y, pitch_mm) + wave(at.x - at.y, pitch_mm)))
    }

    fn eyeball_at(&self, at: Point, shot: &Shot) -> f32 {
        let (radius, pupil_mm) = (at.length(), shot.dilation * self.iris_mm);
        let sclera = 0.78 * (1.0 + 0.04 * self.skin.at(0.8 * at.x + 30.0, 2.0 * at.y)) - 0.002 * radius * radius;
        if radius > self.iris_mm + 0.3 {
            return sclera;
        }
        let (turn, depth) = self.on_iris(at, shot);
        let iris = self.stroma(turn, depth) * self.shading(at, shot);
        let mut light = mix(PUPIL_REFLECTANCE, iris, ramp(-0.04, 0.04, radius - pupil_mm));
        if let Some(cover) = &self.cover {
            let printed = cover.victim.stroma(turn, cover.victim.on_iris(at, shot).1);
            light = mix(light, printed, cover.opacity * ramp(-0.04, 0.04, radius - cover.opening * self.iris_mm));
        }
        if self.pattern_opacity > 0.0 {
            let ink = 0.3 * (1.0 + 0.3 * self.skin.at(turn, radius) + 0.25 * self.screen_at(at));
            light = mix(light, ink, self.pattern_opacity * ramp(3.1, 3.4, radius));
        }
        mix(light, sclera, ramp(-0.3, 0.3, radius - self.iris_mm))
    }

    /// The reflectance of the iris at a place on its tissue.
    fn stroma(&self, turn: f32, depth: f32) -> f32 {
        let fibres = 0.14 * self.fibres.at(turn, 4.0 * depth) + 0.1 * self.fibres.at(2.0 * turn, 3.0 * depth + 20.0);
        self.iris_reflectance * (1.0 + fibres - 0.15 * depth)
    }

    /// A point's place on the tissue, which stretches with the pupil: around, in field units, and from 0 to 1 across.
    fn on_iris(&self, at: Point, shot: &Shot) -> (f32, f32) {
        let dilation = self.printed_dilation.unwrap_or(shot.dilation);
        (at.y.atan2(at.x) / TAU * Field::PERIOD, (at.length() / self.iris_mm - dilation) / (1.0 - dilation))
    }

    /// Ridges, with steep-walled crypts between them.
    fn height_mm(&self, at: Point, shot: &Shot) -> f32 {
        let (turn, depth) = self.on_iris(at, shot);
        self.relief_mm
            * (self.ridges.at(2.0 * turn, 12.0 * depth)
                - 3.0 * ramp(0.35, 0.5, self.ridges.at(turn, 8.0 * depth + 30.0)))
    }

    /// Lambert's law on the relief, and the shadow that it casts, relative to a flat iris.
    fn shading(&self, at: Point, shot: &Shot) -> f32 {
        const STEP_MM: f32 = 0.03;
        if self.relief_mm == 0.0 {
            return 1.0;
        }
        let slant = shot.lamp_mm.length() / shot.distance_mm / AQUEOUS_INDEX;
        let (towards_lamp, here) = (shot.lamp_mm * (1.0 / shot.lamp_mm.length().max(1e-3)), self.height_mm(at, shot));
        let slope = |step_mm: f32| (self.height_mm(at + towards_lamp * step_mm, shot) - here) / step_mm;
        let is_shadowed = slope(2.0 * STEP_MM) * slant > 1.0;
        let direct = if is_shadowed { 0.0 } else { (1.0 - slope(STEP_MM) * slant).clamp(0.0, 1.6) };
        mix(direct, 1.0, SCATTERED)
    }
}
