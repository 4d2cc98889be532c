//! Refuses what a read-only connection could still do. Writes are left to that, since an R-tree
//! prepares some just to be read.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use rusqlite::{Connection, ffi};

use crate::database::NOT_A_QUERY;

/// Pragmas whose argument says what to describe.
const DESCRIBING_PRAGMAS: [&str; 7] = [
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "table_info",
    "table_list",
    "table_xinfo",
];
/// Pragmas that only report, unless they are given a value.
const REPORTING_PRAGMAS: [&str; 8] = [
    "application_id",
    "data_version",
    "encoding",
    "function_list",
    "page_count",
    "page_size",
    "schema_version",
    "user_version",
];

/// rusqlite's own hook panics at a name in the schema that is not UTF-8.
pub(super) fn install(db: &Connection) {
    // SAFETY: the connection is open, and the hook uses neither it nor any data of its own.
    unsafe { ffi::sqlite3_set_authorizer(db.handle(), Some(hook), ptr::null_mut()) };
}

/// Why a statement was not authorized.
pub(super) fn reason(error: &rusqlite::Error) -> String {
    let said = error.to_string();
    let column =
        (said.strip_prefix("access to ")).and_then(|rest| rest.split_once(" is prohibited"));
    match column {
        Some((name, _)) => format!("the name of the column {name} is not UTF-8: select the others"),
        None => NOT_A_QUERY.into(),
    }
}

unsafe extern "C" fn hook(
    _: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    _: *const c_char,
    _: *const c_char,
) -> c_int {
    // SAFETY: SQLite passes null, or a string with its NUL that lasts for the call.
    let text = |text: *const c_char| (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    match is_allowed(action, text(first), text(second)) {
        true => ffi::SQLITE_OK,
        false => ffi::SQLITE_DENY,
    }
}

fn is_allowed(action: c_int, first: Option<&CStr>, second: Option<&CStr>) -> bool {
    let is_among = |names: &[&str], name: Option<&CStr>| {
        let name = name.unwrap_or_default().to_bytes();
        (names.iter()).any(|one| one.as_bytes().eq_ignore_ascii_case(name))
    };
    match action {
        ffi::SQLITE_PRAGMA => {
            is_among(&DESCRIBING_PRAGMAS, first)
                || second.is_none() && is_among(&REPORTING_PRAGMAS, first)
        }
        ffi::SQLITE_FUNCTION => !is_among(&["fts3_tokenizer", "load_extension"], second),
        // rusqlite would panic at it among the names of the result, too.
        ffi::SQLITE_READ => second.is_none_or(|column| column.to_str().is_ok()),
        ffi::SQLITE_ATTACH | ffi::SQLITE_DETACH => false,
        // Any higher one is of a later SQLite.
        _ => action <= ffi::SQLITE_RECURSIVE,
    }
}
