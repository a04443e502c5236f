//! Uncompressed YUV4MPEG2 video, read from pieces of any size so that an upload of it is never held.

use std::io::BufRead;

use super::source::Splitter;
use super::{ClipFrame, Limits, Picture, corrupt};
use crate::Result;
use crate::error::fail;

/// The longest header line of the stream or of a frame.
const MOST_LINE_BYTES: usize = 4096;

/// What the stream's header says of every frame.
#[derive(Clone, Copy)]
struct Layout {
    size: (usize, usize),
    luma_bytes: usize,
    /// The luma and the planes that follow it.
    frame_bytes: usize,
    interval_s: Option<f64>,
    is_limited: bool,
}

impl Layout {
    fn parse(line: &str, limits: &Limits) -> Result<Self> {
        let tag = |name: &str| line.split(' ').skip(1).find_map(|word| word.strip_prefix(name));
        let Some(size) = tag("W").zip(tag("H")).and_then(|(wide, high)| Some((wide.parse().ok()?, high.parse().ok()?)))
        else {
            return Err(corrupt("Y4M")("the header has no width and height"));
        };
        limits.check_size(size)?;
        let colours = tag("C").unwrap_or("420");
        let (sampling, variant) = colours.split_at_checked(if colours.starts_with('m') { 4 } else { 3 }).unzip();
        let (planes, across, down) = match (sampling, variant) {
            (Some("mono"), _) => (0, 1, 1),
            (Some("420"), _) => (2, 2, 2),
            (Some("411"), _) => (2, 4, 1),
            (Some("422"), _) => (2, 2, 1),
            (Some("444"), Some("alpha")) => (3, 1, 1),
            (Some("444"), _) => (2, 1, 1),
            _ => fail!(UnsupportedFormat, "the Y4M colour space {colours:?} is not read"),
        };
        let bits = variant.and_then(|variant| variant.trim_start_matches('p').parse().ok()).unwrap_or(8);
        let sample_bytes = if bits > 8 { 2 } else { 1 };
        let (width, height): (usize, usize) = size;
        let rate = tag("F").and_then(|rate| rate.split_once(':'));
        let rate = rate.and_then(|(frames, seconds)| frames.parse::<u32>().ok().zip(seconds.parse::<u32>().ok()));
        Ok(Self {
            size,
            luma_bytes: sample_bytes * width * height,
            frame_bytes: sample_bytes * (width * height + planes * width.div_ceil(across) * height.div_ceil(down)),
            interval_s: rate.filter(|rate| rate.0 > 0 && rate.1 > 0).map(|rate| f64::from(rate.1) / f64::from(rate.0)),
            // Colour video keeps black at 16 and white at 235 unless it says otherwise.
            is_limited: tag("XCOLORRANGE=").map_or(planes > 0, |range| range == "LIMITED"),
        })
    }
}

/// A parser that is fed a stream from its start.
pub(super) struct Y4m {
    limits: Limits,
    layout: Option<Layout>,
    /// The header line or the luma, so far.
    pending: Vec<u8>,
    /// Inside a frame, how many of its bytes are still to come.
    left: Option<usize>,
    count: u32,
}

impl Y4m {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, layout: None, pending: Vec::new(), left: None, count: 0 }
    }

    fn read_line(&mut self, input: &mut &[u8]) -> Result<()> {
        std::io::Read::take(input, MOST_LINE_BYTES as u64).read_until(b'\n', &mut self.pending)?;
        if self.pending.len() >= MOST_LINE_BYTES {
            return Err(corrupt("Y4M")("a header has no end"));
        }
        let Some(line) = self.pending.strip_suffix(b"\n") else { return Ok(()) };
        match self.layout {
            None => self.layout = Some(Layout::parse(&String::from_utf8_lossy(line), &self.limits)?),
            Some(layout) if line.starts_with(b"FRAME") => {
                (self.left, self.pending) = (Some(layout.frame_bytes), Vec::with_capacity(layout.luma_bytes));
            }
            Some(_) if line.trim_ascii().is_empty() => {}
            Some(_) => return Err(corrupt("Y4M")("a frame does not start where the header's size puts it")),
        }
        self.pending.clear();
        Ok(())
    }
}

impl Splitter for Y4m {
    fn read(&mut self, input: &mut &[u8]) -> Result<Option<ClipFrame>> {
        while !input.is_empty() {
            let Some((left, layout)) = self.left.zip(self.layout) else {
                self.read_line(input)?;
                continue;
            };
            let piece;
            (piece, *input) = input.split_at(left.min(input.len()));
            self.pending.extend_from_slice(&piece[..piece.len().min(layout.luma_bytes - self.pending.len())]);
            self.left = Some(left - piece.len()).filter(|&left| left > 0);
            if self.left.is_none() {
                let picture = Picture::of_luma(layout.size, std::mem::take(&mut self.pending), layout.is_limited);
                let time_s = layout.interval_s.map(|interval_s| f64::from(self.count) * interval_s);
                self.count += 1;
                return Ok(Some(ClipFrame { picture, time_s }));
            }
        }
        Ok(None)
    }

    fn footprint(&self) -> usize {
        self.layout.map_or(0, |layout| layout.luma_bytes)
    }

    fn finish(&self) -> Result<()> {
        match self.left.is_none() && self.pending.is_empty() && self.count > 0 {
            true => Ok(()),
            false => Err(corrupt("Y4M")("it ends before a frame does")),
        }
    }
}
