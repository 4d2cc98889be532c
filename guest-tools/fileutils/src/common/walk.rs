//! Reading directories, and walking a tree without recursion.

use std::io;

use tapebox_toolkit::{DirectoryEntry, FileKind, list_directory, text};

use super::file::join;

/// A directory's entries, each with its kind if that is known without a further call.
pub fn read_directory(path: &str) -> io::Result<Vec<(String, Option<FileKind>)>> {
    let describe = |entry: DirectoryEntry| (text(&entry.name).into_owned(), entry.kind);
    Ok(list_directory(path.as_bytes())?
        .into_iter()
        .map(describe)
        .collect())
}

pub struct Node {
    pub path: String,
    /// Zero for the root.
    pub depth: usize,
    /// What the directory says it is. Unknown for the root.
    pub kind: Option<FileKind>,
}

pub enum Step<T> {
    Visit(Node),
    /// Everything in a directory has been visited.
    Leave(Node, T),
}

/// A depth-first walk. It enters only the directories that it is told to, and carries a `T` for
/// each until it leaves it.
pub struct Walk<T> {
    root: Option<Node>,
    open: Vec<OpenDirectory<T>>,
}

struct OpenDirectory<T> {
    node: Node,
    unvisited: std::vec::IntoIter<(String, Option<FileKind>)>,
    state: T,
}

impl<T> Walk<T> {
    pub fn new(root: &str) -> Walk<T> {
        let mut path = root.to_owned();
        while path.len() > 2 && path.ends_with("//") {
            path.pop();
        }
        Walk {
            root: Some(Node {
                path,
                depth: 0,
                kind: None,
            }),
            open: Vec::new(),
        }
    }

    /// Enters the directory just visited. One that cannot be read counts as empty.
    pub fn enter(&mut self, node: Node, state: T) -> io::Result<()> {
        let (entries, result) = match read_directory(&node.path) {
            Ok(entries) => (entries, Ok(())),
            Err(error) => (Vec::new(), Err(error)),
        };
        self.open.push(OpenDirectory {
            node,
            unvisited: entries.into_iter(),
            state,
        });
        result
    }

    /// The states of the directories around the present step, innermost first.
    pub fn ancestors(&mut self) -> impl Iterator<Item = &mut T> {
        self.open
            .iter_mut()
            .rev()
            .map(|directory| &mut directory.state)
    }

    pub fn step(&mut self) -> Option<Step<T>> {
        let Some(directory) = self.open.last_mut() else {
            return self.root.take().map(Step::Visit);
        };
        match directory.unvisited.next() {
            Some((name, kind)) => {
                let path = join(&directory.node.path, &name);
                Some(Step::Visit(Node {
                    path,
                    depth: self.open.len(),
                    kind,
                }))
            }
            None => self
                .open
                .pop()
                .map(|done| Step::Leave(done.node, done.state)),
        }
    }
}
