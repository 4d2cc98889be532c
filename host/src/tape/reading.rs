//! A row's JSON as values. This needs nothing but the row, so another thread can do it ahead.

use serde::Deserialize;

use super::results::{DONE, Received};
use super::{EXIT_ROW, RUN_ROW};
use crate::kernel::{Answer, Notes, Pid, Reply, Stream};
use crate::store::Row;
use crate::vfs::Errno;

/// Each part is None if the row is not one that tapebox writes.
pub(crate) struct Reading {
    pub(super) cue: Option<Cue>,
    pub(super) outcome: Option<Outcome>,
}

/// What a row asks of the replay.
pub(crate) enum Cue {
    /// The process runs until it calls or ends, and that must be what the row says.
    Expect(Pid, Notes),
    /// Something outside the process ended it, at no particular point.
    Drop(Pid, Notes),
    /// Its stack overflowed, which another engine may find at another point.
    Overflow(Pid, Notes),
    End,
}

pub(super) enum Outcome {
    Whole(Answer),
    /// Bytes that are elsewhere.
    Received(Received),
}

impl Reading {
    pub fn of(row: &Row) -> Self {
        Self {
            cue: cue(row),
            outcome: outcome(row),
        }
    }
}

fn cue(row: &Row) -> Option<Cue> {
    #[derive(Deserialize)]
    struct Known<'a> {
        pid: Pid,
        cause: Option<&'a str>,
        path: Option<String>,
        to: Option<String>,
        interpreter: Option<String>,
        stream: Option<Stream>,
        pipe: Option<u64>,
        #[serde(default)]
        dropped: Vec<u64>,
        message: Option<String>,
    }
    if row.name == RUN_ROW {
        return Some(Cue::End);
    }
    let known: Known = parse(row.parameters)?;
    let notes = Notes {
        path: known.path,
        to: known.to,
        interpreter: known.interpreter,
        stream: known.stream,
        pipe: known.pipe,
        dropped: known.dropped,
        message: known.message,
    };
    Some(match known.cause {
        None | Some("exit" | "trap") => Cue::Expect(known.pid, notes),
        Some("stack_overflow") => Cue::Overflow(known.pid, notes),
        Some(_) => Cue::Drop(known.pid, notes),
    })
}

fn outcome(row: &Row) -> Option<Outcome> {
    let answer = match (row.error, row.result) {
        (Some(name), _) => Err(Errno::named(name)?),
        _ if row.name == EXIT_ROW => Ok(Reply::Done),
        (_, Some(DONE)) => Ok(Reply::Done),
        (_, Some(result)) if Received::is_in(result) => {
            return parse(row.result).map(Outcome::Received);
        }
        (_, result) => Ok(parse(result)?),
    };
    Some(Outcome::Whole(answer))
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: Option<&'a str>) -> Option<T> {
    serde_json::from_str(json?).ok()
}
