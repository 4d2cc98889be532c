//! Follows the working directory, which is kept as a path, when it is renamed.

use std::ffi::CStr;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};

use crate::shell::Shell;

fn open_parent(directory: &File) -> Option<File> {
    let flags = libc::O_RDONLY | libc::O_DIRECTORY;
    // SAFETY: the path ends in NUL, and nothing else owns a descriptor that the call returns.
    unsafe {
        let parent = libc::openat(directory.as_raw_fd(), c"..".as_ptr(), flags);
        (parent >= 0).then(|| File::from_raw_fd(parent))
    }
}

fn inode(file: &File) -> Option<u64> {
    Some(tapebox_sys::status_of(file.as_raw_fd()).ok()?.inode)
}

fn name_in(directory: File, inode: u64) -> Option<String> {
    // SAFETY: the stream takes over the descriptor, and is closed once. Each entry has a name that
    // ends in NUL, and is used only until the next is read.
    unsafe {
        let stream = libc::fdopendir(directory.into_raw_fd());
        if stream.is_null() {
            return None;
        }
        let name = std::iter::repeat_with(|| libc::readdir(stream))
            .take_while(|entry| !entry.is_null())
            .find(|&entry| (*entry).d_ino == inode)
            .map(|entry| CStr::from_ptr((&raw const (*entry).d_name).cast()))
            .map(|name| name.to_string_lossy().into_owned());
        libc::closedir(stream);
        name
    }
}

fn path_of(mut directory: File) -> Option<String> {
    let root = tapebox_sys::status("/").ok()?.inode;
    let mut path = String::new();
    while inode(&directory)? != root {
        let name = name_in(open_parent(&directory)?, inode(&directory)?)?;
        path = format!("/{name}{path}");
        directory = open_parent(&directory)?;
    }
    Some(path)
}

impl Shell {
    /// Holds on to the working directory if `program` is `mv`. Doing so for every program would
    /// add calls to each.
    pub fn hold_directory(&self, program: &[u8]) -> Option<File> {
        program
            .ends_with(b"/mv")
            .then(|| File::open(&self.physical_directory).ok())?
    }

    /// As in bash, `$PWD` keeps the old name.
    pub fn follow_directory(&mut self, held: File) {
        let at_path = tapebox_sys::status(&self.physical_directory).ok();
        if at_path.map(|status| status.inode) != inode(&held)
            && let Some(path) = path_of(held)
            && std::env::set_current_dir(&path).is_ok()
        {
            // The session's next shell starts at the name that this one saves.
            if self.in_session {
                self.directory = path.clone().into_bytes();
            }
            self.physical_directory = path;
        }
    }
}
