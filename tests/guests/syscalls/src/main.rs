//! Makes one WASI preview 1 call for each argument, with no libc in between, and prints a line with
//! its result or its errno's name.
//!
//! An argument is a verb and its operands, such as `open notes rwc` or `write 4 hello`. A path starts
//! at the preopened directory, or at another if it is written as `FD:PATH`.

mod extremes;

use std::str::{FromStr, Split};

use wasi::{Errno, Fd};

const PREOPEN: Fd = 3;
const FOLLOW: u32 = wasi::LOOKUPFLAGS_SYMLINK_FOLLOW;
const NANOSECONDS_IN_A_MILLISECOND: u64 = 1_000_000;

fn main() {
    for step in std::env::args().skip(1) {
        match perform(&mut Words(step.split(' '))) {
            Ok(result) => println!("{result}"),
            Err(errno) => println!("E{}", errno.name()),
        }
    }
}

struct Words<'a>(Split<'a, char>);

impl<'a> Words<'a> {
    fn word(&mut self) -> &'a str {
        self.0.next().unwrap_or_default()
    }

    fn number<T: FromStr>(&mut self) -> T {
        self.word().parse().ok().expect("a number")
    }

    fn path(&mut self) -> (Fd, &'a str) {
        let word = self.word();
        let at = word.split_once(':');
        at.map_or((PREOPEN, word), |(fd, path)| (fd.parse().unwrap(), path))
    }

    /// A buffer for each word that is left.
    fn buffers(&mut self) -> Vec<wasi::Ciovec> {
        let buffer = |word: &str| wasi::Ciovec {
            buf: word.as_ptr(),
            buf_len: word.len(),
        };
        self.0.by_ref().map(buffer).collect()
    }
}

fn perform(words: &mut Words) -> Result<String, Errno> {
    let verb = words.word();
    let done = |()| "ok".to_owned();
    // SAFETY: every buffer outlives its call, and no step closes a descriptor that Rust owns.
    unsafe {
        match verb {
            "open" => open(words.path(), words.word()).map(text),
            "close" => wasi::fd_close(words.number()).map(done),
            "renumber" => wasi::fd_renumber(words.number(), words.number()).map(done),
            "read" => read(words.number(), None, words),
            "pread" => read(words.number(), Some(words.number()), words),
            "write" => wasi::fd_write(words.number(), &words.buffers()).map(text),
            "pwrite" => {
                let (fd, offset) = (words.number(), words.number());
                wasi::fd_pwrite(fd, &words.buffers(), offset).map(text)
            }
            "seek" => {
                let (fd, offset) = (words.number(), words.number());
                let whence = match words.word() {
                    "start" => wasi::WHENCE_SET,
                    "current" => wasi::WHENCE_CUR,
                    _ => wasi::WHENCE_END,
                };
                wasi::fd_seek(fd, offset, whence).map(text)
            }
            "tell" => wasi::fd_tell(words.number()).map(text),
            "truncate" => wasi::fd_filestat_set_size(words.number(), words.number()).map(done),
            "allocate" => {
                wasi::fd_allocate(words.number(), words.number(), words.number()).map(done)
            }
            "sync" => wasi::fd_sync(words.number()).map(done),
            "set-flags" => wasi::fd_fdstat_set_flags(words.number(), words.number()).map(done),
            "flags" => wasi::fd_fdstat_get(words.number()).map(|stat| text(stat.fs_flags)),
            "fstat" => wasi::fd_filestat_get(words.number()).map(summary),
            "preopen" => preopen(words.number()),
            "readdir" => list(words.number(), words.number()),
            "entry-bytes" => extremes::entry_bytes(words.number(), words.number()),
            "huge" => extremes::huge(words.word(), words.number()).map(text),
            "polls" => extremes::polls(words.number()).map(text),
            "accept" => wasi::sock_accept(words.number(), 0).map(text),
            "poll" => poll(words),
            "clock" => wasi::clock_time_get(wasi::CLOCKID_REALTIME, 1).map(text),
            "monotonic" => wasi::clock_time_get(wasi::CLOCKID_MONOTONIC, 1).map(text),
            "random" => {
                let mut bytes = vec![0; words.number()];
                wasi::random_get(bytes.as_mut_ptr(), bytes.len())?;
                Ok(hex(&bytes))
            }
            "environment" => {
                let variables = std::env::vars().map(|(name, value)| format!("{name}={value}"));
                let mut variables: Vec<_> = variables.collect();
                variables.sort();
                Ok(variables.join(" "))
            }
            "exit" => std::process::exit(words.number()),
            "trap" => std::arch::wasm32::unreachable(),
            "spin" => loop {
                std::hint::spin_loop();
            },
            _ => on_path(verb, words),
        }
    }
}

fn on_path(verb: &str, words: &mut Words) -> Result<String, Errno> {
    let (dir, path) = words.path();
    // SAFETY: every buffer outlives its call.
    unsafe {
        match verb {
            "stat" => return wasi::path_filestat_get(dir, FOLLOW, path).map(summary),
            "lstat" => return wasi::path_filestat_get(dir, 0, path).map(summary),
            "times" => {
                let stat = wasi::path_filestat_get(dir, 0, path)?;
                return Ok(format!("{} {}", stat.atim, stat.mtim));
            }
            "readlink" => {
                let mut target = vec![0; words.word().parse().unwrap_or(4096)];
                let len = wasi::path_readlink(dir, path, target.as_mut_ptr(), target.len())?;
                return Ok(target[..len].escape_ascii().to_string());
            }
            "set-times" => {
                let (atime, mtime, flags) = (words.number(), words.number(), words.number());
                wasi::path_filestat_set_times(dir, 0, path, atime, mtime, flags)?;
            }
            "mkdir" => wasi::path_create_directory(dir, path)?,
            "rmdir" => wasi::path_remove_directory(dir, path)?,
            "unlink" => wasi::path_unlink_file(dir, path)?,
            "symlink" | "link" | "rename" => {
                let (to_dir, to) = words.path();
                match verb {
                    "symlink" => wasi::path_symlink(path, to_dir, to)?,
                    "link" => wasi::path_link(dir, 0, path, to_dir, to)?,
                    _ => wasi::path_rename(dir, path, to_dir, to)?,
                }
            }
            _ => panic!("there is no verb {verb:?}"),
        }
    }
    Ok("ok".into())
}

fn text(value: impl ToString) -> String {
    value.to_string()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn summary(stat: wasi::Filestat) -> String {
    match stat.filetype {
        wasi::FILETYPE_REGULAR_FILE => format!("file size={} links={}", stat.size, stat.nlink),
        wasi::FILETYPE_SYMBOLIC_LINK => format!("link size={}", stat.size),
        other => other.name().to_lowercase(),
    }
}

/// The letters are those of the tape's `flags`.
fn open((dir, path): (Fd, &str), letters: &str) -> Result<Fd, Errno> {
    let when = |letter, bits: u16| if letters.contains(letter) { bits } else { 0 };
    let lookup = if letters.contains('l') { 0 } else { FOLLOW };
    let rights = when('r', wasi::RIGHTS_FD_READ as u16) | when('w', wasi::RIGHTS_FD_WRITE as u16);
    let how = when('c', wasi::OFLAGS_CREAT)
        | when('x', wasi::OFLAGS_EXCL)
        | when('t', wasi::OFLAGS_TRUNC)
        | when('d', wasi::OFLAGS_DIRECTORY);
    let flags = when('a', wasi::FDFLAGS_APPEND);
    // SAFETY: the path outlives the call.
    unsafe { wasi::path_open(dir, lookup, path, how, rights.into(), 0, flags) }
}

/// Reads into a buffer of each size that is left, and shows them with `|` between.
fn read(fd: Fd, offset: Option<u64>, sizes: &mut Words) -> Result<String, Errno> {
    let sizes = sizes.0.by_ref().map(|size| size.parse().unwrap());
    let mut buffers: Vec<Vec<u8>> = sizes.map(|size| vec![0; size]).collect();
    let vector = |buffer: &mut Vec<u8>| wasi::Iovec {
        buf: buffer.as_mut_ptr(),
        buf_len: buffer.len(),
    };
    let vectors: Vec<_> = buffers.iter_mut().map(vector).collect();
    // SAFETY: the vectors point into `buffers`, which outlives the call.
    let mut left = unsafe {
        match offset {
            Some(offset) => wasi::fd_pread(fd, &vectors, offset)?,
            None => wasi::fd_read(fd, &vectors)?,
        }
    };
    let shown = buffers.iter().map(|buffer| {
        let filled = &buffer[..buffer.len().min(left)];
        left -= filled.len();
        filled.escape_ascii().to_string()
    });
    Ok(shown.collect::<Vec<_>>().join("|"))
}

fn preopen(fd: Fd) -> Result<String, Errno> {
    // SAFETY: a preopen can only be a directory, and `name` has the length that is passed.
    unsafe {
        let mut name = vec![0; wasi::fd_prestat_get(fd)?.u.dir.pr_name_len];
        wasi::fd_prestat_dir_name(fd, name.as_mut_ptr(), name.len())?;
        Ok(name.escape_ascii().to_string())
    }
}

/// Lists a directory through a buffer of `room` bytes, resuming after the last whole entry.
fn list(fd: Fd, room: usize) -> Result<String, Errno> {
    const HEADER: usize = size_of::<wasi::Dirent>();
    let (mut names, mut cookie) = (Vec::new(), 0);
    loop {
        let mut buffer = vec![0xff; room];
        // SAFETY: the buffer has the length that is passed.
        let used = unsafe { wasi::fd_readdir(fd, buffer.as_mut_ptr(), room, cookie)? };
        let mut rest = &buffer[..used];
        while let Some((header, after)) = rest.split_first_chunk::<HEADER>() {
            let len = u32::from_le_bytes(header[16..20].try_into().unwrap()) as usize;
            let Some((name, after)) = after.split_at_checked(len) else {
                break;
            };
            assert_eq!(header[21..], [0; 3], "the padding of an entry");
            cookie = u64::from_le_bytes(header[..8].try_into().unwrap());
            names.push(String::from_utf8_lossy(name).into_owned());
            rest = after;
        }
        if used < room {
            return Ok(names.join(" "));
        }
    }
}

/// Waits for any of `sleep=MILLISECONDS`, `read=FD` and `write=FD`, and shows those that came.
fn poll(words: &mut Words) -> Result<String, Errno> {
    let wanted: Vec<_> = words.0.by_ref().collect();
    let subscribe = |(index, word): (usize, &&str)| {
        let (kind, number) = word.split_once('=').unwrap();
        let number: u64 = number.parse().unwrap();
        // SAFETY: a subscription is plain numbers, for which zeros are valid.
        let mut subscription: wasi::Subscription = unsafe { std::mem::zeroed() };
        subscription.userdata = index as u64;
        if kind == "sleep" {
            subscription.u.u.clock.id = wasi::CLOCKID_MONOTONIC;
            subscription.u.u.clock.timeout = number * NANOSECONDS_IN_A_MILLISECOND;
        } else {
            subscription.u.tag = if kind == "read" { 1 } else { 2 };
            subscription.u.u.fd_read.file_descriptor = number as Fd;
        }
        subscription
    };
    let subscriptions: Vec<_> = wanted.iter().enumerate().map(subscribe).collect();
    let mut events = Vec::<wasi::Event>::with_capacity(wanted.len());
    // SAFETY: there is room for an event for each subscription, and the host wrote `count` of them.
    unsafe {
        let count = wasi::poll_oneoff(subscriptions.as_ptr(), events.as_mut_ptr(), wanted.len())?;
        events.set_len(count);
    }
    let shown = events.iter().map(|event| match event.error {
        wasi::ERRNO_SUCCESS => wanted[event.userdata as usize].to_owned(),
        errno => format!("E{}", errno.name()),
    });
    Ok(shown.collect::<Vec<_>>().join(" "))
}
