//! `mktemp`. On WASI, uutils' own panics without `TMPDIR` and leaves what it makes readable by all.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use clap::Parser;
use rand::distr::{Alphanumeric, SampleString};

use crate::cli::{self, Context, Result};

const ATTEMPTS: usize = 1000;

/// Create a file with a new name, and write the name.
#[derive(Parser)]
#[command(name = "mktemp")]
struct Options {
    /// Create a directory instead
    #[arg(short, long)]
    directory: bool,
    /// Only write a name that is free
    #[arg(short = 'u', long)]
    dry_run: bool,
    /// Say nothing if creating it fails
    #[arg(short, long)]
    quiet: bool,
    /// End the name with TEXT
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    suffix: Option<String>,
    /// Put it in DIR
    #[arg(short, value_name = "DIR", overrides_with = "tmpdir")]
    parent: Option<String>,
    /// Put it in DIR, or else in $TMPDIR or /tmp
    #[arg(long, value_name = "DIR", require_equals = true, num_args = 0..=1, default_missing_value = "")]
    tmpdir: Option<String>,
    /// Put it in $TMPDIR, or else in the directory of -p or in /tmp
    #[arg(short = 't')]
    prefers_variable: bool,
    /// The name, whose last run of three or more X is made random [default: tmp.XXXXXXXXXX in $TMPDIR or /tmp]
    template: Option<String>,
}

pub fn main(args: Vec<OsString>) -> i32 {
    cli::run(args, 1, run)
}

fn run(options: Options) -> Result {
    let template = options.template.as_deref().unwrap_or("tmp.XXXXXXXXXX");
    let (stem, own_suffix) = template.split_at(template.rfind('X').map_or(0, |last| last + 1));
    let prefix = stem.trim_end_matches('X');
    let random_length = stem.len() - prefix.len();
    let suffix = options.suffix.as_deref().unwrap_or(own_suffix);
    let parent = parent(&options);

    let invalid = |why| Err(format!("invalid template '{template}': {why}"));
    if random_length < 3 {
        return invalid("too few X's");
    } else if options.suffix.is_some() && !own_suffix.is_empty() {
        return invalid("with --suffix, it must end in X");
    } else if suffix.contains('/') || (options.prefers_variable && prefix.contains('/')) {
        return invalid("it contains a directory separator");
    } else if parent.is_some() && prefix.starts_with('/') {
        return invalid("with a directory, it may not be absolute");
    }

    let parent = parent.unwrap_or_default();
    let mut outcome = Err(ErrorKind::AlreadyExists.into());
    for _ in 0..ATTEMPTS {
        let random = Alphanumeric.sample_string(&mut rand::rng(), random_length);
        let path = parent.join(format!("{prefix}{random}{suffix}"));
        outcome = create(&path, &options).map(|()| path);
        if !outcome
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
        {
            break;
        }
    }
    if outcome.is_err() && options.quiet {
        uucore::error::set_exit_code(1);
        return Ok(());
    }
    let kind = if options.directory {
        "directory"
    } else {
        "file"
    };
    let pattern = parent.join(format!("{stem}{suffix}"));
    let path = outcome.context(|| {
        format!(
            "failed to create {kind} via template {}",
            cli::quoted(&pattern)
        )
    })?;
    cli::say(path.display())
}

/// The directory that the template is relative to, if not the working directory.
fn parent(options: &Options) -> Option<PathBuf> {
    let given = options.parent.clone().or(options.tmpdir.clone());
    if given.is_none() && !options.prefers_variable && options.template.is_some() {
        return None;
    }
    let variable = std::env::var("TMPDIR").ok();
    let choices = if options.prefers_variable {
        [variable, given]
    } else {
        [given, variable]
    };
    let choice = choices
        .into_iter()
        .flatten()
        .find(|directory| !directory.is_empty());
    Some(choice.unwrap_or_else(|| "/tmp".into()).into())
}

fn create(path: &Path, options: &Options) -> io::Result<()> {
    if options.dry_run {
        return match tapebox_sys::link_status(path) {
            Ok(_) => Err(ErrorKind::AlreadyExists.into()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error),
        };
    }
    if options.directory {
        fs::create_dir(path)?;
    } else {
        File::create_new(path)?;
    }
    tapebox_sys::set_mode(path, if options.directory { 0o700 } else { 0o600 })
}
