//! Directories and kinds of file. A listing takes three calls, however long it is, up to 64 KiB.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};

use tapebox_sys::Status;

use crate::output::BUFFER_BYTES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Block,
    Character,
    Directory,
    Fifo,
    File,
    Link,
    Socket,
}

impl FileKind {
    pub const ALL: [Self; 7] = [
        Self::Block,
        Self::Character,
        Self::Directory,
        Self::Fifo,
        Self::File,
        Self::Link,
        Self::Socket,
    ];

    pub fn of(status: &Status) -> Self {
        match status.mode & 0o170_000 {
            0o010_000 => Self::Fifo,
            0o020_000 => Self::Character,
            0o040_000 => Self::Directory,
            0o060_000 => Self::Block,
            0o120_000 => Self::Link,
            0o140_000 => Self::Socket,
            _ => Self::File,
        }
    }

    /// As `find -type` spells it.
    pub fn letter(self) -> char {
        char::from(b"bcdpfls"[self as usize])
    }

    fn from_wasi(filetype: u8) -> Option<Self> {
        match filetype {
            1 => Some(Self::Block),
            2 => Some(Self::Character),
            3 => Some(Self::Directory),
            4 => Some(Self::File),
            7 => Some(Self::Link),
            _ => None,
        }
    }
}

/// `drwxr-xr-x` and the like.
pub fn mode_letters(status: &Status) -> String {
    let mut letters = String::from(if status.is_file() {
        '-'
    } else {
        FileKind::of(status).letter()
    });
    for (shift, special_bit, special) in [(6, 0o4000, 's'), (3, 0o2000, 's'), (0, 0o1000, 't')] {
        let bits = status.mode >> shift;
        letters.push(if bits & 4 != 0 { 'r' } else { '-' });
        letters.push(if bits & 2 != 0 { 'w' } else { '-' });
        letters.push(match (status.mode & special_bit != 0, bits & 1 != 0) {
            (true, true) => special,
            (true, false) => special.to_ascii_uppercase(),
            (false, true) => 'x',
            (false, false) => '-',
        });
    }
    letters
}

pub struct DirectoryEntry {
    pub name: Vec<u8>,
    /// None if only a `stat` can tell.
    pub kind: Option<FileKind>,
}

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn fd_readdir(
        file: RawFd,
        buffer: *mut u8,
        length: usize,
        cookie: u64,
        used: *mut usize,
    ) -> i32;
}

/// The size of WASI's `dirent`, which the name follows.
const HEADER_BYTES: usize = 24;

/// All of a directory but `.` and `..`, in the host's order. libc would read it 4 KiB at a time.
pub fn list_directory(name: &[u8]) -> io::Result<Vec<DirectoryEntry>> {
    let directory = File::open(crate::path(name))?;
    let mut buffer = Vec::with_capacity(BUFFER_BYTES);
    let mut entries = Vec::new();
    let mut cookie = 0;
    loop {
        let mut used = 0;
        // SAFETY: the buffer has room for `BUFFER_BYTES`, and `used` for the count.
        let errno = unsafe {
            fd_readdir(
                directory.as_raw_fd(),
                buffer.as_mut_ptr(),
                BUFFER_BYTES,
                cookie,
                &mut used,
            )
        };
        if errno != 0 {
            return Err(io::Error::from_raw_os_error(errno));
        }
        // SAFETY: the host has filled that many bytes.
        unsafe { buffer.set_len(used) };
        let mut rest = buffer.as_slice();
        // A full buffer may end inside an entry, which the next call repeats.
        while let Some((header, after)) = rest.split_first_chunk::<HEADER_BYTES>() {
            let length = u32::from_le_bytes(std::array::from_fn(|at| header[16 + at]));
            let Some((name, after)) = after.split_at_checked(length as usize) else {
                break;
            };
            cookie = u64::from_le_bytes(std::array::from_fn(|at| header[at]));
            rest = after;
            if !matches!(name, b"." | b"..") {
                entries.push(DirectoryEntry {
                    name: name.to_vec(),
                    kind: FileKind::from_wasi(header[20]),
                });
            }
        }
        if used < BUFFER_BYTES {
            return Ok(entries);
        }
    }
}
