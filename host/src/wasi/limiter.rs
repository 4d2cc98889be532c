//! The memory limit, summed over a run's processes.
//!
//! Growth past it ends the run. Returning -1 instead would make what one process sees depend on how
//! the others happened to be scheduled.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use wasmtime::ResourceLimiter;

/// The bytes that a run may still take.
#[derive(Clone)]
pub(crate) struct MemoryBudget(Arc<Account>);

struct Account {
    left: AtomicU64,
    /// Remembered, because the garbage collector's heap turns a refusal into an error of its own.
    is_exceeded: AtomicBool,
}

impl MemoryBudget {
    pub fn new(bytes: u64) -> Self {
        Self(Arc::new(Account {
            left: bytes.into(),
            is_exceeded: false.into(),
        }))
    }

    pub(super) fn is_exceeded(&self) -> bool {
        self.0.is_exceeded.load(Ordering::Relaxed)
    }

    fn refuse(&self) -> wasmtime::Error {
        self.0.is_exceeded.store(true, Ordering::Relaxed);
        wasmtime::format_err!("the memory limit was reached")
    }
}

/// One process's share of the budget.
pub(super) struct Limiter {
    budget: MemoryBudget,
    taken: u64,
}

impl Limiter {
    pub fn new(budget: MemoryBudget) -> Self {
        Self { budget, taken: 0 }
    }

    /// Takes a further share of the same budget, unless that exceeds it.
    pub fn charge(&self, bytes: usize) -> Option<Self> {
        let mut share = Self::new(self.budget.clone());
        share.grow(0, bytes, None, 1).is_ok().then_some(share)
    }

    fn grow(
        &mut self,
        from: usize,
        to: usize,
        maximum: Option<usize>,
        unit: usize,
    ) -> wasmtime::Result<bool> {
        // The module's own maximum is the same in every replay.
        if maximum.is_some_and(|maximum| to > maximum) {
            return Ok(false);
        }
        let bytes = to.saturating_sub(from).saturating_mul(unit) as u64;
        let take = |left: u64| left.checked_sub(bytes);
        let left = &self.budget.0.left;
        left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
            .map_err(|_| self.budget.refuse())?;
        self.taken += bytes;
        Ok(true)
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(from, to, maximum, 1)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(from, to, maximum, size_of::<usize>())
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
}

impl Drop for Limiter {
    fn drop(&mut self) {
        self.budget.0.left.fetch_add(self.taken, Ordering::Relaxed);
    }
}
