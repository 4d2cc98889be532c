//! Reads a long stretch of rows, and has another thread fetch the next of them meanwhile.

use std::ops::{Range, RangeInclusive};
use std::sync::mpsc;

use rusqlite::Connection;

use super::calls::{hold, scan_merged};
use super::upkeep::Unpacker;
use super::{Db, Row};
use crate::error::Result;

/// Enough to be worth waking a thread for.
const ROWS_PER_BATCH: usize = 1024;
const MOST_TEXT: usize = 1 << 20;

struct Batch<P> {
    text: String,
    rows: Vec<(HeldRow, P)>,
    /// What follows these rows: more, the end, or a failure.
    rest: Result<Option<Cursor>>,
}

struct HeldRow {
    texts: [Option<Range<usize>>; 5],
    started_at: i64,
    completed_at: Option<i64>,
    duration_ms: Option<i64>,
}

#[derive(Clone)]
struct Cursor {
    ids: RangeInclusive<u64>,
    archived: Unpacker,
}

impl Db {
    /// Like [`scan_calls`](Self::scan_calls), with what `prepare` has made of each row. No other
    /// statement may be in use.
    pub fn stream_calls<P: Send + 'static, T>(
        &self,
        ids: RangeInclusive<u64>,
        prepare: fn(&Row) -> P,
        visit: impl FnMut(&Row, P) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let found = self.visit_batches(ids, prepare, visit);
        self.connection.settle().and(found)
    }

    fn visit_batches<P: Send + 'static, T>(
        &self,
        ids: RangeInclusive<u64>,
        prepare: fn(&Row) -> P,
        mut visit: impl FnMut(&Row, P) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let archived = Unpacker::default();
        let mut batch = Cursor { ids, archived }.fetch(self.ready()?, prepare);
        loop {
            let (fetched, next) = mpsc::channel();
            if let Ok(Some(cursor)) = &batch.rest {
                let cursor = cursor.clone();
                let fetch = move |connection: &Connection| {
                    // Nobody wants it if the visit has ended early.
                    let _ = fetched.send(cursor.fetch(connection, prepare));
                    Ok(())
                };
                // SAFETY: the caller has no statement in use, and the last fetch has ended.
                unsafe { self.send_on_errand(fetch) }?;
            }
            for (row, prepared) in batch.rows {
                if let Some(found) = visit(&row.within(&batch.text), prepared)? {
                    return Ok(Some(found));
                }
            }
            if batch.rest?.is_none() {
                return Ok(None);
            }
            self.ready()?;
            batch = (next.try_recv()).expect("an errand that did not fail has sent its batch");
        }
    }
}

impl Cursor {
    fn fetch<P>(mut self, connection: &Connection, prepare: fn(&Row) -> P) -> Batch<P> {
        let (mut text, mut rows, last) = (String::new(), Vec::new(), *self.ids.end());
        let stop = scan_merged(connection, &mut self.archived, self.ids, |id, row| {
            if rows.len() == ROWS_PER_BATCH || text.len() >= MOST_TEXT {
                return Ok(Some(id));
            }
            rows.push((HeldRow::new(row, &mut text), prepare(row)));
            Ok(None)
        });
        let rest = stop.map(|stop| {
            stop.map(|first| Self {
                ids: first..=last,
                archived: self.archived,
            })
        });
        Batch { text, rows, rest }
    }
}

impl HeldRow {
    fn new(row: &Row, text: &mut String) -> Self {
        Self {
            texts: row.texts().map(|part| part.map(|part| hold(text, part))),
            started_at: row.started_at,
            completed_at: row.completed_at,
            duration_ms: row.duration_ms,
        }
    }

    fn within(self, text: &str) -> Row<'_> {
        let [name, parameters, result, error, status] =
            self.texts.map(|part| part.map(|part| &text[part]));
        Row {
            name: name.unwrap_or_default(),
            parameters,
            result,
            error,
            status: status.unwrap_or_default(),
            started_at: self.started_at,
            completed_at: self.completed_at,
            duration_ms: self.duration_ms,
        }
    }
}
