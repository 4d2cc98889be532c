//! Decodes entries, to files, to standard output or only to test them.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use rawzip::CompressionMethod;
use tapebox_toolkit::{Failure, Stdout, describe, path, split_name, symlink, text};

use super::{CANNOT_DECODE, CANNOT_WRITE, DAMAGED, Unzip, WARNING};
use crate::system::{self, BUFFER_BYTES};
use crate::zip::{Archive, Entry, LINK, TYPE_BITS};

const LONGEST_LINK: u64 = 4096;

impl Unzip {
    pub(super) fn unpack(
        &mut self,
        archive: &mut Archive,
        entries: &[Entry],
    ) -> Result<(), Failure> {
        let to_disk = !b"tpc".iter().any(|&letter| self.has(letter));
        if to_disk && !self.directory.is_empty() {
            fs::create_dir_all(path(&self.directory))
                .map_err(|error| Failure::io(&self.directory, &error).with_status(DAMAGED))?;
        }
        let mut directories = Vec::new();
        for entry in entries {
            let shown = text(&entry.name);
            if entry.flags.is_encrypted()
                || ![CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&entry.method)
            {
                let what = if entry.flags.is_encrypted() {
                    "encryption".into()
                } else {
                    format!("method {}", entry.method.as_u16())
                };
                self.trouble(
                    CANNOT_DECODE,
                    &format!(
                        "   skipping: {shown:22}  {}\n",
                        Failure::unsupported(what).message
                    ),
                );
                continue;
            }
            let outcome = if self.has(b't') {
                decode(archive, entry, &mut io::sink())
                    .and_then(|()| self.progress("testing", &entry.name, " OK\n"))
            } else if !to_disk {
                self.print(archive, entry)
            } else if let Some(name) = self.place(entry) {
                self.extract(archive, entry, &name).map(|is_new_directory| {
                    directories.extend(is_new_directory.then_some((name, entry)))
                })
            } else {
                Ok(())
            };
            if let Err(error) = outcome {
                let status = if error.raw_os_error().is_some() {
                    CANNOT_WRITE
                } else {
                    DAMAGED
                };
                self.trouble(status, &format!("error:  {shown}: {}\n", describe(&error)));
            }
        }
        self.make_links()?;
        for (name, entry) in directories {
            if entry.has_mode {
                tapebox_sys::set_mode(path(&name), entry.mode & 0o777)?;
            }
            if !self.has(b'D') {
                system::set_time(&name, entry.modified)?;
            }
        }
        Ok(())
    }

    fn make_links(&mut self) -> io::Result<()> {
        let links = std::mem::take(&mut self.links);
        if !links.is_empty() && !self.is_quiet() {
            writeln!(Stdout, "finishing deferred symbolic links:")?;
        }
        for (name, target) in links {
            if !self.is_quiet() {
                writeln!(Stdout, "  {} -> {}", padded(&name), text(&target))?;
            }
            if let Err(error) = fs::remove_file(path(&name)).and_then(|()| symlink(&target, &name))
            {
                self.trouble(
                    CANNOT_WRITE,
                    &format!("symlink error: {}\n", describe(&error)),
                );
            }
        }
        Ok(())
    }

    fn progress(&self, verb: &str, name: &[u8], ending: &str) -> io::Result<()> {
        if self.is_quiet() {
            Ok(())
        } else {
            write!(Stdout, "{verb:>11}: {}  {ending}", padded(name))
        }
    }

    fn print(&self, archive: &mut Archive, entry: &Entry) -> io::Result<()> {
        self.progress(verb(entry), &entry.name, "\n")?;
        decode(archive, entry, &mut Stdout)?;
        if self.is_quiet() {
            Ok(())
        } else {
            writeln!(Stdout)
        }
    }

    /// Where the entry goes, which is always inside the directory.
    fn place(&mut self, entry: &Entry) -> Option<Vec<u8>> {
        let shown = text(&entry.name);
        let is_separator = |byte: &u8| {
            *byte == b'/' || *byte == b'\\' && !entry.has_mode && !entry.name.contains(&b'/')
        };
        let mut parts: Vec<_> = entry
            .name
            .split(is_separator)
            .filter(|part| !matches!(*part, b"" | b"."))
            .collect();
        if self.has(b'j') {
            parts = parts
                .pop()
                .filter(|_| !entry.is_dir())
                .into_iter()
                .collect();
        } else if entry.name.starts_with(b"/") {
            self.trouble(
                WARNING,
                &format!("warning:  stripped absolute path spec from {shown}\n"),
            );
        }
        if parts.contains(&&b".."[..]) {
            parts.retain(|part| part != b"..");
            self.trouble(
                WARNING,
                &format!("warning:  skipped \"../\" path component(s) in {shown}\n"),
            );
        }
        let ending: &[u8] = if entry.name.last().is_some_and(is_separator) {
            b"/"
        } else {
            b""
        };
        (!parts.is_empty()).then(|| [&self.directory[..], &parts.join(&b'/'), ending].concat())
    }

    fn may_write(&mut self, entry: &Entry, name: &[u8], existing: &tapebox_sys::Status) -> bool {
        if self.has(b'n')
            || (self.has(b'u') || self.has(b'f')) && existing.modified >= entry.modified
        {
            return false;
        } else if !self.has(b'o') && !std::mem::replace(&mut self.asked, true) {
            let question = format!(
                "replace {}? [y]es, [n]o, [A]ll, [N]one, [r]ename:",
                text(name)
            );
            self.trouble(
                WARNING,
                &format!("{question}  NULL\n(EOF or read error, treating as \"[N]one\" ...)\n"),
            );
        }
        self.has(b'o')
    }

    /// Returns whether it made a directory, whose mode and time have to wait.
    fn extract(&mut self, archive: &mut Archive, entry: &Entry, name: &[u8]) -> io::Result<bool> {
        match tapebox_sys::link_status(path(name)) {
            Ok(_) if name.ends_with(b"/") => return Ok(false),
            Ok(existing) if !self.may_write(entry, name, &existing) => return Ok(false),
            Ok(_) => fs::remove_file(path(name))?,
            Err(_) if self.has(b'f') => return Ok(false),
            Err(_) => {}
        }
        let make_directories = || fs::create_dir_all(path(split_name(name).0));
        if name.ends_with(b"/") {
            make_directories()?;
            return if self.is_quiet() {
                Ok(true)
            } else {
                writeln!(Stdout, "   creating: {}", text(name)).map(|()| true)
            };
        }
        let file = match File::create_new(path(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                make_directories().and_then(|()| File::create_new(path(name)))
            }
            created => created,
        }?;
        if entry.mode & TYPE_BITS == LINK && entry.size <= LONGEST_LINK {
            let mut target = Vec::new();
            decode(archive, entry, &mut target)?;
            self.progress("linking", name, &format!("-> {} \n", text(&target)))?;
            self.links.push((name.to_vec(), target));
            return Ok(false);
        }
        self.progress(verb(entry), name, "\n")?;
        decode(
            archive,
            entry,
            &mut BufWriter::with_capacity(BUFFER_BYTES, &file),
        )?;
        if entry.has_mode {
            tapebox_sys::set_mode_of(file.as_raw_fd(), entry.mode & 0o777)?;
        }
        if self.count(b'D') < 2 {
            system::set_time_of(&file, entry.modified)?;
        }
        Ok(false)
    }
}

fn verb(entry: &Entry) -> &'static str {
    if entry.method == CompressionMethod::STORE {
        "extracting"
    } else {
        "inflating"
    }
}

/// A name in its column, which counts bytes.
fn padded(name: &[u8]) -> String {
    format!(
        "{}{}",
        text(name),
        " ".repeat(22usize.saturating_sub(name.len()))
    )
}

/// Writes no more than the size that the entry states, and checks what it wrote.
fn decode(archive: &mut Archive, entry: &Entry, output: &mut dyn Write) -> io::Result<()> {
    archive.with_data(entry, |data| {
        let plain: Box<dyn Read> = if entry.method == CompressionMethod::STORE {
            Box::new(data)
        } else {
            Box::new(DeflateDecoder::new(data))
        };
        let mut checked = CrcReader::new(plain.take(entry.size));
        let size = io::copy(&mut checked, output)?;
        output.flush()?;
        match checked.crc().sum() {
            checksum if (checksum, size) == (entry.checksum, entry.size) => Ok(()),
            checksum => Err(io::Error::other(format!(
                "bad CRC {checksum:08x}  (should be {:08x})",
                entry.checksum
            ))),
        }
    })
}
