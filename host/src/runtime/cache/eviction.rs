//! Keeping the cache within its size, since guests can run any number of programs.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use super::{PREFIX, is_private};
use crate::runtime::Bundled;
use crate::store::Hash;

const SIZE_VARIABLE: &str = "TAPEBOX_CACHE_SIZE";
const DEFAULT_SIZE: u64 = 1 << 30;
/// A program counts as at least this much, which bounds their number too.
const LEAST_SIZE: u64 = 256 << 10;

/// The files of one program.
#[derive(Default)]
struct Group {
    used: Option<SystemTime>,
    bytes: u64,
    files: Vec<PathBuf>,
}

/// Removes the least recently used programs beyond the limit, those of other engines included. The
/// bundled tools neither count nor go. A process that has mapped a removed file keeps its code.
pub(super) fn trim(current: &Path) -> io::Result<()> {
    let mut groups = Vec::new();
    for directory in fs::read_dir(current.parent().unwrap_or(current))?.flatten() {
        if (directory.file_name().as_encoded_bytes()).starts_with(PREFIX.as_bytes())
            && (directory.metadata()).is_ok_and(|found| found.is_dir() && is_private(&found))
        {
            let path = directory.path();
            let mut programs = programs(&path)?;
            programs.retain(|hash, _| path != current || Bundled::with_hash(hash).is_none());
            groups.extend(programs.into_values());
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.used));
    let (limit, mut total) = (limit()?, 0);
    for group in groups {
        total += group.bytes.max(LEAST_SIZE);
        for file in group.files.iter().filter(|_| total > limit) {
            match fs::remove_file(file) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }
    Ok(())
}

fn limit() -> io::Result<u64> {
    let Some(text) = env::var_os(SIZE_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_SIZE);
    };
    let size = (parse_size::Config::new().with_binary()).parse_size(text.as_encoded_bytes());
    size.map_err(|_| io::Error::other(format!("{SIZE_VARIABLE} is not a size such as 512M")))
}

/// Files that are not named for a hash are someone else's.
fn programs(directory: &Path) -> io::Result<BTreeMap<Hash, Group>> {
    let mut programs = BTreeMap::<_, Group>::new();
    for file in fs::read_dir(directory)?.flatten() {
        let (path, mut hash) = (file.path(), Hash::default());
        let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
        // Another process may be removing it.
        if let (Ok(()), Ok(metadata)) = (hex::decode_to_slice(stem, &mut hash), file.metadata()) {
            let group = programs.entry(hash).or_default();
            group.used = group.used.max(metadata.modified().ok());
            group.bytes += metadata.len();
            group.files.push(path);
        }
    }
    Ok(programs)
}
