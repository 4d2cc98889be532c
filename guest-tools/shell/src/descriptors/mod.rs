//! The script's descriptor table, and the buffer for what builtins write.
//!
//! The table lives here, not in the kernel, so that redirecting a builtin costs no calls. Children
//! are handed it as a map.

mod file;

use std::fs::{self, OpenOptions};
use std::io;
use std::os::fd::FromRawFd;
use std::rc::Rc;

pub use file::{File, os_error, path, pipe};
use tapebox_process::Passed;
use tapebox_sys::Status;

use crate::refusals;
use crate::text::{Bytes, digits};

pub const PIPE_CAPACITY: usize = 64 << 10;

/// A loop's first writes go out at once, since its rounds may be few and slow.
const PROMPT_WRITES: u32 = 64;

#[derive(Default)]
pub struct Descriptors {
    table: Vec<(u32, Rc<File>)>,
    /// What redirections in force have displaced.
    displaced: Vec<(u32, Option<Rc<File>>)>,
    buffer: Bytes,
    buffered_for: Option<Rc<File>>,
    /// Only loops buffer, since a signal or a limit that ends the shell loses what is held back.
    running_loops: u32,
    writes_in_loop: u32,
    /// Set while SIGPIPE would not end the shell, and so each write must show its own error.
    pub unbuffered: bool,
    /// Takes standard output during a command substitution that needs no process.
    pub captured: Option<Bytes>,
}

impl Descriptors {
    pub fn inherit(passed: &[Passed]) -> Self {
        let own = |passed: &Passed| {
            // SAFETY: the host opened the descriptor for this process, and only this table uses it.
            (
                passed.number,
                File::new(unsafe { fs::File::from_raw_fd(passed.file.cast_signed()) }),
            )
        };
        Self {
            table: passed.iter().map(own).collect(),
            ..Self::default()
        }
    }

    pub fn get(&self, number: u32) -> io::Result<Rc<File>> {
        let entry = self.table.iter().find(|entry| entry.0 == number);
        entry
            .map(|entry| entry.1.clone())
            .ok_or_else(|| os_error(libc::EBADF))
    }

    /// Opens or closes `number` for good, and returns what it was.
    pub fn set(&mut self, number: u32, file: Option<Rc<File>>) -> Option<Rc<File>> {
        let at = self.table.iter().position(|entry| entry.0 == number);
        let old = at.map(|at| self.table.swap_remove(at).1);
        self.table.extend(file.map(|file| (number, file)));
        // The buffer must not keep a closed file open.
        if old.is_some()
            && self
                .buffered_for
                .as_ref()
                .is_some_and(|file| Rc::strong_count(file) <= 2)
        {
            self.flush();
        }
        old
    }

    /// Opens or closes `number` until `restore`.
    pub fn redirect(&mut self, number: u32, file: Option<Rc<File>>) {
        let old = self.set(number, file);
        self.displaced.push((number, old));
    }

    pub fn mark(&self) -> usize {
        self.displaced.len()
    }

    /// Returns whether a mount has refused something since the last time, as a provider may when
    /// a file is closed. The reason goes to the standard error that is being undone.
    pub fn restore(&mut self, mark: usize) -> bool {
        let errors = (self.displaced.len() > mark).then(|| self.get(2).ok());
        while self.displaced.len() > mark
            && let Some((number, file)) = self.displaced.pop()
        {
            self.set(number, file);
        }
        if let (Some(Some(errors)), Some(buffered)) = (&errors, &self.buffered_for)
            && Rc::ptr_eq(errors, buffered)
            && Rc::strong_count(errors) <= 2
        {
            self.flush();
        }
        // The first may itself be a provider's file.
        errors.is_some_and(|errors| refusals::report(|| errors))
            | refusals::report(|| self.get(2).ok())
    }

    /// Closes the files that the shell has opened and not yet closed. Returns as `restore` does.
    pub fn close_named(&mut self) -> bool {
        let is_named = |entry: &mut (u32, Rc<File>)| entry.0 != 2 && entry.1.is_named;
        self.table.extract_if(.., is_named).for_each(drop);
        refusals::report(|| self.get(2).ok())
    }

    /// Leaves those files for the host to close, so that it knows them to be unfinished.
    pub fn abandon_named(&self) {
        let displaced = self.displaced.iter().filter_map(|entry| entry.1.as_ref());
        let files = self.table.iter().map(|entry| &entry.1).chain(displaced);
        (files.filter(|file| file.is_named).cloned()).for_each(std::mem::forget);
    }

    /// Makes the redirections since `mark` last, except those of the numbers in `temporary`.
    pub fn keep(&mut self, mark: usize, temporary: &[u32]) {
        self.flush();
        let recent = self.displaced.split_off(mark.min(self.displaced.len()));
        self.displaced.extend(
            recent
                .into_iter()
                .filter(|entry| temporary.contains(&entry.0)),
        );
    }

    pub fn is_redirected(&self, number: u32) -> bool {
        self.displaced.iter().any(|entry| entry.0 == number)
    }

    pub fn first_free(&self, mut numbers: impl Iterator<Item = u32>) -> u32 {
        numbers
            .find(|&number| self.get(number).is_err())
            .unwrap_or(u32::MAX)
    }

    /// A number for a process substitution or a coprocess.
    pub fn high_free(&self) -> u32 {
        self.first_free((10..64).rev().chain(64..))
    }

    pub fn passed(&self) -> Vec<Passed> {
        self.table
            .iter()
            .map(|(number, file)| Passed {
                number: *number,
                file: file.raw().cast_unsigned(),
            })
            .collect()
    }

    pub fn write(&mut self, number: u32, text: &[u8]) -> io::Result<()> {
        if let (1, Some(captured)) = (number, &mut self.captured) {
            captured.extend_from_slice(text);
            return Ok(());
        }
        if text.is_empty() {
            return Ok(());
        }
        let file = self.get(number)?;
        let same = self
            .buffered_for
            .as_ref()
            .is_some_and(|buffered| Rc::ptr_eq(buffered, &file));
        if !same || self.buffer.len() + text.len() > PIPE_CAPACITY / 2 {
            self.try_flush()?;
        }
        if self.running_loops > 0 {
            self.writes_in_loop = self.writes_in_loop.saturating_add(1);
        }
        let is_prompt = self.unbuffered || self.writes_in_loop <= PROMPT_WRITES;
        if is_prompt || !file.writable.get() || text.len() > PIPE_CAPACITY / 2 {
            self.try_flush()?;
            return file.write(text).inspect(|()| file.writable.set(true));
        }
        self.buffer.extend_from_slice(text);
        self.buffered_for = Some(file);
        Ok(())
    }

    pub fn enter_loop(&mut self) {
        self.running_loops += 1;
    }

    pub fn leave_loop(&mut self) {
        self.running_loops = self.running_loops.saturating_sub(1);
        if self.running_loops == 0 {
            self.writes_in_loop = 0;
            self.flush();
        }
    }

    pub fn enter_subshell(&mut self) {
        (self.captured, self.running_loops, self.writes_in_loop) = (None, 0, 0);
    }

    fn try_flush(&mut self) -> io::Result<()> {
        let written = self.buffered_for.take().map_or(Ok(()), |file| {
            file.write(&self.buffer)
                .inspect_err(|_| file.writable.set(false))
        });
        self.buffer.clear();
        written
    }

    /// Call this before anything that could tell that output was held back.
    pub fn flush(&mut self) {
        // A broken pipe is left to its signal, or to the next write.
        if let Err(error) = self.try_flush()
            && error.kind() != io::ErrorKind::BrokenPipe
            && let Ok(errors) = self.get(2)
        {
            // The builtin that wrote has returned, so a message is all that is left to give.
            let _ = errors.write(
                format!("bash: write error: {}\n", tapebox_sys::describe(&error)).as_bytes(),
            );
        }
    }

    /// Flushes, unless `input` is another regular file, whose reading can neither wait nor tell.
    pub fn flush_before_reading(&mut self, input: &File) {
        if self
            .buffered_for
            .as_ref()
            .is_some_and(|output| input.may_block() || input.identity() == output.identity())
        {
            self.flush();
        }
    }

    /// The file that a path such as `/dev/stdin` or `/dev/fd/5` names.
    fn named(&self, path: &[u8]) -> Option<io::Result<Rc<File>>> {
        let number = match path {
            b"/dev/stdin" => 0,
            b"/dev/stdout" => 1,
            b"/dev/stderr" => 2,
            _ => digits(
                path.strip_prefix(b"/dev/fd/")
                    .or_else(|| path.strip_prefix(b"/proc/self/fd/"))?,
            )?,
        };
        Some(self.get(number).map_err(|_| os_error(libc::ENOENT)))
    }

    pub fn open(&mut self, name: &[u8], options: &OpenOptions) -> io::Result<Rc<File>> {
        self.named(name).unwrap_or_else(|| {
            self.flush();
            let file = options.open(path(name)?).inspect_err(|error| {
                // Asking is a row on the tape, and a missing file has no more to say.
                if error.kind() != io::ErrorKind::NotFound {
                    refusals::collect();
                }
            })?;
            Ok(File::with(file, true))
        })
    }

    pub fn read_file(&mut self, name: &[u8]) -> io::Result<Bytes> {
        self.flush();
        self.open(name, OpenOptions::new().read(true))?
            .read_to_end()
    }

    pub fn status(&mut self, name: &[u8]) -> io::Result<Status> {
        self.flush();
        match self.named(name) {
            Some(file) => tapebox_sys::status_of(file?.raw()),
            None => tapebox_sys::status(path(name)?),
        }
    }
}
