//! Listings, warnings and the exit status.

use std::cell::Cell;
use std::fmt::Display;
use std::io::Write;
use std::time::Instant;

use jiff::tz::TimeZone;
use tapebox_sys::Status;
use tapebox_toolkit::{Failure, Stdout, mode_letters, print_error, text, warn};
use tapebox_zone::format_time;

use super::member::{Kind, Member, Owner};
use super::names::{self, Renamed};
use super::settings::{Operation, Settings};

const DIFFERENT: u8 = 1;
const TROUBLE: u8 = 2;

pub struct Report<'a> {
    settings: &'a Settings,
    pub operation: Operation,
    status: Cell<u8>,
    /// The room for owner, group and size. It grows when a line needs more.
    width: Cell<usize>,
    started: Option<Instant>,
}

impl<'a> Report<'a> {
    pub fn new(settings: &'a Settings, operation: Operation) -> Self {
        Self {
            settings,
            operation,
            status: Cell::new(0),
            width: Cell::new(19),
            started: settings.totals.then(Instant::now),
        }
    }

    pub fn writes_members(&self) -> bool {
        matches!(
            self.operation,
            Operation::Create | Operation::Append | Operation::Update
        )
    }

    pub fn error(&self, message: impl Display) {
        warn(message);
        self.status.set(TROUBLE);
    }

    /// A warning that `--warning=no-KEYWORD` turns off.
    pub fn warning(&self, keyword: &str, message: impl Display) {
        let verdict = |given: &String| match given.as_str() {
            "all" => Some(true),
            "none" => Some(false),
            given => (given.trim_start_matches("no-") == keyword).then_some(given == keyword),
        };
        if self
            .settings
            .warnings
            .iter()
            .rev()
            .find_map(verdict)
            .unwrap_or(true)
        {
            warn(message);
        }
    }

    /// A warning that also needs `-v`.
    pub fn remark(&self, keyword: &str, message: impl Display) {
        if self.settings.verbosity > 0 {
            self.warning(keyword, message);
        }
    }

    pub fn note_difference(&self) {
        self.status.set(self.status.get().max(DIFFERENT));
    }

    pub fn finish(&self) -> u8 {
        if self.status.get() == TROUBLE {
            warn("Exiting with failure status due to previous errors");
        }
        self.status.get()
    }

    /// Writes to standard output, unless that carries data.
    pub fn line(&self, line: &str) -> Result<(), Failure> {
        if self.settings.to_stdout || self.writes_members() && self.settings.archive == b"-" {
            print_error(&format!("{line}\n"));
            return Ok(());
        }
        writeln!(Stdout, "{line}").map_err(|error| Failure::io("stdout: write error", &error))
    }

    /// Lists a member, as fully as `-t` and `-v` ask.
    pub fn list(&self, member: &Member, renamed: &Renamed) -> Result<(), Failure> {
        let settings = self.settings;
        if settings.verbosity == 0 {
            return Ok(());
        }
        let show = |name: &[u8]| {
            if settings.literal_names {
                text(name).into_owned()
            } else {
                names::escaped(name)
            }
        };
        let mut name = show(if settings.show_transformed {
            &renamed.name
        } else {
            &member.name
        });
        if member.name.ends_with(b"/") && !name.ends_with('/') && !name.is_empty() {
            name.push('/');
        }
        if settings.verbosity == 1 {
            return self.line(&name);
        }
        let owner = |owner: &Owner| match owner.name.is_empty() || settings.numeric_owner {
            true => owner.id.to_string(),
            false => owner.name.clone(),
        };
        let owners = format!("{}/{}", owner(&member.user), owner(&member.group));
        let size = match member.kind {
            Kind::Character | Kind::Block => format!("{},{}", member.device.0, member.device.1),
            _ => member.size.to_string(),
        };
        self.width
            .set(self.width.get().max(owners.len() + 1 + size.len()));
        let gap = " ".repeat(self.width.get() - owners.len() - size.len());
        let layout = if settings.full_time {
            "%Y-%m-%d %H:%M:%S%.f"
        } else {
            "%Y-%m-%d %H:%M"
        };
        let zone = if self.settings.utc {
            TimeZone::UTC
        } else {
            tapebox_zone::local()
        };
        let time = format_time(member.modified, &zone, layout);
        let ending = match member.kind {
            Kind::Symlink => format!(" -> {}", show(&renamed.link)),
            Kind::HardLink => format!(" link to {}", show(&renamed.link)),
            Kind::Other(b'V') => "--Volume Header--".into(),
            Kind::Other(flag) => format!(" unknown file type {}", tapebox_toolkit::quote(&[flag])),
            _ => String::new(),
        };
        self.line(&format!(
            "{}{} {owners}{gap}{size} {time} {name}{ending}",
            member.kind.letter(),
            permission_letters(member)
        ))
    }

    pub fn totals(&self, verb: &str, bytes: u64) {
        if let Some(started) = self.started {
            let rate = bytes as f64 / started.elapsed().as_secs_f64().max(1e-6);
            print_error(&format!(
                "Total bytes {verb}: {bytes} ({}, {}/s)\n",
                in_units(bytes as f64),
                in_units(rate)
            ));
        }
    }
}

fn permission_letters(member: &Member) -> String {
    let time = member.modified;
    let status = Status {
        device: 0,
        inode: 0,
        links: 1,
        size: 0,
        accessed: time,
        modified: time,
        changed: time,
        mode: member.mode,
        user: 0,
        group: 0,
    };
    mode_letters(&status).split_off(1)
}

fn in_units(mut amount: f64) -> String {
    let mut units = ["B", "KiB", "MiB", "GiB", "TiB"].as_slice();
    while amount >= 1024.0 && units.len() > 1 {
        (amount, units) = (amount / 1024.0, &units[1..]);
    }
    match (amount * 10.0).ceil() / 10.0 {
        tenths if tenths < 10.0 && units[0] != "B" => format!("{tenths:.1}{}", units[0]),
        _ => format!("{}{}", amount.ceil(), units[0]),
    }
}
