//! One file of raw frames end to end, as a machine-vision camera dumps them.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use super::source::Source;
use super::{ClipFrame, Limits, Picture, RawShape};
use crate::Result;
use crate::error::fail;

/// In 16-bit frames that are read as 8-bit ones, neighbouring rows are the two halves of one true row. They then differ
/// at least this many times as much as rows two apart, where in an 8-bit frame they differ less.
const HALF_ROW_DIFFERENCE: u64 = 2;

pub(super) fn open(mut file: File, shape: RawShape, limits: Limits) -> Result<Source> {
    let (size @ (width, height), length) = (shape.size(), file.metadata()?.len());
    limits.check_size(size)?;
    if !shape.divides(length) {
        fail!(CorruptInput, "{length} bytes are not a whole number of raw frames of {width}×{height} pixels");
    }
    let frame_bytes = width * height * if is_16_bit(&mut file, shape, length)? { 2 } else { 1 };
    limits.check_frame_bytes(frame_bytes)?;
    let mut offsets = (0..length).step_by(frame_bytes);
    Ok(Box::new(move |is_late| {
        let Some(offset) = offsets.next() else { return Ok(None) };
        let picture = match is_late {
            true => Picture::unread(size),
            false => Picture::of_luma(size, read_at(&mut file, offset, frame_bytes)?, false),
        };
        Ok(Some(ClipFrame { picture, time_s: None }))
    }))
}

/// Whether each pixel takes two bytes. The length cannot tell, since one such frame is as long as two of 8 bits. The
/// middle of the file is looked at, since a camera's first frames are often black.
fn is_16_bit(file: &mut File, shape: RawShape, length: u64) -> Result<bool> {
    let (width, height) = shape.size();
    let pixels = (width * height) as u64;
    if !length.is_multiple_of(2 * pixels) {
        return Ok(false);
    }
    let bytes = read_at(file, length / (4 * pixels) * 2 * pixels, width * height)?;
    // Only what would be the high bytes count, since the low ones may be noise.
    let difference = |rows: usize| -> u64 {
        let pairs = bytes.iter().zip(bytes.iter().skip(rows * width)).skip(1).step_by(2);
        pairs.map(|(&one, &other)| u64::from(one.abs_diff(other))).sum()
    };
    Ok(difference(1) > HALF_ROW_DIFFERENCE * difference(2))
}

fn read_at(file: &mut File, offset: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
