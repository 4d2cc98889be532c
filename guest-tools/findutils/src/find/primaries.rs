//! The words that operators join: options, tests and actions, with their arguments.

use std::cmp::Ordering;

use tapebox_fileutils::common::mode::ModeChange;
use tapebox_sys::Status;
use tapebox_toolkit::{Failure, FileKind, Glob, GlobOptions, path, quote, text, warn};

use super::clock::{DAY, MINUTE, Nanoseconds, SECOND, Stamp};
use super::exec::Exec;
use super::expression::{Action, Expression, Test, comparison};
use super::parser::{Parsed, Parser, Stop, fail};
use super::printf::{FILESYSTEM, Format};
use super::regex::RegexType;
use super::{Follow, Outputs, file_failure};

/// What earlier primaries tell later ones, and the parser.
#[derive(Default)]
pub struct Modifiers {
    /// Whether there is an action that replaces the default `-print`.
    pub acts: bool,
    pub deletes: bool,
    pub prunes: bool,
    from_midnight: bool,
    warns: bool,
    regex_type: RegexType,
}

fn status_test(test: impl Fn(&Status) -> bool + 'static) -> Test {
    Test::Status(Box::new(test))
}

impl Parser<'_> {
    pub fn primary(&mut self, name: &str) -> Parsed {
        if let Some(test) = self.test(name)? {
            return Ok(Expression::Test(test));
        }
        if let Some(action) = self.action(name)? {
            self.modifiers.acts |= !matches!(action, Action::Prune | Action::Quit);
            self.modifiers.deletes |= matches!(action, Action::Delete);
            self.modifiers.prunes |= matches!(action, Action::Prune);
            return Ok(Expression::Action(action));
        }
        Ok(Expression::Constant(match name {
            "-true" => true,
            "-false" => false,
            "-fstype" => self.argument()? == FILESYSTEM.as_bytes(),
            _ => self.option(name).map(|()| true)?,
        }))
    }

    fn option(&mut self, name: &str) -> Parsed<()> {
        match name {
            "-maxdepth" => self.context.settings.max_depth = Some(self.depth(name)?),
            "-mindepth" => self.context.settings.min_depth = self.depth(name)?,
            "-depth" | "-d" => self.context.settings.contents_first = true,
            "-xdev" | "-mount" => self.context.settings.one_device = true,
            "-follow" => self.context.settings.follow = Follow::Always,
            "-ignore_readdir_race" => self.context.settings.ignore_vanished = true,
            "-noignore_readdir_race" => self.context.settings.ignore_vanished = false,
            "-files0-from" => self.context.settings.roots_file = Some(self.argument()?.to_vec()),
            "-daystart" => self.modifiers.from_midnight = true,
            "-regextype" => self.modifiers.regex_type = RegexType::named(self.argument()?)?,
            "-warn" | "-nowarn" => self.modifiers.warns = name == "-warn",
            // The walk never relies on link counts.
            "-noleaf" => {}
            "-context" => return fail("invalid predicate -context: SELinux is not enabled."),
            "-help" | "--help" => return Err(Stop::Help),
            "-version" | "--version" => return Err(Stop::Version),
            _ => return fail(format_args!("unknown predicate `{name}'")),
        }
        Ok(())
    }

    fn test(&mut self, name: &str) -> Parsed<Option<Test>> {
        Ok(Some(match name {
            "-name" | "-iname" => Test::Name(self.glob(name)?),
            "-path" | "-ipath" | "-wholename" | "-iwholename" => Test::Path(self.glob(name)?),
            "-lname" | "-ilname" => Test::LinkName(self.glob(name)?),
            "-regex" | "-iregex" => {
                let pattern = self.argument()?;
                Test::Regex(Box::new(
                    self.modifiers
                        .regex_type
                        .compile(pattern, name == "-iregex")?,
                ))
            }
            "-type" => Test::Kind(kinds(name, self.argument()?)?),
            "-xtype" => Test::OtherKind(kinds(name, self.argument()?)?),
            "-empty" => Test::Empty,
            "-readable" => Test::Reachable,
            "-writable" => Test::Writable,
            "-executable" => Test::Executable,
            "-size" => size(&text(self.argument()?))?,
            "-perm" => permissions(self.argument()?)?,
            "-links" => self.number(|status| status.links)?,
            "-inum" => self.number(|status| status.inode)?,
            "-uid" => self.number(|status| status.user.into())?,
            "-gid" => self.number(|status| status.group.into())?,
            "-user" => {
                let user = owner(self.argument()?, "a known user")?;
                status_test(move |status| status.user == user)
            }
            "-group" => {
                let group = owner(self.argument()?, "an existing group")?;
                status_test(move |status| status.group == group)
            }
            "-nouser" => status_test(|status| status.user != 0),
            "-nogroup" => status_test(|status| status.group != 0),
            "-samefile" => {
                let reference = self.reference()?;
                status_test(move |status| status.is_same_file(&reference))
            }
            "-atime" => self.age(Stamp::Accessed, DAY)?,
            "-ctime" => self.age(Stamp::Changed, DAY)?,
            "-mtime" => self.age(Stamp::Modified, DAY)?,
            "-amin" => self.age(Stamp::Accessed, MINUTE)?,
            "-cmin" => self.age(Stamp::Changed, MINUTE)?,
            "-mmin" => self.age(Stamp::Modified, MINUTE)?,
            "-used" => {
                let (wanted, span) = self.span(DAY)?;
                status_test(move |status| {
                    let gap = Stamp::Accessed.of(status) - Stamp::Changed.of(status);
                    gap >= 0 && is_aged(gap, wanted, span, DAY)
                })
            }
            "-newer" => self.newer(name, b'm', b'm')?,
            "-anewer" => self.newer(name, b'a', b'm')?,
            "-cnewer" => self.newer(name, b'c', b'm')?,
            _ => match name.strip_prefix("-newer").map(str::as_bytes) {
                Some(&[own, other]) => self.newer(name, own, other)?,
                _ => return Ok(None),
            },
        }))
    }

    fn action(&mut self, name: &str) -> Parsed<Option<Action>> {
        Ok(Some(match name {
            "-print" | "-fprint" => Action::Print {
                output: self.output(name)?,
                terminator: b'\n',
            },
            "-print0" | "-fprint0" => Action::Print {
                output: self.output(name)?,
                terminator: 0,
            },
            "-printf" | "-fprintf" => {
                Action::Format(self.output(name)?, Format::parse(self.argument()?)?)
            }
            "-ls" | "-fls" => Action::List(self.output(name)?),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let exec = Exec::parse(name, self)?;
                self.context.execs.push(exec);
                Action::Exec(self.context.execs.len() - 1)
            }
            "-delete" => Action::Delete,
            "-prune" => Action::Prune,
            "-quit" => Action::Quit,
            _ => return Ok(None),
        }))
    }

    fn output(&mut self, action: &str) -> Parsed<usize> {
        let name = if action.starts_with("-f") {
            self.argument()?
        } else {
            Outputs::STANDARD
        };
        Ok(self.context.outputs.open(name)?)
    }

    fn depth(&mut self, name: &str) -> Parsed<usize> {
        let word = self.argument()?;
        match text(word).parse() {
            Ok(depth) if word[0] != b'+' => Ok(depth),
            _ => fail(format_args!(
                "Expected a positive decimal integer argument to {name}, but got {}",
                quote(word)
            )),
        }
    }

    fn glob(&mut self, name: &str) -> Parsed<Glob> {
        let pattern = self.argument()?;
        match name {
            "-name" | "-iname"
                if self.modifiers.warns && pattern.len() > 1 && pattern.contains(&b'/') =>
            {
                warn(format_args!(
                    "warning: {name} sees no slashes, so {} matches nothing",
                    quote(pattern)
                ));
            }
            "-path" | "-ipath" | "-wholename" | "-iwholename"
                if matches!(pattern, [_, .., b'/']) =>
            {
                warn(format_args!(
                    "warning: {name} {} will not match anything because it ends with /.",
                    text(pattern)
                ));
            }
            _ => {}
        }
        let ignore_case = name.starts_with("-i");
        Ok(Glob::new(
            pattern,
            GlobOptions {
                ignore_case,
                ..GlobOptions::default()
            },
        ))
    }

    fn number(&mut self, field: fn(&Status) -> u64) -> Parsed<Test> {
        let word = text(self.argument()?);
        let (wanted, digits) = comparison(&word);
        let Ok(number) = digits.parse::<u64>() else {
            return self.invalid(word.as_bytes());
        };
        Ok(status_test(move |status| {
            field(status).cmp(&number) == wanted
        }))
    }

    fn span(&mut self, unit: Nanoseconds) -> Parsed<(Ordering, Nanoseconds)> {
        let word = text(self.argument()?);
        let (wanted, digits) = comparison(&word);
        match digits.parse::<f64>() {
            Ok(count) if count.abs() < 1e18 => Ok((wanted, (count * unit as f64) as Nanoseconds)),
            _ => self.invalid(word.as_bytes()),
        }
    }

    fn age(&mut self, stamp: Stamp, unit: Nanoseconds) -> Parsed<Test> {
        let (wanted, mut span) = self.span(unit)?;
        let clock = &self.context.clock;
        let origin = if self.modifiers.from_midnight {
            clock.start_of_today() + DAY
        } else {
            clock.now()
        };
        // Ages in days are rounded down, and ages in minutes up.
        if unit == DAY {
            span += if wanted == Ordering::Less {
                SECOND
            } else {
                DAY
            };
        }
        Ok(status_test(move |status| {
            is_aged(origin - stamp.of(status), wanted, span, unit)
        }))
    }

    fn newer(&mut self, name: &str, own: u8, other: u8) -> Parsed<Test> {
        if own == b'B' || other == b'B' {
            return Err(Failure::unsupported("the birth time of a file").into());
        }
        let (own, moment) = match (Stamp::named(own), Stamp::named(other)) {
            (Some(own), Some(other)) => (own, other.of(&self.reference()?)),
            (Some(own), None) if other == b't' => (own, self.date()?),
            _ => return fail(format_args!("invalid predicate `{name}'")),
        };
        Ok(status_test(move |status| own.of(status) > moment))
    }

    fn date(&mut self) -> Parsed<Nanoseconds> {
        let date = self.argument()?;
        match self.context.clock.parse(date) {
            Some(moment) => Ok(moment),
            None => fail(format_args!(
                "I cannot figure out how to interpret {} as a date or time",
                quote(date)
            )),
        }
    }

    fn reference(&mut self) -> Parsed<Status> {
        let name = self.argument()?;
        let own = || tapebox_sys::link_status(path(name));
        let status = match self.context.settings.follow {
            Follow::Never => own(),
            _ => tapebox_sys::status(path(name)).or_else(|_| own()),
        };
        Ok(status.map_err(|error| file_failure(name, &error))?)
    }
}

fn is_aged(age: Nanoseconds, wanted: Ordering, span: Nanoseconds, unit: Nanoseconds) -> bool {
    match wanted {
        Ordering::Equal => (span - unit..span).contains(&age),
        _ => age.cmp(&span) == wanted,
    }
}

fn kinds(name: &str, list: &[u8]) -> Parsed<Vec<FileKind>> {
    if list.is_empty() {
        return fail(format_args!(
            "Arguments to {name} should contain at least one letter"
        ));
    }
    let mut kinds = Vec::new();
    for pair in list.chunks(2) {
        let letter = char::from(pair[0]);
        let Some(kind) = FileKind::ALL
            .into_iter()
            .find(|kind| kind.letter() == letter)
        else {
            return fail(format_args!("Unknown argument to {name}: {letter}"));
        };
        if kinds.contains(&kind) {
            return fail(format_args!(
                "Duplicate file type '{letter}' in the argument list to {name}."
            ));
        }
        if pair.get(1).is_some_and(|&separator| separator != b',') {
            return fail(format_args!(
                "Must separate multiple arguments to {name} using: ','"
            ));
        }
        kinds.push(kind);
    }
    if list.ends_with(b",") {
        return fail(format_args!(
            "Last file type in list argument to {name} is missing, i.e., list is ending on: ','"
        ));
    }
    Ok(kinds)
}

fn size(word: &str) -> Parsed<Test> {
    let unit: u64 = match word.chars().last() {
        None => return fail("invalid null argument to -size"),
        Some('c') => 1,
        Some('w') => 2,
        Some('b' | '0'..='9') => 512,
        Some('k') => 1 << 10,
        Some('M') => 1 << 20,
        Some('G') => 1 << 30,
        Some(other) => return fail(format_args!("invalid -size type `{other}'")),
    };
    let (wanted, digits) = comparison(word.strip_suffix(char::is_alphabetic).unwrap_or(word));
    let Ok(count) = digits.parse::<u64>() else {
        return fail(format_args!("Invalid argument `{word}' to -size"));
    };
    Ok(status_test(move |status| {
        status.size.div_ceil(unit).cmp(&count) == wanted
    }))
}

fn permissions(word: &[u8]) -> Parsed<Test> {
    let (holds, written): (fn(u32, u32) -> bool, _) = match word {
        [b'-', rest @ ..] => (|bits, wanted| bits & wanted == wanted, rest),
        [b'/', rest @ ..] => (|bits, wanted| wanted == 0 || bits & wanted != 0, rest),
        _ => (|bits, wanted| bits == wanted, word),
    };
    // A bare `+111` once meant what `/111` does, so GNU refuses it.
    let is_obsolete = matches!(word, [b'+', b'0'..=b'7', ..]);
    let Some(change) = ModeChange::parse(&text(written)).filter(|_| !is_obsolete) else {
        return fail(format_args!("invalid mode {}", quote(word)));
    };
    let [for_files, for_directories] =
        [false, true].map(|is_dir| change.apply(0, is_dir, || 0).bits);
    Ok(status_test(move |status| {
        holds(
            status.permissions(),
            if status.is_dir() {
                for_directories
            } else {
                for_files
            },
        )
    }))
}

/// Root is the only user and the only group that has a name.
fn owner(name: &[u8], description: &str) -> Parsed<u32> {
    match text(name).parse() {
        Ok(number) => Ok(number),
        Err(_) if name == b"root" => Ok(0),
        Err(_) => fail(format_args!(
            "{} is not the name of {description}",
            quote(name)
        )),
    }
}
