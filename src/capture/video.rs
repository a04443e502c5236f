//! Compressed video, decoded by an `ffmpeg` child process (version 5.1 or later).

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use image::ImageDecoder;
use image::codecs::pnm::PnmDecoder;

use super::clip::Frames;
use super::limits::check_same_size;
use super::{Budget, ClipFrame, Frame, Limits, Reservation, corrupt};
use crate::error::fail;
use crate::{Code, Error, Result};

/// What is logged as an error of sound clips: H.264 that was trimmed without being coded again, and webcams' MJPEG.
const HARMLESS: [&str; 2] = ["mmco: unref short failure", "unable to decode APP fields"];

/// How ffmpeg and its decoders say that they were refused memory.
const OUT_OF_MEMORY: [&str; 5] =
    ["get_buffer() failed", "allocate", "out of memory", "Out of memory", "Resource temporarily unavailable"];
/// How soon an ffmpeg whose capture is no longer wanted is killed.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// What ffmpeg needs for any video: twice the 50 MiB that version 5.1 takes.
const BASE_BYTES: usize = 96 << 20;
/// And for each pixel of a frame. The worst measured is 125, for 10-bit 4:4:4 H.264 with 16 reference frames.
const BYTES_A_PIXEL: usize = 160;

pub(super) fn open(file: File, demuxer: &str, limits: Limits, budget: Arc<dyn Budget>) -> Result<Frames> {
    // The frames' size is not known until the first is decoded, so ffmpeg starts with all that it may ever have.
    let most_bytes = limits.max_video_mb.saturating_mul(1 << 20);
    let memory = budget.reserve(most_bytes)?;
    // Decoders pad their rows, and the padding counts.
    let side = limits.max_side.min(1 << 15).next_multiple_of(64);
    let max_pixels = (side * side).to_string();
    // The log also holds the file's own text, which could pose as the lines of a filter whose name it knew.
    let logger = format!("showinfo@{:x}", rand::random::<u64>());
    // This logs each frame's time in microseconds, renumbers it since the output takes no time twice, and keeps its
    // luma at the depth that it has.
    let filters = format!("settb=1/1000000,{logger}=checksum=0,setpts=N,format=gray|gray16be");
    // The upload is untrusted: one demuxer, no other file or protocol, and a cap on the frame size.
    let mut child = Command::new("ffmpeg")
        .args(["-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info", "-xerror"])
        .args(["-protocol_whitelist", "file", "-format_whitelist", demuxer, "-f", demuxer, "-max_pixels", &max_pixels])
        // This reads an AVI by its index. Otherwise a damaged frame is skipped, and every later one comes too early.
        .args(["-fflags", "+sortdts"])
        .args(["-threads", "2", "-i", "file:/dev/stdin", "-map", "0:v:0", "-filter_threads", "1", "-vf", &filters])
        .args(["-fps_mode", "passthrough", "-enc_time_base", "1/1000000"])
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
    let process = child.id();
    limit_memory(process, most_bytes);
    let (Some(pixels), Some(log)) = (child.stdout.take(), child.stderr.take()) else {
        fail!(Internal, "ffmpeg's pipes were not opened");
    };
    let (note_sender, notes) = mpsc::channel();
    let (stop, stopped) = mpsc::channel();
    let mut video = Video {
        pixels: BufReader::new(pixels),
        notes,
        limits,
        process,
        memory,
        most_bytes,
        stop: Some(stop),
        log: Some(thread::spawn(move || read_log(log, &format!("[{logger} @"), &note_sender))),
        watchdog: Some(thread::spawn(move || watch(child, &stopped, limits.max_video_s, &*budget))),
    };
    Ok(Box::new(move |_| video.read()))
}

/// Makes the kernel refuse the child `process` more than `bytes`. This fails only if it has ended already.
#[cfg(target_os = "linux")]
fn limit_memory(process: u32, bytes: usize) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    if let Some(process) = Pid::from_raw(process as i32) {
        let _ =
            prlimit(Some(process), Resource::Data, Rlimit { current: Some(bytes as u64), maximum: Some(bytes as u64) });
    }
}

/// Other systems have no call that limits another process.
#[cfg(not(target_os = "linux"))]
fn limit_memory(_: u32, _: usize) {}

/// What the log says of a frame before it is written.
struct Note {
    time_s: Option<f64>,
    /// ffmpeg scales every frame to the first one's size, so only this shows a change.
    size: (usize, usize),
}

struct Video {
    pixels: BufReader<ChildStdout>,
    notes: Receiver<Note>,
    limits: Limits,
    process: u32,
    /// The child's memory, and how much that is.
    memory: Box<dyn Reservation>,
    most_bytes: usize,
    /// Dropping this ends the child.
    stop: Option<mpsc::Sender<()>>,
    /// Yields ffmpeg's first complaint.
    log: Option<JoinHandle<Option<String>>>,
    /// Yields how the child ended, or `None` if it ran out of time.
    watchdog: Option<JoinHandle<Option<io::Result<ExitStatus>>>>,
}

impl Video {
    fn read(&mut self) -> Result<Option<ClipFrame>> {
        if self.pixels.fill_buf()?.is_empty() {
            return self.outcome().map(|()| None);
        }
        let header = PnmDecoder::new(&mut self.pixels).map_err(corrupt("video"))?;
        let (size, length) = ((header.dimensions().0 as usize, header.dimensions().1 as usize), header.total_bytes());
        self.limits.check_size(size)?;
        self.fit_memory_to(size);
        let mut bytes = Vec::with_capacity(length as usize);
        if (&mut self.pixels).take(length).read_to_end(&mut bytes)? as u64 != length {
            return self.outcome().and(Err(corrupt("video")("a frame was cut short")));
        }
        let Note { time_s, size: coded } = self.notes.recv().map_err(|_| corrupt("video")("a frame has no time"))?;
        check_same_size(coded, size)?;
        Ok(Some(ClipFrame { picture: Frame::from_raw(size, bytes.into(), u16::from_be_bytes)?.into(), time_s }))
    }

    /// Gives back what frames of this size cannot need, so that more videos fit in a budget.
    fn fit_memory_to(&mut self, (width, height): (usize, usize)) {
        let needed = BASE_BYTES + BYTES_A_PIXEL * width * height;
        if needed < self.most_bytes && !self.watchdog.as_ref().is_none_or(JoinHandle::is_finished) {
            limit_memory(self.process, needed);
            self.memory.shrink_to(needed);
            self.most_bytes = needed;
        }
    }

    /// Why the frames ended. The log closes when the child exits, so it is read to its end first.
    fn outcome(&mut self) -> Result<()> {
        let complaint = self.log.take().and_then(|log| log.join().ok()).flatten();
        let Some(status) = self.end_child().transpose()? else {
            fail!(LimitExceeded, "decoding took over {} s (--max-video-s)", self.limits.max_video_s);
        };
        match complaint {
            Some(text) if text.contains("exceeds specified max pixel count") => {
                fail!(LimitExceeded, "the video's frames are too large (--max-side)")
            }
            Some(text) if OUT_OF_MEMORY.iter().any(|words| text.contains(words)) => fail!(
                LimitExceeded,
                "decoding needs over {} MiB (--max-video-mb); send smaller frames, or fewer reference frames",
                self.most_bytes >> 20
            ),
            Some(text) => Err(corrupt("video")(text)),
            None if !status.success() => Err(corrupt("video")(format!("ffmpeg ended with {status}"))),
            None => Ok(()),
        }
    }

    fn end_child(&mut self) -> Option<io::Result<ExitStatus>> {
        self.stop = None;
        self.watchdog.take()?.join().ok()?
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        self.end_child();
    }
}

/// Kills and reaps the child once its reader is done, its capture is withdrawn or its time is up. It yields `None` if it
/// was the time.
fn watch(
    mut child: Child,
    stopped: &Receiver<()>,
    limit_s: u64,
    budget: &dyn Budget,
) -> Option<io::Result<ExitStatus>> {
    let (started, mut is_late) = (Instant::now(), false);
    while !is_late && !budget.is_withdrawn() && stopped.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        is_late = started.elapsed().as_secs() >= limit_s;
    }
    // Killing a child that has exited does not change its status.
    Some(child.kill().and_then(|()| child.wait())).filter(|_| !is_late)
}

/// Sends on what the lines that start with `logger` say of each frame, and returns the first error logged.
fn read_log(log: ChildStderr, logger: &str, notes: &mpsc::Sender<Note>) -> Option<String> {
    let mut complaint = None;
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let value = |name: &str| line.split_once(name)?.1.split_whitespace().next();
        if line.starts_with(logger)
            && let Some((micros, (width, height))) =
                value(" pts:").zip(value(" s:").and_then(|size| size.split_once('x')))
            && let Some(size) = width.parse().ok().zip(height.parse().ok())
        {
            // The reader may have left already.
            let _ = notes.send(Note { time_s: micros.parse().ok().map(|micros: f64| micros / 1e6), size });
        } else if let Some(text) = error_in(&line).filter(|text| !HARMLESS.iter().any(|start| text.starts_with(start)))
        {
            complaint.get_or_insert_with(|| text.trim_start_matches("file:/dev/stdin: ").to_owned());
        }
    }
    complaint
}

/// The message of a line such as `[h264 @ 0x1] [error] no frame!`.
fn error_in(line: &str) -> Option<&str> {
    let (sources, text) = line.split_once("[error] ").or_else(|| line.split_once("[fatal] "))?;
    sources.split_terminator("] ").all(|source| source.contains(" @ ")).then(|| text.trim())
}
