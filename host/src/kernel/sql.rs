//! Queries to databases outside the store. A process has one at a time, and reads its result.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Attempt, Blocked, Kernel, Pid, Reply, Text};
use crate::store::Data;
use crate::vfs::Errno;

/// Each has a thread and a connection. A further query waits for one of them to end.
const MAX_RUNNING: usize = 8;
/// How long a read waits for a whole block before it settles for less.
const PATIENCE: Duration = Duration::from_millis(50);
/// A database's message may quote a value of any size.
const MAX_MESSAGE: usize = 4096;

/// The interface `sql` of `wit/sys.wit`.
#[derive(Debug)]
pub(crate) enum SqlCall {
    Databases,
    Start { database: String, asked: Question },
    Read,
    LastError,
}

#[derive(Clone, Debug)]
pub(crate) enum Question {
    Tables,
    Query {
        sql: String,
        format: RowFormat,
        header: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RowFormat {
    Csv,
    Tsv,
    Json,
}

impl SqlCall {
    /// How much of the guest's own text the call's row holds.
    pub(super) fn text_bytes(&self) -> u64 {
        match self {
            Self::Start {
                asked: Question::Query { sql, .. },
                ..
            } => crate::to_json(sql).len() as u64,
            _ => 0,
        }
    }
}

/// A run's databases, by name.
pub(crate) type Databases<'a> = BTreeMap<&'a str, &'a dyn Queryable>;

pub(crate) trait Queryable {
    fn dialect(&self) -> &'static str;

    /// Returns at once. The calling thread is unparked when there is something to take.
    fn start(&self, question: Question) -> Box<dyn Results>;
}

/// The result of a query that is under way. Dropping it stops the query.
pub(crate) trait Results {
    /// The next block, if it is ready: empty at the end, or else why the result ends early.
    fn take(&mut self, may_be_short: bool) -> Option<Result<Data, String>>;
}

pub(super) struct Queries<'a> {
    databases: Databases<'a>,
    running: BTreeMap<Pid, Box<dyn Results>>,
    errors: BTreeMap<Pid, Text>,
}

impl<'a> Queries<'a> {
    pub fn new(databases: Databases<'a>) -> Self {
        Self {
            databases,
            running: BTreeMap::new(),
            errors: BTreeMap::new(),
        }
    }

    pub fn forget(&mut self, pid: Pid) {
        self.running.remove(&pid);
        self.errors.remove(&pid);
    }

    fn start(&mut self, pid: Pid, database: &str, question: &Question) -> Attempt {
        self.forget(pid);
        let database = self.databases.get(database).ok_or(Errno::NoEntry)?;
        if self.running.len() == MAX_RUNNING {
            return Ok(Err(Blocked::default()));
        }
        self.running.insert(pid, database.start(question.clone()));
        Ok(Ok(Reply::Done))
    }

    fn read(&mut self, pid: Pid, since: Instant) -> Attempt {
        let results = self.running.get_mut(&pid).ok_or(Errno::BadDescriptor)?;
        match results.take(since.elapsed() >= PATIENCE) {
            None => Ok(Err(Blocked {
                until: Some(Instant::now() + PATIENCE),
                on_host: true,
            })),
            Some(Ok(block)) => {
                if block.is_empty() {
                    self.forget(pid);
                }
                Ok(Ok(Reply::Data(block)))
            }
            Some(Err(message)) => {
                self.forget(pid);
                let message = &message[..message.floor_char_boundary(MAX_MESSAGE)];
                self.errors.insert(pid, message.into());
                Err(Errno::Io.into())
            }
        }
    }
}

impl Kernel<'_> {
    pub(super) fn sql(&mut self, call: &SqlCall, since: Instant) -> Attempt {
        let (queries, pid) = (&mut self.queries, self.current.pid);
        let strings = match call {
            SqlCall::Start { database, asked } => return queries.start(pid, database, asked),
            SqlCall::Read => return queries.read(pid, since),
            SqlCall::Databases => (queries.databases.iter())
                .flat_map(|(&name, database)| [name.into(), database.dialect().into()])
                .collect(),
            SqlCall::LastError => queries.errors.get(&pid).cloned().into_iter().collect(),
        };
        Ok(Ok(Reply::Strings(strings)))
    }
}
