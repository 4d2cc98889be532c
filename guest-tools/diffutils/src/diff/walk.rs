//! Pairs up files, goes through directories, and reports on what is not a pair of plain files.

use std::cmp::Ordering;
use std::{fs, io};

use tapebox_sys::{Status, Time};
use tapebox_toolkit::{
    DirectoryEntry, Failure, list_directory, path, split_name, status_at, text, warn,
};

use super::contents;
use super::settings::{Format, Settings};
use crate::cmp::is_same_input;
use crate::say;

const SAME: u8 = 0;
const DIFFERENT: u8 = 1;
const TROUBLE: u8 = 2;

/// Deeper than any path that Linux takes.
const DEEPEST: usize = 2048;

pub struct Side {
    pub name: Vec<u8>,
    /// None for a missing file that counts as empty.
    pub status: Option<Status>,
}

pub struct Pair<'a> {
    pub sides: [Side; 2],
    /// The directories that the two were found in.
    pub parent: Option<&'a Pair<'a>>,
}

impl Side {
    pub fn modified(&self) -> Time {
        match &self.status {
            None => tapebox_zone::whole_seconds(0),
            Some(status) if self.name != b"-" => status.modified,
            Some(_) => tapebox_zone::now(),
        }
    }

    fn is_dir(&self) -> bool {
        self.status.as_ref().is_some_and(Status::is_dir)
    }

    fn is_same_file(&self, other: &Side) -> bool {
        let names = [&self.name[..], &other.name];
        matches!((&self.status, &other.status), (Some(one), Some(other)) if is_same_input(names, [one, other]))
    }
}

impl Pair<'_> {
    /// What the output calls each file.
    pub fn labels<'a>(&'a self, settings: &'a Settings) -> [&'a [u8]; 2] {
        [0, 1].map(|side| {
            settings
                .labels
                .get(side)
                .unwrap_or(&self.sides[side].name)
                .as_slice()
        })
    }

    fn ancestors(&self) -> impl Iterator<Item = &Pair<'_>> {
        std::iter::successors(self.parent, |pair| pair.parent)
    }
}

pub fn compare_operands(settings: &Settings, names: [&[u8]; 2]) -> Result<u8, Failure> {
    let mut names = names.map(<[u8]>::to_vec);
    let mut found = [0, 1].map(|side| look_up(settings, &names[side]));
    for (side, other) in [(0, 1), (1, 0)] {
        let missing = matches!(&found[side], Err(error) if error.kind() == io::ErrorKind::NotFound);
        if missing && settings.absent_is_empty[side] && matches!(found[other], Ok(Some(_))) {
            found[side] = Ok(None);
        }
    }
    if let [Ok(Some(first)), Ok(Some(second))] = &found
        && first.is_dir() != second.is_dir()
    {
        let (directory, file) = if first.is_dir() { (0, 1) } else { (1, 0) };
        if names[file] == b"-" {
            return Err(Failure::new("cannot compare '-' to a directory"));
        }
        let base = split_name(&names[file]).1;
        names[directory] = join(&names[directory], base);
        found[directory] = look_up(settings, &names[directory]);
    }
    compare(settings, names, found, None)
}

fn look_up(settings: &Settings, name: &[u8]) -> io::Result<Option<Status>> {
    match name {
        b"-" => tapebox_sys::status_of(0),
        _ => status_at(path(name), !settings.keep_links),
    }
    .map(Some)
}

fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    let end = directory
        .iter()
        .rposition(|&byte| byte != b'/')
        .map_or(0, |at| at + 1);
    [&directory[..end], b"/", name].concat()
}

pub fn trouble(name: &[u8], error: &io::Error) -> u8 {
    warn(Failure::io(name, error).message);
    TROUBLE
}

fn compare(
    settings: &Settings,
    names: [Vec<u8>; 2],
    found: [io::Result<Option<Status>>; 2],
    parent: Option<&Pair>,
) -> Result<u8, Failure> {
    let [Ok(first), Ok(second)] = found else {
        for (name, outcome) in names.iter().zip(&found) {
            if let Err(error) = outcome {
                trouble(name, error);
            }
        }
        return Ok(TROUBLE);
    };
    let [first_name, second_name] = names;
    let sides = [
        Side {
            name: first_name,
            status: first,
        },
        Side {
            name: second_name,
            status: second,
        },
    ];
    let pair = Pair { sides, parent };
    let [first, second] = &pair.sides;
    let [first_label, second_label] = pair.labels(settings);
    let absent = pair.sides.iter().position(|side| side.status.is_none());
    let both =
        |test: fn(&Status) -> bool| pair.sides.iter().flat_map(|side| &side.status).all(test);
    let any_link = pair
        .sides
        .iter()
        .flat_map(|side| &side.status)
        .any(Status::is_symlink);

    let status = if first.is_same_file(second) && !settings.prints_common_lines() {
        SAME
    } else if both(Status::is_dir) {
        if settings.format == Format::Template {
            return Err(Failure::new("-D option not supported with directories"));
        }
        if parent.is_none() || settings.recursive {
            return compare_directories(settings, &pair);
        }
        say(&[
            b"Common subdirectories: ",
            &first.name,
            b" and ",
            &second.name,
            b"\n",
        ])?;
        return Ok(SAME);
    } else if both(Status::is_symlink) && absent.is_none() {
        compare_links(first, second)?
    } else if !(first.is_dir()
        || second.is_dir()
        || any_link
        || parent.is_some() && !both(Status::is_file))
    {
        contents::compare(settings, &pair)?
    } else if let (Some(absent), Some(parent), false) = (absent, parent, any_link) {
        only_in(&parent.sides[1 - absent], split_name(&first.name).1)?
    } else {
        let [first_kind, second_kind] = [(first, second), (second, first)].map(|(side, other)| {
            side.status
                .as_ref()
                .or(other.status.as_ref())
                .map_or("", kind)
                .as_bytes()
        });
        say(&[b"File ", first_label, b" is a ", first_kind])?;
        say(&[b" while file ", second_label, b" is a ", second_kind, b"\n"])?;
        DIFFERENT
    };
    if status == SAME && settings.report_identical && !first.is_dir() {
        say(&[
            b"Files ",
            first_label,
            b" and ",
            second_label,
            b" are identical\n",
        ])?;
    }
    Ok(status)
}

fn kind(status: &Status) -> &'static str {
    match status.mode >> 12 {
        0o01 => "fifo",
        0o02 => "character special file",
        0o04 => "directory",
        0o10 if status.size == 0 => "regular empty file",
        0o10 => "regular file",
        0o12 => "symbolic link",
        _ => "weird file",
    }
}

fn only_in(directory: &Side, name: &[u8]) -> io::Result<u8> {
    say(&[b"Only in ", &directory.name, b": ", name, b"\n"]).map(|()| DIFFERENT)
}

fn compare_links(first: &Side, second: &Side) -> io::Result<u8> {
    match [first, second].map(|side| fs::read_link(path(&side.name))) {
        [Err(error), _] => Ok(trouble(&first.name, &error)),
        [_, Err(error)] => Ok(trouble(&second.name, &error)),
        [Ok(one), Ok(other)] if one.as_os_str() == other.as_os_str() => Ok(SAME),
        _ => say(&[
            b"Symbolic links ",
            &first.name,
            b" and ",
            &second.name,
            b" differ\n",
        ])
        .map(|()| DIFFERENT),
    }
}

fn compare_directories(settings: &Settings, pair: &Pair) -> Result<u8, Failure> {
    let loops = |index: usize| {
        let side = &pair.sides[index];
        side.status.is_none()
            || pair
                .ancestors()
                .any(|above| above.sides[index].is_same_file(side))
    };
    if loops(0) && loops(1) || pair.ancestors().count() > DEEPEST {
        let present = &pair.sides[usize::from(pair.sides[0].status.is_none())];
        warn(format_args!(
            "{}: recursive directory loop",
            text(&present.name)
        ));
        return Ok(TROUBLE);
    }
    let mut lists = match pair
        .sides
        .each_ref()
        .map(|side| entries(settings, side, pair.parent.is_none()))
    {
        [Err(error), _] => return Ok(trouble(&pair.sides[0].name, &error)),
        [_, Err(error)] => return Ok(trouble(&pair.sides[1].name, &error)),
        [Ok(first), Ok(second)] => [first, second].map(|list| list.into_iter().peekable()),
    };
    let mut status = SAME;
    loop {
        let [first, second] = &mut lists;
        let order = match (first.peek(), second.peek()) {
            (Some(one), Some(other)) => name_order(settings, one, other),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        let names = [
            first.next_if(|_| order.is_le()),
            second.next_if(|_| order.is_ge()),
        ];
        let Some(name) = names.iter().flatten().next() else {
            return Ok(status);
        };
        status = status.max(match names.iter().position(Option::is_none) {
            Some(absent) if !settings.absent_is_empty[absent] => {
                only_in(&pair.sides[1 - absent], name)?
            }
            _ => {
                let paths = [0, 1]
                    .map(|side| join(&pair.sides[side].name, names[side].as_ref().unwrap_or(name)));
                let found = [0, 1].map(|side| match names[side] {
                    Some(_) => look_up(settings, &paths[side]),
                    None => Ok(None),
                });
                compare(settings, paths, found, Some(pair))?
            }
        });
    }
}

fn entries(settings: &Settings, directory: &Side, is_top: bool) -> io::Result<Vec<Vec<u8>>> {
    let mut names = Vec::new();
    if directory.status.is_none() {
        return Ok(names);
    }
    let start = settings.starting_file.as_ref().filter(|_| is_top);
    for DirectoryEntry { name, .. } in list_directory(&directory.name)? {
        let excluded = settings
            .excluded
            .iter()
            .any(|pattern| pattern.matches(&name));
        if !excluded && start.is_none_or(|start| name_order(settings, &name, start).is_ge()) {
            names.push(name);
        }
    }
    names.sort_unstable_by(|one, other| {
        name_order(settings, one, other).then_with(|| one.cmp(other))
    });
    Ok(names)
}

fn name_order(settings: &Settings, one: &[u8], other: &[u8]) -> Ordering {
    if settings.ignore_name_case {
        return one.to_ascii_lowercase().cmp(&other.to_ascii_lowercase());
    }
    one.cmp(other)
}
