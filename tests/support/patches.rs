//! Holding `tapebox diff` against the real `git apply`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Outcome, Store, Tree};

impl Store {
    /// Gets the whole store into a directory beside it.
    #[track_caller]
    pub fn checkout(&self, name: &str) -> PathBuf {
        self.tapebox(&["get", "--delete", "/", name]).ok();
        self.host(name)
    }

    /// Asserts that the patch of `diff` with these arguments turns one directory into the other.
    #[track_caller]
    pub fn assert_patch(&self, arguments: &[&str], from: &Path, to: &Path) -> String {
        let patch = self.tapebox(&[&["diff"], arguments].concat());
        assert_applies(&patch, from, to)
    }
}

/// Asserts that a command printed a patch that turns one directory into the other.
#[track_caller]
pub fn assert_applies(patch: &Outcome, from: &Path, to: &Path) -> String {
    let shown = patch.ok();
    // git knows no empty directories, and would find them in its way.
    for name in Tree::of(from).0.keys().skip(1).rev() {
        let _ = fs::remove_dir(from.join(name));
    }
    let mut git = Command::new("git");
    git.args(["apply", "--allow-empty", "--whitespace=nowarn"])
        .current_dir(from)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CEILING_DIRECTORIES", from.parent().unwrap());
    let applied = Outcome::of(&mut git, &patch.stdout);
    assert_eq!(applied.code, 0, "{applied}\n{shown:.4000}");
    assert_eq!(as_git_sees(from), as_git_sees(to), "{shown:.4000}");
    shown
}

/// Files with their execute bit, and links.
fn as_git_sees(top: &Path) -> BTreeMap<PathBuf, String> {
    let describe = |name: PathBuf| {
        let path = top.join(&name);
        let metadata = fs::symlink_metadata(&path).unwrap();
        let description = if metadata.is_symlink() {
            fs::read_link(path).unwrap().display().to_string()
        } else {
            let hash = blake3::hash(&fs::read(path).ok()?);
            format!("{:o} {hash}", metadata.mode() & 0o100)
        };
        Some((name, description))
    };
    Tree::of(top).0.into_keys().filter_map(describe).collect()
}
