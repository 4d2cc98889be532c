//! Finds the next diff in a patch, and reads what stands before its first hunk.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tapebox_toolkit::{is_space, take_number, take_prefix};

use super::hunk;
use super::reader::{Reader, Wrapping, unindent};
use super::settings::Settings;
use super::time;
use crate::lines::{trim_end, trim_start};
use crate::quote;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Unified,
    Context,
    Normal,
    Ed,
    GitBinary,
}

/// What a diff says of one version of its file.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Presence {
    #[default]
    Unknown,
    Empty,
    Absent,
}

#[derive(Clone, Default)]
pub struct Version {
    pub name: Option<Vec<u8>>,
    /// What follows the name on its line.
    pub time_text: Vec<u8>,
    pub time: Option<Timestamp>,
    /// Whether the name is `/dev/null` or the time is the start of 1970.
    marked_absent: bool,
    pub presence: Presence,
    pub mode: Option<u32>,
}

#[derive(Default)]
pub struct Header {
    pub format: Format,
    /// The old version, then the new.
    pub versions: [Version; 2],
    pub index_name: Option<Vec<u8>>,
    /// A word that the file must contain.
    pub prerequisite: Option<Vec<u8>>,
    pub git: bool,
    pub renames: bool,
    pub copies: bool,
    /// Whether a context diff's ranges end in stars, as they have since 4.3BSD.
    pub new_style: bool,
    pub wrapping: Wrapping,
    /// The index of the first hunk's first line.
    pub start: usize,
}

struct Scan<'a> {
    settings: &'a Settings,
    header: Header,
    /// From the lines that start with `***`, `---` and `+++`.
    named: [Option<Version>; 3],
    /// Whether git's lines describe a change even without hunks.
    extended: bool,
    needs_name: bool,
}

/// The header of the next diff from the reader's position on.
pub fn find(reader: &Reader, settings: &Settings) -> Option<Header> {
    let nameless = settings.target.is_some()
        || settings.posix
        || matches!(settings.format, Some(Format::Ed | Format::Normal));
    let mut scan = Scan {
        settings,
        header: Header::default(),
        named: Default::default(),
        extended: false,
        needs_name: !nameless,
    };
    let accepts = |format| settings.format.is_none_or(|only| only == format);
    let mut reader = Reader {
        wrapping: Wrapping::default(),
        ..reader.clone()
    };
    // The first line that could be a command of an ed script or a normal diff.
    let mut first_command = None;
    let (mut after_command, mut stars_indent) = (false, None);
    while let Some(whole) = reader.line() {
        let here = reader.position - 1;
        let (indent, line) = unindent(&whole, usize::MAX);
        let carriage_returns = line.ends_with(b"\r\n") && !settings.binary;
        let is_normal_command = hunk::normal_command(line).is_some();
        let is_ed_command = super::ed::command(line).is_some();
        if first_command.is_none() && (is_normal_command || is_ed_command) {
            first_command = Some((here, indent, is_ed_command));
            scan.header.wrapping.carriage_returns = carriage_returns;
        }
        if line.starts_with(b"diff --git ") && scan.extended {
            return Some(scan.finish(Format::Unified, here, 0));
        } else if scan.header.git && line.starts_with(b"GIT binary patch") {
            return Some(scan.finish(Format::GitBinary, here, 0));
        } else if stars_indent.is_none() || !line.starts_with(b"*** ") {
            scan.read_line(line, carriage_returns);
        }
        if scan.needs_name {
            continue;
        }
        if let Some((start, indent, _)) =
            first_command.filter(|_| line == b".\n" && accepts(Format::Ed))
        {
            return Some(scan.finish(Format::Ed, start, indent));
        }
        if let Some(ranges) = line
            .strip_prefix(b"@@ -")
            .filter(|_| accepts(Format::Unified))
        {
            let mut header = scan.finish(Format::Unified, here, indent);
            let new = ranges
                .split(|&byte| byte == b' ')
                .skip(1)
                .find(|word| !word.is_empty());
            let ranges = [Some(ranges), new.and_then(|new| new.strip_prefix(b"+"))];
            for (version, range) in header.versions.iter_mut().zip(ranges) {
                version.note_empty(range.and_then(|mut range| take_number(&mut range)) == Some(0));
            }
            return Some(header);
        }
        if let Some(mut range) = line
            .strip_prefix(b"*** ")
            .filter(|_| stars_indent == Some(indent) && accepts(Format::Context))
        {
            scan.header.wrapping.carriage_returns = carriage_returns;
            let mut header = scan.finish(Format::Context, here - 1, indent);
            header.new_style = trim_end(line).ends_with(b"*");
            header.versions[0].note_empty(take_number(&mut range) == Some(0));
            let mut ahead = Reader {
                position: header.start,
                wrapping: header.wrapping,
                ..reader
            };
            let first = hunk::read(&mut ahead, Format::Context).ok().flatten();
            header.versions[1].note_empty(
                first.is_some_and(|hunk| hunk.new.lines.is_empty() && hunk.new.start == 1),
            );
            return Some(header);
        }
        if after_command
            && (line.starts_with(b"< ") || line.starts_with(b"> "))
            && accepts(Format::Normal)
        {
            return Some(scan.finish(Format::Normal, here - 1, indent));
        }
        after_command = is_normal_command;
        stars_indent = line.starts_with(b"********").then_some(indent);
    }
    match first_command {
        // A script that only deletes has no line with a dot.
        Some((start, indent, true)) => Some(scan.finish(Format::Ed, start, indent)),
        _ if scan.extended => Some(scan.finish(Format::Unified, reader.position, 0)),
        _ => None,
    }
}

impl Version {
    fn note_empty(&mut self, empty: bool) {
        if empty {
            self.presence = if self.marked_absent {
                Presence::Absent
            } else {
                Presence::Empty
            };
        }
    }
}

impl Scan<'_> {
    fn read_line(&mut self, mut line: &[u8], carriage_returns: bool) {
        let strip = self.settings.strip;
        let header = &mut self.header;
        if take_prefix(&mut line, b"*** ") {
            self.named[0] = Some(version(line, self.settings));
        } else if take_prefix(&mut line, b"+++ ") {
            self.named[2] = Some(version(line, self.settings));
            header.wrapping.carriage_returns = carriage_returns;
        } else if take_prefix(&mut line, b"Index:") {
            header.index_name =
                name(trim_end(trim_start(line)), true).and_then(|(name, _)| stripped(&name, strip));
        } else if take_prefix(&mut line, b"Prereq:") {
            let word = trim_start(line).split(|&byte| is_space(byte)).next();
            header.prerequisite = word.filter(|word| !word.is_empty()).map(<[u8]>::to_vec);
            return;
        } else if take_prefix(&mut line, b"diff --git ") {
            let names = || {
                let (old, rest) = name(trim_start(line), false)?;
                let (new, rest) = name(trim_start(rest), false)?;
                trim_start(rest)
                    .is_empty()
                    .then_some([stripped(&old, strip)?, stripped(&new, strip)?].map(Some))
            };
            [header.versions[0].name, header.versions[1].name] = names().unwrap_or_default();
            header.git = true;
        } else if header.git && read_git_line(header, line) {
            self.extended = true;
        } else {
            let dash_quotes = line.chunks(2).take_while(|pair| pair == b"- ").count();
            let Some(rest) = line[2 * dash_quotes..].strip_prefix(b"--- ") else {
                return;
            };
            let version = version(rest, self.settings);
            if version.time.is_some() {
                header.wrapping.dash_quotes = dash_quotes;
            }
            self.named[1] = Some(version);
            header.wrapping.carriage_returns = carriage_returns;
        }
        self.needs_name = false;
    }

    fn finish(self, format: Format, start: usize, indent: usize) -> Header {
        let mut header = Header {
            format,
            start,
            ..self.header
        };
        header.wrapping.indent = indent;
        let [stars, minuses, pluses] = self.named;
        let named = if format == Format::Unified {
            [minuses, pluses.or(stars)]
        } else {
            [pluses.or(stars), minuses]
        };
        for (version, named) in header.versions.iter_mut().zip(named) {
            if let Some(named) = named {
                let name = named.name.or(version.name.take());
                *version = Version {
                    name,
                    presence: version.presence,
                    mode: version.mode,
                    ..named
                };
            }
        }
        header
    }
}

/// Returns whether the line is one of git's extended headers.
fn read_git_line(header: &mut Header, mut line: &[u8]) -> bool {
    let mode = |text: &[u8]| {
        u32::from_str_radix(str::from_utf8(text.trim_ascii()).ok()?, 8)
            .ok()
            .filter(|&mode| mode != 0)
    };
    let [old, new] = &mut header.versions;
    if take_prefix(&mut line, b"old mode ") {
        old.mode = mode(line);
    } else if take_prefix(&mut line, b"new mode ") {
        new.mode = mode(line);
    } else if take_prefix(&mut line, b"deleted file mode ") {
        (old.mode, new.presence) = (mode(line), Presence::Absent);
    } else if take_prefix(&mut line, b"new file mode ") {
        (new.mode, old.presence) = (mode(line), Presence::Absent);
    } else if line.starts_with(b"rename from ") || line.starts_with(b"rename to ") {
        header.renames = true;
    } else if line.starts_with(b"copy from ") || line.starts_with(b"copy to ") {
        header.copies = true;
    } else if take_prefix(&mut line, b"index ") {
        let mut words = str::from_utf8(line)
            .unwrap_or_default()
            .split_ascii_whitespace();
        let Some((from, to)) = words.next().and_then(|hashes| hashes.split_once("..")) else {
            return false;
        };
        let both_modes = words.next().and_then(|word| mode(word.as_bytes()));
        for (version, hash) in [(old, from), (new, to)] {
            version.presence = presence_by_hash(hash);
            version.mode = both_modes.or(version.mode);
        }
    } else {
        return false;
    }
    true
}

fn presence_by_hash(hash: &str) -> Presence {
    const EMPTY_BLOB: &str = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
    match hash {
        _ if hash.bytes().all(|digit| digit == b'0') => Presence::Absent,
        _ if EMPTY_BLOB.starts_with(hash) => Presence::Empty,
        _ => Presence::Unknown,
    }
}

/// Reads a name and a time.
fn version(line: &[u8], settings: &Settings) -> Version {
    let line = trim_start(line);
    // A name may hold spaces only if a tab ends it.
    let Some((name, rest)) = name(line, line.contains(&b'\t')) else {
        return Version::default();
    };
    if name == b"/dev/null" {
        return Version {
            marked_absent: true,
            ..Version::default()
        };
    }
    let Some(name) = stripped(&name, settings.strip) else {
        return Version::default();
    };
    let time = time::parse(rest, settings.set_time.clone().unwrap_or(TimeZone::UTC));
    // A time without a zone is uncertain by about a day.
    let marked_absent =
        time.is_some_and(|time| (-25 * 3600 + 1..26 * 3600).contains(&time.as_second()));
    let time_text = rest
        .strip_suffix(b"\r\n")
        .or(rest.strip_suffix(b"\n"))
        .unwrap_or(rest)
        .to_vec();
    Version {
        name: Some(name),
        time_text,
        time,
        marked_absent,
        ..Version::default()
    }
}

/// Splits a name, which may be a C string, from what follows it.
fn name(text: &[u8], with_spaces: bool) -> Option<(Vec<u8>, &[u8])> {
    if text.starts_with(b"\"") {
        return quote::parse_c_string(text);
    }
    let word = text
        .split(|&byte| {
            if with_spaces {
                byte == b'\t'
            } else {
                is_space(byte)
            }
        })
        .next()?;
    let (name, rest) = text.split_at(trim_end(word).len());
    Some((name.to_vec(), rest))
}

/// `name` without `count` leading directories, or without any.
fn stripped(mut name: &[u8], count: Option<u64>) -> Option<Vec<u8>> {
    for _ in 0..count.unwrap_or(u64::MAX) {
        match name.iter().position(|&byte| byte == b'/') {
            Some(slash) => {
                name = &name[slash
                    + name[slash..]
                        .iter()
                        .take_while(|&&byte| byte == b'/')
                        .count()..]
            }
            None if count.is_some() => return None,
            None => break,
        }
    }
    (!name.is_empty()).then(|| name.to_vec())
}
