//! A directory of the host as a value, for comparing one with another.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub struct Tree(pub BTreeMap<PathBuf, Entry>);

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    mode: String,
    /// The hash of a file, or the target of a link.
    contents: String,
    /// An earlier name of the same file.
    same_as: Option<PathBuf>,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
}

impl Tree {
    pub fn of(top: &Path) -> Self {
        let (mut entries, mut first_names) = (BTreeMap::new(), HashMap::new());
        let mut pending = vec![(PathBuf::new(), top.to_owned())];
        while let Some((name, path)) = pending.pop() {
            let metadata = fs::symlink_metadata(&path).unwrap();
            let contents = if metadata.is_symlink() {
                fs::read_link(&path).unwrap().display().to_string()
            } else if metadata.is_file() {
                blake3::hash(&fs::read(&path).unwrap()).to_string()
            } else {
                let children = names_in(&path).into_iter();
                pending.extend(children.map(|child| (name.join(&child), path.join(&child))));
                String::new()
            };
            let first_name = first_names.entry(metadata.ino()).or_insert(name.clone());
            let entry = Entry {
                mode: format!("{:o}", metadata.mode()),
                contents,
                same_as: (*first_name != name).then(|| first_name.clone()),
                modified: (metadata.mtime(), metadata.mtime_nsec()),
            };
            entries.insert(name, entry);
        }
        Self(entries)
    }

    pub fn timeless(mut self) -> Self {
        (self.0.values_mut()).for_each(|entry| entry.modified = (0, 0));
        self
    }

    /// Shows only the first name at which they differ.
    #[track_caller]
    pub fn assert_equals(&self, expected: &Self) {
        for name in expected.0.keys().chain(self.0.keys()) {
            assert_eq!(self.0.get(name), expected.0.get(name), "at {name:?}");
        }
    }
}

/// The names in a directory of the host, in order.
pub fn names_in(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}
