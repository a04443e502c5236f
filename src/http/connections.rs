//! The open connections, and which of them gives way.
//!
//! A new connection is always accepted, since it may be a probe or hold a key. Room is made by closing the connection
//! that has shown no key and has been quiet longest. Keys share the other slots as they share requests.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use crate::Result;
use crate::service::{Caller, Role, lock, shed};

/// Slots beyond the cap, which no key can fill. New connections and the admin's have them.
const SPARE_SLOTS: usize = 128;
const ADMIN_SLOTS: usize = 16;
/// What all connections together may hold outside the memory budget: what was read from those that have shown no key,
/// and answers that their clients have not taken.
const MOST_BUFFERED_BYTES: usize = 96 << 20;
/// A connection that holds less is not worth closing for its memory.
const LIGHT_BYTES: usize = 48 << 10;
/// What an open request holds besides its answer: its headers and its task.
const REQUEST_BYTES: usize = 24 << 10;
/// Up to this many connections may keep asking for things with no key, and be answered at once.
const FEW_KEYLESS: u32 = 64;
/// Beyond that, each waits between its answers for this long times their number. Together they then take a small part
/// of one processor.
const PAUSE_PER_KEYLESS: Duration = Duration::from_micros(500);
/// A probe waits no longer than this, so that an orchestrator does not restart a service that is only crowded.
const LONGEST_PROBE_PAUSE: Duration = Duration::from_millis(80);
/// A connection counts as asking for this long after an answer.
const ACTIVITY_SPAN: Duration = Duration::from_secs(1);
/// Counting them visits every connection, so a count is used for this long.
const COUNT_LIFETIME: Duration = Duration::from_millis(100);

/// Every open connection.
pub(super) struct Connections {
    most_keyed: usize,
    /// The most that one connection can have read and not passed on.
    most_unread_bytes: usize,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    slots: HashMap<u64, Slot>,
    next_number: u64,
    buffered_bytes: usize,
    /// When those that ask with no key were last counted, and how many there were.
    keyless_count: Option<(Instant, u32)>,
}

/// What is known of one open connection.
struct Slot {
    /// The key that it last showed.
    owner: Option<Arc<str>>,
    /// When it was opened, or last began a request.
    active_at: Instant,
    /// When its last answer with no key was, or will be, let out.
    answered_at: Option<Instant>,
    open_requests: usize,
    /// Bytes that were read before it showed a key, and that may still be in its buffers.
    keyless_bytes: usize,
    unsent_bytes: usize,
    close: CancellationToken,
}

/// One connection's slot. Each of its requests has this among its extensions.
#[derive(Clone)]
pub(super) struct Connection(Arc<SlotGuard>);

/// Frees the slot when the last handle on its connection is dropped.
struct SlotGuard {
    all: Arc<Connections>,
    number: u64,
    has_shown_key: AtomicBool,
    close: CancellationToken,
}

impl Connections {
    pub(super) fn new(most_keyed: usize, most_unread_bytes: usize) -> Arc<Self> {
        Arc::new(Self { most_keyed, most_unread_bytes, table: Mutex::default() })
    }

    pub(super) fn accept(self: &Arc<Self>) -> Connection {
        let (mut table, close) = (lock(&self.table), CancellationToken::new());
        if table.slots.len() >= self.most_keyed.saturating_add(SPARE_SLOTS) {
            table.close_first(|slot| slot.owner.is_none().then_some(slot.active_at));
        }
        let number = table.next_number;
        table.next_number += 1;
        let slot = Slot {
            owner: None,
            active_at: Instant::now(),
            answered_at: None,
            open_requests: 0,
            keyless_bytes: 0,
            unsent_bytes: 0,
            close: close.clone(),
        };
        table.slots.insert(number, slot);
        Connection(Arc::new(SlotGuard { all: self.clone(), number, has_shown_key: AtomicBool::new(false), close }))
    }
}

impl Slot {
    fn buffered_bytes(&self) -> usize {
        self.keyless_bytes + self.unsent_bytes
    }
}

impl Table {
    /// Closes the connection that `rank` puts first, and says whether it ranked any.
    fn close_first<R: Ord>(&mut self, rank: impl Fn(&Slot) -> Option<R>) -> bool {
        let first = self.slots.iter().filter_map(|(&number, slot)| Some((rank(slot)?, number))).min();
        let Some(slot) = first.and_then(|(_, number)| self.remove(number)) else { return false };
        metrics::counter!("irislive_connections_closed_total").increment(1);
        slot.close.cancel();
        true
    }

    fn remove(&mut self, number: u64) -> Option<Slot> {
        self.slots.remove(&number).inspect(|slot| self.buffered_bytes -= slot.buffered_bytes())
    }

    /// Changes a slot that is still open, and closes heavy connections for as long as they hold too much together.
    fn change(&mut self, number: u64, change: impl FnOnce(&mut Slot)) {
        let Some(slot) = self.slots.get_mut(&number) else { return };
        self.buffered_bytes -= slot.buffered_bytes();
        change(slot);
        self.buffered_bytes += slot.buffered_bytes();
        let rank =
            |slot: &Slot| (slot.buffered_bytes() > LIGHT_BYTES).then_some((slot.owner.is_some(), slot.active_at));
        while self.buffered_bytes > MOST_BUFFERED_BYTES && self.close_first(rank) {}
    }

    /// How many connections have lately been answered with no key.
    fn busy_keyless(&mut self, now: Instant) -> u32 {
        if let Some((_, count)) = self.keyless_count.filter(|(taken_at, _)| now - *taken_at < COUNT_LIFETIME) {
            return count;
        }
        let is_busy =
            |slot: &&Slot| slot.owner.is_none() && slot.answered_at.is_some_and(|at| now - at < ACTIVITY_SPAN);
        self.keyless_count.insert((now, self.slots.values().filter(is_busy).count() as u32)).1
    }

    /// Whether `caller` may have one more of the slots for keys, after another key's is closed if that is fair.
    fn make_room(&mut self, caller: &Caller, most_keyed: usize) -> bool {
        if self.slots.len() <= most_keyed {
            return true;
        }
        let mut counts = HashMap::<&Arc<str>, usize>::new();
        self.slots.values().flat_map(|slot| &slot.owner).for_each(|owner| *counts.entry(owner).or_default() += 1);
        if counts.values().sum::<usize>() < most_keyed + if caller.role == Role::Admin { ADMIN_SLOTS } else { 0 } {
            return true;
        }
        let own = counts.get(&caller.id).copied().unwrap_or(0);
        let largest_holder = counts.into_iter().max_by_key(|&(_, count)| count).filter(|&(_, count)| count > own + 1);
        let Some(largest_holder) = largest_holder.map(|(owner, _)| owner.clone()) else { return false };
        self.close_first(|slot| {
            (slot.owner.as_ref() == Some(&largest_holder)).then_some((slot.open_requests, slot.active_at))
        })
    }
}

impl Connection {
    /// Waits until the connection must give way.
    pub(super) async fn until_displaced(&self) {
        self.0.close.cancelled().await;
    }

    /// Counts bytes that were read from its socket.
    pub(super) fn note_read(&self, bytes: usize) {
        if !self.0.has_shown_key.load(Relaxed) {
            let most = self.0.all.most_unread_bytes;
            self.change(|slot| slot.keyless_bytes = most.min(slot.keyless_bytes + bytes));
        }
    }

    /// Holds an answer back, if its connection is one of a crowd that has shown no key.
    pub(super) async fn pace(&self, is_probe: bool) {
        if let Some(due) = self.next_answer_at(is_probe).filter(|&due| due > Instant::now()) {
            tokio::time::sleep_until(due.into()).await;
        }
    }

    fn next_answer_at(&self, is_probe: bool) -> Option<Instant> {
        if self.0.has_shown_key.load(Relaxed) {
            return None;
        }
        let (mut table, now) = (lock(&self.0.all.table), Instant::now());
        let pause = match table.busy_keyless(now) {
            ..=FEW_KEYLESS => Duration::ZERO,
            count if is_probe => LONGEST_PROBE_PAUSE.min(PAUSE_PER_KEYLESS * count),
            count => PAUSE_PER_KEYLESS * count,
        };
        let answered_at = &mut table.slots.get_mut(&self.0.number)?.answered_at;
        Some(*answered_at.insert(answered_at.map_or(now, |last| now.max(last + pause))))
    }

    /// Gives it one of the slots for keys, or sheds its request.
    pub(super) fn show_key(&self, caller: &Caller) -> Result<()> {
        let mut table = lock(&self.0.all.table);
        if !self.0.has_shown_key.load(Relaxed) && !table.make_room(caller, self.0.all.most_keyed) {
            return Err(shed("connections"));
        }
        self.0.has_shown_key.store(true, Relaxed);
        table.change(self.0.number, |slot| (slot.owner, slot.keyless_bytes) = (Some(caller.id.clone()), 0));
        Ok(())
    }

    /// Counts a request, until its answer has been written.
    pub(super) fn begin_request(&self) -> OpenRequest {
        self.change(|slot| {
            slot.active_at = Instant::now();
            slot.open_requests += 1;
        });
        OpenRequest(self.hold(REQUEST_BYTES))
    }

    fn hold(&self, bytes: usize) -> Buffered {
        self.change(|slot| slot.unsent_bytes += bytes);
        Buffered { connection: self.clone(), bytes }
    }

    fn change(&self, change: impl FnOnce(&mut Slot)) {
        lock(&self.0.all.table).change(self.0.number, change);
    }
}

impl Drop for SlotGuard {
    fn drop(&mut self) {
        lock(&self.all.table).remove(self.number);
    }
}

/// A request whose answer has not all been handed to its connection.
pub(super) struct OpenRequest(Buffered);

impl OpenRequest {
    /// Counts `bytes` of its answer.
    pub(super) fn hold(&self, bytes: usize) -> Buffered {
        self.0.connection.hold(bytes)
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.0.connection.change(|slot| slot.open_requests -= 1);
    }
}

/// Bytes that count towards a connection until this is dropped.
pub(super) struct Buffered {
    connection: Connection,
    bytes: usize,
}

impl Drop for Buffered {
    fn drop(&mut self) {
        self.connection.change(|slot| slot.unsent_bytes -= self.bytes);
    }
}
