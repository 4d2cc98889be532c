//! Serves small reads from one large one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering;

use super::{BUFFERS_FILES, Errno, IoVec, SUCCESS, output};
use crate::cli::BLOCK_SIZE;

const STDIN: u32 = 0;
const FROM_CURRENT: u8 = 1;

unsafe extern "C" {
    fn __real___wasi_fd_read(
        file: u32,
        parts: *const IoVec,
        count: usize,
        done: *mut usize,
    ) -> Errno;
    fn __real___wasi_fd_seek(file: u32, offset: i64, whence: u8, position: *mut u64) -> Errno;
    safe fn __real___wasi_fd_close(file: u32) -> Errno;
}

/// Bytes that the host has handed over and the command has not yet asked for.
struct Ahead {
    block: Box<[u8]>,
    unread: Range<usize>,
}

thread_local! {
    static AHEAD: RefCell<BTreeMap<u32, Ahead>> = RefCell::default();
}

/// # Safety
///
/// As for `fd_read`.
unsafe fn read_from_host(file: u32, parts: *const IoVec, count: usize, done: *mut usize) -> Errno {
    if file == STDIN {
        output::flush();
    }
    // SAFETY: this function's own contract.
    unsafe { __real___wasi_fd_read(file, parts, count, done) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_fd_read(
    file: u32,
    parts: *const IoVec,
    count: usize,
    done: *mut usize,
) -> Errno {
    // SAFETY: the caller passes `count` parts.
    let first = unsafe { std::slice::from_raw_parts(parts, count) }
        .iter()
        .find(|part| part.length > 0);
    AHEAD.with_borrow_mut(|files| {
        let is_small =
            |part: &&IoVec| BUFFERS_FILES.load(Ordering::Relaxed) && part.length < BLOCK_SIZE / 2;
        let has_unread = files
            .get(&file)
            .is_some_and(|ahead| !ahead.unread.is_empty());
        let Some(part) = first.filter(|part| has_unread || is_small(part)) else {
            // SAFETY: the pointers are passed on under the same contract.
            return unsafe { read_from_host(file, parts, count, done) };
        };

        let ahead = files.entry(file).or_insert_with(|| Ahead {
            block: vec![0; BLOCK_SIZE].into(),
            unread: 0..0,
        });
        if !has_unread {
            let block = IoVec {
                start: ahead.block.as_mut_ptr(),
                length: BLOCK_SIZE,
            };
            let mut length = 0;
            // SAFETY: `block` describes a live slice.
            match unsafe { read_from_host(file, &block, 1, &mut length) } {
                SUCCESS => ahead.unread = 0..length,
                errno => return errno,
            }
        }
        let length = part.length.min(ahead.unread.len());
        // SAFETY: `part` has room for `length` bytes, and the caller passes room for the count.
        unsafe {
            part.start
                .copy_from_nonoverlapping(ahead.block[ahead.unread.clone()].as_ptr(), length);
            done.write(length);
        }
        ahead.unread.start += length;
        SUCCESS
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_fd_seek(
    file: u32,
    mut offset: i64,
    whence: u8,
    position: *mut u64,
) -> Errno {
    output::flush_file(file);
    AHEAD.with_borrow_mut(|files| {
        if let (FROM_CURRENT, Some(ahead)) = (whence, files.get(&file)) {
            offset = offset.saturating_sub(ahead.unread.len() as i64);
        }
        // SAFETY: the pointer is passed on under the same contract.
        let errno = unsafe { __real___wasi_fd_seek(file, offset, whence, position) };
        if errno == SUCCESS {
            files.remove(&file);
        }
        errno
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_fd_tell(file: u32, position: *mut u64) -> Errno {
    // SAFETY: the pointer is passed on under the same contract.
    unsafe { __wrap___wasi_fd_seek(file, 0, FROM_CURRENT, position) }
}

#[unsafe(no_mangle)]
extern "C" fn __wrap___wasi_fd_close(file: u32) -> Errno {
    output::flush_file(file);
    AHEAD.with_borrow_mut(|files| files.remove(&file));
    __real___wasi_fd_close(file)
}
