//! Compiled code on disk, by the hashes of the wasm and of the engine's settings.
//!
//! Loading it is running native code, so it lives outside any store, in a directory that only its
//! user can write to.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use wasmtime::component::Component;
use wasmtime::{Engine, Module, Precompiled};

use super::Compiled;
use crate::error::Result;
use crate::event::{Event, Observer};
use crate::store::Hash;

pub(super) struct Cache {
    directory: Option<PathBuf>,
    /// Why the directory cannot be used, once it has been looked at.
    refusal: OnceLock<Option<String>>,
}

pub(super) fn default_directory() -> Option<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let all_caches =
        || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    variable("TAPEBOX_CACHE").or_else(|| Some(all_caches()?.join("tapebox")))
}

impl Cache {
    pub fn new(directory: Option<PathBuf>, engine: &Engine) -> Self {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        Self {
            directory: directory
                .map(|directory| directory.join(format!("code-{:016x}", settings.finish()))),
            refusal: OnceLock::new(),
        }
    }

    /// Whether the cache works, and does not have this program.
    pub fn lacks(&self, hash: &Hash) -> bool {
        self.entry(hash).is_ok_and(|entry| !entry.exists())
    }

    pub fn get_or_compile(
        &self,
        engine: &Engine,
        hash: &Hash,
        compile: impl FnOnce() -> Result<Compiled>,
        gives_up: &dyn Fn() -> bool,
        observer: &Observer,
    ) -> Result<Compiled> {
        let entry = self.entry(hash);
        let cached = || load(engine, entry.as_ref().ok()?);
        if let Some(compiled) = cached() {
            return Ok(compiled);
        }
        // Others who want the same program wait for it. The lock only saves work.
        let lock = entry
            .as_ref()
            .ok()
            .and_then(|entry| Compiling::wait(entry, gives_up).ok());
        if let Some(compiled) = cached() {
            return Ok(compiled);
        }
        let compiled = compile()?;
        if let Err(reason) =
            entry.and_then(|entry| save(&entry, &compiled).map_err(|error| format!("{error:#}")))
        {
            let warning = format!(
                "compiled code is not cached ({reason}); set TAPEBOX_CACHE to a private directory"
            );
            observer(Event::Warning(&warning));
        }
        drop(lock);
        Ok(compiled)
    }

    fn entry(&self, hash: &Hash) -> Result<PathBuf, String> {
        let directory = self
            .directory
            .as_ref()
            .ok_or("there is no home directory")?;
        let refuse = |error| format!("{}: {error}", directory.display());
        match self
            .refusal
            .get_or_init(|| make_private(directory).err().map(refuse))
        {
            Some(refusal) => Err(refusal.clone()),
            None => Ok(directory.join(hex::encode(hash))),
        }
    }
}

fn make_private(directory: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)?;
    is_private(&fs::metadata(directory)?)
        .then_some(())
        .ok_or_else(|| io::Error::other("others can write to it"))
}

fn is_private(metadata: &fs::Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

/// None for an entry that is missing or cut short.
fn load(engine: &Engine, entry: &Path) -> Option<Compiled> {
    let file = File::open(entry)
        .ok()
        .filter(|file| file.metadata().is_ok_and(|file| is_private(&file)))?;
    // SAFETY: only this user can have written the file, which `save` does with the engine's own
    // output, and it is replaced by renaming, never changed in place.
    unsafe {
        if let Ok(module) = Module::deserialize_open_file(engine, file) {
            return Some(Compiled::Module(module));
        }
        (Engine::detect_precompiled_file(entry).ok()? == Some(Precompiled::Component)).then(
            || {
                Component::deserialize_file(engine, entry)
                    .ok()
                    .map(Compiled::Component)
            },
        )?
    }
}

fn save(entry: &Path, compiled: &Compiled) -> wasmtime::Result<()> {
    let code = match compiled {
        Compiled::Module(module) => module.serialize()?,
        Compiled::Component(component) => component.serialize()?,
    };
    let mut file = tempfile::NamedTempFile::new_in(entry.parent().unwrap_or(entry))?;
    file.write_all(&code)?;
    file.as_file().sync_data()?;
    file.persist(entry)?;
    Ok(())
}

struct Compiling {
    path: PathBuf,
    _held: File,
}

impl Compiling {
    fn wait(entry: &Path, gives_up: &dyn Fn() -> bool) -> io::Result<Self> {
        let path = entry.with_extension("lock");
        let file = File::create(&path)?;
        while let Err(refusal) = file.try_lock() {
            if !matches!(refusal, fs::TryLockError::WouldBlock) || gives_up() {
                return Err(refusal.into());
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        Ok(Self { path, _held: file })
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        // An earlier holder may have removed it already.
        let _ = fs::remove_file(&self.path);
    }
}
