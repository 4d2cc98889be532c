//! Read-only SQL from the user.

use std::ops::ControlFlow;

use rusqlite::ErrorCode;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;

use super::Db;
use super::db::failure;
use crate::error::{Error, Result};

/// The pragmas whose argument says what to describe. That of any other is a setting, which takes
/// effect while the statement is still being prepared, and would outlast it.
const DESCRIBING: [&str; 10] = [
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];

/// One value in the result of [`Sandbox::sql`](crate::Sandbox::sql).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SqlValue {
    /// SQL's NULL.
    Null,
    /// A whole number.
    Integer(i64),
    /// A floating-point number.
    Real(f64),
    /// Text.
    Text(String),
    /// Bytes.
    Blob(Vec<u8>),
}

impl SqlValue {
    fn new(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Real(number) => Self::Real(number),
            ValueRef::Text(text) => Self::Text(String::from_utf8_lossy(text).into_owned()),
            ValueRef::Blob(bytes) => Self::Blob(bytes.to_vec()),
        }
    }
}

impl Db {
    /// Gives `visit` the column names and each row of one statement that changes nothing.
    pub fn query(
        &mut self,
        sql: &str,
        mut visit: impl FnMut(&[String], &[SqlValue]) -> ControlFlow<()>,
    ) -> Result<()> {
        self.allow_any_effort();
        self.show_whole_tape()?;
        // SQLite counts ATTACH as read-only, though it can create a file.
        (self.connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)).map_err(failure)?;
        (self.connection.authorizer(Some(refuse_settings))).map_err(failure)?;
        let mut statement = self.connection.prepare(sql).map_err(|error| match error {
            rusqlite::Error::MultipleStatement => {
                Error::invalid("give one SQL statement at a time")
            }
            _ if error.sqlite_error_code() == Some(ErrorCode::AuthorizationForStatementDenied) => {
                not_a_query()
            }
            other => failure(other),
        })?;
        if !statement.readonly() || statement.column_count() == 0 {
            return Err(not_a_query());
        }
        let columns: Vec<_> = statement.column_names().map(String::from).collect();
        let mut rows = statement.query([]).map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            let values = (0..columns.len()).map(|column| row.get_ref(column).map(SqlValue::new));
            let values = values.collect::<Result<Vec<_>, _>>().map_err(failure)?;
            if visit(&columns, &values).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Takes back the settings of [`query`](Self::query). Its tables go with the transaction.
    pub(super) fn end_query(&mut self) -> Result<()> {
        let anything = None::<fn(AuthContext) -> Authorization>;
        self.connection.authorizer(anything).map_err(failure)?;
        // VACUUM attaches one.
        (self.connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 1)).map_err(failure)?;
        self.batch("PRAGMA query_only = OFF")
    }
}

fn refuse_settings(context: AuthContext) -> Authorization {
    match context.action {
        AuthAction::Pragma {
            pragma_name,
            pragma_value: Some(_),
        } if !DESCRIBING.contains(&&*pragma_name.to_ascii_lowercase()) => Authorization::Deny,
        _ => Authorization::Allow,
    }
}

fn not_a_query() -> Error {
    Error::invalid("SQL is read-only here: give a statement that returns rows and changes nothing")
}
