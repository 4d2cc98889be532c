//! Reads members in the v7, ustar, GNU and pax formats.

use std::collections::BTreeMap;
use std::io::{self, BufRead};
use std::ops::Range;
use std::os::fd::AsRawFd;

use tapebox_toolkit::{Failure, text};
use tapebox_zone::whole_seconds;
use tar::{GnuExtSparseHeader, GnuSparseHeader, Header};

use super::member::{BLOCK_BYTES, Kind, Member, Owner};
use super::report::Report;
use super::settings::Settings;
use super::stream::Source;
use super::{cannot, fatal, values};

/// The most that a long name, an extended header or a map of holes may take.
const LARGEST_EXTENSION: u64 = 16 << 20;
const CHECKSUM_FIELD: Range<usize> = 148..156;
static ZEROS: [u8; 64 << 10] = [0; 64 << 10];

type Keywords = BTreeMap<Vec<u8>, Vec<u8>>;

pub struct Reader<'a> {
    source: Source,
    settings: &'a Settings,
    report: &'a Report<'a>,
    /// The archive's size, if it is a file that can be sought in.
    size: Option<u64>,
    position: u64,
    /// The present member, from its first header to its padding. At the end, it starts where the
    /// last member ended.
    pub span: Range<u64>,
    /// The parts of the present file that are stored. The rest is holes.
    extents: Vec<Range<u64>>,
    global_keywords: Keywords,
}

pub fn checksum(block: &[u8]) -> u32 {
    let value = |(at, &byte): (usize, &u8)| {
        u32::from(if CHECKSUM_FIELD.contains(&at) {
            b' '
        } else {
            byte
        })
    };
    block.iter().enumerate().map(value).sum()
}

pub fn starts_with_header(bytes: &[u8]) -> bool {
    bytes
        .get(..BLOCK_BYTES as usize)
        .is_some_and(|block| Header::from_byte_slice(block).cksum().ok() == Some(checksum(block)))
}

fn is_blank(header: &Header) -> bool {
    header.as_bytes().iter().all(|&byte| byte == 0)
}

fn truncated() -> Failure {
    fatal("Unexpected EOF in archive")
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

impl<'a> Reader<'a> {
    pub fn new(source: Source, settings: &'a Settings, report: &'a Report<'a>) -> Self {
        let status = tapebox_sys::status_of(source.get_ref().as_raw_fd()).ok();
        let size = status
            .filter(|status| status.is_file() && settings.archive != b"-")
            .map(|status| status.size);
        Self {
            source,
            settings,
            report,
            size,
            position: 0,
            span: 0..0,
            extents: Vec::new(),
            global_keywords: Keywords::new(),
        }
    }

    fn read_failure(&self, error: &io::Error) -> Failure {
        fatal(cannot(&self.settings.archive, "read", error))
    }

    /// Returns false if the archive ends first. What is missing is then zeros.
    fn block(&mut self, block: &mut [u8; BLOCK_BYTES as usize]) -> Result<bool, Failure> {
        let mut filled = 0;
        let whole = self.pass(BLOCK_BYTES, |part| {
            block[filled..][..part.len()].copy_from_slice(part);
            filled += part.len();
        })?;
        block[filled..].fill(0);
        Ok(whole)
    }

    /// Hands the next `length` bytes to `sink`. Returns false if there are not that many.
    fn pass(&mut self, length: u64, mut sink: impl FnMut(&[u8])) -> Result<bool, Failure> {
        let end = self.position.saturating_add(length);
        while self.position < end {
            let available = match self.source.fill_buf() {
                Ok([]) => return Ok(false),
                Ok(available) => available,
                Err(error) => return Err(self.read_failure(&error)),
            };
            let length = (end - self.position).min(available.len() as u64) as usize;
            sink(&available[..length]);
            self.source.consume(length);
            self.position += length as u64;
        }
        Ok(true)
    }

    fn skip_to(&mut self, position: u64) -> Result<(), Failure> {
        let length = position.saturating_sub(self.position);
        match self.size {
            Some(size) if position > size => return Err(truncated()),
            Some(_) => self
                .source
                .seek_relative(length.cast_signed())
                .map_err(|error| self.read_failure(&error))?,
            None => self
                .pass(length, |_| {})?
                .then_some(())
                .ok_or_else(truncated)?,
        }
        self.position = self.position.max(position);
        Ok(())
    }

    fn extension(&mut self, size: u64) -> Result<Vec<u8>, Failure> {
        if size > LARGEST_EXTENSION {
            return Err(fatal("Extended header is too large"));
        }
        let mut bytes = Vec::new();
        self.pass(size.next_multiple_of(BLOCK_BYTES), |part| {
            bytes.extend_from_slice(part)
        })?
        .then_some(())
        .ok_or_else(truncated)?;
        bytes.truncate(size as usize);
        Ok(bytes)
    }

    /// The next sound header, and the size that it states.
    fn header(&mut self) -> Result<Option<(Header, u64)>, Failure> {
        let mut header = Header::new_old();
        let mut skipping = false;
        while self.block(header.as_mut_bytes())? {
            let size = if header.as_old().size == [0; 12] {
                Some(0)
            } else {
                header.entry_size().ok()
            };
            if let Some(size) =
                size.filter(|&size| size < 1 << 62 && starts_with_header(header.as_bytes()))
            {
                return Ok(Some((header, size)));
            } else if !is_blank(&header) {
                if self.position == BLOCK_BYTES {
                    self.report.error("This does not look like a tar archive");
                }
                if !std::mem::replace(&mut skipping, true) {
                    self.report.error("Skipping to next header");
                }
            } else if !self.settings.ignore_zeros {
                let number = self.position / BLOCK_BYTES;
                if !self.block(header.as_mut_bytes())? || !is_blank(&header) {
                    self.report.warning(
                        "alone-zero-block",
                        format_args!("A lone zero block at {number}"),
                    );
                }
                return Ok(None);
            }
        }
        match self.position {
            _ if skipping || is_blank(&header) => {}
            ..BLOCK_BYTES => self.report.error("This does not look like a tar archive"),
            _ => return Err(truncated()),
        }
        Ok(None)
    }

    pub fn next_member(&mut self) -> Result<Option<Member>, Failure> {
        self.skip_to(self.span.end)?;
        self.span.start = self.position;
        let mut keywords = self.global_keywords.clone();
        while let Some((header, size)) = self.header()? {
            match header.as_old().linkflag[0] {
                flag @ (b'L' | b'K') => {
                    let keyword: &[u8] = if flag == b'L' { b"path" } else { b"linkpath" };
                    keywords.insert(keyword.into(), until_nul(&self.extension(size)?).into());
                }
                flag @ (b'x' | b'X' | b'g') => {
                    let found = parse_keywords(&self.extension(size)?).unwrap_or_else(|| {
                        self.report.error("Malformed extended header");
                        Keywords::new()
                    });
                    if flag == b'g' {
                        self.global_keywords.extend(found.clone());
                        self.span.start = self.position;
                    }
                    keywords.extend(found);
                }
                _ => return self.member(&header, size, &keywords).map(Some),
            }
        }
        Ok(None)
    }

    fn member(
        &mut self,
        header: &Header,
        size: u64,
        keywords: &Keywords,
    ) -> Result<Member, Failure> {
        let value = |keyword: &str| {
            keywords
                .get(keyword.as_bytes())
                .map(Vec::as_slice)
                .filter(|value| !value.is_empty())
        };
        let number = |keyword: &str| {
            text(value(keyword)?)
                .parse::<u64>()
                .ok()
                .filter(|&number| number < 1 << 62)
        };
        let owner = |[id_keyword, name_keyword]: [&str; 2],
                     id: io::Result<u64>,
                     name: Option<&[u8]>| Owner {
            id: number(id_keyword).or(id.ok()).unwrap_or(0),
            name: text(value(name_keyword).or(name).unwrap_or_default()).into_owned(),
        };
        let fields = header.as_old();
        let name = value("GNU.sparse.name")
            .or(value("path"))
            .map_or_else(|| header.path_bytes().into_owned(), Vec::from);
        let flagged = Kind::from_flag(fields.linkflag[0]);
        let size = if flagged == Kind::HardLink {
            0
        } else {
            number("size").unwrap_or(size)
        };
        let stored = if fields.linkflag == *b"5" { 0 } else { size };
        let time = value("mtime").and_then(|time| values::seconds(&text(time)));
        let mut member = Member {
            kind: if flagged == Kind::File && name.ends_with(b"/") {
                Kind::Directory
            } else {
                flagged
            },
            name,
            link: value("linkpath")
                .unwrap_or(until_nul(&fields.linkname))
                .to_vec(),
            mode: header.mode().unwrap_or(0) & 0o7777,
            user: owner(["uid", "uname"], header.uid(), header.username_bytes()),
            group: owner(["gid", "gname"], header.gid(), header.groupname_bytes()),
            size,
            modified: time.unwrap_or(whole_seconds(header.mtime().unwrap_or(0).cast_signed())),
            device: (
                header.device_major().ok().flatten().unwrap_or(0),
                header.device_minor().ok().flatten().unwrap_or(0),
            ),
        };
        self.extents.clear();
        let gnu_sparse = header.as_gnu().filter(|_| fields.linkflag == *b"S");
        if let Some(gnu) = gnu_sparse {
            member.size = gnu.real_size().unwrap_or(0);
            self.read_gnu_extents(&gnu.sparse, gnu.is_extended())?;
        }
        self.span.end = self.position + stored.next_multiple_of(BLOCK_BYTES);
        if let Some(size) = number("GNU.sparse.realsize") {
            member.size = size;
            self.read_pax_extents()?;
        } else if value("GNU.sparse.size").is_some() {
            return Err(Failure::unsupported("a sparse file in a format before 1.0"));
        } else if gnu_sparse.is_none() {
            self.extents.push(0..stored);
        }
        let in_order = self.extents.is_sorted_by(|one, next| one.end <= next.start)
            && self.extents.iter().all(|extent| extent.end <= member.size);
        if !in_order
            || self.position.saturating_add(
                self.extents
                    .iter()
                    .map(|extent| extent.end - extent.start)
                    .sum(),
            ) > self.span.end
        {
            return Err(fatal(format_args!(
                "{}: invalid sparse archive member",
                super::names::in_message(&member.name)
            )));
        }
        Ok(member)
    }

    fn read_gnu_extents(
        &mut self,
        first: &[GnuSparseHeader],
        mut extended: bool,
    ) -> Result<(), Failure> {
        let extent = |entry: &GnuSparseHeader| {
            let start = entry.offset().ok()?;
            Some(start..start.checked_add(entry.length().ok()?)?)
        };
        self.extents.extend(first.iter().map_while(extent));
        while extended {
            let mut more = GnuExtSparseHeader::new();
            self.block(more.as_mut_bytes())?
                .then_some(())
                .ok_or_else(truncated)?;
            self.extents.extend(more.sparse().iter().map_while(extent));
            extended = more.is_extended();
        }
        Ok(())
    }

    /// The data starts with lines that give the number of extents, then each one's start and length.
    fn read_pax_extents(&mut self) -> Result<(), Failure> {
        let malformed = || fatal("malformed sparse archive member");
        let (mut numbers, mut digits) = (Vec::<u64>::new(), String::new());
        let is_complete = |numbers: &[u64]| {
            numbers
                .first()
                .is_some_and(|&count| (numbers.len() as u64 - 1) / 2 >= count)
        };
        while !is_complete(&numbers) {
            if self.position >= self.span.end.min(self.span.start + LARGEST_EXTENSION) {
                return Err(malformed());
            }
            for byte in self.extension(BLOCK_BYTES)? {
                match byte {
                    _ if is_complete(&numbers) => break,
                    b'\n' => numbers.push(
                        std::mem::take(&mut digits)
                            .parse()
                            .map_err(|_| malformed())?,
                    ),
                    _ => digits.push(byte.into()),
                }
            }
        }
        self.extents.extend(
            numbers[1..]
                .chunks_exact(2)
                .map(|pair| pair[0]..pair[0].saturating_add(pair[1])),
        );
        Ok(())
    }

    /// Hands the member's bytes to `sink` until that fails. The outer error is the archive's.
    pub fn contents(
        &mut self,
        member: &Member,
        mut sink: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<io::Result<()>, Failure> {
        let (mut outcome, mut done) = (Ok(()), 0);
        for extent in std::mem::take(&mut self.extents)
            .into_iter()
            .chain(std::iter::once(member.size..member.size))
        {
            while done < extent.start && outcome.is_ok() {
                let length = (extent.start - done).min(ZEROS.len() as u64);
                outcome = sink(&ZEROS[..length as usize]);
                done += length;
            }
            let whole = self.pass(extent.end - extent.start, |part| {
                if outcome.is_ok() {
                    outcome = sink(part);
                }
            })?;
            if !whole {
                self.report.error("Unexpected EOF in archive");
                return Err(truncated());
            }
            done = extent.end;
        }
        Ok(outcome)
    }

    /// Reads what is left of a pipe, so that its writer can end well. Returns the archive's length.
    pub fn finish(mut self) -> Result<u64, Failure> {
        if self.size.is_none()
            && tapebox_sys::status_of(self.source.get_ref().as_raw_fd())?.mode >> 12 == 0o01
        {
            self.pass(u64::MAX, |_| {})?;
        }
        Ok(self.size.unwrap_or(self.position))
    }
}

/// Reads records of the form `LENGTH KEYWORD=VALUE`. A value may hold newlines.
fn parse_keywords(mut rest: &[u8]) -> Option<Keywords> {
    let mut keywords = Keywords::new();
    while rest.first().is_some_and(|&byte| byte != 0) {
        let space = rest.iter().position(|&byte| byte == b' ')?;
        let record = rest.split_off(..text(&rest[..space]).parse::<usize>().ok()?)?;
        let mut parts = record
            .get(space + 1..)?
            .strip_suffix(b"\n")?
            .splitn(2, |&byte| byte == b'=');
        keywords.insert(parts.next()?.into(), parts.next()?.into());
    }
    Some(keywords)
}
