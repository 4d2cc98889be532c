//! What a replay found, and how a difference is shown.

use std::fmt;

use crate::store::Row;
use crate::tape::Mismatch;

/// How much of what was written is shown, and how much of that may come before the first change.
const EXCERPT: usize = 100;
const LEAD: usize = 40;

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

impl Difference {
    pub(super) fn new(run: u64, call: u64, recorded: String, mismatch: Mismatch) -> Self {
        let (old, new) = (mismatch.recorded_bytes, mismatch.written_bytes);
        let from = (old.as_ref().zip(new.as_ref())).map_or(0, |(old, new)| excerpt_start(old, new));
        let excerpt = |bytes: Option<Vec<u8>>| {
            let Some(bytes) = bytes else {
                return String::new();
            };
            let shown = &bytes[from..bytes.len().min(from + EXCERPT)];
            let more = if from + shown.len() < bytes.len() {
                "..."
            } else {
                ""
            };
            let place = match from {
                0 => String::new(),
                _ => format!(" from byte {from}"),
            };
            format!(", writing \"{}\"{more}{place}", shown.escape_ascii())
        };
        Self {
            run,
            call,
            recorded: recorded + &excerpt(old),
            happened: mismatch.happened + &excerpt(new),
        }
    }
}

/// The start of the first line that differs, if that is near enough to where it does.
fn excerpt_start(old: &[u8], new: &[u8]) -> usize {
    let same = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let line = memchr::memrchr(b'\n', &old[..same]).map_or(0, |end| end + 1);
    line.max(same.saturating_sub(LEAD))
}

pub(super) fn describe(row: &Row) -> String {
    let outcome = row.error.or(row.result).unwrap_or_default();
    let parameters = row.parameters.unwrap_or_default();
    format!("{} {parameters} = {outcome}", row.name)
}
