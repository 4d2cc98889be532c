//! Host directories under `--mount`, and `apply`.

mod apply;
mod confinement;
mod guards;
mod history;
mod random;
mod reading;
mod scripts;

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Outcome, Store, Tree};

const MOUNT: &str = "repo:/work";
/// Prints every name with its kind, mode and contents.
const STATE: &str =
    "find . -printf '%p %y %m %l\\n' | sort; find . -type f -exec md5sum {} + | sort";
const FILES: &str = "
    mkdir -p src/deep/er docs empty
    echo one > a.txt; echo two > b.txt; seq 40000 > numbers
    printf 'caf\\303\\251\\r\\nno end' > 'docs/caf\u{e9} notes'; head -c 300 /dev/zero > docs/zeros
    echo 'fn main() {} // TODO' > src/main.rs; echo 'mod deep; // TODO' > src/lib.rs
    echo bottom > src/deep/er/file; ln -s ../a.txt src/link
    printf '#!/bin/sh\\necho ran \"$@\"\\n' > run.sh; chmod 755 run.sh";

/// A store, and beside it the directory `repo`, which runs see at `/work`.
struct Mounted(Store);

impl Deref for Mounted {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0
    }
}

impl Mounted {
    fn new() -> Self {
        let mounted = Self(Store::new());
        fs::create_dir(mounted.repo()).unwrap();
        mounted.on_host(FILES);
        mounted
    }

    fn repo(&self) -> PathBuf {
        self.host("repo")
    }

    /// Runs real bash in `repo`.
    #[track_caller]
    fn on_host(&self, script: &str) -> String {
        self.bash("repo", &format!("set -e; {script}")).ok()
    }

    fn bash(&self, directory: &str, script: &str) -> Outcome {
        let mut bash = Command::new("bash");
        bash.args(["-c", script]).current_dir(self.host(directory));
        Outcome::of(bash.env("LC_ALL", "C.UTF-8"), b"")
    }

    fn sh(&self, script: &str) -> Outcome {
        self.sh_with(&[], script)
    }

    fn sh_with(&self, options: &[&str], script: &str) -> Outcome {
        let start = ["sh", "--mount", MOUNT, "--cwd", "/work"];
        self.tapebox(&[&start, options, &["-c", script]].concat())
    }

    fn apply(&self, options: &[&str]) -> Outcome {
        self.tapebox(&[&["apply", MOUNT], options].concat())
    }

    #[track_caller]
    fn pending(&self) -> String {
        self.apply(&["--dry-run", "--name-status"]).ok()
    }

    /// Copies `repo` to another directory beside it.
    #[track_caller]
    fn snapshot(&self, name: &str) -> PathBuf {
        self.on_host(&format!("rm -rf ../{name}; cp -a . ../{name}"));
        self.host(name)
    }

    #[track_caller]
    fn assert_host_is(&self, name: &str) {
        let [found, expected] = ["repo", name].map(|name| Tree::of(&self.host(name)).timeless());
        found.assert_equals(&expected);
    }

    /// Asserts that the store has nothing left of the overlay but the mount point.
    #[track_caller]
    fn assert_cleared(&self) {
        assert_eq!(self.pending(), "");
        assert_eq!(self.shell("find /work -mindepth 1"), "");
        assert_eq!(self.value::<u64>("SELECT count(*) FROM fs_whiteout"), 0);
        assert_eq!(
            self.column::<String>("SELECT path FROM tape_bases"),
            ["/work"]
        );
    }
}
