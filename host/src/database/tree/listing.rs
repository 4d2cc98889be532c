//! The names and sizes of a tree's files. A row that cannot be a file fails the whole listing,
//! since a search would otherwise miss it without a word.

use foldhash::HashMap;

use crate::database::{Connection, Outcome};
use crate::store::Kind;
use crate::vfs::MAX_NAME;

/// What a name takes in memory beyond its bytes.
const NODE_BYTES: usize = 192;

pub(super) struct Page {
    /// Its path as the database has it.
    pub key: String,
    pub size: u64,
}

pub(super) enum Node {
    Directory(Vec<(String, Kind)>),
    File(usize),
}

pub(super) struct Listing {
    /// In the order in which a walk meets them.
    pub pages: Vec<Page>,
    pub nodes: HashMap<String, Node>,
    /// About the memory that it takes.
    pub bytes: usize,
    room: u64,
}

impl Listing {
    pub fn read(connection: &mut dyn Connection, subquery: &str, room: u64) -> Outcome<Self> {
        let mut listing = Self {
            pages: Vec::new(),
            nodes: HashMap::from_iter([(String::new(), Node::Directory(Vec::new()))]),
            bytes: 0,
            room,
        };
        let mut rows = Vec::new();
        connection.list(subquery, &mut |key, size| {
            let key = key.ok_or("a row's path is NULL")?.to_owned();
            listing.count(&key)?;
            rows.push((normal(&key)?, Page { key, size }));
            Ok(())
        })?;
        let rank = |byte| if byte == b'/' { 0 } else { byte };
        rows.sort_by(|(a, _), (b, _)| a.bytes().map(rank).cmp(b.bytes().map(rank)));
        for (path, page) in rows {
            listing.add_row(path, page)?;
        }
        Ok(listing)
    }

    fn add_row(&mut self, path: String, page: Page) -> Outcome {
        if !path.is_empty() && !page.key.ends_with('/') {
            self.add(&path, Node::File(self.pages.len()))?;
            self.pages.push(page);
            Ok(())
        } else if page.size == 0 {
            self.add_directory(&path)
        } else {
            let key = page.key;
            Err(format!("the path {key:?} has content, but no file name"))
        }
    }

    /// Makes the directories above it too.
    fn add(&mut self, path: &str, node: Node) -> Outcome {
        let (parent, _) = path.rsplit_once('/').unwrap_or_default();
        self.add_directory(parent)?;
        match self.nodes.get(path) {
            None => self.insert(path, node),
            Some(Node::File(_)) => Err(format!("two rows have the path {:?}", &path[1..])),
            Some(Node::Directory(_)) => Err(both(path)),
        }
    }

    fn add_directory(&mut self, path: &str) -> Outcome {
        let ends = path.match_indices('/').map(|(at, _)| at);
        for directory in ends.chain([path.len()]).map(|end| &path[..end]) {
            match self.nodes.get(directory) {
                None => self.insert(directory, Node::Directory(Vec::new()))?,
                Some(Node::File(_)) => return Err(both(directory)),
                Some(Node::Directory(_)) => {}
            }
        }
        Ok(())
    }

    fn insert(&mut self, path: &str, node: Node) -> Outcome {
        let kind = match node {
            Node::Directory(_) => Kind::Directory,
            Node::File(_) => Kind::File,
        };
        let (parent, name) = path.rsplit_once('/').unwrap_or_default();
        if let Some(Node::Directory(entries)) = self.nodes.get_mut(parent) {
            entries.push((name.into(), kind));
        }
        self.nodes.insert(path.into(), node);
        self.count(path)
    }

    fn count(&mut self, path: &str) -> Outcome {
        self.bytes += 2 * path.len() + NODE_BYTES;
        match self.bytes as u64 <= self.room {
            true => Ok(()),
            false => Err("its list of files does not fit in the run's memory (--memory)".into()),
        }
    }
}

/// A row's path as the vfs spells it.
fn normal(key: &str) -> Outcome<String> {
    let mut path = String::with_capacity(key.len() + 1);
    for name in key.split('/').filter(|name| !matches!(*name, "" | ".")) {
        let problem = match name {
            ".." => "has .. in it",
            _ if name.contains('\0') => "has a NUL byte in it",
            _ if name.len() > MAX_NAME => "has a name that is too long for a file",
            _ => {
                path.extend(["/", name]);
                continue;
            }
        };
        return Err(format!("the path {key:?} {problem}"));
    }
    Ok(path)
}

fn both(path: &str) -> String {
    let path = &path[1..];
    format!(
        "{path:?} is both a file and a directory: give the files an ending, as in path || '.md'"
    )
}
