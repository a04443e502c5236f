//! Compressed video, decoded by an `ffmpeg` child process (version 5.1 or later).

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use image::ImageDecoder;
use image::codecs::pnm::PnmDecoder;

use super::clip::Frames;
use super::{ClipFrame, Frame, Limits, corrupt};
use crate::error::fail;
use crate::{Code, Error, Result};

/// Logs each frame's time in microseconds, then keeps its luma at the depth that it has.
const FILTERS: &str = "settb=1/1000000,showinfo=checksum=0,format=gray|gray16be";

pub(super) fn open(file: File, demuxer: &str, limits: Limits) -> Result<Frames> {
    let max_pixels = limits.max_side.saturating_mul(limits.max_side).min(i32::MAX as usize).to_string();
    // The upload is untrusted: one demuxer, no other file or protocol, and a cap on the frame size.
    let mut child = Command::new("ffmpeg")
        .args(["-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info", "-xerror"])
        .args(["-protocol_whitelist", "file", "-format_whitelist", demuxer, "-f", demuxer, "-max_pixels", &max_pixels])
        .args(["-threads", "2", "-i", "file:/dev/stdin", "-map", "0:v:0", "-filter_threads", "1", "-vf", FILTERS])
        .args(["-fps_mode", "passthrough", "-enc_time_base", "1/1000000", "-noautoscale"])
        .args(["-threads", "1", "-c:v", "pgm", "-f", "image2pipe", "pipe:1"])
        .env("AV_LOG_FORCE_NOCOLOR", "1")
        .stdin(file)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::new(
                Code::FfmpegMissing,
                "compressed video needs ffmpeg on the PATH; install it, or send frames, a zip, a tar or Y4M",
            ),
            _ => error.into(),
        })?;
    let (Some(pixels), Some(log)) = (child.stdout.take(), child.stderr.take()) else {
        fail!(Internal, "ffmpeg's pipes were not opened");
    };
    let (time_sender, times) = mpsc::channel();
    let (stop, stopped) = mpsc::channel();
    let mut video = Video {
        pixels: BufReader::new(pixels),
        times,
        limits,
        stop: Some(stop),
        log: Some(thread::spawn(move || read_log(log, &time_sender))),
        watchdog: Some(thread::spawn(move || watch(child, &stopped, limits.max_video_s))),
    };
    Ok(Box::new(move |_| video.read()))
}

struct Video {
    pixels: BufReader<ChildStdout>,
    times: Receiver<Option<f64>>,
    limits: Limits,
    /// Dropping this ends the child.
    stop: Option<mpsc::Sender<()>>,
    /// Yields ffmpeg's first complaint.
    log: Option<JoinHandle<Option<String>>>,
    /// Yields whether the child ran out of time.
    watchdog: Option<JoinHandle<bool>>,
}

impl Video {
    fn read(&mut self) -> Result<Option<ClipFrame>> {
        if self.pixels.fill_buf()?.is_empty() {
            return self.outcome().map(|()| None);
        }
        let header = PnmDecoder::new(&mut self.pixels).map_err(corrupt("video"))?;
        let (size, length) = ((header.dimensions().0 as usize, header.dimensions().1 as usize), header.total_bytes());
        self.limits.check_size(size)?;
        let mut bytes = Vec::with_capacity(length as usize);
        if (&mut self.pixels).take(length).read_to_end(&mut bytes)? as u64 != length {
            return self.outcome().and(Err(corrupt("video")("a frame was cut short")));
        }
        let picture = Frame::from_raw(size, bytes.into(), u16::from_be_bytes)?.into();
        Ok(Some(ClipFrame { picture, time_s: self.times.recv().ok().flatten() }))
    }

    /// Why the frames ended. The log closes when the child exits, so it is read to its end first.
    fn outcome(&mut self) -> Result<()> {
        let complaint = self.log.take().and_then(|log| log.join().ok()).flatten();
        if self.end_child() {
            fail!(LimitExceeded, "decoding took over {} s (--max-video-s)", self.limits.max_video_s);
        }
        match complaint {
            Some(text) if text.contains("exceeds specified max pixel count") => {
                fail!(LimitExceeded, "the video's frames are too large (--max-side)")
            }
            Some(text) => Err(corrupt("video")(text)),
            None => Ok(()),
        }
    }

    fn end_child(&mut self) -> bool {
        self.stop = None;
        self.watchdog.take().is_some_and(|watchdog| watchdog.join().unwrap_or(false))
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        self.end_child();
    }
}

/// Kills and reaps the child once its reader is done or its time is up, and says whether it was the time.
fn watch(mut child: Child, stopped: &Receiver<()>, limit_s: u64) -> bool {
    let is_late = stopped.recv_timeout(Duration::from_secs(limit_s)) == Err(RecvTimeoutError::Timeout);
    // Killing a child that has exited is harmless, and there is no one to tell if either call fails.
    let _ = (child.kill(), child.wait());
    is_late
}

/// Sends on each frame's time, and returns the first error logged.
fn read_log(log: ChildStderr, times: &mpsc::Sender<Option<f64>>) -> Option<String> {
    let mut complaint = None;
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if line.starts_with("[Parsed_showinfo")
            && let Some((_, rest)) = line.split_once(" pts:")
        {
            let micros = rest.split_whitespace().next().and_then(|word| word.parse::<f64>().ok());
            // The reader may have left already.
            let _ = times.send(micros.map(|micros| micros / 1e6));
        } else if let Some((_, text)) = line.split_once("[error] ").or_else(|| line.split_once("[fatal] ")) {
            complaint.get_or_insert_with(|| text.trim_start_matches("file:/dev/stdin: ").trim().to_owned());
        }
    }
    complaint
}
