//! The command line of `install`.

use tapebox_toolkit::{Failure, quote_name, quote_value};

use crate::common::backups::Backups;
use crate::common::console::{self, Result};
use crate::common::file::owner_id;
use crate::common::options::{Opt, Syntax};

#[derive(Default)]
pub struct Settings {
    pub backups: Backups,
    pub compare: bool,
    pub directories: bool,
    pub make_parents: bool,
    pub mode: Option<String>,
    pub preserve_times: bool,
    pub target_directory: Option<String>,
    pub target_is_file: bool,
    pub verbose: bool,
}

const NO_SELINUX: &str = "there is no SELinux";
const NO_STRIP: &str = "there is no strip program";

pub const SYNTAX: Syntax<Settings> = Syntax {
    synopsis: "[OPTION]... SOURCE... TARGET
   or: install [OPTION]... -t DIRECTORY SOURCE...
   or: install [OPTION]... -d DIRECTORY...
Copy files or make directories, and set their mode.",
    options: &[
        Opt::flag("-c", "has no effect", |_| {}),
        Opt::flag(
            "-C --compare",
            "leave a target alone that is already right",
            |s| s.compare = true,
        ),
        Opt::unsupported("-Z --context[=CONTEXT]", NO_SELINUX),
        Opt::flag("-d --directory", "make the operands, as directories", |s| {
            s.directories = true
        }),
        Opt::flag("-D", "make the directories that lead to the target", |s| {
            s.make_parents = true
        }),
        Opt::value(
            "-g --group=GROUP",
            "the group, which must be root",
            |_, name| require_root("group", name),
        ),
        Opt::value(
            "-m --mode=MODE",
            "the mode, as for chmod; 755 by default",
            |s, mode| {
                s.mode = Some(mode.to_owned());
                Ok(())
            },
        ),
        Opt::flag("-T --no-target-directory", "never copy into TARGET", |s| {
            s.target_is_file = true
        }),
        Opt::value(
            "-o --owner=USER",
            "the owner, which must be root",
            |_, name| require_root("user", name),
        ),
        Opt::flag(
            "-p --preserve-timestamps",
            "give each copy its source's times",
            |s| s.preserve_times = true,
        ),
        Opt::unsupported("--preserve-context", NO_SELINUX),
        Opt::unsupported("-s --strip", NO_STRIP),
        Opt::unsupported("--strip-program=PROGRAM", NO_STRIP),
        Opt::value(
            "-t --target-directory=DIR",
            "copy every operand into DIR",
            |s, directory| match s.target_directory.replace(directory.to_owned()) {
                Some(_) => Err(Failure::new("multiple target directories specified")),
                None => Ok(()),
            },
        ),
        Opt::flag("-v --verbose", "report each step", |s| s.verbose = true),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "
METHOD is none, simple (NAME~), numbered (NAME.~1~), or existing: numbered if a
numbered backup is there. The default is $VERSION_CONTROL, or else existing.
",
};

fn require_root(what: &str, name: &str) -> Result {
    match owner_id(name) {
        Some(0) => Ok(()),
        Some(id) => Err(console::unsupported(
            format!("{what} {id}"),
            "owners cannot be changed",
        )),
        None => Err(Failure::new(format!(
            "invalid {what} {}",
            quote_value(name)
        ))),
    }
}

impl AsMut<Backups> for Settings {
    fn as_mut(&mut self) -> &mut Backups {
        &mut self.backups
    }
}

impl Settings {
    pub fn check(&self, operands: &[String]) -> Result {
        let has_target = self.target_directory.is_some();
        let failure = |message: &str| Err(Failure::new(message));
        let usage = |message: &str| Err(Failure::usage(message));
        match operands {
            _ if self.directories && has_target => {
                failure("target directory not allowed when installing a directory")
            }
            [] => usage("missing file operand"),
            [only] if !self.directories && !has_target => usage(&format!(
                "missing destination file operand after {}",
                quote_name(only)
            )),
            _ if self.target_is_file && has_target => {
                failure("cannot combine --target-directory (-t) and --no-target-directory (-T)")
            }
            [_, _, extra, ..] if self.target_is_file => {
                usage(&format!("extra operand {}", quote_name(extra)))
            }
            _ if self.compare && self.preserve_times => {
                usage("options --compare (-C) and --preserve-timestamps are mutually exclusive")
            }
            _ => Ok(()),
        }
    }
}
