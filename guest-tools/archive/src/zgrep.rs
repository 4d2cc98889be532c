//! `zgrep` and its kin, which pipe each file from its decompressor to `grep`.

use std::io::Read;
use std::os::fd::AsRawFd;

use tapebox_process::{Command, pipe, signal_named, wait_for};
use tapebox_toolkit::Takes::{Nothing, OptionalValue, Value};
use tapebox_toolkit::{
    Arguments, Failure, Input, Options, Spec, print_answer, print_version, tool_name,
};

const HELP: &str = "\
Usage: zgrep [OPTION]... [-e] PATTERN [FILE]...
Searches files that gzip may have compressed. zegrep adds -E, and zfgrep adds -F.
The options are grep's, without those for directories and for NUL bytes.
";

const OPTIONS: &[Spec] = &[
    ("-e --regexp", Value),
    ("-f --file", Value),
    ("-m --max-count", Value),
    ("-A --after-context", Value),
    ("-B --before-context", Value),
    ("-C --context", Value),
    ("--binary-files", Value),
    ("--group-separator", Value),
    ("--color --colour", OptionalValue),
    ("-E --extended-regexp", Nothing),
    ("-F --fixed-strings", Nothing),
    ("-G --basic-regexp", Nothing),
    ("-H --with-filename", Nothing),
    ("-I", Nothing),
    ("-L --files-without-match", Nothing),
    ("-P --perl-regexp", Nothing),
    ("-T --initial-tab", Nothing),
    ("-a --text", Nothing),
    ("-b --byte-offset", Nothing),
    ("-c --count", Nothing),
    ("-h --no-filename", Nothing),
    ("-i --ignore-case", Nothing),
    ("-l --files-with-matches", Nothing),
    ("-n --line-number", Nothing),
    ("-o --only-matching", Nothing),
    ("-q --quiet --silent", Nothing),
    ("-s --no-messages", Nothing),
    ("-v --invert-match", Nothing),
    ("-w --word-regexp", Nothing),
    ("-x --line-regexp", Nothing),
    ("--line-buffered", Nothing),
    ("--no-group-separator", Nothing),
    ("-V --version", Nothing),
    ("--help", Nothing),
];

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let mut grep: Arguments = match tool_name() {
        "zegrep" => vec!["-E".into()],
        "zfgrep" => vec!["-F".into()],
        _ => Vec::new(),
    };
    let mut has_pattern = false;
    let mut options = Options::new(arguments, OPTIONS);
    for option in &mut options {
        let option = option?;
        has_pattern |= matches!(option.name, "-e" | "-f");
        match (option.name, option.value) {
            ("--help", _) => return print_answer(HELP),
            ("-V", _) => return print_version("gzip 1.12"),
            ("-f", Some(file)) => grep.extend(patterns_in(&file)?),
            (name, None) => grep.push(name.into()),
            (name, Some(value)) if name.starts_with("--") => {
                grep.push([name.as_bytes(), b"=", &value].concat());
            }
            (name, Some(value)) => grep.extend([name.into(), value]),
        }
    }
    let mut files = options.operands;
    if !has_pattern {
        if files.is_empty() {
            return Err(Failure::usage("missing pattern"));
        }
        grep.extend(["-e".into(), files.remove(0)]);
    }
    match files.len() {
        0 => files.push("-".into()),
        1 => {}
        _ => grep.insert(0, "-H".into()),
    }
    grep.insert(0, "grep".into());
    let mut status = 1;
    for file in &files {
        let searched = search(&grep, file)?;
        status = match status.max(searched) {
            0 | 1 => status.min(searched),
            trouble => trouble,
        };
    }
    Ok(status)
}

/// grep runs once for each file, but patterns in a pipe can be read only once.
fn patterns_in(file: &[u8]) -> Result<[Vec<u8>; 2], Failure> {
    let mut patterns = Vec::new();
    Input::open(file)
        .and_then(|mut input| input.read_to_end(&mut patterns))
        .map_err(|error| Failure::io(file, &error))?;
    if patterns.is_empty() {
        return Ok(["-f".into(), "/dev/null".into()]);
    }
    patterns.pop_if(|last| *last == b'\n');
    Ok(["-e".into(), patterns])
}

/// Returns grep's status, or 2 if the file could not be decompressed.
fn search(grep: &Arguments, file: &[u8]) -> Result<u8, Failure> {
    let (reader, writer) = pipe()?;
    let gzip = Command::new([b"gzip", &b"-cdfq"[..], b"--", file])
        .descriptor(1, writer.as_raw_fd())
        .spawn()
        .map_err(|error| Failure::io("gzip", &error))?;
    let label = (file != b"-").then(|| [b"--label=", file].concat());
    let grep = Command::new(grep.iter().cloned().chain(label))
        .descriptor(0, reader.as_raw_fd())
        .spawn()
        .map_err(|error| Failure::io("grep", &error))?;
    drop((reader, writer));
    let (searched, unpacked) = (wait_for(grep)?, wait_for(gzip)?);
    // gzip's 2 is only a warning, and it loses its reader if grep has seen enough.
    let is_sound =
        matches!(unpacked.status, 0 | 2) || Some(unpacked.signal) == signal_named("PIPE");
    Ok(if is_sound { searched.status } else { 2 })
}
