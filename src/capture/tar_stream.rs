//! A tar on its way in, cut into its files as it arrives.
//!
//! Frames are judged in the order of their names, and a tar may hold them in any order. So its files are held until
//! its end, unless it starts with frame 0 or 1 and goes on in order. The frames of such a tar are given out as they
//! come.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;

use super::archive::{check_tar_entry, most_tar_listing_bytes};
use super::entries::{self, Entry, check_distinct, check_name, check_same_folder};
use super::format::Format;
use super::names::{self, Numbered};
use super::source::Source;
use super::{Budget, ClipFrame, Limits, Picture, RawShape, corrupt};
use crate::Result;
use crate::error::fail;

/// A tar is made of blocks of this size, and a header is one of them.
const BLOCK_BYTES: usize = 512;
/// With this many frames in order from its start, a tar was sorted. Chance does that once in 40,000 times or less.
const PROOF_OF_ORDER: u64 = 8;
/// What holding a file costs besides its name and its content.
const ENTRY_BYTES: usize = 256;

/// What the next bytes are.
enum Part {
    Header,
    /// The body of this header, which is kept only if it is wanted.
    Body {
        header: Box<tar::Header>,
        bytes: u64,
        is_wanted: bool,
    },
    /// Whatever follows the block of zeros that ends the archive.
    End,
}

/// Whether the frames so far came in order.
enum Order {
    /// No frame has come.
    Unknown,
    /// Each has had the number after the one before. This is the name of the last, and how many there were.
    Consecutive { last: String, count: u64 },
    /// One came out of turn, or the caller wants them all held.
    Any,
}

pub(super) struct TarStream {
    limits: Limits,
    raw: Option<RawShape>,
    part: Part,
    /// The header or the body so far, and how many bytes of it are still to come, with its padding.
    pending: Vec<u8>,
    left: u64,
    /// The next file's name, where one too long for its header came before it.
    long_name: Option<String>,
    entry_count: usize,
    listing_bytes: usize,
    order: Order,
    frames: VecDeque<Entry<Bytes>>,
    /// Files that may yet turn out to be raw frames.
    others: Vec<Entry<Bytes>>,
    held_bytes: usize,
    /// The name of the last frame that was given out.
    released: Option<String>,
}

impl TarStream {
    /// `raw` is the shape of raw frames, if it is known yet. Unless it `may_stream`, every frame is held.
    pub(super) fn new(raw: Option<RawShape>, may_stream: bool, limits: Limits) -> Self {
        Self {
            limits,
            raw,
            part: Part::Header,
            pending: Vec::new(),
            left: BLOCK_BYTES as u64,
            long_name: None,
            entry_count: 0,
            listing_bytes: 0,
            order: if may_stream { Order::Unknown } else { Order::Any },
            frames: VecDeque::new(),
            others: Vec::new(),
            held_bytes: 0,
            released: None,
        }
    }

    /// The memory that it holds.
    pub(super) fn footprint(&self) -> usize {
        self.held_bytes + self.pending.capacity()
    }

    /// Takes bytes from the front of `input` until a frame can be given out, or they run out.
    pub(super) fn read(&mut self, input: &mut &[u8]) -> Result<Option<ClipFrame>> {
        loop {
            if let Order::Consecutive { count: PROOF_OF_ORDER.., .. } = self.order
                && let Some(entry) = self.frames.pop_front()
            {
                return self.release(entry).map(Some);
            }
            let wanted = match self.part {
                Part::Header => BLOCK_BYTES,
                Part::Body { bytes, is_wanted: true, .. } => bytes as usize,
                Part::Body { .. } => 0,
                Part::End => {
                    *input = &[];
                    return Ok(None);
                }
            };
            let piece;
            (piece, *input) = input.split_at(self.left.min(input.len() as u64) as usize);
            self.pending.extend_from_slice(&piece[..piece.len().min(wanted - self.pending.len())]);
            self.left -= piece.len() as u64;
            if self.left > 0 {
                return Ok(None);
            }
            let content = std::mem::take(&mut self.pending);
            match std::mem::replace(&mut self.part, Part::Header) {
                Part::Body { header, bytes, .. } => self.end_body(&header, bytes, content)?,
                _ => self.end_header(&content)?,
            }
        }
    }

    fn end_header(&mut self, block: &[u8]) -> Result<()> {
        if block.iter().all(|&byte| byte == 0) {
            self.part = Part::End;
            return Ok(());
        }
        let mut header = Box::new(tar::Header::from_byte_slice(block).clone());
        let stated_checksum = header.cksum().ok();
        header.set_cksum();
        if header.cksum().ok() != stated_checksum {
            return Err(corrupt("tar")("a header does not match its checksum"));
        }
        let (bytes, kind) = (header.entry_size().map_err(corrupt("tar"))?, header.entry_type());
        self.limits.check_bytes(bytes as usize)?;
        let is_name = kind.is_gnu_longname() || kind.is_pax_local_extensions();
        self.listing_bytes += BLOCK_BYTES + if is_name { bytes as usize } else { 0 };
        if self.listing_bytes > most_tar_listing_bytes(&self.limits) {
            fail!(CorruptInput, "no list of the archive's files was found within the limit (--max-entries)");
        }
        let is_wanted = is_name || (kind.is_file() && self.limits.check_frame_bytes(bytes as usize).is_ok());
        self.pending.reserve_exact(if is_wanted { bytes as usize } else { 0 });
        (self.part, self.left) = (Part::Body { header, bytes, is_wanted }, bytes.next_multiple_of(BLOCK_BYTES as u64));
        Ok(())
    }

    fn end_body(&mut self, header: &tar::Header, bytes: u64, content: Vec<u8>) -> Result<()> {
        self.left = BLOCK_BYTES as u64;
        let (kind, text) = (header.entry_type(), |name: &[u8]| String::from_utf8_lossy(name).into_owned());
        if kind.is_gnu_longname() {
            self.long_name = Some(text(content.trim_suffix(&[0])));
        } else if kind.is_pax_local_extensions() {
            let path = tar::PaxExtensions::new(&content).flatten().find(|field| field.key_bytes() == b"path");
            self.long_name = path.map(|path| text(path.value_bytes()));
        } else if !kind.is_gnu_longlink() {
            self.entry_count += 1;
            self.limits.check_entries(self.entry_count)?;
            let name = self.long_name.take().unwrap_or_else(|| text(&header.path_bytes()));
            if check_tar_entry(kind, &name)? {
                self.hold(Entry::new(&name, bytes, content.into()))?;
            }
        }
        Ok(())
    }

    fn hold(&mut self, entry: Entry<Bytes>) -> Result<()> {
        check_name(&entry.name)?;
        if names::is_hidden(&entry.name) {
            return Ok(());
        }
        self.held_bytes += cost(&entry);
        if !entry.is_frame(&entry.place, self.raw) {
            self.others.push(entry);
            return Ok(());
        }
        if let Some(released) = &self.released {
            check_same_folder(names::folder(&entry.name), names::folder(released))?;
            check_distinct(&entry.name, released)?;
            if names::compare(&entry.name, released).is_lt() {
                fail!(
                    CorruptInput,
                    "the tar starts in order, but {:?} comes after {released:?}; pack it with --sort=name",
                    entry.name
                );
            }
        }
        let can_be_opened =
            Format::of(&entry.place).is_some() || self.raw.is_some_and(|raw| raw.fits(entry.place.len()));
        let count = match (&self.order, numbered(&entry.name).filter(|_| can_be_opened)) {
            (Order::Unknown, Some((_, 0 | 1))) => Some(1),
            (Order::Consecutive { last, count }, Some((pattern, number))) => {
                (numbered(last) == Some((pattern, number.wrapping_sub(1)))).then_some(count + 1)
            }
            _ => None,
        };
        self.order = count.map_or(Order::Any, |count| Order::Consecutive { last: entry.name.clone(), count });
        self.frames.push_back(entry);
        Ok(())
    }

    fn release(&mut self, entry: Entry<Bytes>) -> Result<ClipFrame> {
        self.held_bytes -= cost(&entry);
        let picture = Picture::open(entry.place.clone(), self.raw, &self.limits).map_err(|error| entry.blame(error))?;
        self.released = Some(entry.name);
        Ok(ClipFrame { picture, time_s: None })
    }

    /// The frames that were not given out.
    pub(super) fn finish(self, raw: Option<RawShape>, limits: Limits, budget: Arc<dyn Budget>) -> Result<Source> {
        if !(matches!(self.part, Part::End | Part::Header) && self.pending.is_empty()) {
            return Err(corrupt("tar")("it ends inside a file"));
        }
        let others = self.others.into_iter().filter(|_| self.released.is_none());
        let read = |entry: &Entry<Bytes>, wanted: u64| Ok(entry.place.slice(..wanted as usize));
        entries::frames(self.frames.into_iter().chain(others).collect(), raw, limits, budget, read)
    }
}

/// What surrounds the whole number in `name`, and that number.
fn numbered(name: &str) -> Option<((&str, &str), u64)> {
    Numbered::of(name).and_then(|name| Some((name.pattern, name.number.parse().ok()?)))
}

fn cost(entry: &Entry<Bytes>) -> usize {
    ENTRY_BYTES + entry.name.len() + entry.place.len()
}
