use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::kernel::Alarm;

/// Stops runs from another thread. Each is recorded up to that point, and keeps its changes.
///
/// Clones control the same runs.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_cancelled: Arc<AtomicBool>,
    schedulers: Mutex<Vec<Thread>>,
}

impl Cancellation {
    /// Cancels every run that was given this, now or as soon as it starts. Returns whether one was
    /// in progress, which lasts from taking the store until its output is delivered.
    pub fn cancel(&self) -> bool {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
        let schedulers = self.schedulers();
        schedulers.iter().for_each(Thread::unpark);
        !schedulers.is_empty()
    }

    /// An alarm that rings on `cancel`, or when `time` has passed.
    pub(crate) fn alarm(&self, time: Duration) -> Alarm {
        Alarm {
            deadline: Instant::now().checked_add(time),
            is_cancelled: self.0.is_cancelled.clone(),
        }
    }

    /// Marks a run as in progress on the calling thread, which `cancel` then wakes, until the watch
    /// is dropped there.
    pub(crate) fn watch(&self) -> Watch {
        self.schedulers().push(thread::current());
        Watch(self.clone())
    }

    fn schedulers(&self) -> MutexGuard<'_, Vec<Thread>> {
        self.0
            .schedulers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Watch(Cancellation);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0
            .schedulers()
            .retain(|thread| thread.id() != thread::current().id());
    }
}
