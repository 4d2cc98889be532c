//! `zip` and `unzip`, after Info-ZIP's, on the `rawzip` crate.

pub mod pack;
pub mod unpack;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use jiff::civil::DateTime;
use rawzip::time::ZipDateTimeKind;
use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord};
use tapebox_sys::Time;
use tapebox_toolkit::{Glob, GlobOptions};
use tapebox_zone::whole_seconds;

use crate::system::BUFFER_BYTES;

const TYPE_BITS: u32 = 0o170_000;
const LINK: u32 = 0o120_000;

/// What the central directory says about one file.
struct Entry {
    name: Vec<u8>,
    comment: Vec<u8>,
    /// With the file's type.
    mode: u32,
    /// False if the mode is a guess, because the archive comes from a system without modes.
    has_mode: bool,
    modified: Time,
    method: CompressionMethod,
    flags: rawzip::EntryFlags,
    checksum: u32,
    size: u64,
    packed_size: u64,
    /// Where its local header is.
    offset: u64,
}

impl Entry {
    fn from_record(record: &ZipFileHeaderRecord) -> Self {
        let seconds = match record.last_modified() {
            ZipDateTimeKind::Utc(time) => Some(time.to_unix()),
            ZipDateTimeKind::Local(time) => {
                let [month, day, hour, minute, second] = [
                    time.month(),
                    time.day(),
                    time.hour(),
                    time.minute(),
                    time.second(),
                ]
                .map(u8::cast_signed);
                let local = DateTime::new(
                    time.year().cast_signed(),
                    month,
                    day,
                    hour,
                    minute,
                    second,
                    0,
                );
                local
                    .and_then(|local| tapebox_zone::local().to_timestamp(local))
                    .ok()
                    .map(|moment| moment.as_second())
            }
        };
        Self {
            name: record.file_path().as_bytes().to_vec(),
            comment: record.comment().as_bytes().to_vec(),
            mode: record.mode().value(),
            has_mode: record.version_made_by().creator_system() == rawzip::CreatorSystem::UNIX
                && record.external_attributes() >> 16 != 0,
            modified: whole_seconds(seconds.unwrap_or(0)),
            method: record.compression_method(),
            flags: record.flags(),
            checksum: record.crc32(),
            size: record.uncompressed_size_hint(),
            packed_size: record.compressed_size_hint(),
            offset: record.local_header_offset(),
        }
    }

    fn is_dir(&self) -> bool {
        self.name.ends_with(b"/")
    }
}

/// An archive that is open for reading.
struct Archive {
    /// Entries mostly come in order, so one buffer serves many of them.
    source: BufReader<File>,
    position: u64,
    comment: Vec<u8>,
}

impl Archive {
    fn open(file: File) -> io::Result<(Self, Vec<Entry>)> {
        let mut buffer = vec![0; BUFFER_BYTES];
        let directory = ZipArchive::from_seekable(&file, &mut buffer).map_err(io::Error::other)?;
        let mut records = directory.entries(&mut buffer);
        let mut entries = Vec::new();
        while let Some(record) = records.next_entry().map_err(io::Error::other)? {
            entries.push(Entry::from_record(&record));
        }
        let mut comment = Vec::new();
        directory.comment().read_to_end(&mut comment)?;
        let mut source = BufReader::with_capacity(BUFFER_BYTES, file);
        let position = source.seek(SeekFrom::Start(0))?;
        let archive = Self {
            source,
            position,
            comment,
        };
        Ok((archive, entries))
    }

    /// Gives `consume` the entry's bytes as they are stored.
    fn with_data<T>(
        &mut self,
        entry: &Entry,
        consume: impl FnOnce(&mut dyn io::BufRead) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut header = [0; 30];
        let found = self
            .source
            .seek_relative(entry.offset.wrapping_sub(self.position).cast_signed())
            .and_then(|()| self.source.read_exact(&mut header));
        if found.is_err() || !header.starts_with(b"PK\x03\x04") {
            self.position = self.source.stream_position()?;
            return Err(io::Error::other("bad zipfile offset"));
        }
        let name_and_extras: u32 = [26, 28]
            .map(|at| u32::from(u16::from_le_bytes([header[at], header[at + 1]])))
            .iter()
            .sum();
        self.source.seek_relative(name_and_extras.into())?;
        let mut data = self.source.by_ref().take(entry.packed_size);
        let outcome = consume(&mut data);
        self.position = entry.offset
            + header.len() as u64
            + u64::from(name_and_extras)
            + (entry.packed_size - data.limit());
        outcome
    }
}

/// In both tools a `*` matches slashes too.
fn pattern(text: &[u8], ignore_case: bool) -> Glob {
    Glob::new(
        text,
        GlobOptions {
            ignore_case,
            ..GlobOptions::default()
        },
    )
}

/// By how many percent `packed` is smaller.
fn savings(size: u64, packed: u64) -> i64 {
    if size == 0 {
        0
    } else {
        (100.0 * (size as f64 - packed as f64) / size as f64).round() as i64
    }
}
