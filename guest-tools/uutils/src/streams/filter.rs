//! `split --filter`: each file that the command creates is a pipe to a shell command instead.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};

use tapebox_process::{Command, Disposition, Pid, pipe, set_disposition, wait_for};
use tapebox_toolkit::text;

use super::{Errno, SUCCESS, output};

const CREATE: u16 = 1;
const SIGPIPE: u8 = 13;

unsafe extern "C" {
    fn __real___wasi_path_open(
        directory: u32,
        lookup: u32,
        path: *const c_char,
        flags: u16,
        rights: u64,
        inherited_rights: u64,
        file_flags: u16,
        opened: *mut u32,
    ) -> Errno;
}

struct Filter {
    command: Vec<u8>,
    /// The directory in the prefix as it was typed. libc hands on absolute paths.
    directory: Vec<u8>,
}

struct Piece {
    name: Vec<u8>,
    reader: Pid,
}

thread_local! {
    static FILTER: OnceCell<Filter> = const { OnceCell::new() };
    static PIECES: RefCell<BTreeMap<u32, Piece>> = RefCell::default();
}

pub fn filter_new_files(command: &[u8], prefix: &[u8]) {
    // A command need not read all of its piece. Unlike ignoring, catching is not inherited.
    let _ = set_disposition(SIGPIPE, Disposition::Catch);
    let filter = Filter {
        command: command.into(),
        directory: prefix[..name_start(prefix)].into(),
    };
    FILTER.with(|slot| drop(slot.set(filter)));
}

pub fn is_piece(file: u32) -> bool {
    PIECES.with_borrow(|pieces| pieces.contains_key(&file))
}

/// Waits for the command that read `file`, if one did, and exits if it has failed.
pub fn closed(file: u32) {
    if let Some(Piece { name, reader }) = PIECES.with_borrow_mut(|pieces| pieces.remove(&file))
        && let Ok(ending) = wait_for(reader)
        && ending.status != 0
        && ending.signal != SIGPIPE
    {
        let command = FILTER.with(|slot| slot.get().map(|filter| filter.command.clone()));
        let (name, command) = (text(&name), command.unwrap_or_default());
        let (status, command) = (ending.status, text(&command));
        uucore::show_error!("with FILE={name}, exit {status} from command: {command}");
        std::process::exit(status.into());
    }
}

fn name_start(path: &[u8]) -> usize {
    memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)
}

impl Filter {
    /// Returns the descriptor that feeds the command.
    fn start(&self, path: &[u8]) -> io::Result<u32> {
        output::flush();
        let name = [&self.directory[..], &path[name_start(path)..]].concat();
        let shell = std::env::var("SHELL").unwrap_or_else(|_| "/bin/sh".into());
        let (read_end, write_end) = pipe()?;
        let mut command = Command::new([shell.as_bytes(), b"-c", &self.command])
            .descriptor(0, read_end.as_raw_fd());
        let environment = &mut command.program.environment;
        environment.retain(|variable| !variable.starts_with(b"FILE="));
        environment.push([b"FILE=", &name[..]].concat());
        let reader = command.spawn()?;
        let file = write_end.into_raw_fd().cast_unsigned();
        PIECES.with_borrow_mut(|pieces| pieces.insert(file, Piece { name, reader }));
        Ok(file)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_path_open(
    directory: u32,
    lookup: u32,
    path: *const c_char,
    flags: u16,
    rights: u64,
    inherited_rights: u64,
    file_flags: u16,
    opened: *mut u32,
) -> Errno {
    let started = FILTER.with(|slot| {
        let filter = slot.get().filter(|_| flags & CREATE != 0)?;
        // SAFETY: the caller passes a C string.
        Some(filter.start(unsafe { CStr::from_ptr(path) }.to_bytes()))
    });
    match started {
        // SAFETY: the pointers are passed on under the same contract.
        None => unsafe {
            __real___wasi_path_open(
                directory,
                lookup,
                path,
                flags,
                rights,
                inherited_rights,
                file_flags,
                opened,
            )
        },
        Some(Ok(file)) => {
            // SAFETY: the caller passes room for the descriptor.
            unsafe { opened.write(file) };
            SUCCESS
        }
        Some(Err(error)) => error.raw_os_error().unwrap_or(libc::EIO) as Errno,
    }
}
