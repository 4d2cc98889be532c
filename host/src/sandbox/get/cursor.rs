//! A place in the host's tree that moves a directory at a time and never through a link. It holds
//! one descriptor however deep it goes.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt};

use crate::file_id::{FileId, file_id};
use crate::sandbox::transfer::{OWNER_BITS, open_below, set_mode};

pub(super) struct Cursor {
    top: Dir,
    pub dir: Dir,
    /// Of `dir`, from `top`.
    pub path: PathBuf,
    /// The directories from `top` to the parent of `dir`.
    above: Vec<FileId>,
    /// The store's files, which are never touched.
    own_files: Vec<PathBuf>,
}

impl Cursor {
    pub fn new(top: &Path, own_files: Vec<PathBuf>) -> io::Result<Self> {
        let top = Dir::open_ambient_dir(top, ambient_authority())?;
        Ok(Self {
            dir: top.try_clone()?,
            top,
            path: PathBuf::new(),
            above: Vec::new(),
            own_files,
        })
    }

    /// Opens the directory to its owner, since an earlier copy may have left it read-only.
    pub fn descend(&mut self, name: &OsStr) -> io::Result<()> {
        let child = self.dir.open_dir_nofollow(name)?;
        let mode = child.dir_metadata()?.mode();
        if mode & OWNER_BITS != OWNER_BITS {
            set_mode(&child, mode | OWNER_BITS)?;
        }
        self.above.push(id(&self.dir)?);
        self.path.push(name);
        self.dir = child;
        Ok(())
    }

    /// Returns the name of the directory that it left.
    pub fn ascend(&mut self) -> io::Result<OsString> {
        let parent = self.dir.open_parent_dir(ambient_authority())?;
        if self.above.pop() != Some(id(&parent)?) {
            return Err(io::Error::other("it was moved during the copy"));
        }
        let name = self.path.file_name().unwrap_or_default().to_owned();
        self.path.pop();
        self.dir = parent;
        Ok(name)
    }

    /// A directory where the cursor has been.
    pub fn revisit(&self, path: &Path) -> io::Result<Dir> {
        open_below(&self.top, path)
    }

    /// What has this name here, which must not be the store itself.
    pub fn existing(&self, name: &OsStr) -> io::Result<Option<Metadata>> {
        if self.is_own(name)? {
            return Err(io::Error::other(
                "it is, or belongs to, the store that is being read",
            ));
        }
        match self.dir.symlink_metadata(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// Removes everything here but the wanted names and the store.
    pub fn empty(&mut self, is_wanted: impl Fn(&OsStr) -> bool) -> io::Result<()> {
        let mut levels = vec![self.names()?];
        levels[0].retain(|name| !is_wanted(name));
        while let Some(names) = levels.last_mut() {
            match names.pop() {
                Some(name) if self.is_own(&name)? => {}
                Some(name) if self.dir.symlink_metadata(&name)?.is_dir() => {
                    self.descend(&name)?;
                    levels.push(self.names()?);
                }
                Some(name) => self.dir.remove_file(name)?,
                None => {
                    levels.pop();
                    if !levels.is_empty() {
                        let name = self.ascend()?;
                        self.dir.remove_dir(name)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn names(&self) -> io::Result<Vec<OsString>> {
        (self.dir.entries()?.map(|entry| Ok(entry?.file_name()))).collect()
    }

    /// By name, since a file planted where SQLite keeps its journal would be obeyed.
    fn is_own(&self, name: &OsStr) -> io::Result<bool> {
        let own = (self.own_files.iter()).find(|path| path.file_name() == Some(name));
        match own.and_then(|path| path.parent()) {
            Some(own_dir) => Ok(id(&self.dir)? == file_id(&std::fs::metadata(own_dir)?)),
            None => Ok(false),
        }
    }
}

fn id(dir: &Dir) -> io::Result<FileId> {
    dir.dir_metadata().map(|dir| file_id(&dir))
}
