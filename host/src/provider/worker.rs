//! The thread on which a provider answers one run, so that neither a hang nor a panic is the run's.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::{Provider, ProviderLimits, Refusal};
use crate::kernel::Alarm;
use crate::vfs::{Errno, Rejection};

/// How often a waiting run looks at its own clock and cancellation.
const POLL: Duration = Duration::from_millis(20);

/// Gives the provider for a new thread. It is made and dropped there.
pub(super) type Factory = Arc<dyn Fn() -> Arc<dyn Provider> + Send + Sync>;
type Job = Box<dyn FnOnce(&dyn Provider) + Send>;

pub(super) struct Worker {
    factory: Factory,
    pub limits: ProviderLimits,
    alarm: Alarm,
    /// None before the first request, and after one that got no answer.
    jobs: RefCell<Option<Sender<Job>>>,
}

impl Worker {
    pub fn new(factory: Factory, limits: ProviderLimits, alarm: Alarm) -> Self {
        Self {
            factory,
            limits,
            alarm,
            jobs: RefCell::default(),
        }
    }

    pub fn ask<T: Send + 'static>(
        &self,
        request: impl FnOnce(&dyn Provider) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Rejection> {
        let jobs = self.jobs.take().map_or_else(|| self.start(), Ok)?;
        let (answers, answer) = mpsc::channel();
        // Without the thread, the job is dropped, which the receiver below reports.
        let _ = jobs.send(Box::new(move |provider| {
            // The run may have stopped waiting.
            let _ = answers.send(request(provider));
        }));
        let started = Instant::now();
        let refusal = loop {
            match answer.recv_timeout(POLL) {
                Ok(outcome) => {
                    self.jobs.replace(Some(jobs));
                    return outcome.map_err(|refusal| self.rejection(refusal));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    break Refusal::Failed("the provider panicked".into());
                }
                Err(_) if self.alarm.has_rung() => {
                    break Refusal::Failed("the run stopped before the provider answered".into());
                }
                Err(_) if started.elapsed() >= self.limits.timeout => break self.limits.too_slow(),
                Err(_) => {}
            }
        };
        Err(self.rejection(refusal))
    }

    fn start(&self) -> Result<Sender<Job>, Rejection> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let factory = self.factory.clone();
        let serve = move || {
            let provider = factory();
            queue.into_iter().for_each(|job| job(&*provider));
        };
        match thread::Builder::new().name("provider".into()).spawn(serve) {
            Ok(_) => Ok(jobs),
            Err(error) => Err(self.rejection(Refusal::Failed(format!(
                "no thread could be started for the provider: {error}"
            )))),
        }
    }

    fn rejection(&self, refusal: Refusal) -> Rejection {
        Rejection {
            errno: match refusal {
                Refusal::NotFound => Errno::NoEntry,
                Refusal::Denied(_) => Errno::Access,
                Refusal::Invalid(_) => Errno::Invalid,
                Refusal::Failed(_) if self.alarm.has_rung() => Errno::Interrupted,
                Refusal::Failed(_) => Errno::Io,
            },
            message: refusal.to_string(),
            is_doubtful: matches!(refusal, Refusal::Failed(_)),
        }
    }
}
