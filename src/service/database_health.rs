//! Whether the database can record verdicts.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::fail;
use crate::{Code, Result};

/// Whether a verdict could be committed.
#[derive(Default)]
pub(super) struct DatabaseHealth {
    is_down: AtomicBool,
    /// Whether any request's write has succeeded, and whether any has failed, since the last check.
    has_succeeded: AtomicBool,
    has_failed: AtomicBool,
}

impl DatabaseHealth {
    pub(super) fn check(&self) -> Result<()> {
        if self.is_down.load(Relaxed) {
            fail!(Unavailable, "the database is unavailable, so no verdict could be recorded; retry shortly");
        }
        Ok(())
    }

    pub(super) fn note_write<T>(&self, outcome: &Result<T>) {
        match outcome {
            Ok(_) => self.has_succeeded.store(true, Relaxed),
            Err(error) if error.code == Code::Unavailable => self.has_failed.store(true, Relaxed),
            Err(_) => {}
        }
    }

    /// Whether requests have shown since the last check that writing works, so that no trial is needed.
    pub(super) fn is_proven(&self) -> bool {
        let (has_succeeded, has_failed) =
            (self.has_succeeded.swap(false, Relaxed), self.has_failed.swap(false, Relaxed));
        has_succeeded && !has_failed && !self.is_down.load(Relaxed)
    }

    pub(super) fn set_up(&self, is_up: bool) {
        if self.is_down.swap(!is_up, Relaxed) == is_up {
            tracing::warn!(is_up, "the database's state changed");
        }
    }
}
