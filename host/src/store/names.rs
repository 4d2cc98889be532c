//! The directory entries that a [`Tree`](super::Tree) keeps in memory.

use foldhash::HashMap;

use super::Ino;

const MOST_NAMES: usize = 1 << 17;

#[derive(Default)]
pub(super) struct Names {
    directories: HashMap<Ino, Directory>,
    /// No fewer than the names and directories that are kept.
    count: usize,
}

#[derive(Default)]
struct Directory {
    names: HashMap<String, Ino>,
    /// Whether it has no other names.
    is_whole: bool,
}

impl Names {
    /// None if only the store can tell.
    pub fn lookup(&self, dir: Ino, name: &str) -> Option<Option<Ino>> {
        let directory = self.directories.get(&dir)?;
        let found = directory.names.get(name).copied();
        (found.is_some() || directory.is_whole).then_some(found)
    }

    /// All of a directory in no order, if that is known.
    pub fn all_of(&self, dir: Ino) -> Option<&HashMap<String, Ino>> {
        let directory = self.directories.get(&dir)?;
        directory.is_whole.then_some(&directory.names)
    }

    pub fn set(&mut self, dir: Ino, name: &str, ino: Option<Ino>) {
        self.make_room(1);
        let names = &mut self.directories.entry(dir).or_default().names;
        match ino {
            Some(ino) => names.insert(name.to_owned(), ino),
            None => names.remove(name),
        };
    }

    pub fn set_all(&mut self, dir: Ino, names: impl ExactSizeIterator<Item = (String, Ino)>) {
        if names.len() < MOST_NAMES {
            self.make_room(1 + names.len());
            let directory = Directory {
                names: names.collect(),
                is_whole: true,
            };
            self.directories.insert(dir, directory);
        }
    }

    fn make_room(&mut self, count: usize) {
        if self.count + count > MOST_NAMES {
            *self = Self::default();
        }
        self.count += count;
    }
}
