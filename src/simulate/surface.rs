//! How much light each point of a subject reflects: skin, lids, lashes, sclera, iris and ink.
//!
//! The sizes are a typical adult's. The textures' numbers only make the picture resemble an infrared photograph.

use std::f32::consts::TAU;
use std::ops::Range;

use super::texture::{Layer, Noise, edge, mix, ramp};
use super::{Shot, Subject};
use crate::eye::Point;

/// From the pupil to either corner of the eye.
const EYE_HALF_WIDTH_MM: f32 = 13.0;
/// Half the width of each edge. A pupil's is crisp, and the limbus fades into the sclera.
const PUPIL_EDGE_MM: f32 = 0.04;
const LIMBUS_EDGE_MM: f32 = 0.3;
const LID_EDGE_MM: f32 = 0.1;
const CARD_EDGE_PX: f32 = 1.0;
/// Reflectances in near infrared.
const PUPIL_REFLECTANCE: f32 = 0.07;
const SCLERA_REFLECTANCE: f32 = 0.78;
const CARD_REFLECTANCE: f32 = 0.8;
/// The eyeball curves away from the lamp, and darkens by this much for each square millimetre of radius.
const SCLERA_FALL_OFF: f32 = 0.002;
/// An iris is darker by this share at the limbus than at the pupil.
const LIMBUS_DARKENING: f32 = 0.15;
/// The side of the face that is nearer to the lamp is brighter by this share for each millimetre and radian.
const LAMP_GRADIENT: f32 = 0.012;

/// Textures over the face, by millimetres across and down.
const SKIN: Layer = Layer { contrast: 0.05, frequency: [1.5, 2.5], offset: [0.0, 0.0] };
const VESSELS: Layer = Layer { contrast: 0.04, frequency: [0.8, 2.0], offset: [30.0, 0.0] };
/// Textures over the iris, by the place around it and across it.
const COARSE_FIBRES: Layer = Layer { contrast: 0.14, frequency: [1.0, 4.0], offset: [0.0, 0.0] };
const FINE_FIBRES: Layer = Layer { contrast: 0.1, frequency: [2.0, 3.0], offset: [0.0, 20.0] };
const RIDGES: Layer = Layer { contrast: 1.0, frequency: [2.0, 12.0], offset: [0.0, 0.0] };
const CRYPTS: Layer = Layer { contrast: 1.0, frequency: [1.0, 8.0], offset: [0.0, 30.0] };
/// A crypt's wall lies between these levels of its noise, and its floor this many ridge heights down.
const CRYPT_LEVELS: Range<f32> = 0.35..0.5;
const CRYPT_DEPTH: f32 = 3.0;
/// The refractive index behind the cornea, which steepens light on its way to the iris.
const AQUEOUS_INDEX: f32 = 1.336;
/// The share of the iris's light that has scattered inside it, and so casts no shadow.
const SCATTERED: f32 = 0.35;
/// The slope of the relief is taken over this step, which is about half a pixel.
const STEP_MM: f32 = 0.03;
/// A slope that faces the lamp is at most this many times as bright as a flat iris.
const BRIGHTEST_SLOPE: f32 = 1.6;

/// Lashes reach over this span above the upper lid's edge, and are densest within the second.
const LASHES_MM: Range<f32> = -0.5..2.5;
const DENSE_LASHES_MM: Range<f32> = -0.1..0.3;
/// They are stripes of noise between these levels, which fan out and curl with their height.
const LASH_LEVELS: Range<f32> = 0.1..0.5;
const LASHES_PER_MM: f32 = 5.0;
const LASH_FANNING: f32 = 0.15;
const LASH_CURL: f32 = 0.4;
/// They take their noise from another place than the skin does.
const LASH_OFFSET: f32 = 20.0;
/// A lash is thinner than a pixel, and so stops only this share of its light.
const LASH_OPACITY: f32 = 0.6;

/// Ink is never as black as a pupil, so a print has less contrast than its original.
const INK_BLACK: f32 = 0.08;
const PRINT_CONTRAST: f32 = 0.85;
/// How strongly the dot screen shows, on paper and on a lens.
const PRINT_SCREEN_DEPTH: f32 = 0.3;
const LENS_SCREEN_DEPTH: f32 = 0.25;
/// A patterned lens's ink is as bright as an iris, and begins at this radius, so that the wearer can see.
const LENS_INK: f32 = 0.3;
const LENS_OPENING_MM: Range<f32> = 3.1..3.4;
const LENS_PATTERN: Layer = Layer { contrast: 0.3, frequency: [1.0, 1.0], offset: [0.0, 0.0] };

impl Subject {
    /// The light that the point `at`, in millimetres from the pupil's centre, sends to the lens.
    pub(super) fn light_at(&self, at: Point, shot: &Shot) -> f32 {
        let narrowing = (at.x / EYE_HALF_WIDTH_MM).powi(2);
        let lower_lid = self.lower_lid_mm * (1.0 - narrowing);
        let upper_lid = mix(-self.upper_lid_mm * (1.0 - narrowing), lower_lid, shot.closure);
        let open = edge(LID_EDGE_MM, (at.y - upper_lid).min(lower_lid - at.y));
        let skin = self.skin_reflectance * (1.0 + SKIN.at(&self.skin, at.x, at.y));
        let mut light = if open > 0.0 { mix(skin, self.eyeball_at(at, shot), open) } else { skin };
        let above_lid = upper_lid - at.y;
        if LASHES_MM.contains(&above_lid) && narrowing < 1.0 {
            light *= self.through_lashes(at.x, above_lid);
        }
        if self.printed_glint.is_some() {
            light = (INK_BLACK + PRINT_CONTRAST * light) * (1.0 + PRINT_SCREEN_DEPTH * self.screen_at(at));
        }
        if let Some(mask_px) = shot.mask_px {
            light = mix(light, CARD_REFLECTANCE, edge(CARD_EDGE_PX, at.length() * shot.px_per_mm() - mask_px));
        }
        light * (1.0 + LAMP_GRADIENT * at.dot(shot.lamp_mm) / shot.distance_mm)
    }

    /// The share of the light that passes the lashes, `above_lid` millimetres above the upper lid's edge.
    fn through_lashes(&self, x: f32, above_lid: f32) -> f32 {
        let across = x * (LASHES_PER_MM - LASH_FANNING * above_lid);
        let lashes =
            ramp(LASH_LEVELS.start, LASH_LEVELS.end, self.skin.at(across, LASH_CURL * above_lid + LASH_OFFSET));
        let to_tips = ramp(LASHES_MM.end, DENSE_LASHES_MM.end, above_lid);
        1.0 - LASH_OPACITY * lashes * to_tips * ramp(LASHES_MM.start, DENSE_LASHES_MM.start, above_lid)
    }

    /// A printer's dot screen at 45°, from −1 to 1.
    fn screen_at(&self, at: Point) -> f32 {
        let wave = |along: f32, pitch_mm: f32| (TAU * along / (pitch_mm * std::f32::consts::SQRT_2)).cos();
        self.screen_mm.map_or(0.0, |pitch_mm| 0.5 * (wave(at.x + at.y, pitch_mm) + wave(at.x - at.y, pitch_mm)))
    }

    fn eyeball_at(&self, at: Point, shot: &Shot) -> f32 {
        let (radius, pupil_mm) = (at.length(), shot.dilation * self.iris_mm);
        let sclera =
            SCLERA_REFLECTANCE * (1.0 + VESSELS.at(&self.skin, at.x, at.y)) - SCLERA_FALL_OFF * radius * radius;
        if radius > self.iris_mm + LIMBUS_EDGE_MM {
            return sclera;
        }
        let (turn, depth) = self.on_iris(at, shot);
        let iris = self.stroma(turn, depth) * self.shading(at, shot);
        let mut light = mix(PUPIL_REFLECTANCE, iris, edge(PUPIL_EDGE_MM, radius - pupil_mm));
        if let Some(cover) = &self.cover {
            let printed = cover.victim.stroma(turn, cover.victim.on_iris(at, shot).1);
            light = mix(light, printed, cover.opacity * edge(PUPIL_EDGE_MM, radius - cover.opening * self.iris_mm));
        }
        if self.pattern_opacity > 0.0 {
            let ink =
                LENS_INK * (1.0 + LENS_PATTERN.at(&self.skin, turn, radius) + LENS_SCREEN_DEPTH * self.screen_at(at));
            light = mix(light, ink, self.pattern_opacity * ramp(LENS_OPENING_MM.start, LENS_OPENING_MM.end, radius));
        }
        mix(light, sclera, edge(LIMBUS_EDGE_MM, radius - self.iris_mm))
    }

    /// The reflectance of the iris at a place on its tissue.
    fn stroma(&self, turn: f32, depth: f32) -> f32 {
        let fibres = COARSE_FIBRES.at(&self.fibres, turn, depth) + FINE_FIBRES.at(&self.fibres, turn, depth);
        self.iris_reflectance * (1.0 + fibres - LIMBUS_DARKENING * depth)
    }

    /// A point's place on the tissue, which stretches with the pupil: around, in field units, and from 0 to 1 across.
    fn on_iris(&self, at: Point, shot: &Shot) -> (f32, f32) {
        let dilation = self.printed_dilation.unwrap_or(shot.dilation);
        (at.y.atan2(at.x) / TAU * Noise::PERIOD, (at.length() / self.iris_mm - dilation) / (1.0 - dilation))
    }

    /// Ridges, with steep-walled crypts between them.
    fn height_mm(&self, at: Point, shot: &Shot) -> f32 {
        let (turn, depth) = self.on_iris(at, shot);
        self.relief_mm
            * (RIDGES.at(&self.ridges, turn, depth)
                - CRYPT_DEPTH * ramp(CRYPT_LEVELS.start, CRYPT_LEVELS.end, CRYPTS.at(&self.ridges, turn, depth)))
    }

    /// Lambert's law on the relief, and the shadow that it casts, relative to a flat iris.
    fn shading(&self, at: Point, shot: &Shot) -> f32 {
        if self.relief_mm == 0.0 {
            return 1.0;
        }
        let slant = shot.lamp_mm.length() / shot.distance_mm / AQUEOUS_INDEX;
        let (towards_lamp, here) = (shot.towards_lamp(), self.height_mm(at, shot));
        let slope = |step_mm: f32| (self.height_mm(at + towards_lamp * step_mm, shot) - here) / step_mm;
        let is_shadowed = slope(2.0 * STEP_MM) * slant > 1.0;
        let direct = if is_shadowed { 0.0 } else { (1.0 - slope(STEP_MM) * slant).clamp(0.0, BRIGHTEST_SLOPE) };
        mix(direct, 1.0, SCATTERED)
    }
}
