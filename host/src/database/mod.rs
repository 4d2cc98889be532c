//! SQLite and PostgreSQL, as trees of files and for the `sql` tool.

use std::sync::Arc;

/// A database outside the store.
#[derive(Clone)]
pub struct Database(Arc<()>);
