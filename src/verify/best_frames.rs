//! The frames that a live verdict offers for matching (Czajka, section VII).

use serde::Serialize;

use super::stretch::Measured;
use crate::capture::Digest;
use crate::eye::Circle;

/// Frames with less than this share of the best one's quality are not offered.
const GOOD_ENOUGH: f32 = 0.7;
/// With no enrolled ratio, the range of pupil sizes is cut into this many parts, and each offers its best frame.
const PARTS: usize = 3;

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

/// The sharp, open frame nearest to `enrolled_ratio` or, without one, a few across the range of pupil sizes.
pub(super) fn choose(frames: &[Measured], enrolled_ratio: Option<f32>) -> Vec<BestFrame> {
    let quality = |frame: &Measured| frame.focus * frame.pupil.support * frame.iris.support;
    let best = frames.iter().map(quality).fold(0.0, f32::max);
    let good = frames.iter().filter(|frame| quality(frame) >= GOOD_ENOUGH * best);
    let mut chosen: Vec<&Measured> = match enrolled_ratio {
        Some(ratio) => {
            good.min_by(|a, b| (a.dilation - ratio).abs().total_cmp(&(b.dilation - ratio).abs())).into_iter().collect()
        }
        None => {
            let (least, most) = good.clone().fold((f32::MAX, f32::MIN), |(least, most), frame| {
                (least.min(frame.dilation), most.max(frame.dilation))
            });
            let part_of =
                |frame: &Measured| (((frame.dilation - least) / (most - least) * PARTS as f32) as usize).min(PARTS - 1);
            let best_of = |part| {
                good.clone().filter(|frame| part_of(frame) == part).max_by(|a, b| quality(a).total_cmp(&quality(b)))
            };
            (0..PARTS).filter_map(best_of).collect()
        }
    };
    chosen.sort_by(|a, b| quality(b).total_cmp(&quality(a)));
    let offer = |frame: &Measured| BestFrame {
        index: frame.index,
        digest: frame.digest,
        pupil_iris_ratio: frame.dilation,
        iris: frame.iris.outline.circle(),
    };
    chosen.into_iter().map(offer).collect()
}
