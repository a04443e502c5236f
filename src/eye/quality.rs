//! Image quality, aligned with ISO/IEC 29794-6. These measures are reported; only focus gates a verdict.

use serde::Serialize;

use super::plane::Plane;
use super::rays::{RAYS, ROUND};
use super::{Iris, OpenIris, Pupil};
use crate::capture::Frame;
use crate::numeric::{dot, median, vectorised};

/// Focus is measured with the iris shrunk to this radius, which puts the kernel's band on iris texture and not on noise.
const FOCUS_RADIUS_CELLS: f32 = 55.0;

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
    pub fn of(frame: &Frame, pupil: &Pupil, iris: &Iris, open: &OpenIris) -> Self {
        let outside = ROUND.points(&iris.outline, |_| 1.15).greys(frame);
        let sclera =
            median((0..RAYS).filter(|&ray| ROUND.direction(ray).dot(iris.axis()).abs() > 0.9).map(|ray| outside[ray]));
        let weber = ((open.grey - pupil.grey) / (20.0 + pupil.grey)).max(0.0);
        let circle = iris.outline.circle();
        let gap = |centre: f32, length: usize| centre.min(length as f32 - 1.0 - centre) - circle.r;
        let margin = (gap(circle.x, frame.width()) / 0.6).min(gap(circle.y, frame.height()) / 0.2) / circle.r;
        let percent = |share: f32| (100.0 * share).clamp(0.0, 100.0);
        Self {
            usable_iris_area: percent(open.share()),
            iris_sclera_contrast: percent((sclera - open.grey) / (sclera + open.grey - 2.0 * pupil.grey).max(1.0)),
            iris_pupil_contrast: percent(weber / (0.75 + weber)),
            grey_utilisation: entropy(frame),
            dilation: percent(pupil.outline.radius() / circle.r),
            concentricity: percent(1.0 - pupil.outline.centre.distance(iris.outline.centre) / circle.r),
            margin: percent(margin),
            focus: focus(frame, iris),
        }
    }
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
        Plane::around(frame, &iris.outline.scaled(0.75), iris.scale_for(FOCUS_RADIUS_CELLS));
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
    // The kernel's positive weights sum to 20.
    100.0 * (energy / ((width - 4) * (height - 4)) as f32).sqrt() / (20.0 * mean.max(1.0))
}
