//! Has ffmpeg decode a video to grey frames, and reads from its log what the pixels do not say.

use std::io::{BufRead, Read};
use std::sync::mpsc::{self, Receiver, Sender};

use image::ImageDecoder;
use image::codecs::pnm::PnmDecoder;

use super::ffmpeg::{Ffmpeg, Input, LogLine};
use super::limits::check_same_size;
use super::{Frame, Limits, Picture, corrupt};
use crate::Result;

/// What is logged as an error of sound clips: H.264 that was trimmed without being coded again, and webcams' MJPEG.
const HARMLESS: [&str; 2] = ["mmco: unref short failure", "unable to decode APP fields"];
/// What the H.265 and MPEG-4 decoders log when they make up a missing frame, so as to decode those that build on it.
const MADE_UP_FRAME: [&str; 2] = ["Could not find ref with POC", "warning: first frame is no keyframe"];
/// What the decoders log of the frames before the first key frame.
const NO_KEY_FRAME_YET: [&str; 7] = [
    "non-existing PPS",
    "decode_slice_header error",
    "no frame!",
    "co located POCs unavailable",
    "PPS id out of range",
    "Error parsing NAL unit",
    "Last message repeated",
];
/// The pixel formats whose first plane is 8-bit luma. Those with a `j` use the full range of greys, and so does `gray`.
const WITH_LUMA_PLANE: [&str; 7] = ["gray", "yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"];

/// How ffmpeg makes a frame grey. Both ways give the same pixels.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grey {
    /// It hands over the luma as it is, which only the usual pixel formats allow.
    LumaPlane,
    /// It converts any format, which adds a fifth to its time.
    Converted,
}

/// What the log says of a frame before it is written.
pub(super) struct Note {
    pub(super) time_s: Option<f64>,
    pub(super) follows_lost_frames: bool,
    pub(super) has_luma_plane: bool,
    /// Whether it was decoded without the frames that it builds on.
    is_made_up: bool,
    /// ffmpeg scales every frame to the first one's size, so only this shows a change.
    size: (usize, usize),
    /// Whether its luma has black at 16 and white at 235.
    is_limited: bool,
}

pub(super) struct Decoder {
    ffmpeg: Ffmpeg,
    grey: Grey,
    notes: Receiver<Note>,
    limits: Limits,
}

impl Decoder {
    pub(super) fn start(input: &Input, grey: Grey) -> Result<Self> {
        // The log also holds the file's own text, which could pose as the lines of a filter whose name it knew.
        let logger = format!("showinfo@{:x}", rand::random::<u64>());
        let to_grey = match grey {
            Grey::LumaPlane => format!("format={},extractplanes=y", WITH_LUMA_PLANE.join("|")),
            Grey::Converted => "format=gray|gray16be".into(),
        };
        // This logs each frame's time in microseconds, and renumbers it since the output takes no time twice.
        let filters = format!("settb=1/1000000,{logger}=checksum=0,setpts=N,{to_grey}");
        let options = [
            &["-xerror", "-filter_threads", "1", "-vf", &filters][..],
            &["-fps_mode", "passthrough", "-enc_time_base", "1/1000000"],
            &["-threads", "1", "-c:v", "pgm", "-f", "image2pipe"],
        ];
        let (sender, notes) = mpsc::channel();
        let mut log = LogReader { prefix: format!("[{logger} @"), phase: Phase::Starting, note: None, sender };
        let ffmpeg = Ffmpeg::start(input, &options.concat(), move |line| log.is_harmless(line))?;
        Ok(Self { ffmpeg, grey, notes, limits: input.limits })
    }

    /// The next frame that could be decoded.
    pub(super) fn read(&mut self) -> Result<Option<(Picture, Note)>> {
        loop {
            match self.read_any()? {
                Some((_, note)) if note.is_made_up => {}
                next => return Ok(next),
            }
        }
    }

    fn read_any(&mut self) -> Result<Option<(Picture, Note)>> {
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
        let picture = match self.grey {
            Grey::LumaPlane => Picture::of_luma(size, bytes, note.is_limited),
            Grey::Converted => Frame::from_raw(size, bytes.into(), u16::from_be_bytes)?.into(),
        };
        Ok(Some((picture, note)))
    }
}

/// How far the decoding has come.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    /// Frames before the first key frame have been passed over.
    SeekingKeyFrame,
    /// Frames before the first key frame are being decoded from made-up references.
    MakingUpFrames,
    Decoding,
}

/// Makes a note of each frame from the lines of the `showinfo` filter.
struct LogReader {
    /// What those lines start with.
    prefix: String,
    phase: Phase,
    /// A frame's first line starts its note, and its last line, on colours, ends it.
    note: Option<Note>,
    sender: Sender<Note>,
}

impl LogReader {
    fn is_harmless(&mut self, line: LogLine) -> bool {
        match line {
            LogLine::Error(text) => {
                let is_any_of = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
                let is_making_up = is_any_of(&MADE_UP_FRAME);
                let is_lost_frame = self.phase != Phase::Decoding && (is_making_up || is_any_of(&NO_KEY_FRAME_YET));
                if is_lost_frame && self.phase != Phase::MakingUpFrames {
                    self.phase = if is_making_up { Phase::MakingUpFrames } else { Phase::SeekingKeyFrame };
                }
                is_lost_frame || is_any_of(&HARMLESS)
            }
            LogLine::Other(line) => {
                self.read(line);
                true
            }
        }
    }

    fn read(&mut self, line: &str) -> Option<()> {
        let line = line.strip_prefix(&self.prefix)?;
        let value = |name: &str| line.split_once(name)?.1.split_whitespace().next();
        if let Some(range) = value(" color_range:") {
            let note = self.note.take()?;
            // The reader may have left already.
            return self.sender.send(Note { is_limited: note.is_limited && range != "pc", ..note }).ok();
        }
        let ((width, height), format) = (value(" s:")?.split_once('x')?, value(" fmt:")?);
        let is_made_up = self.phase == Phase::MakingUpFrames && value(" iskey:")? == "0";
        self.note = Some(Note {
            is_made_up,
            time_s: value(" pts:")?.parse().ok().map(|micros: f64| micros / 1e6),
            follows_lost_frames: matches!(self.phase, Phase::SeekingKeyFrame | Phase::MakingUpFrames),
            has_luma_plane: WITH_LUMA_PLANE.contains(&format),
            size: (width.parse().ok()?, height.parse().ok()?),
            is_limited: format.starts_with("yuv") && !format.starts_with("yuvj"),
        });
        if !is_made_up {
            self.phase = Phase::Decoding;
        }
        Some(())
    }
}
