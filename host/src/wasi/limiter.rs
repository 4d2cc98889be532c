//! The limits on memories and tables.
//!
//! Growth past one ends the run. Returning -1 instead would make what one process sees depend on how
//! the others happened to be scheduled.

use wasmtime::ResourceLimiter;

use crate::kernel::{Account, Charge, Holder, Limit};

/// What one process may make, beyond which it traps. These must never shrink, or a recorded run
/// could trap in its replay.
const MAX_MEMORIES: usize = 16;
const MAX_TABLES: usize = 100;
const MAX_INSTANCES: usize = 100;
/// A memory takes gigabytes of the host's addresses, even if it is empty.
const FURTHER_MEMORY_BYTES: usize = 1 << 20;

/// One process's share of the run's memory.
pub(super) struct Limiter {
    own: Charge,
    /// For each memory after the first.
    further: Option<Charge>,
}

impl Limiter {
    pub fn new(account: &Account) -> Self {
        Self {
            own: account.charge(Holder::Guest, 0),
            further: None,
        }
    }

    pub fn account(&self) -> &Account {
        self.own.account()
    }

    /// Takes a further share, unless that exceeds the limit.
    pub fn charge(&self, bytes: usize) -> Option<Self> {
        let mut share = Self::new(self.account());
        share.own.add(bytes).then_some(share)
    }
}

/// The account remembers which limit it was, because the garbage collector's heap turns a refusal
/// into an error of its own.
fn granted(fits: bool) -> wasmtime::Result<bool> {
    match fits {
        true => Ok(true),
        false => Err(wasmtime::format_err!("a limit was reached")),
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        // The module's own maximum is the same in every replay.
        if maximum.is_some_and(|maximum| to > maximum) {
            return Ok(false);
        }
        if from == 0 {
            match &mut self.further {
                Some(further) => drop(granted(further.add(FURTHER_MEMORY_BYTES))?),
                None => self.further = Some(self.account().charge(Holder::Host, 0)),
            }
        }
        granted(self.own.add(to.saturating_sub(from)))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| to > maximum) {
            return Ok(false);
        }
        if to as u64 > self.account().budget().table {
            self.account().reach(Limit::Table);
            return granted(false);
        }
        let bytes = to.saturating_sub(from).saturating_mul(size_of::<usize>());
        granted(self.own.add(bytes))
    }

    // The host's want of memory must not show as -1 either.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error)
    }

    fn table_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if error.is::<wasmtime::OutOfMemory>() {
            Err(error)
        } else {
            Ok(())
        }
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }
}
