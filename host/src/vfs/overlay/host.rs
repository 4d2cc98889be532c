//! A directory of the host, for reading.
//!
//! Every call names one component in a directory that is already open, and none follows a link: the
//! vfs resolves links itself, inside the sandbox.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};
use foldhash::HashMap;

use super::own_files::OwnFiles;
use super::spellings::Spellings;
use crate::file_id::{FileId, file_id};
use crate::store::{Block, Data, Inode, Kind, Time};
use crate::vfs::resolve::split_last;
use crate::vfs::{Errno, Fallible, Fault, Filesystem, Handle, Opening, require};

/// Of directories, and of files. Guests may have far more open than the host allows.
const MOST_DESCRIPTORS: usize = 32;
/// How long a directory that the host has replaced may still be seen.
const DIRECTORY_LIFE: Duration = Duration::from_millis(50);
/// Reads take whole blocks, so that the same content is the same payload.
const BLOCK: u64 = Block::SIZE as u64;

pub(super) struct HostDirectory {
    top: Rc<Dir>,
    directories: HashMap<String, Rc<Dir>>,
    directories_since: Instant,
    /// The path and identity of each open file, and its last attributes.
    files: HashMap<Handle, (String, FileId, Inode)>,
    readers: HashMap<Handle, Reader>,
    last_handle: Handle,
    own_files: OwnFiles,
    spellings: Spellings,
}

struct Reader {
    file: File,
    /// The last block, with its index.
    block: Option<(u64, Arc<Block>)>,
}

impl HostDirectory {
    pub fn open(path: &Path, own_files: Vec<PathBuf>) -> io::Result<Self> {
        Ok(Self {
            top: Dir::open_ambient_dir(path, ambient_authority())?.into(),
            directories: HashMap::default(),
            directories_since: Instant::now(),
            files: HashMap::default(),
            readers: HashMap::default(),
            last_handle: 0,
            spellings: Spellings::default(),
            own_files: OwnFiles::new(own_files),
        })
    }

    fn directory(&mut self, path: &str) -> io::Result<Rc<Dir>> {
        if self.directories.len() >= MOST_DESCRIPTORS
            || self.directories_since.elapsed() > DIRECTORY_LIFE
        {
            self.directories.clear();
            self.directories_since = Instant::now();
        }
        let mut known = path;
        while !known.is_empty() && !self.directories.contains_key(known) {
            known = split_last(known).0;
        }
        let mut dir = self.directories.get(known).unwrap_or(&self.top).clone();
        if known != path {
            for name in path[known.len() + 1..].split('/') {
                dir = dir.open_dir_nofollow(name)?.into();
            }
            self.directories.insert(path.into(), dir.clone());
        }
        Ok(dir)
    }

    fn metadata(&mut self, path: &str) -> io::Result<Option<Metadata>> {
        if path.is_empty() {
            return self.top.dir_metadata().map(Some);
        }
        let (parent, name) = split_last(path);
        let dir = self.directory(parent)?;
        let metadata = dir.symlink_metadata(name)?;
        let is_own = self.own_files.include(&dir, name, file_id(&metadata))?;
        Ok((!is_own && self.spellings.is_exact(&dir, parent, name)?).then_some(metadata))
    }

    fn open_file(&mut self, path: &str) -> Fallible<(File, Metadata)> {
        // Looked at first, since opening a device is an act, and closing the store drops its locks.
        let found = self.metadata(path).map_err(errno)?.ok_or(Errno::NoEntry)?;
        require(found.is_file(), Errno::NoDevice)?;
        let (parent, name) = split_last(path);
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = (self.directory(parent)).and_then(|dir| dir.open_with(name, &options));
        let file = file.map_err(errno)?;
        let metadata = file.metadata().map_err(errno)?;
        require(metadata.is_file(), Errno::NoDevice)?;
        Ok((file.into_std(), metadata))
    }

    fn keep(&mut self, handle: Handle, file: File) {
        if self.readers.len() >= MOST_DESCRIPTORS {
            self.readers.clear();
        }
        self.readers.insert(handle, Reader { file, block: None });
    }

    /// Opens the file again if need be, which fails if the host has replaced it.
    fn reader(&mut self, handle: Handle) -> Fallible<&mut Reader> {
        if !self.readers.contains_key(&handle) {
            let (path, first_id, _) = self.files.get(&handle).ok_or(Errno::Io)?.clone();
            let (file, metadata) = self.open_file(&path)?;
            require(file_id(&metadata) == first_id, Errno::Io)?;
            self.keep(handle, file);
        }
        Ok(self.readers.get_mut(&handle).ok_or(Errno::Io)?)
    }
}

impl Filesystem for HostDirectory {
    fn stat(&mut self, path: &str) -> Fallible<Option<Inode>> {
        let metadata = unless_absent(self.metadata(path))?.flatten();
        Ok(metadata.as_ref().map(inode))
    }

    /// A name that is not UTF-8 is listed as well as it can be, and using it is an error.
    fn list(&mut self, directory: &str) -> Fallible<Vec<(String, Kind)>> {
        let Some(dir) = unless_absent(self.directory(directory))? else {
            return Ok(Vec::new());
        };
        let device = dir.dir_metadata().map_err(errno)?.dev();
        let mut names = Vec::new();
        for entry in rustix::fs::Dir::new(reopened(&dir).map_err(errno)?).map_err(errno)? {
            let entry = entry.map_err(errno)?;
            let name = entry.file_name().to_string_lossy();
            let own = self.own_files.include(&dir, &name, (device, entry.ino()));
            let kind = match Kind::of_mode(entry.file_type().as_raw_mode() as _) {
                _ if own.map_err(errno)? || matches!(&*name, "." | "..") => continue,
                Kind::Unknown => (dir.symlink_metadata(&*name))
                    .map_or(Kind::Unknown, |found| Kind::of_mode(found.mode())),
                kind => kind,
            };
            names.push((name.into_owned(), kind));
        }
        Ok(names)
    }

    fn read_link(&mut self, path: &str) -> Fallible<String> {
        let (parent, name) = split_last(path);
        let target = (self.directory(parent)).and_then(|dir| dir.read_link_contents(name));
        let target = target.map_err(errno)?.into_os_string().into_string();
        Ok(target.map_err(|_| Errno::IllegalSequence)?)
    }

    fn open(&mut self, path: &str, _: Opening) -> Fallible<Handle> {
        let (file, metadata) = self.open_file(path)?;
        self.last_handle += 1;
        let facts = (path.into(), file_id(&metadata), inode(&metadata));
        self.files.insert(self.last_handle, facts);
        self.keep(self.last_handle, file);
        Ok(self.last_handle)
    }

    fn describe(&mut self, file: Handle) -> Inode {
        let fresh = (self.reader(file).ok()).and_then(|open| Metadata::from_file(&open.file).ok());
        let last = self.files.get(&file).map(|facts| facts.2);
        (fresh.as_ref().map(inode).or(last)).unwrap_or(Inode::new(Kind::File, 0, Time::default()))
    }

    fn read(&mut self, file: Handle, offset: u64, len: usize) -> Fallible<Data> {
        let reader = self.reader(file)?;
        let (skip, mut blocks, mut spanned) = ((offset % BLOCK) as usize, Vec::new(), 0);
        for index in offset / BLOCK.. {
            let wanted = (skip + len - spanned).min(BLOCK as usize);
            let block = reader.block(index, wanted).map_err(errno)?;
            let length = block.bytes().len();
            spanned += length;
            blocks.extend((length > 0).then_some(block));
            if length < BLOCK as usize || spanned >= skip + len {
                break;
            }
        }
        let mut data = Data {
            blocks,
            skip,
            len: spanned.saturating_sub(skip),
        };
        Ok(data.take(len))
    }

    fn close(&mut self, file: Handle) -> Fallible<()> {
        self.files.remove(&file);
        self.readers.remove(&file);
        Ok(())
    }
}

impl Reader {
    /// The last block serves again, unless it is shorter than `wanted` and the file has grown.
    fn block(&mut self, index: u64, wanted: usize) -> io::Result<Arc<Block>> {
        let start = index * BLOCK;
        if let Some((last, block)) = &self.block
            && *last == index
        {
            let length = block.bytes().len();
            if length >= wanted || self.file.read_at(&mut [0], start + length as u64)? == 0 {
                return Ok(block.clone());
            }
        }
        let mut bytes = Vec::with_capacity(BLOCK as usize);
        while bytes.len() < BLOCK as usize {
            let position = start + bytes.len() as u64;
            if rustix::io::pread(
                &self.file,
                rustix::buffer::spare_capacity(&mut bytes),
                position,
            )? == 0
            {
                break;
            }
        }
        Ok(self.block.insert((index, Block::new(bytes))).1.clone())
    }
}

/// A descriptor that can be listed, which cap-std's own cannot.
fn reopened(dir: &Dir) -> io::Result<std::os::fd::OwnedFd> {
    use rustix::fs::{Mode, OFlags, openat};
    let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
    Ok(openat(dir, ".", flags, Mode::empty())?)
}

/// The host's hard links are separate files here, as a change to one does not reach the others.
fn inode(metadata: &Metadata) -> Inode {
    let kind = Kind::of_mode(metadata.mode());
    let is_directory = kind == Kind::Directory;
    Inode {
        nlink: if is_directory {
            metadata.nlink() as u32
        } else {
            1
        },
        size: if is_directory { 0 } else { metadata.len() },
        atime: Time::new(metadata.atime(), metadata.atime_nsec()),
        mtime: Time::new(metadata.mtime(), metadata.mtime_nsec()),
        ctime: Time::new(metadata.ctime(), metadata.ctime_nsec()),
        ..Inode::new(kind, metadata.mode(), Time::default())
    }
}

fn unless_absent<T>(outcome: io::Result<T>) -> Fallible<Option<T>> {
    match outcome.map_err(errno) {
        Err(Fault::Guest(Errno::NoEntry)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// A file or a link where a directory was asked for means that nothing lies below it.
fn errno(error: impl Into<io::Error>) -> Fault {
    let error = error.into();
    Fault::Guest(match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => {
            Errno::NoEntry
        }
        _ if error.raw_os_error() == Some(libc::ELOOP) => Errno::NoEntry,
        ErrorKind::PermissionDenied => Errno::Access,
        _ => Errno::Io,
    })
}
