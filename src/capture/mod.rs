//! Bytes to grey frames, traces and the stimulus: the formats, and their limits.
//!
//! The content decides the format, never a name or a declared type.

mod archive;
mod arriving;
mod budget;
mod clip;
mod decoders;
mod digest;
mod format;
mod frame;
mod iso;
mod jpeg2000;
mod limits;
mod picture;
#[cfg(feature = "study")]
mod preview;
mod shared_file;
pub(crate) mod table;
mod tiff_pages;
mod timing;
mod trace;
mod video;
mod y4m;

pub use arriving::Arriving;
pub use budget::{Budget, Reservation};
pub use clip::{Clip, ClipFrame};
pub use digest::Digest;
pub use frame::Frame;
pub use limits::{Limits, Tally};
pub use picture::{Picture, RawShape};
#[cfg(feature = "study")]
pub use preview::Preview;
pub use timing::{Flash, Timing};
pub use trace::{SizeIs, Trace, TraceFile};

/// Makes an error that says which `format` was being read when a decoder failed.
fn corrupt<E: std::fmt::Display>(format: &'static str) -> impl Fn(E) -> crate::Error {
    move |cause| crate::Error::new(crate::Code::CorruptInput, format!("damaged or truncated {format}: {cause}"))
}

/// Reads a file that is held whole (an image, a trace or a model), and names it in any error.
pub fn read_file(path: &std::path::Path, limits: &Limits) -> crate::Result<Vec<u8>> {
    let read = || {
        limits.check_frame_bytes(path.metadata()?.len() as usize)?;
        Ok(std::fs::read(path)?)
    };
    read().map_err(|error: crate::Error| error.about(path.display()))
}
