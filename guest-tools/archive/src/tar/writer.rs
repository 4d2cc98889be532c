//! Writes members, byte for byte as GNU tar does.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

use tapebox_sys::{Status, Time};
use tapebox_toolkit::{Failure, split_name};
use tapebox_zone::whole_seconds;
use tar::Header;

use super::member::{BLOCK_BYTES, Kind, Member, Owner};
use super::settings::{Format, Settings};
use super::{cannot, fatal, reader};
use crate::system::{BUFFER_BYTES, without_last_slashes};

const NAME_BYTES: usize = 100;
const PREFIX_BYTES: usize = 155;
const OWNER_BYTES: usize = 31;
/// What the octal fields hold.
const LARGEST_ID: u64 = (1 << 21) - 1;
const LARGEST_NUMBER: u64 = (1 << 33) - 1;

pub struct Writer<'a> {
    settings: &'a Settings,
    output: BufWriter<File>,
    position: u64,
}

fn fill(field: &mut [u8], value: &[u8]) {
    let length = value.len().min(field.len());
    field[..length].copy_from_slice(&value[..length]);
}

/// Where ustar can divide a long name between its two fields.
fn ustar_split(name: &[u8]) -> Option<usize> {
    let slash = name[..(name.len() - 1).min(PREFIX_BYTES + 1)]
        .iter()
        .rposition(|&byte| byte == b'/')?;
    (slash > 0 && name.len() - slash - 1 <= NAME_BYTES).then_some(slash)
}

fn decimal(time: Time) -> String {
    let total = i128::from(time.seconds) * 1_000_000_000 + i128::from(time.nanoseconds);
    let digits = format!(
        "{}.{:09}",
        total.abs() / 1_000_000_000,
        total.abs() % 1_000_000_000
    );
    format!(
        "{}{}",
        if total < 0 { "-" } else { "" },
        digits.trim_end_matches('0').trim_end_matches('.')
    )
}

impl<'a> Writer<'a> {
    /// `position` is how much of the archive lies before the file's own position.
    pub fn new(settings: &'a Settings, file: File, position: u64) -> Self {
        Self {
            settings,
            output: BufWriter::with_capacity(BUFFER_BYTES, file),
            position,
        }
    }

    fn failure(&self, error: &io::Error) -> Failure {
        fatal(cannot(&self.settings.archive, "write", error))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.position += bytes.len() as u64;
        self.output
            .write_all(bytes)
            .map_err(|error| self.failure(&error))
    }

    pub fn zeros(&mut self, count: u64) -> Result<(), Failure> {
        self.position += count;
        io::copy(&mut io::repeat(0).take(count), &mut self.output)
            .map(drop)
            .map_err(|error| self.failure(&error))
    }

    pub fn end_block(&mut self) -> Result<(), Failure> {
        self.zeros(self.position.next_multiple_of(BLOCK_BYTES) - self.position)
    }

    /// Ends the archive, and returns its length.
    pub fn finish(mut self) -> Result<u64, Failure> {
        let end = (self.position + 2 * BLOCK_BYTES)
            .next_multiple_of(self.settings.record_blocks * BLOCK_BYTES);
        self.zeros(end - self.position)?;
        self.output.flush().map_err(|error| self.failure(&error))?;
        Ok(end)
    }

    /// Why the format cannot hold the member, if it cannot.
    pub fn objection(&self, member: &Member) -> Option<&'static str> {
        let in_range = member.user.id.max(member.group.id) <= LARGEST_ID
            && member.size.max(member.modified.seconds.cast_unsigned()) <= LARGEST_NUMBER;
        match member.name.len() {
            _ if self.settings.format != Format::Ustar => None,
            length if length > PREFIX_BYTES + NAME_BYTES + 1 => {
                Some("file name is too long (max 256)")
            }
            length if length > NAME_BYTES && ustar_split(&member.name).is_none() => {
                Some("file name is too long (cannot be split)")
            }
            _ if member.link.len() > NAME_BYTES => Some("link name is too long"),
            _ => (!in_range).then_some("a number is out of the format's range"),
        }
    }

    pub fn start_member(&mut self, member: &Member, status: &Status) -> Result<(), Failure> {
        match self.settings.format {
            Format::Gnu => {
                for (flag, text) in [(b'K', &member.link), (b'L', &member.name)]
                    .into_iter()
                    .filter(|(_, text)| text.len() > NAME_BYTES)
                {
                    self.extension(b"././@LongLink", flag, 0, &[text, &[0][..]].concat())?;
                }
            }
            Format::Pax => self.extended_header(member, status)?,
            Format::Ustar => {}
        }
        self.header(member)
    }

    fn extended_header(&mut self, member: &Member, status: &Status) -> Result<(), Failure> {
        let mut records = Vec::new();
        let mut record = |keyword: &str, needed: bool, value: &[u8]| {
            if needed
                && !self
                    .settings
                    .omitted_keywords
                    .iter()
                    .any(|omitted| omitted == keyword)
            {
                // The length counts its own digits.
                let rest = keyword.len() + value.len() + 3;
                let length = rest + (rest + rest.to_string().len()).to_string().len();
                records.extend([format!("{length} {keyword}=").as_bytes(), value, b"\n"].concat());
            }
        };
        record("linkpath", member.link.len() > NAME_BYTES, &member.link);
        record(
            "path",
            member.name.len() > NAME_BYTES || !member.name.is_ascii(),
            &member.name,
        );
        record(
            "uid",
            member.user.id > LARGEST_ID,
            member.user.id.to_string().as_bytes(),
        );
        record(
            "gid",
            member.group.id > LARGEST_ID,
            member.group.id.to_string().as_bytes(),
        );
        record(
            "size",
            member.size > LARGEST_NUMBER,
            member.size.to_string().as_bytes(),
        );
        let time = member.modified;
        record(
            "mtime",
            time.nanoseconds != 0 || time.seconds.cast_unsigned() > LARGEST_NUMBER,
            decimal(time).as_bytes(),
        );
        record("atime", true, decimal(status.accessed).as_bytes());
        record("ctime", true, decimal(status.changed).as_bytes());
        for (keyword, owner) in [("uname", &member.user), ("gname", &member.group)] {
            record(
                keyword,
                owner.name.len() > OWNER_BYTES || !owner.name.is_ascii(),
                owner.name.as_bytes(),
            );
        }
        if records.is_empty() {
            return Ok(());
        }
        let (directory, base) = split_name(without_last_slashes(&member.name));
        let name = [
            if directory.is_empty() {
                b"./"
            } else {
                directory
            },
            b"PaxHeaders/",
            base,
        ]
        .concat();
        self.extension(
            &name,
            b'x',
            time.seconds.clamp(0, LARGEST_NUMBER.cast_signed()),
            &records,
        )
    }

    /// A member that only describes the next one.
    fn extension(&mut self, name: &[u8], flag: u8, time: i64, data: &[u8]) -> Result<(), Failure> {
        let named = self.settings.format == Format::Gnu && !self.settings.numeric_owner;
        let root = Owner {
            id: 0,
            name: if named { "root".into() } else { String::new() },
        };
        self.header(&Member {
            name: name.to_vec(),
            link: Vec::new(),
            kind: Kind::Other(flag),
            mode: 0o644,
            user: root.clone(),
            group: root,
            size: data.len() as u64,
            modified: whole_seconds(time),
            device: (0, 0),
        })?;
        self.write(data)?;
        self.end_block()
    }

    fn header(&mut self, member: &Member) -> Result<(), Failure> {
        let format = self.settings.format;
        let mut header = if format == Format::Gnu {
            Header::new_gnu()
        } else {
            Header::new_ustar()
        };
        // What does not fit in octal is in binary in GNU's format, and in the extended header in pax.
        let fitted = |number: u64, largest: u64| {
            if format == Format::Gnu || number <= largest {
                number
            } else {
                0
            }
        };
        header.set_mode(member.mode);
        header.set_uid(fitted(member.user.id, LARGEST_ID));
        header.set_gid(fitted(member.group.id, LARGEST_ID));
        header.set_size(fitted(member.size, LARGEST_NUMBER));
        header.set_mtime(fitted(
            member.modified.seconds.cast_unsigned(),
            LARGEST_NUMBER,
        ));
        if format == Format::Gnu && member.modified.seconds < 0 {
            header.as_old_mut().mtime[..4].fill(0xff);
        }
        let mut name = &member.name[..];
        if let Some(gnu) = header.as_gnu_mut() {
            fill(&mut gnu.uname[..OWNER_BYTES], member.user.name.as_bytes());
            fill(&mut gnu.gname[..OWNER_BYTES], member.group.name.as_bytes());
        } else if let Some(ustar) = header.as_ustar_mut() {
            if !matches!(member.kind, Kind::Other(_)) {
                ustar.set_device_major(member.device.0);
                ustar.set_device_minor(member.device.1);
            }
            fill(&mut ustar.uname[..OWNER_BYTES], member.user.name.as_bytes());
            fill(
                &mut ustar.gname[..OWNER_BYTES],
                member.group.name.as_bytes(),
            );
            if let Some(slash) = (format == Format::Ustar && name.len() > NAME_BYTES)
                .then(|| ustar_split(name))
                .flatten()
            {
                fill(&mut ustar.prefix, &name[..slash]);
                name = &name[slash + 1..];
            }
        }
        let fields = header.as_old_mut();
        fill(&mut fields.name, name);
        fill(&mut fields.linkname, &member.link);
        fields.linkflag = [member.kind.flag()];
        let checksum = format!("{:06o}\0 ", reader::checksum(header.as_bytes()));
        fill(&mut header.as_old_mut().cksum, checksum.as_bytes());
        self.write(header.as_bytes())
    }
}
