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
    frames(entries, raw, limits, |entry| Ok(std::fs::read(&entry.place)?))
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
    frames(entries, raw, limits, move |entry| {
        read_entry(archive.by_index(entry.place).map_err(corrupt("zip"))?, entry.bytes, "zip")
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
    frames(entries, raw, limits, move |entry| {
        file.seek(SeekFrom::Start(entry.place))?;
        read_entry((&file).take(entry.bytes), entry.bytes, "tar")
    })
}

/// Reads one byte past the stated length, so that an entry that understates its size is caught without inflating it.
fn read_entry(entry: impl Read, stated: u64, format: &'static str) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(stated as usize + 1);
    entry.take(stated + 1).read_to_end(&mut bytes).map_err(corrupt(format))?;
    if bytes.len() as u64 != stated {
        return Err(corrupt(format)(format!("the entry is not the {stated} bytes that it claims")));
    }
    Ok(bytes)
}

fn frames<P: Send + 'static>(
    entries: Vec<Entry<P>>,
    raw: Option<RawShape>,
    limits: Limits,
    mut read: impl FnMut(&Entry<P>) -> Result<Vec<u8>> + Send + 'static,
) -> Result<Frames> {
    let mut first_folder = None;
    Ok(Box::new(in_order(entries, &limits)?.into_iter().filter_map(move |entry| {
        let mut frame = || {
            let bytes = read(&entry)?;
            let is_image =
                Format::of(&bytes).is_some_and(Format::is_image) || raw.is_some_and(|raw| raw.fits(bytes.len()));
            if !is_image && !has_image_name(&entry.name) {
                return Ok(None);
            }
            let folder = entry.name.rsplit_once('/').map_or("", |(folder, _)| folder);
            let first = first_folder.get_or_insert_with(|| folder.to_owned());
            if first != folder {
                fail!(CorruptInput, "the images lie in several folders ({first:?} and {folder:?}); send one sequence");
            }
            Ok(Some(ClipFrame { picture: Picture::open(bytes, raw, &limits)?, time_s: None }))
        };
        frame().map_err(|error| error.about(format_args!("{:?}", entry.name))).transpose()
    })))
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
