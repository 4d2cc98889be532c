//! Appends a run's rows to `tool_calls`, many to a statement.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use rusqlite::{Statement, ToSql};

use super::db::{Lent, failure};
use super::{Db, Row};
use crate::error::Result;

/// Rows to a statement. SQLite takes them about twice as fast this way.
const BATCH: usize = 64;
const BATCH_BYTES: usize = 1 << 20;

static INSERT_ONE: LazyLock<String> = LazyLock::new(|| insert_statement(1));
static INSERT_BATCH: LazyLock<String> = LazyLock::new(|| insert_statement(BATCH));

/// The rows of one statement share their times, which are whole seconds.
fn insert_statement(rows: usize) -> String {
    // OR FAIL spares SQLite a statement journal, and any failure rolls the whole run back.
    format!(
        "INSERT OR FAIL INTO tool_calls
         (started_at, completed_at, duration_ms, name, parameters, result, error, status) VALUES {}",
        vec!["(?1,?2,?3,?,?,?,?,?)"; rows].join(",")
    )
}

/// Nothing else may add rows meanwhile.
pub(crate) struct CallWriter<'db> {
    db: &'db Db,
    text: String,
    waiting: Vec<WaitingRow>,
    /// When the waiting rows started and completed.
    seconds: RangeInclusive<i64>,
    count: u64,
    bytes: usize,
}

struct WaitingRow {
    name: &'static str,
    parameters: Range<usize>,
    outcome: Result<Range<usize>, &'static str>,
}

impl<'db> CallWriter<'db> {
    pub fn new(db: &'db Db) -> Self {
        Self {
            db,
            text: String::new(),
            waiting: Vec::with_capacity(BATCH),
            seconds: 0..=0,
            count: 0,
            bytes: 0,
        }
    }

    pub fn push(
        &mut self,
        name: &'static str,
        parameters: &str,
        outcome: Result<&str, &'static str>,
        seconds: RangeInclusive<i64>,
    ) -> Result<()> {
        if self.waiting.len() == BATCH || self.text.len() >= BATCH_BYTES || seconds != self.seconds
        {
            self.flush()?;
            self.seconds = seconds;
        }
        let mut hold = |text: &str| {
            self.text.push_str(text);
            self.text.len() - text.len()..self.text.len()
        };
        self.waiting.push(WaitingRow {
            name,
            parameters: hold(parameters),
            outcome: outcome.map(hold),
        });
        self.count += 1;
        self.bytes += name.len() + parameters.len() + outcome.map_or_else(str::len, str::len);
        Ok(())
    }

    /// Writes the last rows, and returns the ids of all.
    pub fn finish(&mut self) -> Result<RangeInclusive<u64>> {
        self.flush()?;
        self.db.add_to_backlog(self.bytes)?;
        let last = self.db.last_call()?;
        Ok((last + 1).saturating_sub(self.count)..=last)
    }

    fn flush(&mut self) -> Result<()> {
        let (sql, per_statement) = match self.waiting.len() {
            0 => return Ok(()),
            BATCH => (&*INSERT_BATCH, BATCH),
            _ => (&*INSERT_ONE, 1),
        };
        let mut statement = self.db.statement(sql)?;
        (self.waiting.chunks(per_statement))
            .try_for_each(|rows| self.insert(&mut statement, rows))
            .map_err(failure)?;
        self.waiting.clear();
        self.text.clear();
        Ok(())
    }

    fn insert(&self, statement: &mut Statement, rows: &[WaitingRow]) -> rusqlite::Result<()> {
        let mut bound = 0;
        let mut bind = |value: &dyn ToSql| {
            bound += 1;
            statement.raw_bind_parameter(bound, value)
        };
        for (position, row) in rows.iter().enumerate() {
            let parameters = Some(&self.text[row.parameters.clone()]);
            let outcome = row.outcome.clone().map(|result| Some(&self.text[result]));
            let row = Row::new(row.name, parameters, outcome, self.seconds.clone());
            if position == 0 {
                bind(&row.started_at)?;
                bind(&row.completed_at)?;
                bind(&row.duration_ms)?;
            }
            for text in row.texts() {
                // SAFETY: the statement runs below, and is bound anew before it runs again.
                bind(&text.map(|text| unsafe { Lent::new(text) }))?;
            }
        }
        statement.raw_execute().map(drop)
    }
}
