use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The result of an operation on a sandbox.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why tapebox could not do what was asked.
///
/// A guest that fails, traps or meets a limit is no error: see [`Output`](crate::Output).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes its fields")]
pub enum Error {
    /// The store does not exist, and the operation does not create one.
    #[error("there is no store at {path}")]
    #[non_exhaustive]
    NoStore { path: PathBuf },

    /// The file is something other than an AgentFS store.
    #[error("{path} is not an AgentFS store: {reason}")]
    #[non_exhaustive]
    NotAStore { path: PathBuf, reason: String },

    /// A later release of tapebox wrote the store.
    #[error(
        "{path} has tape format {found}, which is newer than this tapebox's format {supported}; \
         upgrade tapebox"
    )]
    #[non_exhaustive]
    NewerFormat {
        path: PathBuf,
        found: u64,
        supported: u64,
    },

    /// Another tapebox writer held the store for the whole wait.
    #[error("{path} is locked: another tapebox was still writing to it after {waited:.0?}")]
    #[non_exhaustive]
    Busy { path: PathBuf, waited: Duration },

    /// A program other than tapebox holds the store.
    #[error(
        "the store is locked by another program; an AgentFS SDK locks it for as long as it has \
         the file open, even when idle"
    )]
    #[non_exhaustive]
    Locked,

    /// The store's contents contradict each other.
    #[error("the store is damaged: {reason}")]
    #[non_exhaustive]
    Damaged { reason: String },

    /// The disk is full, or a quota or a limit on the size of files is reached.
    #[error("the disk has no room for the store: {cause}")]
    #[non_exhaustive]
    Full { cause: io::Error },

    /// SQLite failed.
    #[error("SQLite: {reason}")]
    #[non_exhaustive]
    Database { reason: String },

    /// No bundled tool, added tool or wasm file has this name.
    #[error("{name}: no such tool")]
    #[non_exhaustive]
    ToolNotFound { name: String },

    /// The tool is not wasm, not a WASI command, or imports something that tapebox lacks.
    #[error("{name} cannot be run: {reason}")]
    #[non_exhaustive]
    NotRunnable { name: String, reason: String },

    /// The tape has no run with this id.
    #[error("the store has no run {run}")]
    #[non_exhaustive]
    NoSuchRun { run: u64 },

    /// The run executed no wasm, did not finish, or was collected.
    #[error("run {run} cannot be replayed: {reason}")]
    #[non_exhaustive]
    NotReplayable { run: u64, reason: String },

    /// What a run found or left cannot be worked out any more.
    #[error("run {run}: {reason}")]
    #[non_exhaustive]
    HistoryLost { run: u64, reason: String },

    /// Later work has touched these paths, keys or tools, so nothing was undone.
    #[error("run {run} cannot be undone, because later work touched {}", names.join(", "))]
    #[non_exhaustive]
    Conflict {
        run: u64,
        names: Vec<String>,
        /// The later runs that wrote to them, oldest first. An outside writer has none.
        later: Vec<u64>,
    },

    /// The run is on the tape with its changes, but not all of its output reached the sink.
    #[error(
        "run {run} ended with status {exit_code} and was kept, but its output was not all \
         written: {cause}"
    )]
    #[non_exhaustive]
    Undelivered {
        run: u64,
        exit_code: u8,
        cause: io::Error,
    },

    /// A path inside the store cannot be used. `errno` is a name such as `ENOENT`.
    #[error("{path} in the store: {reason}")]
    #[non_exhaustive]
    Path {
        path: String,
        errno: &'static str,
        reason: String,
    },

    /// A file or stream of the host failed.
    #[error("{path}: {cause}")]
    #[non_exhaustive]
    Host { path: PathBuf, cause: io::Error },

    /// A provider, a database or a bucket cannot be reached, or answered with an error.
    #[error("{name}: {reason}")]
    #[non_exhaustive]
    Outside { name: String, reason: String },

    /// Other workers wrote to a bucket's store first, at every attempt. Nothing was kept.
    #[error("{name}: other workers came first {attempts} times")]
    #[non_exhaustive]
    Contended { name: String, attempts: u32 },

    /// An earlier run had this idempotency key and was another command.
    #[error("the idempotency key {key:?} belongs to run {run}, which was another command")]
    #[non_exhaustive]
    KeyReused { key: String, run: u64 },

    /// The host's files are no longer those that the changes were made to, so none was applied.
    #[error("nothing was applied, because the host has changed {}", paths.join(", "))]
    #[non_exhaustive]
    HostChanged { paths: Vec<String> },

    /// A replay was cancelled, or a run was abandoned before it began. Nothing has changed.
    #[error("it was cancelled")]
    Cancelled,

    /// An argument is not acceptable.
    #[error("{reason}")]
    #[non_exhaustive]
    Invalid { reason: String },

    /// Code that was compiled ahead of time does not fit, is damaged, or cannot be trusted.
    #[error("the precompiled code in {path} cannot be used: {reason}")]
    #[non_exhaustive]
    Precompiled { path: PathBuf, reason: String },

    /// The wasm engine failed for a reason that is not the guest's.
    #[error("the wasm engine failed: {reason}")]
    #[non_exhaustive]
    Engine { reason: String },
}

impl Error {
    pub(crate) fn damaged(reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::Damaged { reason }
    }

    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::Invalid { reason }
    }

    pub(crate) fn engine(error: wasmtime::Error) -> Self {
        let reason = format!("{error:#}");
        Self::Engine { reason }
    }
}

/// Names the host path that an I/O error is about.
pub(crate) trait OnHost<T> {
    fn on_host(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> OnHost<T> for Result<T, E> {
    fn on_host(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Host {
            path: path.as_ref().to_owned(),
            cause: cause.into(),
        })
    }
}
