//! The listings of an archive's entries.

use std::io::{self, Write};

use rawzip::CompressionMethod;
use tapebox_toolkit::{Stdout, text};
use tapebox_zone::format_time;

use super::{Unzip, files};
use crate::zip::{Entry, savings};

impl Unzip {
    pub(super) fn list(&self, entries: &[Entry]) -> io::Result<()> {
        let (detailed, framed, zone) =
            (self.has(b'v'), self.count(b'q') < 2, tapebox_zone::local());
        if framed && detailed {
            writeln!(
                Stdout,
                " Length   Method    Size  Cmpr    Date    Time   CRC-32   Name"
            )?;
            writeln!(
                Stdout,
                "--------  ------  ------- ---- ---------- ----- --------  ----"
            )?;
        } else if framed {
            writeln!(
                Stdout,
                "  Length      Date    Time    Name\n---------  ---------- -----   ----"
            )?;
        }
        for entry in entries {
            let Entry {
                size,
                packed_size,
                checksum,
                ..
            } = *entry;
            let (name, time) = (
                text(&entry.name),
                format_time(entry.modified, &zone, "%Y-%m-%d %H:%M"),
            );
            let method = match entry.method {
                CompressionMethod::STORE => "Stored".into(),
                CompressionMethod::DEFLATE => format!(
                    "Defl:{}",
                    ['N', 'X', 'F', 'S'][usize::from(entry.flags.bits() >> 1 & 3)]
                ),
                other => format!("Unk:{:03}", other.as_u16()),
            };
            match (detailed, savings(size, packed_size)) {
                (true, saved) => writeln!(
                    Stdout,
                    "{size:8}  {method:7}{packed_size:8} {saved:3}% {time} {checksum:08x}  {name}"
                )?,
                (false, _) => writeln!(Stdout, "{size:9}  {time}   {name}")?,
            }
        }
        let total = |size: fn(&Entry) -> u64| entries.iter().map(size).fold(0, u64::saturating_add);
        let (size, packed, count) = (
            total(|entry| entry.size),
            total(|entry| entry.packed_size),
            files(entries.len()),
        );
        if framed && detailed {
            writeln!(Stdout, "--------          -------  ---{:28}-------", "")?;
            writeln!(
                Stdout,
                "{size:8}         {packed:8} {:3}%{:28}{count}",
                savings(size, packed),
                ""
            )?;
        } else if framed {
            writeln!(
                Stdout,
                "---------{:21}-------\n{size:9}{:21}{count}",
                "", ""
            )?;
        }
        Ok(())
    }
}
