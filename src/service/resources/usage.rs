//! What each request holds, and the rule by which one gives way to another.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// Memory that shed requests are about to give back may be lent this far ahead, so that a small request never waits.
const MEMORY_OVERDRAFT: usize = 16 << 20;

/// What requests share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(in crate::service) enum Resource {
    Requests,
    /// In bytes.
    Memory,
    /// Running ffmpegs.
    Videos,
}

/// An amount of each [`Resource`].
pub(in crate::service) type Amounts = [usize; 3];

/// Something to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::service) enum Need {
    /// A place among the requests in progress.
    Request,
    /// A slot for running ffmpeg.
    Video,
    /// Bytes that may be held for as long as the caller likes.
    Memory(usize),
    /// Bytes that a decoder will give back by itself, and that others may therefore wait for.
    Scratch(usize),
}

impl Need {
    pub(super) fn parts(self) -> (Resource, usize) {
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

/// What is in use, and by which requests.
pub(super) struct Usage {
    pub(super) capacity: Amounts,
    pub(super) used: Amounts,
    /// By number, so oldest first.
    pub(super) entries: BTreeMap<u64, Entry>,
    pub(super) next_number: u64,
    /// The requests that wait for something that others must leave to them.
    pub(super) claims: BTreeMap<u64, Need>,
    /// The most memory that was in use since this was last read.
    pub(super) peak_memory: usize,
    /// The key of the latest request.
    pub(super) last_caller: Option<Arc<str>>,
    /// Until when more than one key counts as calling.
    pub(super) contended_until: Instant,
}

/// One request.
pub(super) struct Entry {
    pub(super) caller: Arc<str>,
    pub(super) held: Amounts,
    /// How much of its memory is scratch.
    pub(super) scratch: usize,
    /// Whether it is limited by the service's speed, and not by its client's.
    pub(super) is_busy: bool,
    pub(super) state: RequestState,
    pub(super) shed: CancellationToken,
}

/// A request starts as `Running`, and ends as `Leaving`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RequestState {
    /// It may be shed for another key's request.
    Running,
    /// Its verdict is being committed, so it is never shed.
    Committing,
    /// It was shed, for lack of this, or has ended. Either way, all that it holds is on its way back.
    Leaving(Resource),
}

/// What becomes of a request for a resource.
pub(super) enum Decision {
    Grant,
    Wait,
    Refuse,
}

impl Entry {
    fn is_leaving(&self) -> bool {
        matches!(self.state, RequestState::Leaving(_))
    }
}

impl Usage {
    pub(super) fn entry(&mut self, number: u64) -> &mut Entry {
        self.entries.get_mut(&number).expect("an entry lasts as long as its request's resources")
    }

    pub(super) fn decide(&mut self, number: u64, need: Need) -> Decision {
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
            entry.state = RequestState::Leaving(resource);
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
                entry.state == RequestState::Running && entry.held[at] > 0 && !victims.contains(*number)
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

    pub(super) fn add(&mut self, number: u64, need: Need) {
        let (resource, amount) = need.parts();
        let entry = self.entry(number);
        entry.held[resource as usize] += amount;
        entry.scratch += need.scratch();
        self.used[resource as usize] += amount;
        self.peak_memory = self.peak_memory.max(self.used[Resource::Memory as usize]);
    }

    pub(super) fn subtract(&mut self, number: u64, need: Need) {
        let (resource, amount) = need.parts();
        let entry = self.entry(number);
        entry.held[resource as usize] -= amount;
        entry.scratch -= need.scratch();
        self.used[resource as usize] -= amount;
    }
}
