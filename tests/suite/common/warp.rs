//! Sequences made from real stills: one honest, and the tricks that a still allows.

use std::path::Path;

use irislive::capture::{Frame, Limits, Picture, Trace};
use irislive::eye::{Circle, locate};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// The light comes on at 0.3 s of 1.6 s at 30 frames a second.
const FRAMES: usize = 48;
const LIGHT_FRAME: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trick {
    /// The pupil follows the trace, and the iris stretches with it.
    Reflex,
    Steady,
    /// The whole picture shrinks along the trace.
    Shrunk,
    /// A lid covers as much of the pupil's height as the trace loses in size.
    Lid,
    /// A dark lid covers as much of its area.
    DeepLid,
    /// The picture narrows along the trace, as when a print is turned.
    Turned,
    Cut,
    /// An honest reflex that changes to another eye halfway through its constriction.
    Splice,
    /// The same, by a slow dissolve.
    Dissolve,
}

impl Trick {
    pub const ALL: [Self; 9] = [
        Self::Reflex,
        Self::Steady,
        Self::Shrunk,
        Self::Lid,
        Self::DeepLid,
        Self::Turned,
        Self::Cut,
        Self::Splice,
        Self::Dissolve,
    ];
}

pub struct Still {
    pub name: String,
    frame: Frame,
    pupil: Circle,
    iris_r: f32,
}

/// The iris-camera stills and the dim ITMO crops, ordered so that neighbours are different people.
pub fn stills(data: &Path) -> Vec<Still> {
    let mut dim: Vec<String> = data
        .join("stills/itmo_inp")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    dim.sort();
    let dim = (0..60).map(|turn| format!("stills/itmo_inp/{}", dim[turn * 37 % dim.len()]));
    let sharp = [
        "pairs/live-a.tiff",
        "iso/info_right_registration.jp2",
        "pairs/live-b.tiff",
        "pairs/live-single.bmp",
        "iso/info_left_auth.jp2",
        "clips/fejkur/0020.jpg",
        "iso/Default_Auth_Right_Iris.iso",
    ];
    let still = |name: String| {
        let frame = Picture::read(&data.join(&name), None, &Limits::default()).unwrap().decode().unwrap();
        let eye = locate(&frame)?.eye;
        Some(Still { name, frame, pupil: eye.pupil.outline.circle(), iris_r: eye.iris?.outline.radius() })
    };
    sharp.repeat(3).into_iter().map(String::from).chain(dim).filter_map(still).collect()
}

impl Still {
    /// The frames of `trick` along `trace`, whose light is at 0, with tremor, noise and an exposure step.
    pub fn film(&self, trick: Trick, trace: &Trace, other: &Self, seed: u64) -> Vec<Frame> {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let size_at = |t_s: f64| {
            let mut near: Vec<f64> =
                trace.measured().filter(|at| (at.0 - t_s.max(0.0)).abs() < 0.11).map(|at| at.1).collect();
            near.sort_by(f64::total_cmp);
            near.get(near.len() / 2).copied()
        };
        let mut size = 1.0;
        let frame = |index: usize| {
            size = size_at((index as f64 - LIGHT_FRAME as f64) / 30.0)
                .map_or(size, |now| (now / size_at(0.0).unwrap()) as f32);
            let tremor = [(); 2].map(|()| 0.008 * self.iris_r * rng.sample::<f32, _>(StandardNormal));
            let exposure = if index < LIGHT_FRAME { 1.0 } else { 1.15 };
            let noise = if self.frame.width() > 200 { 2.0 } else { 1.0 };
            let (width, height) = (self.frame.width(), self.frame.height());
            let pixel = |at: usize| {
                let (x, y) =
                    ((at % width) as f32 + tremor[0] - self.pupil.x, (at / width) as f32 + tremor[1] - self.pupil.y);
                let grey = self.grey(trick, (x, y), size, index, other);
                (exposure * grey + noise * rng.sample::<f32, _>(StandardNormal) + 0.5) as u8
            };
            Frame::new(width, height, (0..width * height).map(pixel).collect::<Vec<_>>()).unwrap()
        };
        (0..FRAMES).map(frame).collect()
    }

    fn grey(&self, trick: Trick, (x, y): (f32, f32), size: f32, index: usize, other: &Self) -> f32 {
        let under_lid = |share: f32, lid: f32| {
            let edge = self.pupil.r * (2.0 * share - 1.0)
                - (self.iris_r - self.pupil.r) * (1.0 - 10.0 * share).max(0.0)
                + 0.1 * x * x / self.iris_r;
            let open = (y - edge).clamp(-1.0, 1.0) / 2.0 + 0.5;
            open * self.at(x, y) + (1.0 - open) * lid
        };
        let as_other = |share: f32| {
            let scale = other.iris_r / self.iris_r;
            let other = || other.stretched(x * scale, y * scale, size * self.pupil.r * scale);
            (1.0 - share) * self.stretched(x, y, size * self.pupil.r) + if share > 0.0 { share * other() } else { 0.0 }
        };
        match trick {
            Trick::Reflex => as_other(0.0),
            Trick::Steady => self.at(x, y),
            Trick::Shrunk => self.at(x / size, y / size),
            Trick::Turned => self.at(x / size, y),
            Trick::Lid => under_lid(1.0 - size, self.at(0.0, 1.3 * self.iris_r)),
            Trick::DeepLid => under_lid(1.0 - size * size, self.at(0.7 * self.iris_r, 0.0)),
            Trick::Cut => self.stretched(x, y, self.pupil.r * if index < LIGHT_FRAME + 11 { 1.0 } else { 0.7 }),
            Trick::Splice => as_other(f32::from(index >= LIGHT_FRAME + 16)),
            Trick::Dissolve => as_other(((index as f32 - 14.0) / 24.0).clamp(0.0, 1.0)),
        }
    }

    /// The grey with the pupil brought to `pupil_r`.
    fn stretched(&self, x: f32, y: f32, pupil_r: f32) -> f32 {
        let (radius, limbus) = (x.hypot(y).max(1e-3), 0.9 * self.iris_r);
        let source = match radius {
            _ if radius >= limbus => radius,
            _ if radius < pupil_r => radius * self.pupil.r / pupil_r,
            _ => self.pupil.r + (radius - pupil_r) * (limbus - self.pupil.r) / (limbus - pupil_r),
        };
        self.at(x * source / radius, y * source / radius)
    }

    /// The grey at an offset from the pupil's centre.
    fn at(&self, x: f32, y: f32) -> f32 {
        let x = (x + self.pupil.x).clamp(0.0, self.frame.width() as f32 - 1.01);
        let y = (y + self.pupil.y).clamp(0.0, self.frame.height() as f32 - 1.01);
        let row =
            |row: &[u8]| f32::from(row[x as usize]) * (1.0 - x.fract()) + f32::from(row[x as usize + 1]) * x.fract();
        row(self.frame.row(y as usize)) * (1.0 - y.fract()) + row(self.frame.row(y as usize + 1)) * y.fract()
    }
}
