//! Folders, zip and tar: named image files, taken in natural order. Nothing is ever unpacked to disk.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use super::clip::Frames;
use super::format::Format;
use super::{ClipFrame, Limits, Picture, RawShape, corrupt};
use crate::Result;
use crate::error::fail;

/// A file so named must be an image. Skipping a damaged one as litter would shift the time of every later frame.
const IMAGE_EXTENSIONS: [&str; 15] =
    ["png", "bmp", "jpg", "jpeg", "tif", "tiff", "pgm", "ppm", "pnm", "jp2", "j2k", "iso", "raw", "gif", "webp"];

/// The start of a file that holds the dimensions of a BMP, or of a PGM with no comment.
const OUTLINE_BYTES: usize = 32;

/// A file in a folder or archive, and the `place` from which its source can read it.
struct Entry<P> {
    name: String,
    bytes: u64,
    place: P,
}

pub(super) fn folder(path: &Path, raw: Option<RawShape>, limits: Limits) -> Result<Frames> {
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
    let mut frames = frames(entries, raw, limits, |entry, _| Ok(std::fs::read(&entry.place)?))?;
    // A folder's digest is made from its files', so even the late ones are read.
    Ok(Box::new(move |_| frames(false)))
}

pub(super) fn zip(file: File, raw: Option<RawShape>, limits: Limits) -> Result<Frames> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(corrupt("zip"))?;
    limits.check_entries(archive.len())?;
    let mut entries = Vec::new();
    for place in 0..archive.len() {
        let item = archive.by_index_raw(place).map_err(corrupt("zip"))?;
        if item.is_file() {
            entries.push(Entry { name: item.name().map_err(corrupt("zip"))?.into_owned(), bytes: item.size(), place });
        }
    }
    frames(entries, raw, limits, move |entry, wanted| {
        read_entry(archive.by_index(entry.place).map_err(corrupt("zip"))?, entry.bytes, wanted, "zip")
    })
}

pub(super) fn tar(mut file: File, raw: Option<RawShape>, limits: Limits) -> Result<Frames> {
    let mut entries: Vec<Entry<u64>> = Vec::new();
    for (index, item) in tar::Archive::new(&file).entries_with_seek()?.enumerate() {
        limits.check_entries(index + 1)?;
        let item = item.map_err(corrupt("tar"))?;
        let name = String::from_utf8_lossy(&item.path_bytes()).into_owned();
        if item.header().entry_type().is_file() {
            entries.push(Entry { name, bytes: item.size(), place: item.raw_file_position() });
        } else if item.link_name_bytes().is_some() && has_image_name(&name) {
            fail!(UnsupportedFormat, "{name:?} is a link; archive the files themselves (tar -h --hard-dereference)");
        }
    }
    frames(entries, raw, limits, move |entry, wanted| {
        file.seek(SeekFrom::Start(entry.place))?;
        read_entry((&file).take(entry.bytes), entry.bytes, wanted, "tar")
    })
}

/// Reads the first `wanted` of an entry's `stated` bytes. A whole entry is read one byte further, so that one that
/// understates its size is caught without inflating it.
fn read_entry(entry: impl Read, stated: u64, wanted: u64, format: &'static str) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(wanted as usize + 1);
    entry.take(wanted + u64::from(wanted == stated)).read_to_end(&mut bytes).map_err(corrupt(format))?;
    if bytes.len() as u64 != wanted {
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

/// The images among `entries`. `read` gives an entry's first so many bytes.
fn frames<P: Send + 'static>(
    entries: Vec<Entry<P>>,
    raw: Option<RawShape>,
    limits: Limits,
    mut read: impl FnMut(&Entry<P>, u64) -> Result<Vec<u8>> + Send + 'static,
) -> Result<Frames> {
    let mut entries = in_order(entries, &limits)?.into_iter();
    let (mut first_folder, mut last): (Option<String>, Option<Outline>) = (None, None);
    let mut open = move |entry: &Entry<P>, is_late: bool| {
        let picture = match last.as_ref().filter(|last| is_late && last.bytes == entry.bytes) {
            Some(last) if read(entry, last.head.len() as u64)? == last.head => Picture::unread(last.size),
            _ => {
                let bytes = read(entry, entry.bytes)?;
                let is_image =
                    Format::of(&bytes).is_some_and(Format::is_image) || raw.is_some_and(|raw| raw.fits(bytes.len()));
                if !is_image && !has_image_name(&entry.name) {
                    return Ok(None);
                }
                let head = bytes[..bytes.len().min(OUTLINE_BYTES)].to_vec();
                let picture = Picture::open(bytes, raw, &limits)?;
                last = Some(Outline { bytes: entry.bytes, head, size: picture.size() });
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
    Ok(Box::new(move |is_late| {
        let frame =
            |entry| open(&entry, is_late).map_err(|error| error.about(format_args!("{:?}", entry.name))).transpose();
        entries.find_map(frame).transpose()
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
        fits.map_err(|error| error.about(format_args!("{:?}", entry.name)))?;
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
