//! SQLite and PostgreSQL, as trees of files and for the `sql` tool.
//!
//! Each connection is on a [`worker`]'s thread, in one read-only transaction. So a run never waits
//! for a database past its own end, and the caller may be inside an async runtime.

mod feed;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
mod sqlite;
mod tree;
mod worker;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use self::rows::RowWriter;
use self::worker::{Watch, Worker};
use crate::error::{Error, Result};
use crate::kernel::{Alarm, Databases, Queryable};

/// A failure is a message that a guest may see, so it holds no credential and no host path.
type Outcome<T = ()> = Result<T, String>;

/// A database outside the store, which is only ever read: see
/// [`Command::database`](crate::Command::database) and [`Mount::query`](crate::Mount::query).
///
/// Nothing is opened until a run names or uses it. Clones share their idle connections.
///
/// ```
/// use tapebox::{Command, Database, Mount};
///
/// let wiki = Database::sqlite("wiki.db").max_size(16 << 20);
/// let command = Command::new("grep")
///     .args(["-rl", "refund", "/wiki"])
///     .mount("/wiki", Mount::query(&wiki, "SELECT path, body AS content FROM pages"))
///     .database("wiki", wiki);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Database {
    engine: Arc<dyn Engine>,
    timeout: Duration,
    max_size: u64,
    cache_size: u64,
    #[cfg_attr(not(feature = "postgres"), allow(dead_code))]
    allows_privileged_role: bool,
}

/// A table or a view. It is displayed as `pages(path text, body text)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Table {
    /// As a query writes it, with a schema or quotes if it needs them.
    pub name: String,
    /// Those that can be read, in order.
    pub columns: Vec<Column>,
}

/// A column of a [`Table`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// As a query writes it.
    pub name: String,
    /// As it was declared. In SQLite it may be empty.
    pub sql_type: String,
}

/// A kind of database, and where to find one of it.
trait Engine: Send + Sync {
    fn dialect(&self) -> &'static str;

    /// Starts on what makes [`connect`](Self::connect) slow, and returns at once.
    fn anticipate(self: Arc<Self>, _watch: Watch) {}

    fn connect(self: Arc<Self>, watch: Arc<Watch>) -> Outcome<Box<dyn Connection>>;
}

/// One read-only transaction. Each method gives up when the [`Watch`] says so.
trait Connection {
    /// Runs a guest's statement.
    fn query(&mut self, sql: &str, database: &Database, rows: &mut RowWriter) -> Outcome;

    fn tables(&mut self) -> Outcome<Vec<Table>>;

    /// Visits the `path` of each row of `tree`, which can follow `FROM`, and its `content`'s size.
    fn list(&mut self, tree: &str, visit: &mut dyn FnMut(Option<&str>, u64) -> Outcome) -> Outcome;

    /// Visits these paths of the tree that was listed, and their contents.
    fn fetch(
        &mut self,
        tree: &str,
        paths: &[String],
        visit: &mut dyn FnMut(&str, &[u8]),
    ) -> Outcome;

    /// Ends the transaction.
    fn close(self: Box<Self>) {}
}

impl Database {
    /// The SQLite file at `path`.
    pub fn sqlite(path: impl Into<PathBuf>) -> Self {
        Self::new(sqlite::File(path.into()))
    }

    /// The PostgreSQL database at a URL such as `postgres://reader:secret@db/app?sslmode=require`.
    ///
    /// It fails if the URL is malformed, or without the cargo feature `postgres`.
    pub fn postgres(url: &str) -> Result<Self> {
        #[cfg(feature = "postgres")]
        let database = postgres::Server::at(url).map(Self::new);
        #[cfg(not(feature = "postgres"))]
        let database = {
            let _ = url;
            Err("this tapebox was built without the feature `postgres`")
        };
        database.map_err(Error::invalid)
    }

    /// The time that one query may take, from connecting to its last row. The default is 30 s.
    pub fn timeout(mut self, time: Duration) -> Self {
        self.timeout = time;
        self
    }

    /// The bytes that one use of `sql` may print. The default is 256 MiB.
    pub fn max_size(mut self, bytes: u64) -> Self {
        self.max_size = bytes;
        self
    }

    /// The bytes of files that a run keeps for each mounted query. The default is 64 MiB, and it is
    /// never more than a quarter of the run's memory.
    pub fn cache_size(mut self, bytes: u64) -> Self {
        self.cache_size = bytes;
        self
    }

    /// Lets `sql` use a PostgreSQL role that a read-only transaction does not hold back, which it
    /// otherwise refuses: a superuser, whose query can read and write the server's files, or, before
    /// PostgreSQL 16, a role that may change a sequence.
    pub fn allow_privileged_role(mut self) -> Self {
        self.allows_privileged_role = true;
        self
    }

    /// `SQLite` or `PostgreSQL`.
    pub fn dialect(&self) -> &'static str {
        self.engine.dialect()
    }

    /// The tables and views that can be read, by name. It connects, and blocks until it has them.
    pub fn tables(&self) -> Result<Vec<Table>> {
        let tables = Worker::new(self).ask(&Alarm::default(), |connection| connection.tables());
        tables.map_err(|reason| Error::Outside {
            name: self.dialect().into(),
            reason,
        })
    }

    /// For a run that is likely to use it.
    pub(crate) fn anticipate(&self) {
        self.engine.clone().anticipate(Watch::new(self));
    }

    fn new(engine: impl Engine + 'static) -> Self {
        Self {
            engine: Arc::new(engine),
            timeout: Duration::from_secs(30),
            max_size: 256 << 20,
            cache_size: 64 << 20,
            allows_privileged_role: false,
        }
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Database")
            .field("dialect", &self.dialect())
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let columns: Vec<_> = (self.columns.iter())
            .map(|Column { name, sql_type }| format!("{name} {sql_type}").trim_end().to_owned())
            .collect();
        write!(f, "{}({})", self.name, columns.join(", "))
    }
}

/// A command's databases as its kernel takes them. Of two with one name, the later counts.
pub(crate) fn offered(named: &[(String, Database)]) -> Databases<'_> {
    (named.iter())
        .map(|(name, database)| (name.as_str(), database as &dyn Queryable))
        .collect()
}

/// Why a statement was refused before it ran.
const NOT_A_QUERY: &str =
    "the database is read-only here: give a statement that returns rows and changes nothing";
const NOT_ONE_STATEMENT: &str = "give one SQL statement at a time";
