//! `mkdir`. uutils' own ignores `-m` on WASI.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use tapebox_fileutils::common::mode::ModeChange;
use tapebox_sys::{set_mode, umask};
use tapebox_toolkit::{Arguments, Failure, quote_value};

use crate::cli::{self, Context, Opt, Result, Syntax, quoted};
use crate::paths;

/// What the owner may do in a parent, whatever the umask.
const WRITE_AND_SEARCH: u32 = 0o300;

#[derive(Default)]
struct Options {
    mode: Option<u32>,
    parents: bool,
    verbose: bool,
}

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... DIRECTORY...\nCreate each DIRECTORY.",
    options: &[
        Opt::value(
            "-m --mode=MODE",
            "give it this mode, written as for chmod",
            read_mode,
        ),
        Opt::flag(
            "-p --parents",
            "create parents too, and accept what exists",
            |s| s.parents = true,
        ),
        Opt::flag("-v --verbose", "name each directory that is created", |s| {
            s.verbose = true
        }),
        Opt::unsupported("-Z --context[=CONTEXT]", "there is no SELinux"),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "",
};

fn read_mode(options: &mut Options, text: &str) -> Result {
    let invalid = || Failure::new(format!("invalid mode {}", quote_value(text)));
    let change = ModeChange::parse(text).ok_or_else(invalid)?;
    options.mode = Some(change.apply(0o777, true, umask).bits);
    Ok(())
}

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let directories = SYNTAX.parse_paths(&[], arguments, &mut options)?;
    if directories.is_empty() {
        return Err(Failure::usage("missing operand"));
    }
    for path in &directories {
        cli::report(create(path, options.mode, &options));
    }
    Ok(())
}

fn create(path: &Path, mode: Option<u32>, options: &Options) -> Result {
    let mut outcome = fs::create_dir(path);
    if options.parents {
        if outcome
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::NotFound)
            && let Some(parent) = paths::parent(path)
        {
            let is_masked = umask() & WRITE_AND_SEARCH != 0;
            let parent_mode = is_masked.then(|| 0o777 & !umask() | WRITE_AND_SEARCH);
            create(parent, parent_mode, options)?;
            outcome = fs::create_dir(path);
        }
        if outcome.is_err() && path.is_dir() {
            return Ok(());
        }
    }
    outcome.context(|| {
        format!(
            "cannot create directory {}",
            quote_value(&path.to_string_lossy())
        )
    })?;
    if let Some(mode) = mode {
        set_mode(path, mode).context(|| format!("cannot set the mode of {}", quoted(path)))?;
    }
    if options.verbose {
        cli::say(format_args!("mkdir: created directory {}", quoted(path)))?;
    }
    Ok(())
}
