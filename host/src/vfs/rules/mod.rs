//! Access rules: paths that a run may only read, and paths that it cannot see.
//!
//! A rule is on a path that is free of links, whether or not anything is there. Nothing on the way
//! to it may move, so it means the same all through a run, and in the next. What is refused depends
//! on the rules alone, never on whether a hidden file exists.

mod aliases;
mod placing;

use foldhash::{HashMap, HashSet};

use self::aliases::Aliases;
use super::{Builtin, Entry, Errno, Fallible, Ino, Kind, Located, Node, Resolved, Vfs, require};
use crate::error::Result;

/// In order of strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rule {
    ReadOnly,
    Hidden,
}

#[derive(Default)]
pub(super) struct Access {
    /// By paths as in [`Located`].
    rules: HashMap<String, Rule>,
    /// The directories and links through which a rule's path leads.
    ways: HashSet<String>,
    /// By the number that guests know their parent by.
    hidden_subdirectories: HashMap<Ino, u32>,
    aliases: Aliases,
}

impl Access {
    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// The strictest rule on this path or a directory above it.
    fn over(&self, path: &str) -> Option<Rule> {
        let ends = path.match_indices('/').map(|(end, _)| end);
        let rule = |end| self.rules.get(&path[..end]).copied();
        ends.chain([path.len()]).filter_map(rule).max()
    }

    /// A directory's link count without its hidden subdirectories.
    pub fn links_shown(&self, dir: Ino, links: u32) -> u32 {
        let hidden = self.hidden_subdirectories.get(&dir).copied().unwrap_or(0);
        links.saturating_sub(hidden).max(links.min(2))
    }

    /// Fails unless a name may be made, replaced or removed here.
    fn require_open_place(&self, at: &Resolved) -> Result<(), Errno> {
        require(!at.is_hidden, Errno::Access)?;
        require(self.over(&at.path).is_none(), Errno::ReadOnly)
    }

    /// Anything but a new, empty directory could lead a rule's path somewhere else.
    fn require_off_the_way(&self, at: &Resolved) -> Result<(), Errno> {
        require(!self.ways.contains(&at.path), Errno::Access)
    }
}

impl Vfs<'_> {
    /// Whether a name in a visible directory is hidden, itself or as a name of a hidden file.
    pub(super) fn hides(&mut self, dir: Node, dir_path: &str, name: &str) -> Result<bool> {
        if self.access.rules.is_empty() {
            return Ok(false);
        }
        let path = format!("{dir_path}/{name}");
        let rule = match self.access.rules.get(&path) {
            Some(Rule::Hidden) => return Ok(true),
            _ => self.rule_by_alias(dir, &path)?,
        };
        Ok(rule == Some(Rule::Hidden))
    }

    pub(super) fn without_hidden(
        &mut self,
        dir: &Located,
        entries: Vec<Entry>,
    ) -> Fallible<Vec<Entry>> {
        if self.access.rules.is_empty() {
            return Ok(entries);
        }
        let (node, mut shown) = (self.refresh(dir)?, Vec::new());
        for entry in entries {
            if !self.hides(node, &dir.path, &entry.0)? {
                shown.push(entry);
            }
        }
        Ok(shown)
    }

    /// Fails with `EROFS` if a rule or a mount keeps a file's contents and attributes as they are.
    pub(super) fn require_changeable(&mut self, file: &Located) -> Fallible<()> {
        self.require_writable_mount(&file.path)?;
        Ok(require(!self.is_ruled(file)?, Errno::ReadOnly)?)
    }

    /// Fails with `EROFS` where `access(W_OK)` would, and changes nothing.
    pub fn require_writable(&mut self, file: &Located) -> Fallible<()> {
        let inode = self.inode(file.node)?;
        let is_served = self.mounts.served_at(&file.path).is_some();
        match (file.node, inode.kind()) {
            (Node::Builtin(Builtin::Tool(_)), _) => Err(Errno::ReadOnly.into()),
            (_, Kind::File) if is_served && inode.mode & 0o222 == 0 => Err(Errno::ReadOnly.into()),
            (_, Kind::File | Kind::Directory) => self.require_changeable(file),
            _ => Ok(()),
        }
    }

    fn is_ruled(&mut self, file: &Located) -> Result<bool> {
        Ok(!self.access.rules.is_empty()
            && (self.access.over(&file.path).is_some() || self.rule_on_inode(file.node)?.is_some()))
    }

    pub(super) fn permit_creation(&self, at: &Resolved, is_directory: bool) -> Result<(), Errno> {
        self.access.require_open_place(at)?;
        match is_directory {
            true => Ok(()),
            false => self.access.require_off_the_way(at),
        }
    }

    pub(super) fn permit_link(&mut self, file: &Located, at: &Resolved) -> Fallible<()> {
        require(!self.is_ruled(file)?, Errno::Access)?;
        Ok(self.permit_creation(at, false)?)
    }

    pub(super) fn permit_removal(&self, at: &Resolved) -> Result<(), Errno> {
        self.access.require_open_place(at)?;
        self.access.require_off_the_way(at)
    }

    /// Comes before any `EXDEV`, at which `mv` would copy.
    pub(super) fn permit_rename(&mut self, from: &Resolved, to: &Resolved) -> Fallible<()> {
        if self.access.rules.is_empty() {
            return Ok(());
        }
        self.refuse_if_hidden(from)?;
        let (node, kind) = from.found.ok_or(Errno::NoEntry)?;
        require(self.access.over(&from.path).is_none(), Errno::Access)?;
        self.access.require_off_the_way(from)?;
        self.permit_removal(to)?;
        if kind == Kind::Directory {
            let path = from.path.clone();
            self.require_no_host_alias_below(Located { node, path })?;
        }
        Ok(())
    }

    /// For the source of a rename or a link, which gets `EACCES` as any ruled path does.
    pub fn refuse_if_hidden(&self, source: &Resolved) -> Result<(), Errno> {
        let rule = self.access.rules.get(&source.path);
        require(rule != Some(&Rule::Hidden), Errno::Access)
    }
}
