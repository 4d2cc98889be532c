//! `tool_calls`: one row for each call, ours and the application's.

use std::ops::{Range, RangeInclusive};

use rusqlite::{Connection, ToSql};

use super::Db;
use super::db::failure;
pub(crate) use super::upkeep::Row;
use super::upkeep::Unpacker;
use crate::error::{Error, Result};

pub(super) const COLUMNS: &str =
    "name, parameters, result, error, status, started_at, completed_at, duration_ms";
const LAST_ID: u64 = i64::MAX as u64;

impl<'a> Row<'a> {
    /// A finished call: `outcome` is its result or its error.
    pub fn new(
        name: &'a str,
        parameters: Option<&'a str>,
        outcome: Result<Option<&'a str>, &'a str>,
        seconds: RangeInclusive<i64>,
    ) -> Self {
        let (started_at, completed_at) = seconds.into_inner();
        Self {
            name,
            parameters,
            result: outcome.ok().flatten(),
            error: outcome.err(),
            status: if outcome.is_ok() { "success" } else { "error" },
            started_at,
            completed_at: Some(completed_at),
            // AgentFS prescribes this value, however coarse.
            duration_ms: Some(completed_at.saturating_sub(started_at).saturating_mul(1000)),
        }
    }

    fn read(row: &'a rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self {
            name: row.get_ref(1)?.as_str()?,
            parameters: row.get_ref(2)?.as_str_or_null()?,
            result: row.get_ref(3)?.as_str_or_null()?,
            error: row.get_ref(4)?.as_str_or_null()?,
            status: row.get_ref(5)?.as_str()?,
            started_at: whole_number(row, 6)?.unwrap_or_default(),
            completed_at: whole_number(row, 7)?,
            duration_ms: whole_number(row, 8)?,
        })
    }

    /// In the order of [`COLUMNS`].
    pub(super) fn values(&self) -> [&dyn ToSql; 8] {
        [
            &self.name,
            &self.parameters,
            &self.result,
            &self.error,
            &self.status,
            &self.started_at,
            &self.completed_at,
            &self.duration_ms,
        ]
    }
}

/// Adds to the text of many rows, and returns where.
pub(super) fn hold(text: &mut String, part: &str) -> Range<usize> {
    text.push_str(part);
    text.len() - part.len()..text.len()
}

/// The SDKs store whatever number an application gives them as a time.
fn whole_number(row: &rusqlite::Row, column: usize) -> rusqlite::Result<Option<i64>> {
    match row.get_ref(column)? {
        rusqlite::types::ValueRef::Real(number) => Ok(Some(number as i64)),
        other => Ok(other.as_i64_or_null()?),
    }
}

impl Db {
    /// Adds one row, and returns its id.
    pub fn add_call(&self, row: &Row) -> Result<u64> {
        let sql = format!("INSERT INTO tool_calls ({COLUMNS}) VALUES (?,?,?,?,?,?,?,?)");
        self.execute(&sql, row.values())?;
        self.last_call()
    }

    pub(super) fn add_call_as(&self, id: u64, row: &Row) -> Result<()> {
        let sql = format!("INSERT INTO tool_calls ({COLUMNS}, id) VALUES (?,?,?,?,?,?,?,?,?)");
        let values = row.values().into_iter().chain([&id as &dyn ToSql]);
        self.execute(&sql, rusqlite::params_from_iter(values))
            .map(drop)
    }

    /// Visits the rows with these ids, archived or not, in order, until `visit` returns a value.
    pub fn scan_calls<T>(
        &self,
        ids: RangeInclusive<u64>,
        visit: impl FnMut(u64, &Row) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        scan_merged(self.ready()?, &mut Unpacker::default(), ids, visit)
    }

    /// The same for the rows that are not archived.
    pub(super) fn scan_table<T>(
        &self,
        ids: RangeInclusive<u64>,
        visit: impl FnMut(u64, &Row) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        scan_table(self.ready()?, ids, visit)
    }

    /// Visits the rows that are not part of the tape, in order.
    pub fn scan_application_calls(&self, mut visit: impl FnMut(u64, &Row)) -> Result<()> {
        // The tape may be millions of rows, so only the gaps between runs are read.
        for gap in self.ids_between_runs()? {
            self.scan_table(gap, |id, row| {
                visit(id, row);
                Ok(None::<()>)
            })?;
        }
        Ok(())
    }

    /// The ranges of ids that belong to no run.
    pub fn ids_between_runs(&self) -> Result<Vec<RangeInclusive<u64>>> {
        let sql =
            "SELECT first_call, last_call FROM tape_runs WHERE last_call NOT NULL ORDER BY id";
        let runs = self.rows(sql, [], |row| <(u64, u64)>::try_from(row))?;
        let (mut gaps, mut next) = (Vec::new(), 0);
        for (first, last) in runs.into_iter().chain([(LAST_ID + 1, LAST_ID)]) {
            if next < first {
                gaps.push(next..=first - 1);
            }
            next = last + 1;
        }
        Ok(gaps)
    }

    pub(super) fn last_call(&self) -> Result<u64> {
        let sql = "SELECT coalesce(max(id), 0) FROM tool_calls";
        Ok(self.value(sql, [])?.unwrap_or_default())
    }
}

pub(super) fn scan_merged<T>(
    connection: &Connection,
    archived: &mut Unpacker,
    ids: RangeInclusive<u64>,
    mut visit: impl FnMut(u64, &Row) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let ids = *ids.start()..=LAST_ID.min(*ids.end());
    archived.seek(connection, ids.clone())?;
    // Takes the table's next row, or None at its end.
    let mut merge = |plain: Option<(u64, &Row)>| {
        let is_earlier = |id| plain.is_none_or(|(plain, _)| id <= plain);
        while let Some((id, row)) = archived.peek().filter(|&(id, _)| is_earlier(id)) {
            if let Some(found) = visit(id, &row)? {
                return Ok(Some(found));
            }
            archived.advance(connection)?;
        }
        plain.map_or(Ok(None), |(id, row)| visit(id, row))
    };
    match scan_table(connection, ids, |id, row| merge(Some((id, row))))? {
        None => merge(None),
        found => Ok(found),
    }
}

fn scan_table<T>(
    connection: &Connection,
    ids: RangeInclusive<u64>,
    mut visit: impl FnMut(u64, &Row) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let sql = format!("SELECT id, {COLUMNS} FROM tool_calls WHERE id BETWEEN ? AND ? ORDER BY id");
    let mut statement = connection.prepare_cached(&sql).map_err(failure)?;
    let mut rows = statement.query([ids.start(), ids.end()]).map_err(failure)?;
    let mut before = None;
    while let Some(row) = rows.next().map_err(failure)? {
        let id = row.get(0).map_err(failure)?;
        // A damaged b-tree can lead to one page again and again.
        if before.replace(id) >= Some(id) {
            return Err(Error::damaged("the rows of tool_calls are out of order"));
        }
        if let Some(found) = visit(id, &Row::read(row).map_err(failure)?)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}
