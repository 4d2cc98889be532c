//! The public face of a store: every operation opens it, does one thing, and closes it.

mod apply;
mod calls;
mod check;
mod command;
mod files;
mod get;
mod history;
mod keys;
mod new_file;
mod put;
mod replay;
mod report;
mod requests;
mod run;
mod runs;
mod tools;
mod transfer;
mod upkeep;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use self::apply::*;
pub use self::calls::ToolCall;
pub use self::check::Checked;
pub use self::command::{Command, Output};
pub use self::files::*;
pub use self::history::*;
pub use self::replay::Replay;
pub use self::report::Reported;
pub use self::runs::RunInfo;
pub use self::tools::Tool;
pub use self::transfer::{Copied, Transfer};
pub use self::upkeep::{Archived, Collected, Exported};
use crate::error::Result;
use crate::event::{Event, Observer};
use crate::runtime::Runtime;
use crate::store::{Header, Journal, Store};
use crate::tape::{Closing, Recorder};

/// One store: an agent's files, keys and tape in one SQLite file.
///
/// The file is open only during an operation, and the first one that writes creates it. Writers
/// take turns, across threads and processes; readers do not wait.
#[derive(Clone)]
pub struct Sandbox {
    runtime: Runtime,
    path: PathBuf,
    lock_wait: Duration,
    observer: Arc<Observer>,
}

impl Sandbox {
    /// A sandbox on the store at `path`.
    pub fn new(runtime: &Runtime, path: impl Into<PathBuf>) -> Self {
        Self {
            runtime: runtime.clone(),
            path: path.into(),
            lock_wait: Duration::from_secs(30),
            observer: Arc::new(|_| {}),
        }
    }

    /// How long a writer waits for its turn: 30 seconds by default.
    #[must_use]
    pub fn lock_wait(mut self, wait: Duration) -> Self {
        self.lock_wait = wait;
        self
    }

    /// Sends progress and warnings to `observer`. Without one they are dropped.
    #[must_use]
    pub fn on_event(mut self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.observer = Arc::new(observer);
        self
    }

    fn read(&self) -> Result<Store> {
        Store::read(&self.path)
    }

    fn write(&self) -> Result<Store> {
        Store::write(&self.path, self.lock_wait)
    }

    /// Makes a run that executes no wasm, such as a `put`.
    fn edit<T>(
        &self,
        argv: &[&str],
        work: impl FnOnce(&Store, Journal) -> Result<T>,
    ) -> Result<(u64, T)> {
        let store = self.write()?;
        let header = Header::new(&argv.iter().map(|&word| word.to_owned()).collect::<Vec<_>>());
        self.record(store, header, |store, journal, _| {
            Ok((work(store, journal)?, Closing::EDIT))
        })
    }

    /// Makes a run: a marker, then one transaction with the work, its journal and its rows. Returns
    /// the run's id beside the work's value.
    fn record<T>(
        &self,
        store: Store,
        header: Header,
        work: impl FnOnce(&Store, Journal, &mut Recorder) -> Result<(T, Closing)>,
    ) -> Result<(u64, T)> {
        let run = store.db.mark_run(&header)?;
        let (journal, dry_run) = (Journal::new(&store.db, run), header.dry_run);
        let has_guests = header.program.is_some();
        let mut recorder = Recorder::new(&store.db, run, header);
        let outcome = store.db.transaction(|| {
            store.catch_up(run)?;
            let (value, closing) = work(&store, journal, &mut recorder)?;
            journal.compact()?;
            journal.note_changed_paths(has_guests)?;
            if dry_run {
                journal.revert()?;
            }
            recorder.finish(&closing)?;
            Ok(value)
        });
        match outcome {
            Ok(value) => {
                if let Err(error) = self.archive_if_due(&store) {
                    self.warn(&format!("old runs were not archived: {error}"));
                }
                self.close(store);
                Ok((run, value))
            }
            // A guest's output may have been seen, so the marker stays to show an interrupted run.
            Err(error) if recorder.has_rows() => Err(error),
            Err(error) => {
                if store.db.unmark_run(run).is_ok() {
                    store.abandon();
                }
                Err(error)
            }
        }
    }

    /// Closes a store whose transaction has committed, so that nothing is an error any more.
    fn close(&self, store: Store) {
        let obstacle = match store.close() {
            Ok(true) => return,
            Ok(false) => "a reader has the store open".into(),
            Err(error) => error.to_string(),
        };
        let path = self.path.display();
        self.warn(&format!("{obstacle}: the newest changes are safe in {path}-wal, but a copy of {path} alone lacks them"));
    }

    fn warn(&self, message: &str) {
        (self.observer)(Event::Warning(message));
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Sandbox")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}
