//! An application that keeps a tree of files, and notes what it is asked.

use std::collections::BTreeMap;
use std::sync::Mutex;

use tapebox::{Attributes, NewEntry, Provider, ProviderLimits, Refusal};

/// What the application says to contents with the word `bad` in them.
pub const REFUSAL: &str = "that is not allowed now";

/// Is told of each request first, as its verb and path, and may answer it with a refusal.
type Hook = Box<dyn Fn(&App, &str, &str) -> Result<(), Refusal> + Send + Sync>;

pub struct App {
    /// A directory has no contents.
    tree: Mutex<BTreeMap<String, Option<Vec<u8>>>>,
    requests: Mutex<Vec<String>>,
    changes: Mutex<Vec<String>>,
    pub keys: Mutex<Vec<String>>,
    pub limits: ProviderLimits,
    hook: Hook,
}

impl App {
    /// It has `/status`, `/row` and `/row/deep`, and `/row/deep/note`.
    pub fn new() -> Self {
        Self::with_hook(|_, _, _| Ok(()))
    }

    pub fn with_hook(
        hook: impl Fn(&Self, &str, &str) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> Self {
        let tree = [
            ("/status", Some("open\n")),
            ("/row", None),
            ("/row/deep", None),
            ("/row/deep/note", Some("a note\n")),
        ];
        let tree = tree.map(|(path, text)| (path.into(), text.map(Vec::from)));
        Self {
            tree: Mutex::new(tree.into()),
            requests: Mutex::default(),
            changes: Mutex::default(),
            keys: Mutex::default(),
            limits: ProviderLimits::default(),
            hook: Box::new(hook),
        }
    }

    pub fn set(&self, path: &str, contents: impl Into<Vec<u8>>) {
        (self.tree.lock().unwrap()).insert(path.into(), Some(contents.into()));
    }

    pub fn get(&self, path: &str) -> Vec<u8> {
        self.tree.lock().unwrap()[path].clone().unwrap()
    }

    pub fn delete(&self, path: &str) {
        self.tree.lock().unwrap().remove(path);
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// The changes that were asked for since the last time, refused ones too.
    pub fn take_changes(&self) -> Vec<String> {
        std::mem::take(&mut self.changes.lock().unwrap())
    }

    fn asked(&self, verb: &str, path: &str) -> Result<(), Refusal> {
        self.requests.lock().unwrap().push(format!("{verb} {path}"));
        (self.hook)(self, verb, path)
    }

    fn change(&self, verb: &str, path: &str, new: Option<&[u8]>, key: &str) -> Result<(), Refusal> {
        let text = new.map(|bytes| format!(" {:.40}", String::from_utf8_lossy(bytes)));
        let line = format!("{verb} {path}{}", text.unwrap_or_default());
        self.changes.lock().unwrap().push(line.clone());
        self.keys.lock().unwrap().push(key.into());
        self.asked(verb, path)?;
        if line.contains("bad") {
            return Err(Refusal::Denied(REFUSAL.into()));
        }
        match verb {
            "remove" => self.delete(path),
            _ => drop((self.tree.lock().unwrap()).insert(path.into(), new.map(Vec::from))),
        }
        Ok(())
    }
}

fn attributes(contents: &Option<Vec<u8>>) -> Attributes {
    contents
        .as_ref()
        .map_or(Attributes::DIRECTORY, |_| Attributes::FILE)
}

impl Provider for App {
    fn list(&self, path: &str) -> Result<Vec<(String, Attributes)>, Refusal> {
        self.asked("list", path)?;
        let tree = self.tree.lock().unwrap();
        let entries = tree.iter().filter_map(|(other, contents)| {
            let (dir, name) = other.rsplit_once('/')?;
            (dir == path.trim_end_matches('/')).then(|| (name.into(), attributes(contents)))
        });
        Ok(entries.collect())
    }

    fn stat(&self, path: &str) -> Result<Attributes, Refusal> {
        self.asked("stat", path)?;
        let tree = self.tree.lock().unwrap();
        tree.get(path).map(attributes).ok_or(Refusal::NotFound)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Refusal> {
        self.asked("read", path)?;
        let tree = self.tree.lock().unwrap();
        tree.get(path).cloned().flatten().ok_or(Refusal::NotFound)
    }

    fn write(&self, path: &str, contents: &[u8], key: &str) -> Result<(), Refusal> {
        self.change("write", path, Some(contents), key)
    }

    fn create(&self, path: &str, entry: NewEntry, key: &str) -> Result<(), Refusal> {
        match entry {
            NewEntry::File(contents) => self.change("create", path, Some(contents), key),
            _ => self.change("create", path, None, key),
        }
    }

    fn remove(&self, path: &str, key: &str) -> Result<(), Refusal> {
        self.change("remove", path, None, key)
    }

    fn limits(&self) -> ProviderLimits {
        self.limits
    }
}
