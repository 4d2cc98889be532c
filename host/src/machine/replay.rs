//! Replay: the rows say which process goes next, and answer its calls. There is no kernel.

use std::fmt;
use std::io::{BufWriter, ErrorKind, Write};
use std::time::{Duration, Instant};

use super::limits::Budget;
use super::{Guests, Limits, Programs};
use crate::error::{Error, OnHost, Result};
use crate::event::Event;
use crate::kernel::{Call, Ending, FIRST_PID, Notes, Pid, Sink, Stream};
use crate::store::{Db, Hash, Row, Run, Seal};
use crate::tape::{Cue, Mismatch, Player};
use crate::wasi::Step;

const CALLS_BETWEEN_EVENTS: u64 = 1024;

/// The outcome of a replay.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub enum Verdict {
    /// Every call equalled its row, and the rows are those that were recorded.
    #[non_exhaustive]
    Identical {
        /// How many calls there were.
        calls: u64,
    },
    /// The replay left the tape.
    Different(Difference),
}

/// The first place at which a replay left the tape.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// The run's id.
    pub run: u64,
    /// The call's number within the run, from 1.
    pub call: u64,
    /// The row that the tape has there.
    pub recorded: String,
    /// What the replay did instead.
    pub happened: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            run,
            call,
            recorded,
            happened,
        } = self;
        write!(
            f,
            "run {run} differs at call {call}\n  recorded: {recorded}\n  happened: {happened}"
        )
    }
}

pub(crate) fn replay(
    db: &Db,
    programs: &Programs,
    (run, seal, program): (&Run, &Seal, &Hash),
    limits: &Limits,
    sinks: [Sink; 2],
) -> Result<Verdict> {
    let (mut call, mut recorded) = (0, String::from("no row"));
    let total = seal.call_count();
    let play = || {
        let budget = limits.for_replay(Duration::from_millis(seal.duration_ms));
        let mut replayer = Replayer {
            run: run.id,
            guests: Guests::new(programs, db.payload_with_hash(program)?, budget.memory)?,
            player: Player::new(db, run, seal)?,
            echo: Echo {
                sinks: sinks.map(BufWriter::new),
                last: 0,
            },
            computed: Duration::ZERO,
            budget,
        };
        let mismatch = db.scan_calls(seal.calls.clone(), |_, row| {
            if call % CALLS_BETWEEN_EVENTS == 0 {
                (programs.observer)(Event::Replaying {
                    run: run.id,
                    calls: call,
                    total,
                });
            }
            call += 1;
            let outcome = replayer.take(row);
            if !matches!(outcome, Ok(None)) || call > total {
                recorded = describe(row);
            }
            outcome
        })?;
        replayer.echo.flush()?;
        match mismatch {
            Some(mismatch) => Ok(Some(mismatch)),
            None => Ok(replayer.player.finish(seal)?.map(Mismatch::new)),
        }
    };
    let mismatch = match play() {
        Ok(None) => return Ok(Verdict::Identical { calls: total }),
        Ok(Some(mismatch)) => mismatch,
        Err(damage @ Error::Damaged { .. }) => Mismatch::new(damage.to_string()),
        Err(error) => return Err(error),
    };
    Ok(Verdict::Different(Difference {
        run: run.id,
        call: call.max(1),
        recorded: recorded + &mismatch.recorded_detail,
        happened: mismatch.happened,
    }))
}

fn describe(row: &Row) -> String {
    let outcome = row.error.or(row.result).unwrap_or_default();
    format!(
        "{} {} = {outcome}",
        row.name,
        row.parameters.unwrap_or_default()
    )
}

struct Replayer<'a> {
    run: u64,
    guests: Guests<'a>,
    player: Player<'a>,
    echo: Echo,
    budget: Budget,
    /// Time in guests' own code. Compiling and a slow reader of the output do not count.
    computed: Duration,
}

impl Replayer<'_> {
    fn take(&mut self, row: &Row) -> Result<Option<Mismatch>> {
        Ok(match self.player.cue(row)? {
            Cue::Expect(pid, notes) => self.expect(row, pid, &notes)?,
            Cue::Drop(pid) => (!self.guests.remove(pid)).then(|| no_process(pid)),
            Cue::End => (self.guests.from(FIRST_PID))
                .map(|pid| Mismatch::new(format!("process {pid} has not ended"))),
        })
    }

    fn expect(&mut self, row: &Row, pid: Pid, notes: &Notes) -> Result<Option<Mismatch>> {
        let call = loop {
            if self.computed >= self.budget.time {
                return Err(self.stopped(self.budget.out_of_time()));
            }
            let started = Instant::now();
            let step = self.guests.step(pid)?;
            self.computed += started.elapsed();
            match step {
                None => return Ok(Some(no_process(pid))),
                Some(Step::Yield) => {}
                Some(Step::Call(call)) => break call,
                Some(Step::End(Ending::MemoryLimit)) => {
                    return Err(self.stopped(self.budget.out_of_memory()));
                }
                Some(Step::End(ending)) => {
                    self.guests.remove(pid);
                    return Ok(self.player.exit(row, pid, &ending, notes));
                }
            }
        };
        let answer = match self.player.answer(row, pid, &call, notes)? {
            Ok(answer) => answer,
            Err(mismatch) => return Ok(Some(mismatch)),
        };
        if let (Call::Write { bytes, .. }, Ok(_), Some(stream)) = (&call, &answer, notes.stream) {
            self.echo.write(stream, bytes)?;
        }
        self.guests.answer(pid, &call, answer).map(|()| None)
    }

    fn stopped(&self, limit: String) -> Error {
        Error::NotReplayable {
            run: self.run,
            reason: format!("the replay {limit}"),
        }
    }
}

fn no_process(pid: Pid) -> Mismatch {
    Mismatch::new(format!("there is no process {pid}"))
}

/// Writes the run's output again, in its order.
struct Echo {
    sinks: [BufWriter<Sink>; 2],
    last: usize,
}

impl Echo {
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<()> {
        let sink = usize::from(stream == Stream::Stderr);
        if sink != self.last {
            self.flush()?;
            self.last = sink;
        }
        unless_reader_left(self.sinks[sink].write_all(bytes))
    }

    fn flush(&mut self) -> Result<()> {
        unless_reader_left(self.sinks[self.last].flush())
    }
}

/// The verdict is still wanted after `| head`.
fn unless_reader_left(written: std::io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.on_host("the replay's output"),
    }
}
