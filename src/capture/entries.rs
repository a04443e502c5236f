//! From the files of a folder or an archive to its frames, in order and without the litter.

use std::sync::Arc;

use bytes::Bytes;

use super::format::{Format, WORKBOOK, found_instead};
use super::source::{CLIP_FORMATS, Source};
use super::{Budget, ClipFrame, Limits, Picture, RawShape, misorder, names};
use crate::error::fail;
use crate::{Error, Result};

/// The start of a file that holds the dimensions of a BMP or a PNG, or of a PGM with no comment.
const OUTLINE_BYTES: usize = 32;
/// A zip that holds one of these is a workbook of Excel or of OpenDocument.
const WORKBOOK_PARTS: [&str; 3] = ["xl/workbook.xml", "xl/workbook.bin", "content.xml"];

/// A file in a folder or archive, and the `place` from which its source can read it.
pub(super) struct Entry<P> {
    pub(super) name: String,
    pub(super) bytes: u64,
    pub(super) place: P,
    /// When it was taken, where its name says.
    time_s: Option<f64>,
}

impl<P> Entry<P> {
    pub(super) fn new(name: &str, bytes: u64, place: P) -> Self {
        Self { name: name.replace('\\', "/"), bytes, place, time_s: None }
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.about(format_args!("{:?}", self.name))
    }

    /// Whether it is a frame, given all its `content`.
    pub(super) fn is_frame(&self, content: &[u8], raw: Option<RawShape>) -> bool {
        let is_raw = raw.is_some_and(|raw| raw.fits(content.len()));
        is_raw || Format::of(content).is_some_and(Format::is_image) || names::is_image(&self.name)
    }
}

/// What shows that an entry is an image of the same size as the one before, without unpacking it.
struct Outline {
    bytes: u64,
    head: Bytes,
    size: (usize, usize),
}

/// The images among `entries`. `read` gives an entry's first so many bytes. Those that look like the one before are
/// left packed, for whichever thread decodes them, if any does.
pub(super) fn frames<P: Send + Sync + 'static>(
    entries: Vec<Entry<P>>,
    raw: Option<RawShape>,
    limits: Limits,
    budget: Arc<dyn Budget>,
    read: impl Fn(&Entry<P>, u64) -> Result<Bytes> + Send + Sync + 'static,
) -> Result<Source> {
    let (mut entries, read) = (in_order(entries, &limits)?.into_iter().map(Arc::new), Arc::new(read));
    let (mut first_folder, mut last): (Option<String>, Option<Outline>) = (None, None);
    let mut open = move |entry: &Arc<Entry<P>>| {
        let picture = match last.as_ref().filter(|last| last.bytes == entry.bytes) {
            Some(last) if read(entry, last.head.len() as u64)? == last.head => {
                let (entry, read) = (entry.clone(), read.clone());
                Picture::packed(last.size, entry.bytes as usize, move || {
                    let picture = read(&entry, entry.bytes).and_then(|bytes| Picture::open(bytes, raw, &limits));
                    picture.map_err(|error| entry.blame(error))
                })
            }
            _ => {
                let _memory = budget.reserve(entry.bytes as usize)?;
                let content = read(entry, entry.bytes)?;
                if !entry.is_frame(&content, raw) {
                    return Ok(None);
                }
                let picture = Picture::open(content.clone(), raw, &limits)?;
                let size @ (width, height) = picture.size();
                // A PGM's header is shorter, and raw pixels have none.
                let head = Bytes::copy_from_slice(&content[..OUTLINE_BYTES.min(content.len() % (width * height))]);
                last = Some(Outline { bytes: entry.bytes, head, size });
                picture
            }
        };
        let folder = names::folder(&entry.name);
        check_same_folder(folder, first_folder.get_or_insert_with(|| folder.to_owned()))?;
        Ok(Some(ClipFrame { picture, time_s: entry.time_s }))
    };
    Ok(Box::new(move |_| {
        entries.find_map(|entry| open(&entry).map_err(|error| entry.blame(error)).transpose()).transpose()
    }))
}

pub(super) fn check_same_folder(folder: &str, first: &str) -> Result<()> {
    if folder != first {
        fail!(CorruptInput, "the images lie in several folders ({first:?} and {folder:?}); send one sequence");
    }
    Ok(())
}

pub(super) fn check_distinct(name: &str, other: &str) -> Result<()> {
    if name == other && names::is_image(name) {
        fail!(CorruptInput, "the archive holds {name:?} twice, so the order of its frames is unknown");
    }
    Ok(())
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if name.split('/').any(|part| part == "..") {
        fail!(CorruptInput, "the name {name:?} leads out of the archive");
    }
    Ok(())
}

/// Drops the litter that operating systems add, checks names and sizes, and sorts.
fn in_order<P>(entries: Vec<Entry<P>>, limits: &Limits) -> Result<Vec<Entry<P>>> {
    let mut kept = Vec::new();
    let mut total = 0usize;
    for entry in entries {
        check_name(&entry.name)?;
        if WORKBOOK_PARTS.contains(&entry.name.as_str()) {
            return Err(found_instead(&format!("a trace as CSV or JSON, or {CLIP_FORMATS}"), WORKBOOK));
        }
        let fits = limits.check_frame_bytes(entry.bytes as usize);
        if names::is_hidden(&entry.name) || (fits.is_err() && !names::is_image(&entry.name)) {
            continue;
        }
        fits.map_err(|error| entry.blame(error))?;
        total += entry.bytes as usize;
        kept.push(entry);
    }
    limits.check_bytes(total)?;
    kept.sort_by(|one, other| names::compare(&one.name, &other.name));
    kept.array_windows().try_for_each(|[one, next]| check_distinct(&one.name, &next.name))?;
    by_decimals(kept)
}

/// Where the images among `entries` are named by decimals, those images alone, in the order of their numbers.
fn by_decimals<P>(entries: Vec<Entry<P>>) -> Result<Vec<Entry<P>>> {
    let images: Vec<&str> = entries.iter().map(|entry| &*entry.name).filter(|name| names::is_image(name)).collect();
    let Some(decimals) = names::decimals(&images) else { return misorder::check(&images, false).map(|()| entries) };
    let images = entries.into_iter().filter(|entry| names::is_image(&entry.name));
    let mut numbered: Vec<(f64, Entry<P>)> = decimals.into_iter().zip(images).collect();
    numbered.sort_by(|one, other| one.0.total_cmp(&other.0));
    misorder::check(&numbered.iter().map(|(_, entry)| &*entry.name).collect::<Vec<_>>(), true)?;
    let are_seconds = names::are_seconds(&numbered.iter().map(|(number, _)| *number).collect::<Vec<_>>());
    Ok(numbered.into_iter().map(|(number, entry)| Entry { time_s: are_seconds.then_some(number), ..entry }).collect())
}
