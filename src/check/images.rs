//! The checks of a sequence's images. Each limit is a little stricter than the verdict's own, so that a camera that
//! passes has room to spare.

use super::Check;
use crate::Reason;
use crate::eye::{Lids, Patch, SecondEye};
use crate::numeric::median;
use crate::tissue::{self, IrisImage};
use crate::verify::{FrameRecord, MeasuredEye};

/// The eye must be found in this share of the frames. A blink that a verdict bridges hides less.
const LEAST_SEEN_SHARE: f64 = 0.75;
/// At most this many frames are measured, spread evenly.
const MEASURED_FRAMES: usize = 7;
const LEAST_IRIS_WIDTH_PX: f64 = 64.0;
/// Two frames' irises must correlate this well. Those of different eyes seldom reach 0.45.
const LEAST_SIMILARITY: f64 = 0.5;
/// The pupil's edge may be this wide, as a share of the iris's radius.
const MOST_BLUR: f64 = 0.1;
/// Reflections may cover this share of the iris and pupil. A lamp's own glint covers about a hundredth.
const MOST_GLARE_SHARE: f64 = 0.08;
/// The lids must leave this share of the iris open, as ISO/IEC 29794-6 recommends for matching.
const LEAST_OPEN_SHARE: f64 = 0.7;

pub(super) fn checks(records: &[FrameRecord]) -> Vec<Check> {
    let seen: Vec<(&FrameRecord, &MeasuredEye)> =
        records.iter().filter_map(|record| Some((record, record.whole.as_ref().ok()?))).collect();
    let mut checks = vec![eye_in_view(records, seen.len())];
    if seen.is_empty() {
        let names = ["one_eye", "iris_size", "iris_texture", "focus", "glare", "lids"];
        checks.extend(names.map(|name| Check::unmeasured(name, "This cannot be measured until an eye is found.")));
        return checks;
    }
    let mut spread: Vec<_> = seen.iter().step_by(seen.len().div_ceil(MEASURED_FRAMES)).collect();
    spread.dedup_by_key(|(record, _)| record.digest);
    let eyes: Vec<&MeasuredEye> = spread.into_iter().map(|(_, eye)| *eye).collect();
    let usual = |measure: fn(&MeasuredEye) -> f32| f64::from(median(eyes.iter().map(|eye| measure(eye))));
    checks.extend([
        one_eye(seen.iter().all(|(_, eye)| eye.second_eye != SecondEye::InView)),
        iris_size(usual(|eye| 2.0 * eye.iris.circle().r)),
        iris_texture(&eyes),
        focus(usual(|eye| eye.patch.pupil_edge_width())),
    ]);
    checks.extend(glare_and_lids(eyes.iter().map(|eye| &eye.patch)));
    checks
}

/// The share of the frames that are copies of the one before. Frames with no eye, such as black ones, do not count.
pub(super) fn repeated_share(records: &[FrameRecord]) -> f64 {
    let repeats = records.windows(2).filter(|pair| pair[1].eye.is_some() && pair[0].digest == pair[1].digest);
    repeats.count() as f64 / records.len() as f64
}

fn eye_in_view(records: &[FrameRecord], seen: usize) -> Check {
    let share = seen as f64 / records.len().max(1) as f64;
    let count = |reason: &Reason| records.iter().filter(|record| record.whole.as_ref().err() == Some(reason)).count();
    let cause = [Reason::Blurred, Reason::IrisNotFound, Reason::NoEye].into_iter().max_by_key(count);
    let meaning = format!("The pupil and the iris were found in {:.0}% of the frames; 75% is needed.", 100.0 * share);
    Check::of("eye_in_view", share, share >= LEAST_SEEN_SHARE, meaning, cause.unwrap_or(Reason::NoEye).message())
}

pub(super) fn one_eye(is_alone: bool) -> Check {
    let (count, meaning) = if is_alone { (1.0, "One eye is in view.") } else { (2.0, "Two eyes are in view.") };
    Check::of("one_eye", count, is_alone, meaning.into(), "Crop the frames to the eye that will be matched.")
}

pub(super) fn iris_size(width_px: f64) -> Check {
    let meaning = format!("The iris is {width_px:.0} pixels wide; 64 are needed, and 80 or more is better.");
    let remedy = "Move closer, zoom in, or record at a higher resolution.";
    Check::of("iris_size", width_px, width_px >= LEAST_IRIS_WIDTH_PX, meaning, remedy)
}

fn iris_texture(eyes: &[&MeasuredEye]) -> Check {
    let similarities = eyes.windows(2).map(|pair| {
        let [one, other] = [0, 1].map(|index| IrisImage { index, patch: &pair[index].patch, size_correction: 1.0 });
        tissue::similarity(one, other)
    });
    let similarity = f64::from(median(similarities));
    if similarity.is_nan() {
        return Check::unmeasured("iris_texture", "This takes two different frames that show the eye.");
    }
    let meaning =
        format!("The iris's texture correlates {similarity:.2} between frames; {LEAST_SIMILARITY} is needed.");
    let remedy = "Add infrared light and lower the gain, focus on the iris, and compress less.";
    Check::of("iris_texture", similarity, similarity >= LEAST_SIMILARITY, meaning, remedy)
}

pub(super) fn focus(blur: f64) -> Check {
    let meaning = format!(
        "The pupil's edge is {:.1}% of the iris's radius wide; up to {:.0}% is fine.",
        100.0 * blur,
        100.0 * MOST_BLUR
    );
    Check::of("focus", blur, blur <= MOST_BLUR, meaning, "Refocus on the iris, and shorten the exposure.")
}

/// The two checks of what covers the iris, in the median of `patches`.
pub(super) fn glare_and_lids<'a>(patches: impl Iterator<Item = &'a Patch>) -> [Check; 2] {
    let (open, glare): (Vec<f32>, Vec<f32>) =
        patches.map(|patch| Lids::find(patch).open_and_glare_shares(patch)).unzip();
    let [open, glare] = [open, glare].map(|shares| f64::from(median(shares)));
    [
        Check::of(
            "glare",
            glare,
            glare <= MOST_GLARE_SHARE,
            format!("Reflections or the frame's edge hide {:.0}% of the iris; up to 8% is fine.", 100.0 * glare),
            "Tilt or remove any glasses, move the lamp, lower the exposure, and keep the whole iris in the frame.",
        ),
        Check::of(
            "lids",
            open,
            open >= LEAST_OPEN_SHARE,
            format!("The lids leave {:.0}% of the iris open; 70% is needed.", 100.0 * open),
            "Ask the person to open the eye wide, and put the camera at eye level or a little above.",
        ),
    ]
}
