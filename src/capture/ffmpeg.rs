//! An `ffmpeg` child process (version 5.1 or later) that reads one untrusted file, within limits of time and memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Seek};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::format::Container;
use super::{Budget, Limits, Reservation, corrupt};
use crate::error::fail;
use crate::{Code, Error, Result};

/// How ffmpeg and its decoders say that they were refused memory.
const OUT_OF_MEMORY: [&str; 5] =
    ["get_buffer() failed", "allocate", "out of memory", "Out of memory", "Resource temporarily unavailable"];
/// How soon an ffmpeg whose capture is no longer wanted is killed.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// What ffmpeg needs for any video: twice the 50 MiB that version 5.1 takes.
const BASE_BYTES: usize = 96 << 20;
/// And for each pixel of a frame. The worst measured is 125, for 10-bit 4:4:4 H.264 with 16 reference frames.
const BYTES_A_PIXEL: usize = 160;
/// Decoders pad their rows to a multiple of this, and the padding counts against the limit on pixels.
const ROW_PADDING: usize = 64;
/// No codec has frames with a longer side.
const LONGEST_SIDE: usize = 1 << 15;

/// A video file, and what reading it may cost.
pub(super) struct Input {
    pub(super) file: File,
    pub(super) container: Container,
    pub(super) limits: Limits,
    pub(super) budget: Arc<dyn Budget>,
}

/// One line of ffmpeg's log.
pub(super) enum LogLine<'a> {
    /// The message of an error.
    Error(&'a str),
    Other(&'a str),
}

/// A running ffmpeg. Dropping it ends the process.
pub(super) struct Ffmpeg {
    pub(super) output: BufReader<ChildStdout>,
    limits: Limits,
    process: u32,
    /// The child's memory, and how much that is.
    memory: Box<dyn Reservation>,
    most_bytes: usize,
    /// Dropping this ends the child.
    stop: Option<mpsc::Sender<()>>,
    /// Yields the first error that counts.
    log: Option<JoinHandle<Option<String>>>,
    /// Yields how the child ended, or `None` if it ran out of time.
    watchdog: Option<JoinHandle<Option<io::Result<ExitStatus>>>>,
}

impl Ffmpeg {
    /// Has ffmpeg write the first video stream of `input` as `output_options` say. Each line of its log is shown to
    /// `is_harmless`, which says of an error whether to pass over it.
    pub(super) fn start(
        input: &Input,
        output_options: &[&str],
        is_harmless: impl FnMut(LogLine) -> bool + Send + 'static,
    ) -> Result<Self> {
        let (limits, budget, demuxer) = (input.limits, input.budget.clone(), input.container.into());
        // The frames' size is not known until the first is decoded, so ffmpeg starts with all that it may ever have.
        let most_bytes = limits.max_video_mb.saturating_mul(1 << 20);
        let memory = budget.reserve(most_bytes)?;
        let max_pixels = limits.max_side.min(LONGEST_SIDE).next_multiple_of(ROW_PADDING).pow(2).to_string();
        let mut file = input.file.try_clone()?;
        file.rewind()?;
        // The upload is untrusted: one demuxer, no other file or protocol, and a cap on the frame size.
        let mut child = Command::new("ffmpeg")
            .args(["-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"])
            .args(["-protocol_whitelist", "file", "-format_whitelist", demuxer, "-f", demuxer])
            // This reads an AVI by its index. Otherwise a damaged frame is skipped, and every later one comes too early.
            .args(["-fflags", "+sortdts"])
            // This keeps the file's own times. Otherwise a jump in an MPEG-TS is closed, and two moments look like one.
            .args(["-copyts", "-start_at_zero"])
            .args(["-max_pixels", &max_pixels, "-threads", "2", "-i", "file:/dev/stdin", "-map", "0:v:0"])
            .args(output_options)
            .arg("pipe:1")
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
        let (Some(output), Some(log)) = (child.stdout.take(), child.stderr.take()) else {
            fail!(Internal, "ffmpeg's pipes were not opened");
        };
        widen(&output);
        let (stop, stopped) = mpsc::channel();
        Ok(Self {
            output: BufReader::new(output),
            limits,
            process,
            memory,
            most_bytes,
            stop: Some(stop),
            log: Some(thread::spawn(move || first_error(log, is_harmless))),
            watchdog: Some(thread::spawn(move || watch(child, &stopped, limits.max_video_s, &*budget))),
        })
    }

    /// Gives back what frames of this size cannot need, so that more videos fit in a budget.
    pub(super) fn fit_memory_to(&mut self, (width, height): (usize, usize)) {
        let needed = BASE_BYTES + BYTES_A_PIXEL * width * height;
        if needed < self.most_bytes && !self.watchdog.as_ref().is_none_or(JoinHandle::is_finished) {
            limit_memory(self.process, needed);
            self.memory.shrink_to(needed);
            self.most_bytes = needed;
        }
    }

    /// Why its output ended. The log closes when the child exits, so it is read to its end first.
    pub(super) fn outcome(&mut self) -> Result<()> {
        let error = self.log.take().and_then(|log| log.join().ok()).flatten();
        let Some(status) = self.end_child().transpose()? else {
            fail!(LimitExceeded, "decoding took over {} s (--max-video-s)", self.limits.max_video_s);
        };
        match error {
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

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        self.end_child();
    }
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

/// Lets `pipe` hold a few frames, so that ffmpeg does not stop for its reader inside each. A refusal costs only speed.
#[cfg(target_os = "linux")]
fn widen(pipe: &ChildStdout) {
    /// The most that Linux allows any process by default.
    const PIPE_BYTES: usize = 1 << 20;
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, PIPE_BYTES);
}

/// Other systems have no call that limits another process.
#[cfg(not(target_os = "linux"))]
fn limit_memory(_: u32, _: usize) {}

#[cfg(not(target_os = "linux"))]
fn widen(_: &ChildStdout) {}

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
    let status = child.kill().and_then(|()| child.wait());
    (!is_late).then_some(status)
}

/// Reads `log` to its end, and returns the first error in it that is not harmless.
fn first_error(log: ChildStderr, mut is_harmless: impl FnMut(LogLine) -> bool) -> Option<String> {
    let mut first = None;
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        match error_in(&line) {
            Some(text) if !is_harmless(LogLine::Error(text)) => {
                first.get_or_insert_with(|| text.trim_start_matches("file:/dev/stdin: ").to_owned());
            }
            Some(_) => {}
            None => _ = is_harmless(LogLine::Other(&line)),
        }
    }
    first
}

/// The message of a line such as `[h264 @ 0x1] [error] no frame!`.
fn error_in(line: &str) -> Option<&str> {
    let (sources, text) = line.split_once("[error] ").or_else(|| line.split_once("[fatal] "))?;
    sources.split_terminator("] ").all(|source| source.contains(" @ ")).then(|| text.trim())
}
