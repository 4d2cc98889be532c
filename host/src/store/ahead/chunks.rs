//! The chunks ahead of each reader, who is followed through a large file and from file to file.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use rusqlite::Connection;

use super::preparer::Preparer;
use crate::error::{Error, Result};
use crate::store::db::{Fetch, failure};
use crate::store::{Block, Db, Ino, payloads};

const MOST_READERS: usize = 4;
/// The bytes that a reader must have earned for a load, and the most that it can.
const LEAST_EARNED: usize = 32 << 10;
const MOST_EARNED: usize = 1 << 20;
/// What a chunk counts as beyond its bytes, which bounds the number of tiny ones.
const CHUNK_OVERHEAD: usize = 1 << 10;
/// Directories and empty files take numbers too.
const LONGEST_STEP: Ino = 8;
/// Each read takes one statement to find its payload. With more than this, the run needs the connection.
const STATEMENTS_PER_BUSY_READ: u64 = 2;

/// A file, and the index of one of its chunks.
pub(in crate::store) type Place = (Ino, u64);

#[derive(Default)]
pub(in crate::store) struct ChunksAhead {
    /// The most recent first.
    readers: VecDeque<Reader>,
    preparer: Option<Preparer>,
    reads: u64,
    /// How many reads and statements there had been at the last load.
    counts_at_load: (u64, u64),
}

#[derive(Default)]
struct Reader {
    last_read: Place,
    loaded: VecDeque<(Place, Arc<Block>)>,
    loaded_bytes: usize,
    earned_bytes: usize,
    crosses_files: bool,
    /// Whether the last load took all that there was.
    is_at_end: bool,
    pending: Option<Pending>,
}

struct Pending {
    load: Fetch<Load>,
    /// Its blocks before they are hashed, for a reader that would otherwise only wait.
    blocks: Receiver<Vec<Arc<Block>>>,
}

#[derive(Default)]
struct Load {
    chunks: Vec<(Place, Arc<Block>)>,
    has_more: bool,
}

struct Stretch {
    after: Place,
    last_ino: Ino,
    bytes: usize,
}

impl ChunksAhead {
    /// A chunk as the store has it.
    pub fn read(&mut self, db: &Db, place: Place) -> Result<Arc<Block>> {
        self.reads += 1;
        let known = (self.readers.iter()).position(|reader| reader.is_heading_for(place));
        let mut reader = (known.and_then(|index| self.readers.remove(index))).unwrap_or_default();
        let block = match reader.take(place) {
            Some(block) => block,
            None => Block::new(db.read_chunk(place.0, place.1)?.unwrap_or_default()),
        };
        if known.is_some() {
            reader.earned_bytes = MOST_EARNED.min(reader.earned_bytes + weight(&block));
            reader.crosses_files |= place.0 != reader.last_read.0;
        }
        reader.last_read = place;
        if block.saved_as.get().is_some() {
            // An errand's lookup counts as the run's own, for the cache's size and the next load.
            db.count_statement()?;
            db.last_payload_was_new.set(false);
        }
        self.readers.truncate(MOST_READERS - 1);
        self.readers.push_front(reader);
        Ok(block)
    }

    /// # Safety
    ///
    /// No statement or other borrow of the connection may be alive.
    pub unsafe fn keep_up(&mut self, db: &Db) -> Result<()> {
        for reader in &mut self.readers {
            if let Some(load) = (reader.pending.as_ref()).and_then(|pending| pending.load.poll()) {
                reader.add(load);
            }
            let Some(stretch) = reader.due() else {
                continue;
            };
            let counts = (self.reads, db.statements());
            let (reads, statements) = mem::replace(&mut self.counts_at_load, counts);
            let is_busy =
                counts.1.saturating_sub(statements) > STATEMENTS_PER_BUSY_READ * (counts.0 - reads);
            let are_likely_new = db.last_payload_was_new.get();
            if is_busy || are_likely_new {
                // The run's own statements would wait for an errand, and for its hashing too.
                let load = db.fetch_now(|connection, load| stretch.load(connection, load))?;
                let preparer = self.preparer.get_or_insert_with(Preparer::start);
                preparer.offer(load.blocks(), are_likely_new);
                reader.add(load);
            } else {
                // SAFETY: the caller's promise.
                reader.pending = Some(unsafe { stretch.ask(db) }?);
            }
        }
        Ok(())
    }

    /// Must be called when a file's rows change.
    pub fn forget(&mut self, ino: Ino) {
        self.readers.iter_mut().for_each(Reader::await_load);
        let has_it = |reader: &Reader| {
            (reader.loaded.back()).is_some_and(|((last, _), _)| ino <= *last)
                && reader.last_read.0 <= ino
        };
        self.readers.retain(|reader| !has_it(reader));
    }
}

impl Reader {
    fn farthest(&self) -> Place {
        (self.loaded.back()).map_or(self.last_read, |&(place, _)| place)
    }

    fn is_heading_for(&self, place: Place) -> bool {
        let (ino, index) = self.farthest();
        place > self.last_read
            && (place <= (ino, index + 1) || (place.1 == 0 && place.0 <= ino + LONGEST_STEP))
    }

    fn take(&mut self, wanted: Place) -> Option<Arc<Block>> {
        if wanted > self.farthest() {
            self.await_load();
        }
        while let Some((place, block)) = self.loaded.pop_front_if(|(place, _)| *place <= wanted) {
            self.loaded_bytes -= weight(&block);
            if place == wanted {
                return Some(block);
            }
            self.earned_bytes = self.earned_bytes.saturating_sub(2 * weight(&block));
        }
        self.is_at_end = false;
        None
    }

    fn due(&self) -> Option<Stretch> {
        let is_due = self.pending.is_none()
            && !self.is_at_end
            && self.earned_bytes >= LEAST_EARNED
            && self.loaded_bytes < self.earned_bytes;
        is_due.then(|| Stretch {
            after: self.farthest(),
            last_ino: match self.crosses_files {
                true => i64::MAX as Ino,
                false => self.last_read.0,
            },
            bytes: self.earned_bytes / 2,
        })
    }

    fn await_load(&mut self) {
        if let Some(pending) = self.pending.take() {
            let blocks = pending.blocks.recv().unwrap_or_default();
            let unhashed = (blocks.iter().rev()).take_while(|block| block.prepared.get().is_none());
            unhashed.for_each(|block| _ = block.prepare(false));
            self.add(pending.load.wait());
        }
    }

    fn add(&mut self, load: Load) {
        let weights = load.chunks.iter().map(|(_, block)| weight(block));
        self.loaded_bytes += weights.sum::<usize>();
        self.loaded.extend(load.chunks);
        (self.is_at_end, self.pending) = (!load.has_more, None);
    }
}

impl Load {
    fn blocks(&self) -> Vec<Arc<Block>> {
        self.chunks.iter().map(|(_, block)| block.clone()).collect()
    }
}

impl Stretch {
    /// Has an errand load the chunks and find their payloads.
    ///
    /// # Safety
    ///
    /// As for [`Db::fetch`].
    unsafe fn ask(self, db: &Db) -> Result<Pending> {
        let (sender, blocks) = mpsc::channel();
        let read = move |connection: &Connection, load: &mut Load| {
            self.load(connection, load)?;
            let _ = sender.send(load.blocks());
            payloads::recognize(connection, load.chunks.iter().map(|(_, block)| &**block))
        };
        // SAFETY: the caller's promise.
        unsafe { db.fetch(read) }.map(|load| Pending { load, blocks })
    }

    fn load(self, connection: &Connection, load: &mut Load) -> Result<()> {
        let sql = "SELECT ino, chunk_index, data FROM fs_data
                   WHERE (ino, chunk_index) > (?, ?) AND ino <= ? ORDER BY ino, chunk_index";
        let mut statement = connection.prepare_cached(sql).map_err(failure)?;
        let bounds = [self.after.0, self.after.1, self.last_ino];
        let mut rows = statement.query(bounds).map_err(failure)?;
        let (mut last, mut loaded_bytes) = (self.after, 0);
        while let Some(row) = rows.next().map_err(failure)? {
            let read = || Ok(((row.get(0)?, row.get(1)?), row.get_ref(2)?.as_bytes()?));
            let (place, bytes): (Place, _) = read().map_err(failure)?;
            if place <= mem::replace(&mut last, place) {
                return Err(Error::damaged("the rows of fs_data are out of order"));
            }
            let block = Block::new(bytes.to_vec());
            loaded_bytes += weight(&block);
            load.chunks.push((place, block));
            if loaded_bytes >= self.bytes {
                load.has_more = true;
                break;
            }
        }
        Ok(())
    }
}

fn weight(block: &Block) -> usize {
    block.bytes().len() + CHUNK_OVERHEAD
}
