//! Copying from the store to the host.
//!
//! A store's names and links are a stranger's. Every write names one checked component in a
//! directory that is already open, and none follows a link.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt, MetadataExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use foldhash::{HashMap, HashSet};
use rustix::fs::{AtFlags, Mode, Timespec, Timestamps};

use super::transfer::{COPY_BYTES, Progress, file_id};
use super::{Copied, Sandbox, Transfer};
use crate::error::{Error, OnHost, Result};
use crate::store::{Entry, Ino, Inode, Kind, Time, Tree};
use crate::vfs::{Fallible, Follow, Located, Vfs, shown};

/// Set-user-id and set-group-id, which would lend the host's user to a guest's program.
const PRIVILEGE_BITS: u32 = 0o6000;
const OWNER_BITS: u32 = 0o700;

impl Sandbox {
    /// Copies a file or tree out of the store, and makes the target's parents.
    ///
    /// Modes, times, symbolic links and hard links are kept, but no file is made set-user-id or
    /// set-group-id. Nothing is written outside the target.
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
        let top = Dir::open_ambient_dir(parent, ambient_authority()).on_host(parent)?;
        let mut get = Get {
            vfs,
            top: &top,
            top_path: parent,
            delete: *delete,
            own_files: store.own_files().into(),
            linked: HashMap::default(),
            directories: HashSet::default(),
            closed: Vec::new(),
            progress: Progress {
                copied: Copied::default(),
                observer: &*self.observer,
            },
        };
        get.entry(
            &source,
            &Place {
                dir: &top,
                name,
                path: name.into(),
            },
        )?;
        for (path, mode) in &get.closed {
            let dir = top.open_dir_nofollow(path);
            dir.and_then(|dir| set_directory_mode(&dir, *mode))
                .on_host(parent.join(path))?;
        }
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

/// A name on the host.
struct Place<'a> {
    dir: &'a Dir,
    name: &'a OsStr,
    /// From the directory that holds the target.
    path: PathBuf,
}

struct Get<'a> {
    vfs: Vfs<'a>,
    top: &'a Dir,
    top_path: &'a Path,
    delete: bool,
    own_files: Vec<PathBuf>,
    /// The copies of files that have more than one name.
    linked: HashMap<Ino, PathBuf>,
    directories: HashSet<Ino>,
    /// Directories whose modes would keep their owner from linking to what is in them, innermost first.
    closed: Vec<(PathBuf, u32)>,
    progress: Progress<'a>,
}

impl Get<'_> {
    fn entry(&mut self, source: &Located, place: &Place) -> Result<()> {
        let inode = self.vfs.inode(source.node)?;
        let host_path = self.top_path.join(&place.path);
        let copied = match inode.kind() {
            Kind::Directory => self.directory(source, &inode, place, &host_path),
            Kind::File | Kind::Symlink => self.file(source, &inode, place, &host_path),
            _ => {
                self.progress.warn(&format!(
                    "left out {}, which is a device, pipe or socket",
                    source.path
                ));
                return Ok(());
            }
        };
        copied.map_err(|fault| fault.at(shown(&source.path)))?;
        let time = |Time(tv_sec, nanos)| Timespec {
            tv_sec,
            tv_nsec: nanos.into(),
        };
        let times = Timestamps {
            last_access: time(inode.atime),
            last_modification: time(inode.mtime),
        };
        rustix::fs::utimensat(place.dir, place.name, &times, AtFlags::SYMLINK_NOFOLLOW)
            .on_host(&host_path)
    }

    fn directory(
        &mut self,
        source: &Located,
        inode: &Inode,
        place: &Place,
        host_path: &Path,
    ) -> Fallible<()> {
        if !self.directories.insert(source.node.ino()) {
            return Err(Error::damaged(format!(
                "the directory {} is in the tree twice",
                source.path
            ))
            .into());
        }
        self.progress.copied.directories += 1;
        let dir = self.open_directory(place).on_host(host_path)?;
        let entries = self.vfs.entries(source)?;
        if self.delete {
            let is_wanted = |name: &OsStr| {
                entries
                    .binary_search_by(|entry| OsStr::new(&entry.0).cmp(name))
                    .is_ok()
            };
            self.empty(&dir, &is_wanted).on_host(host_path)?;
        }
        for Entry(name, ..) in &entries {
            let child = self.vfs.entry(source, name)?.located()?;
            self.entry(
                &child,
                &Place {
                    dir: &dir,
                    name: name.as_ref(),
                    path: place.path.join(name),
                },
            )?;
        }
        if inode.mode & OWNER_BITS != OWNER_BITS {
            self.closed.push((place.path.clone(), inode.permissions()));
        }
        Ok(set_directory_mode(&dir, inode.permissions() | OWNER_BITS).on_host(host_path)?)
    }

    /// Opens the directory, making it or putting it in the place of anything else.
    fn open_directory(&self, place: &Place) -> io::Result<Dir> {
        match self.existing(place)? {
            Some(found) if found.is_dir() => {}
            found => {
                found
                    .map(|_| place.dir.remove_file(place.name))
                    .transpose()?;
                place.dir.create_dir(place.name)?;
            }
        }
        open_for_changing(place.dir, place.name)
    }

    /// Copies a file or link. What it replaces stays until the copy is whole.
    fn file(
        &mut self,
        source: &Located,
        inode: &Inode,
        place: &Place,
        host_path: &Path,
    ) -> Fallible<()> {
        self.progress.add(1, 0);
        let Some(found) = self.existing(place).on_host(host_path)? else {
            self.create(source, inode, place.dir, place.name, host_path)?;
            self.remember(source, inode, place);
            return Ok(());
        };
        let temporary = format!(".tapebox-{}", std::process::id());
        let created = self.create(source, inode, place.dir, temporary.as_ref(), host_path);
        let replace = || {
            if found.is_dir() {
                self.remove_directory(place.dir, place.name)?;
            }
            place.dir.rename(&temporary, place.dir, place.name)
        };
        if let Err(fault) = created.and_then(|()| Ok(replace().on_host(host_path)?)) {
            // It may not have been made, and the first failure is the one to report.
            let _ = place.dir.remove_file(&temporary);
            return Err(fault);
        }
        self.remember(source, inode, place);
        Ok(())
    }

    fn remember(&mut self, source: &Located, inode: &Inode, place: &Place) {
        if inode.nlink > 1 {
            self.linked.insert(source.node.ino(), place.path.clone());
        }
    }

    fn create(
        &mut self,
        source: &Located,
        inode: &Inode,
        dir: &Dir,
        name: &OsStr,
        host_path: &Path,
    ) -> Fallible<()> {
        if let Some(first) = self.linked.get(&source.node.ino()) {
            return Ok(self.top.hard_link(first, dir, name).on_host(host_path)?);
        }
        if inode.kind() == Kind::Symlink {
            return Ok(dir
                .symlink_contents(self.vfs.read_link(source.node)?, name)
                .on_host(host_path)?);
        }
        let mut options = OpenOptions::new();
        let mut file = dir
            .open_with(name, options.write(true).create_new(true).mode(0o600))
            .on_host(host_path)?;
        for offset in (0..inode.size).step_by(COPY_BYTES) {
            let data = self.vfs.read(source.node, offset, COPY_BYTES)?;
            data.slices()
                .try_for_each(|slice| file.write_all(slice))
                .on_host(host_path)?;
            self.progress.add(0, data.len);
        }
        let mode = Mode::from_raw_mode((inode.permissions() & !PRIVILEGE_BITS) as _);
        Ok(rustix::fs::fchmod(&file, mode).on_host(host_path)?)
    }

    /// What the host has at the place, which must not be the store itself.
    fn existing(&self, place: &Place) -> io::Result<Option<cap_std::fs::Metadata>> {
        if self.is_own(place.dir, place.name)? {
            return Err(io::Error::other(
                "it is, or belongs to, the store that is being read",
            ));
        }
        match place.dir.symlink_metadata(place.name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// By name, since a file planted where SQLite keeps its journal would be obeyed.
    fn is_own(&self, dir: &Dir, name: &OsStr) -> io::Result<bool> {
        let own = self
            .own_files
            .iter()
            .find(|path| path.file_name() == Some(name));
        let Some(own_dir) = own.and_then(|path| path.parent()) else {
            return Ok(false);
        };
        let dir = dir.dir_metadata()?;
        Ok((dir.dev(), dir.ino()) == file_id(&std::fs::metadata(own_dir)?))
    }

    /// Without `delete`, a directory goes only if it is empty.
    fn remove_directory(&self, parent: &Dir, name: &OsStr) -> io::Result<()> {
        if self.delete {
            self.empty(&open_for_changing(parent, name)?, &|_| false)?;
        }
        parent.remove_dir(name)
    }

    /// Removes everything but the wanted names and the store.
    fn empty(&self, dir: &Dir, is_wanted: &dyn Fn(&OsStr) -> bool) -> io::Result<()> {
        for entry in dir.entries()? {
            let name = entry?.file_name();
            match dir.symlink_metadata(&name)? {
                _ if is_wanted(&name) || self.is_own(dir, &name)? => {}
                found if found.is_dir() => self.remove_directory(dir, &name)?,
                _ => dir.remove_file(&name)?,
            }
        }
        Ok(())
    }
}

fn set_directory_mode(dir: &Dir, mode: u32) -> io::Result<()> {
    Ok(rustix::fs::chmodat(
        dir,
        ".",
        Mode::from_raw_mode(mode as _),
        AtFlags::empty(),
    )?)
}

/// An earlier copy may have left the directory read-only.
fn open_for_changing(parent: &Dir, name: &OsStr) -> io::Result<Dir> {
    let dir = parent.open_dir_nofollow(name)?;
    let mode = cap_std::fs::MetadataExt::mode(&dir.dir_metadata()?);
    if mode & OWNER_BITS != OWNER_BITS {
        set_directory_mode(&dir, mode | OWNER_BITS)?;
    }
    Ok(dir)
}
