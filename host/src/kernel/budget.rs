//! What a run may use, and what it is told when it has used it up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Ending;

/// A limit that stops a run. [`Limits`](crate::Limits) has a method for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Wall time.
    Time,
    /// Wasm instructions.
    Fuel,
    /// The memory of all processes.
    Memory,
    /// The elements of one table.
    Table,
    /// Processes that are alive at once.
    Processes,
    /// Growth of the store.
    Store,
    /// Standard output and error.
    Output,
    /// System calls.
    Calls,
}

impl Limit {
    /// Its name in a store.
    pub(crate) fn cause(self) -> &'static str {
        match self {
            Self::Time => "timeout",
            Self::Fuel => "fuel_limit",
            Self::Memory => "memory_limit",
            Self::Table => "table_limit",
            Self::Processes => "process_limit",
            Self::Store => "store_limit",
            Self::Output => "output_limit",
            Self::Calls => "call_limit",
        }
    }

    pub(crate) fn with_cause(cause: &str) -> Option<Self> {
        use Limit::*;
        let all = [Time, Fuel, Memory, Table, Processes, Store, Output, Calls];
        all.into_iter().find(|limit| limit.cause() == cause)
    }
}

/// Limits with their defaults filled in. Sizes are in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub time: Duration,
    pub fuel: u64,
    pub memory: u64,
    pub table: u64,
    pub processes: u64,
    pub descriptors: u64,
    pub path: u64,
    pub arguments: u64,
    pub store: u64,
    pub output: u64,
    /// The part of the output that the library may keep in memory.
    pub captured: u64,
    pub calls: u64,
    pub wasm: u64,
    pub compile_time: Duration,
    pub compile_memory: u64,
}

impl Budget {
    /// What happened to a run that reached `limit`.
    pub fn explain(&self, limit: Limit) -> String {
        let (amount, flag) = match limit {
            Limit::Time => return format!("timed out after {:?} (--timeout)", self.time),
            Limit::Fuel => (format!("fuel limit of {}", self.fuel), "fuel"),
            Limit::Memory => (format!("memory limit of {}", size(self.memory)), "memory"),
            Limit::Table => (
                format!("limit of {} elements in a table", self.table),
                "max-table",
            ),
            Limit::Processes => (
                format!("limit of {} processes at once", self.processes),
                "max-processes",
            ),
            Limit::Store => (
                format!("limit of {} added to the store", size(self.store)),
                "max-store",
            ),
            Limit::Output => (
                format!("output limit of {}", size(self.output)),
                "max-output",
            ),
            Limit::Calls => (format!("limit of {} calls", self.calls), "max-calls"),
        };
        format!("stopped at the {amount} (--{flag})")
    }

    /// Fails with the reason why a program of this size is not run.
    pub fn check_wasm(&self, bytes: u64) -> Result<(), String> {
        if bytes <= self.wasm {
            return Ok(());
        }
        Err(format!(
            "it is larger than the limit of {} (--max-wasm)",
            size(self.wasm)
        ))
    }
}

/// Bytes in the largest unit that gives a whole number.
pub(crate) fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let fits = |&(shift, _): &(u32, &str)| bytes > 0 && bytes.trailing_zeros() >= shift;
    let plain = (0, if bytes == 1 { "byte" } else { "bytes" });
    let (shift, unit) = units.into_iter().find(fits).unwrap_or(plain);
    format!("{} {unit}", bytes >> shift)
}

/// Says when a run's time is up, or it has been cancelled. The default never rings.
#[derive(Clone, Default)]
pub(crate) struct Alarm {
    pub deadline: Option<Instant>,
    pub is_cancelled: Arc<AtomicBool>,
}

impl Alarm {
    pub fn ending(&self, now: Instant) -> Option<Ending> {
        if self.is_cancelled.load(Ordering::SeqCst) {
            return Some(Ending::Cancelled);
        }
        let is_late = self.deadline.is_some_and(|deadline| now >= deadline);
        is_late.then_some(Ending::Limit(Limit::Time))
    }

    pub fn has_rung(&self) -> bool {
        self.ending(Instant::now()).is_some()
    }
}
