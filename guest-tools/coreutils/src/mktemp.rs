//! `mktemp`. On WASI, uutils' own panics without `TMPDIR` and leaves what it makes readable by all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rand::distr::{Alphanumeric, SampleString};

use tapebox_toolkit::{Arguments, Failure, quote};

use crate::cli::{self, Context, Opt, Result, Syntax, limit_operands};

const ATTEMPTS: usize = 1000;

#[derive(Default)]
struct Options {
    directory: bool,
    dry_run: bool,
    quiet: bool,
    suffix: Option<String>,
    parent: Option<String>,
    prefers_variable: bool,
    template: Option<String>,
}

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... [TEMPLATE]\nCreate a file with a new name, and write the name.",
    options: &[
        Opt::flag("-d --directory", "create a directory instead", |s| {
            s.directory = true
        }),
        Opt::flag("-u --dry-run", "only write a name that is free", |s| {
            s.dry_run = true
        }),
        Opt::flag("-q --quiet", "say nothing if creating it fails", |s| {
            s.quiet = true
        }),
        Opt::value("--suffix=TEXT", "end the name with TEXT", |s, text| {
            s.suffix = Some(text.into());
            Ok(())
        }),
        Opt::value("-p=DIR", "put it in DIR", |s, parent| {
            s.parent = Some(parent.into());
            Ok(())
        }),
        Opt::optional(
            "--tmpdir[=DIR]",
            "put it in DIR, or else in $TMPDIR or /tmp",
            |s, parent| {
                s.parent = Some(parent.unwrap_or_default().into());
                Ok(())
            },
        ),
        Opt::flag(
            "-t",
            "put it in $TMPDIR, or else in -p's DIR or /tmp",
            |s| s.prefers_variable = true,
        ),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nThe last run of three or more X in TEMPLATE is made random. The default is\ntmp.XXXXXXXXXX in $TMPDIR or /tmp.\n",
};

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let mut operands = SYNTAX.parse(arguments, &mut options)?;
    limit_operands(&operands, 1)?;
    options.template = operands.pop();
    let template = options.template.as_deref().unwrap_or("tmp.XXXXXXXXXX");
    let (stem, own_suffix) = template.split_at(template.rfind('X').map_or(0, |last| last + 1));
    let prefix = stem.trim_end_matches('X');
    let random_length = stem.len() - prefix.len();
    let suffix = options.suffix.as_deref().unwrap_or(own_suffix);
    let parent = parent(&options);

    let shown = quote(template.as_bytes());
    let invalid = |why| Err(Failure::new(format!("invalid template, {shown}{why}")));
    if random_length < 3 {
        return Err(Failure::new(format!("too few X's in template {shown}")));
    } else if options.suffix.is_some() && !own_suffix.is_empty() {
        return Err(Failure::new(format!(
            "with --suffix, template {shown} must end in X"
        )));
    } else if suffix.contains('/') || (options.prefers_variable && prefix.contains('/')) {
        return invalid(", contains directory separator");
    } else if parent.is_some() && prefix.starts_with('/') {
        return invalid("; with --tmpdir, it may not be absolute");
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
        cli::raise_status(1);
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
    let given = options.parent.clone();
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
    let mode = if options.directory { 0o700 } else { 0o600 };
    tapebox_sys::set_mode(path, mode & !tapebox_sys::umask())
}
