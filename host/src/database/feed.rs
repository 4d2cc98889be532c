//! A result on its way from a worker to a guest, through a bounded buffer.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, Thread};

use super::rows::RowWriter;
use super::worker::{TICK, Watch, Worker};
use super::{Connection, Database, Outcome};
use crate::kernel::{Queryable, Question, Results, dequeue, size};
use crate::lock;
use crate::store::{Block, Data};

/// How far the database may run ahead of the guest, besides one row.
const LEAD: usize = 16 * Block::SIZE;

struct Feed {
    buffer: Mutex<Buffer>,
    room: Condvar,
    reader: Thread,
}

#[derive(Default)]
struct Buffer {
    bytes: VecDeque<u8>,
    outcome: Option<Outcome>,
}

struct Reader {
    feed: Arc<Feed>,
    worker: Worker,
}

impl Queryable for Database {
    fn dialect(&self) -> &'static str {
        self.engine.dialect()
    }

    fn start(&self, question: Question) -> Box<dyn Results> {
        let feed = Arc::new(Feed {
            buffer: Mutex::default(),
            room: Condvar::new(),
            reader: thread::current(),
        });
        let mut worker = Worker::new(self);
        let (database, filled, watch) = (self.clone(), feed.clone(), worker.watch.clone());
        worker.start(move |connection| {
            let outcome = connection
                .and_then(|connection| filled.fill(connection, &database, &question, &watch));
            lock(&filled.buffer).outcome = Some(outcome);
            filled.reader.unpark();
        });
        worker.retire();
        Box::new(Reader { feed, worker })
    }
}

impl Feed {
    fn fill(
        &self,
        connection: &mut dyn Connection,
        database: &Database,
        question: &Question,
        watch: &Watch,
    ) -> Outcome {
        let mut left = database.max_size;
        let mut emit = |row: &[u8]| {
            left = left.checked_sub(row.len() as u64).ok_or_else(|| {
                let limit = size(database.max_size);
                format!("the result was cut off at the database's limit of {limit} (max-size)")
            })?;
            self.push(row, watch)
        };
        match question {
            Question::Tables => (connection.tables()?.iter())
                .try_for_each(|table| emit(format!("{table}\n").as_bytes())),
            Question::Query {
                sql,
                format,
                header,
            } => {
                let mut rows = RowWriter::new(*format, *header, &mut emit);
                connection.query(sql, database, &mut rows)?;
                rows.finish()
            }
        }
    }

    /// Adds a whole row or nothing, so that a result that is cut off ends between rows.
    fn push(&self, row: &[u8], watch: &Watch) -> Outcome {
        loop {
            watch.check()?;
            let mut buffer = lock(&self.buffer);
            if buffer.bytes.len() < LEAD {
                buffer.bytes.extend(row);
                if buffer.bytes.len() >= Block::SIZE {
                    self.reader.unpark();
                }
                return Ok(());
            }
            drop(self.room.wait_timeout(buffer, TICK));
        }
    }
}

impl Results for Reader {
    fn take(&mut self, may_be_short: bool) -> Option<Outcome<Data>> {
        let Buffer { bytes, outcome } = &mut *lock(&self.feed.buffer);
        if bytes.is_empty() {
            // One step of SQLite can outlast the limit, so the worker is not left to report it.
            let overdue = || self.worker.watch.check().err().map(Err);
            return Some(outcome.clone().or_else(overdue)?.map(|()| Data::default()));
        }
        if bytes.len() < Block::SIZE && outcome.is_none() && !may_be_short {
            return None;
        }
        self.feed.room.notify_one();
        Some(Ok(dequeue(bytes, Block::SIZE)))
    }
}
