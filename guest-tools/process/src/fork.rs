use std::io;
use std::os::fd::RawFd;

use crate::{Pid, os_error, sys};

type Child<'a> = &'a mut dyn FnMut() -> u8;

/// Runs `child` in a new process that has a copy of this one's memory and all its descriptors but
/// `close`. What `child` returns is that process's exit status; it never comes back to the caller.
pub fn fork(close: &[RawFd], mut child: impl FnMut() -> u8) -> io::Result<Pid> {
    let close: Vec<u32> = close.iter().map(|&file| file as u32).collect();
    let mut child: Child = &mut child;
    let entry = (&raw mut child).expose_provenance() as u32;
    sys::fork(entry, &close).map_err(os_error)
}

#[unsafe(export_name = "resume")]
extern "C" fn resume(entry: u32) -> u32 {
    let child = std::ptr::with_exposed_provenance_mut::<Child>(entry as usize);
    // SAFETY: the host calls this only in a copy of the memory as it stood inside `fork`, where
    // `entry` points to its `child`. The stack pointer was copied too, so that frame stays intact.
    unsafe { (*child)() }.into()
}
