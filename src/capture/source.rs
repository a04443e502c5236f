//! What every reader of a clip gives: its frames, one at a time.

use std::fs::File;
use std::io::{BufRead, BufReader};

use super::Picture;
use crate::Result;

/// What a clip may be, for errors.
pub(super) const CLIP_FORMATS: &str = "a clip: a video, a zip or tar of images, a multi-page TIFF, or raw frames";

/// A file is read in pieces of this size, which stay in the processor's cache.
const PIECE_BYTES: usize = 128 << 10;

/// One frame of a clip.
pub struct ClipFrame {
    /// The image, perhaps not yet decoded.
    pub picture: Picture,
    /// When it was taken, where the container says.
    pub time_s: Option<f64>,
}

impl ClipFrame {
    /// The frame, out of its archive if it was left there.
    pub(super) fn unpacked(self) -> Result<Self> {
        Ok(Self { picture: self.picture.unpacked()?, ..self })
    }
}

/// Gives a clip's next frame. Its argument says whether that frame comes too late to matter, in which case a source
/// may give it [unread](Picture::unread).
pub(super) type Source = Box<dyn FnMut(bool) -> Result<Option<ClipFrame>> + Send>;

/// Cuts frames out of a stream that it is fed from the start, in pieces of any size.
pub(super) trait Splitter: Send + Sync + 'static {
    /// Takes bytes from the front of `input` until they complete a frame or run out.
    fn read(&mut self, input: &mut &[u8]) -> Result<Option<ClipFrame>>;

    /// The memory that it holds.
    #[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only uploads are budgeted"))]
    fn footprint(&self) -> usize;

    /// Refuses a stream that ends inside a frame, or has none.
    fn finish(&self) -> Result<()>;
}

/// The frames that `splitter` finds in `file`.
pub(super) fn split_file(file: File, mut splitter: impl Splitter) -> Source {
    let mut file = BufReader::with_capacity(PIECE_BYTES, file);
    Box::new(move |_| {
        while let mut piece @ [_, ..] = file.fill_buf()? {
            let length = piece.len();
            let frame = splitter.read(&mut piece)?;
            let used = length - piece.len();
            file.consume(used);
            if frame.is_some() {
                return Ok(frame);
            }
        }
        splitter.finish().map(|()| None)
    })
}
