//! The hash over a run's rows, and the chain that links each run to those before it.

use std::collections::BTreeSet;

use super::results;
use crate::error::Result;
use crate::store::{Db, Hash, Header, PayloadId, Row, Run, Seal, State};

/// BLAKE3 is several times faster on whole multiples of this than on one row at a time.
const GATHERED_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub(super) struct Digest {
    hasher: blake3::Hasher,
    gathered: Vec<u8>,
    last_payload: Option<(PayloadId, Hash)>,
}

impl Digest {
    pub fn new(run: u64, header: &Header) -> Self {
        let mut digest = Self {
            hasher: blake3::Hasher::new(),
            gathered: Vec::new(),
            last_payload: None,
        };
        for number in [run, header.started_ms, header.dry_run.into()] {
            digest.number(number as i64);
        }
        digest.text(Some(&header.argv));
        digest.text(header.session.as_deref());
        digest.gathered.extend(header.program.unwrap_or_default());
        digest
    }

    /// The hashes of the payloads that the row names must follow.
    pub fn add_row(&mut self, row: &Row) {
        if self.gathered.len() >= GATHERED_BYTES {
            let whole = self.gathered.len() / GATHERED_BYTES * GATHERED_BYTES;
            self.hasher.update(self.gathered.drain(..whole).as_slice());
        }
        row.texts().into_iter().for_each(|text| self.text(text));
        for number in [Some(row.started_at), row.completed_at, row.duration_ms] {
            self.number(number.unwrap_or(-1));
        }
    }

    pub fn add_payload(&mut self, hash: &Hash) {
        self.gathered.extend(hash);
    }

    /// Adds a row of the store, with its payloads.
    pub fn add_stored(&mut self, db: &Db, row: &Row) -> Result<()> {
        self.add_row(row);
        for id in results::payloads(row) {
            let hash = match self.last_payload {
                Some((last, hash)) if last == id => hash,
                _ => db.payload_hash(id)?,
            };
            self.last_payload = Some((id, hash));
            self.add_payload(&hash);
        }
        Ok(())
    }

    pub fn finish(&mut self, state: State, exit_code: u8, duration_ms: u64) -> Hash {
        self.text(Some(state.as_str()));
        self.number(exit_code.into());
        self.number(duration_ms as i64);
        self.hasher.update(&self.gathered).finalize().into()
    }

    /// What is wrong with the run's seal, given all its rows.
    pub fn contradiction(
        mut self,
        db: &Db,
        run: &Run,
        seal: &Seal,
    ) -> Result<Option<&'static str>> {
        let digest = self.finish(run.state.as_sealed(), seal.exit_code, seal.duration_ms);
        Ok(if digest != seal.digest {
            Some("its rows are not those that were recorded")
        } else if chain(db, run.id, &digest)? != seal.chain {
            Some("the hash chain does not lead to it from the run before")
        } else {
            None
        })
    }

    fn text(&mut self, text: Option<&str>) {
        self.gathered.extend(
            text.map_or(u32::MAX, |text| text.len() as u32)
                .to_le_bytes(),
        );
        self.gathered.extend(text.unwrap_or_default().as_bytes());
    }

    fn number(&mut self, number: i64) {
        self.gathered.extend(number.to_le_bytes());
    }
}

/// The head of the chain once `run` has joined it.
pub(super) fn chain(db: &Db, run: u64, digest: &Hash) -> Result<Hash> {
    let before = db.chain_before(run)?.unwrap_or_default();
    Ok(blake3::hash(&[before, *digest].concat()).into())
}

/// What is wrong with a finished run's rows, if anything.
pub(crate) fn verify(db: &Db, run: &Run, seal: &Seal) -> Result<Option<&'static str>> {
    let mut digest = Digest::new(run.id, &run.header);
    db.scan_calls(seal.calls.clone(), |_, row| {
        digest.add_stored(db, row).map(|()| None::<()>)
    })?;
    digest.contradiction(db, run, seal)
}

impl Db {
    /// The payloads that a finished run's rows name, and whose hashes its digest covers.
    pub fn payloads_of(&self, seal: &Seal) -> Result<BTreeSet<PayloadId>> {
        let mut named = BTreeSet::new();
        self.scan_calls(seal.calls.clone(), |_, row| {
            named.extend(results::payloads(row));
            Ok(None::<()>)
        })?;
        Ok(named)
    }
}
