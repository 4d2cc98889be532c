//! A provider as one run's filesystem.
//!
//! A provider is never asked for a size, which could be wrong: a file is read to be measured.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use super::contents::{Draft, Snapshot, inode};
use super::requests::{Change, Requests};
use super::worker::{Factory, Worker};
use super::{Attributes, ProviderLimits};
use crate::kernel::Account;
use crate::mount::Site;
use crate::store::{Data, Inode, Kind, Time};
use crate::vfs::{Errno, Fallible, Filesystem, Handle, Opening, Outgoing, Rejection};

const MOST_REMEMBERED: usize = 4096;

pub(super) struct Files {
    requests: Requests,
    account: Account,
    /// The time of whatever has none.
    started: Time,
    /// What was a directory when last seen, so that paths through it cost no request.
    directories: HashSet<String>,
    /// What `find` has just been told, for the `stat` or `open` of the same call.
    found: Option<(String, Inode)>,
    open: HashMap<Handle, Opened>,
    last_handle: Handle,
    outgoing: VecDeque<Result<Outgoing, Rejection>>,
}

enum Opened {
    Snapshot(Snapshot),
    Draft(Rc<RefCell<Draft>>),
}

impl Files {
    pub fn new(site: Site, limits: ProviderLimits, factory: Factory) -> Self {
        Self {
            requests: Requests::new(site.path, Worker::new(factory, limits, site.alarm)),
            account: site.account,
            started: Time::now(),
            directories: HashSet::default(),
            found: None,
            open: HashMap::default(),
            last_handle: 0,
            outgoing: VecDeque::new(),
        }
    }

    /// What the provider says is there now, without a size.
    fn look_up(&mut self, path: &str) -> Fallible<Option<Inode>> {
        if let Some((_, inode)) = self.found.take().filter(|(found, _)| found == path) {
            return Ok(Some(inode));
        }
        let attributes = match path {
            "" => Some(Attributes::DIRECTORY),
            _ => self.requests.stat(path)?,
        };
        self.remember(path, attributes.is_some_and(|found| found.is_directory));
        Ok(attributes.map(|attributes| {
            let since_1970 = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).ok();
            let time = attributes.modified.map_or(self.started, |time| {
                let elapsed = since_1970(time).unwrap_or_default();
                Time::from_nanos(elapsed.as_nanos().try_into().unwrap_or(u64::MAX))
            });
            inode(kind(attributes), 0, time)
        }))
    }

    fn remember(&mut self, path: &str, is_directory: bool) {
        if !is_directory {
            self.directories.remove(path);
            return;
        }
        if self.directories.len() == MOST_REMEMBERED {
            self.directories.clear();
        }
        self.directories.insert(path.to_owned());
    }

    fn drafts(&self) -> impl Iterator<Item = &Rc<RefCell<Draft>>> {
        self.open.values().filter_map(|opened| match opened {
            Opened::Draft(draft) => Some(draft),
            Opened::Snapshot(_) => None,
        })
    }

    fn draft_at(&self, path: &str) -> Option<Rc<RefCell<Draft>>> {
        let is_there = |draft: &&Rc<RefCell<Draft>>| draft.borrow().path.as_deref() == Some(path);
        self.drafts().find(is_there).cloned()
    }

    fn snapshot(&mut self, path: &str) -> Fallible<Snapshot> {
        if let Some(draft) = self.draft_at(path) {
            let draft = draft.borrow();
            return Ok(Snapshot::new(&draft.bytes, draft.modified, &self.account)?);
        }
        let modified = self.look_up(path)?.ok_or(Errno::NoEntry)?.mtime;
        let bytes = self.requests.read(path)?;
        Ok(Snapshot::new(&bytes, modified, &self.account)?)
    }

    fn start_draft(&mut self, path: &str, opening: Opening) -> Fallible<Rc<RefCell<Draft>>> {
        let draft = match self.draft_at(path) {
            Some(draft) => draft,
            None => {
                let mut draft = Draft::new(path, opening.create, &self.account);
                if !opening.create && !opening.truncate {
                    draft.write(0, &self.requests.read(path)?)?;
                    draft.is_changed = false;
                }
                Rc::new(RefCell::new(draft))
            }
        };
        if opening.truncate {
            draft.borrow_mut().resize(0)?;
        }
        Ok(draft)
    }

    /// A draft that misses a change must not be sent.
    fn edit(
        &mut self,
        file: Handle,
        end: u64,
        change: impl FnOnce(&mut Draft) -> Result<(), Errno>,
    ) -> Fallible<()> {
        let Some(Opened::Draft(draft)) = self.open.get(&file) else {
            return Err(Errno::BadDescriptor.into());
        };
        let draft = &mut *draft.borrow_mut();
        let path = draft.path.as_deref().unwrap_or_default();
        let outcome = (self.requests.require_size(path, end)).and_then(|()| change(draft));
        draft.is_spoiled |= outcome.is_err();
        Ok(outcome?)
    }

    fn send(&mut self, path: &str, change: Change) {
        self.found = None;
        self.directories.remove(path);
        self.outgoing
            .push_back(Ok(self.requests.change(path, change)));
    }
}

impl Filesystem for Files {
    fn find(&mut self, path: &str) -> Fallible<Option<Inode>> {
        self.found = None;
        if let Some(draft) = self.draft_at(path) {
            return Ok(Some(draft.borrow().inode()));
        }
        if self.directories.contains(path) {
            return Ok(Some(inode(Kind::Directory, 0, self.started)));
        }
        let inode = self.look_up(path)?;
        self.found = inode.map(|inode| (path.to_owned(), inode));
        Ok(inode)
    }

    fn stat(&mut self, path: &str) -> Fallible<Option<Inode>> {
        if let Some(draft) = self.draft_at(path) {
            return Ok(Some(draft.borrow().inode()));
        }
        let mut inode = self.look_up(path)?;
        if let Some(file) = inode.as_mut().filter(|inode| inode.kind() == Kind::File) {
            match self.requests.read(path) {
                Ok(bytes) => file.size = bytes.len() as u64,
                Err(Errno::NoEntry) => return Ok(None),
                // A file that is only for writing.
                Err(Errno::Access) => {
                    self.requests.take_message();
                    file.set_permissions(0o200);
                }
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(inode)
    }

    fn list(&mut self, directory: &str) -> Fallible<Vec<(String, Kind)>> {
        let mut entries = Vec::new();
        for draft in self.drafts() {
            let path = draft.borrow().path.clone().unwrap_or_default();
            let name = path.rsplit_once('/').filter(|(dir, _)| *dir == directory);
            entries.extend(name.map(|(_, name)| (name.to_owned(), Kind::File)));
        }
        for (name, attributes) in self.requests.list(directory)? {
            if !name.contains('/') {
                self.remember(&format!("{directory}/{name}"), attributes.is_directory);
                entries.push((name, kind(attributes)));
            }
        }
        Ok(entries)
    }

    fn open(&mut self, path: &str, opening: Opening) -> Fallible<Handle> {
        let opened = match opening.write || opening.truncate || opening.create {
            true => Opened::Draft(self.start_draft(path, opening)?),
            false => Opened::Snapshot(self.snapshot(path)?),
        };
        self.last_handle += 1;
        self.open.insert(self.last_handle, opened);
        Ok(self.last_handle)
    }

    fn describe(&mut self, file: Handle) -> Inode {
        match self.open.get(&file) {
            Some(Opened::Snapshot(file)) => inode(Kind::File, file.bytes.size(), file.modified),
            Some(Opened::Draft(draft)) => draft.borrow().inode(),
            None => inode(Kind::File, 0, self.started),
        }
    }

    fn read(&mut self, file: Handle, offset: u64, len: usize) -> Fallible<Data> {
        Ok(match self.open.get(&file).ok_or(Errno::BadDescriptor)? {
            Opened::Snapshot(file) => file.bytes.read(offset, len),
            Opened::Draft(draft) => draft.borrow().read(offset, len),
        })
    }

    fn close(&mut self, file: Handle) -> Fallible<()> {
        if let Some(Opened::Draft(draft)) = self.open.remove(&file)
            && let Some(draft) = Rc::into_inner(draft).map(RefCell::into_inner)
            && let Some(path) = draft.path
        {
            let contents = Arc::new(draft.bytes);
            match (draft.is_spoiled, draft.is_new) {
                (true, _) => self
                    .outgoing
                    .push_back(Err(self.requests.unfinished(&path))),
                (_, true) => self.send(&path, Change::Create(Some(contents))),
                _ if draft.is_changed => self.send(&path, Change::Write(contents)),
                _ => {}
            }
        }
        Ok(())
    }

    fn write(&mut self, file: Handle, offset: u64, bytes: &[u8]) -> Fallible<()> {
        let end = offset.saturating_add(bytes.len() as u64);
        self.edit(file, end, |draft| draft.write(offset as usize, bytes))
    }

    fn resize(&mut self, file: Handle, size: u64) -> Fallible<()> {
        self.edit(file, size, |draft| draft.resize(size as usize))
    }

    fn make_directory(&mut self, path: &str) -> Fallible<()> {
        self.send(path, Change::Create(None));
        Ok(())
    }

    fn remove(&mut self, path: &str, _: Kind) -> Fallible<()> {
        match self.draft_at(path) {
            None => self.send(path, Change::Remove),
            Some(draft) if draft.borrow().is_new => draft.borrow_mut().path = None,
            // If the file has to stay, what is being written to it must still arrive.
            Some(draft) => {
                let removal = self.requests.change(path, Change::Remove);
                let forget = move |()| draft.borrow_mut().path = None;
                self.outgoing.push_back(Ok(Outgoing {
                    send: Box::new(move |key| (removal.send)(key).map(forget)),
                    ..removal
                }));
            }
        }
        Ok(())
    }

    /// Only a temporary file, which the provider has not heard of, can be renamed.
    fn rename(&mut self, from: &str, to: &str) -> Fallible<()> {
        let draft = self.draft_at(from).filter(|draft| draft.borrow().is_new);
        let draft = draft.ok_or(Errno::CrossDevice)?;
        let is_new = self.look_up(to)?.is_none();
        (self.draft_at(to)).inspect(|replaced| replaced.borrow_mut().path = None);
        let mut draft = draft.borrow_mut();
        (draft.path, draft.is_new) = (Some(to.to_owned()), is_new);
        Ok(())
    }

    /// Tools give a mode and times to the files that they make, and that is no reason to fail.
    fn change(&mut self, path: &str, _: &Inode) -> Fallible<()> {
        if (self.draft_at(path)).is_some_and(|draft| draft.borrow().is_changed) {
            return Ok(());
        }
        let reason = "a provider's files have no modes or times to set";
        let errno = self.requests.explain(path, Errno::NotPermitted, reason);
        Err(errno.into())
    }

    fn spoil(&mut self, file: Handle) {
        if let Some(Opened::Draft(draft)) = self.open.get(&file) {
            draft.borrow_mut().is_spoiled = true;
        }
    }

    fn take_outgoing(&mut self) -> Option<Result<Outgoing, Rejection>> {
        self.outgoing.pop_front()
    }

    fn take_message(&mut self) -> Option<String> {
        self.requests.take_message()
    }
}

fn kind(attributes: Attributes) -> Kind {
    match attributes.is_directory {
        true => Kind::Directory,
        false => Kind::File,
    }
}
