//! Writes a run's rows.

use std::mem;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Map, Value};

use super::digest::{Digest, chain};
use super::json::Json;
use super::parameters::Parameters;
use super::results::{DONE, Received, RunResult};
use super::writers::Writers;
use super::{EXIT_ROW, RUN_ROW};
use crate::error::Result;
use crate::kernel::{Answer, Call, Ending, Notes, Pid, Reply, Stream};
use crate::store::{Block, CallWriter, Db, Hash, Header, Journal, PayloadId, Row, Seal, State};

/// What a row takes beyond its JSON, and a payload's id in the row that ends the run.
const ROW_BYTES: usize = 48;
const ID_BYTES: usize = 12;

pub(crate) struct Recorder<'db> {
    db: &'db Db,
    run: u64,
    header: Header,
    started: Instant,
    writer: CallWriter<'db>,
    /// The id of the run's first row, once it has been sealed.
    first_call: Option<u64>,
    digest: Digest,
    parameters: Parameters,
    result: Json,
    /// The hashes of the payloads that the next row names.
    named: Vec<Hash>,
    stdout: Output,
    stderr: Output,
    rows: u64,
    writers: Writers<'db>,
}

/// What the row that ends a run says.
pub(crate) struct Closing {
    pub state: State,
    pub exit_code: u8,
    pub cwd: Option<String>,
    pub root: Option<String>,
    pub limits: Option<Map<String, Value>>,
}

impl Closing {
    /// That of a run that executed no wasm.
    pub const EDIT: Self = Self {
        state: State::Exited,
        exit_code: 0,
        cwd: None,
        root: None,
        limits: None,
    };
}

impl<'db> Recorder<'db> {
    pub fn new(db: &'db Db, run: u64, header: Header) -> Self {
        Self {
            db,
            run,
            digest: Digest::new(run, &header),
            writers: Writers::new(db, run, &header),
            header,
            started: Instant::now(),
            writer: CallWriter::new(db),
            first_call: None,
            parameters: Parameters::default(),
            result: Json::default(),
            named: Vec::new(),
            stdout: Output::default(),
            stderr: Output::default(),
            rows: 0,
        }
    }

    /// Says that the guests have the built-in devices, in the directory that is their root.
    pub fn expect_devices_in(&mut self, root: &str) {
        self.writers.root_of_devices = Some(root.to_owned());
    }

    /// Whether a guest has made a call or ended.
    pub fn has_rows(&self) -> bool {
        self.rows > 0
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// About how much has been recorded and is not in the store yet.
    pub fn unwritten(&self) -> u64 {
        let (rows, text) = self.writer.waiting();
        (rows * ROW_BYTES + text + self.stdout.unwritten() + self.stderr.unwritten()) as u64
    }

    /// Records a call that began at `since` and has just been answered. Returns the bytes that its
    /// row and its output take.
    pub fn call(
        &mut self,
        pid: Pid,
        call: &Call,
        answer: &Answer,
        notes: &Notes,
        since: Instant,
    ) -> Result<u64> {
        let name = self.parameters.set_call(self.run, pid, call, answer, notes);
        self.writers.note(pid, call, answer, notes)?;
        let mut printed = 0;
        if let (Call::Write { bytes, .. }, &Ok(Reply::Written(count)), Some(stream)) =
            (call, answer, notes.stream)
        {
            let output = if stream == Stream::Stderr {
                &mut self.stderr
            } else {
                &mut self.stdout
            };
            output.append(self.db, &bytes[..count])?;
            printed = count as u64;
        }
        let row = match answer {
            Ok(Reply::Done) => self.row(name, None, Ok(DONE), since),
            Ok(reply) => {
                let mut result = mem::take(&mut self.result);
                self.set_result(&mut result, reply, notes)?;
                let row = self.row(name, None, Ok(result.as_str()), since);
                self.result = result;
                row
            }
            Err(errno) => self.row(name, None, Err(errno.name()), since),
        };
        Ok(row? + printed)
    }

    /// Returns the bytes that the row takes.
    pub fn exit(&mut self, pid: Pid, ending: &Ending, notes: &Notes) -> Result<u64> {
        self.writers.exit(pid);
        self.parameters.set_exit(self.run, pid, ending, notes);
        let result = match ending {
            Ending::Trap(message) => &crate::to_json(&serde_json::json!({ "message": message })),
            _ => DONE,
        };
        self.row(EXIT_ROW, None, Ok(result), Instant::now())
    }

    /// Makes the run so far durable, sealed as it must be should the host die before the next commit.
    pub fn commit_so_far(&mut self, journal: Journal) -> Result<()> {
        let closing = Closing {
            state: State::Interrupted,
            exit_code: State::NO_EXIT_CODE,
            ..Closing::EDIT
        };
        let (digest, rows) = (self.digest.clone(), self.rows);
        journal.commit_so_far(|| self.finish(&closing))?;
        (self.digest, self.rows) = (digest, rows);
        Ok(())
    }

    /// Writes the row that ends the run, and seals it.
    pub fn finish(&mut self, closing: &Closing) -> Result<()> {
        #[derive(Serialize)]
        struct RunParameters<'a> {
            run: u64,
            argv: &'a serde_json::value::RawValue,
            #[serde(skip_serializing_if = "Option::is_none")]
            session: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            cwd: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            root: Option<&'a str>,
            #[serde(flatten)]
            limits: Option<&'a Map<String, Value>>,
            #[serde(skip_serializing_if = "crate::is_default")]
            dry_run: bool,
        }
        let parameters = crate::to_json(&RunParameters {
            run: self.run,
            argv: serde_json::from_str(&self.header.argv).expect("a new header's argv is JSON"),
            session: self.header.session.as_deref(),
            cwd: closing.cwd.as_deref(),
            root: closing.root.as_deref(),
            limits: closing.limits.as_ref(),
            dry_run: self.header.dry_run,
        });
        let Closing {
            state, exit_code, ..
        } = *closing;
        let result = crate::to_json(&RunResult {
            state: state.as_str().into(),
            exit_code,
            stdout: self.stdout.finish(self.db, &mut self.named)?,
            stderr: self.stderr.finish(self.db, &mut self.named)?,
        });
        self.row(RUN_ROW, Some(&parameters), Ok(&result), self.started)?;
        let duration_ms = self.started.elapsed().as_millis() as u64;
        let digest = self.digest.finish(state, exit_code, duration_ms);
        let written = mem::replace(&mut self.writer, CallWriter::new(self.db)).finish()?;
        let seal = Seal {
            exit_code,
            duration_ms,
            calls: *self.first_call.get_or_insert(*written.start())..=*written.end(),
            chain: chain(self.db, self.run, &digest)?,
            digest,
        };
        self.db.seal_run(self.run, state, &seal)
    }

    fn set_result(&mut self, result: &mut Json, reply: &Reply, notes: &Notes) -> Result<()> {
        let Reply::Data(data) = reply else {
            if let Reply::Started(started) = reply
                && let Some(program) = started.program
            {
                self.named.push(self.db.payload_hash(program)?);
            }
            result.set(reply);
            return Ok(());
        };
        let mut received = Received {
            len: data.len,
            data: Vec::new(),
            skip: 0,
        };
        if notes.pipe.is_none() && !data.is_empty() {
            received.skip = data.skip;
            for block in &data.blocks {
                let (id, hash) = self.db.save_block(block)?;
                received.data.push(id);
                self.named.push(hash);
            }
        }
        result.set(&received);
        Ok(())
    }

    /// Without `parameters`, the row has those that were last set. Returns the bytes that it takes.
    fn row(
        &mut self,
        name: &'static str,
        parameters: Option<&str>,
        outcome: Result<&str, &'static str>,
        since: Instant,
    ) -> Result<u64> {
        let second = |moment: Instant| {
            let elapsed = moment.saturating_duration_since(self.started).as_millis() as u64;
            ((self.header.started_ms + elapsed) / 1000) as i64
        };
        let seconds = second(since)..=second(Instant::now());
        let parameters = parameters.unwrap_or_else(|| self.parameters.as_str());
        self.digest.add_row(&Row::new(
            name,
            Some(parameters),
            outcome.map(Some),
            seconds.clone(),
        ));
        self.named
            .drain(..)
            .for_each(|hash| self.digest.add_payload(&hash));
        self.writer.push(name, parameters, outcome, seconds)?;
        self.rows += 1;
        Ok((ROW_BYTES + parameters.len() + outcome.map_or(0, str::len)) as u64)
    }
}

/// One of the run's output streams, cut into payloads.
#[derive(Default)]
struct Output {
    saved: Vec<(PayloadId, Hash)>,
    rest: Vec<u8>,
}

impl Output {
    fn unwritten(&self) -> usize {
        self.rest.len() + self.saved.len() * ID_BYTES
    }

    fn append(&mut self, db: &Db, mut bytes: &[u8]) -> Result<()> {
        while let Some((head, tail)) = bytes.split_at_checked(Block::SIZE - self.rest.len()) {
            self.rest.extend_from_slice(head);
            self.save(db)?;
            bytes = tail;
        }
        self.rest.extend_from_slice(bytes);
        Ok(())
    }

    fn save(&mut self, db: &Db) -> Result<()> {
        self.saved.push(db.save_payload(&self.rest)?);
        self.rest.clear();
        Ok(())
    }

    fn finish(&mut self, db: &Db, hashes: &mut Vec<Hash>) -> Result<Vec<PayloadId>> {
        if !self.rest.is_empty() {
            self.save(db)?;
        }
        hashes.extend(self.saved.iter().map(|(_, hash)| hash));
        Ok(self.saved.iter().map(|&(id, _)| id).collect())
    }
}
