//! Calls with sizes that no ordinary program passes, and results as raw bytes.

use std::arch::wasm32::memory_grow;
use std::ptr::with_exposed_provenance_mut;

use wasi::{Errno, Fd};

const PAGE: usize = 64 << 10;
const HUGE: usize = 120 << 20;

/// Passes zeros that take none of the host's memory until someone copies them. Returns the count
/// that the call gives.
pub fn huge(call: &str, fd: Fd) -> Result<usize, Errno> {
    let buf = with_exposed_provenance_mut::<u8>(memory_grow::<0>(HUGE / PAGE) * PAGE);
    let buf_len = HUGE;
    // SAFETY: the pages are new, and zeros are valid as text, vectors and subscriptions.
    unsafe {
        let text = str::from_utf8_unchecked(std::slice::from_raw_parts(buf, HUGE));
        match call {
            "read" => wasi::fd_read(fd, &[wasi::Iovec { buf, buf_len }]),
            "write" => wasi::fd_write(fd, &[wasi::Ciovec { buf, buf_len }]),
            "vectors" => wasi::fd_write(fd, std::slice::from_raw_parts(buf.cast(), HUGE / 8)),
            "readdir" => wasi::fd_readdir(fd, buf, HUGE, 0),
            "mkdir" => wasi::path_create_directory(fd, text).map(|()| 0),
            "symlink" => wasi::path_symlink(text, fd, "link").map(|()| 0),
            "poll" => wasi::poll_oneoff(buf.cast(), buf.cast(), HUGE / 48),
            _ => panic!("there is no huge {call:?}"),
        }
    }
}

/// Waits for so many sleeps of no time, and returns how many are over.
pub fn polls(count: usize) -> Result<usize, Errno> {
    let mut events = Vec::<wasi::Event>::with_capacity(count);
    // SAFETY: zeros are a valid subscription, and there is room for an event for each.
    unsafe {
        let subscriptions = vec![std::mem::zeroed::<wasi::Subscription>(); count];
        wasi::poll_oneoff(subscriptions.as_ptr(), events.as_mut_ptr(), count)
    }
}

/// What a listing into `room` bytes leaves of a buffer of `ff` that is one byte longer.
pub fn entry_bytes(fd: Fd, room: usize) -> Result<String, Errno> {
    let mut buffer = vec![0xff; room + 1];
    // SAFETY: the buffer is longer than the length that is passed.
    unsafe { wasi::fd_readdir(fd, buffer.as_mut_ptr(), room, 0)? };
    Ok(crate::hex(&buffer))
}
