//! Iris image records of ISO/IEC 19794-6:2011.

use bytes::{Buf, Bytes, TryGetError};

use super::{RawShape, corrupt};
use crate::Result;
use crate::error::fail;

/// The format code of headerless pixels. The other formats are told from their content.
const RAW_FORMAT: u8 = 2;

/// The image in a record, with its dimensions where it is raw pixels.
pub(super) fn image_of(record: &Bytes) -> Result<(Bytes, Option<RawShape>)> {
    match record.get(4..7).unwrap_or_default() {
        b"020" => {}
        other => fail!(
            UnsupportedFormat,
            "ISO/IEC 19794-6 version {} is not read, only 020 (2011); send the image inside the record",
            other.escape_ascii()
        ),
    }
    if let Some(&[high, low]) = record.get(12..14)
        && let count @ (0 | 2..) = u16::from_be_bytes([high, low])
    {
        fail!(UnsupportedFormat, "the ISO/IEC 19794-6 record holds {count} images; send one image a record");
    }
    representation(record.clone()).map_err(corrupt("ISO/IEC 19794-6 record"))
}

fn representation(mut rest: Bytes) -> Result<(Bytes, Option<RawShape>), TryGetError> {
    // The general header, then the representation's length, capture time and device.
    take(&mut rest, 16 + 4 + 9 + 5)?;
    let quality_blocks = usize::from(rest.try_get_u8()?);
    // The quality blocks, then the number, eye and image type.
    take(&mut rest, 5 * quality_blocks + 4)?;
    let (format, _properties) = (rest.try_get_u8()?, rest.try_get_u8()?);
    let shape = RawShape { width: rest.try_get_u16()?.into(), height: rest.try_get_u16()?.into() };
    // The bit depth, range, roll and iris bounds.
    take(&mut rest, 1 + 6 + 12)?;
    let length = rest.try_get_u32()? as usize;
    let image = take(&mut rest, length)?;
    Ok(match format {
        // Like every number in the record, deep pixels have their high byte first.
        RAW_FORMAT if length == 2 * shape.width * shape.height => {
            (image.as_chunks().0.iter().flat_map(|&[high, low]| [low, high]).collect(), Some(shape))
        }
        RAW_FORMAT => (image, Some(shape)),
        _ => (image, None),
    })
}

fn take(rest: &mut Bytes, requested: usize) -> Result<Bytes, TryGetError> {
    match rest.len() {
        available if available < requested => Err(TryGetError { requested, available }),
        _ => Ok(rest.split_to(requested)),
    }
}
