//! Gathers output into blocks, and for standard error and terminals into lines.
//!
//! Standard output and standard error share one buffer, which keeps their order. All is written out
//! before the process reads its standard input, sleeps or ends, so a pipeline never waits for it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::io::{self, IsTerminal};
use std::sync::atomic::Ordering;

use super::{Errno, IS_ON, IoVec, SUCCESS, filter, input, rewrite};

pub const STDOUT: u32 = 1;
pub const STDERR: u32 = 2;
const BLOCK_SIZE: usize = 64 << 10;

unsafe extern "C" {
    fn __real___wasi_fd_write(
        file: u32,
        parts: *const IoVec,
        count: usize,
        done: *mut usize,
    ) -> Errno;
    fn __real___wasi_poll_oneoff(
        wanted: *const c_void,
        events: *mut c_void,
        count: usize,
        done: *mut usize,
    ) -> Errno;
    safe fn __real___wasi_proc_exit(status: u32) -> !;
}

#[derive(Default)]
struct Pending {
    file: u32,
    bytes: Vec<u8>,
    stdout_is_terminal: Option<bool>,
    /// A failure to write that the command has not been told of.
    unreported: Option<Errno>,
}

thread_local! {
    static PENDING: RefCell<BTreeMap<u32, Pending>> = RefCell::default();
}

fn buffer_of(file: u32) -> u32 {
    if file == STDERR { STDOUT } else { file }
}

impl Pending {
    fn add(&mut self, file: u32, bytes: &[u8]) {
        if file != self.file {
            self.flush();
            self.file = file;
        }
        // Asking costs a call, which a command that writes only once is spared.
        if file == STDOUT && !self.bytes.is_empty() {
            self.stdout_is_terminal
                .get_or_insert_with(|| io::stdout().is_terminal());
        }
        self.bytes.extend_from_slice(bytes);
        let is_awaited = match file {
            STDOUT => self.stdout_is_terminal == Some(true),
            STDERR => bytes.ends_with(b"\n"),
            _ => false,
        };
        if is_awaited || self.bytes.len() >= BLOCK_SIZE {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let mut rest = &mut self.bytes[..];
        while !rest.is_empty() {
            let part = IoVec {
                start: rest.as_mut_ptr(),
                length: rest.len(),
            };
            let mut done = 0;
            // SAFETY: `part` describes a live slice.
            let errno = unsafe { __real___wasi_fd_write(self.file, &part, 1, &mut done) };
            if errno != SUCCESS {
                let matters = self.file != STDERR && !filter::is_piece(self.file);
                self.unreported = self.unreported.or(matters.then_some(errno));
                break;
            }
            rest = &mut rest[done..];
        }
        self.bytes.clear();
    }
}

pub fn is_held() -> bool {
    PENDING.with_borrow(|buffers| buffers.values().any(|pending| !pending.bytes.is_empty()))
}

/// Writes out what is held.
pub fn flush() {
    PENDING.with_borrow_mut(|buffers| buffers.values_mut().for_each(Pending::flush));
}

/// Writes out what is held for `file`.
pub fn flush_file(file: u32) {
    PENDING.with_borrow_mut(|buffers| {
        if let Some(pending) = buffers.get_mut(&buffer_of(file)) {
            pending.flush();
        }
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_fd_write(
    file: u32,
    parts: *const IoVec,
    count: usize,
    done: *mut usize,
) -> Errno {
    if !IS_ON.load(Ordering::Relaxed) {
        // SAFETY: the pointers are passed on under the same contract.
        return unsafe { __real___wasi_fd_write(file, parts, count, done) };
    }
    PENDING.with_borrow_mut(|buffers| {
        let pending = buffers.entry(buffer_of(file)).or_default();
        let mut total = 0;
        // SAFETY: the caller passes `count` parts.
        for part in unsafe { std::slice::from_raw_parts(parts, count) } {
            // SAFETY: each part describes a live slice.
            let bytes = unsafe { std::slice::from_raw_parts(part.start, part.length) };
            let rewritten = rewrite::apply(file, bytes);
            // In pieces, so that a huge write is never copied whole.
            (rewritten.as_deref().unwrap_or(bytes))
                .chunks(16 * BLOCK_SIZE)
                .for_each(|piece| pending.add(file, piece));
            total += bytes.len();
        }
        // SAFETY: the caller passes room for the count.
        unsafe { done.write(total) };
        pending
            .unreported
            .take_if(|_| file != STDERR)
            .unwrap_or(SUCCESS)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_poll_oneoff(
    wanted: *const c_void,
    events: *mut c_void,
    count: usize,
    done: *mut usize,
) -> Errno {
    flush();
    // SAFETY: the pointers are passed on under the same contract.
    unsafe { __real___wasi_poll_oneoff(wanted, events, count, done) }
}

#[unsafe(no_mangle)]
extern "C" fn __wrap___wasi_proc_exit(status: u32) -> ! {
    if let Some((file, line)) = rewrite::finish() {
        PENDING.with_borrow_mut(|buffers| {
            buffers.entry(buffer_of(file)).or_default().add(file, &line)
        });
    }
    flush();
    input::give_back();
    let unreported =
        PENDING.with_borrow(|buffers| buffers.values().find_map(|pending| pending.unreported));
    if let (Some(errno), 0) = (unreported, status) {
        let reason = tapebox_sys::describe(&io::Error::from_raw_os_error(errno.into()));
        uucore::show_error!("write error: {reason}");
        __real___wasi_proc_exit(1);
    }
    __real___wasi_proc_exit(status)
}
