//! A directory tree in a form that can be compared.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::sandbox::Sandbox;

/// A line for each entry that is not the same on the host and in the store.
pub fn differences(sandbox: &Sandbox) -> Vec<String> {
    let gnu = describe(&sandbox.work, &HashMap::new());
    let ours = describe(&sandbox.get(), &stored_modes(sandbox));
    let side = |entry| {
        if gnu.contains(entry) {
            "GNU"
        } else {
            "tapebox"
        }
    };
    gnu.symmetric_difference(&ours)
        .map(|entry| format!("only {} left {entry}", side(entry)))
        .collect()
}

/// The modes by relative path. `get` keeps the set-user-ID and set-group-ID bits off the host.
fn stored_modes(sandbox: &Sandbox) -> HashMap<PathBuf, u32> {
    let query = "
        WITH RECURSIVE tree(path, ino) AS (
            VALUES ('', 1)
            UNION ALL
            SELECT path || '/' || name, fs_dentry.ino FROM tree JOIN fs_dentry ON parent_ino = tree.ino
        )
        SELECT substr(path, length(?1) + 2), mode FROM tree JOIN fs_inode USING (ino)
        WHERE instr(path, ?1 || '/') = 1";
    let store = sandbox.store.connect();
    let mut statement = store.prepare(query).unwrap();
    let rows = statement.query_map([sandbox.work_name()], |row| {
        Ok((row.get::<_, String>(0)?.into(), row.get(1)?))
    });
    rows.unwrap().map(Result::unwrap).collect()
}

/// A line for each entry below `root`: its path, mode, content, link count and time.
fn describe(root: &Path, modes: &HashMap<PathBuf, u32>) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    let mut directories = vec![root.to_owned()];
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(directory).unwrap() {
            let path = entry.unwrap().path();
            let status = path.symlink_metadata().unwrap();
            let content = if status.is_dir() {
                directories.push(path.clone());
                "directory".into()
            } else if status.is_symlink() {
                format!("link to {:?}", path.read_link().unwrap())
            } else {
                format!(
                    "{}, {} names",
                    summarize(&fs::read(&path).unwrap()),
                    status.nlink()
                )
            };
            // The two sides run at different moments, so only times that were set can agree.
            let time = match status.modified().unwrap().elapsed() {
                Ok(age) if age.as_secs() < 3600 => "now".into(),
                _ => format!("{}.{:09}", status.mtime(), status.mtime_nsec()),
            };
            let name = path.strip_prefix(root).unwrap();
            let mode = modes.get(name).copied().unwrap_or(status.mode());
            lines.insert(format!(
                "{name:?}: mode {mode:o}, {content}, modified {time}"
            ));
        }
    }
    lines
}

fn summarize(bytes: &[u8]) -> String {
    if bytes.len() <= 80 {
        return format!("\"{}\"", bytes.escape_ascii());
    }
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    format!("{} bytes with hash {:x}", bytes.len(), hasher.finish())
}
