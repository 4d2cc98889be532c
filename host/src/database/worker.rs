//! A thread that owns one connection, and what tells it to give up.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::{Connection, Database, Outcome};
use crate::kernel::Alarm;
use crate::lock;

/// How often one who waits looks whether to give up.
pub(super) const TICK: Duration = Duration::from_millis(10);
/// How long a connection gets to stop its query and end its transaction.
pub(super) const PARTING: Duration = Duration::from_millis(500);
/// SQLite recurses over a guest's statement.
const STACK_BYTES: usize = 16 << 20;
const NO_THREAD: &str = "the host has no thread for the connection";

type Job = Box<dyn FnOnce(Outcome<&mut dyn Connection>) + Send>;

pub(super) struct Watch {
    timeout: Duration,
    started: Mutex<Instant>,
    is_abandoned: AtomicBool,
}

impl Watch {
    pub fn new(database: &Database) -> Self {
        Self {
            timeout: database.timeout,
            started: Instant::now().into(),
            is_abandoned: false.into(),
        }
    }

    /// Fails if the present query is out of time, or nobody waits for it any more.
    pub fn check(&self) -> Outcome {
        if lock(&self.started).elapsed() >= self.timeout {
            let limit = self.timeout;
            Err(format!(
                "the query was stopped at the database's time limit of {limit:?} (timeout)"
            ))
        } else if self.is_abandoned.load(Relaxed) {
            Err("the query was cancelled".into())
        } else {
            Ok(())
        }
    }
}

/// Dropping it stops the job and ends the transaction.
pub(super) struct Worker {
    pub watch: Arc<Watch>,
    jobs: Option<Sender<Job>>,
    /// Nothing is sent: the thread drops the other end last.
    ended: Receiver<()>,
}

impl Worker {
    pub fn new(database: &Database) -> Self {
        let watch = Arc::new(Watch::new(database));
        let ((jobs, inbox), (ending, ended)) = (mpsc::channel::<Job>(), mpsc::channel());
        let (engine, watched) = (database.engine.clone(), watch.clone());
        let work = move || {
            let mut connection = engine.connect(watched);
            for job in inbox {
                match &mut connection {
                    Ok(connection) => job(Ok(connection.as_mut())),
                    Err(reason) => job(Err(reason.clone())),
                }
            }
            if let Ok(connection) = connection {
                connection.close();
            }
            drop(ending);
        };
        let builder = thread::Builder::new().name("database".into());
        let spawned = builder.stack_size(STACK_BYTES).spawn(work);
        let jobs = spawned.ok().map(|_| jobs);
        Self { watch, jobs, ended }
    }

    /// Hands over a job, whose time starts now, and returns at once.
    pub fn start(&self, job: impl FnOnce(Outcome<&mut dyn Connection>) + Send + 'static) {
        *lock(&self.watch.started) = Instant::now();
        let job: Job = Box::new(job);
        let unsent = match &self.jobs {
            Some(jobs) => jobs.send(job).err().map(|unsent| unsent.0),
            None => Some(job),
        };
        if let Some(job) = unsent {
            job(Err(NO_THREAD.into()));
        }
    }

    /// Has the transaction end as soon as the last job does.
    pub fn retire(&mut self) {
        self.jobs = None;
    }

    /// Waits for what a job sends, until its time is up or the alarm rings.
    pub fn receive<T>(&self, answers: &Receiver<Outcome<T>>, alarm: &Alarm) -> Outcome<T> {
        loop {
            match answers.recv_timeout(TICK) {
                Ok(answer) => return answer,
                Err(RecvTimeoutError::Disconnected) => return Err(NO_THREAD.into()),
                Err(RecvTimeoutError::Timeout) => {
                    self.watch.is_abandoned.fetch_or(alarm.has_rung(), Relaxed);
                    self.watch.check()?;
                }
            }
        }
    }

    /// Starts a job, and waits for its one answer.
    pub fn ask<T: Send + 'static>(
        &self,
        alarm: &Alarm,
        job: impl FnOnce(&mut dyn Connection) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let (sender, answer) = mpsc::channel();
        self.start(move |connection| drop(sender.send(connection.and_then(job))));
        self.receive(&answer, alarm)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.watch.is_abandoned.store(true, Relaxed);
        self.retire();
        // The process may end right after the run, and a server would go on with the query.
        let _ = self.ended.recv_timeout(PARTING);
    }
}
