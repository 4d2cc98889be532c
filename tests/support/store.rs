//! A store in a temporary directory, and the `tapebox` command on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tapebox::{Runtime, Sandbox};
use tempfile::TempDir;

use super::{Outcome, names_in};

/// One cache for all tests, so that each program is compiled once.
pub fn code_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("code-cache")
}

pub static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Runtime::with_cache(code_cache()).unwrap());

/// The file is `agent.db`, which the first command that writes creates. Commands start in its
/// directory, so relative host paths stay in there.
pub struct Store {
    directory: TempDir,
}

impl Store {
    pub fn new() -> Self {
        let directory = TempDir::new().unwrap();
        Self { directory }
    }

    /// With pages of 4 KiB, as in a bucket or from an AgentFS SDK.
    pub fn with_small_pages() -> Self {
        let store = Self::new();
        let connection = rusqlite::Connection::open(store.path()).unwrap();
        let sql = "PRAGMA page_size = 4096; PRAGMA journal_mode = WAL";
        connection.execute_batch(sql).unwrap();
        store
    }

    pub fn path(&self) -> PathBuf {
        self.host("agent.db")
    }

    pub fn size(&self) -> u64 {
        fs::metadata(self.path()).unwrap().len()
    }

    /// The store through the library.
    pub fn sandbox(&self) -> Sandbox {
        Sandbox::new(&RUNTIME, self.path())
    }

    /// A path of the host beside the store.
    pub fn host(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Writes a file of the host beside the store, and makes its parents.
    pub fn host_file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.host(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// `tapebox` with these arguments, for a test that starts it in its own way.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tapebox"));
        command
            .args(arguments)
            .current_dir(&self.directory)
            .env_remove("TAPEBOX_DB")
            .env("TAPEBOX_CACHE", code_cache());
        command
    }

    pub fn tapebox(&self, arguments: &[&str]) -> Outcome {
        self.tapebox_with_input(arguments, b"")
    }

    pub fn tapebox_with_input(&self, arguments: &[&str], input: &[u8]) -> Outcome {
        Outcome::of(&mut self.command(arguments), input)
    }

    /// `tapebox run` with these options, tool and arguments.
    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.tapebox(&[&["run"], arguments].concat())
    }

    /// `tapebox sh` with these options and script.
    pub fn sh(&self, options: &[&str], script: &str) -> Outcome {
        self.tapebox(&[&["sh"], options, &["-c", script]].concat())
    }

    /// What a script prints, which must succeed.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.sh(&[], script).ok()
    }

    #[track_caller]
    pub fn shell_in(&self, session: &str, script: &str) -> String {
        self.sh(&["--session", session], script).ok()
    }

    /// Puts a file in the store, which is a run.
    #[track_caller]
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let source = self.host_file("transfer", contents);
        self.tapebox(&["put", "transfer", path]).ok();
        fs::remove_file(source).unwrap();
    }

    /// Gets a file from the store, which is not a run.
    #[track_caller]
    pub fn read(&self, path: &str) -> Vec<u8> {
        self.tapebox(&["get", path, "transfer"]).ok();
        let contents = fs::read(self.host("transfer")).unwrap();
        fs::remove_file(self.host("transfer")).unwrap();
        contents
    }

    /// Another store, made by copying this one's file and nothing else.
    pub fn copy(&self) -> Self {
        let copy = Self::new();
        fs::copy(self.path(), copy.path()).unwrap();
        copy
    }

    /// What `log --json` lists.
    #[track_caller]
    pub fn log(&self) -> Vec<serde_json::Value> {
        self.tapebox(&["log", "--json"]).json_lines()
    }

    /// The head of the hash chain, from a `check` that must pass.
    #[track_caller]
    pub fn head(&self) -> String {
        let report = self.tapebox(&["check"]).ok();
        report.split_once("head: ").unwrap().1.trim_end().into()
    }

    /// Asserts that `work` leaves the file as it was, or absent, and no other file beside it.
    #[track_caller]
    pub fn assert_unchanged_by(&self, work: impl FnOnce()) {
        let state = || {
            let hash = fs::read(self.path()).ok().map(|file| blake3::hash(&file));
            (hash, names_in(self.directory.path()))
        };
        let before = state();
        work();
        assert_eq!(state(), before, "the store's directory has changed");
    }

    /// Asserts that every run replays and that `check` passes.
    #[track_caller]
    pub fn assert_sound(&self) {
        self.tapebox(&["replay", "--all"]).ok();
        self.tapebox(&["check"]).ok();
    }
}
