//! Reads a tree, filtered and in order.

use std::cmp::Ordering;
use std::collections::HashSet;

use tapebox_sys::Status;
use tapebox_toolkit::{FileKind, list_directory, path};

use super::filter::IgnoreRule;
use super::{Order, Settings};

const MAX_DEPTH: usize = 1000;

pub struct Node {
    pub name: Vec<u8>,
    /// None for a file that cannot be found.
    pub kind: Option<FileKind>,
    /// None unless an option needs it.
    pub status: Option<Status>,
    /// For a link: its text, and the status of what it leads to.
    pub target: Option<(Vec<u8>, Option<Status>)>,
    /// With its contents under `--du`.
    pub size: u64,
    pub children: Vec<Node>,
    /// Why the children are not listed.
    pub note: Option<String>,
}

impl Node {
    fn new(name: Vec<u8>, kind: Option<FileKind>, status: Option<Status>) -> Self {
        let kind = kind.or(status.as_ref().map(FileKind::of));
        let size = status.map_or(0, |status| status.size);
        Self {
            name,
            kind,
            status,
            target: None,
            size,
            children: Vec::new(),
            note: None,
        }
    }

    /// Through a link, if it is one.
    pub fn final_status(&self) -> Option<Status> {
        self.target
            .as_ref()
            .map_or(self.status, |(_, status)| *status)
    }

    pub fn is_directory(&self) -> bool {
        self.kind == Some(FileKind::Directory)
            || self.final_status().is_some_and(|status| status.is_dir())
    }
}

pub struct Scanner<'a> {
    settings: &'a Settings,
    needs_status: bool,
    rules: Vec<IgnoreRule>,
    visited: HashSet<(u64, u64)>,
    root_device: Option<u64>,
    pub failed: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let needs_status = settings.needs_status();
        Self {
            settings,
            needs_status,
            rules: Vec::new(),
            visited: HashSet::new(),
            root_device: None,
            failed: false,
        }
    }

    pub fn root(&mut self, mut name: Vec<u8>) -> Node {
        while self.settings.has("-f") && name.len() > 1 && name.ends_with(b"/") {
            name.pop();
        }
        let status = tapebox_sys::status(path(&name)).ok();
        self.root_device = status.map(|status| status.device);
        let mut node = Node::new(name.clone(), None, status);
        if node.is_directory() {
            self.descend(&mut node, name, 0, false);
        } else {
            node.note = Some("error opening dir".into());
            self.failed |= status.is_none();
        }
        node
    }

    /// `matched` means that `--matchdirs` has let the whole directory in.
    fn descend(&mut self, node: &mut Node, mut directory: Vec<u8>, depth: usize, matched: bool) {
        let settings = self.settings;
        if let Some(status) = node.final_status() {
            if !self.visited.insert((status.device, status.inode)) && node.target.is_some() {
                node.note = Some("recursive, not followed".into());
                return;
            }
            if settings.has("-x") && self.root_device != Some(status.device) {
                return;
            }
        }
        if depth == settings.max_depth {
            return;
        }
        let Some(entries) = list_directory(&directory)
            .ok()
            .filter(|_| depth < MAX_DEPTH)
        else {
            node.note = Some("error opening dir".into());
            self.failed = true;
            return;
        };
        if !directory.ends_with(b"/") {
            directory.push(b'/');
        }
        let outer_rules = self.rules.len();
        if settings.has("--gitignore") && entries.iter().any(|entry| entry.name == b".gitignore") {
            self.rules.extend(IgnoreRule::read(&directory));
        }
        let visible = entries
            .into_iter()
            .filter(|entry| settings.has("-a") || !entry.name.starts_with(b"."));
        node.children = visible
            .filter_map(|entry| self.child(&directory, entry.name, entry.kind, matched))
            .collect();
        if settings
            .file_limit
            .is_some_and(|limit| node.children.len() > limit)
        {
            node.note = Some(format!(
                "{} entries exceeds filelimit, not opening dir",
                node.children.len()
            ));
            node.children.clear();
        }
        self.sort(&mut node.children);
        let prunes = settings.has("--prune") && !settings.has("-d");
        node.children.retain_mut(|child| {
            if !self.enters(child) {
                return !(prunes && child.is_directory());
            }
            let named = settings.has("--matchdirs") && settings.wanted.matches(&child.name, true);
            self.descend(
                child,
                [&directory, &child.name[..]].concat(),
                depth + 1,
                matched || named,
            );
            !prunes || named || !child.children.is_empty()
        });
        self.rules.truncate(outer_rules);
        if settings.has("--du") {
            node.size = node
                .children
                .iter()
                .fold(node.size, |total, child| total.saturating_add(child.size));
            self.sort(&mut node.children);
        }
    }

    fn enters(&self, node: &Node) -> bool {
        node.is_directory() && (node.target.is_none() || self.settings.has("-l"))
    }

    fn child(
        &self,
        directory: &[u8],
        name: Vec<u8>,
        kind: Option<FileKind>,
        matched: bool,
    ) -> Option<Node> {
        let Settings {
            wanted, unwanted, ..
        } = self.settings;
        let whole = [directory, &name].concat();
        let status = (self.needs_status || kind.is_none())
            .then(|| tapebox_sys::link_status(path(&whole)).ok());
        let mut node = Node::new(name, kind, status.flatten());
        if node.kind == Some(FileKind::Link) {
            let text = std::fs::read_link(path(&whole))
                .unwrap_or_default()
                .into_os_string()
                .into_encoded_bytes();
            node.target = Some((text, tapebox_sys::status(path(&whole)).ok()));
        }
        let is_directory = node.is_directory();
        let included = matched
            || wanted.is_empty()
            || self.enters(&node)
            || wanted.matches(&node.name, is_directory);
        let excluded = unwanted.matches(&node.name, is_directory)
            || IgnoreRule::ignore(&self.rules, &whole, is_directory)
            || (!is_directory && self.settings.has("-d"));
        (included && !excluded).then_some(node)
    }

    fn sort(&self, nodes: &mut [Node]) {
        let settings = self.settings;
        if settings.order == Order::Unsorted {
            return;
        }
        let modified = |node: &Node| node.status.map(|status| status.modified.seconds);
        let changed = |node: &Node| node.status.map(|status| status.changed.seconds);
        nodes.sort_by(|one, other| {
            let order = match settings.order {
                Order::Version => compare_versions(&one.name, &other.name),
                Order::Size => other.size.cmp(&one.size),
                Order::Modified => modified(one).cmp(&modified(other)),
                Order::Changed => changed(one).cmp(&changed(other)),
                Order::Name | Order::Unsorted => Ordering::Equal,
            };
            order.then_with(|| one.name.cmp(&other.name))
        });
        if settings.has("-r") {
            nodes.reverse();
        }
        if settings.has("--dirsfirst") {
            nodes.sort_by_key(|node| !node.is_directory());
        } else if settings.has("--filesfirst") {
            nodes.sort_by_key(Node::is_directory);
        }
    }
}

/// Runs of digits compare as numbers, and as fractions if they start with a zero.
fn compare_versions(one: &[u8], other: &[u8]) -> Ordering {
    fn parts(name: &[u8]) -> impl Iterator<Item = (u8, usize, &[u8])> {
        name.chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit())
            .map(|part| match part {
                [b'0', _, ..] => (b'0', 0, part),
                [b'0'..=b'9', ..] => (b'0', part.len(), part),
                _ => (part[0], 0, part),
            })
    }
    parts(one).cmp(parts(other))
}
