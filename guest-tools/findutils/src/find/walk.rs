//! The walk over a tree. It keeps its own stack, so that depth costs no recursion.

use std::vec::IntoIter;

use tapebox_sys::Status;
use tapebox_toolkit::{DirectoryEntry, Failure, FileKind, list_directory, quote};

use super::entry::Entry;
use super::expression::Expression;
use super::{Context, Follow, file_failure};

struct OpenDirectory {
    entry: Entry,
    /// Known only if loops or devices must be watched.
    status: Option<Status>,
    children: IntoIter<DirectoryEntry>,
}

struct Walk<'a> {
    expression: &'a Expression,
    context: &'a mut Context,
    open: Vec<OpenDirectory>,
}

pub fn walk(root: &[u8], expression: &Expression, context: &mut Context) -> Result<(), Failure> {
    let follow = context.settings.follow;
    let mut walk = Walk {
        expression,
        context,
        open: Vec::new(),
    };
    match Entry::new(root.to_vec(), root.len(), 0, None, follow != Follow::Never) {
        Ok(entry) => walk.enter(entry)?,
        Err(error) => walk.context.complain(file_failure(root, &error).message),
    }
    while !walk.context.quit
        && let Some(directory) = walk.open.last_mut()
    {
        let Some(child) = directory.children.next() else {
            walk.leave()?;
            continue;
        };
        let parent = directory.entry.path.as_slice();
        let parent = parent.strip_suffix(b"/").unwrap_or(parent);
        let path = || [parent, b"/", &child.name].concat();
        let depth = directory.entry.depth + 1;
        match Entry::new(
            path(),
            root.len(),
            depth,
            child.kind,
            follow == Follow::Always,
        ) {
            Ok(entry) => walk.enter(entry)?,
            Err(error) => walk.context.report(&path(), &error),
        }
    }
    Ok(())
}

impl Walk<'_> {
    fn enter(&mut self, mut entry: Entry) -> Result<(), Failure> {
        if entry.kind != FileKind::Directory {
            return self.visit(&mut entry);
        }
        let settings = &self.context.settings;
        let watchful = settings.follow == Follow::Always || settings.one_device;
        let status = watchful.then(|| entry.status(self.context)).flatten();
        if let Some(ancestor) = status.and_then(|status| self.ancestor(&status)) {
            let (inner, outer) = (quote(&entry.path), quote(&ancestor.path));
            self.context.complain(format_args!(
                "File system loop detected; {inner} is part of the same file system loop as {outer}."
            ));
            return Ok(());
        }
        self.context.pruned = false;
        if !self.context.settings.contents_first {
            self.visit(&mut entry)?;
        }
        let mut children = Vec::new();
        if self.descends(&entry, status) {
            match list_directory(&entry.path) {
                Ok(listed) => children = listed,
                Err(error) => self.context.report(&entry.path, &error),
            }
        }
        let children = children.into_iter();
        self.open.push(OpenDirectory {
            entry,
            status,
            children,
        });
        Ok(())
    }

    fn leave(&mut self) -> Result<(), Failure> {
        match self.open.pop() {
            Some(mut directory) if self.context.settings.contents_first => {
                self.visit(&mut directory.entry)
            }
            _ => Ok(()),
        }
    }

    fn visit(&mut self, entry: &mut Entry) -> Result<(), Failure> {
        if entry.depth >= self.context.settings.min_depth {
            self.expression.evaluate(entry, self.context)?;
        }
        Ok(())
    }

    fn ancestor(&self, status: &Status) -> Option<&Entry> {
        let same = |open: &&OpenDirectory| open.status.is_some_and(|own| own.is_same_file(status));
        self.open.iter().find(same).map(|open| &open.entry)
    }

    fn descends(&self, entry: &Entry, status: Option<Status>) -> bool {
        let Context {
            settings,
            pruned,
            quit,
            ..
        } = &*self.context;
        let root = self.open.first().and_then(|root| root.status);
        let foreign = root
            .zip(status)
            .is_some_and(|(root, own)| root.device != own.device);
        let too_deep = settings.max_depth.is_some_and(|limit| entry.depth >= limit);
        !(*pruned || *quit || too_deep || (settings.one_device && foreign))
    }
}
