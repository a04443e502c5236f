//! Locking that survives a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing under these locks is left half done by a panic, so one fails only its own request.
pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
