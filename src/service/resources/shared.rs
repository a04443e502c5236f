//! The resources that all requests share.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::usage::{Amounts, Entry, RequestState, Resource, Usage};
use crate::service::lock;

/// Keys count as contending for this long after a request of one has followed another's.
const CONTENTION_SPAN: Duration = Duration::from_secs(5);

/// The places for requests, the memory budget and the slots for ffmpeg.
pub(in crate::service) struct SharedResources {
    pub(super) usage: Mutex<Usage>,
    /// Wakes the requests that are waiting, whenever something is released.
    pub(super) released: Notify,
}

impl SharedResources {
    pub(in crate::service) fn new(capacity: Amounts) -> Arc<Self> {
        let usage = Usage {
            capacity,
            used: Amounts::default(),
            entries: BTreeMap::new(),
            next_number: 0,
            claims: BTreeMap::new(),
            peak_memory: 0,
            last_caller: None,
            contended_until: Instant::now(),
        };
        Arc::new(Self { usage: usage.into(), released: Notify::new() })
    }

    /// Registers a request that holds nothing yet, and gives its number. `shed` is cancelled if it must give way.
    pub(super) fn register(&self, caller: Arc<str>, shed: CancellationToken) -> u64 {
        let mut usage = lock(&self.usage);
        let number = usage.next_number;
        usage.next_number += 1;
        if usage.last_caller.replace(caller.clone()).is_some_and(|last| last != caller) {
            usage.contended_until = Instant::now() + CONTENTION_SPAN;
        }
        let held = Amounts::default();
        let entry = Entry { caller, held, scratch: 0, is_busy: false, state: RequestState::Running, shed };
        usage.entries.insert(number, entry);
        number
    }

    /// Whether more than one key is calling.
    pub(in crate::service) fn is_contended(&self) -> bool {
        Instant::now() < lock(&self.usage).contended_until
    }

    pub(in crate::service) fn used(&self, resource: Resource) -> usize {
        lock(&self.usage).used[resource as usize]
    }

    pub(in crate::service) fn take_peak_memory(&self) -> usize {
        let mut usage = lock(&self.usage);
        let now = usage.used[Resource::Memory as usize];
        std::mem::replace(&mut usage.peak_memory, now)
    }

    pub(in crate::service) fn busy_requests(&self) -> usize {
        lock(&self.usage).entries.values().filter(|entry| entry.is_busy).count()
    }

    /// Whether `most` requests are busy, and `caller` has its share of them.
    pub(in crate::service) fn is_queue_full(&self, caller: &str, most: usize) -> bool {
        let usage = lock(&self.usage);
        let mut busy = HashMap::from([(caller, 0)]);
        for entry in usage.entries.values().filter(|entry| entry.is_busy) {
            *busy.entry(&entry.caller).or_default() += 1;
        }
        busy.values().sum::<usize>() >= most && busy[caller] * busy.len() >= most
    }
}
