//! What a finished command wrote and how it ended, with assertions that show all of it.

use std::fmt;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

#[must_use]
pub struct Outcome {
    /// The exit status, or the negated number of the signal that ended the process.
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    /// Runs a command to its end, with `input` as its standard input.
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let command = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = command.stdin(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // The command may end without reading it all.
            scope.spawn(move || stdin.write_all(input));
            Self::wait_for(child)
        })
    }

    /// Collects whichever of the child's outputs are still piped.
    pub fn wait_for(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let signal = output.status.signal().map(|signal| -signal);
        Self {
            code: output.status.code().or(signal).unwrap(),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Asserts status 0, and returns standard output.
    #[track_caller]
    pub fn ok(&self) -> String {
        self.exits(0).text()
    }

    /// Asserts status 0, and parses standard output as JSON Lines.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap();
        self.ok().lines().map(parse).collect()
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert!(self.code == code, "expected status {code}, but {self}");
        self
    }

    /// Asserts that standard error contains `words`.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        let is_said = self.stderr.contains(words);
        assert!(is_said, "expected {words:?} on stderr, but {self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (code, stdout, stderr) = (self.code, self.text(), &self.stderr);
        writeln!(f, "got status {code}")?;
        write!(f, "--- stdout\n{stdout:.4000}\n--- stderr\n{stderr:.4000}")
    }
}
