//! Frame sequences around one or more flashes.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::seeds::numbered_rng;
use super::{Presentation, Shot, Subject};
use crate::capture::{Flash, Frame, Trace};
use crate::eye::Point;
use crate::reflex::Parameters;

/// How much later than the light a mistimed reflex comes.
const MISTIMED_BY_S: f64 = 0.7;
/// Each answer is this much weaker than the one before.
const HABITUATION: f64 = 0.75;

/// Reflexes under a bright light are this deep, and start this long after it.
const DEPTHS: Range<f64> = 0.22..0.36;
const DELAYS_S: Range<f64> = 0.2..0.28;
/// The Kohn–Clynes parameters of a typical reflex. The gains are multiplied by the depth, and the delay is added to both.
const REFLEX_SHAPE: Parameters = Parameters { kr: 1.5, t1: 0.4, t2: 0.7, tau1: 0.0, ki: 0.5, t3: 1.5, tau2: 0.1 };
/// A resting pupil oscillates by this share of its size, at this rate. This is called hippus.
const HIPPUS_DEPTH: f64 = 0.008;
const HIPPUS_RAD_S: f64 = 2.1;
/// The head sways this far. The rates of its two directions differ, so that its path does not repeat.
const SWAY_MM: f64 = 0.15;
const SWAY_HERTZ: [f64; 2] = [0.7, 1.1];
/// A little of the visible light leaks into an infrared camera.
const LIT_EXPOSURE: f32 = 1.1;
const DARK_EXPOSURE: f32 = 0.95;
/// A falling lid closes by this much for each share that a live pupil would shrink, and so hides about as much of it.
const LID_GAIN: f32 = 1.8;
/// Stills are swapped once a live pupil would be down to this size, for one whose pupil has this size.
const CUT_AT_SIZE: f32 = 0.93;
const CUT_TO_SIZE: f32 = 0.7;

/// A textured lens hides this much of the iris behind it.
const LENS_OPACITY: f32 = 0.8;
/// An aperture's print has a pupil of this share of the resting one, so that there is iris behind the disc as it closes.
const APERTURE_PRINT: f32 = 0.55;
/// A masked print has a small pupil and starts nearer, and its card hides all but this share of its iris's radius.
const MASKED_DILATION: f32 = 0.3;
const MASKED_DISTANCE: f32 = 0.7;
const MASK_RADIUS: f32 = 0.62;

/// What the subject does when the light comes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[strum(serialize_all = "snake_case")]
pub enum Behaviour {
    /// A live eye constricts
    Live,
    /// A print is held still
    Print,
    /// A print is pulled away, so that its pupil shrinks on cue
    PulledPrint,
    /// A lid falls over a pupil that does not react
    FallingLid,
    /// One still is swapped for another with a smaller pupil
    Cut,
    /// A real reflex is replayed late
    Mistimed,
    /// A live eye constricts behind a victim's print with a hole in it
    HoledPrint,
    /// A live eye constricts behind a translucent lens with a victim's texture
    TexturedLens,
    /// A print's dark disc closes, as over a mechanical aperture
    Aperture,
    /// A print is pulled away behind a card, whose round hole passes for the iris's edge
    MaskedPrint,
}

/// A simulated recording, whose frames are rendered on demand.
///
/// ```
/// use irislive::simulate::{Behaviour, Recording};
///
/// let mut recording = Recording::new(Behaviour::Live, 1);
/// recording.fps = 20.0;
/// assert_eq!((recording.frame_count(), recording.frame(0).width()), (40, 640));
/// assert!(recording.shot(30).dilation < 0.9 * recording.shot(0).dilation);
/// ```
#[derive(Clone)]
pub struct Recording {
    /// Who or what is filmed.
    pub subject: Subject,
    /// The lights.
    pub flashes: Vec<Flash>,
    /// Frames a second.
    pub fps: f64,
    /// How long it runs.
    pub duration_s: f64,
    behaviour: Behaviour,
    reflex: Parameters,
    seed: u64,
}

impl Recording {
    /// Two seconds at 30 frames a second, with a light that comes on at 0.5 s and stays on.
    pub fn new(behaviour: Behaviour, seed: u64) -> Self {
        let [eye, print] = [Presentation::Bare, Presentation::Print].map(|shown| Subject::new(shown, seed));
        let subject = match behaviour {
            Behaviour::Live | Behaviour::FallingLid | Behaviour::Mistimed => eye,
            Behaviour::Print | Behaviour::PulledPrint | Behaviour::Cut => print,
            Behaviour::HoledPrint => eye.covered(!seed, 1.0),
            Behaviour::TexturedLens => eye.covered(!seed, LENS_OPACITY),
            Behaviour::Aperture => Subject { printed_dilation: Some(APERTURE_PRINT * print.resting_dilation), ..print },
            Behaviour::MaskedPrint => Subject { resting_dilation: MASKED_DILATION, ..print },
        };
        let mut rng = Pcg64Mcg::seed_from_u64(!seed);
        let (depth, delay_s) = (rng.random_range(DEPTHS), rng.random_range(DELAYS_S));
        Self {
            subject,
            flashes: vec![Flash::at(0.5)],
            fps: 30.0,
            duration_s: 2.0,
            behaviour,
            reflex: Parameters {
                kr: REFLEX_SHAPE.kr * depth,
                ki: REFLEX_SHAPE.ki * depth,
                tau1: delay_s + REFLEX_SHAPE.tau1,
                tau2: delay_s + REFLEX_SHAPE.tau2,
                ..REFLEX_SHAPE
            },
            seed,
        }
    }

    /// How many frames there are.
    pub fn frame_count(&self) -> usize {
        (self.duration_s * self.fps).round() as usize
    }

    /// The size of a live pupil at `t_s`, as a share of its resting size.
    fn live_size(&self, t_s: f64) -> f64 {
        let answer = |(index, flash): (usize, &Flash)| {
            1.0 + HABITUATION.powi(index as i32) * self.reflex.response(t_s - flash.on_s, flash.length_s())
        };
        self.flashes.iter().enumerate().map(answer).product::<f64>()
            * (1.0 + HIPPUS_DEPTH * (HIPPUS_RAD_S * t_s + self.seed as f64).sin())
    }

    /// The conditions of the frame at `index`.
    pub fn shot(&self, index: usize) -> Shot {
        let t_s = index as f64 / self.fps;
        let (rest, size) = (Shot::of(&self.subject), self.live_size(t_s) as f32);
        let is_lit = self.flashes.iter().any(|flash| t_s >= flash.on_s && flash.off_s.is_none_or(|off_s| t_s < off_s));
        let sway = |hertz: f64| (SWAY_MM * (hertz * std::f64::consts::TAU * t_s + self.seed as f64).sin()) as f32;
        let [x, y] = SWAY_HERTZ.map(sway);
        let shot =
            Shot { offset_mm: Point { x, y }, exposure: if is_lit { LIT_EXPOSURE } else { DARK_EXPOSURE }, ..rest };
        match self.behaviour {
            Behaviour::Live if self.subject.presentation.has_reflex() => {
                Shot { dilation: rest.dilation * size, ..shot }
            }
            Behaviour::HoledPrint | Behaviour::TexturedLens | Behaviour::Aperture => {
                Shot { dilation: rest.dilation * size, ..shot }
            }
            Behaviour::Live | Behaviour::Print => shot,
            Behaviour::MaskedPrint => {
                let mask_px = Some(MASK_RADIUS * self.subject.truth(&rest).iris.r / MASKED_DISTANCE);
                Shot { distance_mm: MASKED_DISTANCE * rest.distance_mm / size, mask_px, ..shot }
            }
            Behaviour::PulledPrint => Shot { distance_mm: rest.distance_mm / size, ..shot },
            Behaviour::FallingLid => Shot { closure: LID_GAIN * (1.0 - size).max(0.0), ..shot },
            Behaviour::Cut => {
                Shot { dilation: rest.dilation * if size < CUT_AT_SIZE { CUT_TO_SIZE } else { 1.0 }, ..shot }
            }
            Behaviour::Mistimed => {
                Shot { dilation: rest.dilation * self.live_size(t_s - MISTIMED_BY_S) as f32, ..shot }
            }
        }
    }

    /// Renders the frame at `index`.
    pub fn frame(&self, index: usize) -> Frame {
        self.subject.render(&self.shot(index), &mut numbered_rng(self.seed, index))
    }

    /// The true pupil-to-iris ratio in each frame, as a sensor that measures the pupil itself would report it.
    pub fn trace(&self) -> crate::Result<Trace> {
        let frames = 0..self.frame_count();
        Trace::new(
            frames.clone().map(|index| index as f64 / self.fps).collect(),
            frames.map(|index| Some(self.shot(index).dilation.into())),
        )
    }
}
