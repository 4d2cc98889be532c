//! `gzip`, `gunzip` and `zcat`: which files are taken, and what becomes of them.

mod format;
mod settings;

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, ErrorKind, Write};
use std::os::fd::AsRawFd;

use tapebox_sys::{Status, Time};
use tapebox_toolkit::{
    Arguments, Failure, Input, Stdout, describe, list_directory, path, print_answer, print_error,
    print_version, split_name, status_at, text,
};
use tapebox_zone::{format_time, whole_seconds};

use crate::system::{self, BUFFER_BYTES};
use format::{Ahead, Fault, Header, Sizes};
use settings::{Action, Request, Settings};

const ERROR: u8 = 1;
const WARNING: u8 = 2;

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    // All three commands call themselves gzip in their messages.
    Ok(work(arguments).unwrap_or_else(|failure| {
        say(failure.message);
        ERROR
    }))
}

fn say(message: impl Display) {
    print_error(&format!("gzip: {message}\n"));
}

fn work(arguments: Arguments) -> Result<u8, Failure> {
    let (settings, operands) = match settings::parse(arguments)? {
        Request::Help => return print_answer(include_str!("help.txt")),
        Request::Version => return print_version("gzip 1.12"),
        Request::Work(settings, operands) => (settings, operands),
    };
    let mut gzip = Gzip {
        settings: &settings,
        status: 0,
        listed: None,
        pending: operands.clone(),
    };
    gzip.pending.reverse();
    if operands.is_empty() {
        gzip.pending.push(b"-".to_vec());
    }
    while let Some(name) = gzip.pending.pop() {
        let source = if name == b"-" {
            Some(Source::stdin()?)
        } else {
            gzip.open(name)
        };
        let Some(mut source) = source else { continue };
        if let Err(fault) = gzip.convert(&mut source) {
            gzip.report(&source, fault);
        }
    }
    if let Some(total) = gzip
        .listed
        .filter(|total| total.plain > 0 && operands.len() > 1 && !settings.quiet)
    {
        let indent = if settings.verbose { 28 } else { 0 };
        writeln!(
            Stdout,
            "{:indent$}{:19} {:19} {} (totals)",
            "",
            total.packed,
            total.plain,
            total.ratio()
        )?;
    }
    Ok(gzip.status)
}

struct Gzip<'a> {
    settings: &'a Settings,
    status: u8,
    /// The sum of what `-l` has shown.
    listed: Option<Sizes>,
    /// The names still to be taken, the next one last.
    pending: Arguments,
}

struct Source {
    name: Vec<u8>,
    /// The name of the result. None for standard input.
    target: Option<Vec<u8>>,
    input: Input,
    status: Status,
}

impl Source {
    fn stdin() -> Result<Self, Failure> {
        let status =
            tapebox_sys::status_of(0).map_err(|error| Failure::io("standard input", &error))?;
        Ok(Self {
            name: b"stdin".to_vec(),
            target: None,
            input: Input::stdin(),
            status,
        })
    }
}

impl Gzip<'_> {
    fn error(&mut self, message: impl Display) {
        say(message);
        self.status = ERROR;
    }

    fn warn(&mut self, message: impl Display) {
        if !self.settings.quiet {
            say(message);
        }
        self.status = if self.status == ERROR { ERROR } else { WARNING };
    }

    fn report(&mut self, source: &Source, fault: Fault) {
        let name = text(&source.name);
        if let Fault::Unknown(rest) = &fault {
            return self.error(format_args!("{name}{rest}"));
        }
        // These may interrupt a line of -v.
        let mut on_new_line = |name: &str, problem: &str| {
            print_error("\n");
            self.error(format_args!("{name}: {problem}"));
        };
        match fault {
            Fault::Read(error) => on_new_line(&name, &describe(&error)),
            Fault::Write(error) => on_new_line(
                &text(source.target.as_deref().unwrap_or(b"stdout")),
                &describe(&error),
            ),
            Fault::Invalid(problem) => on_new_line(&name, problem),
            Fault::Mismatch(wrong) => {
                for (what, _) in ["crc", "length"]
                    .iter()
                    .zip(wrong)
                    .filter(|(_, wrong)| *wrong)
                {
                    on_new_line(&name, &format!("invalid compressed data--{what} error"));
                }
            }
            Fault::Unknown(_) => {}
        }
    }

    /// Opens a file, unless it is one to pass over.
    fn open(&mut self, name: Vec<u8>) -> Option<Source> {
        let settings = self.settings;
        let (name, status) = self.find(name)?;
        let shown = text(&name).into_owned();
        if status.is_dir() && settings.recursive {
            match list_directory(&name) {
                Ok(entries) => {
                    let directory = name.strip_suffix(b"/").unwrap_or(&name);
                    self.pending.extend(
                        entries
                            .iter()
                            .rev()
                            .map(|entry| [directory, b"/", &entry.name].concat()),
                    );
                }
                Err(error) => self.error(Failure::io(&name, &error).message),
            }
            return None;
        }
        if let Some(reason) = self.reason_to_ignore(&status) {
            self.warn(format_args!("{shown} {reason}"));
            return None;
        }
        let target = self.target(&name)?;
        let file = File::open(path(&name))
            .map_err(|error| self.error(Failure::io(&name, &error).message))
            .ok()?;
        Some(Source {
            name,
            target: Some(target),
            input: file.into(),
            status,
        })
    }

    /// When decompressing, a name may lack its suffix.
    fn find(&mut self, name: Vec<u8>) -> Option<(Vec<u8>, Status)> {
        let settings = self.settings;
        let look_up = |name: &[u8]| status_at(path(name), settings.to_stdout || settings.force);
        let mut found = (look_up(&name), name);
        let is_missing = |outcome: &io::Result<Status>| {
            outcome
                .as_ref()
                .is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        if is_missing(&found.0)
            && settings.action != Action::Compress
            && settings.suffix_length(&found.1).is_none()
        {
            let suffixes: [&[u8]; 5] = [&settings.suffix, b".gz", b".z", b"-z", b".Z"];
            let mut tries = suffixes
                .iter()
                .map(|suffix| [&found.1, *suffix].concat())
                .map(|name| (look_up(&name), name));
            let first = [&found.1[..], &settings.suffix].concat();
            found = tries
                .find(|(outcome, _)| !is_missing(outcome))
                .unwrap_or((found.0, first));
        }
        let error = match found.0 {
            Ok(status) if status.is_symlink() => io::Error::from_raw_os_error(libc::ELOOP),
            Ok(status) => return Some((found.1, status)),
            Err(error) => error,
        };
        self.error(Failure::io(&found.1, &error).message);
        None
    }

    fn reason_to_ignore(&self, status: &Status) -> Option<String> {
        Some(match (status.mode, status.links.saturating_sub(1)) {
            _ if status.is_dir() => "is a directory -- ignored".into(),
            _ if self.settings.to_stdout => return None,
            _ if !status.is_file() => "is not a directory or a regular file - ignored".into(),
            (mode, _) if mode & 0o4000 != 0 => "is set-user-ID on execution - ignored".into(),
            (mode, _) if mode & 0o2000 != 0 => "is set-group-ID on execution - ignored".into(),
            _ if self.settings.force => return None,
            (mode, _) if mode & 0o1000 != 0 => "has the sticky bit set - file ignored".into(),
            (_, 0) => return None,
            (_, 1) => "has 1 other link -- file ignored".into(),
            (_, others) => format!("has {others} other links -- file ignored"),
        })
    }

    fn target(&mut self, name: &[u8]) -> Option<Vec<u8>> {
        let settings = self.settings;
        let audible = settings.verbose || !settings.recursive && !settings.quiet;
        if settings.to_stdout && settings.action < Action::Test {
            return Some(b"stdout".to_vec());
        } else if settings.action != Action::Compress {
            let target = settings.decompressed_name(name);
            if target.is_none() && settings.to_stdout && !settings.recursive {
                return Some(name.to_vec());
            } else if target.is_none() && audible {
                self.warn(format_args!("{}: unknown suffix -- ignored", text(name)));
            }
            return target;
        }
        let Some(length) = settings.suffix_length(name).filter(|_| !settings.force) else {
            return Some([name, &settings.suffix].concat());
        };
        if audible {
            say(format_args!(
                "{} already has {} suffix -- unchanged",
                text(name),
                text(&name[name.len() - length..])
            ));
        }
        None
    }

    fn convert(&mut self, source: &mut Source) -> Result<(), Fault> {
        let settings = self.settings;
        let in_place = source.target.is_some() && !settings.to_stdout;
        let passes_plain = settings.force && !in_place && settings.action != Action::List;
        let mut time = source.status.modified;
        let header = if settings.action == Action::Compress {
            let name = source
                .target
                .as_ref()
                .filter(|_| settings.with_name)
                .map(|_| split_name(&source.name).1.to_vec());
            let stored = u32::try_from(time.seconds)
                .ok()
                .filter(|_| settings.with_time && source.status.is_file());
            Header {
                name,
                time: stored.unwrap_or(0),
                length: 0,
            }
        } else if format::look_ahead(&mut source.input)? == Ahead::Member {
            let header = format::read_header(&mut source.input)?;
            if settings.with_time && header.time != 0 {
                time = whole_seconds(header.time.into());
            }
            let stored = header.name.as_deref().map(|name| split_name(name).1);
            if let Some(stored) = stored.filter(|name| {
                settings.with_name
                    && !name.is_empty()
                    && (in_place || settings.action == Action::List)
            }) {
                source.target = Some([split_name(&source.name).0, stored].concat());
            }
            header
        } else {
            return match source.input.buffered() {
                [0x1f, 0x9d | 0x1e | 0xa0, ..] | [b'P', b'K', 3, 4, ..] => {
                    Err(Fault::Unknown(format!(
                        ": {}",
                        Failure::unsupported("a format other than gzip").message
                    )))
                }
                _ if passes_plain => self.pass_through(source),
                [] | [1..=255] => Err(Fault::Invalid("unexpected end of file")),
                _ => Err(Fault::Invalid("not in gzip format")),
            };
        };
        let transcode = |input: &mut Input, output: &mut dyn Write| match settings.action {
            Action::Compress => format::compress(input, output, &header, settings.level),
            _ => format::decompress(input, output, &header),
        };
        let sizes = if let Some(target) = source.target.as_ref().filter(|_| in_place) {
            let Some(file) = self.create(target, &source.status) else {
                return Ok(());
            };
            let mut output = BufWriter::with_capacity(BUFFER_BYTES, &file);
            let written = transcode(&mut source.input, &mut output).and_then(|sizes| {
                output.flush().map_err(Fault::Write)?;
                tapebox_sys::set_mode_of(file.as_raw_fd(), source.status.permissions())
                    .map_err(Fault::Write)?;
                system::set_time_of(&file, time)
                    .map(|()| sizes)
                    .map_err(Fault::Write)
            });
            written.inspect_err(|_| drop(fs::remove_file(path(target))))?
        } else if settings.action >= Action::Test {
            transcode(&mut source.input, &mut io::sink())?
        } else {
            transcode(&mut source.input, &mut Stdout)?
        };
        if passes_plain {
            self.pass_through(source)?;
        } else if !only_zeros(&mut source.input)? {
            if !settings.quiet {
                print_error("\n");
            }
            self.warn(format_args!(
                "{}: decompression OK, trailing garbage ignored",
                text(&source.name)
            ));
        }
        if in_place
            && !settings.keep
            && let Err(error) = fs::remove_file(path(&source.name))
        {
            self.warn(Failure::io(&source.name, &error).message);
        }
        self.describe(source, sizes, time).map_err(Fault::Write)
    }

    fn pass_through(&self, source: &mut Source) -> Result<(), Fault> {
        if self.settings.action == Action::Decompress {
            io::copy(&mut source.input, &mut Stdout)?;
        }
        Ok(())
    }

    fn create(&mut self, name: &[u8], source: &Status) -> Option<File> {
        let mut created = File::create_new(path(name));
        if created
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
        {
            let is_source = tapebox_sys::link_status(path(name))
                .is_ok_and(|existing| existing.is_same_file(source) && source.links == 1);
            if is_source || !self.settings.force {
                say(format_args!(
                    "{} already exists;\tnot overwritten",
                    text(name)
                ));
                self.status = if self.status == ERROR { ERROR } else { WARNING };
                return None;
            }
            created = fs::remove_file(path(name)).and_then(|()| File::create_new(path(name)));
        }
        created
            .map_err(|error| self.error(Failure::io(name, &error).message))
            .ok()
    }

    /// What `-l` and `-v` say of a file.
    fn describe(&mut self, source: &Source, sizes: Sizes, time: Time) -> io::Result<()> {
        let settings = self.settings;
        let (name, ratio) = (text(&source.name), sizes.ratio());
        match (settings.action, source.target.as_deref().map(text)) {
            (Action::List, target) => {
                if self.listed.is_none() && !settings.quiet {
                    let details = if settings.verbose {
                        "method  crc     date  time  "
                    } else {
                        ""
                    };
                    writeln!(
                        Stdout,
                        "{details}{:>19} {:>19}  ratio uncompressed_name",
                        "compressed", "uncompressed"
                    )?;
                }
                if settings.verbose {
                    let time = format_time(time, &tapebox_zone::local(), "%b %e %H:%M");
                    write!(Stdout, "defla {:08x} {time} ", sizes.checksum)?;
                }
                writeln!(
                    Stdout,
                    "{:19} {:19} {ratio} {}",
                    sizes.packed,
                    sizes.plain,
                    target.unwrap_or("stdout".into())
                )?;
                let before = self.listed.unwrap_or_default();
                self.listed = Some(Sizes {
                    plain: before.plain + sizes.plain,
                    packed: before.packed + sizes.packed,
                    ..sizes
                });
            }
            _ if !settings.verbose => {}
            (Action::Test, None) => print_error(" OK\n"),
            (Action::Test, Some(_)) => print_error(&format!("{name}:\t OK\n")),
            (Action::Compress, None) => print_error(&format!("{ratio}\n")),
            (Action::Decompress, None) => {}
            (_, Some(target)) => {
                let outcome = if settings.keep {
                    "created"
                } else {
                    "replaced with"
                };
                print_error(&format!("{name}:\t{ratio} -- {outcome} {target}\n"));
            }
        }
        Ok(())
    }
}

/// Tapes and tar pad a stream with zeros.
fn only_zeros(input: &mut Input) -> io::Result<bool> {
    while let block @ [_, ..] = input.fill_buf()? {
        if block.iter().any(|&byte| byte != 0) {
            return Ok(false);
        }
        let length = block.len();
        input.consume(length);
    }
    Ok(true)
}
