//! The frames of a compressed video, with their times.
//!
//! A video that was cut between key frames, as out of a ring buffer, starts with frames that cannot be decoded. They
//! are given as black ones, so that the clock and the count of frames still start where the file does.

use std::io::BufRead;

use super::ffmpeg::{Ffmpeg, Input};
use super::source::Source;
use super::video_decoder::{Decoder, Grey};
use super::{ClipFrame, Picture, corrupt};
use crate::Result;

/// A first frame that comes this long after the start of its file may follow lost ones. Sound often leads by less.
const LATE_START_S: f64 = 0.025;
/// How ffmpeg writes a time that it does not know.
const NO_TIME: i64 = i64::MIN;

pub(super) fn open(input: Input) -> Result<Source> {
    let mut decoder = Decoder::start(&input, Grey::LumaPlane)?;
    let Some((mut first, note)) = decoder.read()? else { return Ok(Box::new(|_| Ok(None))) };
    let has_lost_frames = note.follows_lost_frames || note.time_s.is_some_and(|time_s| time_s > LATE_START_S);
    let mut lost_s = Vec::new();
    if has_lost_frames || !note.has_luma_plane {
        // One ffmpeg at a time fits in the request's memory.
        drop(decoder);
        if has_lost_frames {
            lost_s = lost_times_s(&input, note.time_s.unwrap_or(0.0))?;
        }
        decoder = Decoder::start(&input, if note.has_luma_plane { Grey::LumaPlane } else { Grey::Converted })?;
        first = decoder.read()?.ok_or_else(|| corrupt("video")("it has no frames"))?.0;
    }
    let size @ (width, height) = first.size();
    let black = move |time_s| (Picture::of_luma(size, vec![0; width * height], false), time_s);
    let mut leading = lost_s.into_iter().map(black).chain([(first, note.time_s)]);
    let has_times = input.container.has_times();
    Ok(Box::new(move |_| {
        let next = match leading.next() {
            None => decoder.read()?.map(|(picture, note)| (picture, note.time_s)),
            known => known,
        };
        Ok(next.map(|(picture, time_s)| ClipFrame { picture, time_s: time_s.filter(|_| has_times) }))
    }))
}

/// The time of each frame that the file holds before the first that can be decoded, which comes at `first_s`.
fn lost_times_s(input: &Input, first_s: f64) -> Result<Vec<Option<f64>>> {
    // This lists the packets in the order of decoding: stream, decoding time, showing time, and flags unless it is a
    // key frame.
    let mut ffmpeg = Ffmpeg::start(input, &["-c", "copy", "-copyinkf", "-f", "framecrc"], |_| true)?;
    let (mut tick_s, mut lost_s) = (0.0, Vec::new());
    for line in (&mut ffmpeg.output).lines() {
        let line = line?;
        if let Some((over, under)) = line.strip_prefix("#tb 0: ").and_then(|ratio| ratio.split_once('/')) {
            tick_s = over.parse().unwrap_or(0.0) / under.parse().unwrap_or(1.0);
        }
        let ticks = |column: usize| line.split(',').nth(column)?.trim().parse::<i64>().ok();
        let (Some(decoded), Some(shown)) = (ticks(1), ticks(2)) else { continue };
        let seconds = |ticks: i64| ticks as f64 * tick_s;
        // Half a tick allows for rounding.
        let is_early = |ticks: i64| seconds(ticks) < first_s - (tick_s / 2.0).max(1e-6);
        let time = if shown == NO_TIME { decoded } else { shown };
        match input.container.has_times() {
            true if !is_early(decoded) => break,
            // A packet before 0 is one that the file says not to show.
            true => lost_s.extend((time >= 0 && is_early(time)).then_some(Some(seconds(time)))),
            false if !line.contains("F=0x") => break,
            false => lost_s.push(None),
        }
        input.limits.check_frames(lost_s.len())?;
    }
    lost_s.sort_by(|one: &Option<f64>, other| one.unwrap_or(0.0).total_cmp(&other.unwrap_or(0.0)));
    Ok(lost_s)
}
