//! `patch`. For each diff that [`header`] finds, a [`job::Job`] picks the file and applies the hunks.
//!
//! There is no terminal to ask, so a question is printed and takes its default answer.

mod ed;
mod editor;
mod files;
mod header;
mod hunk;
mod job;
mod leftovers;
mod reader;
mod rejects;
mod settings;
mod target;
mod time;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use tapebox_toolkit::{
    Arguments, Failure, Input, Stdout, describe, path, print_answer, print_version,
};

use files::Files;
use header::{Format, Header};
use job::Job;
use reader::{Reader, Wrapping};
use settings::{Request, Settings};

use crate::lines::split_lines;

/// Whether standard output carries the result, which leaves standard error for messages.
static RESULT_ON_STDOUT: AtomicBool = AtomicBool::new(false);

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let settings = match settings::parse(arguments)? {
        Request::Help => return print_answer(include_str!("help.txt")),
        Request::Version => return print_version("GNU patch 2.7.6"),
        Request::Apply(settings) => settings,
    };
    let name = settings.patch.as_deref().unwrap_or(b"-");
    let mut patch = Vec::new();
    let read = Input::open(name).and_then(|mut input| input.read_to_end(&mut patch));
    read.map_err(|error| {
        fatal_io(
            format_args!("Can't open patch file {}", settings.shown(name)),
            &error,
        )
    })?;
    let mut files = Files::new(&settings);
    let outcome = apply_all(&settings, &split_lines(&patch), &mut files);
    files.flush().and(outcome)
}

fn apply_all<'s>(
    settings: &'s Settings,
    lines: &[&[u8]],
    files: &mut Files<'s>,
) -> Result<u8, Failure> {
    let mut redirect = settings
        .output
        .as_deref()
        .map(|name| open_output(settings, name))
        .transpose()?;
    let mut reader = Reader {
        lines,
        position: 0,
        wrapping: Wrapping::default(),
    };
    let (mut status, mut is_first) = (0, true);
    // With `-o`, even an empty patch has a result: a copy of the file.
    let only_copies = lines.is_empty() && settings.target.is_some() && redirect.is_some();
    while reader.position < lines.len() || only_copies && is_first {
        let header = header::find(&reader, settings).or_else(|| only_copies.then(Header::default));
        if settings.is_verbose() {
            tell(format_args!(
                "Hmm...  {}\n",
                impression(header.as_ref(), is_first)
            ));
        }
        let Some(header) = header else {
            if is_first {
                return Err(fatal("Only garbage was found in the patch input."));
            }
            break;
        };
        if !header.git {
            files.flush()?;
        }
        let start = reader.position;
        let mut job = Job {
            settings,
            header: &header,
            files,
            reversed: settings.reverse,
            skipping: false,
            mismatch: false,
        };
        if !job.run(&mut reader, redirect.as_mut())? {
            status = 1;
        }
        reader.position = reader.position.max(start + 1);
        is_first = false;
    }
    files.flush()?;
    if settings.is_verbose() {
        tell("done\n");
    }
    Ok(status)
}

fn open_output(settings: &Settings, name: &[u8]) -> Result<Box<dyn Write>, Failure> {
    if name == b"-" {
        RESULT_ON_STDOUT.store(true, Ordering::Relaxed);
        return Ok(Box::new(Stdout));
    } else if settings.dry_run {
        return Ok(Box::new(io::sink()));
    }
    match File::create(path(name)) {
        Ok(file) => Ok(Box::new(file)),
        Err(error) => Err(fatal_io(
            format_args!("Can't create file {}", settings.shown(name)),
            &error,
        )),
    }
}

fn impression(header: Option<&Header>, is_first: bool) -> String {
    let format = match header.map(|header| (header.format, header.new_style)) {
        None if is_first => return "I can't seem to find a patch in there anywhere.".into(),
        None => return "Ignoring the trailing garbage.".into(),
        Some((Format::Unified, _)) => "a unified diff",
        Some((Format::Context, true)) => "a new-style context diff",
        Some((Format::Context, false)) => "a context diff",
        Some((Format::Normal, _)) => "a normal diff",
        Some((Format::Ed, _)) => "an ed script",
        Some((Format::GitBinary, _)) => "a git binary diff",
    };
    format!(
        "{} like {format} to me...",
        if is_first {
            "Looks"
        } else {
            "The next patch looks"
        }
    )
}

/// Prints a message. One that cannot be written is no reason to leave files half patched.
fn tell(message: impl Display) {
    let _ = match RESULT_ON_STDOUT.load(Ordering::Relaxed) {
        true => Stdout
            .flush()
            .and_then(|()| io::stderr().write_all(message.to_string().as_bytes())),
        false => write!(Stdout, "{message}"),
    };
}

fn fatal(message: impl Display) -> Failure {
    Failure::new(format_args!("**** {message}"))
}

fn fatal_io(action: impl Display, error: &io::Error) -> Failure {
    fatal(format_args!("{action} : {}", describe(error)))
}

fn plural(count: i64) -> &'static str {
    if count == 1 { "" } else { "s" }
}
