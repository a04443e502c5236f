//! What the service asks of its process: limits, signals and the return of freed memory.

use std::sync::Weak;
use std::time::{Duration, Instant};

use crate::Result;
use crate::service::Service;

/// Once requests have held this much together, the memory that the allocator keeps matters to a container's limit.
const HEAVY_BYTES: usize = 128 << 20;
/// Freed memory is then given back to the system this often, for this long.
const RETURN_INTERVAL: Duration = Duration::from_millis(25);
const RETURN_SPAN: Duration = Duration::from_secs(2);

/// A core dump would put eye images and keys on the disk. And the usual limit of 1,024 open files is less than the
/// connections and held clips that the defaults allow.
#[cfg(unix)]
pub(super) fn set_limits() -> Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).map_err(std::io::Error::from)?;
    let maximum = getrlimit(Resource::Nofile).maximum;
    // macOS refuses its own stated maximum, and then the limit stays as it was.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn set_limits() -> Result<()> {
    Ok(())
}

/// The allocator keeps freed memory for reuse, which is quick. But held clips and ffmpeg cannot reuse it, so under
/// heavy load it would count twice against a container's limit.
pub(super) fn return_freed_memory(service: Weak<Service>) {
    std::thread::spawn(move || {
        let mut until = Instant::now();
        while let Some(peak_bytes) = service.upgrade().map(|service| service.take_peak_memory()) {
            if peak_bytes > HEAVY_BYTES {
                until = Instant::now() + RETURN_SPAN;
            }
            if Instant::now() < until {
                mimalloc::collect(true);
            }
            std::thread::sleep(RETURN_INTERVAL);
        }
    });
}

/// What a signal asks for.
pub(super) enum Signal {
    Stop,
    #[cfg_attr(not(unix), expect(dead_code, reason = "there is no SIGHUP"))]
    Reload,
}

/// Gives each signal in turn. The handlers are installed at once, so that no early signal kills the process.
#[cfg(unix)]
pub(super) fn signals() -> Result<impl AsyncFnMut() -> Signal> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hang_up = signal(SignalKind::hangup())?;
    Ok(async move || {
        tokio::select! {
            _ = terminate.recv() => Signal::Stop,
            _ = interrupt.recv() => Signal::Stop,
            _ = hang_up.recv() => Signal::Reload,
        }
    })
}

#[cfg(not(unix))]
pub(super) fn signals() -> Result<impl AsyncFnMut() -> Signal> {
    Ok(async || {
        let _ = tokio::signal::ctrl_c().await;
        Signal::Stop
    })
}
