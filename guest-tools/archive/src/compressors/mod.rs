//! `bzip2`, `xz` and `zstd` under all their names, with the options that they have in common.

mod codecs;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::AsRawFd;

use tapebox_sys::Status;
use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{
    Arguments, Failure, Input, Options, Spec, Stdout, describe, path, print_answer, print_version,
    status_at, text, tool_name, warn,
};

use crate::system::{self, BUFFER_BYTES};
use codecs::Codec;

const HELP: &str = "\
Usage: bzip2|xz|zstd [OPTION]... [FILE]...
Compress each FILE, or the reverse. With no FILE, or with -, filter standard input.
bunzip2, unxz and unzstd imply -d; bzcat, xzcat and zstdcat imply -dc.

  -d, --decompress    -z, --compress    -t, --test
  -c, --stdout        write to standard output
  -k, --keep          keep FILE, as zstd does unless it is given --rm
  -f, --force         overwrite, and accept links
  -o FILE             name the result (zstd only)
  -0 ... -9           how hard to try
";

const SPECS: &[Spec] = &[
    ("-0", Nothing),
    ("-1 --fast", Nothing),
    ("-2", Nothing),
    ("-3", Nothing),
    ("-4", Nothing),
    ("-5", Nothing),
    ("-6", Nothing),
    ("-7", Nothing),
    ("-8", Nothing),
    ("-9 --best", Nothing),
    ("-c --stdout --to-stdout", Nothing),
    ("-d --decompress --uncompress", Nothing),
    ("-e --extreme --ultra", Nothing),
    ("-f --force", Nothing),
    ("-h --help", Nothing),
    ("-k --keep", Nothing),
    ("-l --list", Nothing),
    ("-o", Value),
    ("-q --quiet", Nothing),
    ("-t --test", Nothing),
    ("-T --threads", Value),
    ("-v --verbose", Nothing),
    ("-V --version", Nothing),
    ("-z --compress", Nothing),
    ("--rm", Nothing),
];

struct Settings {
    codec: Codec,
    decompress: bool,
    test: bool,
    to_stdout: bool,
    keep: bool,
    force: bool,
    verbose: bool,
    level: Option<u32>,
    output: Option<Vec<u8>>,
}

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let name = tool_name();
    let codec = match name {
        "bzip2" | "bunzip2" | "bzcat" => Codec::Bzip2,
        "xz" | "unxz" | "xzcat" => Codec::Xz,
        _ => Codec::Zstd,
    };
    let mut settings = Settings {
        codec,
        decompress: name != codec.name(),
        test: false,
        to_stdout: name.ends_with("cat"),
        keep: codec == Codec::Zstd,
        force: name == "zstdcat",
        verbose: false,
        level: None,
        output: None,
    };
    let mut options = Options::new(arguments, SPECS);
    for given in options.by_ref() {
        let given = given?;
        match given.name {
            "-c" => (settings.to_stdout, settings.output) = (true, None),
            "-d" | "-z" => settings.decompress = given.name == "-d",
            "-f" => settings.force = true,
            "-h" => return print_answer(HELP),
            "-k" | "--rm" => settings.keep = given.name == "-k",
            "-o" if codec == Codec::Zstd => match given.value.as_deref() {
                Some([b'-', ..]) => return Err(Failure::usage("-o needs the name of a file")),
                _ => (settings.to_stdout, settings.output) = (false, given.value),
            },
            "-l" | "-o" => return Err(Failure::unsupported(given.name)),
            "-t" => (settings.test, settings.decompress) = (true, true),
            "-q" | "-v" => settings.verbose = given.name == "-v",
            "-V" => return print_version(codec.name()),
            // These only trade time for size.
            "-e" | "-T" => {}
            level => settings.level = Some((level.as_bytes()[1] - b'0').into()),
        }
    }
    if options.operands.is_empty() {
        options.operands.push(b"-".to_vec());
    } else if options.operands.len() > 1 && settings.output.is_some() {
        return Err(Failure::unsupported("-o with several files"));
    }
    let mut status = 0;
    for failure in options
        .operands
        .iter()
        .filter_map(|name| settings.convert(name).err())
    {
        warn(&failure.message);
        status = match (codec, status, failure.status.unwrap_or(1)) {
            // The 2 of xz is only a warning, which must not hide an error.
            (Codec::Xz, 1, _) | (Codec::Xz, _, 1) => 1,
            (_, earlier, this) => earlier.max(this),
        };
    }
    Ok(status)
}

impl Settings {
    /// Only xz tells a file that it passes over from an error.
    fn skip(&self, name: &[u8], reason: &str) -> Failure {
        Failure::new(format_args!("{}: {reason}, skipping", text(name)))
            .with_status(if self.codec == Codec::Xz { 2 } else { 1 })
    }

    fn bad_data(&self, name: &[u8], problem: &str) -> Failure {
        Failure::new(format_args!("{}: {problem}", text(name)))
            .with_status(if self.codec == Codec::Bzip2 { 2 } else { 1 })
    }

    fn target(&self, name: &[u8]) -> Result<Vec<u8>, Failure> {
        let suffixes = self.codec.suffixes();
        let plain = suffixes.iter().find_map(|(suffix, meaning)| {
            Some([name.strip_suffix(suffix.as_bytes())?, meaning.as_bytes()].concat())
        });
        match (self.decompress, plain) {
            (true, plain) => plain.ok_or_else(|| self.skip(name, "Filename has an unknown suffix")),
            (false, Some(_)) if self.codec != Codec::Zstd => {
                Err(self.skip(name, "File is already compressed"))
            }
            (false, _) => Ok([name, suffixes[0].0.as_bytes()].concat()),
        }
    }

    fn convert(&self, name: &[u8]) -> Result<(), Failure> {
        let in_place = name != b"-" && !self.to_stdout && !self.test;
        let follows = !in_place || self.force || self.keep && self.codec == Codec::Xz;
        let status = (name != b"-")
            .then(|| status_at(path(name), follows))
            .transpose()
            .map_err(|error| Failure::io(name, &error))?;
        match &status {
            Some(status) if status.is_dir() => return Err(self.skip(name, "Is a directory")),
            Some(status) if in_place && !status.is_file() => {
                return Err(self.skip(name, "Not a regular file"));
            }
            Some(status) if in_place && status.links > 1 && !self.force && !self.keep => {
                return Err(self.skip(name, "Input file has more than one hard link"));
            }
            _ => {}
        }
        let shown: &[u8] = if name == b"-" { b"(stdin)" } else { name };
        let mut input = Input::open(name).map_err(|error| Failure::io(name, &error))?;
        if self.decompress
            && !self
                .codec
                .recognizes(&mut input)
                .map_err(|error| Failure::io(shown, &error))?
        {
            if self.force && self.to_stdout && !self.test {
                return Ok(io::copy(&mut input, &mut Stdout).map(drop)?);
            }
            return Err(self.bad_data(shown, "File format not recognized"));
        }
        let mut transcode = |output: &mut dyn Write| {
            let outcome = match self.decompress {
                true => self.codec.decompress(&mut input, output),
                false => self.codec.compress(&mut input, output, self.level),
            };
            outcome
                .and_then(|()| output.flush())
                .map_err(|error| match error.kind() {
                    ErrorKind::UnexpectedEof => self.bad_data(shown, "Unexpected end of input"),
                    _ => self.bad_data(shown, &describe(&error)),
                })
        };
        let target = self
            .output
            .clone()
            .map(Ok)
            .or_else(|| in_place.then(|| self.target(name)))
            .transpose()?;
        match target {
            _ if self.test => transcode(&mut io::sink())?,
            None => transcode(&mut Stdout)?,
            // A device or a pipe, such as /dev/null, is neither replaced nor given a mode.
            Some(target) if self.output.is_some() && is_stream(&target) => {
                let file =
                    File::create(path(&target)).map_err(|error| Failure::io(&target, &error))?;
                transcode(&mut BufWriter::with_capacity(BUFFER_BYTES, file))?;
            }
            Some(target) => {
                let file = self
                    .create(&target, status.as_ref())
                    .map_err(|error| Failure::io(&target, &error))?;
                transcode(&mut BufWriter::with_capacity(BUFFER_BYTES, &file))
                    .inspect_err(|_| drop(fs::remove_file(path(&target))))?;
                if let Some(status) = status.filter(Status::is_file) {
                    tapebox_sys::set_mode_of(file.as_raw_fd(), status.permissions())?;
                    system::set_time_of(&file, status.modified)?;
                    if !self.keep {
                        fs::remove_file(path(name)).map_err(|error| Failure::io(name, &error))?;
                    }
                }
            }
        }
        if self.verbose {
            warn(format_args!("{}: done", text(shown)));
        }
        Ok(())
    }

    fn create(&self, name: &[u8], source: Option<&Status>) -> io::Result<File> {
        let is_other =
            |existing: Status| source.is_none_or(|source| !source.is_same_file(&existing));
        if self.force && tapebox_sys::link_status(path(name)).is_ok_and(is_other) {
            fs::remove_file(path(name))?;
        }
        File::create_new(path(name))
    }
}

fn is_stream(name: &[u8]) -> bool {
    tapebox_sys::status(path(name)).is_ok_and(|status| !status.is_file() && !status.is_dir())
}
