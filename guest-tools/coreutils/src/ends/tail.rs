//! `tail`.

use std::io::Seek;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

use tapebox_sys::{Status, status_of};
use tapebox_toolkit::{Arguments, Failure, FileKind, quote};

use super::follow::{Followed, follow};
use super::source::{Sink, Source};
use super::{Count, Options};
use crate::cli::{self, Context, Opt, Result, Syntax, choose, quoted};
use crate::input::Operand;

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nWrite the end of each FILE: 10 lines by default.",
    options: &[
        Opt::value(
            "-c --bytes=N",
            "the last N bytes; with +N, those from byte N on",
            Options::set_bytes,
        ),
        Opt::value(
            "-n --lines=N",
            "the last N lines; with +N, those from line N on",
            Options::set_lines,
        ),
        Opt::optional(
            "-f --follow[=HOW]",
            "write what is added, by descriptor or by name",
            |s, how| {
                let by_name = [("descriptor", false), ("name", true)];
                s.follows_names = choose("--follow", how.unwrap_or("descriptor"), &by_name)?;
                s.follows = true;
                Ok(())
            },
        ),
        Opt::flag("-F", "the same as --follow=name --retry", |s| {
            (s.follows, s.follows_names, s.retries) = (true, true, true)
        }),
        Opt::value(
            "--pid=PID",
            "stop following once that process has ended",
            |s, id| {
                let invalid = |_| Failure::new(format!("invalid PID: {}", quote(id.as_bytes())));
                s.process = Some(id.parse().map_err(invalid)?).filter(|&id| id != 0);
                Ok(())
            },
        ),
        Opt::flag("--retry", "wait for a file that is missing", |s| {
            s.retries = true
        }),
        Opt::value(
            "-s --sleep-interval=SECONDS",
            "how long to wait between two looks",
            read_interval,
        ),
    ],
    notes: super::NOTES,
};

fn read_interval(options: &mut Options, text: &str) -> Result {
    let seconds = text.parse().ok();
    let interval = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let invalid = || {
        Failure::new(format!(
            "invalid number of seconds: {}",
            quote(text.as_bytes())
        ))
    };
    options.interval = Some(interval.ok_or_else(invalid)?);
    Ok(())
}

pub fn run(arguments: Arguments) -> Result {
    let options = Options::parse(&SYNTAX, b"-+", arguments)?;
    let count = options.count;
    if count.value == 0 && count.sign != Some('+') && !options.follows {
        return Ok(());
    }
    let mut headings = options.headings();
    let mut followed = Vec::new();
    for (index, path) in options.files.iter().enumerate() {
        let input = super::open(path);
        let mut can_grow = options.retries;
        if let Some(input) = &input {
            headings.show(index, path)?;
            let status = status_of(input.file().as_raw_fd()).ok();
            write_end(input, path, status, count, options.terminator())?;
            // A pipe that has ended stays so.
            can_grow = status.is_some_and(|status| {
                matches!(FileKind::of(&status), FileKind::File | FileKind::Character)
            });
        }
        if options.follows && can_grow {
            followed.push(Followed { index, path, input });
        }
    }
    if followed.is_empty() {
        return Ok(());
    }
    follow(followed, headings, &options)
}

fn write_end(
    input: &Operand,
    path: &Path,
    status: Option<Status>,
    count: Count,
    terminator: Option<u8>,
) -> Result {
    const DISCARD: Sink = |_| Ok(());
    // A file that claims to be empty may be made as it is read.
    let size = status
        .filter(|status| status.is_file() && status.size > 0)
        .map(|status| status.size);
    let seeking = || format!("cannot seek in {}", quoted(path));
    let mut source = Source::new(input, path, terminator);
    let skipped = count.value.saturating_sub(1);
    match (count.sign, size) {
        (Some('+'), Some(size)) if terminator.is_none() => {
            input
                .file()
                .seek_relative(skipped.min(size).cast_signed())
                .context(seeking)?;
        }
        (Some('+'), _) => match source.pass_first(skipped, DISCARD)? {
            Some(surplus) => cli::write(&surplus)?,
            None => return Ok(()),
        },
        (_, Some(size)) => source.seek_last(count.value, size).context(seeking)?,
        (_, None) => return cli::write(&source.pass_all_but_last(count.value, DISCARD)?),
    }
    source.write_rest()
}
