//! Bytes to grey frames, traces and the stimulus: the formats, and their limits.
//!
//! The content decides the format, never a name or a declared type.

mod archive;
#[cfg(feature = "server")]
pub(crate) mod arriving;
mod avi;
pub(crate) mod budget;
mod clip;
mod decoders;
mod digest;
mod entries;
mod ffmpeg;
mod format;
mod frame;
mod iso;
mod jpeg2000;
mod limits;
mod misorder;
mod mjpeg;
mod names;
mod picture;
#[cfg(feature = "server")]
mod preview;
mod raw_frames;
mod raw_shape;
mod shared_file;
mod source;
pub(crate) mod table;
#[cfg(feature = "server")]
mod tar_stream;
mod tiff_clip;
mod tiff_pages;
mod timing;
mod trace;
mod trace_file;
mod video;
mod video_decoder;
mod y4m;

#[cfg(feature = "server")]
pub(crate) use arriving::{Arriving, Streaming};
pub(crate) use budget::{Budget, Reservation, Unlimited};
pub use clip::Clip;
pub use digest::Digest;
pub use frame::Frame;
pub(crate) use limits::FrameCounter;
pub use limits::Limits;
pub use picture::Picture;
#[cfg(feature = "server")]
pub(crate) use preview::Preview;
pub use raw_shape::RawShape;
pub use source::ClipFrame;
pub use timing::{Flash, Timing};
pub use trace::{SizeIs, Trace};
#[cfg(feature = "server")]
pub(crate) use trace_file::explain_json;
pub use trace_file::{TimeUnit, TraceFile, TraceLayout};

/// Makes an error that says which `format` was being read when a decoder failed.
fn corrupt<E: std::fmt::Display>(format: &'static str) -> impl Fn(E) -> crate::Error {
    move |cause| crate::Error::new(crate::Code::CorruptInput, format!("damaged or truncated {format}: {cause}"))
}

/// Reads a file that is held whole (an image, a trace or a model), and names it in any error.
pub(crate) fn read_file(path: &std::path::Path, limits: &Limits) -> crate::Result<Vec<u8>> {
    let read = || {
        limits.check_frame_bytes(path.metadata()?.len() as usize)?;
        Ok(std::fs::read(path)?)
    };
    read().map_err(|error: crate::Error| error.about(path.display()))
}
