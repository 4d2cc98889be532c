//! The words of a call. Each function gives one that makes sense, or at times a wild one.

use crate::Wild;

/// None if the guest has nothing of the kind.
pub type Word = Option<u64>;

/// Few, so that calls meet each other's files.
const FILES: &[&str] = &["f", "g", "h", "a/f"];
const DIRECTORIES: &[&str] = &["a", "b", "a/b"];
const LINKS: &[&str] = &["l", "m", "a/l"];
const ODD_PATHS: &[&str] = &[
    "",
    "..",
    "../a",
    "/",
    "/a",
    "a/",
    "b/.",
    "l/",
    "l/..",
    "l/f",
    "f/",
    ".",
    "a//b/",
    "a/../b",
    "a\0b",
    "é",
    "tmp/a",
    "bin",
    "bin/cat",
    "dev",
    "dev/null",
    "dev/zero",
    "dev/full",
    "dev/urandom",
    "dev/stdin",
    "dev/stdout",
    "dev/fd/5",
];
const EDGES: &[u64] = &[
    0,
    1,
    7,
    255,
    256,
    1023,
    1024,
    1025,
    4095,
    4096,
    4097,
    0xffff,
    0x1_0000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_fff8,
    0xffff_ffff,
    1 << 32,
    1 << 62,
    u64::MAX >> 1,
    1 << 63,
    u64::MAX,
];

impl Wild {
    pub fn edge(&mut self) -> u64 {
        if self.one_in(8) {
            return self.rng.u64(..);
        }
        self.pick(EDGES)
    }

    pub fn number(&mut self, sane: impl Into<u64>) -> Word {
        Some(if self.is_wild() {
            self.edge()
        } else {
            sane.into()
        })
    }

    pub fn pointer(&mut self, sane: u32) -> Word {
        if !self.is_wild() {
            return Some(sane.into());
        }
        let (start, end) = (self.arena.start, self.arena.end());
        let choices = [
            sane + self.rng.u32(1..8),
            self.rng.u32(start..end),
            end - self.rng.u32(..16),
            end + self.rng.u32(..16),
            self.rng.u32(end..),
            u32::MAX - self.rng.u32(..16),
            1 << 31,
        ];
        Some(self.pick(&choices).into())
    }

    /// The pointer to a string, whose length is the next word.
    pub fn text(&mut self, text: &[u8]) -> Word {
        self.len = text.len() as u32;
        let address = self.arena.put(text);
        self.pointer(address)
    }

    /// The pointer to a list of elements with `width` words each, whose length is the next word.
    pub fn list(&mut self, words: &[u32], width: usize) -> Word {
        self.len = (words.len() / width) as u32;
        let address = self.arena.put_words(words);
        self.pointer(address)
    }
}

pub fn below<const END: u32>(wild: &mut Wild) -> Word {
    let sane = wild.rng.u32(..END);
    wild.number(sane)
}

/// Flags, each of them set one time in four.
pub fn flags<const COUNT: u32>(wild: &mut Wild) -> Word {
    let sane = wild.rng.u32(..1 << COUNT) & wild.rng.u32(..);
    wild.number(sane)
}

/// How a file is opened, which is the same in both previews.
pub fn creation(wild: &mut Wild) -> Word {
    let any = wild.rng.u32(..16);
    let sane = wild.pick(&[0, 0, 1, 1, 1, 1, 9, any]);
    wild.number(sane)
}

/// An offset, a size or a time, for which no value traps.
pub fn amount(wild: &mut Wild) -> Word {
    let (near, far, edge) = (wild.rng.u64(..100), wild.rng.u64(..200_000), wild.edge());
    // A file would take its time to grow by gibibytes.
    let edge = if (1 << 20..1 << 45).contains(&edge) {
        edge << 30
    } else {
        edge
    };
    Some(wild.pick(&[0, near, near, near, near, near, far, edge]))
}

pub fn path(wild: &mut Wild) -> Word {
    let names = wild.pick(&[FILES, FILES, DIRECTORIES, LINKS]);
    mostly(wild, names)
}

pub fn file_path(wild: &mut Wild) -> Word {
    if wild.one_in(4) {
        path(wild)
    } else {
        mostly(wild, FILES)
    }
}

pub fn dir_path(wild: &mut Wild) -> Word {
    mostly(wild, DIRECTORIES)
}

pub fn link_path(wild: &mut Wild) -> Word {
    mostly(wild, LINKS)
}

/// A name to remove or replace.
pub fn spare_path(wild: &mut Wild) -> Word {
    let names = wild.pick(&[FILES, LINKS, LINKS]);
    mostly(wild, names)
}

/// Any name may come to be any kind of file, but mostly they keep to their own.
fn mostly(wild: &mut Wild, names: &[&str]) -> Word {
    let names = match wild.rng.u32(..64) {
        0 => return wild.text(&[b'n'; 256]),
        1 => return wild.text(&[b'/'; 5000]),
        _ if wild.is_wild() => return wild.text(b"\xff\xfe"),
        2..12 => ODD_PATHS,
        12..16 => wild.pick(&[FILES, DIRECTORIES, LINKS]),
        _ => names,
    };
    let path = wild.pick(names);
    wild.text(path.as_bytes())
}

/// Bytes to read or write.
pub fn buffer(wild: &mut Wild) -> Word {
    let most = match wild.rng.u32(..128) {
        0 => wild.arena.end() - wild.arena.bulk(),
        1..4 => 100_000,
        _ => 200,
    };
    wild.len = wild.rng.u32(..=most);
    wild.pointer(wild.arena.bulk())
}

/// The length of the string, list or buffer before it.
pub fn len(wild: &mut Wild) -> Word {
    wild.number(wild.len)
}

/// Room for a result.
pub fn out(wild: &mut Wild) -> Word {
    let address = wild.arena.put(&[0xff; 128]);
    wild.out = wild.pointer(address)? as u32;
    Some(wild.out.into())
}

/// Judges a function that fails only by a trap.
pub fn returns<T>(_: &mut Wild, _: T) -> bool {
    true
}

/// Judges a `result` of the canonical ABI.
pub fn result(wild: &mut Wild, (): ()) -> bool {
    wild.result_byte(0) == Some(0)
}

impl Wild {
    pub fn result_word(&self, offset: u32) -> Option<u32> {
        self.arena.word(self.out.checked_add(offset)?)
    }

    pub fn result_byte(&self, offset: u32) -> Option<u8> {
        self.result_word(offset).map(|word| word as u8)
    }

    /// Keeps the handle at this offset of the result.
    pub fn hold_result(&mut self, kind: u8, offset: u32) -> bool {
        let handle = self.result_word(offset);
        handle.inspect(|&handle| self.hold(kind, handle)).is_some()
    }
}
