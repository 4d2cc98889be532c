//! Changes outside the store: each is recorded and committed, and only then sent.
//!
//! A file goes when its last descriptor does. Few programs look at the result of `close`, so a
//! process that has lost a file that way cannot exit with 0, nor remove what it may have copied.

use std::collections::{BTreeSet, VecDeque};

use super::descriptors::{Object, Open, Shared};
use super::random::fresh_bytes;
use super::{Answer, Call, Ending, Kernel, MAX_TRANSFER, Pid, Place, Reply, Stream, signals};
use crate::error::Result;
use crate::store::effects::{Intent, Outcome};
use crate::store::{Journal, Kind};
use crate::vfs::{
    Errno, Fallible, Fault, Located, New, Node, Opening, Outgoing, Rejection, Resolved,
};

/// With its newline, a message is one atomic write to a pipe.
const MAX_MESSAGE: usize = 4000;
const STDERR: u32 = 2;
const KEY_BYTES: usize = 16;

/// Commits the run so far.
pub(crate) type Commit<'a> = &'a mut dyn FnMut(Journal) -> Result<()>;

/// A process's dealings with served mounts.
#[derive(Default)]
pub(super) struct Dealings {
    /// Lines for its standard error, unless it takes them itself.
    messages: VecDeque<String>,
    has_lost_file: bool,
    pub has_written: bool,
    /// The paths at which its changes were accepted.
    pub sent: BTreeSet<String>,
    /// What a rename has copied, and removes once the copy is accepted.
    moved: Option<Resolved>,
}

impl Call {
    /// The write that the kernel makes for a process, to tell it of a refusal.
    pub fn message(text: &str) -> Self {
        Self::Write {
            fd: STDERR,
            place: Place::Position,
            bytes: text.into(),
        }
    }
}

impl Kernel<'_> {
    pub fn has_served_mounts(&self) -> bool {
        self.vfs.has_served_mounts()
    }

    /// Sends the changes that a call has asked for, and gives the call's final answer.
    pub fn conclude(&mut self, call: &Call, answer: Answer, commit: Commit) -> Result<Answer> {
        let Err(errno) = self.send_all(commit)? else {
            return Ok(answer);
        };
        // These two have done their own work, and closed a file on the side.
        let stands = matches!(call, Call::Exec(_) | Call::Renumber { .. });
        self.current.dealings.has_lost_file |= stands || matches!(call, Call::Close(_));
        Ok(if stands {
            answer
        } else {
            answer.and(Err(errno))
        })
    }

    /// Closes the files that an exiting process was writing to served mounts.
    pub fn close_served_files(&mut self, pid: Pid, commit: Commit) -> Result<()> {
        self.switch_to(pid);
        let closed = (self.current.descriptors).extract(|shared| served_file(shared).is_some());
        // A refusal needs somewhere to go, also after `>FILE 2>&1`.
        if closed.len() > 0 && self.current.descriptors.get(STDERR).is_err() {
            let stderr = self.share(Open::new(Object::Stream(Stream::Stderr), false, true));
            self.current.descriptors.put(STDERR, stderr);
        }
        self.release_all(closed)?;
        self.current.dealings.has_lost_file |= self.send_all(commit)?.is_err();
        Ok(())
    }

    /// How a process's ending looks to others.
    pub fn apparent_ending(&mut self, pid: Pid, ending: &Ending) -> Ending {
        let has_lost_file = (self.process(pid)).is_some_and(|own| own.dealings.has_lost_file);
        match ending {
            Ending::Exit(0) if has_lost_file => Ending::Exit(1),
            other => other.clone(),
        }
    }

    /// Keeps the files that the current process has not closed from being sent, whoever else has them.
    pub(super) fn spoil_served_files(&mut self, ending: &Ending) {
        // A pipeline's early stages often end so, with a file that they only inherited.
        let is_bystander =
            *ending == Ending::Signal(signals::PIPE) && !self.current.dealings.has_written;
        let files = self.current.descriptors.files();
        for file in files.filter_map(served_file).collect::<Vec<_>>() {
            let has_it = |shared: &Shared| served_file(shared) == Some(file);
            let mut others = self
                .others
                .values()
                .flat_map(|other| other.descriptors.files());
            if !(is_bystander && others.any(has_it)) {
                self.vfs.spoil(file);
            }
        }
    }

    /// Tells the user of the files that went unsent with a process. Returns whether there were any.
    pub fn warn_of_unsent(&mut self) -> bool {
        let mut any = false;
        while let Some(unsent) = self.vfs.take_outgoing() {
            self.loader.warn(&match unsent {
                Ok(outgoing) => format!("{}: nothing was sent", outgoing.path),
                Err(rejection) => rejection.message,
            });
            any = true;
        }
        any
    }

    pub fn messages(&mut self, pid: Pid) -> &mut VecDeque<String> {
        self.switch_to(pid);
        &mut self.current.dealings.messages
    }

    pub(super) fn take_refusal(&mut self) -> Reply {
        let dealings = &mut self.current.dealings;
        dealings.has_lost_file = false;
        let text: String = dealings.messages.drain(..).collect();
        Reply::Strings(vec![text.as_str().into()])
    }

    pub(super) fn require_no_lost_file(&mut self) -> Result<(), Errno> {
        if self.current.dealings.has_lost_file {
            self.tell("nothing is removed after a write that was not accepted");
            return Err(Errno::NotPermitted);
        }
        Ok(())
    }

    /// Renames a regular file into a served mount, as one write and then one removal. `mv` by
    /// itself would first remove the file that it replaces.
    pub(super) fn move_to_served(&mut self, from: Resolved, to: &Resolved) -> Fallible<()> {
        let (node, path) = (self.vfs.check_unlink(&from)?, from.path.clone());
        self.while_open(
            &Located { node, path },
            Opening::default(),
            |kernel, source| kernel.copy_to_served(source, to),
        )?;
        self.current.dealings.moved = Some(from);
        Ok(())
    }

    fn copy_to_served(&mut self, source: Node, to: &Resolved) -> Fallible<()> {
        let node = match to.found {
            Some(_) => match to.existing()? {
                (_, Kind::Directory) => return Err(Errno::IsDirectory.into()),
                (node, _) => node,
            },
            None => self.vfs.create(to, New::File { permissions: 0o644 })?,
        };
        let opening = Opening {
            write: true,
            truncate: true,
            create: to.found.is_none(),
        };
        let (size, path) = (self.vfs.inode(source)?.size, to.path.clone());
        self.while_open(
            &Located { node, path },
            opening,
            |Self { vfs, .. }, target| {
                let copied = (0..size).step_by(MAX_TRANSFER).try_for_each(|offset| {
                    let part = vfs.read(source, offset, MAX_TRANSFER)?;
                    vfs.write(target, offset, &part.to_vec())
                });
                copied.inspect_err(|_| vfs.spoil(target))
            },
        )
    }

    /// Gives the first errno, and keeps every message for the current process.
    fn send_all(&mut self, commit: Commit) -> Result<Result<(), Errno>> {
        let mut outcome = Ok(());
        loop {
            while let Some(message) = self.vfs.take_message() {
                self.tell(&message);
            }
            let step = match (self.vfs.take_outgoing(), &mut self.current.dealings.moved) {
                (Some(Ok(outgoing)), _) => self.send(outgoing, commit),
                (Some(Err(rejection)), _) => Err(self.reject(&rejection)),
                (None, moved) => match moved.take().filter(|_| outcome.is_ok()) {
                    Some(source) => self.vfs.unlink(&source),
                    None => return Ok(outcome),
                },
            };
            match step {
                Ok(()) => {}
                Err(Fault::Guest(errno)) => outcome = outcome.and(Err(errno)),
                Err(Fault::Host(error)) => return Err(error),
            }
        }
    }

    fn send(&mut self, outgoing: Outgoing, commit: Commit) -> Fallible<()> {
        let contents = outgoing.contents.as_deref().map(Vec::as_slice);
        let size = contents.map_or(0, <[u8]>::len) as u64;
        if let Err(fault) = (self.require_store(size)).and_then(|()| Ok(self.require_time()?)) {
            (self.loader).warn(&format!("{}: nothing was sent", outgoing.path));
            return Err(fault);
        }
        self.growth.add(size);
        // Random, so that no two stores or forks make the same.
        let key = hex::encode(fresh_bytes(KEY_BYTES)?);
        self.journal.note_intent(&Intent {
            pid: self.current.pid,
            action: outgoing.action,
            path: &outgoing.path,
            key: &key,
            contents,
        })?;
        self.vfs.flush()?;
        commit(self.journal)?;
        let Err(rejection) = (outgoing.send)(&key) else {
            self.current.dealings.sent.insert(outgoing.path);
            return Ok(self.journal.note_outcome(Outcome::Done, None)?);
        };
        let outcome = match rejection.is_doubtful {
            true => Outcome::Unknown,
            false => Outcome::Refused,
        };
        let message = printable(&rejection.message);
        self.journal.note_outcome(outcome, Some(&message))?;
        // A run that is stopping writes nothing more.
        if rejection.errno == Errno::Interrupted {
            self.loader.warn(&message);
        }
        Err(self.reject(&rejection))
    }

    fn reject(&mut self, rejection: &Rejection) -> Fault {
        self.tell(&rejection.message);
        rejection.errno.into()
    }

    /// A message may begin with a path of the store, which the guest knows from its own root.
    fn tell(&mut self, message: &str) {
        let message = self.vfs.inside(message);
        let root = if message.starts_with(':') { "/" } else { "" };
        let line = format!("{root}{}\n", printable(message));
        self.current.dealings.messages.push_back(line);
    }
}

/// The file, if a served mount has it and it is open for writing.
fn served_file(shared: &Shared) -> Option<Node> {
    let open = shared.borrow();
    match &open.object {
        Object::File(file) if open.may_send => Some(file.node),
        _ => None,
    }
}

/// An application's words, bounded and unable to steer a terminal.
fn printable(message: &str) -> String {
    let is_plain = |letter: char| !letter.is_control() || matches!(letter, '\n' | '\t');
    let mut text = String::new();
    for letter in message.trim_end().chars().filter(|&letter| letter != '\r') {
        if text.len() >= MAX_MESSAGE {
            return text + "...";
        }
        text.push(if is_plain(letter) { letter } else { '\u{fffd}' });
    }
    text
}
