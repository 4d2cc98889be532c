//! Serves small reads from one large one.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering;

use tapebox_toolkit::FileKind;

use super::{ANY_READ_MAY_WAIT, Errno, IS_ON, IoVec, SUCCESS, filter, output};

const BLOCK_SIZE: usize = 128 << 10;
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
    block: Box<[MaybeUninit<u8>]>,
    unread: Range<usize>,
}

type Rewrite = fn(&[u8]) -> Vec<u8>;

thread_local! {
    static AHEAD: RefCell<BTreeMap<u32, Ahead>> = RefCell::default();
    static STDIN_ALLOWANCE: Cell<u64> = const { Cell::new(u64::MAX) };
    static REWRITE_LIST: Cell<Option<Rewrite>> = const { Cell::new(None) };
    static OPEN_LIST: Cell<Option<u32>> = const { Cell::new(None) };
}

/// For a command that reads lists of files, one at a time, and meanwhile the files in them: it gets
/// each list as `rewrite` gives it. Standard input is never closed, so it is the last such list.
pub fn rewrite_lists(rewrite: Rewrite) {
    REWRITE_LIST.set(Some(rewrite));
}

fn read_list(file: u32, rewrite: Rewrite) -> Result<Ahead, Errno> {
    let (mut list, mut buffer) = (Vec::new(), vec![0; BLOCK_SIZE]);
    loop {
        let part = IoVec {
            start: buffer.as_mut_ptr(),
            length: buffer.len(),
        };
        let mut length = 0;
        // SAFETY: `part` describes a live slice.
        match unsafe { read_from_host(file, &part, 1, &mut length) } {
            SUCCESS if length == 0 => break,
            SUCCESS => list.extend(&buffer[..length]),
            errno => return Err(errno),
        }
    }
    let mut block: Vec<_> = rewrite(&list).into_iter().map(MaybeUninit::new).collect();
    let unread = 0..block.len();
    block.resize(unread.end.max(BLOCK_SIZE), MaybeUninit::uninit());
    Ok(Ahead {
        block: block.into(),
        unread,
    })
}

/// Ends standard input after `length` bytes, for a command that would read more than it uses.
pub fn limit_stdin(length: u64) {
    STDIN_ALLOWANCE.set(length);
}

/// Leaves what was read ahead of standard input to its next reader.
pub fn give_back() {
    let unread = AHEAD.with_borrow_mut(|files| files.remove(&STDIN));
    tapebox_toolkit::unread_stdin(unread.map_or(0, |ahead| ahead.unread.len() as u64));
}

/// # Safety
///
/// As for `fd_read`.
unsafe fn read_from_host(file: u32, parts: *const IoVec, count: usize, done: *mut usize) -> Errno {
    let is_pipe = || {
        tapebox_sys::status_of(file.cast_signed())
            .is_ok_and(|found| FileKind::of(&found) == FileKind::Fifo)
    };
    if file == STDIN
        || ANY_READ_MAY_WAIT.load(Ordering::Relaxed)
        || (output::is_held() && is_pipe())
    {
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
        if let (Some(rewrite), None) = (REWRITE_LIST.get(), OPEN_LIST.get()) {
            OPEN_LIST.set(Some(file));
            match read_list(file, rewrite) {
                Ok(list) => _ = files.insert(file, list),
                Err(errno) => return errno,
            }
        }
        let is_small =
            |part: &&IoVec| IS_ON.load(Ordering::Relaxed) && part.length < BLOCK_SIZE / 2;
        let has_unread = files
            .get(&file)
            .is_some_and(|ahead| !ahead.unread.is_empty());
        let Some(part) = first.filter(|part| has_unread || is_small(part)) else {
            // SAFETY: the pointers are passed on under the same contract.
            return unsafe { read_from_host(file, parts, count, done) };
        };

        let ahead = files.entry(file).or_insert_with(|| Ahead {
            block: Box::new_uninit_slice(BLOCK_SIZE),
            unread: 0..0,
        });
        if !has_unread {
            let allowance = if file == STDIN {
                STDIN_ALLOWANCE.get()
            } else {
                u64::MAX
            };
            let block = IoVec {
                start: ahead.block.as_mut_ptr().cast(),
                length: allowance.min(BLOCK_SIZE as u64) as usize,
            };
            let mut length = 0;
            // SAFETY: `block` describes a live slice.
            match unsafe { read_from_host(file, &block, 1, &mut length) } {
                SUCCESS => ahead.unread = 0..length,
                errno => return errno,
            }
            if file == STDIN {
                STDIN_ALLOWANCE.set(allowance - length as u64);
            }
        }
        let length = part.length.min(ahead.unread.len());
        // SAFETY: `part` has room for `length` bytes, and the caller passes room for the count.
        unsafe {
            part.start.copy_from_nonoverlapping(
                ahead.block[ahead.unread.clone()].as_ptr().cast(),
                length,
            );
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
    OPEN_LIST.set(OPEN_LIST.get().filter(|&list| list != file));
    let errno = __real___wasi_fd_close(file);
    filter::closed(file);
    errno
}
