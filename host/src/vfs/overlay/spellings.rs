//! Some filesystems take `.ENV` for `.env`, or one form of `é` for another. Such a name would get
//! round a rule or a whiteout, and `apply` would take one file for two.

use std::ffi::{OsStr, OsString};
use std::io;

use cap_std::fs::Dir;
use foldhash::{HashMap, HashSet};

const MOST_DIRECTORIES: usize = 64;

/// The names that some directories have listed.
#[derive(Default)]
pub(super) struct Spellings(HashMap<String, HashSet<OsString>>);

impl Spellings {
    /// Whether `name`, which `dir` at `path` has just answered to, is its entry's own spelling.
    pub fn is_exact(&mut self, dir: &Dir, path: &str, name: &str) -> io::Result<bool> {
        let mut others = [name.to_ascii_uppercase(), name.to_ascii_lowercase()].into_iter();
        let other = others.find(|other| other != name);
        let may_be_folded =
            !name.is_ascii() || other.is_some_and(|other| dir.symlink_metadata(other).is_ok());
        let name = OsStr::new(name);
        if !may_be_folded || self.0.get(path).is_some_and(|names| names.contains(name)) {
            return Ok(true);
        }
        if self.0.len() >= MOST_DIRECTORIES {
            self.0.clear();
        }
        let names = dir.entries()?.map(|entry| Ok(entry?.file_name()));
        let names = names.collect::<io::Result<HashSet<_>>>()?;
        let is_listed = names.contains(name);
        self.0.insert(path.into(), names);
        Ok(is_listed)
    }
}
