//! From a rule's path as it was given to the places that it protects.

use super::Rule;
use crate::error::{Error, Result};
use crate::store::{Kind, ROOT};
use crate::vfs::resolve::{MAX_LINKS, check_path, split_last};
use crate::vfs::{Fallible, Fault, Node, Vfs, is_within};

/// Where a path leads.
#[derive(Default)]
struct Route {
    /// The place itself, after each link that stands in the last component.
    ends: Vec<String>,
    /// Everything that it passes through.
    passed: Vec<String>,
}

impl Vfs<'_> {
    /// The root, the mounts and the built-in files must be in place.
    ///
    /// Under a root, a path may be meant as the guest names it or as the store does. Both are
    /// protected, so that neither spelling is without effect.
    pub fn set_rules<'a>(&mut self, rules: impl Iterator<Item = (&'a str, Rule)>) -> Result<()> {
        let root = self.root.path.clone();
        for (path, rule) in rules {
            if !path.starts_with('/') || check_path(path).is_err() {
                let reason = format!("an access rule needs an absolute path, not {path:?}");
                return Err(Error::invalid(reason));
            }
            let hides_root = |route: &Route| {
                rule == Rule::Hidden && route.ends.iter().any(|end| is_within(&root, end))
            };
            let route = self.route(&root, path)?;
            if hides_root(&route) {
                let reason = format!("{path} cannot be hidden, since it is the root");
                return Err(Error::invalid(reason));
            }
            self.add_rule(route, rule);
            if !root.is_empty() {
                let route = self.route("", path)?;
                if !hides_root(&route) {
                    self.add_rule(route, rule);
                }
            }
        }
        for (path, rule) in self.access.rules.clone() {
            self.note_what_is_ruled(&path, rule)?;
        }
        Ok(())
    }

    fn add_rule(&mut self, route: Route, rule: Rule) {
        self.access.ways.extend(route.passed);
        for end in route.ends {
            let strictest = self.access.rules.entry(end).or_insert(rule);
            *strictest = rule.max(*strictest);
        }
    }

    /// Like the resolver, but it goes on where nothing is, and tells the whole way.
    fn route(&mut self, start: &str, path: &str) -> Result<Route> {
        let names = |path: &str| {
            let names = path.rsplit('/').filter(|name| !matches!(*name, "" | "."));
            Vec::from_iter(names.map(str::to_owned))
        };
        let (mut route, mut links) = (Route::default(), 0);
        let (mut place, mut waiting) = (start.to_owned(), names(path));
        while let Some(name) = waiting.pop() {
            if name == ".." {
                if place != self.root.path {
                    place.truncate(split_last(&place).0.len());
                }
                continue;
            }
            let next = format!("{place}/{name}");
            let target = self.link_at(&next)?.filter(|_| links < MAX_LINKS);
            match (&target, waiting.is_empty()) {
                (Some(_), true) => route.ends.push(next.clone()),
                (None, true) => {}
                (_, false) => route.passed.push(next.clone()),
            }
            let Some(target) = target else {
                place = next;
                continue;
            };
            links += 1;
            waiting.extend(names(&target));
            if target.starts_with('/') {
                let root = &self.root.path;
                place.truncate(if is_within(&place, root) {
                    root.len()
                } else {
                    0
                });
            }
        }
        route.ends.push(place);
        Ok(route)
    }

    fn link_at(&mut self, path: &str) -> Result<Option<String>> {
        let target = self.unserved_at(path).and_then(|node| match node {
            Some(node) => self.read_link(node).map(Some),
            None => Ok(None),
        });
        unless_refused(target)
    }

    /// Looks up a path of the store that is free of links. A served mount has neither symbolic nor
    /// hard links, so it is not asked.
    fn unserved_at(&mut self, path: &str) -> Fallible<Option<Node>> {
        if self.mounts.served_at(path).is_some() {
            return Ok(None);
        }
        self.begin_walk();
        let (mut node, mut end) = (Node::Stored(ROOT), 0);
        for name in path.split('/').skip(1) {
            let Some(child) = self.child(node, &path[..end], name)? else {
                return Ok(None);
            };
            (node, end) = (child, end + 1 + name.len());
        }
        Ok(Some(node))
    }

    fn note_what_is_ruled(&mut self, path: &str, rule: Rule) -> Result<()> {
        let node = unless_refused(self.unserved_at(path))?;
        if let Some(Node::Stored(ino)) = node {
            self.access.aliases.add_stored(ino, rule);
        }
        if rule != Rule::Hidden {
            return Ok(());
        }
        self.access.aliases.add_hidden_path(path, &self.mounts);
        // These are the subdirectories that a link count includes.
        let is_counted = match node {
            Some(Node::Stored(_)) => true,
            Some(Node::Mounted(_)) => self.mounts.host_at(split_last(path).0).is_some(),
            _ => false,
        };
        if let Some(node) = node.filter(|_| is_counted)
            && self.inode(node)?.kind() == Kind::Directory
            && let Some(parent) = unless_refused(self.unserved_at(split_last(path).0))?
        {
            let parent = self.number(parent);
            *self.access.hidden_subdirectories.entry(parent).or_default() += 1;
        }
        Ok(())
    }
}

/// What fails here would fail for a guest too.
fn unless_refused<T>(found: Fallible<Option<T>>) -> Result<Option<T>> {
    found.or_else(|fault| match fault {
        Fault::Host(error) => Err(error),
        _ => Ok(None),
    })
}
