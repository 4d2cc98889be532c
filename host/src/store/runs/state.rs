//! Where a run stands, and the word for that in `tape_runs`.

use std::fmt;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};

/// Where a run stands, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It has not ended yet.
    Running,
    /// It ended with an exit code of its own.
    Exited,
    /// The guest trapped or overflowed its stack.
    Trapped,
    /// It reached its time limit.
    TimedOut,
    /// It reached another limit, deadlocked or was cancelled.
    Stopped,
    /// The host died or failed first. None of the run's changes or calls were kept, except those
    /// before its last write to a [`Provider`](crate::Provider).
    Interrupted,
}

impl State {
    /// The exit code in the seal of a run that has not ended. Its column is NULL.
    pub(crate) const NO_EXIT_CODE: u8 = 125;

    /// The state that a run's digest covers, which does not change when the run is found dead.
    pub(crate) fn as_sealed(self) -> Self {
        match self {
            Self::Running => Self::Interrupted,
            other => other,
        }
    }

    pub(crate) fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Interrupted)
    }

    /// The name that the state has in the store and in `tapebox log`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Exited => "exited",
            Self::Trapped => "trapped",
            Self::TimedOut => "timed_out",
            Self::Stopped => "stopped",
            Self::Interrupted => "interrupted",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

pub(super) struct StoredState(pub State);

impl FromSql for StoredState {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        use State::{Exited, Interrupted, Running, Stopped, TimedOut, Trapped};
        let name = value.as_str()?;
        [Running, Exited, Trapped, TimedOut, Stopped, Interrupted]
            .into_iter()
            .find(|state| state.as_str() == name)
            .map(Self)
            .ok_or(FromSqlError::InvalidType)
    }
}
