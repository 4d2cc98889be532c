//! A fixture tree on the host, and a store that holds a copy of it at the same path.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::{env, fs, thread};

use rustix::fs::Mode;
use tempfile::TempDir;

const FIXTURE: &str = include_str!("../cases/coreutils/fixture.sh");

pub struct Sandbox(TempDir);

impl Sandbox {
    /// Builds the fixture, lets bash run `setup` in it, and puts it into a new store.
    pub fn new(setup: &str) -> Sandbox {
        rustix::process::umask(Mode::from_raw_mode(0o022));
        let sandbox = Sandbox(TempDir::new_in(env::temp_dir().canonicalize().unwrap()).unwrap());
        let work = sandbox.work();
        fs::create_dir(&work).unwrap();
        succeed(
            sandbox
                .native("bash")
                .args(["-ec", &format!("{FIXTURE}{setup}")]),
        );
        succeed(sandbox.tapebox().arg("put").args([&work, &work]));
        sandbox
    }

    /// The working directory, on the host and in the store.
    pub fn work(&self) -> PathBuf {
        self.0.path().join("work")
    }

    pub fn store(&self) -> PathBuf {
        self.0.path().join("agent.db")
    }

    /// Copies the store's working directory to the host, and returns where it went.
    pub fn get(&self) -> PathBuf {
        let copy = self.0.path().join("copy");
        succeed(self.tapebox().arg("get").args([&self.work(), &copy]));
        copy
    }

    pub fn tapebox(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tapebox"));
        command.env(
            "TAPEBOX_CACHE",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/code-cache"),
        );
        command.arg("--db").arg(self.store());
        command
    }

    /// The command line that runs `words` in the store.
    pub fn command(&self, words: &[impl AsRef<str>]) -> Command {
        let (variables, words) = split_variables(words);
        let mut command = self.tapebox();
        command.args(["run", "--cwd"]).arg(self.work());
        command
            .args(variables.iter().flat_map(|variable| ["--env", variable]))
            .args(words);
        command
    }

    /// Runs `words` in the store.
    pub fn run(&self, words: &[impl AsRef<str>], input: &[u8]) -> Output {
        // Whichever run compiles the module says so on standard error, so get that over with.
        static COMPILED: std::sync::Once = std::sync::Once::new();
        COMPILED.call_once(|| succeed(&mut Sandbox::new("").command(&["true"])));
        pipe(&mut self.command(words), input)
    }

    /// Runs `words` on the host.
    pub fn run_gnu(&self, words: &[String], input: &[u8]) -> Output {
        let (variables, words) = split_variables(words);
        let variables = variables
            .iter()
            .filter_map(|variable| variable.split_once('='));
        pipe(
            self.native(words[0]).args(&words[1..]).envs(variables),
            input,
        )
    }

    fn native(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.work())
            .env_clear()
            .env("PWD", self.work());
        command.envs([
            ("PATH", "/usr/bin:/bin"),
            ("LC_ALL", "C.UTF-8"),
            ("TZ", "UTC0"),
        ]);
        command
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

fn succeed(command: &mut Command) {
    let output = pipe(command, b"");
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn pipe(command: &mut Command, input: &[u8]) -> Output {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    thread::scope(|scope| {
        // A command may end without reading it all.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}
