//! Appends a run's rows to `tool_calls`, many to a statement.
//!
//! While nothing else needs the connection, the rows gather and another thread inserts them.

use std::mem;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, LazyLock};

use rusqlite::{Connection, Statement, ToSql};

use super::calls::hold;
use super::db::{Lent, failure};
use super::{Db, Row};
use crate::error::Result;

/// SQLite takes rows about twice as fast this way.
const ROWS_PER_STATEMENT: usize = 64;
/// Enough to be worth waking a thread for.
const ROWS_PER_ERRAND: usize = 8 * ROWS_PER_STATEMENT;
const MOST_WAITING_TEXT: usize = 1 << 20;

static INSERT_ONE: LazyLock<String> = LazyLock::new(|| insert_statement(1));
static INSERT_MANY: LazyLock<String> = LazyLock::new(|| insert_statement(ROWS_PER_STATEMENT));

/// The rows of one statement share their times, which are whole seconds.
fn insert_statement(rows: usize) -> String {
    // OR FAIL spares SQLite a statement journal, and any failure rolls the whole run back.
    format!(
        "INSERT OR FAIL INTO tool_calls
         (started_at, completed_at, duration_ms, name, parameters, result, error, status) VALUES {}",
        vec!["(?1,?2,?3,?,?,?,?,?)"; rows].join(",")
    )
}

/// Nothing else may add rows meanwhile, and no other statement may be in use during its calls.
pub(crate) struct CallWriter<'db> {
    db: &'db Db,
    waiting: Batch,
    /// The last that went on an errand, whose memory the next but one takes over.
    sent: Arc<Batch>,
    count: u64,
    bytes: usize,
}

#[derive(Default)]
struct Batch {
    text: String,
    rows: Vec<WaitingRow>,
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
            waiting: Batch::default(),
            sent: Arc::default(),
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
        let Batch { text, rows } = &mut self.waiting;
        rows.push(WaitingRow {
            name,
            parameters: hold(text, parameters),
            outcome: outcome.map(|result| hold(text, result)),
            seconds,
        });
        self.count += 1;
        self.bytes += name.len() + parameters.len() + outcome.map_or_else(str::len, str::len);
        let is_full = rows.len() == ROWS_PER_ERRAND || text.len() >= MOST_WAITING_TEXT;
        if is_full || rows.len().is_multiple_of(ROWS_PER_STATEMENT) {
            if self.db.connection.take_use() {
                self.flush()?;
            } else if is_full {
                self.send()?;
            }
        }
        Ok(())
    }

    /// How many rows the store does not show yet, and the bytes of their JSON.
    pub fn waiting(&self) -> (usize, usize) {
        (self.waiting.rows.len(), self.waiting.text.len())
    }

    /// Writes the last rows, and returns the ids of all.
    pub fn finish(&mut self) -> Result<RangeInclusive<u64>> {
        self.flush()?;
        self.db.add_to_backlog(self.bytes)?;
        let last = self.db.last_call()?;
        Ok((last + 1).saturating_sub(self.count)..=last)
    }

    fn flush(&mut self) -> Result<()> {
        self.waiting.insert(self.db.ready()?).map_err(failure)?;
        self.waiting.clear();
        self.db.connection.take_use();
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let spare = Arc::into_inner(mem::take(&mut self.sent)).unwrap_or_default();
        self.sent = Arc::new(mem::replace(&mut self.waiting, spare));
        self.waiting.clear();
        let batch = self.sent.clone();
        let insert = move |connection: &Connection| batch.insert(connection).map_err(failure);
        // SAFETY: the recorder is called between the kernel's calls, and no statement outlives one.
        unsafe { self.db.send_on_errand(insert) }
    }
}

impl Batch {
    fn clear(&mut self) {
        self.rows.clear();
        self.text.clear();
    }

    fn insert(&self, connection: &Connection) -> rusqlite::Result<()> {
        for alike in self.rows.chunk_by(|a, b| a.seconds == b.seconds) {
            let (full, rest) = alike.split_at(alike.len() - alike.len() % ROWS_PER_STATEMENT);
            for (rows, sql, each) in [
                (full, &INSERT_MANY, ROWS_PER_STATEMENT),
                (rest, &INSERT_ONE, 1),
            ] {
                if !rows.is_empty() {
                    let mut statement = connection.prepare_cached(sql)?;
                    (rows.chunks(each)).try_for_each(|rows| self.execute(&mut statement, rows))?;
                }
            }
        }
        Ok(())
    }

    fn execute(&self, statement: &mut Statement, rows: &[WaitingRow]) -> rusqlite::Result<()> {
        let mut bound = 0;
        let mut bind = |value: &dyn ToSql| {
            bound += 1;
            statement.raw_bind_parameter(bound, value)
        };
        for (position, row) in rows.iter().enumerate() {
            let parameters = Some(&self.text[row.parameters.clone()]);
            let outcome = row.outcome.clone().map(|result| Some(&self.text[result]));
            let row = Row::new(row.name, parameters, outcome, row.seconds.clone());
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
