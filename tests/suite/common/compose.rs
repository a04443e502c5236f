//! Captures composed from real stills and real clips: a live eye, and the things that can be held before one.

use std::path::Path;
use std::sync::LazyLock;

use irislive::capture::{Clip, Frame, Limits, Picture, Trace};
use irislive::eye::{Circle, Point, Tracker, locate};
use irislive::verify::BestFrame;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

/// The light comes on this long into every film, which runs for this long.
pub const LIGHT_S: f64 = 0.3;
const LENGTH_S: f64 = 1.56;
/// A film shows this many iris radii to either side, and above and below.
const FIELD: (f32, f32) = (1.55, 1.25);

/// Each clip with a real reflex, its frame rate, and the model-labelled times of its lights.
pub const REAL_REFLEXES: [(&str, f64, &[f64]); 3] = [
    ("clips/irissometry-light.mp4", 30.0, &[2.93]),
    ("clips/fejkur", 8.9, &[5.17]),
    ("hard-clips/meye.mp4", 20.0, &[19.3, 31.9, 37.2]),
];

/// A real picture of an eye. Places on it are in iris radii from the pupil's centre.
#[derive(Clone)]
pub struct Still {
    pub name: String,
    frame: Frame,
    pupil: Circle,
    iris_r: f32,
}

impl Still {
    pub fn read(data: &Path, name: &str) -> Option<Self> {
        let frame = Picture::read(&data.join(name), None, &Limits::default()).unwrap().decode().unwrap();
        let eye = locate(&frame)?;
        Some(Self { name: name.into(), frame, pupil: eye.pupil.outline.circle(), iris_r: eye.iris?.outline.radius() })
    }

    /// Every still of a bare eye from an iris camera. Neighbours are different eyes.
    pub fn from_iris_cameras(data: &Path) -> Vec<Self> {
        let names = [
            "pairs/live-a.tiff",
            "iso/info_right_registration.jp2",
            "pairs/live-single.bmp",
            "iso/info_left_auth.jp2",
            "pairs/live-b.tiff",
            "iso/Default_Auth_Left_Iris.iso",
        ];
        names.map(|name| Self::read(data, name).expect(name)).into()
    }

    /// Dim, small or soft stills from eye trackers.
    pub fn from_eye_trackers(data: &Path, folder: &str, count: usize) -> Vec<Self> {
        let names =
            data.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.filter(|name| !name.ends_with("csv")).collect();
        names.sort();
        (0..count)
            .filter_map(|turn| Self::read(data, &format!("{folder}/{}", names[turn * 37 % names.len()])))
            .collect()
    }

    /// Whether both are of one eye.
    pub fn is_same_eye(&self, other: &Self) -> bool {
        let eye = |still: &Self| still.name.split(" at ").next().unwrap().replace("live-b", "live-a");
        eye(self) == eye(other)
    }

    pub fn iris_radius_px(&self) -> f32 {
        self.iris_r
    }

    pub fn dilation(&self) -> f32 {
        self.pupil.r / self.iris_r
    }

    pub fn at(&self, place: Point) -> f32 {
        let x = (self.pupil.x + place.x * self.iris_r).clamp(0.0, self.frame.width() as f32 - 1.01);
        let y = (self.pupil.y + place.y * self.iris_r).clamp(0.0, self.frame.height() as f32 - 1.01);
        let (left, top) = (x as usize, y as usize);
        let row = |row: &[u8]| mix(row[left].into(), row[left + 1].into(), x - left as f32);
        mix(row(self.frame.row(top)), row(self.frame.row(top + 1)), y - top as f32)
    }

    /// The grey with the pupil brought to `dilation`, and the iris stretched with it.
    pub fn stretched(&self, place: Point, dilation: f32) -> f32 {
        const RIM: f32 = 0.95;
        let (radius, own) = (place.length().max(1e-4), self.dilation());
        let source = match radius {
            _ if radius >= RIM => radius,
            _ if radius < dilation => radius * own / dilation,
            _ => own + (radius - dilation) * (RIM - own) / (RIM - dilation),
        };
        self.at(place * (source / radius))
    }

    /// The eye that `best` offers for matching.
    pub fn offered(frames: &[Frame], best: &BestFrame) -> Self {
        let frame = frames[best.index].clone();
        let pupil = locate(&frame).map_or(best.iris, |eye| eye.pupil.outline.circle());
        Self {
            name: String::new(),
            frame,
            pupil: Circle { r: best.pupil_iris_ratio * best.iris.r, ..pupil },
            iris_r: best.iris.r,
        }
    }

    /// The Hamming distance of two plain iris codes, over all but the upper quarter. Matchers accept below about 0.33.
    pub fn distance(&self, other: &Self) -> f32 {
        const ANGLES: usize = 240;
        let code = |still: &Self| -> Vec<Vec<bool>> {
            let grey = |depth: f32, angle: usize| {
                let (sin, cos) = (angle as f32 * std::f32::consts::TAU / ANGLES as f32).sin_cos();
                still.at(Point { x: cos, y: sin } * mix(still.dilation(), 0.95, depth))
            };
            let ring = |ring: u8| {
                let band = |angle: usize| {
                    (0..4).map(|step| grey(0.08 + 0.1 * f32::from(ring) + 0.025 * step as f32, angle)).sum()
                };
                let greys: Vec<f32> = (0..ANGLES + 8).map(band).collect();
                greys.windows(8).map(|near| near[2..6].iter().sum::<f32>() * 2.0 > near.iter().sum()).collect()
            };
            (0..8).map(ring).collect()
        };
        let (one, two) = (code(self), code(other));
        let angles = || (0..ANGLES).filter(|angle| !(5 * ANGLES / 8..7 * ANGLES / 8).contains(angle));
        let rolled = |roll: usize| {
            let differing = |(one, two): (&Vec<bool>, &Vec<bool>)| {
                angles().filter(|at| one[*at] != two[(at + roll) % ANGLES]).count()
            };
            one.iter().zip(&two).map(differing).sum::<usize>() as f32 / (8 * angles().count()) as f32
        };
        (ANGLES - 6..=ANGLES + 6).map(rolled).fold(1.0, f32::min)
    }

    /// The usual grey at `radius`, on the sides that the lids leave open.
    pub fn grey_at(&self, radius: f32) -> f32 {
        let side = |step: i32| [-1.0, 1.0].map(|x| self.at(turned(Point { x, y: 0.0 }, 0.06 * step as f32) * radius));
        let mut greys: Vec<f32> = (-8..=8).flat_map(side).collect();
        greys.sort_by(f32::total_cmp);
        greys[greys.len() / 2]
    }
}

/// A living eye's reflex.
pub enum Wearer {
    /// A still whose pupil follows a real trace.
    Warped { still: Still, sizes: Vec<f32> },
    /// A real clip.
    Filmed { frames: Vec<Still>, fps: f64 },
}

impl Wearer {
    /// `still` along `trace`, whose light is at 0, at 30 frames a second.
    pub fn warped(still: &Still, trace: &Trace) -> Self {
        let near = |t_s: f64, reach_s: f64| {
            let sizes = trace.measured().filter(|at| (at.0 - t_s.max(0.0)).abs() < reach_s).map(|at| at.1);
            let mut sizes: Vec<f64> = sizes.collect();
            sizes.sort_by(f64::total_cmp);
            sizes.get(sizes.len() / 2).copied()
        };
        let size_at = |t_s: f64| near(t_s, 0.11).or(near(t_s, 0.5)).unwrap();
        let size = |index: u32| (size_at(f64::from(index) / 30.0 - LIGHT_S) / size_at(0.0)) as f32;
        Self::Warped { still: still.clone(), sizes: (0..(30.0 * LENGTH_S) as u32 + 1).map(size).collect() }
    }

    /// The five real reflexes.
    pub fn filmed(data: &Path) -> Vec<Self> {
        let mut wearers = Vec::new();
        for (name, fps, lights_s) in REAL_REFLEXES {
            let clip = Clip::open(&data.join(name), None, &Limits::default()).unwrap();
            let pictures: Vec<Picture> = clip.map(|frame| frame.unwrap().picture).collect();
            for light_s in lights_s {
                let (mut tracker, mut frames) = (Tracker::default(), Vec::<Still>::new());
                for picture in pictures
                    .iter()
                    .skip(((light_s - LIGHT_S) * fps).round() as usize)
                    .take((LENGTH_S * fps) as usize + 2)
                {
                    let frame = picture.decode().unwrap();
                    let eye = tracker.track(&frame).filter(|eye| eye.pupil.support > 0.6);
                    let pupil = eye.map_or_else(|| frames[frames.len() - 1].pupil, |eye| eye.pupil.outline.circle());
                    let iris_r = frames
                        .first()
                        .map_or_else(|| eye.unwrap().iris.unwrap().outline.radius(), |first| first.iris_r);
                    frames.push(Still { name: format!("{name} at {light_s} s"), frame, pupil, iris_r });
                }
                wearers.push(Self::Filmed { frames, fps });
            }
        }
        wearers
    }

    /// The eye at the start.
    pub fn still(&self) -> &Still {
        match self {
            Self::Warped { still, .. } => still,
            Self::Filmed { frames, .. } => &frames[0],
        }
    }

    pub fn fps(&self) -> f64 {
        if let Self::Filmed { fps, .. } = self { *fps } else { 30.0 }
    }

    pub fn frame_count(&self) -> usize {
        match self {
            Self::Warped { sizes, .. } => sizes.len(),
            Self::Filmed { frames, .. } => frames.len(),
        }
    }

    /// The pupil's size in the frame at `index`, over its size at the start.
    pub fn size(&self, index: usize) -> f32 {
        match self {
            Self::Warped { sizes, .. } => sizes[index],
            Self::Filmed { frames, .. } => frames[index].dilation() / frames[0].dilation(),
        }
    }

    pub fn at(&self, index: usize, place: Point) -> f32 {
        match self {
            Self::Warped { still, sizes } => still.stretched(place, still.dilation() * sizes[index]),
            Self::Filmed { frames, .. } => frames[index].at(place),
        }
    }
}

/// How a film is taken.
#[derive(Clone, Copy, Debug)]
pub struct Camera {
    pub iris_radius_px: f32,
    /// Rounds of a three-pixel blur.
    pub softness: usize,
    pub noise_greys: f32,
    pub exposure: f32,
    pub seed: u64,
}

static NOISE: LazyLock<Vec<f32>> =
    LazyLock::new(|| Pcg64Mcg::seed_from_u64(0).sample_iter(StandardNormal).take(1 << 21).collect());

impl Camera {
    /// An iris camera, which is neither soft nor dark.
    pub fn good(iris_radius_px: f32, seed: u64) -> Self {
        Self { iris_radius_px, softness: 0, noise_greys: 2.0, exposure: 1.0, seed }
    }

    /// A camera of any sharpness, noise, resolution and exposure.
    pub fn any(seed: u64) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(!seed);
        Self {
            iris_radius_px: rng.random_range(50.0..125.0),
            softness: rng.random_range(0..3),
            noise_greys: rng.random_range(0.5..4.0),
            exposure: rng.random_range(0.6..1.2),
            seed,
        }
    }

    /// Films `scene`, which gives the grey at a place in each frame, with tremor and an exposure step at the light.
    pub fn film(&self, wearer: &Wearer, scene: impl Fn(usize, Point) -> f32) -> Vec<Frame> {
        let mut rng = Pcg64Mcg::seed_from_u64(self.seed);
        let [width, height] = [FIELD.0, FIELD.1].map(|half| (2.0 * half * self.iris_radius_px) as usize);
        let frame = |index: usize| {
            let [x, y] = [FIELD.0, FIELD.1].map(|half| 0.008 * rng.sample::<f32, _>(StandardNormal) - half);
            let place = |column: usize, row: usize| {
                Point { x, y } + Point { x: column as f32, y: row as f32 } * (1.0 / self.iris_radius_px)
            };
            let mut greys = Vec::with_capacity(width * height);
            (0..height).for_each(|row| greys.extend((0..width).map(|column| scene(index, place(column, row)))));
            for stride in [1, width].repeat(self.softness) {
                let sharp = greys.clone();
                for (at, grey) in greys[stride..].iter_mut().enumerate().take(sharp.len() - 2 * stride) {
                    *grey = 0.25 * (sharp[at] + sharp[at + 2 * stride]) + 0.5 * sharp[at + stride];
                }
            }
            let gain = self.exposure * if (index as f64) < LIGHT_S * wearer.fps() { 1.0 } else { 1.1 };
            let noise = &NOISE[rng.random_range(0..NOISE.len() - greys.len())..];
            let pixels =
                greys.iter().zip(noise).map(|(grey, noise)| (gain * grey + self.noise_greys * noise + 0.5) as u8);
            Frame::new(width, height, pixels.collect::<Vec<_>>()).unwrap()
        };
        (0..wearer.frame_count()).map(frame).collect()
    }
}

pub fn mix(from: f32, to: f32, share: f32) -> f32 {
    from + share * (to - from)
}

/// From 0 to 1 as `value` passes 0, over about two pixels.
pub fn edge(value: f32) -> f32 {
    (0.5 + value / 0.025).clamp(0.0, 1.0)
}

/// `place` turned by a small angle.
pub fn turned(place: Point, angle: f32) -> Point {
    let (sin, cos) = (angle - angle.powi(3) / 6.0, 1.0 - angle * angle / 2.0);
    Point { x: cos * place.x - sin * place.y, y: sin * place.x + cos * place.y }
}
