//! `chmod`: changes modes.

use tapebox_sys::{Status, link_status, set_mode, status, umask};
use tapebox_toolkit::{
    Arguments, Failure, FileKind, mode_letters, quote_label, quote_name, quote_value, status_at,
};

use crate::common::console::{self, Context, Result, explain};
use crate::common::mode::ModeChange;
use crate::common::options::{Opt, Syntax};
use crate::common::walk::{Node, Step, Walk};

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Verbosity {
    #[default]
    Nothing,
    Changes,
    Everything,
}

#[derive(Default)]
struct Settings {
    verbosity: Verbosity,
    quiet: bool,
    recursive: bool,
    preserve_root: bool,
    reference: Option<String>,
    /// Modes that look like options, such as `-w`.
    dashed_modes: Vec<String>,
}

const DASHED_MODES: &str = "-r -w -x -X -s -t -u -g -o -a -, -+ -= -0 -1 -2 -3 -4 -5 -6 -7";

const SYNTAX: Syntax<Settings> = Syntax {
    synopsis: "[OPTION]... MODE FILE...\nSet the permissions of each FILE.",
    options: &[
        Opt::flag("-c --changes", "report the files whose mode changes", |s| {
            s.verbosity = Verbosity::Changes
        }),
        Opt::flag("-v --verbose", "report every file", |s| {
            s.verbosity = Verbosity::Everything
        }),
        Opt::flag("-f --silent", "say nothing of files that fail", |s| {
            s.quiet = true
        }),
        Opt::flag("--quiet", "the same as -f", |s| s.quiet = true),
        Opt::flag(
            "-R --recursive",
            "change whole trees, but not links in them",
            |s| s.recursive = true,
        ),
        Opt::flag("--no-preserve-root", "let -R change /", |s| {
            s.preserve_root = false
        }),
        Opt::flag("--preserve-root", "do not let -R change /", |s| {
            s.preserve_root = true
        }),
        Opt::value(
            "--reference=FILE",
            "take the mode from FILE, in place of MODE",
            |s, file| {
                s.reference = Some(file.to_owned());
                Ok(())
            },
        ),
        Opt::dashed(DASHED_MODES, |s, mode| s.dashed_modes.push(mode.to_owned())),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "
MODE is an octal number, or clauses with commas between, as in u+x,go-w. A clause
names classes (u, g, o, a), then +, - or =, then letters of rwxXst or a class to copy.
",
};

pub fn run(arguments: Arguments) -> Result {
    let mut settings = Settings::default();
    let operands = SYNTAX.parse(arguments, &mut settings)?;
    let (change, files) = read_operands(&settings, &operands)?;
    let protected_root = (settings.recursive && settings.preserve_root)
        .then(|| status("/").context(|| "failed to get attributes of '/'".to_owned()))
        .transpose()?;
    let mut chmod = Chmod {
        settings,
        change,
        protected_root,
    };
    files.iter().for_each(|file| chmod.change_tree(file));
    Ok(())
}

fn read_operands<'a>(
    settings: &Settings,
    operands: &'a [String],
) -> Result<(ModeChange, &'a [String])> {
    let usage = |message: &str| Err(Failure::usage(message));
    let dashed = !settings.dashed_modes.is_empty();
    let (mode, files) = match (&settings.reference, operands) {
        (Some(_), _) if dashed => return usage("cannot combine mode and --reference options"),
        (_, []) => return usage("missing operand"),
        (Some(file), _) => {
            let reference = status(file)
                .context(|| format!("failed to get attributes of {}", quote_name(file)))?;
            return Ok((ModeChange::exactly(reference.permissions()), operands));
        }
        _ if dashed => (settings.dashed_modes.join(","), operands),
        (_, [mode]) => return usage(&format!("missing operand after {}", quote_value(mode))),
        (_, [mode, files @ ..]) => (mode.clone(), files),
    };
    match ModeChange::parse(&mode) {
        Some(change) => Ok((change, files)),
        None => usage(&format!("invalid mode: {}", quote_value(&mode))),
    }
}

struct Chmod {
    settings: Settings,
    change: ModeChange,
    protected_root: Option<Status>,
}

impl Chmod {
    fn change_tree(&mut self, root: &str) {
        let mut walk = Walk::new(root);
        while let Some(step) = walk.step() {
            let Step::Visit(node) = step else { continue };
            let Some(old) = self.examine(&node) else {
                continue;
            };
            self.change_file(&node.path, &old);
            if self.settings.recursive && old.is_dir() {
                let name = quote_name(&node.path);
                if let Err(error) = walk.enter(node, ()) {
                    self.fail(explain(format!("cannot read directory {name}"), &error));
                }
            }
        }
    }

    /// The status of a file that is to be changed.
    fn examine(&mut self, node: &Node) -> Option<Status> {
        let name = quote_name(&node.path);
        // The directory's word for it spares a call.
        let found =
            (node.kind != Some(FileKind::Link)).then(|| status_at(&node.path, node.depth == 0));
        match found {
            Some(Ok(old))
                if self
                    .protected_root
                    .is_some_and(|root| root.is_same_file(&old)) =>
            {
                let alias = if node.path == "/" {
                    ""
                } else {
                    " (same as '/')"
                };
                console::fail(format!(
                    "it is dangerous to operate recursively on {name}{alias}"
                ));
                console::warn("use --no-preserve-root to override this failsafe");
            }
            Some(Ok(old)) if !old.is_symlink() => return Some(old),
            Some(Ok(_)) | None => {
                let line = format!("neither symbolic link {name} nor referent has been changed");
                self.tell(Verbosity::Everything, line);
            }
            Some(Err(error)) => {
                if error.kind() == std::io::ErrorKind::NotFound && link_status(&node.path).is_ok() {
                    self.fail(format!("cannot operate on dangling symlink {name}"));
                } else {
                    self.fail(explain(format!("cannot access {name}"), &error));
                }
                self.tell(
                    Verbosity::Everything,
                    format!("{name} could not be accessed"),
                );
            }
        }
        None
    }

    fn change_file(&mut self, path: &str, old: &Status) {
        let name = quote_name(path);
        let permission_letters = |mode| mode_letters(&Status { mode, ..*old }).split_off(1);
        let new = self.change.apply(old.mode, old.is_dir(), umask).bits;
        let [from, to] = [old.permissions(), new]
            .map(|mode| format!("{mode:04o} ({})", permission_letters(mode)));
        if let Err(error) = set_mode(path, new) {
            self.fail(explain(format!("changing permissions of {name}"), &error));
            let line = format!("failed to change mode of {name} from {from} to {to}");
            return self.tell(Verbosity::Everything, line);
        }
        if new == old.permissions() {
            self.tell(
                Verbosity::Everything,
                format!("mode of {name} retained as {to}"),
            );
        } else {
            self.tell(
                Verbosity::Changes,
                format!("mode of {name} changed from {from} to {to}"),
            );
        }

        // `chmod -w` looks as if it spoke for everyone, but the umask shields some bits from it.
        let expected = self.change.apply(old.mode, old.is_dir(), || 0).bits;
        if !self.settings.dashed_modes.is_empty() && new & !expected != 0 {
            let [new, expected] = [new, expected].map(permission_letters);
            let label = quote_label(path);
            console::fail(format!(
                "{label}: new permissions are {new}, not {expected}"
            ));
        }
    }

    fn tell(&mut self, level: Verbosity, line: String) {
        if self.settings.verbosity >= level {
            console::print_line(line);
        }
    }

    fn fail(&mut self, message: String) {
        if !self.settings.quiet {
            console::warn(message);
        }
        console::raise_status(1);
    }
}
