//! Keeps the start of each file's part of a git patch, as the patch is written.

use std::io::{self, Write};

use serde::Serialize;

use super::budget::Share;
use super::text::{Bytes, cost};

/// What a file takes in JSON, without its text.
const FILE_BYTES: usize = 32;
/// How much of a patch is read at all.
const MAX_READ: usize = 64 << 20;
/// Longer than any header, so a small share can still name its files.
const MIN_FILE_ROOM: usize = 40 << 10;

#[derive(Default, Serialize)]
pub(super) struct Patch {
    /// The first may instead be the comments that say what a patch cannot express.
    files: Vec<FilePatch>,
    /// The patch goes on past what was read of it.
    pub stopped: bool,
}

#[derive(Serialize)]
struct FilePatch {
    text: Bytes,
    /// Lines after the text.
    #[serde(skip_serializing_if = "crate::is_default")]
    left_out: u64,
}

impl Patch {
    pub fn is_abridged(&self) -> bool {
        self.stopped || self.files.iter().any(|file| file.left_out > 0)
    }
}

/// Fails once it wants no more, which ends the diff.
pub(super) struct PatchWriter<'a> {
    patch: &'a mut Patch,
    share: &'a mut Share,
    /// The unfinished line, or enough of it to show that it does not fit.
    line: Vec<u8>,
    file_room: usize,
    read: usize,
}

impl<'a> PatchWriter<'a> {
    pub fn new(patch: &'a mut Patch, share: &'a mut Share) -> Self {
        Self {
            patch,
            share,
            line: Vec::new(),
            file_room: MIN_FILE_ROOM,
            read: 0,
        }
    }

    fn end_line(&mut self) {
        let (line, cost) = (&self.line, cost(&self.line));
        if line.starts_with(b"diff --git ") || self.patch.files.is_empty() {
            self.file_room = (self.share.room() / 4).max(MIN_FILE_ROOM);
            match self.share.take(FILE_BYTES + cost) {
                true => self.patch.files.push(FilePatch {
                    text: Bytes(line.clone()),
                    left_out: 0,
                }),
                false => self.patch.stopped = true,
            }
        } else if let Some(file) = self.patch.files.last_mut() {
            if file.left_out == 0 && cost <= self.file_room && self.share.take(cost) {
                self.file_room -= cost;
                file.text.0.extend(line);
            } else {
                file.left_out += 1;
            }
        }
        self.line.clear();
    }
}

impl Write for PatchWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.read += part.len();
            self.patch.stopped |= self.read > MAX_READ;
            if self.patch.stopped {
                return Err(io::Error::other("the report has no room for more"));
            }
            let longest = self.file_room.max(MIN_FILE_ROOM) + 1;
            self.line
                .extend(part.iter().take(longest - self.line.len()));
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
