//! Choosing runs by id, session and time.

use std::ops::{Bound, RangeBounds};
use std::time::SystemTime;

use rusqlite::types::Value;

use super::milliseconds;

/// Which runs to act on. The default is all of them, and each method narrows it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Selection {
    first: u64,
    end: Option<u64>,
    sessions: Vec<String>,
    since: Option<SystemTime>,
    until: Option<SystemTime>,
    newest: Option<u64>,
}

impl Selection {
    /// Runs with these ids.
    pub fn ids(mut self, ids: impl RangeBounds<u64>) -> Self {
        let first = match ids.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match ids.end_bound() {
            Bound::Included(&last) => last.checked_add(1),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => None,
        };
        self.first = self.first.max(first);
        self.end = self.end.into_iter().chain(end).min();
        self
    }

    /// Runs with this session label.
    pub fn session(mut self, name: impl Into<String>) -> Self {
        self.sessions.push(name.into());
        self
    }

    /// Runs that started at `time` or later.
    pub fn since(mut self, time: SystemTime) -> Self {
        self.since = self.since.max(Some(time));
        self
    }

    /// Runs that started before `time`.
    pub fn until(mut self, time: SystemTime) -> Self {
        self.until = Some(self.until.map_or(time, |until| until.min(time)));
        self
    }

    /// The newest `count` of the runs that match otherwise.
    pub fn last(mut self, count: u64) -> Self {
        self.newest = Some(self.newest.map_or(count, |newest| newest.min(count)));
        self
    }

    /// The end of a query on `tape_runs` that gives the newest run first, and its values. It has
    /// only the conditions that apply, so that SQLite can choose an index.
    pub(super) fn clauses(&self) -> (String, Vec<Value>) {
        let number = |number: u64| Value::Integer(number.try_into().unwrap_or(i64::MAX));
        let time = |time| number(milliseconds(time));
        let conditions = [
            ("id >= ?", (self.first > 0).then(|| number(self.first))),
            ("id < ?", self.end.map(number)),
            ("started_ms >= ?", self.since.map(time)),
            ("started_ms < ?", self.until.map(time)),
        ];
        let sessions =
            (self.sessions.iter()).map(|name| ("session = ?", Some(name.clone().into())));
        let (mut sql, mut values) = (String::from("WHERE true"), Vec::new());
        for (condition, value) in conditions.into_iter().chain(sessions) {
            if let Some(value) = value {
                sql += &format!(" AND {condition}");
                values.push(value);
            }
        }
        // SQLite would rather read every run than sort the few of a period.
        let is_period = self.since.or(self.until).is_some();
        let is_by_time = is_period && self.sessions.is_empty() && self.end.is_none();
        let order = if is_by_time {
            "started_ms DESC, id"
        } else {
            "id"
        };
        values.push(number(self.newest.unwrap_or(u64::MAX)));
        (format!("{sql} ORDER BY {order} DESC LIMIT ?"), values)
    }
}
