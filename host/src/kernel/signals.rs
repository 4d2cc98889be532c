//! Signals, with Linux's numbers. A caught one waits until the process asks for it.

use std::collections::VecDeque;

use super::{Disposition, Kernel, Pid};
use crate::vfs::{Errno, Fallible, require};

pub(super) const INTERRUPT: u8 = 2;
pub(super) const ABORT: u8 = 6;
pub(crate) const KILL: u8 = 9;
pub(super) const PIPE: u8 = 13;
pub(super) const CHILD: u8 = 17;
const CONTINUE: u8 = 18;
const STOP: u8 = 19;
/// `SIGTSTP`, `SIGTTIN` and `SIGTTOU` follow `SIGSTOP`.
const LAST_THAT_STOPS: u8 = 22;
const URGENT: u8 = 23;
const WINDOW_CHANGE: u8 = 28;
const LAST: u8 = 63;

#[derive(Default)]
pub(super) struct Signals {
    /// Bit N stands for signal N.
    pub ignored: u64,
    caught: u64,
    pending: VecDeque<u8>,
    is_stopped: bool,
}

impl Signals {
    /// What a new program starts with.
    pub fn inherited(&self) -> Self {
        Self {
            ignored: self.ignored,
            ..Self::default()
        }
    }

    pub fn set(&mut self, signal: u8, disposition: Disposition) -> Fallible<()> {
        require(
            (1..=LAST).contains(&signal) && signal != KILL && signal != STOP,
            Errno::Invalid,
        )?;
        let bit = 1 << signal;
        (self.ignored, self.caught) = (self.ignored & !bit, self.caught & !bit);
        match disposition {
            Disposition::Default => {}
            Disposition::Ignore => self.ignored |= bit,
            Disposition::Catch => self.caught |= bit,
        }
        Ok(())
    }

    pub fn take(&mut self) -> Option<u8> {
        self.pending.pop_front()
    }

    /// Returns whether the signal ends the process.
    fn receive(&mut self, signal: u8) -> bool {
        self.is_stopped &= signal != CONTINUE;
        match signal {
            _ if self.ignored & 1 << signal != 0 => {}
            _ if self.caught & 1 << signal != 0 => {
                if !self.pending.contains(&signal) {
                    self.pending.push_back(signal);
                }
            }
            0 | CHILD | CONTINUE | URGENT | WINDOW_CHANGE => {}
            STOP..=LAST_THAT_STOPS => self.is_stopped = true,
            _ => return true,
        }
        false
    }
}

impl Kernel<'_> {
    pub(super) fn kill(&mut self, target: Pid, signal: u8, descendants: bool) -> Fallible<()> {
        require(signal <= LAST, Errno::Invalid)?;
        self.process(target).ok_or(Errno::NoProcess)?;
        let mut targets = vec![target];
        let mut visited = 0;
        while let Some(&parent) = targets.get(visited).filter(|_| descendants) {
            let children = self.processes().filter(|process| process.parent == parent);
            targets.extend(children.map(|process| process.pid));
            visited += 1;
        }
        targets
            .into_iter()
            .for_each(|pid| self.deliver(pid, signal));
        Ok(())
    }

    pub(super) fn deliver(&mut self, pid: Pid, signal: u8) {
        if self
            .process(pid)
            .is_some_and(|process| process.signals.receive(signal))
        {
            self.doomed.push((pid, signal));
        }
    }

    /// A process that a signal has ended, until [`Kernel::end`] clears it away.
    pub fn doomed(&self) -> Option<(Pid, u8)> {
        self.doomed.first().copied()
    }

    pub fn is_stopped(&mut self, pid: Pid) -> bool {
        self.process(pid)
            .is_some_and(|process| process.signals.is_stopped)
    }
}
