//! The way to the directory in which the last walk ended, where the next one is likely to end too.
//!
//! It leads through stored directories alone, so only the removal of a directory's name can change it.

use super::resolve::Walk;
use super::{Node, Vfs};

#[derive(Default)]
pub(super) struct Shortcut {
    /// The names from the first directory to the last, each after a slash.
    way: String,
    directories: Vec<Node>,
    /// The tree's count at the time.
    unlinked_directories: u64,
}

impl Vfs<'_> {
    /// Moves a walk that has yet to take a step as far along `text` as the shortcut goes, and returns
    /// the rest.
    pub(super) fn take_shortcut<'t>(&self, walk: &mut Walk, text: &'t str) -> &'t str {
        let Shortcut {
            way, directories, ..
        } = &self.shortcut;
        if let [trail @ .., end] = &directories[..]
            && self.shortcut_joins(walk.dir, *end)
            && let Some(rest) = (text.strip_prefix(&way[1..])).and_then(|r| r.strip_prefix('/'))
            && !rest.is_empty()
            && !rest.starts_with('/')
        {
            walk.path.push_str(way);
            walk.trail.extend(trail);
            walk.dir = *end;
            return rest;
        }
        text
    }

    /// Keeps the way of a walk from `start`, whose path had `start_len` bytes.
    pub(super) fn keep_shortcut(&mut self, walk: &Walk, start: Node, start_len: usize) {
        let directories = || walk.trail.iter().copied().chain([walk.dir]);
        if walk.trail.first() == Some(&start)
            && !self.shortcut_joins(start, walk.dir)
            && self.is_store_alone()
            && directories().all(|dir| matches!(dir, Node::Stored(_)))
        {
            self.shortcut = Shortcut {
                way: walk.path[start_len..].to_owned(),
                directories: directories().collect(),
                unlinked_directories: self.tree.unlinked_directories(),
            };
        }
    }

    fn shortcut_joins(&self, start: Node, end: Node) -> bool {
        self.shortcut.directories.first() == Some(&start)
            && self.shortcut.directories.last() == Some(&end)
            && self.shortcut.unlinked_directories == self.tree.unlinked_directories()
            && self.is_store_alone()
    }

    fn is_store_alone(&self) -> bool {
        self.mounts.table.is_empty() && !self.access.has_rules()
    }
}
