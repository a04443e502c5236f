//! From the capture to its measurements.

use super::{View, shadow, z_spot};
use crate::capture::{Digest, Frame, Picture};
use crate::eye::{Point, SecondEye, Tracker};
use crate::{Code, Error, Reason, Result};

/// How far the head may roll between two images of one capture.
const MOST_ROLL_DEG: f32 = 6.0;
/// Two images show one eye if their irises correlate this well, or else what surrounds those.
const SAME_IRIS: f32 = 0.42;
const SAME_SURROUND: f32 = 0.6;
/// No rig is nearer or further. A distance outside these is in another unit.
const DISTANCES_MM: std::ops::RangeInclusive<f64> = 10.0..=5000.0;

/// One centre/side pair, or the paper's six frames. [`judge_pair`](crate::verify::judge_pair) has an example.
#[derive(Clone)]
pub struct PairCapture {
    /// The centre-lit image and the side-lit one.
    pub(crate) first: [Picture; 2],
    /// The same from the lamps on the other side.
    pub(crate) second: Option<[Picture; 2]>,
    /// The images with the Z-IR beam on and off.
    pub(crate) z_ir: Option<[Picture; 2]>,
    /// The distance to the eye, where the sensor knows it.
    pub(crate) distance_mm: Option<f64>,
}

/// What was measured on the better pair of a capture.
#[derive(Clone, Debug)]
pub(crate) struct PairMeasurement {
    /// 0 for the first pair, and 1 for the second.
    pub chosen: usize,
    /// The centre-lit image.
    pub centre: View,
    /// The side-lit image, in which the Purkinje distance is taken.
    pub side: View,
    /// What the features are made from.
    pub readings: PairReadings,
}

/// What the gates check of a pair, and what a rig's constants turn into features.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PairReadings {
    /// Whether no second eye is in view.
    pub is_alone: bool,
    /// Whether the two images are the same picture.
    pub is_same_image: bool,
    /// Whether every sharp image of the capture shows one eye.
    pub is_one_eye: bool,
    /// Whether a reflection lies where it could hide the Purkinje images.
    pub has_glare: bool,
    /// The lower focus value of the two images.
    pub least_focus: f64,
    /// How far the glint moved between them, in iris radii, where both have one.
    pub glint_shift: Option<f32>,
    /// The iris's radius in the side-lit image.
    pub iris_radius_px: f64,
    /// That image's focus value.
    pub focus: f64,
    /// The distance between the two Purkinje images there.
    pub purkinje_distance_px: Option<f64>,
    /// The change in the HL, LH and HH deviations, unless too little iris is open.
    pub band_changes: Option<[f64; 3]>,
    /// The distance that the caller gave.
    pub distance_mm: Option<f64>,
    /// Where Z-IR images were given, the beam's spot if it was found.
    pub z_spot: Option<Option<Point>>,
}

impl PairCapture {
    /// The names of the images as request fields, in the order of [`pictures`](Self::pictures).
    pub(crate) const FIELDS: [&str; 6] = ["center", "side", "center2", "side2", "z_on", "z_off"];

    /// The pair of a centre-lit and a side-lit image, which must be of one size.
    pub fn new(center: impl Into<Picture>, side: impl Into<Picture>) -> Result<Self> {
        let pictures = [center.into(), side.into()];
        Self::gather(|at| Ok(pictures.get(at).cloned()), None)
    }

    /// Adds the same two images from the lamps on the other side. The pair with less glare is judged.
    pub fn with_second_pair(self, center: impl Into<Picture>, side: impl Into<Picture>) -> Result<Self> {
        Self { second: Some([center.into(), side.into()]), ..self }.checked()
    }

    /// Adds the images with the Z-IR beam on and off, whose spot gives the distance to the eye.
    pub fn with_beam(self, on: impl Into<Picture>, off: impl Into<Picture>) -> Result<Self> {
        Self { z_ir: Some([on.into(), off.into()]), ..self }.checked()
    }

    /// Adds the distance to the eye, where the sensor knows it.
    pub fn with_distance_mm(self, distance_mm: f64) -> Result<Self> {
        Self { distance_mm: Some(distance_mm), ..self }.checked()
    }

    fn checked(self) -> Result<Self> {
        let twos = [Some(&self.first), self.second.as_ref(), self.z_ir.as_ref()];
        Self::gather(|at| Ok(twos[at / 2].map(|two| two[at % 2].clone())), self.distance_mm)
    }

    /// Makes a capture by asking for the image at each place in [`FIELDS`](Self::FIELDS). They must come in twos,
    /// all of one size.
    pub(crate) fn gather(picture: impl Fn(usize) -> Result<Option<Picture>>, distance_mm: Option<f64>) -> Result<Self> {
        let pictures = (0..Self::FIELDS.len()).map(picture).collect::<Result<Vec<_>>>()?;
        if distance_mm.is_some_and(|distance| !DISTANCES_MM.contains(&distance)) {
            return Err(Error::invalid("distance_mm", "must be between 10 and 5000 millimetres"));
        }
        let size = pictures[0].as_ref().map(Picture::size);
        let two =
            |first: usize| match [first, first + 1].map(|at| pictures[at].clone().ok_or(at)) {
                [Err(_), Err(_)] if first > 0 => Ok(None),
                [Err(at), _] | [_, Err(at)] => Err(Error::missing(Self::FIELDS[at])),
                [Ok(one), Ok(other)] => match [&one, &other].iter().position(|picture| Some(picture.size()) != size) {
                    Some(at) => Err(Error::new(Code::MixedFrameSizes, "differs in size from center")
                        .in_field(Self::FIELDS[first + at])),
                    None => Ok(Some([one, other])),
                },
            };
        Ok(Self {
            first: two(0)?.ok_or_else(|| Error::missing("center"))?,
            second: two(2)?,
            z_ir: two(4)?,
            distance_mm,
        })
    }

    /// The images that were given.
    pub fn pictures(&self) -> impl Iterator<Item = &Picture> {
        self.first.iter().chain(self.second.iter().flatten()).chain(self.z_ir.iter().flatten())
    }

    /// The digest of the digests of the images that were given.
    pub fn digest(&self) -> Digest {
        Digest::of_parts(self.pictures().map(Picture::digest))
    }

    /// Decodes and measures the capture. The inner error says why there was nothing to measure.
    pub(crate) fn measure(&self) -> Result<Result<PairMeasurement, Reason>> {
        let decode = |pictures: &[Picture; 2], first: usize| -> Result<[Frame; 2]> {
            let frame = |at: usize| pictures[at].decode().map_err(|error| error.in_field(Self::FIELDS[first + at]));
            Ok([frame(0)?, frame(1)?])
        };
        let mut pairs = vec![decode(&self.first, 0)?];
        pairs.extend(self.second.as_ref().map(|second| decode(second, 2)).transpose()?);
        let z_spot =
            self.z_ir.as_ref().map(|z_ir| decode(z_ir, 4)).transpose()?.map(|[on, off]| z_spot::find(&on, &off));
        Ok(choose(&pairs).map(|(chosen, [centre, side], is_one_eye)| {
            let glint =
                |view: &View| Some((view.purkinje.p1? - view.iris.outline.centre) * (1.0 / view.iris.outline.radius()));
            let readings = PairReadings {
                is_alone: SecondEye::search(&centre.frame, &centre.iris) == SecondEye::Absent,
                is_same_image: centre.frame == side.frame,
                is_one_eye,
                has_glare: centre.purkinje.has_glare || side.purkinje.has_glare,
                least_focus: centre.focus.min(side.focus).into(),
                glint_shift: glint(&centre).zip(glint(&side)).map(|(one, other)| one.distance(other)),
                iris_radius_px: side.iris.outline.radius().into(),
                purkinje_distance_px: side.purkinje.p1.zip(side.purkinje.p4).map(|(p1, p4)| p1.distance(p4).into()),
                focus: side.focus.into(),
                band_changes: shadow::band_changes(&centre, &side),
                distance_mm: self.distance_mm,
                z_spot,
            };
            PairMeasurement { chosen, centre, side, readings }
        }))
    }
}

/// The pair with the least glare (section 2.2), and whether every sharp image of the capture shows one eye.
fn choose(pairs: &[[Frame; 2]]) -> Result<(usize, [View; 2], bool), Reason> {
    let mut tracker = Tracker::default();
    let mut found = Vec::new();
    let mut trouble = Reason::NoEye;
    for (index, frames) in pairs.iter().enumerate() {
        match frames.each_ref().map(|frame| View::of(frame, tracker.track(frame))) {
            [Ok(centre), Ok(side)] => found.push((index, [centre, side])),
            [Err(reason), _] | [_, Err(reason)] => trouble = reason,
        }
    }
    if found.len() > 1 {
        let glare = |views: &[View; 2]| {
            views.iter().map(|view| view.saturated_share() + f32::from(u8::from(!view.is_sharp()))).sum::<f32>()
        };
        found.sort_by(|a, b| glare(&a.1).total_cmp(&glare(&b.1)));
    }
    let mut views = found.iter().flat_map(|(_, views)| views);
    let first = views.next().ok_or(trouble)?;
    let is_one_eye = views.filter(|view| view.is_sharp() && !view.purkinje.has_glare).all(|view| {
        first.signature.iris_similarity(&view.signature, MOST_ROLL_DEG) >= SAME_IRIS
            || first.signature.surround_similarity(&view.signature, MOST_ROLL_DEG) >= SAME_SURROUND
    });
    let (index, views) = found.swap_remove(0);
    Ok((index, views, is_one_eye))
}
