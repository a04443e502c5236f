//! A sequence's pupil through all its frames, for when the light's time is unknown.

use super::sequence::{FrameRecord, Sequence};
use super::track::{Track, settled_frames};
use crate::Result;
use crate::capture::{Flash, Trace};
use crate::reflex::{LEAD_IN_S, WINDOW_S};

/// A trace around a light has this much more at each end than a fit takes, so that rounding cuts nothing off.
const MARGIN_S: f64 = 0.2;

impl Sequence {
    /// What was kept of each frame.
    pub(crate) fn records(&self) -> &[FrameRecord] {
        &self.frames
    }

    /// The pupil-to-iris ratio in every frame that shows an eye, whether or not it is the same one.
    pub(crate) fn overview(&self, times_s: &[f64]) -> Result<Trace> {
        let mut sizes = vec![None; times_s.len()];
        for frame in settled_frames(&self.frames, times_s, &Flash::at(times_s[0]), 0..times_s.len()) {
            sizes[frame.index] = Some(frame.dilation().into());
        }
        Trace::new(times_s.to_vec(), sizes)
    }

    /// The same as a verdict on `flash` would see it, without the frames in which a lid or a glance spoils it.
    pub(crate) fn trace_around(&self, times_s: &[f64], flash: &Flash) -> Option<Trace> {
        let (index, end_s) = (|t_s: f64| times_s.partition_point(|&at| at < t_s), flash.on_s + WINDOW_S + MARGIN_S);
        let span = index(flash.on_s - LEAD_IN_S - MARGIN_S)..index(end_s);
        let track = Track::find(&self.frames[span.clone()], &times_s[span.clone()], flash, (flash.on_s, end_s));
        track.trace(times_s[span].to_vec()).ok()
    }
}
