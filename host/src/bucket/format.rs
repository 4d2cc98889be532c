//! The bytes of commits, snapshots and their parts. `docs/buckets.md` describes them.

use serde::{Deserialize, Serialize};

use crate::error::{Error, OnHost, Result};
use crate::store::replica::{PAGE_BYTES, PageNumber, Patch};

pub(super) const FORMAT: u64 = 1;
const SEGMENT_PAGES: usize = 1024;
const RECORD_BYTES: usize = size_of::<PageNumber>() + PAGE_BYTES;
const SEGMENT_BYTES: usize = SEGMENT_PAGES * RECORD_BYTES;
const COMPRESSION_LEVEL: i32 = 1;

/// The first line of a commit or a snapshot.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Header {
    pub format: u64,
    /// Tells the store from one that had its name before.
    pub store: String,
    pub number: u64,
    /// Tells the object from its rivals for the number.
    pub nonce: String,
    /// The size of the store.
    pub pages: PageNumber,
    /// The work of applying all commits up to this one, in pages.
    pub weight: u64,
    /// The checksum of a commit's predecessor, or of the commit at which a snapshot was begun.
    pub after: String,
    /// The last commit that may have touched a snapshot's pages while they were read.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub through: u64,
    /// The checksums of the segments that are objects of their own.
    pub parts: Vec<String>,
}

/// A commit or a snapshot that has passed its checksum.
pub(super) struct Image {
    pub header: Header,
    /// The pages that are in no part.
    pub segment: Vec<u8>,
    pub checksum: String,
}

impl Image {
    /// Returns the object, and its checksum.
    pub fn encode(header: &Header, segment: &[u8]) -> (Vec<u8>, String) {
        let mut bytes = [crate::to_json(header).as_bytes(), b"\n", segment].concat();
        let checksum = blake3::hash(&bytes);
        bytes.extend(checksum.as_bytes());
        (bytes, checksum.to_string())
    }

    pub fn decode(url: &str, bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let (body, checksum) = (bytes.split_last_chunk::<{ blake3::OUT_LEN }>())
            .filter(|(body, checksum)| blake3::hash(body) == **checksum)
            .ok_or_else(|| Error::damaged(format!("{url} does not match its checksum")))?;
        let unreadable = || Error::damaged(format!("{url} has no header"));
        let (line, rest) = body.split_at(memchr::memchr(b'\n', body).ok_or_else(unreadable)?);
        let Versioned { format } = serde_json::from_slice(line).map_err(|_| unreadable())?;
        if format > FORMAT {
            return Err(Error::NewerFormat {
                path: url.into(),
                found: format,
                supported: FORMAT,
            });
        }
        Ok(Self {
            header: serde_json::from_slice(line).map_err(|_| unreadable())?,
            segment: rest[1..].to_vec(),
            checksum: hex::encode(checksum),
        })
    }
}

/// Pages on their way into a segment.
#[derive(Default)]
pub(super) struct Segment(Vec<u8>);

impl Segment {
    pub fn is_full(&self) -> bool {
        self.0.len() == SEGMENT_BYTES
    }

    pub fn add(&mut self, number: PageNumber, page: &[u8]) {
        self.0.extend(number.to_be_bytes());
        self.0.extend(page);
    }

    /// Compresses the pages, and starts anew.
    pub fn pack(&mut self) -> Result<Vec<u8>> {
        let packed = zstd::bulk::compress(&self.0, COMPRESSION_LEVEL).on_host("a segment");
        self.0.clear();
        packed
    }

    /// Writes the pages of a packed segment to a store that has `pages`.
    pub fn unpack(url: &str, packed: &[u8], pages: PageNumber, patch: &Patch) -> Result<()> {
        let malformed = || Error::damaged(format!("{url} holds something other than pages"));
        let records = zstd::bulk::decompress(packed, SEGMENT_BYTES).map_err(|_| malformed())?;
        for record in records.chunks(RECORD_BYTES) {
            let (number, page) = record.split_first_chunk().ok_or_else(malformed)?;
            let number = PageNumber::from_be_bytes(*number);
            if page.len() != PAGE_BYTES || !(1..=pages).contains(&number) {
                return Err(malformed());
            }
            patch.write(number, page)?;
        }
        Ok(())
    }
}

pub(super) fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    let filled = getrandom::fill(&mut bytes).map_err(|error| error.to_string());
    (filled.map_err(std::io::Error::other)).on_host("the source of random bytes")?;
    Ok(bytes)
}

pub(super) fn new_id() -> Result<String> {
    random::<16>().map(hex::encode)
}
