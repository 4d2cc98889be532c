//! Making a store that appears whole or not at all.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::io::Errno;
use tempfile::{TempDir, TempPath};

use crate::error::{OnHost, Result};
use crate::store::beside;

/// Has `write` make a draft, which then becomes `file`. Nothing is ever replaced.
pub(super) fn create_whole<T>(file: &Path, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    // SQLite would apply a log that some other store left to the new file.
    for taken in ["", "-wal", "-journal"].map(|suffix| beside(file, suffix)) {
        if taken.symlink_metadata().is_ok() {
            return Err(Errno::EXIST).on_host(taken);
        }
    }
    let directory = std::path::absolute(file).on_host(file)?.with_file_name("");
    let scratch = TempDir::with_prefix_in(".tapebox-", &directory).on_host(file)?;
    let draft = scratch.path().join("draft.db");
    let value = write(&draft)?;
    let publish = || -> io::Result<()> {
        File::open(&draft)?.sync_all()?;
        TempPath::try_from_path(&draft)?.persist_noclobber(file)?;
        File::open(&directory)?.sync_all()
    };
    publish().on_host(file).map(|()| value)
}
