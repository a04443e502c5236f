//! The flags that say how files are read.

use std::path::Path;

use crate::Result;
use crate::capture::{Clip, Limits, Picture, RawShape};

/// How images and clips are read.
#[derive(clap::Args)]
pub(super) struct Input {
    /// The width of raw frames: one byte a pixel, or two with the low byte first
    #[arg(long, requires = "height")]
    width: Option<usize>,
    /// Their height
    #[arg(long, requires = "width")]
    height: Option<usize>,
    #[command(flatten)]
    pub(super) limits: Limits,
}

impl Input {
    pub(super) fn raw(&self) -> Result<Option<RawShape>> {
        RawShape::from_fields(self.width, self.height)
    }

    pub(super) fn picture(&self, path: &Path) -> Result<Picture> {
        Picture::read(path, self.raw()?, &self.limits)
    }

    pub(super) fn clip(&self, path: &Path) -> Result<Clip> {
        Clip::open(path, self.raw()?, &self.limits)
    }
}
