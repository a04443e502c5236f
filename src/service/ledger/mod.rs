//! Who holds how much of what all requests share, and who gives way when it runs out.
//!
//! A lone key may hold everything. When a request finds too little left, the newest requests of the key that holds
//! most are shed to make room, for as long as that key holds more than the asker's would. Shares thus even out, with
//! no quota to set.

mod account;
mod books;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub(super) use account::{Account, Grant};
pub(super) use books::{Amounts, Need, Resource};

use self::books::{Books, Entry, Standing};
use super::lock;

/// Keys count as contending for this long after a request of one has followed another's.
const CONTENTION_SPAN: Duration = Duration::from_secs(5);

pub(super) struct Ledger {
    books: Mutex<Books>,
    given_back: Notify,
}

impl Ledger {
    pub(super) fn new(capacity: Amounts) -> Arc<Self> {
        let books = Books {
            capacity,
            used: Amounts::default(),
            entries: BTreeMap::new(),
            next_number: 0,
            claims: BTreeMap::new(),
            peak_memory: 0,
            last_caller: None,
            contended_until: Instant::now(),
        };
        Arc::new(Self { books: books.into(), given_back: Notify::new() })
    }

    /// Opens the account of a request that holds nothing yet.
    pub(super) fn open(self: &Arc<Self>, caller: Arc<str>) -> Arc<Account> {
        let (mut books, shed) = (lock(&self.books), CancellationToken::new());
        let number = books.next_number;
        books.next_number += 1;
        if books.last_caller.replace(caller.clone()).is_some_and(|last| last != caller) {
            books.contended_until = Instant::now() + CONTENTION_SPAN;
        }
        let held = Amounts::default();
        let entry = Entry { caller, held, scratch: 0, is_busy: false, standing: Standing::Running, shed: shed.clone() };
        books.entries.insert(number, entry);
        Arc::new(Account { ledger: self.clone(), number, shed })
    }

    /// Whether more than one key is calling.
    pub(super) fn is_contended(&self) -> bool {
        Instant::now() < lock(&self.books).contended_until
    }

    pub(super) fn used(&self, resource: Resource) -> usize {
        lock(&self.books).used[resource as usize]
    }

    pub(super) fn take_peak_memory(&self) -> usize {
        let mut books = lock(&self.books);
        let now = books.used[Resource::Memory as usize];
        std::mem::replace(&mut books.peak_memory, now)
    }

    pub(super) fn busy_requests(&self) -> usize {
        lock(&self.books).entries.values().filter(|entry| entry.is_busy).count()
    }

    /// Whether `most` requests are busy, and `caller` has its share of them.
    pub(super) fn is_queue_full(&self, caller: &str, most: usize) -> bool {
        let books = lock(&self.books);
        let mut busy = HashMap::from([(caller, 0)]);
        for entry in books.entries.values().filter(|entry| entry.is_busy) {
            *busy.entry(&entry.caller).or_default() += 1;
        }
        busy.values().sum::<usize>() >= most && busy[caller] * busy.len() >= most
    }
}
