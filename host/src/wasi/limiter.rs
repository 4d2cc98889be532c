//! The memory limit, summed over a run's processes.
//!
//! Growth past it ends the run. Returning -1 instead would make what one process sees depend on how
//! the others happened to be scheduled.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wasmtime::ResourceLimiter;

/// The bytes that a run may still take.
#[derive(Clone)]
pub(crate) struct MemoryBudget(Arc<AtomicU64>);

impl MemoryBudget {
    pub fn new(bytes: u64) -> Self {
        Self(Arc::new(AtomicU64::new(bytes)))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the memory limit was reached")]
pub(super) struct OverBudget;

/// One process's share of the budget.
pub(super) struct Limiter {
    budget: MemoryBudget,
    taken: u64,
}

impl Limiter {
    pub fn new(budget: MemoryBudget) -> Self {
        Self { budget, taken: 0 }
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
        (self
            .budget
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take))
        .map_err(|_| OverBudget)?;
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

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(OverBudget.into())
    }
}

impl Drop for Limiter {
    fn drop(&mut self) {
        self.budget.0.fetch_add(self.taken, Ordering::Relaxed);
    }
}
