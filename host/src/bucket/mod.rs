//! Stores in an S3 bucket, for workers that keep no state that matters.
//!
//! A store is a series of commits, each with the SQLite pages that one write changed. A commit is
//! created only if its number is free, and that is all the coordination there is. None is ever
//! deleted, so no number becomes free again.

mod cache;
mod client;
mod commit;
mod follow;
mod format;
mod options;
mod pace;
mod reactor;
mod series;
mod snapshot;
mod tools;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use self::cache::{Cache, Slot};
use self::client::Client;
pub use self::options::BucketOptions;
use self::snapshot::Snapshots;
use crate::error::{Error, Result};
use crate::store::Resident;
use crate::{Command, Runtime, Sandbox};

const MAX_NAME: usize = 128;

/// Named stores under a prefix of an S3 bucket, which any number of workers can use at once.
///
/// Every method blocks, so async code calls them through `spawn_blocking`. Clones share their local
/// copies of stores. Dropping the last clone waits for any snapshot, and then removes the copies.
///
/// ```no_run
/// use tapebox::{Bucket, BucketOptions, Command, Runtime};
///
/// let bucket = Bucket::open(&Runtime::new()?, "s3://agents/live", BucketOptions::from_env())?;
/// let output = bucket.write("acme", |sandbox| sandbox.run(Command::script("date >> /log")))?;
/// let checked = bucket.read("acme", |sandbox| sandbox.check())?;
/// # Ok::<(), tapebox::Error>(())
/// ```
#[derive(Clone)]
pub struct Bucket {
    snapshots: Arc<Snapshots>,
    worker: Arc<Worker>,
}

struct Worker {
    runtime: Runtime,
    options: BucketOptions,
    cache: Cache,
    client: Client,
}

impl Bucket {
    /// Connects to `s3://BUCKET/PREFIX`, and uploads the bundled tools that are not there yet. A
    /// server that does not honour conditional writes is refused.
    pub fn open(runtime: &Runtime, url: &str, options: BucketOptions) -> Result<Self> {
        let worker = Arc::new(Worker {
            runtime: runtime.clone(),
            client: Client::new(url, options.s3.clone())?,
            cache: Cache::new(&options.cache_dir, options.cache_size)?,
            options,
        });
        worker.client.require_conditional_writes()?;
        worker.upload_tools()?;
        let snapshots = Arc::new(Snapshots::start(worker.clone())?);
        Ok(Self { snapshots, worker })
    }

    /// Gives `work` a read-only sandbox with every write that any worker had acknowledged before
    /// this call. It is closed when `work` returns.
    ///
    /// A name has 1 to 128 ASCII letters, digits, `-`, `_` and `.`, and does not start with a dot.
    /// If no store has it, the error is [`Error::NoStore`].
    pub fn read<T, E: From<Error>>(
        &self,
        name: &str,
        work: impl FnOnce(&Sandbox) -> Result<T, E>,
    ) -> Result<T, E> {
        let (worker, url) = (&self.worker, self.worker.url_of(checked(name)?));
        worker.cache.with_slot(name, |slot| {
            let local = worker.current(slot)?;
            if local.head.number == 0 {
                return Err(Error::NoStore { path: url.into() }.into());
            }
            let opened = (local.replica()).open_for_reading(url.as_ref(), worker.tools())?;
            work(&worker.sandbox(opened.0.clone()))
        })
    }

    /// Gives `work` a sandbox on the store, which is created if need be, and returns its value once
    /// all that it changed is in the bucket, as one commit. If it fails or panics, nothing is kept.
    ///
    /// If another worker commits first, `work` is called again on the store as that left it, so it
    /// must have no other effects. A command with a sink or a writable provider is refused for that
    /// reason. After the last of the [attempts](BucketOptions::attempts), the error is
    /// [`Error::Contended`].
    ///
    /// After [`Error::Outside`] the commit may have arrived all the same. An
    /// [idempotency key](Command::idempotency_key) makes a retry safe.
    pub fn write<T, E: From<Error>>(
        &self,
        name: &str,
        mut work: impl FnMut(&Sandbox) -> Result<T, E>,
    ) -> Result<T, E> {
        let (worker, url) = (&self.worker, self.worker.url_of(checked(name)?));
        let attempts = worker.options.attempts;
        worker.cache.with_slot(name, |slot| {
            let mut pace = worker.wait_for(slot, slot.turn.lock())?;
            for losses in 0..attempts {
                let started = pace.pause(losses)?;
                let local = worker.current(slot)?;
                let draft = local.replica().draft(url.as_ref(), worker.tools())?;
                let value = work(&worker.sandbox(draft.resident()))?;
                let Some(changes) = draft.finish()? else {
                    return Ok(value);
                };
                let base = local.head.clone();
                drop(local);
                if let Some(head) = worker.commit(slot, &base, &changes)? {
                    pace.won(started);
                    self.snapshots.after_commit(slot, &base, &head);
                    return Ok(value);
                }
            }
            let name = url;
            Err(Error::Contended { name, attempts }.into())
        })
    }
}

impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Bucket")
            .field("url", &self.worker.client.url)
            .finish_non_exhaustive()
    }
}

impl Worker {
    fn sandbox(&self, resident: Arc<Resident>) -> Sandbox {
        let observer = self.options.observer.clone();
        Sandbox::on_resident(&self.runtime, resident)
            .screen(Command::require_repeatable)
            .lock_wait(self.options.lock_wait)
            .on_event(move |event| observer(event))
    }

    fn wait_for<G>(&self, slot: &Slot, lock: impl Future<Output = G>) -> Result<G> {
        self.wait_at_most(self.options.lock_wait, slot, lock)
    }

    fn wait_at_most<G>(
        &self,
        waited: Duration,
        slot: &Slot,
        lock: impl Future<Output = G>,
    ) -> Result<G> {
        let guard = (self.client.reactor).wait(async { tokio::time::timeout(waited, lock).await });
        guard.map_err(|_| {
            let path = self.url_of(&slot.name).into();
            Error::Busy { path, waited }
        })
    }

    fn url_of(&self, store: &str) -> String {
        format!("{}/stores/{store}", self.client.url)
    }
}

fn checked(name: &str) -> Result<&str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=MAX_NAME).contains(&name.len()) && name.bytes().all(is_plain) && !name.starts_with('.')
    {
        return Ok(name);
    }
    Err(Error::invalid(format!(
        "a store's name has 1 to {MAX_NAME} ASCII letters, digits, `-`, `_` and `.`, and does not \
         start with a dot"
    )))
}
