//! A run's live instances, by process id. A run and its replay start and replace them alike.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Programs;
use crate::error::Result;
use crate::kernel::{Answer, Call, Charge, FIRST_PID, Holder, Limit, Pid, Reply};
use crate::runtime::{Program, resident_stack_bytes};
use crate::wasi::{Guest, Step};

/// How often the stacks are measured. Touching new memory is slow enough that they cannot grow far
/// in between.
const SURVEY_INTERVAL: Duration = Duration::from_millis(10);
const SURVEY_INTERVAL_PER_PROCESS: Duration = Duration::from_micros(50);

pub(crate) struct Guests<'a> {
    pub(super) programs: &'a Programs<'a>,
    live: BTreeMap<Pid, Guest>,
    stacks: Charge,
    next_survey: Instant,
}

impl<'a> Guests<'a> {
    pub fn new(programs: &'a Programs<'a>, first: Program) -> Self {
        let mut guests = Self {
            programs,
            live: BTreeMap::new(),
            stacks: programs.account.charge(Holder::Host, 0),
            next_survey: Instant::now() + SURVEY_INTERVAL,
        };
        guests.start(FIRST_PID, first);
        guests
    }

    /// The lowest id of a live process from `pid` on.
    pub(super) fn from(&self, pid: Pid) -> Option<Pid> {
        self.live.range(pid..).next().map(|(&pid, _)| pid)
    }

    /// None if there is no such process.
    pub(super) fn step(&mut self, pid: Pid) -> Result<Option<Step>> {
        self.live.get_mut(&pid).map(Guest::step).transpose()
    }

    /// Answers a call, and starts the process that the answer says was started. That runs
    /// `substitute` if there is one.
    pub(super) fn answer(
        &mut self,
        pid: Pid,
        call: &Call,
        answer: Answer,
        substitute: Option<Program>,
    ) -> Result<()> {
        let Some(caller) = self.live.get(&pid) else {
            return Ok(());
        };
        match (call, &answer) {
            (Call::Fork { .. }, &Ok(Reply::Started(child))) => {
                let copy = caller.fork();
                caller.answer(answer);
                self.insert(child.pid, copy);
            }
            (Call::Spawn(_) | Call::Exec(_), &Ok(Reply::Started(child)))
                if let Some(id) = child.program =>
            {
                caller.answer(answer);
                let program = substitute.map_or_else(|| self.programs.with_id(id), Ok)?;
                // After an exec this replaces the caller.
                self.start(child.pid, program);
            }
            _ => caller.answer(answer),
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, pid: Pid) -> bool {
        self.live.remove(&pid).is_some()
    }

    /// The limit that the run has reached, other than that on time.
    pub(super) fn limit_reached(&mut self, now: Instant) -> Option<Limit> {
        if now >= self.next_survey {
            self.stacks.set(resident_stack_bytes());
            self.next_survey =
                now + SURVEY_INTERVAL + SURVEY_INTERVAL_PER_PROCESS * self.live.len() as u32;
        }
        self.programs.account.reached()
    }

    fn start(&mut self, pid: Pid, program: Program) {
        let account = &self.programs.account;
        self.insert(
            pid,
            Guest::start(program.code, program.instance_bytes, account),
        );
    }

    fn insert(&mut self, pid: Pid, guest: Guest) {
        self.live.insert(pid, guest);
        // The kernel refuses before it comes to this, but a replay has only the tape's word.
        let account = &self.programs.account;
        if self.live.len() as u64 > account.budget().processes {
            account.reach(Limit::Processes);
        }
    }
}
