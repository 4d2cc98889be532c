//! `tail`.

use std::ffi::OsString;
use std::fs::File;
use std::io::Seek;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

use clap::Parser;
use tapebox_sys::{Status, status_of};

use super::follow::{Followed, follow};
use super::source::{Sink, Source};
use super::{Count, Inputs};
use crate::cli::{self, Context, Result, quoted};

const CHARACTER_DEVICE: u32 = 0o020_000;

/// Write the end of each FILE to standard output.
#[derive(Parser)]
#[command(name = "tail")]
struct Options {
    /// Write the last N bytes; with +N, those from byte N on
    #[arg(short = 'c', long, value_name = "N", value_parser = Count::parse)]
    #[arg(allow_hyphen_values = true, overrides_with = "lines")]
    bytes: Option<Count>,
    /// Write the last N lines, 10 by default; with +N, those from line N on
    #[arg(short = 'n', long, value_name = "N", value_parser = Count::parse, allow_hyphen_values = true)]
    lines: Option<Count>,
    /// Go on to write what is added to the files, without end
    #[arg(short, long)]
    follow: bool,
    /// The same as -f, but go by name: wait for a missing file, and turn to one that replaces it
    #[arg(short = 'F')]
    follows_names: bool,
    /// How long to wait between two looks at the files
    #[arg(short, long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    sleep_interval: Duration,
    #[command(flatten)]
    inputs: Inputs,
}

fn seconds(text: &str) -> Result<Duration> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| "not a number of seconds".into())
}

pub fn main(mut args: Vec<OsString>) -> i32 {
    if let Some(modern) = args
        .get(1)
        .and_then(|first| super::respell_count(first.to_str()?))
    {
        args.splice(1..2, modern);
    }
    cli::run(args, 1, run)
}

fn run(options: Options) -> Result {
    let count = options.bytes.or(options.lines).unwrap_or(Count::DEFAULT);
    let terminator = options
        .bytes
        .is_none()
        .then_some(options.inputs.terminator());
    let follows = options.follow || options.follows_names;
    if count.value == 0 && count.sign != Some('+') && !follows {
        return Ok(());
    }
    let mut headings = options.inputs.headings();
    let mut followed = Vec::new();
    for (index, path) in options.inputs.files.iter().enumerate() {
        let input = super::open(path);
        let mut can_grow = options.follows_names;
        if let Some(input) = &input {
            headings.show(index, path)?;
            let status = status_of(input.file().as_raw_fd()).ok();
            cli::report(write_end(input.file(), path, status, count, terminator));
            // A pipe that has ended stays so.
            can_grow = status.is_some_and(|status| {
                status.is_file() || status.mode & 0o170_000 == CHARACTER_DEVICE
            });
        }
        if follows && can_grow {
            followed.push(Followed { index, path, input });
        }
    }
    if followed.is_empty() {
        return Ok(());
    }
    follow(
        followed,
        headings,
        options.follows_names,
        options.sleep_interval,
    )
}

fn write_end(
    mut file: &File,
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
    let mut source = Source::new(file, path, terminator);
    let skipped = count.value.saturating_sub(1);
    match (count.sign, size) {
        (Some('+'), Some(size)) if terminator.is_none() => {
            file.seek_relative(skipped.min(size).cast_signed())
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
