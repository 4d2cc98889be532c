//! `tool_calls`: one row for each call, ours and the application's.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use rusqlite::params;

use super::Db;
use super::db::failure;
use crate::error::Result;

/// Rows to a statement. SQLite takes them about twice as fast this way.
const BATCH: usize = 64;
const BATCH_BYTES: usize = 1 << 20;
const COLUMNS: &str =
    "name, parameters, result, error, status, started_at, completed_at, duration_ms";
const VALUES_PER_ROW: usize = 8;

static INSERT_ONE: LazyLock<String> = LazyLock::new(|| insert_statement(1));
static INSERT_BATCH: LazyLock<String> = LazyLock::new(|| insert_statement(BATCH));

fn insert_statement(rows: usize) -> String {
    let values = vec!["(?,?,?,?,?,?,?,?)"; rows].join(",");
    // OR FAIL spares SQLite a statement journal, and any failure rolls the whole run back.
    format!("INSERT OR FAIL INTO tool_calls ({COLUMNS}) VALUES {values}")
}

/// A row without its id. Times are seconds since 1970.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row<'a> {
    pub name: &'a str,
    pub parameters: Option<&'a str>,
    pub result: Option<&'a str>,
    pub error: Option<&'a str>,
    pub status: &'a str,
    pub started_at: i64,
    pub completed_at: Option<i64>,
    pub duration_ms: Option<i64>,
}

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

    fn bind(&self, statement: &mut rusqlite::Statement, position: usize) -> rusqlite::Result<()> {
        let values = params![
            self.name,
            self.parameters,
            self.result,
            self.error,
            self.status,
            self.started_at,
            self.completed_at,
            self.duration_ms,
        ];
        (values.iter().zip(position * VALUES_PER_ROW + 1..))
            .try_for_each(|(value, index)| statement.raw_bind_parameter(index, value))
    }
}

/// The SDKs store whatever number an application gives them as a time.
fn whole_number(row: &rusqlite::Row, column: usize) -> rusqlite::Result<Option<i64>> {
    match row.get_ref(column)? {
        rusqlite::types::ValueRef::Real(number) => Ok(Some(number as i64)),
        other => Ok(other.as_i64_or_null()?),
    }
}

/// Appends a run's rows in batches. Nothing else may add rows meanwhile.
pub(crate) struct CallWriter<'db> {
    db: &'db Db,
    text: String,
    waiting: Vec<WaitingRow>,
    count: u64,
}

struct WaitingRow {
    name: &'static str,
    parameters: Range<usize>,
    outcome: Result<Range<usize>, &'static str>,
    seconds: RangeInclusive<i64>,
}

impl<'db> CallWriter<'db> {
    pub fn new(db: &'db Db) -> Self {
        Self {
            db,
            text: String::new(),
            waiting: Vec::with_capacity(BATCH),
            count: 0,
        }
    }

    pub fn push(
        &mut self,
        name: &'static str,
        parameters: &str,
        outcome: Result<&str, &'static str>,
        seconds: RangeInclusive<i64>,
    ) -> Result<()> {
        if self.waiting.len() == BATCH || self.text.len() >= BATCH_BYTES {
            self.flush()?;
        }
        let mut hold = |text: &str| {
            self.text.push_str(text);
            self.text.len() - text.len()..self.text.len()
        };
        self.waiting.push(WaitingRow {
            name,
            parameters: hold(parameters),
            outcome: outcome.map(hold),
            seconds,
        });
        self.count += 1;
        Ok(())
    }

    /// Writes the last rows, and returns the ids of all.
    pub fn finish(&mut self) -> Result<RangeInclusive<u64>> {
        self.flush()?;
        let last = self.db.last_call()?;
        Ok((last + 1).saturating_sub(self.count)..=last)
    }

    fn flush(&mut self) -> Result<()> {
        let (sql, per_statement) = match self.waiting.len() {
            BATCH => (&*INSERT_BATCH, BATCH),
            _ => (&*INSERT_ONE, 1),
        };
        let mut statement = self.db.statement(sql)?;
        for rows in self.waiting.chunks(per_statement) {
            for (position, row) in rows.iter().enumerate() {
                let parameters = Some(&self.text[row.parameters.clone()]);
                let outcome = row.outcome.clone().map(|result| Some(&self.text[result]));
                Row::new(row.name, parameters, outcome, row.seconds.clone())
                    .bind(&mut statement, position)
                    .map_err(failure)?;
            }
            statement.raw_execute().map_err(failure)?;
        }
        self.waiting.clear();
        self.text.clear();
        Ok(())
    }
}

impl Db {
    /// Adds one row, and returns its id.
    pub fn add_call(&self, row: &Row) -> Result<u64> {
        let mut statement = self.statement(&INSERT_ONE)?;
        row.bind(&mut statement, 0).map_err(failure)?;
        statement.raw_execute().map_err(failure)?;
        self.last_call()
    }

    /// Visits the rows with these ids, in order, until `visit` returns a value.
    pub fn scan_calls<T>(
        &self,
        ids: RangeInclusive<u64>,
        visit: impl FnMut(u64, &Row) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.scan("id BETWEEN ? AND ?", [ids.start(), ids.end()], visit)
    }

    /// Visits the rows that are not part of the tape, in order.
    pub fn scan_application_calls(&self, mut visit: impl FnMut(u64, &Row)) -> Result<()> {
        let mut visit = |id, row: &Row| {
            visit(id, row);
            Ok(None::<()>)
        };
        let mut next = 0;
        // The tape may be millions of rows, so only the gaps between runs are read.
        let sql =
            "SELECT first_call, last_call FROM tape_runs WHERE last_call NOT NULL ORDER BY id";
        for (first, last) in self.rows(sql, [], |row| <(i64, i64)>::try_from(row))? {
            self.scan("id >= ? AND id < ?", [next, first], &mut visit)?;
            next = last.saturating_add(1);
        }
        self.scan("id >= ?", [next], visit).map(drop)
    }

    fn scan<T>(
        &self,
        condition: &str,
        values: impl rusqlite::Params,
        mut visit: impl FnMut(u64, &Row) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let sql = format!("SELECT id, {COLUMNS} FROM tool_calls WHERE {condition} ORDER BY id");
        let mut statement = self.statement(&sql)?;
        let mut rows = statement.query(values).map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            let id = row.get(0).map_err(failure)?;
            if let Some(found) = visit(id, &Row::read(row).map_err(failure)?)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn last_call(&self) -> Result<u64> {
        let sql = "SELECT coalesce(max(id), 0) FROM tool_calls";
        Ok(self.value(sql, [])?.unwrap_or_default())
    }
}
