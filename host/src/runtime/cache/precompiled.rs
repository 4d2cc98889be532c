//! A directory of code that was compiled ahead of time, and is only read.
//!
//! `HASH.code` is a program's. `tapebox-VERSION.code` is that of an empty module: it is written last,
//! and loading it shows whether the rest is for this release, engine and processor.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use tempfile::NamedTempFile;
use wasmtime::Engine;

use super::code;
use crate::error::{Error, OnHost, Result};
use crate::runtime::{BUNDLED, Compiled};
use crate::store::Hash;

const SUFFIX: &str = ".code";
const PROBE_PREFIX: &str = "tapebox-";
const PROBE: &str = concat!("tapebox-", env!("CARGO_PKG_VERSION"), ".code");
const PROBE_KEY: Hash = [0; 32];
const EMPTY_MODULE: &[u8] = b"\0asm\x01\0\0\0";

pub(in crate::runtime) struct Precompiled {
    path: PathBuf,
    /// Files are reached through this, so whoever can rename the directory gains nothing.
    directory: File,
}

impl Precompiled {
    /// Refuses a directory that would leave any bundled tool to be compiled.
    pub fn open(path: PathBuf, engine: &Engine) -> Result<Self> {
        let mut options = File::options();
        let opened = (options.read(true).custom_flags(libc::O_DIRECTORY)).open(&path);
        let directory = opened.on_host(&path)?;
        let this = Self { path, directory };
        this.require_trust("it", &this.directory)?;
        let is_current = this.load_file(engine, PROBE, &PROBE_KEY)?.is_some();
        if !is_current || !BUNDLED.iter().all(|module| this.has(&module.hash)) {
            return Err(this.refusal(format!(
                "it is incomplete, or for another build than this tapebox {}; write it again with \
                 `tapebox precompile`",
                env!("CARGO_PKG_VERSION")
            )));
        }
        Ok(this)
    }

    pub fn has(&self, program: &Hash) -> bool {
        rustix::fs::statat(&self.directory, name(program), AtFlags::empty()).is_ok()
    }

    /// None if the directory lacks the program.
    pub fn load(&self, engine: &Engine, program: &Hash) -> Result<Option<Compiled>> {
        self.load_file(engine, &name(program), program)
    }

    fn load_file(&self, engine: &Engine, name: &str, key: &Hash) -> Result<Option<Compiled>> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = match rustix::fs::openat(&self.directory, name, flags, Mode::empty()) {
            Err(rustix::io::Errno::NOENT) => return Ok(None),
            opened => File::from(opened.on_host(self.path.join(name))?),
        };
        let metadata = self.require_trust(name, &file)?;
        if !code::is_whole(&file, &metadata, key).on_host(self.path.join(name))? {
            return Err(self.refusal(format!("{name} is damaged")));
        }
        // SAFETY: only those who could replace this program can have written the file, the checksum
        // shows that it is an engine's own output, and it is replaced by renaming.
        unsafe { code::map(engine, &file) }
            .map(Some)
            .map_err(|error| {
                self.refusal(format!("it is for another engine or processor: {error:#}"))
            })
    }

    /// A deployment's files often belong to another user than the one who runs it.
    fn require_trust(&self, what: &str, file: &File) -> Result<Metadata> {
        let metadata = file.metadata().on_host(&self.path)?;
        let owns_the_program = |user| {
            let program = std::env::current_exe().and_then(fs::metadata);
            program.is_ok_and(|program| program.uid() == user)
        };
        let (owner, us) = (metadata.uid(), rustix::process::geteuid().as_raw());
        if metadata.mode() & 0o022 != 0 {
            Err(self.refusal(format!("others can write to {what}")))
        } else if owner != us && owner != 0 && !owns_the_program(owner) {
            Err(self.refusal(format!(
                "{what} belongs to neither this user, root nor the owner of this program"
            )))
        } else {
            Ok(metadata)
        }
    }

    fn refusal(&self, reason: String) -> Error {
        let path = self.path.clone();
        Error::Precompiled { path, reason }
    }
}

/// Replaces the code in a directory, and leaves its other files alone. `compile` is given the wasm
/// of the empty module.
pub(in crate::runtime) fn write(
    directory: &Path,
    programs: &[(Hash, Vec<u8>)],
    compile: impl FnOnce(&[u8]) -> Result<Vec<u8>>,
) -> Result<()> {
    let probe = compile(EMPTY_MODULE)?;
    let replace = || {
        (DirBuilder::new().recursive(true).mode(0o755)).create(directory)?;
        remove_code(directory)?;
        for (program, code) in programs {
            write_file(directory, &name(program), program, code)?;
        }
        write_file(directory, PROBE, &PROBE_KEY, &probe)
    };
    replace().on_host(directory)
}

fn write_file(directory: &Path, name: &str, key: &Hash, code: &[u8]) -> io::Result<()> {
    let draft = NamedTempFile::new_in(directory)?;
    code::write(draft.as_file(), key, code)?;
    (draft.as_file()).set_permissions(Permissions::from_mode(0o644))?;
    draft.persist(directory.join(name))?;
    Ok(())
}

fn remove_code(directory: &Path) -> io::Result<()> {
    let is_ours = |stem: &str| {
        stem.starts_with(PROBE_PREFIX) || hex::decode_to_slice(stem, &mut Hash::default()).is_ok()
    };
    for file in fs::read_dir(directory)? {
        let name = file?.file_name();
        let stem = name.to_str().and_then(|name| name.strip_suffix(SUFFIX));
        match stem
            .is_some_and(is_ours)
            .then(|| fs::remove_file(directory.join(&name)))
        {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

fn name(program: &Hash) -> String {
    hex::encode(program) + SUFFIX
}
