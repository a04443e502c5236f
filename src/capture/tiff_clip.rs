//! A multi-page TIFF as a clip.

use std::fs::File;
use std::io::BufReader;
use std::sync::Arc;

use super::source::Source;
use super::tiff_pages::TiffPages;
use super::{Budget, ClipFrame, Limits, Picture};
use crate::Result;

pub(super) fn open(file: File, limits: Limits, budget: Arc<dyn Budget>) -> Result<Source> {
    let (mut pages, mut is_first) = (TiffPages::new(BufReader::new(file))?, true);
    Ok(Box::new(move |is_late| {
        if !(std::mem::take(&mut is_first) || pages.advance()?) {
            return Ok(None);
        }
        let size = pages.size()?;
        limits.check_size(size)?;
        if is_late {
            return Ok(Some(ClipFrame { picture: Picture::unread(size), time_s: None }));
        }
        let _scratch = budget.reserve(pages.scratch_bytes()?)?;
        Ok(Some(ClipFrame { picture: pages.read_page()?.into(), time_s: None }))
    }))
}
