//! Parameters that SQLite reads where they are, without a copy.

use rusqlite::ToSql;
use rusqlite::ffi::SQLITE_STATIC;
use rusqlite::types::Assign;

pub(in crate::store) struct Lent<'a, T: ?Sized>(&'a T);

impl<'a, T: ?Sized> Lent<'a, T> {
    /// # Safety
    ///
    /// A statement that it is bound to must not be run once the borrow has ended. A cached statement
    /// drops its parameters when it is dropped.
    pub unsafe fn new(value: &'a T) -> Self {
        Self(value)
    }
}

impl ToSql for Lent<'_, str> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        // SAFETY: whoever made it vouches that the text outlasts its use.
        unsafe { parameter.assign_text(self.0, SQLITE_STATIC()) }
    }
}

impl ToSql for Lent<'_, [u8]> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        // SAFETY: whoever made it vouches that the bytes outlast their use.
        unsafe { parameter.assign_blob(self.0, SQLITE_STATIC()) }
    }
}
