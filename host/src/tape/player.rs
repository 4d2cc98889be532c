//! Reads a run's rows back: it holds each call against its row, and gives the recorded answer.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;

use super::digest::Digest;
use super::parameters::Parameters;
use super::results::{DONE, Received, RunResult};
use super::{EXIT_ROW, RUN_ROW};
use crate::error::{Error, Result};
use crate::kernel::{Answer, Call, Ending, Notes, Pid, Reply, Stream, dequeue};
use crate::store::{Block, Data, Db, PayloadId, Row, Run, Seal};
use crate::vfs::Errno;

const CACHED_PAYLOAD_BYTES: usize = 32 << 20;
/// Above what any one call receives: the chunks around a read, or one key's value.
const MAX_RECEIVED_BYTES: usize = 512 << 20;
/// How much of two differing outputs is shown.
const EXCERPT: usize = 60;

/// What a replay did, where the tape has something else.
pub(crate) struct Mismatch {
    /// Added to the row when it is shown.
    pub recorded_detail: String,
    pub happened: String,
}

impl Mismatch {
    pub fn new(happened: impl Into<String>) -> Self {
        Self {
            recorded_detail: String::new(),
            happened: happened.into(),
        }
    }
}

/// What a row asks of the replay.
pub(crate) enum Cue {
    /// The process runs until it calls or ends, and that must be what the row says.
    Expect(Pid, Notes),
    /// Something outside the process ended it, at no particular point.
    Drop(Pid),
    End,
}

pub(crate) struct Player<'db> {
    db: &'db Db,
    run: &'db Run,
    digest: Digest,
    parameters: Parameters,
    payloads: HashMap<PayloadId, Arc<Block>>,
    cached_bytes: usize,
    pipes: HashMap<u64, VecDeque<u8>>,
    stdout: RecordedOutput,
    stderr: RecordedOutput,
}

impl<'db> Player<'db> {
    pub fn new(db: &'db Db, run: &'db Run, seal: &Seal) -> Result<Self> {
        let last = *seal.calls.end();
        let closing = db.scan_calls(last..=last, |_, row| {
            Ok(row
                .result
                .and_then(|result| serde_json::from_str::<RunResult>(result).ok()))
        })?;
        let closing = closing.unwrap_or_default();
        Ok(Self {
            db,
            run,
            digest: Digest::new(run.id, &run.header),
            parameters: Parameters::default(),
            payloads: HashMap::default(),
            cached_bytes: 0,
            pipes: HashMap::default(),
            stdout: RecordedOutput::new(closing.stdout),
            stderr: RecordedOutput::new(closing.stderr),
        })
    }

    /// Takes the run's next row.
    pub fn cue(&mut self, row: &Row) -> Result<Cue> {
        #[derive(Deserialize)]
        struct Known<'a> {
            pid: Pid,
            cause: Option<&'a str>,
            path: Option<String>,
            to: Option<String>,
            stream: Option<Stream>,
            pipe: Option<u64>,
            #[serde(default)]
            dropped: Vec<u64>,
        }
        self.digest.add_stored(self.db, row)?;
        if row.name == RUN_ROW {
            return Ok(Cue::End);
        }
        let Known {
            pid,
            cause,
            path,
            to,
            stream,
            pipe,
            dropped,
        } = parse(row.parameters)?;
        for pipe in &dropped {
            self.pipes.remove(pipe);
        }
        Ok(match cause {
            None | Some("exit" | "trap") => Cue::Expect(
                pid,
                Notes {
                    path,
                    to,
                    stream,
                    pipe,
                    dropped,
                },
            ),
            Some(_) => Cue::Drop(pid),
        })
    }

    pub fn answer(
        &mut self,
        row: &Row,
        pid: Pid,
        call: &Call,
        notes: &Notes,
    ) -> Result<Result<Answer, Mismatch>> {
        let answer = self.recorded_answer(row, notes)?;
        let name = self
            .parameters
            .set_call(self.run.id, pid, call, &answer, notes);
        if let Some(mismatch) = self.compare(row, name) {
            return Ok(Err(mismatch));
        }
        if let (Call::Write { bytes, .. }, Ok(Reply::Written(count))) = (call, &answer) {
            let written = bytes.get(..*count).unwrap_or(bytes);
            if let Some(pipe) = notes.pipe {
                self.pipes.entry(pipe).or_default().extend(written);
            } else if let Some(stream) = notes.stream {
                let output = if stream == Stream::Stderr {
                    &mut self.stderr
                } else {
                    &mut self.stdout
                };
                let recorded = output.next(self.db, written.len())?;
                if recorded != written {
                    return Ok(Err(self.different_output(name, &recorded, written)));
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
        let mut mismatch = self.compare(row, EXIT_ROW)?;
        self.parameters
            .set_exit(self.run.id, pid, ending, &Notes::default());
        mismatch.happened = format!("{EXIT_ROW} {}", self.parameters.as_str());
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

    fn compare(&self, row: &Row, name: &str) -> Option<Mismatch> {
        let parameters = self.parameters.as_str();
        (row.name != name || row.parameters != Some(parameters))
            .then(|| Mismatch::new(format!("{name} {parameters}")))
    }

    fn different_output(&self, name: &str, recorded: &[u8], written: &[u8]) -> Mismatch {
        let same = recorded
            .iter()
            .zip(written)
            .take_while(|(a, b)| a == b)
            .count();
        let from = same.saturating_sub(EXCERPT / 4);
        let excerpt = |bytes: &[u8]| {
            let shown = &bytes[from..bytes.len().min(from + EXCERPT)];
            format!(", writing \"{}\" from byte {from}", shown.escape_ascii())
        };
        Mismatch {
            recorded_detail: excerpt(recorded),
            happened: format!("{name} {}{}", self.parameters.as_str(), excerpt(written)),
        }
    }

    fn recorded_answer(&mut self, row: &Row, notes: &Notes) -> Result<Answer> {
        if let Some(name) = row.error {
            return Errno::named(name).map(Err).ok_or_else(unreadable);
        }
        Ok(Ok(match row.result {
            _ if row.name == EXIT_ROW => Reply::Done,
            Some(DONE) => Reply::Done,
            Some(result) if Received::is_in(result) => {
                Reply::Data(self.data(parse(row.result)?, notes)?)
            }
            result => parse(result)?,
        }))
    }

    fn data(&mut self, received: Received, notes: &Notes) -> Result<Data> {
        let Received { len, data, skip } = received;
        if let Some(pipe) = notes.pipe {
            let mut queue = self.pipes.remove(&pipe).unwrap_or_default();
            let data = dequeue(&mut queue, len);
            if !queue.is_empty() {
                self.pipes.insert(pipe, queue);
            }
            return Some(data)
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

fn parse<'a, T: Deserialize<'a>>(json: Option<&'a str>) -> Result<T> {
    json.and_then(|json| serde_json::from_str(json).ok())
        .ok_or_else(unreadable)
}

fn unreadable() -> Error {
    Error::damaged("the row is not one that tapebox writes")
}

fn too_short() -> Error {
    Error::damaged("the row has more bytes than its source holds")
}
