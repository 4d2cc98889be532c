//! `unzip`.

mod listing;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use rawzip::CompressionMethod;
use tapebox_toolkit::{
    Arguments, Failure, Stdout, describe, path, print_answer, print_error, print_version,
    split_name, symlink, text,
};

use super::{Archive, Entry, LINK, TYPE_BITS, pattern};
use crate::system::{self, BUFFER_BYTES};

const HELP: &str = "\
Usage: unzip [OPTION]... ARCHIVE[.zip] [GLOB]... [-x GLOB...] [-d DIR]
Extract the files of a zip archive that match a GLOB and none after -x.

  -l  list    -v  list in detail    -Z1  list only names    -t  test
  -p  extract to standard output    -c  likewise, with names
  -d DIR  extract into DIR          -j  leave out directories
  -o  overwrite    -n  never overwrite    -u  overwrite older files    -f  only do that
  -q  say less     -C  match either case  -D  keep no times of directories (-DD: nor files)
";

const WARNING: u8 = 1;
const DAMAGED: u8 = 2;
const NO_ARCHIVE: u8 = 9;
const BAD_OPTION: u8 = 10;
const NO_MATCH: u8 = 11;
const CANNOT_WRITE: u8 = 50;
const CANNOT_DECODE: u8 = 81;

const LONGEST_LINK: u64 = 4096;

#[derive(Default)]
struct Unzip {
    letters: Vec<u8>,
    /// Empty, or with a slash at its end.
    directory: Vec<u8>,
    status: u8,
    /// Whether the question about overwriting has been put, and gone unanswered.
    asked: bool,
    /// Links are made last, so that nothing is written through them. Each has its target.
    links: Vec<(Vec<u8>, Vec<u8>)>,
}

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let mut unzip = Unzip::default();
    let (mut operands, mut exclusions, mut excluding) = (Vec::new(), Vec::new(), false);
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        match &argument[..] {
            b"--help" | b"-h" => return print_answer(HELP),
            b"--version" => return print_version("UnZip 6.0"),
            b"-x" => excluding = true,
            [b'-', letters @ ..] if operands.is_empty() || letters.starts_with(b"d") => {
                let mut parts = letters.splitn(2, |&letter| letter == b'd');
                unzip.letters.extend(parts.next().unwrap_or_default());
                if let Some(attached) = parts.next() {
                    let directory = Some(attached.to_vec())
                        .filter(|name| !name.is_empty())
                        .or_else(|| arguments.next());
                    let directory = directory.ok_or_else(|| {
                        Failure::new("-d needs a directory").with_status(BAD_OPTION)
                    })?;
                    unzip.directory =
                        [directory.strip_suffix(b"/").unwrap_or(&directory), b"/"].concat();
                }
            }
            _ if excluding => exclusions.push(argument),
            _ => operands.push(argument),
        }
    }
    let known =
        |letter: &&u8| b"CDcfjlnopqtuv1".contains(letter) || **letter == b'Z' && unzip.has(b'1');
    if let Some(&letter) = unzip.letters.iter().find(|letter| !known(letter)) {
        return Err(
            Failure::unsupported(format_args!("-{}", char::from(letter))).with_status(BAD_OPTION),
        );
    }
    let Some((name, wanted)) = operands.split_first() else {
        return print_answer(HELP);
    };
    unzip.run(&text(name), wanted, &exclusions)?;
    Ok(unzip.status)
}

impl Unzip {
    fn count(&self, letter: u8) -> usize {
        self.letters
            .iter()
            .filter(|&&given| given == letter)
            .count()
    }

    fn has(&self, letter: u8) -> bool {
        self.count(letter) > 0
    }

    fn is_quiet(&self) -> bool {
        b"qpZ".iter().any(|&letter| self.has(letter))
    }

    fn trouble(&mut self, status: u8, message: &str) {
        print_error(message);
        self.status = self.status.max(status);
    }

    fn run(
        &mut self,
        given: &str,
        wanted: &[Vec<u8>],
        exclusions: &[Vec<u8>],
    ) -> Result<(), Failure> {
        let mut names = ["", ".zip", ".ZIP"]
            .into_iter()
            .map(|suffix| format!("{given}{suffix}"));
        let Some(name) = names.find(|name| path(name.as_bytes()).is_file()) else {
            self.trouble(
                NO_ARCHIVE,
                &format!("unzip:  cannot find or open {given}, {given}.zip or {given}.ZIP.\n"),
            );
            return Ok(());
        };
        if !self.is_quiet() {
            writeln!(Stdout, "Archive:  {name}")?;
        }
        let opened = File::open(&name).and_then(Archive::open);
        let (mut archive, mut entries) = opened.map_err(|error| {
            Failure::new(format_args!("{name} is not a zipfile: {error}")).with_status(NO_ARCHIVE)
        })?;
        let compile = |texts: &[Vec<u8>]| {
            texts
                .iter()
                .map(|text| pattern(text, self.has(b'C')))
                .collect::<Vec<_>>()
        };
        let (patterns, exclusions) = (compile(wanted), compile(exclusions));
        let unmatched: Vec<_> = wanted
            .iter()
            .zip(&patterns)
            .filter(|(_, pattern)| !entries.iter().any(|entry| pattern.matches(&entry.name)))
            .collect();
        entries.retain(|entry| {
            let matches = |patterns: &[tapebox_toolkit::Glob]| {
                patterns.iter().any(|pattern| pattern.matches(&entry.name))
            };
            (patterns.is_empty() || matches(&patterns)) && !matches(&exclusions)
        });
        if self.has(b'Z') {
            entries
                .iter()
                .try_for_each(|entry| writeln!(Stdout, "{}", text(&entry.name)))?;
        } else if (self.has(b'l') || self.has(b'v')) && !self.has(b't') {
            self.status = if entries.is_empty() { NO_MATCH } else { 0 };
            return Ok(self.list(&entries)?);
        } else {
            self.unpack(&mut archive, &entries)?;
        }
        for (name, _) in unmatched {
            self.trouble(
                NO_MATCH,
                &format!("caution: filename not matched:  {}\n", text(name)),
            );
        }
        match self.status {
            0 if self.has(b't') && self.count(b'q') < 2 && !wanted.is_empty() => {
                writeln!(
                    Stdout,
                    "No errors detected in {name} for the {} tested.",
                    files(entries.len())
                )?;
            }
            0 if self.has(b't') && self.count(b'q') < 2 => {
                writeln!(Stdout, "No errors detected in compressed data of {name}.")?
            }
            1.. if self.has(b't') => {
                writeln!(Stdout, "At least one error was detected in {name}.")?
            }
            _ => {}
        }
        Ok(())
    }

    fn unpack(&mut self, archive: &mut Archive, entries: &[Entry]) -> Result<(), Failure> {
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

fn files(count: usize) -> String {
    format!("{count} file{}", if count == 1 { "" } else { "s" })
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
