//! Reading the files that a command is given.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use tapebox_fileutils::common::console::standard_stream;
use tapebox_sys::{Status, status};
use tapebox_toolkit::{FileKind, append_from};

use crate::cli::{Context, Result, flush, quoted};

/// How much to read or write at once. Each call is a row on the tape.
pub const BLOCK_SIZE: usize = 128 << 10;

pub fn or_standard_input(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    if paths.is_empty() {
        paths.push("-".into());
    }
    paths
}

pub fn is_fifo(status: &Status) -> bool {
    matches!(FileKind::of(status), FileKind::Fifo)
}

/// An operand that is open for reading, without a buffer, for commands that seek or examine it.
pub struct Operand {
    /// `None` for standard input, which is named `-`.
    named: Option<File>,
    may_wait: bool,
    is_regular: bool,
    /// Whether the last read stopped short in a regular file, so that the next need not be made.
    has_met_end: Cell<bool>,
}

impl Operand {
    pub fn open(path: &Path) -> io::Result<Operand> {
        let found = (!names_stream(path)).then(|| status(path).ok());
        Self::open_as(path, found.flatten())
    }

    /// The same, for a caller that has looked for the file's status already.
    pub fn open_as(path: &Path, found: Option<Status>) -> io::Result<Operand> {
        let is_named = path.as_os_str() != "-";
        let may_wait = names_stream(path) || found.as_ref().is_some_and(is_fifo);
        if may_wait {
            flush();
        }
        Ok(Operand {
            named: is_named.then(|| File::open(path)).transpose()?,
            may_wait,
            is_regular: !may_wait && found.as_ref().is_some_and(Status::is_file),
            has_met_end: Cell::new(false),
        })
    }

    pub fn is_standard(&self) -> bool {
        self.named.is_none()
    }

    pub fn file(&self) -> &File {
        self.named.as_ref().unwrap_or_else(|| standard_stream(0))
    }

    /// Adds at most `limit` bytes to `bytes` in one call, and returns how many.
    pub fn read_into(&self, bytes: &mut Vec<u8>, limit: usize) -> io::Result<usize> {
        if self.has_met_end.take() {
            return Ok(0);
        }
        if self.may_wait {
            flush();
        }
        let count = append_from(self.named.as_ref().map_or(0, File::as_raw_fd), bytes, limit)?;
        self.has_met_end
            .set(self.is_regular && (1..limit).contains(&count));
        Ok(count)
    }
}

fn names_stream(path: &Path) -> bool {
    path.as_os_str() == "-" || path.starts_with("/dev")
}

/// All the bytes of an operand.
pub fn read_input(path: &Path) -> io::Result<Vec<u8>> {
    let (input, mut bytes) = (Operand::open(path)?, Vec::new());
    while input.read_into(&mut bytes, BLOCK_SIZE)? > 0 {}
    Ok(bytes)
}

/// The paths in the operand `list`, each ended by NUL, which stand for the `operands`.
pub fn read_names(list: &Path, operands: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if let Some(extra) = operands.first() {
        return Err(tapebox_toolkit::Failure::usage(format!(
            "extra operand {}\nfile operands cannot be combined with --files0-from",
            quoted(extra)
        )));
    }
    let names = read_input(list).context(|| format!("cannot read {}", quoted(list)))?;
    let names = records(&names, 0).map(|name| tapebox_toolkit::path(name).into());
    Ok(names.collect())
}

/// The pieces of `text` that `terminator` ends. The last one may lack it.
pub fn records(mut text: &[u8], terminator: u8) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (record, rest) = text.split_at(memchr::memchr(terminator, text).unwrap_or(text.len()));
        text = rest.get(1..).unwrap_or_default();
        Some(record)
    })
}

pub fn count_byte(wanted: u8, bytes: &[u8]) -> usize {
    memchr::memchr_iter(wanted, bytes).count()
}
