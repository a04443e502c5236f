//! An archive's file, as several threads read it at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

/// Each clone has its own position. Together they may read only so much until the ration is lifted, since the zip and
/// tar libraries hold whatever an archive's listing says before its entries can be counted.
#[derive(Clone)]
pub(super) struct SharedFile {
    file: Arc<Mutex<File>>,
    ration: Arc<AtomicUsize>,
    length: u64,
    at: u64,
}

impl SharedFile {
    pub(super) fn new(file: File, ration: usize) -> io::Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file: Arc::new(file.into()), ration: Arc::new(ration.into()), at: 0 })
    }

    pub(super) fn lift_ration(&self) {
        self.ration.store(usize::MAX, Relaxed);
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.at))?;
        let count = file.read(buffer)?;
        self.at += count as u64;
        match self.ration.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(count)) {
            Ok(_) => Ok(count),
            Err(_) => Err(io::Error::other("no list of its files was found within the limit (--max-entries)")),
        }
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(step) => self.at.checked_add_signed(step),
            SeekFrom::End(step) => self.length.checked_add_signed(step),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}
