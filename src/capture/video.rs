//! The frames of a compressed video, with their times.
//!
//! A video that was cut between key frames, as out of a ring buffer, starts with frames that cannot be decoded. They
//! are given as black ones, so that the clock and the count of frames still start where the file does.

use std::io::BufRead;

use super::ffmpeg::{Ffmpeg, Input};
use super::format::Container;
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
            let has_showing_times = input.container.has_times() && input.container != Container::Avi;
            let find = if has_showing_times { lost_by_time } else { lost_by_count };
            lost_s = find(&input, note.time_s.unwrap_or(0.0))?;
        }
        decoder = Decoder::start(&input, if note.has_luma_plane { Grey::LumaPlane } else { Grey::Converted })?;
        first = decoder.read()?.ok_or_else(|| corrupt("video")("it has no frames"))?.0;
    }
    let size @ (width, height) = first.size();
    let black = move |time_s| (Picture::of_luma(size, vec![0; width * height], false), Some(time_s));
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
fn lost_by_time(input: &Input, first_s: f64) -> Result<Vec<f64>> {
    // Half a tick allows for rounding.
    let is_early = |packet: &Packet, time_s: f64| time_s < first_s - (packet.tick_s / 2.0).max(1e-6);
    let leading = packets(input, |packet| is_early(packet, packet.decoded_s))?;
    // An MP4 puts before 0 the packets that it says not to show. Elsewhere, 0 is only the time of the first packet.
    let is_shown = |packet: &Packet| packet.shown_s >= 0.0 || input.container != Container::Mov;
    let lost = leading.iter().filter(|packet| is_shown(packet) && is_early(packet, packet.shown_s));
    let mut lost_s: Vec<f64> = lost.map(|packet| packet.shown_s).collect();
    lost_s.sort_by(f64::total_cmp);
    Ok(lost_s)
}

/// The same for an AVI or a bare stream, which do not say when a packet is shown. Lost frames can lie on either side of
/// the first key frame, so only decoding the whole file shows how many there are.
fn lost_by_count(input: &Input, first_s: f64) -> Result<Vec<f64>> {
    let packets = packets(input, |_| true)?;
    // A whole AVI with B-frames also starts late, by the decoder's delay.
    if input.container == Container::Avi && packets.first().is_none_or(|first| first.is_key) {
        return Ok(Vec::new());
    }
    let (mut decoder, mut count) = (Decoder::start(input, Grey::LumaPlane)?, packets.len());
    while count > 0 && decoder.read()?.is_some() {
        count -= 1;
    }
    let delay_s = packets.get(count).map_or(0.0, |first| first_s - first.decoded_s);
    Ok(packets[..count].iter().map(|packet| packet.decoded_s + delay_s).collect())
}

/// One coded frame.
struct Packet {
    decoded_s: f64,
    shown_s: f64,
    /// The step of the file's clock.
    tick_s: f64,
    is_key: bool,
}

/// The file's packets in the order of decoding, up to the first that is not wanted.
fn packets(input: &Input, mut is_wanted: impl FnMut(&Packet) -> bool) -> Result<Vec<Packet>> {
    // Each line has a packet's stream, decoding time and showing time, and its flags unless it is a key frame.
    let mut ffmpeg = Ffmpeg::start(input, &["-c", "copy", "-copyinkf", "-f", "framecrc"], |_| true)?;
    let (mut tick_s, mut packets) = (0.0, Vec::new());
    for line in (&mut ffmpeg.output).lines() {
        let line = line?;
        if let Some((over, under)) = line.strip_prefix("#tb 0: ").and_then(|ratio| ratio.split_once('/')) {
            tick_s = over.parse().unwrap_or(0.0) / under.parse().unwrap_or(1.0);
        }
        let ticks = |column: usize| line.split(',').nth(column)?.trim().parse::<i64>().ok();
        let (Some(decoded), Some(shown)) = (ticks(1), ticks(2)) else { continue };
        let [decoded_s, shown_s] =
            [decoded, if shown == NO_TIME { decoded } else { shown }].map(|at| at as f64 * tick_s);
        let packet = Packet { decoded_s, shown_s, tick_s, is_key: !line.contains("F=0x") };
        if !is_wanted(&packet) {
            return Ok(packets);
        }
        packets.push(packet);
        input.limits.check_frames(packets.len())?;
    }
    // A list that was cut short would shift the clock.
    ffmpeg.outcome().map(|()| packets)
}
