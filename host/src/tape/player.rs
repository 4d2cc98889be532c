//! Reads a run's rows back: it holds each call against its row, and gives the recorded answer.

use std::sync::Arc;

use foldhash::HashMap;

use super::EXIT_ROW;
use super::digest::Digest;
use super::parameters::Parameters;
use super::pipes::Pipes;
use super::reading::{Cue, Outcome, Reading, parse};
use super::results::{Received, RunResult};
use crate::error::{Error, Result};
use crate::kernel::{Answer, Call, Ending, MAX_TRANSFER, Notes, Pid, Reply, Stream};
use crate::store::{Block, Data, Db, PayloadId, Row, Run, Seal};

const CACHED_PAYLOAD_BYTES: usize = 32 << 20;
/// Above what any one call receives: the chunks around a read, or one key's value.
const MAX_RECEIVED_BYTES: usize = 512 << 20;

/// What a replay did, where the tape has something else.
pub(crate) struct Mismatch {
    pub happened: String,
    /// The bytes of the recorded call and of the replay's, where that is a write.
    pub recorded_bytes: Option<Vec<u8>>,
    pub written_bytes: Option<Vec<u8>>,
}

impl Mismatch {
    pub fn new(happened: impl Into<String>) -> Self {
        Self {
            happened: happened.into(),
            recorded_bytes: None,
            written_bytes: None,
        }
    }
}

pub(crate) struct Player<'db> {
    db: &'db Db,
    run: &'db Run,
    digest: Digest,
    parameters: Parameters,
    /// That of the row that was taken last.
    outcome: Option<Outcome>,
    payloads: HashMap<PayloadId, Arc<Block>>,
    cached_bytes: usize,
    pipes: Pipes,
    stdout: RecordedOutput,
    stderr: RecordedOutput,
}

impl<'db> Player<'db> {
    pub fn new(db: &'db Db, run: &'db Run, seal: &Seal) -> Result<Self> {
        let last = *seal.calls.end();
        let closing = db.scan_calls(last..=last, |_, row| Ok(parse::<RunResult>(row.result)))?;
        let closing = closing.unwrap_or_default();
        Ok(Self {
            db,
            run,
            digest: Digest::new(run.id, &run.header),
            parameters: Parameters::default(),
            outcome: None,
            payloads: HashMap::default(),
            cached_bytes: 0,
            pipes: Pipes::default(),
            stdout: RecordedOutput::new(closing.stdout),
            stderr: RecordedOutput::new(closing.stderr),
        })
    }

    /// Takes the run's next row.
    pub fn cue(&mut self, row: &Row, reading: Reading) -> Result<Cue> {
        self.digest.add_stored(self.db, row)?;
        self.outcome = reading.outcome;
        let cue = reading.cue.ok_or_else(unreadable)?;
        if let Cue::Expect(_, notes) | Cue::Drop(_, notes) | Cue::Overflow(_, notes) = &cue {
            (notes.dropped.iter()).for_each(|&pipe| self.pipes.remove(pipe));
        }
        Ok(cue)
    }

    /// The memory that pipes' unread bytes take.
    pub fn queued_bytes(&self) -> usize {
        self.pipes.bytes()
    }

    /// What a row that the replay did not match wrote to standard output or error, if anything.
    pub fn recorded_output(&mut self, row: &Row, notes: &Notes) -> Result<Option<Vec<u8>>> {
        match (notes.stream, parse(row.result)) {
            (Some(stream), Some(Reply::Written(count))) => {
                self.next_output(stream, count.min(MAX_TRANSFER)).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn answer(
        &mut self,
        row: &Row,
        pid: Pid,
        call: &Call,
        notes: &Notes,
    ) -> Result<Result<Answer, Mismatch>> {
        let answer = match self.outcome.take().ok_or_else(unreadable)? {
            Outcome::Whole(answer) => answer,
            Outcome::Received(received) => Ok(Reply::Data(self.data(received, notes)?)),
        };
        let name = self
            .parameters
            .set_call(self.run.id, pid, call, &answer, notes);
        if !self.matches(row, name) {
            // The notes are the recorded call's, and would mislead about another file.
            if subject(row.parameters) != subject(Some(self.parameters.as_str())) {
                (self.parameters).set_call(
                    self.run.id,
                    pid,
                    call,
                    &Ok(Reply::Done),
                    &Notes::default(),
                );
            }
            return Ok(Err(self.mismatch(name, call)));
        }
        if let (Call::Write { bytes, .. }, Ok(Reply::Written(count))) = (call, &answer) {
            let written = bytes.get(..*count).unwrap_or(bytes);
            if let Some(pipe) = notes.pipe {
                self.pipes.write(pipe, written);
            } else if let Some(stream) = notes.stream {
                let recorded = self.next_output(stream, written.len())?;
                if recorded != written {
                    return Ok(Err(Mismatch {
                        recorded_bytes: Some(recorded),
                        ..self.mismatch(name, call)
                    }));
                }
            }
        }
        Ok(Ok(answer))
    }

    pub fn exit(
        &mut self,
        row: &Row,
        pid: Pid,
        ending: &Ending,
        notes: &Notes,
    ) -> Option<Mismatch> {
        self.parameters.set_exit(self.run.id, pid, ending, notes);
        if self.matches(row, EXIT_ROW) {
            return None;
        }
        self.parameters
            .set_exit(self.run.id, pid, ending, &Notes::default());
        let mut mismatch = Mismatch::new(format!("{EXIT_ROW} {}", self.parameters.as_str()));
        if let Ending::Trap(message) = ending {
            mismatch.happened += &format!(": {message}");
        }
        Some(mismatch)
    }

    /// What is wrong with the tape as a whole, once all its rows have been taken.
    pub fn finish(mut self, seal: &Seal) -> Result<Option<&'static str>> {
        if !(self.stdout.next(self.db, 1)?.is_empty() && self.stderr.next(self.db, 1)?.is_empty()) {
            return Ok(Some("the tape has more output than its calls wrote"));
        }
        self.digest.contradiction(self.db, self.run, seal)
    }

    fn matches(&self, row: &Row, name: &str) -> bool {
        row.name == name && row.parameters == Some(self.parameters.as_str())
    }

    fn mismatch(&self, name: &str, call: &Call) -> Mismatch {
        Mismatch {
            written_bytes: match call {
                Call::Write { bytes, .. } => Some(bytes.clone()),
                _ => None,
            },
            ..Mismatch::new(format!("{name} {}", self.parameters.as_str()))
        }
    }

    fn next_output(&mut self, stream: Stream, len: usize) -> Result<Vec<u8>> {
        match stream {
            Stream::Stderr => self.stderr.next(self.db, len),
            _ => self.stdout.next(self.db, len),
        }
    }

    fn data(&mut self, received: Received, notes: &Notes) -> Result<Data> {
        let Received { len, data, skip } = received;
        if let Some(pipe) = notes.pipe {
            return Some(self.pipes.read(pipe, len))
                .filter(|data| data.len == len)
                .ok_or_else(too_short);
        }
        let (mut blocks, mut total) = (Vec::new(), 0);
        for id in data {
            let block = self.payload(id)?;
            total += block.bytes().len();
            blocks.push(block);
            if total > MAX_RECEIVED_BYTES {
                return Err(unreadable());
            }
        }
        let fits = total
            .checked_sub(skip)
            .is_some_and(|available| len <= available);
        fits.then_some(Data { blocks, skip, len })
            .ok_or_else(too_short)
    }

    fn payload(&mut self, id: PayloadId) -> Result<Arc<Block>> {
        if let Some(block) = self.payloads.get(&id) {
            return Ok(block.clone());
        }
        if self.cached_bytes > CACHED_PAYLOAD_BYTES {
            self.payloads.clear();
            self.cached_bytes = 0;
        }
        let block = Block::new(self.db.load_payload(id)?);
        self.cached_bytes += block.bytes().len() + size_of::<Block>();
        self.payloads.insert(id, block.clone());
        Ok(block)
    }
}

struct RecordedOutput {
    payloads: std::vec::IntoIter<PayloadId>,
    unread: Data,
}

impl RecordedOutput {
    fn new(payloads: Vec<PayloadId>) -> Self {
        Self {
            payloads: payloads.into_iter(),
            unread: Data::default(),
        }
    }

    /// The next `len` bytes, or all that are left.
    fn next(&mut self, db: &Db, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(len);
        loop {
            self.unread
                .take(len - bytes.len())
                .slices()
                .for_each(|slice| bytes.extend(slice));
            if bytes.len() == len {
                return Ok(bytes);
            }
            match self.payloads.next() {
                Some(id) => self.unread = Data::new(db.load_payload(id)?),
                None => return Ok(bytes),
            }
        }
    }
}

/// The parameters that say which files a call is about.
fn subject(parameters: Option<&str>) -> [Option<serde_json::Value>; 4] {
    let parameters: serde_json::Value = parse(parameters).unwrap_or_default();
    ["fd", "as", "to_fd", "to_as"].map(|key| parameters.get(key).cloned())
}

fn unreadable() -> Error {
    Error::damaged("the row is not one that tapebox writes")
}

fn too_short() -> Error {
    Error::damaged("the row has more bytes than its source holds")
}
