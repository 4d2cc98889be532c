//! Compiled code on disk, by the hashes of the wasm and of the engine's settings.
//!
//! Loading it is running native code, so it lives outside any store, in a directory that only its
//! user can write to.

mod code;
mod entry;
mod eviction;
pub(super) mod precompiled;

use std::env;
use std::fs::{DirBuilder, File, Metadata};
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use wasmtime::Engine;

use self::entry::Entry;
use self::precompiled::Precompiled;
use super::Compiled;
use crate::error::Result;
use crate::event::{Event, Observer};
use crate::store::Hash;

/// Of the directory for one engine's code.
const PREFIX: &str = "code-";

pub(super) struct Cache {
    /// Looked at first.
    precompiled: Option<Precompiled>,
    directory: Option<PathBuf>,
    /// Whether the last program that was compiled could not be kept.
    is_failing: AtomicBool,
}

pub(super) fn variable(name: &str) -> Option<PathBuf> {
    (env::var_os(name).filter(|value| !value.is_empty())).map(PathBuf::from)
}

pub(super) fn default_directory() -> Option<PathBuf> {
    let all_caches =
        || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    variable("TAPEBOX_CACHE").or_else(|| Some(all_caches()?.join("tapebox")))
}

impl Cache {
    pub fn new(
        directory: Option<PathBuf>,
        precompiled: Option<Precompiled>,
        engine: &Engine,
    ) -> Self {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        Self {
            precompiled,
            directory: directory
                .map(|directory| directory.join(format!("{PREFIX}{:016x}", settings.finish()))),
            is_failing: AtomicBool::new(false),
        }
    }

    pub fn has(&self, hash: &Hash) -> bool {
        self.precompiled.as_ref().is_some_and(|code| code.has(hash))
            || (self.directory.iter()).any(|directory| directory.join(hex::encode(hash)).exists())
    }

    /// Whether the cache works, and does not have this program.
    pub fn lacks(&self, hash: &Hash) -> bool {
        !self.is_failing.load(Ordering::Relaxed)
            && !self.has(hash)
            && (self.directory.iter()).any(|directory| open_private(directory).is_ok())
    }

    pub fn get_or_compile(
        &self,
        engine: &Engine,
        hash: &Hash,
        compile: impl FnOnce() -> Result<Compiled>,
        gives_up: &dyn Fn() -> bool,
        observer: &Observer,
    ) -> Result<Compiled> {
        if let Some(precompiled) = &self.precompiled
            && let Some(compiled) = precompiled.load(engine, hash)?
        {
            return Ok(compiled);
        }
        let warn = |message: String| observer(Event::Warning(&message));
        let not_kept = |reason: String| {
            if !self.is_failing.swap(true, Ordering::Relaxed) {
                warn(format!(
                    "compiled code is not cached ({reason}); set TAPEBOX_CACHE to a private \
                     directory that has room"
                ));
            }
        };
        let Some(directory) = &self.directory else {
            return compile().inspect(|_| not_kept("there is no home directory".into()));
        };
        let failed = |error: io::Error| not_kept(format!("{}: {error}", directory.display()));
        let entry = match open_private(directory) {
            Ok(directory) => Entry::new(directory, hash),
            Err(error) => return compile().inspect(|_| failed(error)),
        };
        if let Some(compiled) = entry.load(engine) {
            return Ok(compiled);
        }
        // Others who want the same program wait for it.
        let lock = entry.lock(gives_up);
        if let Some(compiled) = entry.load(engine) {
            return Ok(compiled);
        }
        let compiled = compile()?;
        match lock.and_then(|lock| lock.save(&compiled)) {
            Ok(()) => self.is_failing.store(false, Ordering::Relaxed),
            Err(error) => failed(error),
        }
        if let Err(error) = eviction::trim(directory) {
            warn(format!("the code cache was not trimmed: {error}"));
        }
        Ok(compiled)
    }
}

/// Entries are reached through this descriptor, so whoever can rename the directory gains nothing.
fn open_private(directory: &Path) -> io::Result<File> {
    let mut options = File::options();
    (options.read(true)).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW);
    let opened = match options.open(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            (DirBuilder::new().recursive(true).mode(0o700)).create(directory)?;
            options.open(directory)?
        }
        opened => opened?,
    };
    is_private(&opened.metadata()?)
        .then_some(opened)
        .ok_or_else(|| io::Error::other("others can write to it"))
}

fn is_private(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}
