//! `id`, `groups`, `whoami`, `logname` and `hostname`. Every guest is root on a machine named tapebox.

use tapebox_toolkit::{Arguments, Failure, quote_value};

use crate::common::console::{self, Result};
use crate::common::file::owner_id;
use crate::common::options::{Opt, Syntax, limit_operands};

pub const HOST_NAME: &str = "tapebox";

#[derive(Default)]
struct IdSettings {
    user: bool,
    group: bool,
    groups: bool,
    name: bool,
    real: bool,
    zero: bool,
}

const ID: Syntax<IdSettings> = Syntax {
    synopsis: "[OPTION]... [USER]...\nShow the IDs of each USER, or of this process.",
    options: &[
        Opt::flag("-a", "has no effect", |_| {}),
        Opt::unsupported("-Z --context", "there is no SELinux"),
        Opt::flag("-g --group", "show the group alone", |s| s.group = true),
        Opt::flag("-G --groups", "show all groups alone", |s| s.groups = true),
        Opt::flag("-n --name", "with -u, -g or -G: show names", |s| {
            s.name = true
        }),
        Opt::flag("-r --real", "with -u, -g or -G: show real IDs", |s| {
            s.real = true
        }),
        Opt::flag("-u --user", "show the user alone", |s| s.user = true),
        Opt::flag("-z --zero", "with -u, -g or -G: end with NUL", |s| {
            s.zero = true
        }),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nThe only user is root.\n",
};

pub fn id(arguments: Arguments) -> Result {
    let mut settings = IdSettings::default();
    let mut users = ID.parse(arguments, &mut settings)?;
    let refuse = |message: &str| Err(Failure::new(message));
    let choices = [settings.user, settings.group, settings.groups];
    let line = match choices.into_iter().filter(|&chosen| chosen).count() {
        2.. => return refuse("cannot print \"only\" of more than one choice"),
        0 if settings.name || settings.real => {
            return refuse("cannot print only names or real IDs in default format");
        }
        0 if settings.zero => return refuse("option --zero not permitted in default format"),
        0 => "uid=0(root) gid=0(root) groups=0(root)",
        _ if settings.name => "root",
        _ => "0",
    };
    let terminator = match settings.zero {
        // One NUL ends a group, and another the user's list.
        true if settings.groups && users.len() > 1 => "\0\0",
        true => "\0",
        false => "\n",
    };
    if users.is_empty() {
        users.push("root".to_owned());
    }
    for user in users {
        match owner_id(&user) {
            Some(0) => console::print(format!("{line}{terminator}")),
            _ => console::fail(format!("{}: no such user", quote_value(&user))),
        }
    }
    Ok(())
}

const GROUPS: Syntax<()> = Syntax {
    synopsis: "[OPTION]... [USER]...\nShow the groups of each USER, or of this process.",
    options: &[Opt::HELP, Opt::VERSION],
    notes: "\nThe only user is root.\n",
};

pub fn groups(arguments: Arguments) -> Result {
    let users = GROUPS.parse(arguments, &mut ())?;
    if users.is_empty() {
        console::print_line("root");
    }
    for user in users {
        match user.as_str() {
            "root" => console::print_line("root : root"),
            _ => console::fail(format!("{}: no such user", quote_value(&user))),
        }
    }
    Ok(())
}

const WHOAMI: Syntax<()> = Syntax {
    synopsis: "[OPTION]...\nShow the name of the user, which is always root.",
    options: &[Opt::HELP, Opt::VERSION],
    notes: "",
};

pub fn whoami(arguments: Arguments) -> Result {
    limit_operands(&WHOAMI.parse(arguments, &mut ())?, 0)?;
    console::print_line("root");
    Ok(())
}

const NO_NETWORK: &str = "there is no network";
const FIXED_NAME: &str = "the name is fixed";

/// The setting is whether to show the domain.
const HOSTNAME: Syntax<bool> = Syntax {
    synopsis: "[OPTION]...\nShow the name of the machine.",
    options: &[
        Opt::flag("-s --short", "show the name without its domain", |domain| {
            *domain = false
        }),
        Opt::flag("-f --fqdn", "show the name with its domain", |domain| {
            *domain = false
        }),
        Opt::flag("--long", "the same as -f", |domain| *domain = false),
        Opt::flag(
            "-d --domain",
            "show the domain, of which there is none",
            |domain| *domain = true,
        ),
        Opt::unsupported("-a --alias", NO_NETWORK),
        Opt::unsupported("-A --all-fqdns", NO_NETWORK),
        Opt::unsupported("-i --ip-address", NO_NETWORK),
        Opt::unsupported("-I --all-ip-addresses", NO_NETWORK),
        Opt::unsupported("-y --yp", NO_NETWORK),
        Opt::unsupported("--nis", NO_NETWORK),
        Opt::unsupported("-b --boot", FIXED_NAME),
        Opt::unsupported("-F --file=FILE", FIXED_NAME),
        Opt::HELP.spelled("-h --help"),
        Opt::VERSION.spelled("-V --version"),
    ],
    notes: "",
};

pub fn hostname(arguments: Arguments) -> Result {
    let mut domain = false;
    if !HOSTNAME.parse(arguments, &mut domain)?.is_empty() {
        return Err(console::unsupported("setting the host name", FIXED_NAME));
    }
    if !domain {
        console::print_line(HOST_NAME);
    }
    Ok(())
}
