//! Finding and starting programs.

use std::collections::BTreeMap;
use std::io;

use tapebox_process::{Ending, Pid, Program};

use super::Then;
use crate::descriptors::{os_error, path};
use crate::options::{CHECKHASH, HASHALL};
use crate::shell::{Flow, Shell, Status};
use crate::text::{Bytes, decimal, integer, show};

pub const STANDARD_PATH: &[u8] = b"/bin:/usr/bin";

/// What `hash` shows.
#[derive(Default)]
pub struct CommandPaths {
    /// How often `$PATH` had changed when the entries were found.
    path_changes: u32,
    /// Each command's file, and how often it has run.
    pub entries: BTreeMap<Bytes, (Bytes, u32)>,
    /// What was found on behalf of subshells, which would have searched again each time. It is kept
    /// only until the shell forks or runs a program of its own, either of which may install another.
    unlisted: BTreeMap<Bytes, Bytes>,
}

impl CommandPaths {
    pub fn forget_unlisted(&mut self) {
        self.unlisted.clear();
    }
}

impl Shell {
    pub fn command_paths(&mut self) -> &mut BTreeMap<Bytes, (Bytes, u32)> {
        let path_changes = self.variables.path_changes;
        if path_changes != self.paths.path_changes {
            self.paths = CommandPaths {
                path_changes,
                ..CommandPaths::default()
            };
        }
        &mut self.paths.entries
    }

    /// Each file that `name` could mean, with whether it is executable.
    pub fn files_on_path(
        &self,
        name: &[u8],
        search_path: Option<&[u8]>,
    ) -> impl Iterator<Item = (Bytes, bool)> + use<> {
        let search_path = search_path
            .map(<[u8]>::to_vec)
            .or_else(|| self.get("PATH"))
            .unwrap_or_default();
        let in_directory = |directory: &[u8]| match directory {
            [] => [b"./", name].concat(),
            _ => [
                directory.strip_suffix(b"/").unwrap_or(directory),
                b"/",
                name,
            ]
            .concat(),
        };
        let candidates = if name.contains(&b'/') {
            vec![name.to_vec()]
        } else {
            search_path
                .split(|&byte| byte == b':')
                .map(in_directory)
                .collect()
        };
        candidates.into_iter().filter_map(|candidate| {
            let status = path(&candidate)
                .and_then(tapebox_sys::status)
                .ok()
                .filter(|status| !status.is_dir())?;
            Some((candidate, status.mode & 0o111 != 0))
        })
    }

    /// The file to run for `name`. One that is not executable will do if there is no other.
    pub fn find_program(&mut self, name: &[u8]) -> Option<Bytes> {
        if name.contains(&b'/') {
            return Some(name.to_vec());
        }
        let remembers = self.options.has(HASHALL);
        if remembers && let Some((file, hits)) = self.command_paths().get_mut(name) {
            *hits += 1;
            let file = file.clone();
            let checks = self.options.has(CHECKHASH);
            if !checks
                || self
                    .files_on_path(&file, None)
                    .any(|(_, executable)| executable)
            {
                return Some(file);
            }
            self.paths.entries.remove(name);
        }
        let mut fallback = None;
        for (file, executable) in self.files_on_path(name, None) {
            if executable {
                if remembers {
                    let is_explicit = file.starts_with(b"/") || file.starts_with(b"./");
                    let prefix = if is_explicit { &b""[..] } else { b"./" };
                    self.paths
                        .entries
                        .insert(name.to_vec(), ([prefix, &file].concat(), 1));
                }
                return Some(file);
            }
            fallback.get_or_insert(file);
        }
        fallback
    }

    /// What a subshell would find, leaving this shell's table as it is.
    pub(super) fn find_program_aside(&mut self, name: &[u8]) -> Option<Bytes> {
        let listed = self.command_paths().get(name).cloned();
        if let Some(file) = self.paths.unlisted.get(name).filter(|_| listed.is_none()) {
            return Some(file.clone());
        }
        let found = self.find_program(name);
        if let Some(entry) = listed {
            self.paths.entries.insert(name.to_vec(), entry);
        } else if let Some((name, (file, _))) = self.paths.entries.remove_entry(name)
            && file.starts_with(b"/")
        {
            self.paths.unlisted.insert(name, file);
        }
        found
    }

    pub(super) fn run_program(&mut self, words: &[Bytes], then: Then) -> Flow {
        let found = if then == Then::Detach {
            self.find_program_aside(&words[0])
        } else {
            self.paths.forget_unlisted();
            self.find_program(&words[0])
        };
        match found {
            Some(file) => self.run_file(&file, words, then),
            None if self.get("PATH").is_none_or(|path| path.is_empty()) => {
                self.run_file(&words[0], words, then)
            }
            None => self.not_found(words),
        }
    }

    pub fn not_found(&mut self, words: &[Bytes]) -> Flow {
        const HANDLER: &[u8] = b"command_not_found_handle";
        if let Some(handler) = self.functions.get(HANDLER).cloned() {
            let pid = self.fork(&[], |shell| {
                shell.functions.remove(HANDLER);
                shell.call_function(handler, words)
            })?;
            return Ok(self.wait_for(pid)?.status);
        }
        let name = crate::quoting::legible(&words[0]);
        self.report(format_args!("{name}: command not found"));
        Ok(127)
    }

    pub fn run_file(&mut self, file: &[u8], words: &[Bytes], then: Then) -> Flow {
        let environment = self.environment(file);
        // The shell stays if it has output filters to see through, or a session to save.
        if then == Then::Exit && !self.jobs.has_filters() && !self.in_session {
            return Ok(self.replace_process(file, words, environment));
        }
        let held = self.hold_directory(file);
        match self.start(file, words, environment, tapebox_process::spawn) {
            Ok(pid) if then == Then::Detach => {
                self.jobs.detached = Some(pid);
                Ok(0)
            }
            Ok(pid) => {
                let flow = self.wait_in_foreground(pid, || words.join(&b' '));
                if let Some(held) = held {
                    self.follow_directory(held);
                }
                flow
            }
            Err(error) => Ok(self.cannot_run(file, &error)),
        }
    }

    /// Returns only if the program cannot be run.
    pub fn replace_process(
        &mut self,
        file: &[u8],
        words: &[Bytes],
        mut environment: Vec<Bytes>,
    ) -> Status {
        self.save_session();
        if self.subshell_depth == 0
            && let Some(entry) = environment
                .iter_mut()
                .find(|entry| entry.starts_with(b"SHLVL="))
        {
            let level = integer(&entry.split_off("SHLVL=".len())).unwrap_or(1);
            entry.extend(decimal(level.saturating_sub(1).max(0)));
        }
        let started = self.start(file, words, environment, |program| {
            Err(tapebox_process::exec(program))
        });
        started.map_or_else(|error| self.cannot_run(file, &error), |_| 0)
    }

    fn start(
        &mut self,
        file: &[u8],
        words: &[Bytes],
        environment: Vec<Bytes>,
        start: fn(&Program) -> io::Result<Pid>,
    ) -> io::Result<Pid> {
        self.descriptors.flush();
        let mut program = Program {
            path: path(file)?.to_owned(),
            arguments: words.to_vec(),
            environment,
            directory: self.physical_directory.clone(),
            descriptors: self.descriptors.passed(),
        };
        match start(&program) {
            Err(error) if error.raw_os_error() == Some(libc::ENOEXEC) => {
                let first_line = self
                    .descriptors
                    .open(file, std::fs::OpenOptions::new().read(true))?
                    .read_until(b'\n', 80)?;
                if first_line.contains(&0) {
                    return Err(os_error(libc::ENOEXEC));
                }
                program.path = "/bin/bash".into();
                program
                    .arguments
                    .splice(..1, [b"bash".to_vec(), b"--".to_vec(), file.to_vec()]);
                start(&program)
            }
            started => started,
        }
    }

    fn cannot_run(&mut self, file: &[u8], error: &io::Error) -> Status {
        let status = self.descriptors.status(file);
        let (reason, code) = match (error.raw_os_error(), status) {
            (_, Ok(status)) if status.is_dir() => ("Is a directory".into(), 126),
            (Some(libc::ENOENT), Ok(_)) => ("cannot execute: required file not found".into(), 127),
            (Some(libc::ENOENT), _) => (tapebox_sys::describe(error), 127),
            (Some(libc::ENOEXEC), _) => {
                ("cannot execute binary file: Exec format error".into(), 126)
            }
            _ => (tapebox_sys::describe(error), 126),
        };
        self.report(format_args!("{}: {reason}", show(file)));
        code
    }

    pub(super) fn wait_in_foreground(&mut self, pid: Pid, text: impl FnOnce() -> Bytes) -> Flow {
        let ending = self.wait_for(pid)?;
        self.collect_signals()?;
        self.report_signal(ending, text);
        Ok(ending.status)
    }

    fn report_signal(&mut self, ending: Ending, text: impl FnOnce() -> Bytes) {
        let description = crate::jobs::describe_signal(ending.signal);
        match ending.signal {
            0 | crate::traps::SIGINT | crate::traps::SIGPIPE => {}
            crate::traps::SIGTERM => self.write_error(format!("{description}\n")),
            _ => self.report(format_args!(
                "{:5} {description:24}{}",
                ending.id,
                show(&text())
            )),
        }
    }
}
