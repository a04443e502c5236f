//! Image quality, aligned with ISO/IEC 29794-6. These measures are reported; only focus gates a verdict.

use serde::Serialize;

use super::occlusion::SIDE_COSINE;
use super::plane::Plane;
use super::rays::{RAYS, ROUND};
use super::{Ellipse, Iris, OpenIris, Point, Pupil};
use crate::capture::Frame;
use crate::numeric::{dot, median, vectorised};

/// Focus is measured with the iris shrunk to this radius, which puts the kernel's band on iris texture and not on noise.
const FOCUS_RADIUS_CELLS: f32 = 55.0;
/// It is measured within this share of the iris's radius, clear of the limbus.
const FOCUS_REACH: f32 = 0.75;
/// The sum of its kernel's positive weights.
const FOCUS_KERNEL_GAIN: f32 = 20.0;

/// The sclera's grey is read at this many iris radii.
const SCLERA_REACH: f32 = 1.15;
/// The standard's iris-pupil contrast is a Weber ratio over the pupil's grey plus this, and is 50 at the second figure.
const WEBER_OFFSET_GREYS: f32 = 20.0;
const HALF_CONTRAST_WEBER: f32 = 0.75;
/// The standard's full margins, in iris radii: at the sides, and above and below.
const SIDE_MARGIN: f32 = 0.6;
const VERTICAL_MARGIN: f32 = 0.2;
/// The harmonics of the pupil's radius that count against its circularity.
const HARMONICS: usize = 16;
/// The upper five rows of the symmetric 9×9 kernel of the sharpness measure, and the power at which that is 50.
const LAPLACIAN: [[i32; 9]; 5] = [
    [0, 1, 1, 2, 2, 2, 1, 1, 0],
    [1, 2, 4, 5, 5, 5, 4, 2, 1],
    [1, 4, 5, 3, 0, 3, 5, 4, 1],
    [2, 5, 3, -12, -24, -12, 3, 5, 2],
    [2, 5, 0, -24, -40, -24, 0, 5, 2],
];
const HALF_SHARP_POWER: f64 = 1.8e6;

/// The quality of an eye's image. Percentages run from 0 to 100.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Quality {
    /// The percentage of the iris ring that is not covered. 70 or more is recommended.
    pub usable_iris_area: f32,
    /// Over 5 is recommended.
    pub iris_sclera_contrast: f32,
    /// 30 or more is recommended.
    pub iris_pupil_contrast: f32,
    /// 100 less the squares of the first 16 harmonics of the pupil's radius, in percent. 70 or more is recommended.
    pub pupil_boundary_circularity: f32,
    /// The power of fine detail in the whole image. It depends on the camera, so compare it only between its images.
    pub sharpness: f32,
    /// The entropy of the image's greys, in bits. 6 or more is recommended.
    pub grey_utilisation: f32,
    /// The pupil's radius as a percentage of the iris's. 20 to 70 is recommended.
    pub dilation: f32,
    /// 90 or more is recommended.
    pub concentricity: f32,
    /// The room between the iris and the frame's edges. Over 80 is recommended.
    pub margin: f32,
    /// The response to Lee and Son's focus kernel, as a percentage of the grey.
    pub focus: f32,
}

impl Quality {
    /// Measures the eye in `frame`.
    pub(crate) fn of(frame: &Frame, pupil: &Pupil, iris: &Iris, open: &OpenIris) -> Self {
        let outside = ROUND.points(&iris.outline, |_| SCLERA_REACH).greys(frame);
        let sclera = median(
            (0..RAYS).filter(|&ray| ROUND.direction(ray).dot(iris.axis()).abs() > SIDE_COSINE).map(|ray| outside[ray]),
        );
        let weber = ((open.grey - pupil.grey) / (WEBER_OFFSET_GREYS + pupil.grey)).max(0.0);
        let circle = iris.outline.circle();
        let gap = |centre: f32, length: usize| centre.min(length as f32 - 1.0 - centre) - circle.r;
        let margin = (gap(circle.x, frame.width()) / SIDE_MARGIN).min(gap(circle.y, frame.height()) / VERTICAL_MARGIN)
            / circle.r;
        let percent = |share: f32| (100.0 * share).clamp(0.0, 100.0);
        Self {
            usable_iris_area: percent(open.usable_share(frame)),
            iris_sclera_contrast: percent((sclera - open.grey) / (sclera + open.grey - 2.0 * pupil.grey).max(1.0)),
            iris_pupil_contrast: percent(weber / (HALF_CONTRAST_WEBER + weber)),
            pupil_boundary_circularity: percent(circularity(frame, pupil)),
            sharpness: percent(sharpness(frame)),
            grey_utilisation: entropy(frame),
            dilation: percent(pupil.outline.radius() / circle.r),
            concentricity: percent(1.0 - pupil.outline.centre.distance(iris.outline.centre) / circle.r),
            margin: percent(margin),
            focus: focus(frame, iris),
        }
    }
}

/// From 1 for a round pupil, down. Where a lid or a glint hides the edge, the fitted outline stands in for it.
fn circularity(frame: &Frame, pupil: &Pupil) -> f32 {
    let round = Ellipse::round(pupil.outline.centre, pupil.outline.radius());
    let offsets = pupil.edge_offsets(frame);
    let edge = ROUND.points(&pupil.outline, |ray| 1.0 + offsets[ray]);
    let power = |harmonic: usize| {
        let term = |ray: usize| ROUND.direction(ray * harmonic % RAYS) * round.reach(edge.at(ray));
        let sum = (0..RAYS).map(term).fold(Point::default(), |sum, term| sum + term);
        (100.0 * 2.0 * sum.length() / RAYS as f32).powi(2)
    };
    1.0 - (1..=HARMONICS).map(power).sum::<f32>() / 100.0
}

/// From 0 to 1: the mean square response to a Laplacian of Gaussian at every fourth pixel, saturated.
fn sharpness(frame: &Frame) -> f32 {
    let starts = |length: usize| (0..length.saturating_sub(8)).step_by(4);
    let response = |left: usize, top: usize| {
        let row = |row: usize| {
            let (weights, greys) = (LAPLACIAN[row.min(8 - row)], &frame.row(top + row)[left..left + 9]);
            weights.iter().zip(greys).map(|(weight, &grey)| weight * i32::from(grey)).sum::<i32>()
        };
        f64::from((0..9).map(row).sum::<i32>())
    };
    let squares =
        starts(frame.height()).flat_map(|top| starts(frame.width()).map(move |left| response(left, top).powi(2)));
    let power = squares.sum::<f64>() / (starts(frame.width()).len() * starts(frame.height()).len()).max(1) as f64;
    (power * power / (power * power + HALF_SHARP_POWER * HALF_SHARP_POWER)) as f32
}

fn entropy(frame: &Frame) -> f32 {
    let mut counts = [0u32; 256];
    frame.pixels().iter().for_each(|&grey| counts[usize::from(grey)] += 1);
    let shares = counts.iter().filter(|&&count| count > 0).map(|&count| count as f32 / frame.pixels().len() as f32);
    shares.map(|share| -share * share.log2()).sum()
}

/// Lee and Son's focus value: the root mean square response to a 5×5 kernel of +4 at the centre and its four
/// neighbours and −1 elsewhere, here over the iris and relative to its grey.
pub fn focus(frame: &Frame, iris: &Iris) -> f32 {
    let Plane { greys, width, height, .. } =
        Plane::around(frame, &iris.outline.scaled(FOCUS_REACH), iris.scale_for(FOCUS_RADIUS_CELLS));
    if width.min(height) < 5 {
        return 0.0;
    }
    let inner = width - 4;
    let (mut columns, mut response, mut energy) = (vec![0.0; width], vec![0.0; inner], 0.0);
    vectorised!(for rows in greys.windows(5 * width).step_by(width) {
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|row| &rows[row * width..][..width]);
        for (at, column) in columns[..width].iter_mut().enumerate() {
            *column = a[at] + b[at] + c[at] + d[at] + e[at];
        }
        let [v, w, x, y, z] = [0, 1, 2, 3, 4].map(|shift| &columns[shift..][..inner]);
        let [up, left, middle, right, down] =
            [&b[2..], &c[1..], &c[2..], &c[3..], &d[2..]].map(|cells| &cells[..inner]);
        for (at, response) in response[..inner].iter_mut().enumerate() {
            *response =
                5.0 * (up[at] + left[at] + middle[at] + right[at] + down[at]) - (v[at] + w[at] + x[at] + y[at] + z[at]);
        }
        energy += dot(&response, &response);
    });
    let mean = greys.iter().step_by(7).sum::<f32>() / greys.len().div_ceil(7) as f32;
    100.0 * (energy / ((width - 4) * (height - 4)) as f32).sqrt() / (FOCUS_KERNEL_GAIN * mean.max(1.0))
}
