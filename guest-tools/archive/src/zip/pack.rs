//! `zip`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, ErrorKind, Read, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, CrcReader};
use rawzip::path::EntryPath;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchiveWriter};
use tapebox_sys::{Status, Time};
use tapebox_toolkit::{
    Arguments, Failure, Glob, Input, Stdout, describe, list_directory, path, print_answer,
    print_error, print_version, split_name, status_at, text,
};

use super::{Archive, Entry, pattern, savings};
use crate::system::{BUFFER_BYTES, without_last_slashes};

const HELP: &str = "\
Usage: zip [OPTION]... ARCHIVE[.zip] FILE... [-x GLOB...] [-i GLOB...]
Add files to a zip archive, or replace them in it. An ARCHIVE of - is standard output.

  -r  go into directories    -j  leave out directories    -D  store no entries for them
  -x  leave out these        -i  take only these          -@  read names from standard input
  -u  only add what is newer -d  delete entries           -m  remove the files afterwards
  -y  store symbolic links   -q  say nothing              -0 ... -9  how hard to compress
";

const DAMAGED: u8 = 3;
const NOTHING_TO_DO: u8 = 12;
const CANNOT_WRITE: u8 = 15;
const BAD_OPTION: u8 = 16;

const LONG_OPTIONS: [(&str, u8); 11] = [
    ("recurse-paths", b'r'),
    ("junk-paths", b'j'),
    ("no-dir-entries", b'D'),
    ("exclude", b'x'),
    ("include", b'i'),
    ("update", b'u'),
    ("delete", b'd'),
    ("move", b'm'),
    ("symlinks", b'y'),
    ("quiet", b'q'),
    ("no-extra", b'X'),
];

type Writer<'a> = ZipArchiveWriter<&'a mut dyn Write>;

#[derive(Default)]
struct Zip {
    letters: Vec<u8>,
    exclusions: Vec<Glob>,
    inclusions: Vec<Glob>,
    to_stdout: bool,
}

struct Source {
    path: Vec<u8>,
    name: Vec<u8>,
    status: Status,
}

/// What goes into the new archive.
enum Step<'a> {
    Keep(&'a Entry),
    Delete(&'a Entry),
    /// With the word for it.
    /// A file, and the entry that it replaces.
    Add(&'a Source, Option<&'a Entry>),
}

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let (mut zip, mut operands) = (Zip::default(), Vec::new());
    // The option whose list of patterns is being read.
    let mut list = None;
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        let unsupported = || Failure::unsupported(text(&argument)).with_status(BAD_OPTION);
        match &argument[..] {
            b"--help" | b"-h" => return print_answer(HELP),
            b"--version" => return print_version("Zip 3.0"),
            b"--" => operands.extend(arguments.by_ref()),
            [b'-', b'-', long @ ..] => {
                let mut parts = long.splitn(2, |&byte| byte == b'=');
                let name = parts.next().unwrap_or_default();
                let (_, letter) = LONG_OPTIONS
                    .iter()
                    .find(|(known, _)| known.as_bytes() == name)
                    .ok_or_else(unsupported)?;
                list = zip
                    .accept(&[&[*letter], parts.next().unwrap_or_default()].concat())
                    .ok_or_else(unsupported)?;
            }
            [b'-', letters @ ..] if !letters.is_empty() => {
                list = zip.accept(letters).ok_or_else(unsupported)?
            }
            _ => match list {
                Some(letter) => zip.add_pattern(letter, &argument),
                None => operands.push(argument),
            },
        }
    }
    if operands.is_empty() {
        return Err(Failure::usage("no archive is named").with_status(BAD_OPTION));
    }
    let mut name = operands.remove(0);
    zip.to_stdout = name == b"-";
    if !zip.to_stdout && !split_name(&name).1.contains(&b'.') {
        name.extend(b".zip");
    }
    let mut names = Input::stdin();
    while zip.has(b'@')
        && let Some(line) = names.line(b'\n')?
    {
        operands.push(line.trim_ascii_end().to_vec());
    }
    if operands.iter().any(|operand| operand == b"-") {
        return Err(Failure::unsupported("adding standard input").with_status(BAD_OPTION));
    }
    zip.run(&name, &operands)
}

impl Zip {
    /// Takes a cluster of options. Returns the one, if any, whose patterns follow.
    fn accept(&mut self, letters: &[u8]) -> Option<Option<u8>> {
        let (flags, rest) = letters.split_at(
            letters
                .iter()
                .position(|letter| b"xi".contains(letter))
                .unwrap_or(letters.len()),
        );
        flags
            .iter()
            .all(|letter| b"0123456789@DXdjmqruy".contains(letter))
            .then(|| self.letters.extend(flags))?;
        if let [letter, attached @ ..] = rest
            && !attached.is_empty()
        {
            self.add_pattern(*letter, attached.strip_prefix(b"=").unwrap_or(attached));
            return Some(None);
        }
        Some(rest.first().copied())
    }

    fn add_pattern(&mut self, letter: u8, text: &[u8]) {
        let patterns = if letter == b'x' {
            &mut self.exclusions
        } else {
            &mut self.inclusions
        };
        patterns.push(pattern(relative(text), false));
    }

    fn has(&self, letter: u8) -> bool {
        self.letters.contains(&letter)
    }

    fn say(&self, line: &str) -> io::Result<()> {
        match self.to_stdout {
            _ if self.has(b'q') => {}
            true => print_error(&format!("{line}\n")),
            false => writeln!(Stdout, "{line}")?,
        }
        Ok(())
    }

    fn wants(&self, name: &[u8]) -> bool {
        let matches = |patterns: &[Glob]| patterns.iter().any(|pattern| pattern.matches(name));
        !matches(&self.exclusions) && (self.inclusions.is_empty() || matches(&self.inclusions))
    }

    fn run(&self, name: &[u8], operands: &[Vec<u8>]) -> Result<u8, Failure> {
        let existing = tapebox_sys::status(path(name))
            .ok()
            .filter(|_| !self.to_stdout);
        let opened = existing
            .as_ref()
            .map(|_| File::open(path(name)).and_then(Archive::open))
            .transpose();
        let (mut old, entries) = opened
            .map_err(|error| Failure::io(name, &error).with_status(DAMAGED))?
            .unzip();
        let entries = entries.unwrap_or_default();
        let sources = if self.has(b'd') {
            Vec::new()
        } else {
            self.find(operands, existing.as_ref())?
        };
        let doomed: Vec<_> = operands
            .iter()
            .filter(|_| self.has(b'd'))
            .map(|operand| pattern(relative(operand), false))
            .collect();
        let mut fresh: BTreeMap<_, _> = sources
            .iter()
            .map(|source| (&source.name, source))
            .collect();
        let mut steps = Vec::new();
        for entry in &entries {
            steps.push(match fresh.remove(&entry.name) {
                Some(source)
                    if !self.has(b'u')
                        || source.status.modified.seconds > entry.modified.seconds =>
                {
                    Step::Add(source, Some(entry))
                }
                _ if self.wants(&entry.name)
                    && doomed.iter().any(|pattern| pattern.matches(&entry.name)) =>
                {
                    Step::Delete(entry)
                }
                _ => Step::Keep(entry),
            });
        }
        steps.extend(
            sources
                .iter()
                .filter(|source| fresh.contains_key(&source.name))
                .map(|source| Step::Add(source, None)),
        );
        if steps.iter().all(|step| matches!(step, Step::Keep(_))) {
            if !self.has(b'u') {
                writeln!(Stdout, "\nzip error: Nothing to do! ({})", text(name))?;
            }
            return Ok(NOTHING_TO_DO);
        }
        let mut write = |output: &mut dyn Write| self.write(&steps, old.as_mut(), output);
        let written = if self.to_stdout {
            write(&mut Stdout)
        } else {
            replace(name, existing, write)
        };
        written.map_err(|error| Failure::io(name, &error).with_status(CANNOT_WRITE))?;
        for source in sources.iter().rev().filter(|_| self.has(b'm')) {
            match fs::remove_file(path(&source.path))
                .or_else(|_| fs::remove_dir(path(&source.path)))
            {
                Err(error) if !source.status.is_dir() => self.say(&format!(
                    "\tzip warning: error deleting {}: {}",
                    text(&source.path),
                    describe(&error)
                ))?,
                _ => {}
            }
        }
        Ok(0)
    }

    fn find(&self, operands: &[Vec<u8>], archive: Option<&Status>) -> Result<Vec<Source>, Failure> {
        let look_up = |name: &[u8]| status_at(path(name), !self.has(b'y'));
        let mut pending: Vec<_> = operands
            .iter()
            .rev()
            .map(|operand| without_last_slashes(operand).to_vec())
            .collect();
        let (mut sources, mut taken) = (Vec::new(), BTreeMap::new());
        while let Some(file) = pending.pop() {
            let Some(status) = look_up(&file)
                .ok()
                .filter(|status| status.is_file() || status.is_dir() || status.is_symlink())
            else {
                self.say(&format!("\tzip warning: name not matched: {}", text(&file)))?;
                continue;
            };
            let whole = if status.is_dir() {
                [&file[..], b"/"].concat()
            } else {
                file.clone()
            };
            if status.is_dir() && self.has(b'r') {
                let entries = list_directory(&file).map_err(|error| Failure::io(&file, &error))?;
                pending.extend(
                    entries
                        .iter()
                        .rev()
                        .map(|entry| [&whole[..], &entry.name].concat()),
                );
            }
            let name = if self.has(b'j') {
                split_name(&whole).1
            } else {
                relative(&whole)
            }
            .to_vec();
            let left_out = status.is_dir() && self.has(b'D')
                || archive.is_some_and(|archive| archive.is_same_file(&status));
            if name.is_empty() || left_out || !self.wants(relative(&whole)) {
                continue;
            }
            match taken.insert(name.clone(), (status.device, status.inode)) {
                None => sources.push(Source {
                    path: file,
                    name,
                    status,
                }),
                Some(earlier) if earlier == (status.device, status.inode) => {}
                Some(_) => {
                    return Err(Failure::new(format_args!(
                        "cannot repeat names in zip file: {}",
                        text(&name)
                    ))
                    .with_status(BAD_OPTION));
                }
            }
        }
        Ok(sources)
    }

    fn write(
        &self,
        steps: &[Step],
        mut old: Option<&mut Archive>,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        let mut writer = ZipArchiveWriter::new(output);
        if let Some(old) = &old {
            writer.set_comment(old.comment.clone());
        }
        for step in steps {
            match (step, &mut old) {
                (Step::Add(source, replaced), _) => {
                    let (verb, comment) = match replaced {
                        Some(entry) => ("updating", &entry.comment[..]),
                        None => ("  adding", &[][..]),
                    };
                    let outcome = self.add(&mut writer, source, comment)?;
                    self.say(&format!("{verb}: {} ({outcome})", text(&source.name)))?;
                }
                (Step::Delete(entry), _) => {
                    self.say(&format!("deleting: {}", text(&entry.name)))?
                }
                (Step::Keep(entry), Some(old)) if !entry.flags.is_encrypted() => {
                    put(
                        &mut writer,
                        &entry.name,
                        &entry.comment,
                        entry.mode,
                        entry.modified,
                        entry.method,
                        |output| {
                            old.with_data(entry, |data| io::copy(data, output))
                                .map(|_| (entry.checksum, entry.size))
                        },
                    )?;
                }
                (Step::Keep(_), _) => {
                    return Err(io::Error::other(Failure::unsupported("encryption").message));
                }
            }
        }
        writer.finish().map_err(io::Error::other)?.flush()
    }

    /// Returns how the file was stored.
    fn add(
        &self,
        writer: &mut Writer,
        Source {
            path: file,
            name,
            status,
        }: &Source,
        comment: &[u8],
    ) -> io::Result<String> {
        let mut input: Box<dyn BufRead> = match status {
            _ if status.is_file() => Box::new(Input::from(File::open(path(file))?)),
            _ if status.is_dir() => Box::new(io::empty()),
            _ => Box::new(io::Cursor::new(
                fs::read_link(path(file))?
                    .into_os_string()
                    .into_encoded_bytes(),
            )),
        };
        let level = self
            .letters
            .iter()
            .rfind(|letter| letter.is_ascii_digit())
            .map_or(6, |digit| u32::from(digit - b'0'));
        // A sample shows whether deflating is worth it.
        let sample = input.fill_buf()?;
        let sample = &sample[..sample.len().min(1024)];
        let shrinks = || {
            flate2::bufread::DeflateEncoder::new(sample, Compression::new(2))
                .read_to_end(&mut Vec::new())
        };
        let deflates = level > 0
            && status.is_file()
            && (status.size > sample.len() as u64 || shrinks()? < sample.len());
        let method = if deflates {
            CompressionMethod::DEFLATE
        } else {
            CompressionMethod::STORE
        };
        let mut saved = 0;
        put(
            writer,
            name,
            comment,
            status.mode,
            status.modified,
            method,
            |output| {
                let mut input = CrcReader::new(input);
                if !deflates {
                    return io::copy(&mut input, output).map(|size| (input.crc().sum(), size));
                }
                let mut encoder = DeflateEncoder::new(output, Compression::new(level.max(2)));
                let size = io::copy(&mut input, &mut encoder)?;
                encoder.try_finish()?;
                saved = savings(size, encoder.total_out());
                Ok((input.crc().sum(), size))
            },
        )?;
        Ok(format!(
            "{} {saved}%",
            if deflates { "deflated" } else { "stored" }
        ))
    }
}

/// Writes one entry. `fill` writes its data, and returns the checksum and size of the plain bytes.
fn put(
    writer: &mut Writer,
    name: &[u8],
    comment: &[u8],
    mode: u32,
    time: Time,
    method: CompressionMethod,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<(u32, u64)>,
) -> io::Result<()> {
    let time = UtcDateTime::from_unix(time.seconds);
    // Only a name in the standard's own form gets marked as UTF-8.
    let standard = str::from_utf8(name)
        .ok()
        .filter(|name| !name.is_ascii() && !name.contains(['\\', ':']));
    let entry_path = standard.map_or(EntryPath::verbatim(name), EntryPath::conformant);
    if name.ends_with(b"/") {
        return writer
            .new_dir(entry_path)
            .comment(comment)
            .last_modified(time)
            .unix_permissions(mode)
            .create()
            .map(drop)
            .map_err(io::Error::other);
    }
    let builder = writer
        .new_file(entry_path)
        .compression_method(method)
        .comment(comment)
        .last_modified(time)
        .unix_permissions(mode);
    let (mut entry, _) = builder.start().map_err(io::Error::other)?;
    let (checksum, size) = fill(&mut entry)?;
    entry
        .finish(DataDescriptorOutput::new(checksum, size))
        .map(drop)
        .map_err(io::Error::other)
}

/// `name` without a leading `/` or `./`.
fn relative(mut name: &[u8]) -> &[u8] {
    while let Some(rest) = name.strip_prefix(b"/").or(name.strip_prefix(b"./")) {
        name = rest;
    }
    name
}

/// Writes a new file beside `name`, and puts it in its place if all went well.
fn replace(
    name: &[u8],
    existing: Option<Status>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut draft = name.to_vec();
    let file = loop {
        draft.push(b'~');
        match File::create_new(path(&draft)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => break created?,
        }
    };
    write(&mut BufWriter::with_capacity(BUFFER_BYTES, file))
        .and_then(|()| {
            existing.map_or(Ok(()), |status| {
                tapebox_sys::set_mode(path(&draft), status.permissions())
            })
        })
        .and_then(|()| fs::rename(path(&draft), path(name)))
        .inspect_err(|_| drop(fs::remove_file(path(&draft))))
}
