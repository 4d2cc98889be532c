//! Replay: the rows say which process goes next, and answer its calls. There is no kernel.

use std::io;
use std::time::{Duration, Instant};

use super::echo::Echo;
use super::verdict::describe;
use super::{Difference, Guests, Programs, Verdict};
use crate::error::{Error, Result};
use crate::event::{Event, Observer};
use crate::kernel::{
    Alarm, Budget, Call, Charge, Ending, FIRST_PID, Holder, Limit, Notes, Pid, Reply, Sink,
};
use crate::runtime::{Program, Runtime};
use crate::store::{Db, Hash, Row, Run, Seal};
use crate::tape::{Cue, Mismatch, Player, Reading, first_tool, started_tool};
use crate::wasi::Step;

const CALLS_BETWEEN_EVENTS: u64 = 1024;

/// Programs to run in place of the recorded ones, by the names of their tools.
pub(crate) type Substitutes = [(String, Program)];

/// A run that can be replayed.
pub(crate) struct Playback<'a> {
    pub runtime: &'a Runtime,
    pub db: &'a Db,
    pub observer: &'a Observer,
    pub run: &'a Run,
    pub seal: &'a Seal,
    pub program: &'a Hash,
    pub budget: Budget,
    /// Rings only for a cancellation.
    pub alarm: Alarm,
}

impl Playback<'_> {
    pub fn verdict(&self, substitutes: &Substitutes, sinks: [Sink; 2]) -> Result<Verdict> {
        let (mut call, mut recorded) = (0, String::from("no row"));
        let total = self.seal.call_count();
        let programs = self.programs();
        let play = || {
            let mut replayer = self.replayer(&programs, substitutes, sinks)?;
            let mismatch = self.rows(|row, reading| {
                if call % CALLS_BETWEEN_EVENTS == 0 {
                    (self.observer)(Event::Replaying {
                        run: self.run.id,
                        calls: call,
                        total,
                    });
                }
                call += 1;
                let outcome = replayer.take(row, reading);
                if !matches!(outcome, Ok(None)) || call > total {
                    recorded = describe(row);
                }
                outcome
            })?;
            replayer.echo.flush()?;
            match mismatch {
                Some(mismatch) => Ok(Some(mismatch)),
                None => Ok(replayer.player.finish(self.seal)?.map(Mismatch::new)),
            }
        };
        let mut mismatch = match play() {
            Ok(None) => return Ok(Verdict::Identical { calls: total }),
            Ok(Some(mismatch)) => mismatch,
            Err(damage @ Error::Damaged { .. }) => Mismatch::new(damage.to_string()),
            Err(Error::NotRunnable { .. }) if self.alarm.has_rung() => {
                return Err(Error::Cancelled);
            }
            Err(error) => return Err(error),
        };
        if !substitutes.is_empty()
            && mismatch.recorded_bytes.is_none()
            && recorded.starts_with("sys.write ")
        {
            // The difference stands even if the old build cannot add to it.
            mismatch.recorded_bytes = self.bytes_written_at(call).ok().flatten();
        }
        let difference = Difference::new(self.run.id, call.max(1), recorded, mismatch);
        Ok(Verdict::Different(difference))
    }

    /// The tape has only a digest of what went to a file or a pipe, so the recorded programs are
    /// replayed up to that call.
    fn bytes_written_at(&self, call: u64) -> Result<Option<Vec<u8>>> {
        let programs = self.programs();
        let sinks: [Sink; 2] = [Box::new(io::sink()), Box::new(io::sink())];
        let mut replayer = self.replayer(&programs, &[], sinks)?;
        let mut left = call;
        let found = self.rows(|row, reading| {
            left -= 1;
            if left > 0 {
                return Ok(replayer.take(row, reading)?.map(|_| None));
            }
            if let Cue::Expect(pid, _) = replayer.player.cue(row, reading)?
                && let Some(Step::Call(Call::Write { bytes, .. })) = replayer.advance(pid)?
            {
                return Ok(Some(Some(bytes)));
            }
            Ok(Some(None))
        });
        found.map(Option::flatten)
    }

    fn rows<T>(&self, visit: impl FnMut(&Row, Reading) -> Result<Option<T>>) -> Result<Option<T>> {
        (self.db).stream_calls(self.seal.calls.clone(), Reading::of, visit)
    }

    fn programs(&self) -> Programs<'_> {
        Programs::new(
            self.runtime,
            self.db,
            self.observer,
            self.budget,
            self.alarm.clone(),
        )
    }

    fn replayer<'a>(
        &'a self,
        programs: &'a Programs<'a>,
        substitutes: &'a Substitutes,
        sinks: [Sink; 2],
    ) -> Result<Replayer<'a>> {
        let started = Instant::now();
        let first = match substitute(substitutes, &first_tool(self.run)) {
            Some(program) => program,
            None => programs.with_id(self.db.payload_with_hash(self.program)?)?,
        };
        Ok(Replayer {
            run: self.run.id,
            guests: Guests::new(programs, first),
            player: Player::new(self.db, self.run, self.seal)?,
            substitutes,
            echo: Echo::new(sinks),
            pipes: programs.account.charge(Holder::Host, 0),
            started,
            echoing: Duration::ZERO,
        })
    }
}

fn substitute(substitutes: &Substitutes, tool: &str) -> Option<Program> {
    let found = substitutes.iter().find(|(name, _)| name == tool);
    found.map(|(_, program)| program.clone())
}

struct Replayer<'a> {
    run: u64,
    guests: Guests<'a>,
    player: Player<'a>,
    substitutes: &'a Substitutes,
    echo: Echo,
    /// For the bytes that were written to pipes and not yet read.
    pipes: Charge,
    started: Instant,
    /// Neither a slow reader of the output nor compiling counts towards the time limit.
    echoing: Duration,
}

impl Replayer<'_> {
    fn take(&mut self, row: &Row, reading: Reading) -> Result<Option<Mismatch>> {
        let (pid, notes) = match self.player.cue(row, reading)? {
            Cue::Expect(pid, notes) => (pid, notes),
            // A new build that no longer overflows its stack must not pass for the same.
            Cue::Overflow(pid, notes) if !self.substitutes.is_empty() => (pid, notes),
            Cue::Overflow(pid, _) | Cue::Drop(pid, _) => {
                return Ok((!self.guests.remove(pid)).then(|| no_process(pid)));
            }
            Cue::End => {
                let left = self.guests.from(FIRST_PID);
                return Ok(left.map(|pid| Mismatch::new(format!("process {pid} has not ended"))));
            }
        };
        let mut mismatch = self.expect(row, pid, &notes)?;
        if let Some(mismatch) = &mut mismatch
            && mismatch.recorded_bytes.is_none()
        {
            mismatch.recorded_bytes = self.player.recorded_output(row, &notes)?;
        }
        Ok(mismatch)
    }

    fn expect(&mut self, row: &Row, pid: Pid, notes: &Notes) -> Result<Option<Mismatch>> {
        let step = match &notes.message {
            Some(text) => Some(Step::Call(Call::message(text))),
            None => self.advance(pid)?,
        };
        let call = match step {
            Some(Step::Call(call)) => call,
            Some(Step::End(Ending::Limit(limit))) => return self.stopped(limit).map(Some),
            Some(Step::End(ending)) => {
                self.guests.remove(pid);
                return Ok(self.player.exit(row, pid, &ending, notes));
            }
            Some(Step::Yield) | None => return Ok(Some(no_process(pid))),
        };
        let answer = match self.player.answer(row, pid, &call, notes)? {
            Ok(answer) => answer,
            Err(mismatch) => return Ok(Some(mismatch)),
        };
        self.pipes.set(self.player.queued_bytes());
        if let (Call::Write { bytes, .. }, Ok(Reply::Written(count)), Some(stream)) =
            (&call, &answer, notes.stream)
        {
            let started = Instant::now();
            self.echo
                .write(stream, bytes.get(..*count).unwrap_or(bytes))?;
            self.echoing += started.elapsed();
        }
        let program = match answer {
            Ok(Reply::Started(_)) if !self.substitutes.is_empty() => {
                started_tool(row).and_then(|tool| substitute(self.substitutes, &tool))
            }
            _ => None,
        };
        if notes.message.is_none() {
            self.guests.answer(pid, &call, answer, program)?;
        }
        Ok(None)
    }

    /// Runs a process until it calls or ends, or the replay reaches a limit of its own.
    fn advance(&mut self, pid: Pid) -> Result<Option<Step>> {
        let programs = self.guests.programs;
        loop {
            let now = Instant::now();
            if programs.alarm.ending(now).is_some() {
                return Err(Error::Cancelled);
            }
            let spent = (now - self.started).saturating_sub(self.echoing + programs.compile_time());
            let late = (spent >= programs.account.budget().time).then_some(Limit::Time);
            if let Some(limit) = self.guests.limit_reached(now).or(late) {
                return Ok(Some(Step::End(Ending::Limit(limit))));
            }
            match self.guests.step(pid)? {
                Some(Step::Yield) => {}
                step => return Ok(step),
            }
        }
    }

    /// A new build that hangs or swells has left the tape. The recorded one may only need more room.
    fn stopped(&self, limit: Limit) -> Result<Mismatch> {
        let budget = self.guests.programs.account.budget();
        let reason = format!("the replay {}", budget.explain(limit));
        match self.substitutes {
            [] => Err(Error::NotReplayable {
                run: self.run,
                reason,
            }),
            _ => Ok(Mismatch::new(reason)),
        }
    }
}

fn no_process(pid: Pid) -> Mismatch {
    Mismatch::new(format!("there is no process {pid}"))
}
