//! The public face of a store: every operation opens or borrows it, and does one thing.

mod apply;
mod calls;
mod check;
mod command;
mod files;
mod fingerprint;
mod get;
mod history;
mod keys;
mod memory;
mod new_file;
mod output;
mod precompile;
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

pub use self::apply::{Overlay, Settled};
pub use self::calls::ToolCall;
pub use self::check::Checked;
pub use self::command::{Command, Output};
pub use self::files::DirectoryEntry;
pub use self::history::{Change, ChangeKind, Diff, FileUse, Undone};
pub use self::precompile::Precompile;
pub use self::replay::Replay;
pub use self::report::Reported;
pub use self::run::Running;
pub use self::runs::RunInfo;
pub use self::tools::Tool;
pub use self::transfer::{Copied, Transfer};
pub use self::upkeep::{Archived, Collected, Exported};
use crate::error::{Error, Result};
use crate::event::{Event, Observer};
use crate::runtime::Runtime;
use crate::store::{Header, Journal, Pool, Resident, Store};
use crate::tape::{Closing, Recorder};

/// Sees each command before it runs, and may change or refuse it.
type Screen = dyn Fn(&mut Command) -> Result<()> + Send + Sync;

/// One store: an agent's files, keys and tape in one SQLite file, or [in memory](Self::in_memory).
///
/// The file is open only during an operation, and the first one that writes creates it. Writers
/// take turns, across threads and processes; readers do not wait.
///
/// A sandbox is cheap to make and to clone, and clones share the store. Its operations block, but
/// for [`run_async`](Self::run_async).
#[derive(Clone)]
pub struct Sandbox {
    runtime: Runtime,
    /// Only a name, if the store is resident.
    path: PathBuf,
    resident: Option<Arc<Resident>>,
    screen: Option<Arc<Screen>>,
    pool: Option<Pool>,
    lock_wait: Duration,
    observer: Arc<Observer>,
}

impl Sandbox {
    /// A sandbox on the store at `path`.
    pub fn new(runtime: &Runtime, path: impl Into<PathBuf>) -> Self {
        Self {
            runtime: runtime.clone(),
            path: path.into(),
            resident: None,
            screen: None,
            pool: None,
            lock_wait: Duration::from_secs(30),
            observer: Arc::new(|_| {}),
        }
    }

    pub(crate) fn on_resident(runtime: &Runtime, resident: Arc<Resident>) -> Self {
        Self {
            resident: Some(resident.clone()),
            ..Self::new(runtime, resident.name())
        }
    }

    #[cfg_attr(not(feature = "s3"), allow(dead_code))]
    pub(crate) fn screen(
        mut self,
        screen: impl Fn(&mut Command) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.screen = Some(Arc::new(screen));
        self
    }

    /// How long a writer waits for its turn: 30 seconds by default.
    #[must_use]
    pub fn lock_wait(mut self, wait: Duration) -> Self {
        self.lock_wait = wait;
        self
    }

    /// Lets the file stay open between writes, for a server that makes many short runs.
    #[must_use]
    pub fn pool(mut self, pool: &Pool) -> Self {
        self.pool = Some(pool.clone());
        self
    }

    /// Sends progress and warnings to `observer`. Without one they are dropped.
    #[must_use]
    pub fn on_event(mut self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.observer = Arc::new(observer);
        self
    }

    /// The size of the store in bytes. One that is not in a file of its own counts no bundled tools.
    pub fn size(&self) -> Result<u64> {
        self.read()?.db.file_size()
    }

    fn read(&self) -> Result<Store> {
        match &self.resident {
            Some(resident) => Store::read_resident(resident, self.lock_wait),
            None => Store::read(&self.path),
        }
    }

    fn write(&self) -> Result<Store> {
        self.write_unless(&|| false)
    }

    fn write_unless(&self, gives_up: &dyn Fn() -> bool) -> Result<Store> {
        if gives_up() {
            return Err(Error::Cancelled);
        }
        let store = match &self.resident {
            Some(resident) => Store::write_resident(resident, self.lock_wait, gives_up),
            None => Store::write_unless(&self.path, self.lock_wait, self.pool.as_ref(), gives_up),
        };
        store.map_err(|error| match error {
            Error::Busy { .. } if gives_up() => Error::Cancelled,
            other => other,
        })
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
