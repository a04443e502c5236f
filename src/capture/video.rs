//! The frames of a compressed video, with their times.
//!
//! A video that was cut between key frames, as out of a ring buffer, starts with frames that cannot be decoded. They
//! are given as black ones, so that the clock and the count of frames still start where the file does.

use std::io::{BufRead, Read};
use std::sync::mpsc::{self, Receiver};

use image::ImageDecoder;
use image::codecs::pnm::PnmDecoder;

use super::ffmpeg::{Ffmpeg, Input, LogLine};
use super::limits::check_same_size;
use super::source::Source;
use super::{ClipFrame, Frame, corrupt};
use crate::Result;

/// What is logged as an error of sound clips: H.264 that was trimmed without being coded again, and webcams' MJPEG.
const HARMLESS: [&str; 2] = ["mmco: unref short failure", "unable to decode APP fields"];
/// What the decoders log of the frames before the first key frame.
const NO_KEY_FRAME_YET: [&str; 8] = [
    "non-existing PPS",
    "decode_slice_header error",
    "no frame!",
    "co located POCs unavailable",
    "PPS id out of range",
    "Error parsing NAL unit",
    "Could not find ref with POC",
    "Last message repeated",
];
/// A first frame that comes this long after the start of its file may follow lost ones. Sound often leads by less.
const LATE_START_S: f64 = 0.025;
/// How ffmpeg writes a time that it does not know.
const NO_TIME: i64 = i64::MIN;

pub(super) fn open(input: Input) -> Result<Source> {
    let mut decoder = Decoder::start(&input)?;
    let Some((mut first, note)) = decoder.read()? else { return Ok(Box::new(|_| Ok(None))) };
    let mut lost_s = Vec::new();
    if note.follows_lost_frames || note.time_s.is_some_and(|time_s| time_s > LATE_START_S) {
        // One ffmpeg at a time fits in the request's memory.
        drop(decoder);
        lost_s = lost_times_s(&input, note.time_s.unwrap_or(0.0))?;
        decoder = Decoder::start(&input)?;
        first = decoder.read()?.ok_or_else(|| corrupt("video")("it has no frames"))?.0;
    }
    let black = Frame::new(first.width(), first.height(), vec![0; first.pixels().len()])?;
    let mut leading = lost_s.into_iter().map(move |time_s| (black.clone(), time_s)).chain([(first, note.time_s)]);
    let has_times = input.container.has_times();
    Ok(Box::new(move |_| {
        let next = match leading.next() {
            None => decoder.read()?.map(|(frame, note)| (frame, note.time_s)),
            known => known,
        };
        Ok(next.map(|(frame, time_s)| ClipFrame { picture: frame.into(), time_s: time_s.filter(|_| has_times) }))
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

/// What the log says of a frame before it is written.
struct Note {
    time_s: Option<f64>,
    /// ffmpeg scales every frame to the first one's size, so only this shows a change.
    size: (usize, usize),
    follows_lost_frames: bool,
}

struct Decoder {
    ffmpeg: Ffmpeg,
    notes: Receiver<Note>,
    limits: super::Limits,
}

impl Decoder {
    fn start(input: &Input) -> Result<Self> {
        // The log also holds the file's own text, which could pose as the lines of a filter whose name it knew.
        let logger = format!("showinfo@{:x}", rand::random::<u64>());
        // This logs each frame's time in microseconds, renumbers it since the output takes no time twice, and keeps its
        // luma at the depth that it has.
        let filters = format!("settb=1/1000000,{logger}=checksum=0,setpts=N,format=gray|gray16be");
        let options = [
            &["-xerror", "-filter_threads", "1", "-vf", &filters][..],
            &["-fps_mode", "passthrough", "-enc_time_base", "1/1000000"],
            &["-threads", "1", "-c:v", "pgm", "-f", "image2pipe"],
        ];
        let ((sender, notes), prefix) = (mpsc::channel(), format!("[{logger} @"));
        let (mut has_frames, mut follows_lost_frames) = (false, false);
        let ffmpeg = Ffmpeg::start(input, &options.concat(), move |line| match line {
            LogLine::Error(text) => {
                let is_any_of = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
                let is_lost_frame = !has_frames && is_any_of(&NO_KEY_FRAME_YET);
                follows_lost_frames |= is_lost_frame;
                is_lost_frame || is_any_of(&HARMLESS)
            }
            LogLine::Other(line) => {
                if let Some((time_s, size)) = line.strip_prefix(&prefix).and_then(time_and_size) {
                    has_frames = true;
                    // The reader may have left already.
                    let _ = sender.send(Note { time_s, size, follows_lost_frames });
                }
                true
            }
        })?;
        Ok(Self { ffmpeg, notes, limits: input.limits })
    }

    fn read(&mut self) -> Result<Option<(Frame, Note)>> {
        let ffmpeg = &mut self.ffmpeg;
        if ffmpeg.output.fill_buf()?.is_empty() {
            return ffmpeg.outcome().map(|()| None);
        }
        let header = PnmDecoder::new(&mut ffmpeg.output).map_err(corrupt("video"))?;
        let (size, length) = ((header.dimensions().0 as usize, header.dimensions().1 as usize), header.total_bytes());
        self.limits.check_size(size)?;
        ffmpeg.fit_memory_to(size);
        let mut bytes = Vec::with_capacity(length as usize);
        if (&mut ffmpeg.output).take(length).read_to_end(&mut bytes)? as u64 != length {
            return ffmpeg.outcome().and(Err(corrupt("video")("a frame was cut short")));
        }
        let note = self.notes.recv().map_err(|_| corrupt("video")("a frame has no time"))?;
        check_same_size(note.size, size)?;
        Ok(Some((Frame::from_raw(size, bytes.into(), u16::from_be_bytes)?, note)))
    }
}

/// What a line of the `showinfo` filter says of its frame.
fn time_and_size(line: &str) -> Option<(Option<f64>, (usize, usize))> {
    let value = |name: &str| line.split_once(name)?.1.split_whitespace().next();
    let (width, height) = value(" s:")?.split_once('x')?;
    let time_s = value(" pts:")?.parse().ok().map(|micros: f64| micros / 1e6);
    Some((time_s, (width.parse().ok()?, height.parse().ok()?)))
}
