//! `mkdir`. uutils' own ignores `-m` on WASI.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use clap::Parser;
use tapebox_sys::UMASK;

use crate::cli::{self, Context, Result, quoted};
use crate::paths;

/// Create each DIRECTORY.
#[derive(Parser)]
#[command(name = "mkdir")]
struct Options {
    /// Give it this mode, written as for chmod
    #[arg(short, long, allow_hyphen_values = true, value_parser = mode)]
    mode: Option<u32>,
    /// Create missing parents too, and accept a directory that exists
    #[arg(short, long)]
    parents: bool,
    /// Name each directory that is created
    #[arg(short, long)]
    verbose: bool,
    #[arg(value_name = "DIRECTORY", required = true, value_parser = cli::any_path())]
    directories: Vec<PathBuf>,
}

fn mode(text: &str) -> Result<u32> {
    let mode = uucore::mode::parse_chmod(0o777, text, true, UMASK).ok();
    mode.filter(|_| !text.split(',').any(str::is_empty))
        .ok_or_else(|| "invalid mode".into())
}

pub fn main(args: Vec<OsString>) -> i32 {
    cli::run(args, 1, |options: Options| {
        for path in &options.directories {
            cli::report(create(path, options.mode, &options));
        }
        Ok(())
    })
}

fn create(path: &Path, mode: Option<u32>, options: &Options) -> Result {
    let mut outcome = fs::create_dir(path);
    if options.parents {
        if outcome
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::NotFound)
            && let Some(parent) = paths::parent(path)
        {
            create(parent, None, options)?;
            outcome = fs::create_dir(path);
        }
        if outcome.is_err() && path.is_dir() {
            return Ok(());
        }
    }
    outcome.context(|| format!("cannot create directory {}", quoted(path)))?;
    if let Some(mode) = mode {
        tapebox_sys::set_mode(path, mode)
            .context(|| format!("cannot set the mode of {}", quoted(path)))?;
    }
    if options.verbose {
        cli::say(format_args!("mkdir: created directory {}", quoted(path)))?;
    }
    Ok(())
}
