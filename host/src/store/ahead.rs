//! Chunks that are loaded before they are asked for, so that another thread can make them ready for
//! the tape while the guest computes.
//!
//! A reader is followed through a large file, and from file to file: a tree that was put or copied
//! has its inode numbers in the order of a walk. It earns what is loaded for it by what it has read,
//! so a wrong guess costs little.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use super::db::failure;
use super::{Block, Db, Ino};
use crate::error::{Error, Result};

const MOST_READERS: usize = 4;
/// The bytes of one load.
const SMALLEST_LOAD: usize = 32 << 10;
const LARGEST_LOAD: usize = 1 << 20;
/// What a chunk counts as beyond its bytes, which bounds the number of tiny ones.
const CHUNK_OVERHEAD: usize = 1 << 10;
/// Directories and empty files take numbers too.
const LONGEST_STEP: Ino = 8;

/// A file, and the index of one of its chunks.
pub(super) type Place = (Ino, u64);

#[derive(Default)]
pub(super) struct ReadAhead {
    /// The most recent first.
    readers: VecDeque<Reader>,
    /// To the thread that hashes blocks, and compresses them if they are likely to be new payloads.
    preparer: Option<SyncSender<(Vec<Arc<Block>>, bool)>>,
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
}

impl ReadAhead {
    /// A chunk as the store has it.
    pub fn read(&mut self, db: &Db, place: Place) -> Result<Arc<Block>> {
        let known = (self.readers.iter()).position(|reader| reader.is_heading_for(place));
        let mut reader = (known.and_then(|index| self.readers.remove(index))).unwrap_or_default();
        let block = match reader.take(place) {
            Some(block) => block,
            None => Block::new(db.read_chunk(place.0, place.1)?.unwrap_or_default()),
        };
        if known.is_some() {
            reader.earned_bytes = LARGEST_LOAD.min(reader.earned_bytes + weight(&block));
            reader.crosses_files |= place.0 != reader.last_read.0;
        }
        reader.last_read = place;
        let known_chunks = reader.loaded.len();
        match reader.load_more(db) {
            // Damage is an error only for whoever gets that far.
            Ok(()) | Err(Error::Damaged { .. }) => {}
            Err(error) => return Err(error),
        }
        if reader.loaded.len() > known_chunks {
            let blocks = (reader.loaded.range(known_chunks..)).map(|(_, block)| block.clone());
            self.prepare(blocks.collect(), db.last_payload_was_new.get());
        }
        self.readers.truncate(MOST_READERS - 1);
        self.readers.push_front(reader);
        Ok(block)
    }

    /// Whatever the thread does not get to is done when the block is saved. It starts from the far
    /// end, so that the two meet only once.
    fn prepare(&mut self, blocks: Vec<Arc<Block>>, are_likely_new: bool) {
        let preparer = self.preparer.get_or_insert_with(|| {
            let (preparer, loads) = mpsc::sync_channel::<(Vec<Arc<Block>>, _)>(MOST_READERS);
            let _ = thread::Builder::new().spawn(|| {
                for (blocks, packs) in loads {
                    blocks
                        .iter()
                        .rev()
                        .for_each(|block| _ = block.prepare(packs));
                }
            });
            preparer
        });
        let _ = preparer.try_send((blocks, are_likely_new));
    }

    /// Must be called when a file's rows change.
    pub fn forget(&mut self, ino: Ino) {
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

    fn load_more(&mut self, db: &Db) -> Result<()> {
        if self.is_at_end
            || self.earned_bytes < SMALLEST_LOAD
            || self.loaded_bytes > self.earned_bytes / 2
        {
            return Ok(());
        }
        // Until a load stops for want of room.
        self.is_at_end = true;
        let (ino, index) = self.farthest();
        let last_ino = Some(ino).filter(|_| !self.crosses_files);
        let sql = "SELECT ino, chunk_index, data FROM fs_data
                   WHERE (ino, chunk_index) > (?, ?) AND ino <= ? ORDER BY ino, chunk_index";
        let mut statement = db.statement(sql)?;
        let bounds = [ino, index, last_ino.unwrap_or(i64::MAX as Ino)];
        let mut rows = statement.query(bounds).map_err(failure)?;
        let goal = self.loaded_bytes + self.earned_bytes;
        while let Some(row) = rows.next().map_err(failure)? {
            let read = || Ok(((row.get(0)?, row.get(1)?), row.get_ref(2)?.as_bytes()?));
            let (place, bytes): (Place, _) = read().map_err(failure)?;
            if place <= self.farthest() {
                return Err(Error::damaged("the rows of fs_data are out of order"));
            }
            let block = Block::new(bytes.to_vec());
            self.loaded_bytes += weight(&block);
            self.loaded.push_back((place, block));
            if self.loaded_bytes >= goal {
                self.is_at_end = false;
                break;
            }
        }
        Ok(())
    }
}

fn weight(block: &Block) -> usize {
    block.bytes().len() + CHUNK_OVERHEAD
}
