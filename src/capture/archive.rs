//! Lists and reads the files of a folder, a zip or a tar. Nothing is ever unpacked to disk.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::entries::{Entry, frames};
use super::shared_file::{ListingCost, SharedFile};
use super::source::Source;
use super::{Budget, Limits, RawShape, corrupt, names};
use crate::Result;
use crate::error::fail;

/// The memory that a byte of a listing becomes. A zip's smallest entry of 46 bytes is held in about 400, and a tar's
/// long name is held twice, at three bytes a letter if it is not UTF-8.
const ZIP_LISTING_GROWTH: usize = 10;
const TAR_LISTING_GROWTH: usize = 7;

pub(super) fn folder(path: &Path, raw: Option<RawShape>, limits: Limits, budget: Arc<dyn Budget>) -> Result<Source> {
    let mut entries = Vec::new();
    for (index, item) in path.read_dir()?.enumerate() {
        limits.check_entries(index + 1)?;
        let item = item?;
        if let Ok(facts) = item.path().metadata()
            && facts.is_file()
        {
            entries.push(Entry::new(&item.file_name().to_string_lossy(), facts.len(), item.path()));
        }
    }
    let read = |entry: &Entry<PathBuf>, wanted| read_entry(File::open(&entry.place)?, entry.bytes, wanted, "file");
    let mut frames = frames(entries, raw, limits, budget, read)?;
    // A folder's digest is made from its files', so even the late ones are read.
    Ok(Box::new(move |is_late| {
        frames(is_late)?.map(|frame| if is_late { frame.unpacked() } else { Ok(frame) }).transpose()
    }))
}

pub(super) fn zip(file: File, raw: Option<RawShape>, limits: Limits, budget: Arc<dyn Budget>) -> Result<Source> {
    let cost = ListingCost { most_bytes: most_zip_listing_bytes(&limits), growth: ZIP_LISTING_GROWTH };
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
            entries.push(Entry::new(&item.name().map_err(corrupt("zip"))?, item.size(), place));
        }
    }
    frames(entries, raw, limits, budget, move |entry, wanted| {
        read_entry(archive.clone().by_index(entry.place).map_err(corrupt("zip"))?, entry.bytes, wanted, "zip")
    })
}

pub(super) fn tar(file: File, raw: Option<RawShape>, limits: Limits, budget: Arc<dyn Budget>) -> Result<Source> {
    let cost = ListingCost { most_bytes: most_tar_listing_bytes(&limits), growth: TAR_LISTING_GROWTH };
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
        if check_tar_entry(item.header().entry_type(), &name)? {
            entries.push(Entry::new(&name, item.size(), item.raw_file_position()));
        }
    }
    Ok(entries)
}

/// Whether a tar's entry is a plain file. A frame that is anything else would be missed, and so is refused.
pub(super) fn check_tar_entry(kind: tar::EntryType, name: &str) -> Result<bool> {
    if !(kind.is_file() || kind.is_dir()) && names::is_image(name) {
        fail!(UnsupportedFormat, "{name:?} is a link or is sparse; archive plain files (tar -h --hard-dereference)");
    }
    Ok(kind.is_file())
}

/// How much of a zip may be read to list it: room for a long name for each entry, and for the comment at its end.
fn most_zip_listing_bytes(limits: &Limits) -> usize {
    limits.max_entries.saturating_mul(512).saturating_add(1 << 20)
}

/// The same for a tar, whose headers are four times as large.
pub(super) fn most_tar_listing_bytes(limits: &Limits) -> usize {
    most_zip_listing_bytes(limits).saturating_mul(4)
}

/// Reads the first `wanted` of an entry's `stated` bytes. A whole entry is read one byte further, so that one that
/// understates its size is caught without inflating it.
fn read_entry(mut entry: impl Read, stated: u64, wanted: u64, format: &'static str) -> Result<Bytes> {
    let mut bytes = vec![0; wanted as usize];
    entry.read_exact(&mut bytes).map_err(corrupt(format))?;
    if wanted == stated && entry.read(&mut [0]).map_err(corrupt(format))? > 0 {
        return Err(corrupt(format)(format!("the entry is not the {stated} bytes that it claims")));
    }
    Ok(bytes.into())
}
