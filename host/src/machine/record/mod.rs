//! The scheduler of a recorded run: processes take turns on one thread, and each call goes on the
//! tape at the moment that it completes.

mod served;

use std::thread;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::Guests;
use crate::error::Result;
use crate::kernel::{
    Answer, Blocked, Call, Ending, FIRST_PID, KILL, Kernel, Limit, Loader, Notes, Pid, Served,
};
use crate::tape::Recorder;
use crate::vfs::Errno;
use crate::wasi::Step;

/// Fuel alone would let a process that does little but call keep its turn for long. With few, what
/// one has read is still in the processor's cache for the next.
const CALLS_PER_TURN: usize = 256;
/// How long the run waits, after its first process, for others that no longer hold its output.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Scheduler<'a, 'db> {
    kernel: Kernel<'a>,
    guests: Guests<'a>,
    recorder: &'a mut Recorder<'db>,
    has_served_mounts: bool,
    /// Steps that could not complete yet, and when each was taken.
    waiting: HashMap<Pid, (Step, Instant)>,
    /// How the first process ended.
    first_ended: Option<Ending>,
    /// When the remaining processes get ended, once nobody would be waiting for them any more.
    last_chance: Option<Instant>,
    /// What ends the whole run.
    stop: Option<Ending>,
}

impl<'a, 'db> Scheduler<'a, 'db> {
    pub fn new(kernel: Kernel<'a>, guests: Guests<'a>, recorder: &'a mut Recorder<'db>) -> Self {
        Self {
            has_served_mounts: kernel.has_served_mounts(),
            kernel,
            guests,
            recorder,
            waiting: HashMap::default(),
            first_ended: None,
            last_chance: None,
            stop: None,
        }
    }

    /// Runs every process to its end, and returns the run's ending.
    pub fn run(mut self) -> Result<Ending> {
        let deadline = self.guests.programs.alarm.deadline;
        while self.guests.from(FIRST_PID).is_some() && !self.must_stop(Instant::now()) {
            let blocked = self.round()?;
            let next_progress = blocked.map_or(Some(Instant::now()), |all| all.until);
            if self.last_chance.is_none()
                && self.first_ended.is_some()
                && !self.kernel.holds_output()
            {
                self.last_chance = Some(Instant::now() + GRACE);
            }
            if self.stop.is_none()
                && self
                    .last_chance
                    .is_some_and(|last| next_progress.is_none_or(|next| next > last))
            {
                break;
            }
            match blocked {
                None => {}
                Some(Blocked {
                    until: None,
                    on_host: false,
                }) if self.first_ended.is_some() => break,
                Some(Blocked {
                    until: None,
                    on_host: false,
                }) => self.stop = Some(Ending::Deadlock),
                Some(Blocked { until, .. }) => match until.into_iter().chain(deadline).min() {
                    Some(time) => {
                        thread::park_timeout(time.saturating_duration_since(Instant::now()))
                    }
                    None => thread::park(),
                },
            }
        }
        self.end_the_rest()?;
        self.kernel.shut_down()?;
        Ok(self.stop.or(self.first_ended).unwrap_or(Ending::Deadlock))
    }

    /// Gives each process a turn. If none could do anything, returns what they wait for.
    fn round(&mut self) -> Result<Option<Blocked>> {
        let mut all_blocked = Some(Blocked::default());
        let mut next = FIRST_PID;
        while let Some(pid) = self.guests.from(next).filter(|_| self.stop.is_none()) {
            let blocked = self.turn(pid)?;
            all_blocked = all_blocked.zip(blocked).map(|(all, one)| all.or(one));
            while let Some((pid, signal)) = self.kernel.doomed() {
                self.end(pid, Ending::Signal(signal))?;
            }
            next = pid + 1;
        }
        Ok(all_blocked.filter(|_| self.stop.is_none()))
    }

    /// If the process could do nothing, returns what it waits for.
    fn turn(&mut self, pid: Pid) -> Result<Option<Blocked>> {
        if self.kernel.is_stopped(pid) {
            return Ok(Some(Blocked::default()));
        }
        let mut retry = self.waiting.remove(&pid);
        for completed in 0..CALLS_PER_TURN {
            let is_new = retry.is_none();
            let (step, since) = match retry.take() {
                Some(waiting) => waiting,
                None => match self.guests.step(pid)? {
                    Some(step) => (step, Instant::now()),
                    None => break,
                },
            };
            if let Some(blocked) = self.prepare(pid, &step)? {
                // Its preparation may have closed files or filled a pipe.
                let is_idle = completed == 0 && !is_new;
                self.waiting.insert(pid, (step, since));
                return Ok(Some(blocked).filter(|_| is_idle));
            }
            let call = match step {
                Step::Call(call) => call,
                Step::End(ending) => return self.end(pid, ending).map(|_| None),
                Step::Yield => {
                    self.must_stop(since);
                    break;
                }
            };
            let account = &self.guests.programs.account;
            if self.recorder.rows() >= account.budget().calls {
                account.reach(Limit::Calls);
            }
            if self.must_stop(since) {
                break;
            }
            match self.kernel.serve(pid, &call, since)? {
                Served::Answered(answer, notes) => {
                    let answer = self.conclude(&call, answer)?;
                    self.record(pid, &call, &answer, &notes, since)?;
                    let was_cut_short = matches!(answer, Err(Errno::Interrupted));
                    self.guests.answer(pid, &call, answer, None)?;
                    if (was_cut_short || account.reached().is_some())
                        && self.must_stop(Instant::now())
                    {
                        break;
                    }
                }
                Served::Unrecordable => {
                    self.stop = Some(Ending::Limit(Limit::Store));
                    break;
                }
                Served::Blocked(blocked) => {
                    self.waiting.insert(pid, (Step::Call(call), since));
                    return Ok(Some(blocked).filter(|_| completed == 0));
                }
            }
            if matches!(call, Call::Yield | Call::Kill { .. }) || self.kernel.doomed().is_some() {
                break;
            }
        }
        Ok(None)
    }

    fn record(
        &mut self,
        pid: Pid,
        call: &Call,
        answer: &Answer,
        notes: &Notes,
        since: Instant,
    ) -> Result<()> {
        let bytes = self.recorder.call(pid, call, answer, notes, since)?;
        self.kernel.count_row(bytes, self.recorder.unwritten());
        self.kernel.look_ahead()
    }

    fn must_stop(&mut self, now: Instant) -> bool {
        if self.stop.is_none() {
            let limit = self.guests.limit_reached(now).map(Ending::Limit);
            self.stop = limit.or_else(|| self.guests.programs.alarm.ending(now));
        }
        self.stop.is_some()
    }

    /// Returns whether a file for a provider went unsent with the process.
    fn end(&mut self, pid: Pid, ending: Ending) -> Result<bool> {
        self.guests.remove(pid);
        self.waiting.remove(&pid);
        let apparent = self.kernel.apparent_ending(pid, &ending);
        let notes = self.kernel.end(pid, &apparent)?;
        let bytes = self.recorder.exit(pid, &ending, &notes)?;
        self.kernel.count_row(bytes, self.recorder.unwritten());
        match ending {
            Ending::Limit(_) => self.stop = Some(ending),
            _ if pid == FIRST_PID => self.first_ended = Some(apparent),
            Ending::Trap(message) => self.warn(&format!("process {pid} trapped: {message}")),
            Ending::StackOverflow => self.warn(&format!("process {pid} overflowed its stack")),
            _ => {}
        }
        Ok(self.kernel.warn_of_unsent())
    }

    fn end_the_rest(&mut self) -> Result<()> {
        let mut count = 0;
        while let Some(pid) = self.guests.from(FIRST_PID) {
            let loses_file = self.end(pid, self.stop.clone().unwrap_or(Ending::Signal(KILL)))?;
            if loses_file && self.first_ended == Some(Ending::Exit(0)) {
                self.first_ended = Some(Ending::Exit(1));
            }
            count += 1;
        }
        if count > 0 && self.stop.is_none() {
            self.warn(&format!(
                "no process outlives its run: ended {count} in the background"
            ));
        }
        Ok(())
    }

    fn warn(&self, message: &str) {
        self.guests.programs.warn(message);
    }
}
