//! One run's requests to a provider: the bounds on its answers, and its refusals as guests see them.

use std::rc::Rc;
use std::sync::Arc;

use super::worker::Worker;
use super::{Attributes, NewEntry, Provider, Refusal};
use crate::vfs::{Errno, Outgoing, Rejection, shown};

/// What an entry of a listing counts beyond its name.
const ENTRY_BYTES: usize = 32;

pub(super) enum Change {
    Write(Arc<Vec<u8>>),
    /// Without contents, a directory.
    Create(Option<Arc<Vec<u8>>>),
    Remove,
}

/// Its paths are a filesystem's, with the empty one for the top.
pub(super) struct Requests {
    mount_point: String,
    worker: Rc<Worker>,
    message: Option<String>,
}

impl Requests {
    pub fn new(mount_point: String, worker: Worker) -> Self {
        Self {
            mount_point,
            worker: Rc::new(worker),
            message: None,
        }
    }

    pub fn stat(&mut self, path: &str) -> Result<Option<Attributes>, Errno> {
        match self.ask(path, |provider, path| provider.stat(path)) {
            Err(Errno::NoEntry) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub fn list(&mut self, path: &str) -> Result<Vec<(String, Attributes)>, Errno> {
        let entries = match self.ask(path, |provider, path| provider.list(path)) {
            Err(Errno::NoEntry) if path.is_empty() => {
                let reason = "the provider says that its top directory is not there";
                return Err(self.explain(path, Errno::Io, reason));
            }
            outcome => outcome?,
        };
        let sizes = entries.iter().map(|(name, _)| name.len() + ENTRY_BYTES);
        self.require_size(path, sizes.sum::<usize>() as u64)?;
        Ok(entries)
    }

    pub fn read(&mut self, path: &str) -> Result<Vec<u8>, Errno> {
        let bytes = self.ask(path, |provider, path| provider.read(path))?;
        self.require_size(path, bytes.len() as u64)?;
        Ok(bytes)
    }

    /// Prepares a change, which the kernel sends once it has committed the run.
    pub fn change(&self, path: &str, change: Change) -> Outgoing {
        let (action, contents) = match &change {
            Change::Write(contents) => ("write", Some(contents.clone())),
            Change::Create(contents) => ("create", contents.clone()),
            Change::Remove => ("remove", None),
        };
        let (worker, inside, whole) = (self.worker.clone(), path.to_owned(), self.whole(path));
        let request = move |provider: &dyn Provider, key: &str| match &change {
            Change::Write(contents) => provider.write(&inside, contents, key),
            Change::Create(Some(bytes)) => provider.create(&inside, NewEntry::File(bytes), key),
            Change::Create(None) => provider.create(&inside, NewEntry::Directory, key),
            Change::Remove => provider.remove(&inside, key),
        };
        let send = move |key: &str| {
            let key = key.to_owned();
            let outcome = worker.ask(move |provider| request(provider, &key));
            outcome.map_err(|rejection| {
                let doubt = match rejection.is_doubtful {
                    true => "the change may or may not have been made: ",
                    false => "",
                };
                let message = format!("{whole}: {doubt}{}", rejection.message);
                Rejection {
                    message,
                    ..rejection
                }
            })
        };
        Outgoing {
            action,
            path: self.whole(path),
            contents,
            send: Box::new(send),
        }
    }

    pub fn unfinished(&self, path: &str) -> Rejection {
        let path = self.whole(path);
        Rejection {
            errno: Errno::Io,
            message: format!("{path}: nothing was sent, because its writing was cut short"),
            is_doubtful: false,
        }
    }

    pub fn require_size(&mut self, path: &str, bytes: u64) -> Result<(), Errno> {
        let limits = self.worker.limits;
        match bytes <= limits.max_size {
            true => Ok(()),
            false => Err(self.explain(path, Errno::FileTooLarge, &limits.too_large())),
        }
    }

    /// Keeps the reason for the guest whose call fails with `errno`.
    pub fn explain(&mut self, path: &str, errno: Errno, reason: &str) -> Errno {
        self.message = Some(format!("{}: {reason}", self.whole(path)));
        errno
    }

    pub fn take_message(&mut self) -> Option<String> {
        self.message.take()
    }

    fn ask<T: Send + 'static>(
        &mut self,
        path: &str,
        request: fn(&dyn Provider, &str) -> Result<T, Refusal>,
    ) -> Result<T, Errno> {
        let asked = shown(path).to_owned();
        let outcome = self.worker.ask(move |provider| request(provider, &asked));
        outcome.map_err(|rejection| match rejection.errno {
            Errno::NoEntry => Errno::NoEntry,
            errno => self.explain(path, errno, &rejection.message),
        })
    }

    fn whole(&self, path: &str) -> String {
        format!("{}{path}", self.mount_point)
    }
}
