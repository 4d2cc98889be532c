//! `rm`. uutils' own hides every failure to look at an operand under `-f`, and spends several
//! calls on each file.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};
use tapebox_sys::{link_status, status};

use crate::cli::{self, Context, Result, quoted};
use crate::paths;

/// Remove each FILE.
#[derive(Parser, Default)]
#[command(name = "rm")]
struct Options {
    /// Accept missing files, and never ask
    #[arg(short, long, overrides_with_all = ["asks_always", "asks_once"])]
    force: bool,
    /// Ask about each file
    #[arg(short = 'i', overrides_with_all = ["asks_once", "interactive"])]
    asks_always: bool,
    /// Ask once, if there are over three operands or -r
    #[arg(short = 'I', overrides_with = "interactive")]
    asks_once: bool,
    /// When to ask
    #[arg(long, value_name = "WHEN", require_equals = true, num_args = 0..=1, default_missing_value = "always")]
    interactive: Option<When>,
    /// Leave out directories on another mount than their operand
    #[arg(long)]
    one_file_system: bool,
    /// Allow -r on /
    #[arg(long, overrides_with = "preserve_root")]
    no_preserve_root: bool,
    /// Refuse -r on /, which is the default
    #[arg(long)]
    preserve_root: bool,
    /// Remove directories with all that they hold
    #[arg(short, long, visible_short_alias = 'R')]
    recursive: bool,
    /// Remove empty directories
    #[arg(short, long)]
    dir: bool,
    /// Name each file that is removed
    #[arg(short, long)]
    verbose: bool,
    #[arg(value_name = "FILE", required_unless_present = "force", value_parser = cli::any_path())]
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum When {
    #[value(aliases = ["no", "none"])]
    Never,
    Once,
    #[value(alias = "yes")]
    Always,
}

pub fn main(args: Vec<OsString>) -> i32 {
    cli::run(args, 1, run)
}

/// Removes `path` with all that it holds, and reports what cannot be removed.
pub fn remove_tree(path: &Path, is_dir: bool) {
    cli::report(
        Options {
            recursive: true,
            ..Options::default()
        }
        .remove(path, is_dir, None),
    );
}

fn run(mut options: Options) -> Result {
    options.asks_always |= options.interactive == Some(When::Always);
    options.asks_once |= options.interactive == Some(When::Once);
    let count = options.files.len();
    if options.asks_once && (count > 3 || options.recursive) {
        let plural = if count == 1 { "" } else { "s" };
        let manner = if options.recursive {
            " recursively"
        } else {
            ""
        };
        if !cli::confirm(format_args!("remove {count} argument{plural}{manner}")) {
            return Ok(());
        }
    }
    for path in &options.files {
        cli::report(options.remove_operand(path));
    }
    Ok(())
}

impl Options {
    fn remove_operand(&self, path: &Path) -> Result<bool> {
        let is_missing = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory);
        let found = match link_status(path) {
            Err(error) if self.force && is_missing(error.kind()) => return Ok(true),
            found => found.context(|| format!("cannot remove {}", quoted(path)))?,
        };
        if found.is_dir() {
            if !self.recursive && !self.dir {
                return Err(format!("cannot remove {}: Is a directory", quoted(path)));
            }
            if matches!(paths::last_name(path).to_str(), Some("." | "..")) {
                return Err(format!(
                    "refusing to remove '.' or '..' directory: skipping {}",
                    quoted(path)
                ));
            }
            if !self.no_preserve_root && status("/").is_ok_and(|root| root.is_same_file(&found)) {
                return Err(format!(
                    "refusing to remove {} without --no-preserve-root",
                    quoted(path)
                ));
            }
        }
        self.remove(
            path,
            found.is_dir(),
            self.one_file_system.then_some(found.device),
        )
    }

    /// Returns whether `path` is gone. With a `device`, directories on any other one stay.
    fn remove(&self, path: &Path, is_dir: bool, device: Option<u64>) -> Result<bool> {
        let action = || format!("cannot remove {}", quoted(path));
        if is_dir && self.recursive {
            if device.is_some() && device != Some(link_status(path).context(action)?.device) {
                return Err(format!(
                    "skipping {}, since it's on a different device",
                    quoted(path)
                ));
            }
            let entries = paths::entries(path).context(action)?;
            if !entries.is_empty() && !self.may("descend into directory", path) {
                return Ok(false);
            }
            let mut is_empty = true;
            for (name, is_dir) in entries {
                is_empty &=
                    cli::report(self.remove(&path.join(name), is_dir, device)) == Some(true);
            }
            if !is_empty {
                return Ok(false);
            }
        }
        if !self.may(
            if is_dir {
                "remove directory"
            } else {
                "remove file"
            },
            path,
        ) {
            return Ok(false);
        }
        if is_dir {
            fs::remove_dir(path)
        } else {
            fs::remove_file(path)
        }
        .context(action)?;
        if self.verbose {
            let kind = if is_dir { "directory " } else { "" };
            cli::say(format_args!("removed {kind}{}", quoted(path)))?;
        }
        Ok(true)
    }

    fn may(&self, action: &str, path: &Path) -> bool {
        !self.asks_always || cli::confirm(format_args!("{action} {}", quoted(path)))
    }
}
