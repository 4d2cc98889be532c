//! When runs are archived without being asked, and the figures that make that cheap to know.

use std::time::{Duration, SystemTime};

use rusqlite::params;

use crate::error::Result;
use crate::store::{Db, Selection};

// Keys of `tape_config`.
const AGE: &str = "archive_age_ms";
const SIZE: &str = "archive_size";
/// With an age: every finished run before this one is archived.
const BACKLOG_START: &str = "backlog_start";
/// With a size: the bytes of text in the rows of the runs that are not archived.
const BACKLOG_SIZE: &str = "backlog_size";

/// When a store archives runs by itself. The default is never.
///
/// It is looked at after each run. The space is not given back, but later runs use it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArchivePolicy {
    /// Runs that started longer ago are archived, together, once one is a tenth older still.
    pub age: Option<Duration>,
    /// All runs are archived once the rows of those that are not have more bytes of text.
    pub size: Option<u64>,
}

impl Db {
    pub fn archive_policy(&self) -> Result<ArchivePolicy> {
        Ok(ArchivePolicy {
            age: self.setting(AGE)?.map(Duration::from_millis),
            size: self.setting(SIZE)?,
        })
    }

    pub fn set_archive_policy(&self, policy: ArchivePolicy) -> Result<()> {
        let milliseconds = |age: Duration| age.as_millis().try_into().unwrap_or(u64::MAX);
        self.set(AGE, policy.age.map(milliseconds))?;
        self.set(SIZE, policy.size)?;
        self.measure_backlog()
    }

    /// The runs that the policy wants archived now, if any.
    pub fn due_for_archive(&self) -> Result<Option<Selection>> {
        let ArchivePolicy { age, size } = self.archive_policy()?;
        if size.is_some() && self.setting(BACKLOG_SIZE)? > size {
            return Ok(Some(Selection::default()));
        }
        let Some(age) = age else { return Ok(None) };
        let start = self.setting(BACKLOG_START)?.unwrap_or_default();
        let sql = "SELECT started_ms FROM tape_runs
                   WHERE id >= ? AND chain NOT NULL AND NOT archived ORDER BY id LIMIT 1";
        let Some(oldest) = self.value(sql, [start])?.map(Duration::from_millis) else {
            return Ok(None);
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // Without the slack, each run of a steady agent would rewrite a block to add one old run.
        let is_due = now.saturating_sub(oldest) > age + age / 10;
        let until = SystemTime::UNIX_EPOCH + now.saturating_sub(age);
        Ok(is_due.then(|| Selection::default().ids(start..).until(until)))
    }

    pub(in crate::store) fn add_to_backlog(&self, bytes: usize) -> Result<()> {
        let sql = "UPDATE tape_config SET value = value + ? WHERE key = ?";
        self.execute(sql, params![bytes, BACKLOG_SIZE]).map(drop)
    }

    pub(super) fn measure_backlog(&self) -> Result<()> {
        let policy = self.archive_policy()?;
        let measure = |is_wanted: bool, sql| match is_wanted {
            true => self.value(sql, []),
            false => Ok(None),
        };
        let start = "SELECT coalesce(min(id), (SELECT max(id) FROM tape_runs), 0) FROM tape_runs
                     WHERE chain NOT NULL AND NOT archived";
        let size = "SELECT coalesce(sum(octet_length(name) + octet_length(parameters)
                                        + octet_length(coalesce(result, error))), 0)
                    FROM tape_runs CROSS JOIN tool_calls
                    WHERE NOT archived AND tool_calls.id BETWEEN first_call AND last_call";
        self.set(BACKLOG_START, measure(policy.age.is_some(), start)?)?;
        self.set(BACKLOG_SIZE, measure(policy.size.is_some(), size)?)
    }

    fn setting(&self, key: &str) -> Result<Option<u64>> {
        let sql = "SELECT CAST(value AS INTEGER) FROM tape_config WHERE key = ?";
        self.value(sql, [key])
    }

    fn set(&self, key: &str, value: Option<u64>) -> Result<()> {
        match value.map(|value| i64::try_from(value).unwrap_or(i64::MAX)) {
            Some(value) => self.execute(
                "REPLACE INTO tape_config VALUES (?, ?)",
                params![key, value],
            ),
            None => self.execute("DELETE FROM tape_config WHERE key = ?", [key]),
        }
        .map(drop)
    }
}
