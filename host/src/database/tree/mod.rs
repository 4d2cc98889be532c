//! A query's rows as read-only files. A run lists them once, and fetches their contents in
//! batches, all from one snapshot.

mod cache;
mod listing;
mod snapshot;
mod subquery;

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use self::cache::Content;
use self::listing::Node;
use self::snapshot::Snapshot;
use super::{Database, Outcome};
use crate::error::Result;
use crate::mount::{Mount, Server, Site};
use crate::store::{Data, Inode, Kind, Time};
use crate::vfs::{Errno, Fallible, Fault, Filesystem, Handle, Opening};

impl Mount {
    /// A read-only tree with a file for each row of `sql`, which has columns named `path` and
    /// `content`. A run sees the database as it was when the run first looked into the tree.
    pub fn query(database: &Database, sql: impl AsRef<str>) -> Self {
        Self::served(Query {
            database: database.clone(),
            subquery: subquery::of(sql.as_ref()).into(),
        })
        .read_only()
    }
}

#[derive(Clone)]
struct Query {
    database: Database,
    subquery: Arc<str>,
}

impl Server for Query {
    fn kind(&self) -> &'static str {
        "database"
    }

    fn can_write(&self) -> bool {
        false
    }

    fn anticipate(&self) {
        self.database.anticipate();
    }

    fn attach<'run>(&self, site: Site<'run>) -> Result<Box<dyn Filesystem + 'run>> {
        Ok(Box::new(Tree {
            query: self.clone(),
            site,
            time: Time::now(),
            snapshot: None,
            open: HashMap::default(),
            last_handle: 0,
            message: None,
        }))
    }
}

struct Tree<'run> {
    query: Query,
    site: Site<'run>,
    /// What every file gives as its times.
    time: Time,
    /// None until the run looks into the tree.
    snapshot: Option<Outcome<Snapshot>>,
    open: HashMap<Handle, Rc<Content>>,
    last_handle: Handle,
    message: Option<String>,
}

impl Tree<'_> {
    fn with_snapshot<T>(&mut self, look: impl FnOnce(&mut Snapshot) -> Outcome<T>) -> Fallible<T> {
        let (query, site) = (&self.query, &self.site);
        let outcome = match (self.snapshot).get_or_insert_with(|| Snapshot::take(query, site)) {
            Ok(snapshot) => look(snapshot),
            Err(reason) => Err(reason.clone()),
        };
        outcome.map_err(|reason| self.fail(&reason))
    }

    fn fail(&mut self, reason: &str) -> Fault {
        if self.site.alarm.has_rung() {
            return Errno::Interrupted.into();
        }
        self.message = Some(format!("{}: {reason}", self.site.path));
        Errno::Io.into()
    }

    fn inode(&self, kind: Kind, size: u64) -> Inode {
        let permissions = if kind == Kind::File { 0o444 } else { 0o555 };
        Inode {
            nlink: 1,
            size,
            ..Inode::new(kind, permissions, self.time)
        }
    }
}

impl Filesystem for Tree<'_> {
    fn stat(&mut self, path: &str) -> Fallible<Option<Inode>> {
        let found = self.with_snapshot(|Snapshot { listing, .. }| {
            Ok(listing.nodes.get(path).map(|node| match node {
                Node::Directory(_) => (Kind::Directory, 0),
                Node::File(page) => (Kind::File, listing.pages[*page].size),
            }))
        })?;
        Ok(found.map(|(kind, size)| self.inode(kind, size)))
    }

    fn list(&mut self, directory: &str) -> Fallible<Vec<(String, Kind)>> {
        let entries = self.with_snapshot(|snapshot| {
            Ok(match snapshot.listing.nodes.get(directory) {
                Some(Node::Directory(entries)) => Some(entries.clone()),
                _ => None,
            })
        })?;
        Ok(entries.ok_or(Errno::NoEntry)?)
    }

    fn open(&mut self, path: &str, _: Opening) -> Fallible<Handle> {
        let content = self.with_snapshot(|snapshot| match snapshot.listing.nodes.get(path) {
            Some(&Node::File(page)) => snapshot.content(page).map(Some),
            _ => Ok(None),
        })?;
        self.last_handle += 1;
        (self.open).insert(self.last_handle, content.ok_or(Errno::NoEntry)?);
        Ok(self.last_handle)
    }

    fn describe(&mut self, file: Handle) -> Inode {
        let size = self
            .open
            .get(&file)
            .map_or(0, |content| content.file.size());
        self.inode(Kind::File, size)
    }

    fn read(&mut self, file: Handle, offset: u64, len: usize) -> Fallible<Data> {
        let content = self.open.get(&file).ok_or(Errno::BadDescriptor)?;
        Ok(content.file.read(offset, len))
    }

    fn close(&mut self, file: Handle) -> Fallible<()> {
        self.open.remove(&file);
        Ok(())
    }

    fn take_message(&mut self) -> Option<String> {
        self.message.take()
    }
}
