//! An archive's file, as several threads read it at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Budget, Reservation};
use crate::{Code, Error, Result};

/// Memory for a listing is reserved for this many of its bytes at a time.
const STEP_BYTES: usize = 64 << 10;

/// What listing an archive may cost. The zip and tar libraries hold whatever a listing says before its entries can be
/// counted, so the bytes that they read are counted instead.
pub(super) struct ListingCost {
    /// The most that may be read.
    pub(super) most_bytes: usize,
    /// The most memory that one byte of it becomes.
    pub(super) growth: usize,
}

/// Each clone has its own position.
#[derive(Clone)]
pub(super) struct SharedFile {
    shared: Arc<Mutex<Shared>>,
    length: u64,
    at: u64,
}

struct Shared {
    file: File,
    phase: Phase,
    budget: Arc<dyn Budget>,
    /// One for each step of the listing, which is kept for as long as the archive is open.
    reservations: Vec<Box<dyn Reservation>>,
}

enum Phase {
    /// Reads count towards the listing, which has had this many bytes.
    Listing(ListingCost, usize),
    /// The listing cost too much, and every read fails.
    Refused(Error),
    /// Reads are of entries, whose sizes were checked.
    Unpacking,
}

impl SharedFile {
    pub(super) fn new(file: File, cost: ListingCost, budget: Arc<dyn Budget>) -> io::Result<Self> {
        let length = file.metadata()?.len();
        let shared = Shared { file, phase: Phase::Listing(cost, 0), budget, reservations: Vec::new() };
        Ok(Self { shared: Arc::new(shared.into()), length, at: 0 })
    }

    /// Passes on the `listing` that a library made, unless it was stopped for its cost.
    pub(super) fn end_listing<T>(&self, listing: Result<T>) -> Result<T> {
        match std::mem::replace(&mut self.lock().phase, Phase::Unpacking) {
            Phase::Refused(error) => Err(error),
            _ => listing,
        }
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shared {
    fn count(&mut self, bytes: usize) -> Result<()> {
        match &mut self.phase {
            Phase::Unpacking => Ok(()),
            Phase::Refused(error) => Err(error.clone()),
            Phase::Listing(cost, read) => {
                *read += bytes;
                if *read > cost.most_bytes {
                    let problem = "no list of the archive's files was found within the limit (--max-entries)";
                    return Err(Error::new(Code::CorruptInput, problem));
                }
                while self.reservations.len() * STEP_BYTES < *read {
                    self.reservations.push(self.budget.reserve(STEP_BYTES * cost.growth)?);
                }
                Ok(())
            }
        }
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut shared = self.lock();
        shared.file.seek(SeekFrom::Start(self.at))?;
        let count = shared.file.read(buffer)?;
        if let Err(error) = shared.count(count) {
            shared.phase = Phase::Refused(error.clone());
            return Err(io::Error::other(error));
        }
        drop(shared);
        self.at += count as u64;
        Ok(count)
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
