//! `tool_calls` as users' SQL sees it: a virtual table that merges the archive with the real one.
//!
//! A view over a union would be simpler, but SQLite copies all of such a view before it joins it in
//! a query that groups.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ffi::{CStr, c_int};

use rusqlite::types::{Value, ValueRef};
use rusqlite::vtab::{
    Context, CreateVTab, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection,
    VTabCursor, VTabKind,
};
use rusqlite::{Connection, ffi};

use super::{Row, Unpacker};
use crate::error::{Error, Result};
use crate::store::Db;
use crate::store::calls::COLUMNS;
use crate::store::db::failure;
use crate::store::schema::VIEWS;

const DECLARATION: &CStr = c"CREATE TABLE x (id INTEGER, name TEXT, parameters TEXT, result TEXT, \
    error TEXT, status TEXT, started_at INTEGER, completed_at INTEGER, duration_ms INTEGER)";
/// How many rows of the real table are read at a time.
const BATCH: usize = 64;
// A plan has two bits for each bound on `id`, which say from what side it bounds.
const LOWER: c_int = 1;
const UPPER: c_int = 2;
const MAX_BOUNDS: c_int = 8;

impl Db {
    /// Hides `tool_calls` and the views behind temporary ones that have the archived rows too.
    pub(in crate::store) fn show_whole_tape(&self) -> Result<()> {
        const MODULE: Module<WholeTable> = Module::read_only_module();
        self.batch("PRAGMA query_only = OFF")?;
        if self
            .value::<i64>("SELECT 1 FROM tape_archive", [])?
            .is_some()
        {
            (self.connection.create_module(c"whole_tape", &MODULE, None)).map_err(failure)?;
            self.batch("CREATE VIRTUAL TABLE temp.tool_calls USING whole_tape")?;
        }
        for (name, query) in VIEWS {
            self.batch(&format!("CREATE TEMP VIEW {name} AS {query}"))?;
        }
        self.batch("PRAGMA query_only = ON")
    }
}

#[repr(C)]
struct WholeTable {
    base: ffi::sqlite3_vtab,
    connection: Connection,
}

// SAFETY: `base` belongs to SQLite, which uses it only on the thread that has the connection.
unsafe impl Send for WholeTable {}

// SAFETY: the struct is `repr(C)` and starts with `sqlite3_vtab`.
unsafe impl VTab for WholeTable {
    type Aux = ();
    type Cursor<'a> = Cursor<'a>;

    fn connect(
        db: &mut VTabConnection,
        _: Option<&()>,
        _: &str,
        _: &str,
        _: &str,
        _: &[&str],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        // SAFETY: this does not own the handle, and SQLite drops the table before it closes that.
        let connection = unsafe { Connection::from_handle(db.handle())? };
        let base = ffi::sqlite3_vtab::default();
        Ok((DECLARATION.into(), Self { base, connection }))
    }

    /// Takes the bounds on `id`. SQLite still tests them, so they may be loose.
    fn best_index(&self, info: &mut IndexInfo) -> rusqlite::Result<bool> {
        use IndexConstraintOp::*;
        let (mut bounds, mut arguments) = (0, 0);
        for (constraint, mut usage) in info.constraints_and_usages() {
            let sides = match constraint.operator() {
                SQLITE_INDEX_CONSTRAINT_EQ => LOWER | UPPER,
                SQLITE_INDEX_CONSTRAINT_GE | SQLITE_INDEX_CONSTRAINT_GT => LOWER,
                SQLITE_INDEX_CONSTRAINT_LE | SQLITE_INDEX_CONSTRAINT_LT => UPPER,
                _ => continue,
            };
            if constraint.column() <= 0 && constraint.is_usable() && arguments < MAX_BOUNDS {
                bounds |= sides << (2 * arguments);
                arguments += 1;
                usage.set_argv_index(arguments);
            }
        }
        let rows = 10_000_000 >> (8 * c_int::count_ones(bounds)).min(23);
        info.set_idx_num(bounds);
        info.set_estimated_rows(rows);
        info.set_estimated_cost(rows as f64);
        let by_id = (info.order_bys()).all(|term| term.column() <= 0 && !term.is_order_by_desc());
        info.set_order_by_consumed(by_id);
        Ok(true)
    }

    fn open(&self) -> rusqlite::Result<Cursor<'_>> {
        Ok(Cursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            connection: &self.connection,
            archived: Unpacker::default(),
            plain: VecDeque::new(),
            last: 0,
        })
    }
}

impl CreateVTab for WholeTable {
    const KIND: VTabKind = VTabKind::Default;
}

#[repr(C)]
struct Cursor<'a> {
    base: ffi::sqlite3_vtab_cursor,
    connection: &'a Connection,
    archived: Unpacker,
    /// The next rows of the real table: each an id and the other columns.
    plain: VecDeque<(i64, Vec<Value>)>,
    last: i64,
}

impl Cursor<'_> {
    fn read_plain(&mut self, first: i64) -> rusqlite::Result<()> {
        let sql = format!(
            "SELECT id, {COLUMNS} FROM main.tool_calls WHERE id BETWEEN ? AND ?
             ORDER BY id LIMIT {BATCH}"
        );
        let mut statement = self.connection.prepare_cached(&sql)?;
        let columns = 1..statement.column_count();
        let rows = statement.query_map([first, self.last], |row| {
            let values = columns.clone().map(|column| row.get(column));
            Ok((row.get(0)?, values.collect::<Result<_, _>>()?))
        })?;
        self.plain = rows.collect::<Result<_, _>>()?;
        Ok(())
    }

    /// The current row, if it is an archived one.
    fn archived_row(&self) -> Option<(i64, Row<'_>)> {
        let (id, row) = self.archived.peek()?;
        let is_first = (self.plain.front()).is_none_or(|&(plain, _)| id as i64 <= plain);
        is_first.then_some((id as i64, row))
    }
}

// SAFETY: the struct is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(
        &mut self,
        bounds: c_int,
        _: Option<&CStr>,
        values: &Filters,
    ) -> rusqlite::Result<()> {
        let (mut first, mut last) = (i64::MIN, i64::MAX);
        for (index, value) in values.iter().enumerate() {
            let sides = bounds >> (2 * index);
            match value {
                ValueRef::Null => (first, last) = (i64::MAX, i64::MIN),
                ValueRef::Integer(id) => {
                    first = if sides & LOWER == 0 {
                        first
                    } else {
                        first.max(id)
                    };
                    last = if sides & UPPER == 0 {
                        last
                    } else {
                        last.min(id)
                    };
                }
                _ => {}
            }
        }
        self.last = last;
        let ids = first.max(0) as u64..=last.max(0) as u64;
        self.archived
            .seek(self.connection, ids)
            .map_err(for_sqlite)?;
        self.read_plain(first)
    }

    fn next(&mut self) -> rusqlite::Result<()> {
        if self.archived_row().is_some() {
            return self.archived.advance(self.connection).map_err(for_sqlite);
        }
        match self.plain.pop_front() {
            Some((id, _)) if self.plain.is_empty() && id < self.last => self.read_plain(id + 1),
            _ => Ok(()),
        }
    }

    fn eof(&self) -> bool {
        self.plain.is_empty() && self.archived.peek().is_none()
    }

    fn column(&self, context: &mut Context, column: c_int) -> rusqlite::Result<()> {
        let Some(column) = (column as usize).checked_sub(1) else {
            return context.set_result(self.rowid()?);
        };
        match self.archived_row() {
            Some((_, row)) => context.set_result(row.values()[column]),
            None => context.set_result(self.plain.front().map(|(_, values)| &values[column])),
        }
    }

    fn rowid(&self) -> rusqlite::Result<i64> {
        let plain = || self.plain.front().map_or(0, |&(id, _)| id);
        Ok(self.archived_row().map_or_else(plain, |(id, _)| id))
    }
}

fn for_sqlite(error: Error) -> rusqlite::Error {
    rusqlite::Error::ModuleError(error.to_string())
}
