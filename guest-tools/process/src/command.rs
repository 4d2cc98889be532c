use std::cell::LazyCell;
use std::io;
use std::os::fd::RawFd;
use std::path::Path;

use crate::{Passed, Pid, Program, identify, os_error};

const DEFAULT_PATH: &[u8] = b"/usr/bin:/bin";

thread_local! {
    static INHERITED: LazyCell<Vec<Passed>> = const { LazyCell::new(|| identify().descriptors) };
}

/// A program to start as `execvp` would: found on `PATH`, with this process's environment,
/// directory and inherited descriptors, and by `sh` if it is a script without `#!`.
pub struct Command {
    /// The name to look for.
    pub name: Vec<u8>,
    pub program: Program,
}

impl Command {
    /// `arguments` starts with the command's name.
    pub fn new(arguments: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let arguments: Vec<Vec<u8>> = arguments.into_iter().map(Into::into).collect();
        let environment = std::env::vars_os()
            .map(|(name, value)| [name.as_encoded_bytes(), b"=", value.as_encoded_bytes()].concat())
            .collect();
        let directory = std::env::current_dir().unwrap_or_else(|_| "/".into());
        Self {
            name: arguments.first().cloned().unwrap_or_default(),
            program: Program {
                path: String::new(),
                arguments,
                environment,
                directory: directory.to_string_lossy().into_owned(),
                descriptors: INHERITED.with(|inherited| inherited.to_vec()),
            },
        }
    }

    /// Gives the program `file` as its descriptor `number`.
    #[must_use]
    pub fn descriptor(mut self, number: u32, file: RawFd) -> Self {
        let descriptors = &mut self.program.descriptors;
        descriptors.retain(|passed| passed.number != number);
        let file = file as u32;
        descriptors.push(Passed { number, file });
        self
    }

    /// Starts the program in `directory`, taken relative to the present one.
    #[must_use]
    pub fn directory(mut self, directory: impl AsRef<Path>) -> Self {
        let joined = Path::new(&self.program.directory).join(directory);
        self.program.directory = joined.to_string_lossy().into_owned();
        self
    }

    pub fn spawn(self) -> io::Result<Pid> {
        self.search(crate::spawn)
    }

    /// Replaces this process's program, and returns only if it cannot.
    pub fn exec(self) -> io::Error {
        let Err(error) =
            self.search(|program| Err::<std::convert::Infallible, _>(crate::exec(program)));
        error
    }

    fn search<T>(mut self, start: impl Fn(&Program) -> io::Result<T>) -> io::Result<T> {
        let mut failure = os_error(libc::ENOENT as u16);
        for candidate in self.candidates() {
            self.program.path = candidate;
            let error = match start(&self.program) {
                Ok(started) => return Ok(started),
                Err(error) => error,
            };
            match error.raw_os_error() {
                Some(libc::ENOEXEC) => return start(&run_by_shell(self.program)),
                Some(libc::ENOENT | libc::ENOTDIR) => {}
                Some(libc::EACCES) => failure = error,
                _ => return Err(error),
            }
        }
        Err(failure)
    }

    fn candidates(&self) -> Vec<String> {
        let name = String::from_utf8_lossy(&self.name);
        if name.is_empty() || name.contains('/') {
            return vec![name.into_owned()];
        }
        let mut variables = self.program.environment.iter();
        let path = variables.find_map(|variable| variable.strip_prefix(b"PATH="));
        let path = String::from_utf8_lossy(path.unwrap_or(DEFAULT_PATH));
        let in_directory = |dir| Path::new(dir).join(&*name).to_string_lossy().into_owned();
        path.split(':').map(in_directory).collect()
    }
}

fn run_by_shell(mut program: Program) -> Program {
    let script = std::mem::replace(&mut program.path, "/bin/sh".into());
    let own_name = ..program.arguments.len().min(1);
    program
        .arguments
        .splice(own_name, [b"sh".to_vec(), script.into_bytes()]);
    program
}
