//! Who holds how much of what all requests share, and who gives way when it runs out.
//!
//! A lone key may hold everything. When a request finds too little left, the newest requests of the key that holds
//! most are shed to make room, for as long as that key holds more than the asker's would. Shares thus even out, with
//! no quota to set.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::{lock, shed};
use crate::error::fail;
use crate::{Error, Result};

/// Memory that shed requests are about to give back may be lent this far ahead, so that a small request never waits.
const MEMORY_OVERDRAFT: usize = 16 << 20;
/// How long a request waits for memory that is about to be given back. A decoder waits longer than an upload, since
/// its capture has been received and would have to be sent again.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(2);
const DECODER_PATIENCE: Duration = Duration::from_secs(20);
/// A video waits for its turn until its request's deadline.
const NO_LIMIT: Duration = Duration::from_secs(u32::MAX as u64);

/// Keys count as contending for this long after a request of one has followed another's.
const CONTENTION_SPAN: Duration = Duration::from_secs(5);

/// What requests share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Resource {
    Requests,
    /// In bytes.
    Memory,
    /// Running ffmpegs.
    Videos,
}

/// An amount of each [`Resource`].
pub(super) type Amounts = [usize; 3];

/// Something to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// A place among the requests in progress.
    Request,
    /// A turn with ffmpeg.
    Video,
    /// Bytes that may be held for as long as the caller likes.
    Memory(usize),
    /// Bytes that a decoder will give back by itself, and that others may therefore wait for.
    Scratch(usize),
}

impl Need {
    fn parts(self) -> (Resource, usize) {
        match self {
            Self::Request => (Resource::Requests, 1),
            Self::Video => (Resource::Videos, 1),
            Self::Memory(bytes) | Self::Scratch(bytes) => (Resource::Memory, bytes),
        }
    }

    fn scratch(self) -> usize {
        if let Self::Scratch(bytes) = self { bytes } else { 0 }
    }
}

pub(super) struct Ledger {
    books: Mutex<Books>,
    given_back: Notify,
}

struct Books {
    capacity: Amounts,
    used: Amounts,
    /// By number, so oldest first.
    entries: BTreeMap<u64, Entry>,
    next_number: u64,
    /// The requests that wait for something that others must leave to them.
    claims: BTreeMap<u64, Need>,
    /// The most memory that was in use since this was last read.
    peak_memory: usize,
    last_caller: Option<Arc<str>>,
    contended_until: Instant,
}

/// One request.
struct Entry {
    caller: Arc<str>,
    held: Amounts,
    /// How much of its memory is scratch.
    scratch: usize,
    /// Whether it is limited by the service's speed, and not by its client's.
    is_busy: bool,
    standing: Standing,
    shed: CancellationToken,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Running,
    /// Its verdict is being committed, so it is never shed.
    Committing,
    /// It was shed, for lack of this, or has ended. Either way, all that it holds is on its way back.
    Leaving(Resource),
}

enum Decision {
    Grant,
    Wait,
    Refuse,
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

impl Entry {
    fn is_leaving(&self) -> bool {
        matches!(self.standing, Standing::Leaving(_))
    }
}

impl Books {
    fn entry(&mut self, number: u64) -> &mut Entry {
        self.entries.get_mut(&number).expect("an entry lasts as long as its account")
    }

    fn decide(&mut self, number: u64, need: Need) -> Decision {
        let (resource, amount) = need.parts();
        let at = resource as usize;
        if self.entry(number).is_leaving() {
            return Decision::Refuse;
        }
        let (claimed, claimed_by_own_key) = self.claimed_before(number, resource);
        let short = (self.used[at] + claimed + amount).saturating_sub(self.capacity[at]);
        if short == 0 {
            return Decision::Grant;
        }
        let mut leaving: usize =
            self.entries.values().filter(|entry| entry.is_leaving()).map(|entry| entry.held[at]).sum();
        for victim in self.victims(number, resource, claimed_by_own_key + amount, short.saturating_sub(leaving)) {
            let entry = self.entry(victim);
            entry.standing = Standing::Leaving(resource);
            entry.shed.cancel();
            leaving += entry.held[at];
        }
        let scratch =
            || self.entries.values().filter(|entry| !entry.is_leaving()).map(|entry| entry.scratch).sum::<usize>();
        match resource {
            Resource::Requests if leaving >= short => Decision::Grant,
            Resource::Memory if leaving >= short && short <= MEMORY_OVERDRAFT => Decision::Grant,
            Resource::Memory if leaving < short && leaving + scratch() >= short => Decision::Wait,
            Resource::Requests | Resource::Memory if leaving < short => Decision::Refuse,
            _ => {
                self.claims.insert(number, need);
                Decision::Wait
            }
        }
    }

    /// What each key holds in requests that are not leaving.
    fn holdings(&self, resource: Resource) -> HashMap<&str, usize> {
        let mut holdings = HashMap::new();
        for entry in self.entries.values() {
            *holdings.entry(&*entry.caller).or_default() +=
                if entry.is_leaving() { 0 } else { entry.held[resource as usize] };
        }
        holdings
    }

    /// How much is claimed by requests that come first, since their key holds less or they are older; and how much of
    /// that by this request's own key.
    fn claimed_before(&self, number: u64, resource: Resource) -> (usize, usize) {
        if self.claims.is_empty() {
            return (0, 0);
        }
        let holdings = self.holdings(resource);
        let caller = |number: u64| &*self.entries[&number].caller;
        let rank = |number: u64| (holdings[caller(number)], number);
        let first =
            self.claims.iter().filter(|(other, need)| need.parts().0 == resource && rank(**other) < rank(number));
        first.fold((0, 0), |(all, own), (&other, need)| {
            (all + need.parts().1, own + if caller(other) == caller(number) { need.parts().1 } else { 0 })
        })
    }

    /// The requests to shed so that `short` more is free for one that `wants` so much. There are none if fairness does
    /// not allow enough.
    fn victims(&self, number: u64, resource: Resource, wants: usize, mut short: usize) -> Vec<u64> {
        let (at, mut holdings, mut victims) = (resource as usize, self.holdings(resource), Vec::new());
        let own = holdings[&*self.entries[&number].caller] + wants;
        while short > 0 {
            let running = self.entries.iter().filter(|(number, entry)| {
                entry.standing == Standing::Running && entry.held[at] > 0 && !victims.contains(*number)
            });
            match running.max_by_key(|(number, entry)| (holdings[&*entry.caller], **number)) {
                Some((&victim, entry)) if holdings[&*entry.caller] > own => {
                    holdings.entry(&entry.caller).and_modify(|held| *held -= entry.held[at]);
                    short = short.saturating_sub(entry.held[at]);
                    victims.push(victim);
                }
                _ => return Vec::new(),
            }
        }
        victims
    }

    fn add(&mut self, number: u64, need: Need) {
        let (resource, amount) = need.parts();
        let entry = self.entry(number);
        entry.held[resource as usize] += amount;
        entry.scratch += need.scratch();
        self.used[resource as usize] += amount;
        self.peak_memory = self.peak_memory.max(self.used[Resource::Memory as usize]);
    }

    fn subtract(&mut self, number: u64, need: Need) {
        let (resource, amount) = need.parts();
        let entry = self.entry(number);
        entry.held[resource as usize] -= amount;
        entry.scratch -= need.scratch();
        self.used[resource as usize] -= amount;
    }
}

/// One request's line in the ledger. Its jobs share it, so it can outlast the request.
pub(super) struct Account {
    ledger: Arc<Ledger>,
    number: u64,
    shed: CancellationToken,
}

impl Account {
    /// Gets what is needed: at once, from a key that is over its share, or after a wait for what will soon be free.
    pub(super) async fn take(self: &Arc<Self>, need: Need) -> Result<Grant> {
        let patience = match need {
            Need::Request | Need::Memory(_) => UPLOAD_PATIENCE,
            Need::Scratch(_) => DECODER_PATIENCE,
            Need::Video => NO_LIMIT,
        };
        let (deadline, mut waiting) = (Instant::now() + patience, None);
        loop {
            let given_back = self.ledger.given_back.notified();
            if let Some(grant) = self.try_take(need)? {
                return Ok(grant);
            }
            waiting.get_or_insert_with(|| Waiting(self));
            if self.shed.run_until_cancelled(timeout_at(deadline, given_back)).await.is_some_and(|woken| woken.is_err())
            {
                return Err(shed(need.parts().0.into()));
            }
        }
    }

    /// `None` where it is worth waiting.
    fn try_take(self: &Arc<Self>, need: Need) -> Result<Option<Grant>> {
        let (mut books, (resource, amount)) = (lock(&self.ledger.books), need.parts());
        let (at, budget) = (Resource::Memory as usize, books.capacity[Resource::Memory as usize]);
        let entry = books.entry(self.number);
        if resource == Resource::Memory && amount.saturating_add(entry.held[at] - entry.scratch) > budget {
            fail!(
                LimitExceeded,
                "the request needs more than the {} MiB that all requests share (--memory-budget-mb); send smaller \
                 images, as frames, which stream",
                budget >> 20
            );
        }
        match books.decide(self.number, need) {
            Decision::Grant => {
                books.add(self.number, need);
                Ok(Some(Grant { account: self.clone(), need }))
            }
            Decision::Wait => Ok(None),
            Decision::Refuse => Err(shed(resource.into())),
        }
    }

    pub(super) fn set_busy(&self, is_busy: bool) {
        lock(&self.ledger.books).entry(self.number).is_busy = is_busy;
    }

    /// Waits until the request is shed for another key's, and gives its error.
    pub(super) async fn until_shed(&self) -> Error {
        self.shed.cancelled().await;
        match lock(&self.ledger.books).entry(self.number).standing {
            Standing::Leaving(resource) => shed(resource.into()),
            _ => shed(Resource::Requests.into()),
        }
    }

    /// Keeps the request from being shed from now on, unless it has been already.
    pub(super) fn begin_commit(&self) -> Result<()> {
        match &mut lock(&self.ledger.books).entry(self.number).standing {
            Standing::Leaving(resource) => Err(shed((*resource).into())),
            standing => {
                *standing = Standing::Committing;
                Ok(())
            }
        }
    }

    /// Whether the request has been shed, or has ended.
    pub(super) fn is_leaving(&self) -> bool {
        self.shed.is_cancelled()
    }

    pub(super) fn is_committing(&self) -> bool {
        lock(&self.ledger.books).entry(self.number).standing == Standing::Committing
    }

    /// Ends the request. Any of its jobs that are still running get nothing more.
    pub(super) fn close(&self) {
        let mut books = lock(&self.ledger.books);
        let entry = books.entry(self.number);
        (entry.standing, entry.is_busy) = (Standing::Leaving(Resource::Requests), false);
        self.shed.cancel();
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        lock(&self.ledger.books).entries.remove(&self.number);
    }
}

/// Withdraws a request's claim when its wait ends, however it does.
struct Waiting<'a>(&'a Account);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if lock(&self.0.ledger.books).claims.remove(&self.0.number).is_some() {
            self.0.ledger.given_back.notify_waiters();
        }
    }
}

/// Something that a request holds until this is dropped.
pub(super) struct Grant {
    account: Arc<Account>,
    need: Need,
}

impl Grant {
    /// Gives back all but `bytes` of scratch.
    pub(super) fn shrink_scratch(&mut self, bytes: usize) {
        if let Need::Scratch(held @ 1..) = self.need {
            self.need = Need::Scratch(held.min(bytes));
            drop(Self { account: self.account.clone(), need: Need::Scratch(held.saturating_sub(bytes)) });
        }
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        lock(&self.account.ledger.books).subtract(self.account.number, self.need);
        self.account.ledger.given_back.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::Code;

    const MIB: usize = 1 << 20;

    async fn holding(ledger: &Arc<Ledger>, caller: &str, need: Need) -> Result<Grant> {
        ledger.open(caller.into()).take(need).await
    }

    fn is_shed(grant: &Grant) -> bool {
        grant.account.shed.is_cancelled()
    }

    #[tokio::test]
    async fn a_lone_key_takes_all_and_then_gives_up_its_newest_down_to_an_even_share() {
        let (ledger, mut first, mut second) = (Ledger::new([6, 0, 0]), Vec::new(), Vec::new());
        while let Ok(grant) = holding(&ledger, "first", Need::Request).await {
            first.push(grant);
        }
        while let Ok(grant) = holding(&ledger, "second", Need::Request).await {
            second.push(grant);
        }
        assert_eq!(first.iter().map(is_shed).collect::<Vec<_>>(), [false, false, false, true, true, true]);
        assert_eq!(second.iter().map(is_shed).collect::<Vec<_>>(), [false; 3]);
    }

    #[tokio::test]
    async fn a_request_that_is_committing_is_never_shed() {
        let ledger = Ledger::new([2, 0, 0]);
        let older = holding(&ledger, "first", Need::Request).await.unwrap();
        let newer = holding(&ledger, "first", Need::Request).await.unwrap();
        newer.account.begin_commit().unwrap();
        holding(&ledger, "second", Need::Request).await.unwrap();
        assert_eq!((is_shed(&older), is_shed(&newer)), (true, false));
        assert_eq!(older.account.begin_commit().unwrap_err().code, Code::Overloaded);
    }

    #[tokio::test]
    async fn much_memory_is_granted_only_once_it_is_back_and_then_to_the_key_that_it_was_freed_for() {
        let ledger = Ledger::new([0, 100 * MIB, 0]);
        let hoard = holding(&ledger, "first", Need::Memory(100 * MIB)).await.unwrap();
        let mut waiting = holding(&ledger, "second", Need::Memory(40 * MIB)).boxed();
        assert!((&mut waiting).now_or_never().is_none() && is_shed(&hoard));
        drop(hoard);
        assert_eq!(holding(&ledger, "first", Need::Memory(100 * MIB)).await.err().unwrap().code, Code::Overloaded);
        assert!(waiting.await.is_ok());
    }

    #[tokio::test]
    async fn scratch_is_waited_for_and_what_could_never_fit_is_past_a_limit() {
        let ledger = Ledger::new([0, 100, 0]);
        let mut decoding = holding(&ledger, "first", Need::Scratch(80)).await.unwrap();
        let mut waiting = holding(&ledger, "first", Need::Scratch(70)).boxed();
        assert!((&mut waiting).now_or_never().is_none());
        decoding.shrink_scratch(30);
        assert!(waiting.await.is_ok());
        assert_eq!(holding(&ledger, "first", Need::Scratch(101)).await.err().unwrap().code, Code::LimitExceeded);
    }

    #[tokio::test]
    async fn another_keys_video_goes_before_those_that_one_key_has_waiting() {
        let ledger = Ledger::new([0, 0, 2]);
        let older = holding(&ledger, "first", Need::Video).await.unwrap();
        let newer = holding(&ledger, "first", Need::Video).await.unwrap();
        let [mut own, mut other] = ["first", "second"].map(|caller| holding(&ledger, caller, Need::Video).boxed());
        assert!((&mut own).now_or_never().is_none() && (&mut other).now_or_never().is_none());
        assert_eq!((is_shed(&older), is_shed(&newer)), (false, true));
        drop(newer);
        assert!((&mut own).now_or_never().is_none());
        drop(other.await.unwrap());
        assert!(own.await.is_ok());
    }
}
