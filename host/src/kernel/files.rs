//! The calls that name a file by its path, and those on a file's attributes.

use super::descriptors::{Object, Open, Shared};
use super::{At, Attempt, Blocked, Fd, Kernel, NewTime, OpenFlags, Reply, Subject};
use crate::store::{Inode, Kind, Time};
use crate::vfs::{
    Builtin, Errno, Fallible, Fault, Follow, Located, New, Node, Opening, Resolved, Stat,
    is_within, require, shown,
};

/// The inode numbers of pipes start after those of the run's three streams.
const STREAM_COUNT: u64 = 3;

impl Kernel<'_> {
    /// Resolves a path, and notes it as what the call is about.
    fn resolve(&mut self, at: &At, follow: Follow) -> Fallible<Resolved> {
        let shared = self.current.descriptors.get(at.dir)?.clone();
        let Object::Directory { dir, .. } = &shared.borrow().object else {
            return Err(Errno::NotDirectory.into());
        };
        self.resolve_from(dir, &at.path, follow)
    }

    pub(super) fn resolve_from(
        &mut self,
        dir: &Located,
        path: &str,
        follow: Follow,
    ) -> Fallible<Resolved> {
        let resolved = self
            .vfs
            .resolve(dir, path, follow, self.current.start.rules)
            .and_then(|mut resolved| {
                // Only the directories on the way may be taken on trust.
                if let Some((node, Kind::Directory)) = resolved.found {
                    resolved.found = self.vfs.confirm(node, Kind::Directory)?;
                }
                Ok(resolved)
            });
        self.notes.path = Some(match &resolved {
            Ok(resolved) => shown(&resolved.path).to_owned(),
            Err(_) if path.starts_with('/') => format!("{}{path}", self.vfs.root().path),
            Err(_) => format!("{}/{path}", dir.path),
        });
        let whole = match &resolved {
            Ok(resolved) => self.vfs.inside(&resolved.path).len(),
            Err(Fault::Guest(Errno::NameTooLong)) if !path.starts_with('/') => {
                self.vfs.inside(&dir.path).len() + 1 + path.len()
            }
            Err(Fault::Guest(_)) => 0,
            Err(Fault::Host(_)) => return resolved,
        };
        self.check_path_length(whole.max(path.len()))?;
        resolved
    }

    /// Resolves the new name of a rename or a link.
    fn resolve_second(&mut self, at: &At) -> Fallible<Resolved> {
        let first = self.notes.path.take();
        let resolved = self.resolve(at, Follow::Never);
        self.notes.to = std::mem::replace(&mut self.notes.path, first);
        resolved
    }

    pub(super) fn open(&mut self, at: &At, flags: OpenFlags) -> Attempt {
        let open = self.try_open(at, flags, 1)?;
        Ok(open.map(|open| Reply::Fd(self.current.descriptors.insert(open))))
    }

    pub(super) fn reopen(&mut self, fd: Fd, at: &At) -> Attempt {
        // Closing anything else has effects that would want a row of their own.
        let is_plain =
            |open: &Open| matches!(open.object, Object::File(_)) && !open.write && !open.may_send;
        require(
            is_plain(&self.current.descriptors.get(fd)?.borrow()),
            Errno::Invalid,
        )?;
        let open = match self.try_open(at, OpenFlags::for_reading(), 0)? {
            Ok(open) => open,
            Err(blocked) => return Ok(Err(blocked)),
        };
        let replaced = self.current.descriptors.remove(fd)?;
        self.current.descriptors.put(fd, open);
        self.release(replaced)?;
        Ok(Ok(Reply::Fd(fd)))
    }

    fn try_open(
        &mut self,
        at: &At,
        flags: OpenFlags,
        new_descriptors: usize,
    ) -> Fallible<Result<Shared, Blocked>> {
        let follow = match flags {
            OpenFlags { create: false, .. } => Follow::when(!flags.no_follow),
            OpenFlags {
                exclusive: false,
                no_follow: false,
                ..
            } => Follow::UnlessSlash,
            _ => Follow::Never,
        };
        let resolved = self.resolve(at, follow);
        let open = match self
            .current
            .opening
            .take_if(|opening| opening.has_met_peer())
        {
            Some(opening) => Some(opening.end),
            None if self.current.opening.is_some() => None,
            None => {
                require(!(flags.create && flags.directory), Errno::Invalid)?;
                self.require_descriptors(new_descriptors)?;
                Some(self.open_resolved(resolved?, flags)?)
            }
        };
        Ok((open.filter(|_| self.current.opening.is_none())).ok_or(Blocked::default()))
    }

    fn open_resolved(&mut self, resolved: Resolved, flags: OpenFlags) -> Fallible<Shared> {
        require(
            !(flags.create && resolved.is_name_with_slash()),
            Errno::IsDirectory,
        )?;
        let creates = flags.create && (flags.exclusive || resolved.found.is_none());
        let (node, mut kind) = if creates {
            let permissions = 0o666 & !self.current.umask;
            (
                self.vfs.create(&resolved, New::File { permissions })?,
                Kind::File,
            )
        } else {
            resolved.existing()?
        };
        let mut located = Located {
            node,
            path: resolved.path,
        };
        // Such an open never succeeds, so `test -w` asks with it and changes nothing.
        if flags.write && flags.directory {
            self.vfs.require_writable(&located)?;
        }
        require(
            kind == Kind::Directory || !flags.directory,
            Errno::NotDirectory,
        )?;
        let changes = flags.write || flags.truncate;
        if let Node::Builtin(Builtin::Descriptor(number)) = node {
            let shared = self.current.descriptors.numbered(number)?;
            // As on Linux, a file is opened anew, with a position of its own.
            match &shared.borrow().object {
                Object::File(file) => (located, kind) = (file.clone(), Kind::File),
                _ => return Ok(shared.clone()),
            }
        }
        let node = located.node;
        let object = match (kind, node) {
            (_, Node::Builtin(Builtin::Device(device))) => Object::Device(device, located),
            (Kind::Fifo, Node::Stored(_)) => return self.open_fifo(node.ino(), flags),
            (Kind::Symlink, _) => return Err(Errno::Loop.into()),
            (Kind::Directory, _) => {
                require(!changes && !flags.create, Errno::IsDirectory)?;
                Object::Directory {
                    dir: located,
                    listing: Vec::new(),
                    is_preopen: false,
                }
            }
            (Kind::File, _) => {
                let opening = Opening {
                    write: flags.write,
                    truncate: flags.truncate,
                    create: creates,
                };
                located.node = self.vfs.open(&located, opening)?;
                if flags.truncate && !creates && matches!(located.node, Node::Stored(_)) {
                    self.resize(located.node, 0)?;
                }
                Object::File(located)
            }
            _ => return Err(Errno::NoDevice.into()),
        };
        let is_mounted =
            matches!(&object, Object::File(file) if matches!(file.node, Node::Opened(..)));
        let mut open = Open::new(object, flags.read, flags.write);
        open.may_send = is_mounted && (changes || creates);
        open.status = flags.status;
        Ok(self.share(open))
    }

    /// Works on a regular file as one opening sees it.
    pub(super) fn while_open<T>(
        &mut self,
        file: &Located,
        opening: Opening,
        work: impl FnOnce(&mut Self, Node) -> Fallible<T>,
    ) -> Fallible<T> {
        let file = self.vfs.open(file, opening)?;
        self.vfs.hold(file);
        let outcome = work(self, file);
        self.vfs.release(file).and(outcome)
    }

    pub(super) fn stat(&mut self, subject: &Subject) -> Fallible<Stat> {
        let shared = match subject {
            Subject::Open(fd) => self.opened(*fd)?,
            Subject::Path { at, follow } => {
                match self.resolve(at, Follow::when(*follow))?.existing()? {
                    (Node::Builtin(Builtin::Descriptor(number)), _) => {
                        self.current.descriptors.numbered(number)?
                    }
                    (node, Kind::File) => {
                        let (node, _) =
                            (self.vfs.confirm(node, Kind::File)?).ok_or(Errno::NoEntry)?;
                        return Ok(self.vfs.stat(node)?);
                    }
                    (node, _) => return Ok(self.vfs.stat(node)?),
                }
            }
        };
        let open = shared.borrow();
        let ino = match &open.object {
            Object::File(file) | Object::Directory { dir: file, .. } | Object::Device(_, file) => {
                return Ok(self.vfs.stat(file.node)?);
            }
            Object::Stream(stream) => *stream as u64 + 1,
            Object::Pipe(pipe) => pipe.borrow().id + STREAM_COUNT,
        };
        let mut inode = Inode::new(self.kind(&open), 0o600, Time::now());
        inode.nlink = 1;
        Ok(Stat { dev: 0, ino, inode })
    }

    pub(super) fn set_times(
        &mut self,
        of: &Subject,
        accessed: NewTime,
        modified: NewTime,
    ) -> Fallible<()> {
        let now = Time::now();
        let set = |time: &mut Time, new| match new {
            NewTime::Unchanged => {}
            NewTime::Now => *time = now,
            NewTime::At(new) => *time = new,
        };
        self.change(of, |inode| {
            set(&mut inode.atime, accessed);
            set(&mut inode.mtime, modified);
        })
    }

    pub(super) fn set_mode(&mut self, of: &Subject, mode: u32) -> Fallible<()> {
        self.change(of, |inode| inode.set_permissions(mode))
    }

    /// A stream or a pipe has no attributes to keep, so changing them does nothing.
    fn change(&mut self, subject: &Subject, change: impl FnOnce(&mut Inode)) -> Fallible<()> {
        let file = match subject {
            Subject::Open(fd) => self.opened(*fd)?.borrow().located().cloned(),
            Subject::Path { at, follow } => {
                Some(self.resolve(at, Follow::when(*follow))?.located()?)
            }
        };
        // Nor has a provider's file, which is no reason for the `cp` that made it to fail.
        let file = file.filter(|file| !self.current.dealings.sent.contains(&file.path));
        file.map_or(Ok(()), |file| self.vfs.change(&file, change))
    }

    pub(super) fn make_directory(&mut self, at: &At) -> Fallible<()> {
        let permissions = 0o777 & !self.current.umask;
        self.create(at, New::Directory { permissions })
    }

    pub(super) fn make_fifo(&mut self, at: &At) -> Fallible<()> {
        let permissions = 0o666 & !self.current.umask;
        self.create(at, New::Fifo { permissions })
    }

    pub(super) fn symlink(&mut self, target: &str, at: &At) -> Fallible<()> {
        self.create(at, New::Symlink { target })
    }

    fn create(&mut self, at: &At, new: New) -> Fallible<()> {
        let resolved = self.resolve(at, Follow::Never);
        if let New::Symlink { target } = new {
            self.check_path_length(target.len())?;
        }
        new.check(self.current.start.rules)?;
        self.vfs.create(&resolved?, new).map(drop)
    }

    pub(super) fn remove_directory(&mut self, at: &At) -> Fallible<()> {
        let resolved = self.resolve(at, Follow::Never)?;
        self.require_no_lost_file()?;
        self.vfs.remove_directory(&resolved)
    }

    pub(super) fn unlink(&mut self, at: &At) -> Fallible<()> {
        let resolved = self.resolve(at, Follow::Never)?;
        self.require_no_lost_file()?;
        self.empty_before_removal(&resolved, |vfs| vfs.check_unlink(&resolved))?;
        self.vfs.unlink(&resolved)
    }

    pub(super) fn link(&mut self, from: &At, to: &At, follow: bool) -> Fallible<()> {
        let (from, to) = (
            self.resolve(from, Follow::when(follow)),
            self.resolve_second(to),
        );
        let from = from?;
        self.vfs.refuse_if_hidden(&from)?;
        self.vfs.link(&from.located()?, &to?)
    }

    pub(super) fn read_link(&mut self, at: &At) -> Fallible<String> {
        let (node, _) = self.resolve(at, Follow::BeforeSlash)?.existing()?;
        self.vfs.read_link(node)
    }

    pub(super) fn rename(&mut self, from: &At, to: &At) -> Fallible<()> {
        let (from, to) = (self.resolve(from, Follow::Never), self.resolve_second(to));
        let (from, to) = (from?, to?);
        if let Ok((moved @ Node::Stored(_), kind)) = from.existing()
            && kind != Kind::Directory
            && to.found.is_some_and(|(replaced, _)| replaced != moved)
        {
            self.empty_before_removal(&to, |vfs| vfs.check_rename(&from, &to))?;
        }
        match (self.vfs.rename(&from, &to), from.existing()) {
            (Err(Fault::Guest(Errno::CrossDevice)), Ok((_, Kind::File)))
                if self.vfs.is_served(&to.path) =>
            {
                return self.move_to_served(from, &to);
            }
            // Two names of one file both stay.
            (renamed, _) if from.found == to.found => return renamed,
            (renamed, _) => renamed?,
        }
        // Open files carry their paths, for the tape and for `..`.
        for shared in self
            .processes()
            .flat_map(|process| process.descriptors.files())
        {
            let open = &mut *shared.borrow_mut();
            if let Object::File(file) | Object::Directory { dir: file, .. } = &mut open.object
                && is_within(&file.path, &from.path)
            {
                file.path.replace_range(..from.path.len(), &to.path);
                open.recharge();
            }
        }
        Ok(())
    }
}
