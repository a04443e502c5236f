//! Folders, zip and tar: named image files, taken in natural order. Nothing is ever unpacked to disk.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::clip::Frames;
use super::format::Format;
use super::shared_file::{ListingCost, SharedFile};
use super::{Budget, ClipFrame, Limits, Picture, RawShape, corrupt};
use crate::error::fail;
use crate::{Error, Result};

/// A file so named must be an image. Skipping a damaged one as litter would shift the time of every later frame.
const IMAGE_EXTENSIONS: [&str; 15] =
    ["png", "bmp", "jpg", "jpeg", "tif", "tiff", "pgm", "ppm", "pnm", "jp2", "j2k", "iso", "raw", "gif", "webp"];

/// The start of a file that holds the dimensions of a BMP or a PNG, or of a PGM with no comment.
const OUTLINE_BYTES: usize = 32;

/// The memory that a byte of a listing becomes. A zip's smallest entry of 46 bytes is held in about 400, and a tar's
/// long name is held twice, at three bytes a letter if it is not UTF-8.
const ZIP_LISTING_GROWTH: usize = 10;
const TAR_LISTING_GROWTH: usize = 7;

/// A file in a folder or archive, and the `place` from which its source can read it.
struct Entry<P> {
    name: String,
    bytes: u64,
    place: P,
}

impl<P> Entry<P> {
    fn blame(&self, error: Error) -> Error {
        error.about(format_args!("{:?}", self.name))
    }
}

pub(super) fn folder(path: &Path, raw: Option<RawShape>, limits: Limits, budget: Arc<dyn Budget>) -> Result<Frames> {
    let mut entries = Vec::new();
    for (index, item) in path.read_dir()?.enumerate() {
        limits.check_entries(index + 1)?;
        let item = item?;
        if let Ok(facts) = item.path().metadata()
            && facts.is_file()
        {
            let name = item.file_name().to_string_lossy().into_owned();
            entries.push(Entry { name, bytes: facts.len(), place: item.path() });
        }
    }
    let read = |entry: &Entry<PathBuf>, wanted| read_entry(File::open(&entry.place)?, entry.bytes, wanted, "file");
    let mut frames = frames(entries, raw, limits, budget, read)?;
    // A folder's digest is made from its files', so even the late ones are read.
    Ok(Box::new(move |is_late| {
        frames(is_late)?.map(|frame| if is_late { frame.unpacked() } else { Ok(frame) }).transpose()
    }))
}

pub(super) fn zip(file: File, raw: Option<RawShape>, limits: Limits, budget: Arc<dyn Budget>) -> Result<Frames> {
    let cost = ListingCost { most_bytes: listing_bytes(&limits), growth: ZIP_LISTING_GROWTH };
    let file = SharedFile::new(file, cost, budget.clone())?;
    let mut archive = file.end_listing(zip::ZipArchive::new(file.clone()).map_err(corrupt("zip")))?;
    limits.check_entries(archive.len())?;
    if archive.has_duplicate_names() {
        fail!(CorruptInput, "the zip holds two files of one name, so the order of its frames is unknown");
    }
    let mut entries = Vec::new();
    for place in 0..archive.len() {
        let item = archive.by_index_raw(place).map_err(corrupt("zip"))?;
        if item.is_file() {
            entries.push(Entry { name: item.name().map_err(corrupt("zip"))?.into_owned(), bytes: item.size(), place });
        }
    }
    frames(entries, raw, limits, budget, move |entry, wanted| {
        read_entry(archive.clone().by_index(entry.place).map_err(corrupt("zip"))?, entry.bytes, wanted, "zip")
    })
}

pub(super) fn tar(file: File, raw: Option<RawShape>, limits: Limits, budget: Arc<dyn Budget>) -> Result<Frames> {
    let cost = ListingCost { most_bytes: listing_bytes(&limits).saturating_mul(4), growth: TAR_LISTING_GROWTH };
    let file = SharedFile::new(file, cost, budget.clone())?;
    let entries = file.end_listing(list_tar(file.clone(), &limits))?;
    frames(entries, raw, limits, budget, move |entry, wanted| {
        let mut file = file.clone();
        file.seek(SeekFrom::Start(entry.place))?;
        read_entry(file.take(entry.bytes), entry.bytes, wanted, "tar")
    })
}

/// The files in a tar, each with its offset.
fn list_tar(file: SharedFile, limits: &Limits) -> Result<Vec<Entry<u64>>> {
    let mut entries = Vec::new();
    for (index, item) in tar::Archive::new(file).entries_with_seek()?.enumerate() {
        limits.check_entries(index + 1)?;
        let item = item.map_err(corrupt("tar"))?;
        let name = String::from_utf8_lossy(&item.path_bytes()).into_owned();
        if item.header().entry_type().is_file() {
            entries.push(Entry { name, bytes: item.size(), place: item.raw_file_position() });
        } else if !item.header().entry_type().is_dir() && has_image_name(&name) {
            fail!(
                UnsupportedFormat,
                "{name:?} is a link or is sparse; archive plain files (tar -h --hard-dereference)"
            );
        }
    }
    Ok(entries)
}

/// How much of a zip may be read to list it. A tar's headers are four times as large.
fn listing_bytes(limits: &Limits) -> usize {
    limits.max_entries.saturating_mul(512).saturating_add(1 << 20)
}

/// Reads the first `wanted` of an entry's `stated` bytes. A whole entry is read one byte further, so that one that
/// understates its size is caught without inflating it.
fn read_entry(mut entry: impl Read, stated: u64, wanted: u64, format: &'static str) -> Result<Vec<u8>> {
    let mut bytes = vec![0; wanted as usize];
    entry.read_exact(&mut bytes).map_err(corrupt(format))?;
    if wanted == stated && entry.read(&mut [0]).map_err(corrupt(format))? > 0 {
        return Err(corrupt(format)(format!("the entry is not the {stated} bytes that it claims")));
    }
    Ok(bytes)
}

/// What shows that an entry is an image of the same size as the one before, without unpacking it.
struct Outline {
    bytes: u64,
    head: Vec<u8>,
    size: (usize, usize),
}

/// The images among `entries`. `read` gives an entry's first so many bytes. Those that look like the one before are
/// left packed, for whichever thread decodes them, if any does.
fn frames<P: Send + Sync + 'static>(
    entries: Vec<Entry<P>>,
    raw: Option<RawShape>,
    limits: Limits,
    budget: Arc<dyn Budget>,
    read: impl Fn(&Entry<P>, u64) -> Result<Vec<u8>> + Send + Sync + 'static,
) -> Result<Frames> {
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
                let bytes = read(entry, entry.bytes)?;
                let is_raw = raw.is_some_and(|raw| raw.fits(bytes.len()));
                if !(is_raw || Format::of(&bytes).is_some_and(Format::is_image) || has_image_name(&entry.name)) {
                    return Ok(None);
                }
                let mut head = bytes[..bytes.len().min(OUTLINE_BYTES)].to_vec();
                let picture = Picture::open(bytes, raw, &limits)?;
                let size @ (width, height) = picture.size();
                // A PGM's header is shorter, and raw pixels have none.
                head.truncate(entry.bytes as usize % (width * height));
                last = Some(Outline { bytes: entry.bytes, head, size });
                picture
            }
        };
        let folder = entry.name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let first = first_folder.get_or_insert_with(|| folder.to_owned());
        if first != folder {
            fail!(CorruptInput, "the images lie in several folders ({first:?} and {folder:?}); send one sequence");
        }
        Ok(Some(ClipFrame { picture, time_s: None }))
    };
    Ok(Box::new(move |_| {
        entries.find_map(|entry| open(&entry).map_err(|error| entry.blame(error)).transpose()).transpose()
    }))
}

/// Drops the litter that operating systems add, checks names and sizes, and sorts `2.png` before `10.png`.
fn in_order<P>(entries: Vec<Entry<P>>, limits: &Limits) -> Result<Vec<Entry<P>>> {
    let mut kept = Vec::new();
    let mut total = 0usize;
    for mut entry in entries {
        entry.name = entry.name.replace('\\', "/");
        if entry.name.split('/').any(|part| part == "..") {
            fail!(CorruptInput, "the name {:?} leads out of the archive", entry.name);
        }
        let is_hidden = entry.name.split('/').any(|part| part == "__MACOSX" || (part.starts_with('.') && part != "."));
        let fits = limits.check_frame_bytes(entry.bytes as usize);
        if is_hidden || (fits.is_err() && !has_image_name(&entry.name)) {
            continue;
        }
        fits.map_err(|error| entry.blame(error))?;
        total += entry.bytes as usize;
        kept.push(entry);
    }
    limits.check_bytes(total)?;
    kept.sort_by(|a, b| natord::compare_ignore_case(&a.name, &b.name).then_with(|| a.name.cmp(&b.name)));
    Ok(kept)
}

fn has_image_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| IMAGE_EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known)))
}
