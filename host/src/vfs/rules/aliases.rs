//! Other names for ruled files: hard links, and a host directory that is mounted twice.
//!
//! Nothing is searched until a guest meets a file that has more than one name.

use std::collections::hash_map;

use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt};
use foldhash::{HashMap, HashSet};

use super::Rule;
use crate::error::Result;
use crate::file_id::{FileId, file_id};
use crate::store::{Entry, Ino, Kind};
use crate::vfs::mounts::Mounts;
use crate::vfs::resolve::{check_path, split_last};
use crate::vfs::{Builtin, Errno, Fallible, Located, Node, Vfs, is_within, require};

const MOST_REMEMBERED: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Aliases {
    /// The stored files and directories that rules name.
    tops: HashMap<Ino, Rule>,
    /// For each file that was met with several names. It stays true when it loses one.
    verdicts: HashMap<Ino, Option<Rule>>,
    host: HiddenOnHost,
}

/// Only hiding needs this: a change to a host file goes to a copy, and reaches no other name.
#[derive(Default)]
struct HiddenOnHost {
    /// By the index of their mounts.
    tops: HashMap<usize, Dir>,
    files: HashSet<FileId>,
    /// Hidden directories whose files are not among those yet.
    unsearched: Vec<Dir>,
    verdicts: HashMap<String, bool>,
}

impl Aliases {
    pub fn add_stored(&mut self, ino: Ino, rule: Rule) {
        let strictest = self.tops.entry(ino).or_insert(rule);
        *strictest = rule.max(*strictest);
    }

    pub fn add_hidden_path(&mut self, path: &str, mounts: &Mounts) {
        for (index, mount) in mounts.table.iter().enumerate() {
            let inside = match is_within(&mount.path, path) {
                true => Some(""),
                false => (path.strip_prefix(&mount.path)).filter(|rest| rest.starts_with('/')),
            };
            if let Some(inside) = inside {
                self.host.add(mounts, index, inside);
            }
        }
    }
}

impl HiddenOnHost {
    fn top(&mut self, mounts: &Mounts, mount: usize) -> Option<&Dir> {
        if let hash_map::Entry::Vacant(vacant) = self.tops.entry(mount) {
            let host = mounts.table[mount].host.as_ref()?;
            let top = Dir::open_ambient_dir(host, ambient_authority()).ok()?;
            vacant.insert(top);
        }
        self.tops.get(&mount)
    }

    fn add(&mut self, mounts: &Mounts, mount: usize, inside: &str) -> Option<()> {
        let (top, path) = (self.top(mounts, mount)?, format!(".{inside}"));
        let (found, dir) = (
            top.symlink_metadata(&path).ok()?,
            top.open_dir_nofollow(&path),
        );
        self.files.insert(file_id(&found));
        self.unsearched.extend(dir);
        Some(())
    }

    fn includes(&mut self, mounts: &Mounts, mount: usize, path: &str) -> bool {
        if self.files.is_empty() {
            return false;
        }
        if let Some(&verdict) = self.verdicts.get(path) {
            return verdict;
        }
        let inside = format!(".{}", &path[mounts.table[mount].path.len()..]);
        let top = self.top(mounts, mount);
        let Some(found) = top.and_then(|top| top.symlink_metadata(inside).ok()) else {
            return false;
        };
        if is_shared(&found) {
            for dir in std::mem::take(&mut self.unsearched) {
                self.search(&dir);
            }
        }
        if self.verdicts.len() >= MOST_REMEMBERED {
            self.verdicts.clear();
        }
        let verdict = self.files.contains(&file_id(&found));
        self.verdicts.insert(path.into(), verdict);
        verdict
    }

    /// Leaves out what the host's user cannot read.
    fn search(&mut self, top: &Dir) {
        let mut listings = Vec::from_iter(top.entries());
        while let Some(listing) = listings.last_mut() {
            let Some(Ok(entry)) = listing.next() else {
                listings.pop();
                continue;
            };
            match entry.metadata() {
                Ok(found) if found.is_dir() => {
                    listings.extend(entry.open_dir().and_then(|dir| dir.entries()));
                }
                Ok(found) if is_shared(&found) => drop(self.files.insert(file_id(&found))),
                _ => {}
            }
        }
    }
}

fn is_shared(file: &Metadata) -> bool {
    !file.is_dir() && file.nlink() > 1
}

impl Vfs<'_> {
    /// The rule on another name of what `path`, which is in `dir`, leads to.
    pub(super) fn rule_by_alias(&mut self, dir: Node, path: &str) -> Result<Option<Rule>> {
        let (dir_path, name) = split_last(path);
        if self.mounts.served_at(path).is_some() {
            return Ok(None);
        }
        if let Node::Stored(dir) = self.current(dir)
            && let Some(ino) = self.tree.lookup(dir, name)?
        {
            return self.rule_on_inode(Node::Stored(ino));
        }
        if let Some(Builtin::Tool(_)) = self.builtin_at(dir_path, name) {
            let rule = |dir| (self.access).over(&format!("{}{dir}/{name}", self.root.path));
            return Ok(rule("/bin").max(rule("/usr/bin")));
        }
        let mount = self
            .mounts
            .host_at(path)
            .filter(|_| !self.overlay.hides(path));
        let host = &mut self.access.aliases.host;
        let is_hidden = mount.is_some_and(|mount| host.includes(&self.mounts, mount, path));
        Ok(is_hidden.then_some(Rule::Hidden))
    }

    /// The strictest rule on any name of a stored file that has, or had, several.
    pub(super) fn rule_on_inode(&mut self, node: Node) -> Result<Option<Rule>> {
        let (node, aliases) = (self.current(node), &mut self.access.aliases);
        let Node::Stored(ino) = node else {
            return Ok(None);
        };
        if aliases.tops.is_empty() || self.tree.is_new(ino) {
            return Ok(None);
        }
        if let Some(&verdict) = aliases.verdicts.get(&ino) {
            return Ok(verdict);
        }
        let inode = self.tree.inode(ino)?;
        if inode.nlink < 2 || inode.kind() == Kind::Directory {
            return Ok(None);
        }
        let above = self.tree.journal().db.with_all_above(ino)?;
        let verdict = above.iter().filter_map(|ino| aliases.tops.get(ino)).max();
        Ok(*aliases.verdicts.entry(ino).or_insert(verdict.copied()))
    }

    /// Moving a host directory copies its files, and a copy is no longer known for an alias.
    pub(super) fn require_no_host_alias_below(&mut self, top: Located) -> Fallible<()> {
        let is_at_risk =
            !self.access.aliases.host.files.is_empty() && self.mounts.host_at(&top.path).is_some();
        let mut waiting = Vec::from_iter(is_at_risk.then_some(top));
        while let Some(dir) = waiting.pop() {
            for Entry(name, _, kind) in self.all_entries(&dir)? {
                require(!self.hides(dir.node, &dir.path, &name)?, Errno::Access)?;
                if kind == Kind::Directory
                    && let Some(node) = self.child(dir.node, &dir.path, &name)?
                {
                    let path = format!("{}/{name}", dir.path);
                    check_path(&path)?;
                    self.meet(dir.node, &dir.path, &name, node)?;
                    waiting.push(Located { node, path });
                }
            }
        }
        Ok(())
    }
}
