//! The calls of libc, with results that do not depend on the platform's numbering.

use std::ffi::{CStr, CString};
use std::fmt;
use std::mem::MaybeUninit;

use libc::c_int;

/// Later times come from the clock, and differ from run to run.
const LAST_CHOSEN_TIME: i64 = 1_000_000_000;

pub struct Errno(c_int);

impl fmt::Debug for Errno {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.0 {
            libc::EBADF => "EBADF",
            libc::EBUSY => "EBUSY",
            libc::EEXIST => "EEXIST",
            libc::EINVAL => "EINVAL",
            libc::EISDIR => "EISDIR",
            libc::ELOOP => "ELOOP",
            libc::ENAMETOOLONG => "ENAMETOOLONG",
            libc::ENOENT => "ENOENT",
            libc::ENOTDIR => "ENOTDIR",
            libc::ENOTEMPTY => "ENOTEMPTY",
            libc::EPERM => "EPERM",
            other => return write!(f, "errno {other}"),
        })
    }
}

fn checked<T: From<i8> + PartialEq>(returned: T) -> Result<T, Errno> {
    if returned == T::from(-1) {
        return Err(Errno(
            std::io::Error::last_os_error().raw_os_error().unwrap(),
        ));
    }
    Ok(returned)
}

fn c(path: &str) -> CString {
    CString::new(path).unwrap()
}

fn at_flags(follow: bool) -> c_int {
    if follow { 0 } else { libc::AT_SYMLINK_NOFOLLOW }
}

/// Calls a function of libc, and checks what it returns.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: each use passes an open descriptor, C strings, and buffers with their lengths.
        checked(unsafe { libc::$function($($argument),*) })
    };
}

pub struct File(c_int);

impl File {
    pub fn start_in(directory: &str) -> Self {
        #[cfg(unix)]
        // SAFETY: it only sets the process's mask, here to the one that a guest has.
        unsafe {
            libc::umask(0o022);
        }
        let flags = libc::O_RDONLY | libc::O_DIRECTORY;
        Self(call!(open(c(directory).as_ptr(), flags)).unwrap())
    }

    pub fn open(&self, path: &str, flags: c_int) -> Result<Self, Errno> {
        call!(openat(self.0, c(path).as_ptr(), flags, 0o666)).map(Self)
    }

    pub fn close(self) -> Result<c_int, Errno> {
        call!(close(self.0))
    }

    pub fn make_directory(&self, path: &str) -> Result<c_int, Errno> {
        call!(mkdirat(self.0, c(path).as_ptr(), 0o777))
    }

    pub fn remove(&self, path: &str, flags: c_int) -> Result<c_int, Errno> {
        call!(unlinkat(self.0, c(path).as_ptr(), flags))
    }

    pub fn rename(&self, path: &str, to_dir: &Self, to: &str) -> Result<c_int, Errno> {
        let is_file_with_slash = || {
            let source = self.stat_at(path.trim_end_matches('/'), false);
            let is_file = source.is_ok_and(|stat| !stat.starts_with("directory"));
            is_file && (path.ends_with('/') || to.ends_with('/'))
        };
        match call!(renameat(self.0, c(path).as_ptr(), to_dir.0, c(to).as_ptr())) {
            // Of two faults either may be reported, and releases of Linux choose differently here.
            Err(Errno(libc::ENOTEMPTY)) if is_file_with_slash() => Err(Errno(libc::ENOTDIR)),
            // POSIX allows either for a directory that is not empty, and XFS has given this one.
            Err(Errno(libc::EEXIST)) if cfg!(unix) => Err(Errno(libc::ENOTEMPTY)),
            other => other,
        }
    }

    pub fn link(&self, path: &str, to_dir: &Self, to: &str, follow: bool) -> Result<c_int, Errno> {
        let (path, to) = (c(path), c(to));
        let flags = if follow { libc::AT_SYMLINK_FOLLOW } else { 0 };
        call!(linkat(self.0, path.as_ptr(), to_dir.0, to.as_ptr(), flags))
    }

    pub fn symlink(&self, target: &str, path: &str) -> Result<c_int, Errno> {
        call!(symlinkat(c(target).as_ptr(), self.0, c(path).as_ptr()))
    }

    pub fn read_link(&self, path: &str) -> Result<String, Errno> {
        let mut target = [0u8; 4096];
        let (buffer, room) = (target.as_mut_ptr().cast(), target.len());
        let len = call!(readlinkat(self.0, c(path).as_ptr(), buffer, room))?;
        Ok(String::from_utf8_lossy(&target[..len as usize]).into_owned())
    }

    pub fn set_times(&self, path: &str, time: (i64, i32), follow: bool) -> Result<c_int, Errno> {
        let times = [libc::timespec {
            tv_sec: time.0,
            tv_nsec: time.1 as _,
        }; 2];
        let (path, flags) = (c(path), at_flags(follow));
        call!(utimensat(self.0, path.as_ptr(), times.as_ptr(), flags))
    }

    pub fn stat_at(&self, path: &str, follow: bool) -> Result<String, Errno> {
        let (path, flags) = (c(path), at_flags(follow));
        describe(|stat| call!(fstatat(self.0, path.as_ptr(), stat, flags)))
    }

    pub fn stat(&self) -> Result<String, Errno> {
        describe(|stat| call!(fstat(self.0, stat)))
    }

    pub fn is_directory(&self) -> bool {
        self.stat().unwrap().starts_with("directory")
    }

    /// The names in order, each with a mark for its kind.
    pub fn list(&self, path: &str) -> Result<Vec<String>, Errno> {
        let directory = self.open(path, libc::O_RDONLY | libc::O_DIRECTORY)?;
        let mut names = Vec::new();
        // SAFETY: the stream takes over the descriptor, and each entry is copied before the next.
        unsafe {
            let stream = libc::fdopendir(directory.0);
            assert!(!stream.is_null());
            loop {
                let entry = libc::readdir(stream);
                if entry.is_null() {
                    break;
                }
                let name = CStr::from_ptr((&raw const (*entry).d_name).cast());
                let mark = match (*entry).d_type {
                    libc::DT_DIR => "/",
                    libc::DT_LNK => "@",
                    _ => "",
                };
                names.push(format!("{}{mark}", name.to_string_lossy()));
            }
            libc::closedir(stream);
        }
        names.sort();
        Ok(names)
    }

    pub fn read(&self, len: usize, offset: Option<i64>) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0u8; len];
        let buffer = bytes.as_mut_ptr().cast();
        let count = match offset {
            Some(offset) => call!(pread(self.0, buffer, len, offset))?,
            None => call!(read(self.0, buffer, len))?,
        };
        bytes.truncate(count as usize);
        Ok(bytes)
    }

    pub fn write(&self, bytes: &[u8], offset: Option<i64>) -> Result<isize, Errno> {
        let (buffer, len) = (bytes.as_ptr().cast(), bytes.len());
        match offset {
            Some(offset) => call!(pwrite(self.0, buffer, len, offset)),
            None => call!(write(self.0, buffer, len)),
        }
    }

    pub fn seek(&self, offset: i64, whence: c_int) -> Result<i64, Errno> {
        call!(lseek(self.0, offset, whence))
    }

    pub fn truncate(&self, size: i64) -> Result<c_int, Errno> {
        call!(ftruncate(self.0, size))
    }

    pub fn set_append(&self, append: bool) -> Result<c_int, Errno> {
        let flags = if append { libc::O_APPEND } else { 0 };
        call!(fcntl(self.0, libc::F_SETFL, flags))
    }
}

/// Leaves out a directory's size and link count, which are up to the filesystem.
fn describe(fill: impl FnOnce(*mut libc::stat) -> Result<c_int, Errno>) -> Result<String, Errno> {
    let mut stat = MaybeUninit::uninit();
    fill(stat.as_mut_ptr())?;
    // SAFETY: the call succeeded, so it filled the structure.
    let stat = unsafe { stat.assume_init() };
    #[cfg(unix)]
    let time = (stat.st_mtime, stat.st_mtime_nsec);
    #[cfg(not(unix))]
    let time = (stat.st_mtim.tv_sec, stat.st_mtim.tv_nsec);
    let time = Some(time).filter(|time| time.0 < LAST_CHOSEN_TIME);
    let (size, links) = (stat.st_size, stat.st_nlink);
    Ok(match stat.st_mode & libc::S_IFMT {
        // Whether its removal is a change to a directory is up to the filesystem too.
        libc::S_IFDIR if links == 0 => "directory removed".into(),
        libc::S_IFDIR => format!("directory mtime={time:?}"),
        libc::S_IFLNK => format!("link size={size} links={links} mtime={time:?}"),
        _ => format!("file size={size} links={links} mtime={time:?}"),
    })
}
