//! A fixture tree on the host, and a store that holds a copy of it at the same path.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rustix::fs::Mode;

use crate::support::{Outcome, Store};

const FIXTURE: &str = include_str!("../cases/coreutils/fixture.sh");

pub struct Sandbox {
    pub store: Store,
    /// The working directory, on the host and in the store.
    pub work: PathBuf,
}

impl Sandbox {
    /// Builds the fixture, lets bash run `setup` in it, and puts it into a new store.
    pub fn new(setup: &str) -> Sandbox {
        // Whichever run compiles a module says so on standard error. A shell compiles them all.
        static COMPILED: std::sync::Once = std::sync::Once::new();
        COMPILED.call_once(|| drop(Store::new().run(&["sh", "-c", ""]).ok()));

        rustix::process::umask(Mode::from_raw_mode(0o022));
        let store = Store::new();
        fs::create_dir(store.host("work")).unwrap();
        let work = store.host("work").canonicalize().unwrap();
        let sandbox = Sandbox { store, work };
        let script = format!("{FIXTURE}{setup}");
        sandbox.run_gnu(&["bash", "-ec", &script], b"").ok();
        let work = sandbox.work_name();
        sandbox.store.tapebox(&["put", work, work]).ok();
        sandbox
    }

    pub fn work_name(&self) -> &str {
        self.work.to_str().unwrap()
    }

    /// Copies the store's working directory to the host, and returns where it went.
    pub fn get(&self) -> PathBuf {
        self.store.tapebox(&["get", self.work_name(), "copy"]).ok();
        self.store.host("copy")
    }

    /// The command line that runs `words` in the store.
    pub fn command(&self, words: &[impl AsRef<str>]) -> Command {
        let (variables, words) = split_variables(words);
        let mut command = self.store.command(&["run", "--cwd", self.work_name()]);
        command
            .args(variables.iter().flat_map(|variable| ["--env", variable]))
            .args(words);
        command
    }

    /// Runs `words` in the store.
    pub fn run(&self, words: &[impl AsRef<str>], input: &[u8]) -> Outcome {
        Outcome::of(&mut self.command(words), input)
    }

    /// Runs the words between the spaces of `line` in the store.
    pub fn run_line(&self, line: &str) -> Outcome {
        self.run(&line.split(' ').collect::<Vec<_>>(), b"")
    }

    /// The standard output of [`Self::run_line`], which must succeed.
    #[track_caller]
    pub fn stdout(&self, line: &str) -> String {
        self.run_line(line).ok()
    }

    /// How many calls of the last run have a name that starts with `prefix`.
    pub fn calls(&self, prefix: &str) -> usize {
        let last = "SELECT max(parameters ->> 'run') FROM tool_calls";
        let rows = self.store.rows(self.store.value::<u32>(last).into());
        (rows.iter().filter(|row| row.name.starts_with(prefix))).count()
    }

    /// Runs `words` on the host.
    pub fn run_gnu(&self, words: &[impl AsRef<str>], input: &[u8]) -> Outcome {
        let (variables, words) = split_variables(words);
        let variables = variables.iter().filter_map(|word| word.split_once('='));
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .current_dir(&self.work)
            .env_clear()
            .env("PWD", &self.work)
            .env("PATH", "/usr/bin:/bin")
            .envs([("LC_ALL", "C.UTF-8"), ("TZ", "UTC0")])
            .envs(variables);
        Outcome::of(&mut command, input)
    }
}

/// Parts the leading `NAME=VALUE` words from the rest.
fn split_variables(words: &[impl AsRef<str>]) -> (Vec<&str>, Vec<&str>) {
    let mut variables: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    let words = variables.split_off(
        variables
            .iter()
            .take_while(|word| word.contains('='))
            .count(),
    );
    (variables, words)
}
