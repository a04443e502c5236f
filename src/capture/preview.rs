//! Frames as pictures that a browser can show, whatever format they came in.

use base64::Engine;
use image::{GrayImage, imageops};
use serde::Serialize;

use super::{Clip, Frame, Picture};
use crate::Result;

/// Wider frames are shrunk to this.
const MOST_WIDTH: usize = 800;
/// Most pictures taken from one clip.
const MOST_PICTURES: usize = 8;

/// One frame, for display.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Preview {
    /// Its place in the clip, from 0.
    pub index: usize,
    /// The original's width, in which measurements are given.
    pub width: usize,
    /// The original's height.
    pub height: usize,
    /// A PNG, as a `data:` URL.
    pub url: String,
}

impl Preview {
    /// The preview of `picture`, which is at `index` in its clip.
    pub fn of(index: usize, picture: &Picture) -> Result<Self> {
        let mut frame = picture.decode()?;
        let (width, height) = (frame.width(), frame.height());
        if let Some(whole) =
            GrayImage::from_raw(width as u32, height as u32, frame.pixels().to_vec()).filter(|_| width > MOST_WIDTH)
        {
            let small = imageops::thumbnail(&whole, MOST_WIDTH as u32, (height * MOST_WIDTH).div_ceil(width) as u32);
            frame = Frame::new(MOST_WIDTH, small.height() as usize, small.into_raw())?;
        }
        Ok(Self {
            index,
            width,
            height,
            url: format!("data:image/png;base64,{}", base64::prelude::BASE64_STANDARD.encode(frame.to_png())),
        })
    }

    /// The first of `indices` that one clip may show, in order.
    pub fn wanted(indices: &[usize]) -> Vec<usize> {
        let ordered: std::collections::BTreeSet<usize> = indices.iter().copied().collect();
        ordered.into_iter().take(MOST_PICTURES).collect()
    }

    /// The previews of the frames of `clip` at `indices`.
    pub fn of_clip(clip: Clip, indices: &[usize]) -> Result<Vec<Self>> {
        let indices = Self::wanted(indices);
        let frames = clip.take(indices.last().map_or(0, |last| last.saturating_add(1))).enumerate();
        let wanted = frames.filter(|(index, frame)| frame.is_err() || indices.contains(index));
        wanted.map(|(index, frame)| Self::of(index, &frame?.picture)).collect()
    }
}
