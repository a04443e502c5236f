//! What the requests of one key must take in turn, so that a key with many requests cannot crowd out another.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;

use super::{Caller, lock};

/// One key has at most this many database calls under way, so that another key's never queues behind more.
const DATABASE_CALLS_A_KEY: usize = 16;

/// A key has an upload turn for each worker and this many more, so that frames are ready while one waits for its socket.
const SPARE_UPLOAD_TURNS: usize = 1;

/// The semaphores of every key that has called.
#[derive(Default)]
pub(super) struct KeyLimits(Mutex<HashMap<Arc<str>, Arc<KeySemaphores>>>);

/// The semaphores of one key.
pub(super) struct KeySemaphores {
    /// One permit for each database call that may be under way.
    pub(super) database: Semaphore,
    /// One permit, which its large uploads pass round while other keys are calling.
    pub(super) uploads: Semaphore,
    /// One permit for each of its fast uploads that is being read.
    pub(super) upload_turns: Arc<Semaphore>,
}

impl KeyLimits {
    pub(super) fn of(&self, caller: &Caller, workers: usize) -> Arc<KeySemaphores> {
        let new = || {
            Arc::new(KeySemaphores {
                database: Semaphore::new(DATABASE_CALLS_A_KEY),
                uploads: Semaphore::new(1),
                upload_turns: Arc::new(Semaphore::new(workers + SPARE_UPLOAD_TURNS)),
            })
        };
        lock(&self.0).entry(caller.id.clone()).or_insert_with(new).clone()
    }
}
