//! The memory and fuel that a run's processes have used between them, and the limit that the run
//! has reached, if any.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::{Budget, Limit};

/// What the host may hold for a run before that counts as the run's memory. It leaves a single
/// program all of the limit for itself, with its arguments and a full stack.
const ALLOWANCE: u64 = 16 << 20;

/// Clones are the same account. Only the run's own thread uses it; it is `Send` for wasmtime's sake.
#[derive(Clone)]
pub(crate) struct Account(Arc<Shared>);

struct Shared {
    budget: Budget,
    /// Bytes, by [`Holder`].
    memory: [AtomicU64; 2],
    fuel: AtomicU64,
    reached: OnceLock<Limit>,
}

#[derive(Clone, Copy)]
pub(crate) enum Holder {
    /// Linear memories and tables.
    Guest,
    /// Whatever else a guest makes the host keep.
    Host,
}

impl Account {
    pub fn new(budget: Budget) -> Self {
        Self(Arc::new(Shared {
            budget,
            memory: Default::default(),
            fuel: 0.into(),
            reached: OnceLock::new(),
        }))
    }

    pub fn budget(&self) -> &Budget {
        &self.0.budget
    }

    /// Makes the run stop before any of its guests goes on.
    pub fn reach(&self, limit: Limit) {
        self.0.reached.get_or_init(|| limit);
    }

    pub fn reached(&self) -> Option<Limit> {
        self.0.reached.get().copied()
    }

    pub fn fuel_left(&self) -> u64 {
        self.0.budget.fuel.saturating_sub(self.0.fuel.load(Relaxed))
    }

    pub fn burn(&self, fuel: u64) {
        let left = self.fuel_left();
        self.0.fuel.fetch_add(fuel.min(left), Relaxed);
        if fuel > left {
            self.reach(Limit::Fuel);
        }
    }

    /// How many more bytes the holder may take.
    pub fn room(&self, holder: Holder) -> u64 {
        let [guest, host] = self.0.memory.each_ref().map(|bytes| bytes.load(Relaxed));
        let used = guest + host.saturating_sub(ALLOWANCE);
        let room = self.0.budget.memory.saturating_sub(used);
        match holder {
            Holder::Guest => room,
            Holder::Host => room.saturating_add(ALLOWANCE.saturating_sub(host)),
        }
    }

    /// Counts `bytes` until the charge is dropped. If there is no room, the limit is reached.
    pub fn charge(&self, holder: Holder, bytes: usize) -> Charge {
        let mut charge = Charge {
            account: self.clone(),
            holder,
            bytes: 0,
        };
        charge.set(bytes);
        charge
    }
}

/// A share of the run's memory.
pub(crate) struct Charge {
    account: Account,
    holder: Holder,
    bytes: usize,
}

impl Charge {
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// Returns whether there was room.
    pub fn add(&mut self, bytes: usize) -> bool {
        let fits = bytes as u64 <= self.account.room(self.holder);
        if fits {
            self.total().fetch_add(bytes as u64, Relaxed);
            self.bytes += bytes;
        } else {
            self.account.reach(Limit::Memory);
        }
        fits
    }

    pub fn set(&mut self, bytes: usize) {
        if bytes > self.bytes {
            self.add(bytes - self.bytes);
        } else if bytes < self.bytes {
            self.total().fetch_sub((self.bytes - bytes) as u64, Relaxed);
            self.bytes = bytes;
        }
    }

    fn total(&self) -> &AtomicU64 {
        &self.account.0.memory[self.holder as usize]
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
