//! Copying from the store to the host.
//!
//! A store's names and links are a stranger's. Every write names one checked component in a
//! directory that is already open, and none follows a link.

mod cursor;

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{OpenOptions, OpenOptionsExt};
use foldhash::{HashMap, HashSet};
use rustix::fs::{AtFlags, Mode, Timespec, Timestamps};

use self::cursor::Cursor;
use super::transfer::{OWNER_BITS, PRIVILEGE_BITS, Progress, set_mode};
use super::{Copied, Sandbox, Transfer};
use crate::error::{Error, OnHost, Result};
use crate::store::{Entry, Ino, Inode, Kind, Time, Tree};
use crate::vfs::{Fallible, Follow, Located, Vfs, shown};

impl Sandbox {
    /// Copies a file or tree out of the store, and makes the target's parents.
    ///
    /// Modes, times, holes, symbolic links and hard links are kept, but no file is made set-user-id
    /// or set-group-id. Nothing is written outside the target.
    pub fn get(&self, transfer: &Transfer) -> Result<Copied> {
        let Transfer {
            host,
            store: path,
            delete,
        } = transfer;
        let store = self.read()?;
        let mut vfs = Vfs::new(Tree::for_reading(&store.db)?);
        let source = vfs
            .resolve_from_root(path, Follow::Always)
            .and_then(|found| Ok(found.located()?));
        let source = source.map_err(|fault| fault.at(path))?;
        let target = target(host, vfs.inode(source.node)?.kind()).on_host(host)?;
        let (Some(parent), Some(name)) = (target.parent(), target.file_name()) else {
            return Err(Error::invalid(
                "the host's root directory cannot be the target",
            ));
        };
        std::fs::create_dir_all(parent).on_host(parent)?;
        let mut get = Get {
            vfs,
            cursor: Cursor::new(parent, store.own_files()).on_host(parent)?,
            top: parent,
            delete: *delete,
            temporary: format!(".tapebox-{:016x}", getrandom::u64().unwrap_or_default()).into(),
            unfinished: Vec::new(),
            linked: HashMap::default(),
            copied: HashSet::default(),
            closed: Vec::new(),
            progress: Progress {
                copied: Copied::default(),
                observer: &*self.observer,
            },
        };
        get.tree(source, name)?;
        Ok(get.progress.copied)
    }
}

/// The target as an absolute path that ends in a name, once it is known to be what the user meant.
fn target(host: &Path, kind: Kind) -> io::Result<PathBuf> {
    let is_directory = kind == Kind::Directory;
    let refusal = match std::fs::symlink_metadata(host) {
        Ok(found) if found.is_symlink() => "it is a symbolic link: name the path that it leads to",
        Ok(found) if found.is_dir() && is_directory => return std::fs::canonicalize(host),
        Ok(found) if found.is_dir() => "it is a directory: give the path that the file is to have",
        Ok(_) if is_directory => "it exists, and is not a directory",
        Ok(found) if !found.is_file() => "it is not a regular file",
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ if !is_directory && host.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            "it names a directory: give the path that the file is to have"
        }
        _ => return std::path::absolute(host),
    };
    Err(io::Error::other(refusal))
}

struct Get<'a> {
    vfs: Vfs<'a>,
    cursor: Cursor,
    /// The directory that holds the target, where the cursor starts.
    top: &'a Path,
    delete: bool,
    /// The name of a copy that is to replace something.
    temporary: OsString,
    /// The directories that the cursor is in, each with the entries that are still to come.
    unfinished: Vec<(Located, std::vec::IntoIter<Entry>)>,
    /// The directory and name of the copy of each file that has more than one name.
    linked: HashMap<Ino, (PathBuf, OsString)>,
    /// The other files.
    copied: HashSet<Ino>,
    /// Directories whose modes would keep their owner from linking to what is in them, innermost first.
    closed: Vec<(PathBuf, u32)>,
    progress: Progress<'a>,
}

impl Get<'_> {
    fn tree(&mut self, source: Located, name: &OsStr) -> Result<()> {
        self.entry(source, name)?;
        while let Some((dir, mut entries)) = self.unfinished.pop() {
            let Some(Entry(name, ..)) = entries.next() else {
                self.leave(&dir)?;
                continue;
            };
            let child = (self.vfs.entry(&dir, &name)).and_then(|found| Ok(found.located()?));
            let child = child.map_err(|fault| fault.at(&format!("{}/{name}", dir.path)))?;
            self.unfinished.push((dir, entries));
            self.entry(child, name.as_ref())?;
        }
        self.closed.iter().try_for_each(|(path, mode)| {
            let dir = self.cursor.revisit(path);
            (dir.and_then(|dir| set_mode(&dir, *mode))).on_host(self.top.join(path))
        })
    }

    fn entry(&mut self, source: Located, name: &OsStr) -> Result<()> {
        let inode = self.vfs.inode(source.node)?;
        let host_path = self.top.join(&self.cursor.path).join(name);
        match inode.kind() {
            Kind::Directory => {
                let entries =
                    (self.vfs.entries(&source)).map_err(|fault| fault.at(shown(&source.path)))?;
                self.enter(name, &entries).on_host(host_path)?;
                self.unfinished.push((source, entries.into_iter()));
            }
            Kind::File | Kind::Symlink => {
                let copied = self.file(&source, &inode, name, &host_path);
                copied.map_err(|fault| fault.at(shown(&source.path)))?;
                self.set_times(name, &inode).on_host(host_path)?;
            }
            _ => self.progress.warn(&format!(
                "left out {}, which is a device, pipe or socket",
                source.path
            )),
        }
        Ok(())
    }

    /// Goes into a directory, making it or putting it in the place of anything else.
    fn enter(&mut self, name: &OsStr, entries: &[Entry]) -> io::Result<()> {
        self.progress.copied.directories += 1;
        match self.cursor.existing(name)? {
            Some(found) if found.is_dir() => {}
            found => {
                (found.map(|_| self.cursor.dir.remove_file(name))).transpose()?;
                self.cursor.dir.create_dir(name)?;
            }
        }
        self.cursor.descend(name)?;
        if self.delete {
            self.cursor.empty(|name| {
                (entries.binary_search_by(|entry| OsStr::new(&entry.0).cmp(name))).is_ok()
            })?;
        }
        Ok(())
    }

    fn leave(&mut self, source: &Located) -> Result<()> {
        let inode = self.vfs.inode(source.node)?;
        let host_path = self.top.join(&self.cursor.path);
        if inode.mode & OWNER_BITS != OWNER_BITS {
            (self.closed).push((self.cursor.path.clone(), inode.permissions()));
        }
        set_mode(&self.cursor.dir, inode.permissions() | OWNER_BITS)
            .and_then(|()| self.cursor.ascend())
            .and_then(|name| self.set_times(&name, &inode))
            .on_host(host_path)
    }

    /// Copies a file or link. What it replaces stays until the copy is whole, and half a copy does
    /// not stay.
    fn file(
        &mut self,
        source: &Located,
        inode: &Inode,
        name: &OsStr,
        host_path: &Path,
    ) -> Fallible<()> {
        let ino = source.node.ino();
        if inode.nlink <= 1 && !self.copied.insert(ino) {
            let reason = format!("{} has more names than its link count", source.path);
            return Err(Error::damaged(reason).into());
        }
        self.progress.add(1, 0);
        let found = self.cursor.existing(name).on_host(host_path)?;
        let made = (found.as_ref()).map_or_else(|| name.into(), |_| self.temporary.clone());
        let mut outcome = self.create(source, inode, &made, host_path);
        if let Some(found) = found {
            outcome =
                outcome.and_then(|()| Ok(self.replace(name, found.is_dir()).on_host(host_path)?));
        }
        if outcome.is_ok() && inode.nlink > 1 {
            (self.linked).insert(ino, (self.cursor.path.clone(), name.into()));
        }
        outcome
    }

    /// Gives the temporary copy its name. Without `delete`, a directory goes only if it is empty.
    fn replace(&mut self, name: &OsStr, is_directory: bool) -> io::Result<()> {
        let dir = self.cursor.dir.try_clone()?;
        let mut replace = || {
            if is_directory && self.delete {
                self.cursor.descend(name)?;
                self.cursor.empty(|_| false)?;
                self.cursor.ascend()?;
            }
            if is_directory {
                dir.remove_dir(name)?;
            }
            dir.rename(&self.temporary, &dir, name)
        };
        // The first failure is the one to report.
        replace().inspect_err(|_| drop(dir.remove_file(&self.temporary)))
    }

    fn create(
        &mut self,
        source: &Located,
        inode: &Inode,
        name: &OsStr,
        host_path: &Path,
    ) -> Fallible<()> {
        let (ino, dir) = (source.node.ino(), &self.cursor.dir);
        if let Some((first_dir, first)) = self.linked.get(&ino) {
            let first_dir = self.cursor.revisit(first_dir).on_host(host_path)?;
            return Ok(first_dir.hard_link(first, dir, name).on_host(host_path)?);
        }
        if inode.kind() == Kind::Symlink {
            let target = self.vfs.read_link(source.node)?;
            return Ok(dir.symlink_contents(target, name).on_host(host_path)?);
        }
        let mut options = OpenOptions::new();
        let file = dir.open_with(name, options.write(true).create_new(true).mode(0o600));
        let file = file.on_host(host_path)?.into_std();
        let mut fill = || {
            let mut end = 0;
            self.vfs.scan(ino, |offset, bytes| {
                self.progress.add(0, bytes.len());
                end = offset + bytes.len() as u64;
                file.write_all_at(bytes, offset).on_host(host_path)
            })?;
            if end < inode.size {
                file.set_len(inode.size).on_host(host_path)?;
            }
            let mode = Mode::from_raw_mode((inode.permissions() & !PRIVILEGE_BITS) as _);
            rustix::fs::fchmod(&file, mode).on_host(host_path)
        };
        // The first failure is the one to report.
        Ok(fill().inspect_err(|_| drop(dir.remove_file(name)))?)
    }

    fn set_times(&self, name: &OsStr, inode: &Inode) -> io::Result<()> {
        let time = |Time(tv_sec, nanos)| Timespec {
            tv_sec,
            tv_nsec: nanos.into(),
        };
        let times = Timestamps {
            last_access: time(inode.atime),
            last_modification: time(inode.mtime),
        };
        let dir = &self.cursor.dir;
        Ok(rustix::fs::utimensat(
            dir,
            name,
            &times,
            AtFlags::SYMLINK_NOFOLLOW,
        )?)
    }
}
