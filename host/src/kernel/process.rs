//! The process table, and a process's end.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

use super::descriptors::{Object, Table};
use super::effects::Dealings;
use super::pipe::Opening;
use super::signals::{self, Signals};
use super::{
    Account, Attempt, Blocked, Charge, Ended, Ending, Holder, Identity, Kernel, Notes, Pid, Reply,
    Stream, Text, poll,
};
use crate::error::Result;
use crate::vfs::{Errno, Rules, require};

pub(crate) const FIRST_PID: Pid = 1;
const NO_PID: Pid = 0;
const DEFAULT_UMASK: u32 = 0o022;
/// The host's memory for a string or a descriptor, beyond the string's bytes.
const ITEM_BYTES: usize = 48;
/// How many children a process may leave unawaited before the oldest is forgotten.
const MAX_ENDED: usize = 32_768;

/// What a program is given when it starts.
pub(crate) struct Start {
    pub arguments: Vec<Text>,
    pub environment: Vec<Text>,
    /// Absolute, as the guest names it.
    pub directory: String,
    pub rules: Rules,
}

pub(super) struct Process {
    pub pid: Pid,
    /// The nearest ancestor that is still alive.
    pub parent: Pid,
    /// Whether that is not the one that started it, and so does not wait for it.
    is_orphan: bool,
    pub start: Rc<Start>,
    pub descriptors: Table,
    pub opening: Option<Opening>,
    pub umask: u32,
    pub signals: Signals,
    pub dealings: Dealings,
    /// Children that have ended and have not been waited for.
    ended: VecDeque<Ended>,
    charge: Charge,
}

impl Process {
    pub fn first(start: Start, account: &Account) -> Self {
        Self {
            pid: FIRST_PID,
            parent: NO_PID,
            is_orphan: false,
            start: Rc::new(start),
            descriptors: Table::default(),
            opening: None,
            umask: DEFAULT_UMASK,
            signals: Signals::default(),
            dealings: Dealings::default(),
            ended: VecDeque::new(),
            charge: account.charge(Holder::Host, 0),
        }
    }

    pub fn child(&self, pid: Pid, start: Rc<Start>, descriptors: Table) -> Self {
        Self {
            pid,
            parent: self.pid,
            is_orphan: false,
            start,
            descriptors,
            opening: None,
            umask: self.umask,
            signals: self.signals.inherited(),
            dealings: Dealings::default(),
            ended: VecDeque::new(),
            charge: self.charge.account().charge(Holder::Host, 0),
        }
    }

    /// Counts what the process was started with towards the run's memory.
    pub fn recharge(&mut self) {
        let strings = self.start.arguments.iter().chain(&self.start.environment);
        let bytes: usize = strings.map(|text| text.0.len() + ITEM_BYTES).sum();
        self.charge.set(bytes + self.descriptors.len() * ITEM_BYTES);
    }

    pub fn identity(&self) -> Identity {
        Identity {
            pid: self.pid,
            parent: self.parent,
            umask: self.umask,
            descriptors: self.descriptors.given(),
            ignored_signals: self.signals.ignored,
        }
    }

    fn is_alive(&self) -> bool {
        self.pid != NO_PID
    }
}

impl Kernel<'_> {
    pub(super) fn switch_to(&mut self, pid: Pid) {
        if self.current.pid != pid
            && let Some(next) = self.others.remove(&pid)
        {
            let previous = std::mem::replace(&mut self.current, next);
            if previous.is_alive() {
                self.others.insert(previous.pid, previous);
            }
        }
    }

    pub(super) fn processes(&self) -> impl Iterator<Item = &Process> {
        self.others
            .values()
            .chain(Some(&self.current).filter(|process| process.is_alive()))
    }

    pub(super) fn process(&mut self, pid: Pid) -> Option<&mut Process> {
        match pid {
            NO_PID => None,
            _ if pid == self.current.pid => Some(&mut self.current),
            _ => self.others.get_mut(&pid),
        }
    }

    /// Clears a process away and tells its parent.
    pub fn end(&mut self, pid: Pid, ending: &Ending) -> Result<Notes> {
        self.switch_to(pid);
        self.doomed.retain(|&(doomed, _)| doomed != pid);
        self.queries.forget(pid);
        self.spoil_served_files(ending);
        let descriptors = std::mem::take(&mut self.current.descriptors);
        self.release_all(descriptors)?;
        if let Some(opening) = self.current.opening.take() {
            self.release(opening.end)?;
        }
        self.current.pid = NO_PID;
        self.current.charge.set(0);
        let (parent, is_orphan) = (self.current.parent, self.current.is_orphan);
        for child in self
            .others
            .values_mut()
            .filter(|process| process.parent == pid)
        {
            (child.parent, child.is_orphan) = (parent, true);
        }
        if !is_orphan && let Some(process) = self.process(parent) {
            let (status, signal) = (ending.status(), ending.signal());
            if process.ended.len() == MAX_ENDED {
                process.ended.pop_front();
            }
            process.ended.push_back(Ended {
                pid,
                status,
                signal,
            });
            self.deliver(parent, signals::CHILD);
        }
        Ok(std::mem::take(&mut self.notes))
    }

    /// Whether any process could still add to the run's output.
    pub fn holds_output(&self) -> bool {
        let mut files = self
            .processes()
            .flat_map(|process| process.descriptors.files());
        files.any(|open| {
            matches!(
                open.borrow().object,
                Object::Stream(Stream::Stdout | Stream::Stderr)
            )
        })
    }

    pub(super) fn wait(
        &mut self,
        child: Option<Pid>,
        nanoseconds: Option<u64>,
        since: Instant,
    ) -> Attempt {
        let wanted = |pid| child.is_none_or(|child| child == pid);
        let parent = &mut self.current;
        if let Some(index) = parent.ended.iter().position(|ended| wanted(ended.pid))
            && let Some(ended) = parent.ended.remove(index)
        {
            return Ok(Ok(Reply::Ended(ended)));
        }
        let is_awaited =
            |other: &Process| other.parent == parent.pid && !other.is_orphan && wanted(other.pid);
        require(self.others.values().any(is_awaited), Errno::NoChild)?;
        if let Some(signal) = parent.signals.take() {
            return Ok(Ok(Reply::Signal(signal)));
        }
        Ok(match nanoseconds {
            Some(nanoseconds) => poll::after(since, nanoseconds).map(|()| Reply::Done),
            None => Err(Blocked::default()),
        })
    }
}
