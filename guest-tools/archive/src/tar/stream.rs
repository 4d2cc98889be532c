//! Opens the archive, through a compressor if it has one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::os::fd::AsRawFd;

use tapebox_process::{Command, Pid};
use tapebox_sys::Status;
use tapebox_toolkit::{Failure, describe, path, print_error, text, warn};

use super::member::BLOCK_BYTES;
use super::report::Report;
use super::settings::Settings;
use super::{cannot, fatal, reader};
use crate::system::BUFFER_BYTES;

pub struct Compressor {
    pub program: &'static str,
    pub option: &'static str,
    magic: &'static [u8],
    suffixes: &'static str,
}

const fn compressor(
    program: &'static str,
    option: &'static str,
    magic: &'static [u8],
    suffixes: &'static str,
) -> Compressor {
    Compressor {
        program,
        option,
        magic,
        suffixes,
    }
}

pub const COMPRESSORS: &[Compressor] = &[
    compressor("gzip", "-z", b"\x1f\x8b", "gz tgz taz"),
    compressor("bzip2", "-j", b"BZh", "bz2 tbz tbz2 tz2"),
    compressor("xz", "-J", b"\xfd7zXZ\0", "xz txz"),
    compressor("zstd", "--zstd", b"\x28\xb5\x2f\xfd", "zst tzst"),
    compressor("compress", "-Z", b"\x1f\x9d", "Z taZ"),
    compressor("lzip", "--lzip", b"LZIP", "lz"),
    compressor("lzma", "--lzma", b"\x5d\0\0", "lzma tlz"),
    compressor("lzop", "--lzop", b"\x89LZO", "lzo"),
];

pub fn compressor_by_suffix(name: &[u8]) -> Option<&'static Compressor> {
    let suffix = path(name).extension()?;
    COMPRESSORS
        .iter()
        .find(|compressor| compressor.suffixes.split(' ').any(|known| known == suffix))
}

/// `name` without `.tar.gz` or the like, if it has that.
pub fn without_suffix(name: &[u8]) -> Option<&[u8]> {
    let unpacked = compressor_by_suffix(name)
        .and(path(name).file_stem())
        .map(|stem| stem.as_encoded_bytes());
    unpacked.unwrap_or(name).strip_suffix(b".tar").or(unpacked)
}

pub type Source = BufReader<File>;

pub fn buffered(file: File) -> Source {
    BufReader::with_capacity(BUFFER_BYTES, file)
}

/// The compressor whose output this starts like.
pub fn detect(start: &[u8]) -> Option<&'static Compressor> {
    COMPRESSORS
        .iter()
        .find(|compressor| start.starts_with(compressor.magic))
        .filter(|_| !reader::starts_with_header(start))
}

fn open_failure(settings: &Settings, error: &io::Error) -> Failure {
    let message = cannot(&settings.archive, "open", error);
    match settings.compressor {
        Some(_) => child_failure(&message),
        None => fatal(message),
    }
}

/// GNU tar opens a compressed archive in its child process, and its messages show that.
fn child_failure(message: &str) -> Failure {
    print_error(&format!(
        "tar (child): {message}\ntar (child): Error is not recoverable: exiting now\n"
    ));
    fatal("Child returned status 2")
}

pub fn open_for_reading(
    settings: &Settings,
    report: &Report,
) -> Result<(Source, Option<Pid>), Failure> {
    let name = &settings.archive[..];
    let opened = if name == b"-" {
        tapebox_process::duplicate(0)
    } else {
        File::open(path(name))
    };
    let mut source = buffered(opened.map_err(|error| open_failure(settings, &error))?);
    let mut program = settings.compressor.as_deref();
    if program.is_none() {
        let start = source.fill_buf().map_err(|error| {
            warn(cannot(name, "read", &error));
            fatal("At beginning of tape, quitting now")
        })?;
        let by_suffix = compressor_by_suffix(name)
            .filter(|_| !reader::starts_with_header(start) && start.iter().any(|&byte| byte != 0));
        let (by_magic, length) = (detect(start), start.len() as u64);
        // The reader reports a short file, unless a compressor is about to hide it.
        let hidden = by_magic.is_none() && by_suffix.is_some() && length < BLOCK_BYTES;
        if length == 0 || hidden {
            report.error("This does not look like a tar archive");
        }
        let Some(compressor) = by_magic.or(by_suffix) else {
            return Ok((source, None));
        };
        if name == b"-" || source.rewind().is_err() {
            return Err(fatal(format_args!(
                "Archive is compressed. Use {} option",
                compressor.option
            )));
        }
        program = Some(compressor.program);
    }
    let (reader, writer) = tapebox_process::pipe()?;
    let child = spawn(
        &format!("{} -d", program.unwrap_or_default()),
        source.get_ref(),
        &writer,
    )?;
    Ok((buffered(reader), Some(child)))
}

/// Returns where to write, the status of the archive itself, and the compressor.
pub fn open_for_writing(settings: &Settings) -> Result<(File, Status, Option<Pid>), Failure> {
    let name = &settings.archive[..];
    let opened = if name == b"-" {
        tapebox_process::duplicate(1)
    } else {
        File::create(path(name))
    };
    let file = opened.map_err(|error| open_failure(settings, &error))?;
    let status = tapebox_sys::status_of(file.as_raw_fd())?;
    let Some(program) = &settings.compressor else {
        return Ok((file, status, None));
    };
    let (reader, writer) = tapebox_process::pipe()?;
    let child = spawn(program, &reader, &file)?;
    // A compressor that gives up is to be reported, which SIGPIPE would prevent.
    let broken_pipe = tapebox_process::signal_named("PIPE").unwrap_or_default();
    tapebox_process::set_disposition(broken_pipe, tapebox_process::Disposition::Ignore)?;
    Ok((writer, status, Some(child)))
}

fn spawn(command: &str, input: &File, output: &File) -> Result<Pid, Failure> {
    let is_plain = command
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b" -_./".contains(&byte));
    let command = if is_plain {
        Command::new(command.split_whitespace())
    } else {
        Command::new(["/bin/sh", "-c", command])
    };
    let name = text(&command.name).into_owned();
    let started = command
        .descriptor(0, input.as_raw_fd())
        .descriptor(1, output.as_raw_fd())
        .spawn();
    started.map_err(|error| child_failure(&format!("{name}: Cannot exec: {}", describe(&error))))
}

pub fn wait_for(child: Option<Pid>) -> Result<(), Failure> {
    match child.map(tapebox_process::wait_for).transpose()? {
        Some(ending) if ending.signal != 0 => Err(fatal(format_args!(
            "Child died with signal {}",
            ending.signal
        ))),
        Some(ending) if ending.status != 0 => Err(fatal(format_args!(
            "Child returned status {}",
            ending.status
        ))),
        _ => Ok(()),
    }
}
