//! Motion JPEG in an AVI file, as webcams and machine-vision cameras record it. Its frames are plain JPEG files, which
//! the workers decode side by side in less time than ffmpeg takes to start.
//!
//! Only a file that is in perfect order is read here. Any other AVI is left to ffmpeg.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use super::source::Source;
use super::{ClipFrame, Limits, Picture, corrupt};

/// A chunk starts with a four-letter name and its length.
const CHUNK_HEADER_BYTES: u64 = 8;
/// The fields of a stream's header (`strh`) that are read, by their offsets.
const STREAM_HEADER_BYTES: usize = 36;
const TIME_SCALE_AT: usize = 20;
const RATE_AT: usize = 24;
const FRAME_COUNT_AT: usize = 32;
/// The same for its format (`strf`).
const FORMAT_BYTES: usize = 20;
const WIDTH_AT: usize = 4;
const HEIGHT_AT: usize = 8;
const CODEC_AT: usize = 16;

/// What the file says of its first stream.
struct Listing {
    size: (usize, usize),
    interval_s: f64,
    /// The offset and the length of each frame. One of no length was dropped by the camera, and keeps its time.
    chunks: Vec<(u64, usize)>,
}

/// The frames of `file`, or `None` unless it is plain Motion JPEG.
pub(super) fn open(file: &File, limits: Limits) -> Option<Source> {
    let mut file = BufReader::new(file.try_clone().ok()?);
    let Listing { size, interval_s, chunks } = list(&mut file, &limits)?;
    let mut chunks = chunks.into_iter().enumerate().filter(|(_, (_, length))| *length > 0);
    let mut next = move || {
        let Some((index, (offset, length))) = chunks.next() else { return Ok(None) };
        limits.check_frame_bytes(length)?;
        let mut image = vec![0; length];
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut image)).map_err(corrupt("AVI"))?;
        Ok(Some(ClipFrame { picture: Picture::open(image, None, &limits)?, time_s: Some(index as f64 * interval_s) }))
    };
    // An interlaced frame is two JPEG files of half its height.
    let mut first = Some(next().ok()?.filter(|frame| frame.picture.size() == size && frame.picture.is_jpeg())?);
    Some(Box::new(move |_| first.take().map_or_else(&mut next, |first| Ok(Some(first)))))
}

fn list(file: &mut BufReader<File>, limits: &Limits) -> Option<Listing> {
    let (end, mut offset) = (file.seek(SeekFrom::End(0)).ok()?, file.seek(SeekFrom::Start(0)).ok()?);
    let (mut header, mut format, mut chunks) = (None, None, Vec::new());
    // Sound may take a chunk between each two frames.
    for _ in 0..limits.max_entries.saturating_add(limits.max_frames) {
        if offset >= end {
            break;
        }
        let (name, length) = (read::<4>(file)?, u32::from_le_bytes(read(file)?));
        offset += CHUNK_HEADER_BYTES;
        if offset + u64::from(length) > end {
            return None;
        }
        // Chunks are padded to an even length.
        let mut skipped = u64::from(length).next_multiple_of(2);
        match &name {
            // A list is entered, past the four letters of its kind.
            b"RIFF" | b"LIST" => skipped = 4,
            b"strh" if header.is_none() => header = Some(peek::<STREAM_HEADER_BYTES>(file)?),
            b"strf" if format.is_none() => {
                format = peek::<FORMAT_BYTES>(file).filter(|format| format[CODEC_AT..].eq_ignore_ascii_case(b"MJPG"));
                format?;
            }
            b"00dc" | b"00db" => chunks.push((offset, length as usize)),
            _ if name.iter().all(|letter| letter.is_ascii_alphanumeric() || *letter == b' ') => {}
            _ => return None,
        }
        file.seek_relative(skipped as i64).ok()?;
        offset += skipped;
    }
    let (header, format) = (header?, format?);
    let number = |fields: &[u8], at: usize| u32::from_le_bytes(std::array::from_fn(|byte| fields[at + byte]));
    let interval_s = f64::from(number(&header, TIME_SCALE_AT)) / f64::from(number(&header, RATE_AT));
    let is_whole = header.starts_with(b"vids") && chunks.len() == number(&header, FRAME_COUNT_AT) as usize;
    let size = (number(&format, WIDTH_AT) as usize, number(&format, HEIGHT_AT) as usize);
    (is_whole && interval_s.is_normal()).then_some(Listing { size, interval_s, chunks })
}

fn read<const N: usize>(file: &mut BufReader<File>) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn peek<const N: usize>(file: &mut BufReader<File>) -> Option<[u8; N]> {
    read(file).filter(|_| file.seek_relative(-(N as i64)).is_ok())
}
