//! `chown` and `chgrp`. No owner can change, so they succeed only where root owns the file already.

use tapebox_toolkit::{Arguments, Failure, quote_name, quote_value, status_at};

use crate::common::console::{self, Context, Result};
use crate::common::file::owner_id;
use crate::common::options::{Opt, Syntax};
use crate::common::walk::{Step, Walk};

const FIXED: &str = "owners cannot change";

#[derive(Default)]
struct Settings {
    recursive: bool,
    keeps_links: bool,
    quiet: bool,
}

const SYNTAX: Syntax<Settings> = Syntax {
    synopsis: "[OPTION]... OWNER FILE...\nCheck that each FILE belongs to OWNER, which must be root.",
    options: &[
        Opt::flag("-c --changes", "no effect: nothing changes", |_| {}),
        Opt::flag("-f --silent --quiet", "say nothing about failures", |s| {
            s.quiet = true
        }),
        Opt::flag("-h --no-dereference", "do not follow symbolic links", |s| {
            s.keeps_links = true
        }),
        Opt::flag("-R --recursive", "go through directories", |s| {
            s.recursive = true
        }),
        Opt::unsupported("--from=OWNER", FIXED),
        Opt::unsupported("--reference=FILE", FIXED),
        Opt::unsupported("-v --verbose", FIXED),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nFor chown, OWNER is USER, USER:GROUP or :GROUP. For chgrp, it is GROUP.\n",
};

pub fn chown(arguments: Arguments) -> Result {
    run(arguments, |owner| match owner.split_once(':') {
        Some((user, "")) => (user, user),
        Some(both) => both,
        None => (owner, ""),
    })
}

pub fn chgrp(arguments: Arguments) -> Result {
    run(arguments, |group| ("", group))
}

fn run(arguments: Arguments, split: fn(&str) -> (&str, &str)) -> Result {
    let mut settings = Settings::default();
    let operands = SYNTAX.parse(arguments, &mut settings)?;
    let Some((owner, paths @ [_, ..])) = operands.split_first() else {
        return Err(Failure::usage("missing operand"));
    };
    let (user, group) = split(owner);
    let asked = [is_asked("user", user)?, is_asked("group", group)?];
    for path in paths {
        let mut walk = Walk::new(path);
        while let Some(step) = walk.step() {
            match settings.check(step, &mut walk, asked) {
                Err(_) if settings.quiet => console::raise_status(1),
                outcome => _ = console::report(outcome),
            }
        }
    }
    Ok(())
}

/// Whether `name` names an owner, which must then be root.
fn is_asked(what: &str, name: &str) -> Result<bool> {
    match owner_id(name) {
        _ if name.is_empty() => Ok(false),
        Some(0) => Ok(true),
        Some(id) => Err(console::unsupported(format_args!("{what} {id}"), FIXED)),
        None => Err(Failure::new(format!(
            "invalid {what}: {}",
            quote_value(name)
        ))),
    }
}

impl Settings {
    fn check(&self, step: Step<()>, walk: &mut Walk<()>, [user, group]: [bool; 2]) -> Result {
        let Step::Visit(node) = step else {
            return Ok(());
        };
        let name = quote_name(&node.path);
        let follows = !self.keeps_links && !self.recursive;
        let found = status_at(&node.path, follows).context(|| format!("cannot access {name}"))?;
        if self.recursive && found.is_dir() {
            walk.enter(node, ())
                .context(|| format!("cannot read directory {name}"))?;
        }
        if (user && found.user != 0) || (group && found.group != 0) {
            return Err(console::unsupported(
                format_args!("giving {name} to root"),
                FIXED,
            ));
        }
        Ok(())
    }
}
