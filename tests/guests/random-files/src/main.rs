//! Performs random filesystem operations below a directory, and prints each with its result. Built
//! for Linux and for WASI, it must print the same for the same seed.
//!
//! Usage: `random-files DIRECTORY SEED STEPS CHUNK_SIZE`

mod choice;
mod system;

use std::fmt::Debug;
use std::io::{BufWriter, Write};

use libc::c_int;

use crate::choice::Chooser;
use crate::system::{Errno, File};

const MOST_OPEN: usize = 10;
const MOST_LINKS: usize = 40;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let number = |index: usize| arguments[index].parse().unwrap();
    let mut walk = Walk {
        top: File::start_in(&arguments[1]),
        open: Vec::new(),
        choose: Chooser::new(number(2), number(4)),
    };
    let mut output = BufWriter::new(std::io::stdout().lock());
    for _ in 0..number(3) {
        writeln!(output, "{}", walk.step()).unwrap();
    }
    output.flush().unwrap();
}

struct Walk {
    top: File,
    open: Vec<File>,
    choose: Chooser,
}

/// A path, from the open file at this index or else from the top.
#[derive(Debug)]
struct At(Option<usize>, String);

impl Walk {
    fn step(&mut self) -> String {
        if !self.open.is_empty() && self.choose.percent(40) {
            let index = self.choose.below(self.open.len());
            return format!("{index}: {}", self.on_descriptor(index));
        }
        let operation = self.choose.below(100);
        let makes_a_name = operation < 25;
        let at = self.likely_place(!makes_a_name);
        format!("{at:?}: {}", self.on_path(operation, &at))
    }

    fn on_path(&mut self, operation: usize, at: &At) -> String {
        let follow = self.choose.percent(50);
        match operation {
            0..8 => show("mkdir", self.base(at).make_directory(&at.1)),
            8..15 => {
                let target = self.choose.path();
                show(("symlink", &target), self.base(at).symlink(&target, &at.1))
            }
            15..45 => {
                let (names, flags) = self.choose.open_flags();
                show(("open", names), self.open(at, flags))
            }
            45..53 => show("rmdir", self.base(at).remove(&at.1, libc::AT_REMOVEDIR)),
            53..63 => show("unlink", self.base(at).remove(&at.1, 0)),
            63..75 => {
                let replaces = self.choose.percent(50);
                let to = self.likely_place(replaces);
                let renamed = self.base(at).rename(&at.1, self.base(&to), &to.1);
                show(("rename", to), renamed)
            }
            75..82 => {
                let to = self.likely_place(false);
                let linked = self.base(at).link(&at.1, self.base(&to), &to.1, follow);
                show(("link", to, follow), linked)
            }
            82..85 => show("readlink", self.base(at).read_link(&at.1)),
            85..89 => {
                let time = self.choose.old_time();
                let set = self.base(at).set_times(&at.1, time, follow);
                show(("utimens", time, follow), set)
            }
            89..96 => show(("stat", follow), self.base(at).stat_at(&at.1, follow)),
            _ => show("readdir", self.base(at).list(&at.1)),
        }
    }

    fn on_descriptor(&mut self, index: usize) -> String {
        let (file, choose) = (&self.open[index], &mut self.choose);
        let (offset, len) = (choose.offset(), choose.length());
        match choose.below(100) {
            0..15 => show(("read", len), file.read(len, None).map(digest)),
            15..30 => {
                let bytes = file.read(len, Some(offset));
                show(("pread", len, offset), bytes.map(digest))
            }
            30..48 => show(("write", len), file.write(&choose.bytes(len), None)),
            48..63 => {
                let written = file.write(&choose.bytes(len), Some(offset));
                show(("pwrite", len, offset), written)
            }
            // Where a directory's offsets lead is up to the filesystem.
            63..75 if !file.is_directory() => {
                let (name, whence) = choose.whence();
                let offset = if choose.percent(35) { -offset } else { offset };
                show(("seek", offset, name), file.seek(offset, whence))
            }
            75..85 => show(("truncate", offset), file.truncate(offset)),
            85..88 => {
                let append = choose.percent(50);
                show(("append", append), file.set_append(append))
            }
            88..92 => show("close", self.open.remove(index).close()),
            _ => show("fstat", file.stat()),
        }
    }

    fn open(&mut self, at: &At, flags: c_int) -> Result<usize, Errno> {
        let file = self.base(at).open(&at.1, flags)?;
        if self.open.len() == MOST_OPEN {
            self.open.remove(self.choose.below(MOST_OPEN)).close()?;
        }
        self.open.push(file);
        Ok(self.open.len() - 1)
    }

    fn base(&self, at: &At) -> &File {
        at.0.map_or(&self.top, |index| &self.open[index])
    }

    /// Mostly a place that is taken, or one that is free in a directory that exists. By chance alone,
    /// few operations would succeed.
    fn likely_place(&mut self, is_taken: bool) -> At {
        let tries = if self.choose.percent(70) { 10 } else { 0 };
        for _ in 0..tries {
            let at = self.place();
            let (base, parent) = (self.base(&at), at.1.rsplit_once('/').unwrap_or((".", "")).0);
            let exists = |path: &str| base.stat_at(path, false).is_ok();
            if exists(&at.1) == is_taken && exists(&format!("{parent}/.")) {
                return at;
            }
        }
        self.place()
    }

    fn place(&mut self) -> At {
        loop {
            let is_from_top = self.open.is_empty() || self.choose.percent(85);
            let index = (!is_from_top).then(|| self.choose.below(self.open.len()));
            let at = At(index, self.choose.path());
            if stays_below(self.base(&at), &at.1) {
                return at;
            }
        }
    }
}

/// Whether the path stays below `base` even with its last link followed. WASI refuses any other, and
/// on Linux it could leave the test's directory.
fn stays_below(base: &File, path: &str) -> bool {
    let reversed = |path: &str| path.rsplit('/').map(String::from).collect::<Vec<_>>();
    let (mut ahead, mut behind, mut links) = (reversed(path), Vec::new(), 0);
    while let Some(name) = ahead.pop().filter(|_| links <= MOST_LINKS) {
        match name.as_str() {
            "" | "." => {}
            ".." if behind.is_empty() => return false,
            ".." => drop(behind.pop()),
            _ => {
                behind.push(name);
                if let Ok(target) = base.read_link(&behind.join("/")) {
                    behind.pop();
                    ahead.extend(reversed(&target));
                    links += 1;
                }
            }
        }
    }
    true
}

fn show(operation: impl Debug, result: Result<impl Debug, Errno>) -> String {
    format!("{operation:?} = {result:?}")
}

/// The length and the FNV-1a hash.
fn digest(bytes: Vec<u8>) -> (usize, u32) {
    let mix = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    (bytes.len(), bytes.iter().fold(0x811c_9dc5, mix))
}
