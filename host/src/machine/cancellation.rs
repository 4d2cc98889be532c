use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};

/// Stops a run from another thread. The run is recorded up to that point, and keeps its changes.
///
/// Clones control the same run.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_cancelled: AtomicBool,
    scheduler: Mutex<Option<Thread>>,
}

impl Cancellation {
    /// Cancels the run, now or as soon as it starts. Returns whether it had started.
    pub fn cancel(&self) -> bool {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
        self.scheduler().as_ref().map(Thread::unpark).is_some()
    }

    /// Makes `cancel` wake the calling thread.
    pub(super) fn watch(&self) {
        *self.scheduler() = Some(thread::current());
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::SeqCst)
    }

    fn scheduler(&self) -> MutexGuard<'_, Option<Thread>> {
        self.0
            .scheduler
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
