//! Uncompressed YUV4MPEG2 video.

use std::fs::File;
use std::io::Seek;

use bytes::Bytes;

use super::clip::Frames;
use super::{ClipFrame, Frame, Limits, corrupt, video};
use crate::Result;

/// The colour spaces of deep grey video that the `y4m` crate does not know.
const DEEP_GREYS: [&[u8]; 3] = [b" Cmono9", b" Cmono10", b" Cmono16"];

pub(super) fn open(file: File, head: &[u8], limits: Limits) -> Result<Frames> {
    let header = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let says = |word: &[u8]| header.windows(word.len()).any(|window| window == word);
    if DEEP_GREYS.into_iter().any(says) {
        return video::open(file, "yuv4mpegpipe", limits);
    }
    let (length, mut position) = (file.metadata()?.len(), file.try_clone()?);
    // Three planes of two bytes is the most that a pixel takes.
    let buffer = y4m::Limits { bytes: limits.max_side.saturating_mul(limits.max_side).saturating_mul(6) };
    let mut decoder = y4m::Decoder::new_with_limits(file, buffer).map_err(|error| match error {
        y4m::Error::OutOfMemory => {
            crate::Error::new(crate::Code::LimitExceeded, "the frames are too large (--max-side)")
        }
        other => corrupt("Y4M")(other),
    })?;
    let size = (decoder.get_width(), decoder.get_height());
    limits.check_size(size)?;
    let rate = decoder.get_framerate();
    let interval_s = (rate.num > 0 && rate.den > 0).then(|| rate.den as f64 / rate.num as f64);
    // Colour video keeps black at 16 and white at 235 unless it says otherwise.
    let is_limited = says(b"XCOLORRANGE=LIMITED") || !(says(b" Cmono") || says(b"XCOLORRANGE=FULL"));
    let to_full = std::array::from_fn(|grey| ((grey as f32 - 16.0) * 255.0 / 219.0 + 0.5) as u8);
    Ok(Box::new((0u32..).map_while(move |index| {
        // The decoder reports a cut frame as a clean end, so the end is told from the file's position.
        (position.stream_position().ok()? < length).then(|| {
            let luma = Bytes::copy_from_slice(decoder.read_frame().map_err(corrupt("Y4M"))?.get_y_plane());
            let frame = Frame::from_raw(size, luma, u16::from_le_bytes)?;
            let frame = if is_limited { frame.map(&to_full) } else { frame };
            Ok(ClipFrame { picture: frame.into(), time_s: interval_s.map(|interval_s| f64::from(index) * interval_s) })
        })
    })))
}
