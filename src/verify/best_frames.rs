//! The frames that a live verdict offers for matching (Czajka, section VII).

use serde::Serialize;

use super::track::TrackedFrame;
use crate::capture::Digest;
use crate::eye::{Circle, SecondEye};
use crate::tissue::Tissue;

/// Frames with less than this share of the best one's quality are not offered.
const GOOD_ENOUGH: f32 = 0.7;
/// With no enrolled ratio, the range of pupil sizes is cut into this many parts, and each offers its best frame.
const PARTS: usize = 3;
/// Frames checked against the tissue, for each one that is wanted.
const TRIES: usize = 3;

/// A frame that was shown to be of the live eye.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct BestFrame {
    /// Its place in the sequence, from 0. In a pair, 0 is `center` and 2 is `center2`.
    pub index: usize,
    /// The BLAKE3 digest of its file as uploaded or, for a frame of a video, of its 8-bit grey pixels.
    pub digest: Digest,
    /// The pupil's width over the iris's.
    pub pupil_iris_ratio: f32,
    /// The iris that was judged. Match this one, whatever else is in the frame.
    pub iris: Circle,
}

/// The sharp, open frame nearest to `enrolled_ratio` or, without one, a few across the range of pupil sizes, best
/// first. Each was taken after the light, holds no other eye, and shows the `tissue` that was seen to move.
pub(super) fn choose(frames: &[TrackedFrame], tissue: &Tissue, enrolled_ratio: Option<f32>) -> Vec<BestFrame> {
    let is_fit = |frame: &&TrackedFrame| frame.after_s >= 0.0 && frame.eye.second_eye == SecondEye::Absent;
    let mut good: Vec<&TrackedFrame> = frames.iter().filter(is_fit).collect();
    good.sort_by(|a, b| b.quality().total_cmp(&a.quality()));
    good.truncate(good.partition_point(|frame| frame.quality() >= GOOD_ENOUGH * good[0].quality()));
    let shows_tissue = |frame: &&TrackedFrame| tissue.shows_in(frame.image());
    let mut chosen: Vec<&TrackedFrame> = match enrolled_ratio {
        Some(ratio) => {
            good.sort_by(|a, b| (a.dilation() - ratio).abs().total_cmp(&(b.dilation() - ratio).abs()));
            good.into_iter().take(PARTS * TRIES).find(shows_tissue).into_iter().collect()
        }
        None => {
            let dilations = || good.iter().map(|frame| frame.dilation());
            let (least, most) = (dilations().fold(f32::MAX, f32::min), dilations().fold(f32::MIN, f32::max));
            let part_of = |frame: &TrackedFrame| {
                (((frame.dilation() - least) / (most - least) * PARTS as f32) as usize).min(PARTS - 1)
            };
            let best_of =
                |part| good.iter().copied().filter(|frame| part_of(frame) == part).take(TRIES).find(shows_tissue);
            (0..PARTS).filter_map(best_of).collect()
        }
    };
    chosen.sort_by(|a, b| b.quality().total_cmp(&a.quality()));
    let offer = |frame: &TrackedFrame| {
        let seen = frame.eye.iris.circle();
        let iris = Circle { r: seen.r * frame.size_correction, ..seen };
        BestFrame { index: frame.index, digest: frame.digest, pupil_iris_ratio: frame.dilation(), iris }
    };
    chosen.into_iter().map(offer).collect()
}
