//! The scheduler's part in served mounts: the commit before a change, and the words of a refusal.

use std::time::Instant;

use super::Scheduler;
use crate::error::Result;
use crate::kernel::{Answer, Blocked, Call, Ending, Limit, Pid, Served};
use crate::store::Journal;
use crate::wasi::Step;

impl Scheduler<'_, '_> {
    /// Sends the changes that a call has asked for, and gives the call's final answer.
    pub(super) fn conclude(&mut self, call: &Call, answer: Answer) -> Result<Answer> {
        if !self.has_served_mounts {
            return Ok(answer);
        }
        let commit = &mut |journal: Journal| self.recorder.commit_so_far(journal);
        self.kernel.conclude(call, answer, commit)
    }

    /// Does what must come before a process's next step. If that must wait, returns for what.
    pub(super) fn prepare(&mut self, pid: Pid, step: &Step) -> Result<Option<Blocked>> {
        match step {
            _ if !self.has_served_mounts => Ok(None),
            Step::Call(Call::TakeRefusal) => Ok(None),
            Step::Call(_) => self.write_messages(pid),
            Step::End(Ending::Exit(_)) if !self.must_stop(Instant::now()) => {
                let commit = &mut |journal: Journal| self.recorder.commit_so_far(journal);
                self.kernel.close_served_files(pid, commit)?;
                // Sending may have met a limit.
                self.must_stop(Instant::now());
                self.write_messages(pid)
            }
            _ => Ok(None),
        }
    }

    /// Writes refusals to a process's standard error, each as a call made in its name.
    fn write_messages(&mut self, pid: Pid) -> Result<Option<Blocked>> {
        while let Some(message) = self.kernel.messages(pid).pop_front() {
            let (call, since) = (Call::message(&message), Instant::now());
            if self.must_stop(since) {
                break;
            }
            match self.kernel.serve(pid, &call, since)? {
                Served::Answered(answer, mut notes) => {
                    if answer.is_err() {
                        self.warn(message.trim_end());
                    }
                    notes.message = Some(message);
                    self.record(pid, &call, &answer, &notes, since)?;
                }
                Served::Unrecordable => self.stop = Some(Ending::Limit(Limit::Store)),
                Served::Blocked(blocked) => {
                    self.kernel.messages(pid).push_front(message);
                    return Ok(Some(blocked));
                }
            }
        }
        Ok(None)
    }
}
