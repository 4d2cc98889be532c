//! The one path resolver. It walks a component at a time, as Linux does.

use std::borrow::Cow;

use super::resolved::{Last, Resolved};
use super::{Errno, Fallible, Located, Node, Vfs, damage, require};
use crate::store::Kind;

/// With its closing NUL, as on Linux. It also bounds a path once its links are resolved.
pub(crate) const MAX_PATH: usize = 4096;
pub(crate) const MAX_NAME: usize = 255;
pub(super) const MAX_LINKS: u32 = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rules {
    /// No path is absolute or leaves the directory that it starts from, and no link is made to an
    /// absolute path.
    Wasi,
    Linux,
}

/// When a symbolic link in the last component is followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Follow {
    Always,
    /// As `lstat` does.
    BeforeSlash,
    /// As `open` does when it may create, since a trailing slash is then an error in itself.
    UnlessSlash,
    /// For calls that make or remove the name itself.
    Never,
}

impl Follow {
    pub fn when(follow: bool) -> Self {
        if follow {
            Self::Always
        } else {
            Self::BeforeSlash
        }
    }
}

/// A walk in progress.
pub(super) struct Walk {
    pub dir: Node,
    pub path: String,
    /// The directories passed on the way to `dir`, for `..` to return to.
    pub trail: Vec<Node>,
    links_followed: u32,
}

impl Vfs<'_> {
    /// Resolves a path from the root, by Linux's rules.
    pub fn resolve_from_root(&mut self, path: &str, follow: Follow) -> Fallible<Resolved> {
        self.check_root()?;
        self.resolve(&self.root.clone(), path, follow, Rules::Linux)
    }

    pub fn directory(&mut self, path: &str) -> Fallible<Located> {
        let mut resolved = self.resolve_from_root(path, Follow::Always)?;
        resolved.trailing_slash = true;
        Ok(resolved.located()?)
    }

    /// One name in a directory. Only a damaged store lists a name that is more or less than that.
    pub fn entry(&mut self, dir: &Located, name: &str) -> Fallible<Resolved> {
        damage::check_entry(&dir.path, name)?;
        self.resolve(dir, name, Follow::Never, Rules::Linux)
    }

    pub fn resolve(
        &mut self,
        base: &Located,
        path: &str,
        follow: Follow,
        rules: Rules,
    ) -> Fallible<Resolved> {
        check_path(path)?;
        require(
            rules == Rules::Linux || !path.starts_with('/'),
            Errno::NotPermitted,
        )?;
        self.begin_walk();
        let start = self.refresh(base)?;
        let mut walk = Walk {
            dir: start,
            path: String::with_capacity(base.path.len() + 1 + path.len()),
            trail: Vec::new(),
            links_followed: 0,
        };
        walk.path.push_str(&base.path);
        let mut text = Cow::Borrowed(path);
        loop {
            if text.starts_with('/') {
                // From the root, an absolute link leaves nothing.
                require(
                    rules == Rules::Linux || start == self.root.node,
                    Errno::NotPermitted,
                )?;
                walk.dir = self.root.node;
                walk.path.clone_from(&self.root.path);
                walk.trail.clear();
            }
            match self.walk(&mut walk, &text, follow, rules)? {
                Step::Arrived(resolved) => return Ok(resolved),
                Step::Link(target_and_rest) => text = Cow::Owned(target_and_rest),
            }
        }
    }

    /// Walks `text` to its end or to a link that must be followed.
    fn walk(
        &mut self,
        walk: &mut Walk,
        text: &str,
        follow: Follow,
        rules: Rules,
    ) -> Fallible<Step> {
        let mut rest = text.trim_start_matches('/');
        let start = (walk.trail.is_empty()).then_some((walk.dir, walk.path.len()));
        if start.is_some() {
            rest = self.take_shortcut(walk, rest);
        }
        let mut last = Last::Root;
        while !rest.is_empty() {
            let slash = rest.bytes().position(|byte| byte == b'/');
            let (name, after) = rest.split_at(slash.unwrap_or(rest.len()));
            rest = after.trim_start_matches('/');
            if name == "." {
                last = Last::Dot;
                continue;
            }
            if name == ".." {
                last = Last::DotDot;
                self.ascend(walk, rules)?;
                continue;
            }
            let (is_last, trailing_slash) = (rest.is_empty(), !after.is_empty());
            let is_hidden = self.hides(walk.dir, &walk.path, name)?;
            let child = (!is_hidden).then(|| self.child(walk.dir, &walk.path, name));
            let found = match child.transpose()?.flatten() {
                Some(node) => Some((node, self.meet(walk.dir, &walk.path, name, node)?)),
                None => None,
            };
            let follows = match follow {
                _ if !is_last => true,
                Follow::Always => true,
                Follow::BeforeSlash => trailing_slash,
                Follow::UnlessSlash => !trailing_slash,
                Follow::Never => false,
            };
            if let Some((link, Kind::Symlink)) = found
                && follows
            {
                walk.links_followed += 1;
                require(walk.links_followed <= MAX_LINKS, Errno::Loop)?;
                let target = self.read_link(link)?;
                check_path(&target)?;
                return Ok(Step::Link(target + after));
            }
            if let Some((start, start_len)) = start.filter(|_| is_last) {
                self.keep_shortcut(walk, start, start_len);
            }
            walk.path.extend(["/", name]);
            require(walk.path.len() < MAX_PATH, Errno::NameTooLong)?;
            if is_last {
                return Ok(Step::Arrived(Resolved {
                    path: std::mem::take(&mut walk.path),
                    found,
                    trailing_slash,
                    is_hidden,
                    last: Last::Name,
                    parent: walk.dir,
                }));
            }
            check_length(name)?;
            let (dir, kind) = found.ok_or(Errno::NoEntry)?;
            require(kind == Kind::Directory, Errno::NotDirectory)?;
            walk.trail.push(std::mem::replace(&mut walk.dir, dir));
        }
        Ok(Step::Arrived(Resolved {
            path: std::mem::take(&mut walk.path),
            found: Some((walk.dir, Kind::Directory)),
            trailing_slash: text.ends_with('/'),
            is_hidden: false,
            last,
            parent: walk.dir,
        }))
    }

    fn ascend(&mut self, walk: &mut Walk, rules: Rules) -> Fallible<()> {
        let parent_path = split_last(&walk.path).0;
        walk.dir = match walk.trail.pop() {
            Some(dir) => dir,
            None if rules == Rules::Wasi => return Err(Errno::NotPermitted.into()),
            None if walk.dir == self.root.node => return Ok(()),
            // Something else may stand where a removed directory's parent was.
            None if self.is_removed(walk.dir)? => return Err(Errno::NoEntry.into()),
            None => self.node_at(parent_path)?.ok_or(Errno::NoEntry)?,
        };
        walk.path.truncate(parent_path.len());
        Ok(())
    }

    /// The directory that holds `dir`, which for the root is itself.
    pub fn parent(&mut self, dir: &Located) -> Fallible<Node> {
        if self.current(dir.node) == self.root.node {
            return Ok(dir.node);
        }
        Ok(self.node_at(split_last(&dir.path).0)?.unwrap_or(dir.node))
    }

    /// A built-in or mounted directory may have entered the store since it was opened.
    pub(super) fn refresh(&mut self, dir: &Located) -> Fallible<Node> {
        match dir.node {
            Node::Builtin(_) => Ok(self.node_at(&dir.path)?.unwrap_or(dir.node)),
            node => Ok(self.current(node)),
        }
    }

    /// Looks up a path that is already free of links.
    pub(super) fn node_at(&mut self, path: &str) -> Fallible<Option<Node>> {
        let (mut node, mut walked) = (self.root.node, self.root.path.len());
        for name in path.get(walked..).unwrap_or_default().split('/').skip(1) {
            let Some(child) = self.child(node, &path[..walked], name)? else {
                return Ok(None);
            };
            (node, walked) = (child, walked + 1 + name.len());
        }
        Ok(Some(node))
    }

    /// The layers in order: a served mount, the store, the host, the built-in files.
    pub(super) fn child(
        &mut self,
        dir: Node,
        dir_path: &str,
        name: &str,
    ) -> Fallible<Option<Node>> {
        let path = (!self.mounts.table.is_empty()).then(|| format!("{dir_path}/{name}"));
        if let Some(path) = &path
            && self.mounts.served_at(path).is_some()
        {
            return self.mounted_child(dir, path);
        }
        if let Node::Stored(dir) = self.current(dir)
            && let Some(ino) = self.tree.lookup(dir, name)?
        {
            return Ok(Some(Node::Stored(ino)));
        }
        let builtin = self.builtin_at(dir_path, name).map(Node::Builtin);
        let Some(path) = path else {
            return Ok(builtin);
        };
        match self.mounted_child(dir, &path)?.or(builtin) {
            None => Ok(self.scaffold(&path)?),
            found => Ok(found),
        }
    }

    pub(super) fn builtin_at(&self, dir_path: &str, name: &str) -> Option<super::Builtin> {
        self.builtins.as_ref()?.lookup(self.inside(dir_path), name)
    }
}

enum Step {
    Arrived(Resolved),
    Link(String),
}

/// A resolved path's directory and last name.
pub(super) fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or_default()
}

pub(super) fn check_path(path: &str) -> Result<(), Errno> {
    require(!path.is_empty(), Errno::NoEntry)?;
    require(path.len() < MAX_PATH, Errno::NameTooLong)?;
    require(!path.contains('\0'), Errno::Invalid)
}

pub(super) fn check_length(name: &str) -> Result<(), Errno> {
    require(name.len() <= MAX_NAME, Errno::NameTooLong)
}

/// Refuses what cannot be one component of a path.
pub(crate) fn check_name(name: &str) -> Result<(), Errno> {
    require(
        !matches!(name, "" | "." | "..") && !name.contains(['/', '\0']),
        Errno::Invalid,
    )?;
    check_length(name)
}
