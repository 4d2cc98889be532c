//! `rm`. uutils' own hides every failure to look at an operand under `-f`, and spends several
//! calls on each file.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use tapebox_fileutils::common::file::kind_name;
use tapebox_sys::{link_status, status};
use tapebox_toolkit::{Arguments, Failure};

use crate::cli::{self, Context, Opt, Result, Syntax, choose, quoted};
use crate::paths;

#[derive(Default)]
struct Options {
    force: bool,
    asks: When,
    one_file_system: bool,
    no_preserve_root: bool,
    recursive: bool,
    dir: bool,
    verbose: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum When {
    #[default]
    Never,
    Once,
    Always,
}

const WHEN: &[(&str, When)] = &[
    ("never", When::Never),
    ("no", When::Never),
    ("none", When::Never),
    ("once", When::Once),
    ("always", When::Always),
    ("yes", When::Always),
];

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... FILE...\nRemove each FILE.",
    options: &[
        Opt::flag("-f --force", "accept missing files, and never ask", |s| {
            (s.force, s.asks) = (true, When::Never)
        }),
        Opt::flag("-i", "ask about each file", |s| {
            (s.force, s.asks) = (false, When::Always)
        }),
        Opt::flag("-I", "ask once, with -r or over three operands", |s| {
            (s.force, s.asks) = (false, When::Once)
        }),
        Opt::optional(
            "--interactive[=WHEN]",
            "ask never, once or always",
            |s, when| {
                s.asks = choose("--interactive", when.unwrap_or("always"), WHEN)?;
                s.force &= s.asks == When::Never;
                Ok(())
            },
        ),
        Opt::flag(
            "--one-file-system",
            "leave out directories on other mounts",
            |s| s.one_file_system = true,
        ),
        Opt::flag("--no-preserve-root", "allow -r on /", |s| {
            s.no_preserve_root = true
        }),
        Opt::flag(
            "--preserve-root",
            "refuse -r on /, which is the default",
            |s| s.no_preserve_root = false,
        ),
        Opt::flag(
            "-r -R --recursive",
            "remove directories with all that they hold",
            |s| s.recursive = true,
        ),
        Opt::flag("-d --dir", "remove empty directories", |s| s.dir = true),
        Opt::flag("-v --verbose", "name each file that is removed", |s| {
            s.verbose = true
        }),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "",
};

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

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let files = SYNTAX.parse_paths(&[], arguments, &mut options)?;
    let count = files.len();
    if count == 0 && !options.force {
        return Err(Failure::usage("missing operand"));
    }
    if options.asks == When::Once && (count > 3 || options.recursive) {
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
    for path in &files {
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
                return Err(Failure::new(format!(
                    "cannot remove {}: Is a directory",
                    quoted(path)
                )));
            }
            if matches!(paths::last_name(path).to_str(), Some("." | "..")) {
                return Err(Failure::new(format!(
                    "refusing to remove '.' or '..' directory: skipping {}",
                    quoted(path)
                )));
            }
            if !self.no_preserve_root && status("/").is_ok_and(|root| root.is_same_file(&found)) {
                return Err(Failure::new(format!(
                    "refusing to remove {} without --no-preserve-root",
                    quoted(path)
                )));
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
                return Err(Failure::new(format!(
                    "skipping {}, since it's on a different device",
                    quoted(path)
                )));
            }
            let entries = paths::entries(path).context(action)?;
            if !entries.is_empty() && !self.may(|| "descend into directory".into(), path) {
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
        if !self.may(|| format!("remove {}", kind_of(path)), path) {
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

    fn may(&self, action: impl FnOnce() -> String, path: &Path) -> bool {
        self.asks != When::Always || cli::confirm(format_args!("{} {}", action(), quoted(path)))
    }
}

fn kind_of(path: &Path) -> &'static str {
    link_status(path).map_or("file", |found| kind_name(&found))
}
