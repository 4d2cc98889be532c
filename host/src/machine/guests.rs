//! A run's live instances, by process id. A run and its replay start and replace them alike.

use std::collections::BTreeMap;

use super::Programs;
use crate::error::Result;
use crate::kernel::{Answer, Call, FIRST_PID, Pid, Reply, Started};
use crate::store::PayloadId;
use crate::wasi::{Guest, MemoryBudget, Step};

pub(crate) struct Guests<'a> {
    pub(super) programs: &'a Programs<'a>,
    budget: MemoryBudget,
    live: BTreeMap<Pid, Guest>,
}

impl<'a> Guests<'a> {
    pub fn new(programs: &'a Programs<'a>, first: PayloadId, memory: u64) -> Result<Self> {
        let budget = MemoryBudget::new(memory);
        let live = [(
            FIRST_PID,
            Guest::start(programs.code(first)?, budget.clone()),
        )]
        .into();
        Ok(Self {
            programs,
            budget,
            live,
        })
    }

    /// The lowest id of a live process from `pid` on.
    pub(super) fn from(&self, pid: Pid) -> Option<Pid> {
        self.live.range(pid..).next().map(|(&pid, _)| pid)
    }

    /// None if there is no such process.
    pub(super) fn step(&mut self, pid: Pid) -> Result<Option<Step>> {
        self.live.get_mut(&pid).map(Guest::step).transpose()
    }

    /// Answers a call, and starts the process that the answer says was started.
    pub(super) fn answer(&mut self, pid: Pid, call: &Call, answer: Answer) -> Result<()> {
        let Some(caller) = self.live.get(&pid) else {
            return Ok(());
        };
        let started = match (call, &answer) {
            (Call::Fork { .. }, Ok(Reply::Started(child))) => Some((child.pid, caller.fork())),
            (
                Call::Spawn(_) | Call::Exec(_),
                &Ok(Reply::Started(Started {
                    pid,
                    program: Some(program),
                })),
            ) => Some((
                pid,
                Guest::start(self.programs.code(program)?, self.budget.clone()),
            )),
            _ => None,
        };
        caller.answer(answer);
        // After an exec this replaces the caller.
        self.live.extend(started);
        Ok(())
    }

    pub(super) fn remove(&mut self, pid: Pid) -> bool {
        self.live.remove(&pid).is_some()
    }
}
