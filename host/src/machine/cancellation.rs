use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::kernel::Alarm;
use crate::lock;

/// Stops runs from another thread. Each is recorded up to that point, and keeps its changes.
///
/// Clones control the same runs.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_cancelled: Arc<AtomicBool>,
    is_abandoned: AtomicBool,
    schedulers: Mutex<Vec<Thread>>,
    children: Mutex<Vec<Weak<Shared>>>,
}

impl Cancellation {
    /// Cancels every run that was given this, now or as soon as it starts. Returns whether one was
    /// in progress, which lasts from taking the store until its output is delivered.
    pub fn cancel(&self) -> bool {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
        let mut was_in_progress = false;
        for child in lock(&self.0.children).iter().filter_map(Weak::upgrade) {
            was_in_progress |= self.pass_on(&Self(child));
        }
        let schedulers = lock(&self.0.schedulers);
        schedulers.iter().for_each(Thread::unpark);
        was_in_progress || !schedulers.is_empty()
    }

    /// Like [`cancel`](Self::cancel), for when nobody wants the result any more. A run that has not
    /// yet taken the store stops waiting for it, leaves no trace, and fails with
    /// [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn abandon(&self) -> bool {
        self.0.is_abandoned.store(true, Ordering::SeqCst);
        self.cancel()
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        self.0.is_abandoned.load(Ordering::SeqCst)
    }

    /// One that is cancelled with this one, and can also be cancelled alone.
    pub(crate) fn child(&self) -> Self {
        let (child, mut children) = (Self::default(), lock(&self.0.children));
        children.retain(|other| other.strong_count() > 0);
        children.push(Arc::downgrade(&child.0));
        if self.0.is_cancelled.load(Ordering::SeqCst) {
            self.pass_on(&child);
        }
        child
    }

    fn pass_on(&self, child: &Self) -> bool {
        match self.is_abandoned() {
            true => child.abandon(),
            false => child.cancel(),
        }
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
        lock(&self.0.schedulers).push(thread::current());
        Watch(self.clone())
    }
}

pub(crate) struct Watch(Cancellation);

impl Drop for Watch {
    fn drop(&mut self) {
        lock(&self.0.0.schedulers).retain(|thread| thread.id() != thread::current().id());
    }
}
