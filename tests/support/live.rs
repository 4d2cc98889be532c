//! A command that is still running, for tests of what happens in the middle of a run.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::Outcome;

pub struct Live {
    child: Child,
    stdout: Option<BufReader<ChildStdout>>,
}

impl Live {
    pub fn start(command: &mut Command) -> Self {
        let command = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let stdout = child.stdout.take().map(BufReader::new);
        Self { child, stdout }
    }

    pub fn send(&mut self, text: &str) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(text.as_bytes()).unwrap();
    }

    /// Waits for the next line of output.
    #[track_caller]
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.as_mut().unwrap().read_line(&mut line).unwrap();
        if line.pop() != Some('\n') {
            let errors = std::io::read_to_string(self.child.stderr.take().unwrap());
            panic!("the output has ended: {}", errors.unwrap());
        }
        line
    }

    #[track_caller]
    pub fn expect(&mut self, line: &str) {
        assert_eq!(self.line(), line);
    }

    pub fn close_stdout(&mut self) {
        self.stdout = None;
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Ends the process with SIGKILL.
    pub fn kill(mut self) -> Outcome {
        self.child.kill().unwrap();
        self.wait()
    }

    /// Closes standard input, and waits for the end.
    pub fn finish(mut self) -> Outcome {
        drop(self.child.stdin.take());
        self.wait()
    }

    /// Waits for the end, with standard input still open.
    pub fn wait(mut self) -> Outcome {
        let _held = self.child.stdin.take();
        let mut stdout = Vec::new();
        if let Some(mut rest) = self.stdout {
            rest.read_to_end(&mut stdout).unwrap();
        }
        Outcome {
            stdout,
            ..Outcome::wait_for(self.child)
        }
    }
}
