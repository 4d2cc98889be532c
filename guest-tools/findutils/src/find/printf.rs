//! The formats of `-printf`.

use tapebox_sys::Status;
use tapebox_toolkit::{
    Failure, FileKind, mode_letters, take_escaped_byte, take_prefix, take_while, text,
    unescape_letter, warn,
};

use super::Context;
use super::clock::{Clock, Nanoseconds, SECOND, Stamp};
use super::entry::{Entry, is_dangling};
use super::listing::{blocks, owner_name};

/// The type of every filesystem that a guest sees.
pub const FILESYSTEM: &str = "tapebox";

const MAX_WIDTH: usize = 1 << 20;

pub struct Format(Vec<Piece>);

enum Piece {
    Text(Vec<u8>),
    Field(Field),
}

struct Field {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    letter: u8,
    /// The letter after `A`, `C` or `T`.
    time_part: u8,
}

impl Format {
    pub fn parse(mut rest: &[u8]) -> Result<Self, Failure> {
        let mut pieces = Vec::new();
        loop {
            pieces.push(match rest {
                [] | [b'\\', b'c', ..] => return Ok(Self(pieces)),
                [b'\\', ..] => Piece::Text(escape(&mut rest)),
                [b'%', ..] => directive(&mut rest)?,
                _ => Piece::Text(take_while(&mut rest, |byte| !b"\\%".contains(byte)).to_vec()),
            });
        }
    }

    pub fn render(&self, entry: &mut Entry, context: &mut Context) -> Vec<u8> {
        let mut result = Vec::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => result.extend_from_slice(text),
                Piece::Field(field) => match field.value(entry, context) {
                    Some(value) => field.pad(value, &mut result),
                    None => return Vec::new(),
                },
            }
        }
        result
    }
}

fn escape(rest: &mut &[u8]) -> Vec<u8> {
    *rest = &rest[1..];
    if let Some(byte) = take_escaped_byte(rest, 8, 3) {
        return vec![byte];
    }
    let Some(&letter) = rest.split_off_first() else {
        warn("warning: escape `\\' followed by nothing at all");
        return vec![b'\\'];
    };
    if let Some(byte) = unescape_letter(letter) {
        return vec![byte];
    }
    warn(format_args!(
        "warning: unrecognized escape `\\{}'",
        text(&[letter])
    ));
    vec![b'\\', letter]
}

fn directive(rest: &mut &[u8]) -> Result<Piece, Failure> {
    let start = *rest;
    *rest = &rest[1..];
    let flags = take_while(rest, |byte| b"-+ #0".contains(byte)).to_vec();
    let width = count(rest)?;
    let has_precision = take_prefix(rest, b".");
    let precision = has_precision.then(|| count(rest)).transpose()?;
    let Some(&letter) = rest.split_off_first() else {
        return Err(Failure::new("error: % at end of format string"));
    };
    let shown = char::from(letter);
    let mut time_part = 0;
    match letter {
        b'%' => return Ok(Piece::Text(vec![b'%'])),
        b'B' | b'Z' => {
            return Err(Failure::unsupported(format_args!(
                "the format directive %{shown}"
            )));
        }
        b'{' | b'[' | b'(' => {
            return Err(Failure::new(format_args!(
                "error: the format directive `%{shown}' is reserved for future use"
            )));
        }
        b'A' | b'C' | b'T' if !rest.is_empty() => (time_part, *rest) = (rest[0], &rest[1..]),
        _ if b"abcdDfFgGhHiklmMnpPsStuUyY".contains(&letter) => {}
        _ => {
            warn(format_args!(
                "warning: unrecognized format directive `%{shown}'"
            ));
            return Ok(Piece::Text(start[..start.len() - rest.len()].to_vec()));
        }
    }
    Ok(Piece::Field(Field {
        flags,
        width,
        precision,
        letter,
        time_part,
    }))
}

fn count(rest: &mut &[u8]) -> Result<usize, Failure> {
    match take_while(rest, u8::is_ascii_digit) {
        [] => Ok(0),
        digits => (text(digits)
            .parse()
            .ok()
            .filter(|&count| count <= MAX_WIDTH))
        .ok_or_else(|| Failure::new(format_args!("field width {} is too large", text(digits)))),
    }
}

impl Field {
    fn value(&self, entry: &mut Entry, context: &mut Context) -> Option<Vec<u8>> {
        let (root, below) = entry.path.split_at(entry.root_length);
        Some(match self.letter {
            b'p' => entry.path.clone(),
            b'f' => entry.last_component().to_vec(),
            b'h' => leading_directories(&entry.path).to_vec(),
            b'H' => root.to_vec(),
            b'P' => below.strip_prefix(b"/").unwrap_or(below).to_vec(),
            b'l' => entry.link_target(context).unwrap_or_default(),
            b'd' => self.number(entry.depth.to_string()).into(),
            b'F' => FILESYSTEM.into(),
            b'Y' if entry.kind == FileKind::Link => match entry.target_status() {
                Ok(status) => FileKind::of(&status).letter().to_string().into(),
                Err(error) if is_dangling(&error) => "N".into(),
                Err(error) if error.raw_os_error() == Some(libc::ELOOP) => "L".into(),
                Err(_) => "?".into(),
            },
            b'y' | b'Y' => entry.kind.letter().to_string().into(),
            _ => self
                .status_value(&entry.status(context)?, &context.clock)
                .into(),
        })
    }

    fn status_value(&self, status: &Status, clock: &Clock) -> String {
        let stamp = match self.letter {
            b'b' => return blocks(status).to_string(),
            b'k' => return blocks(status).div_ceil(2).to_string(),
            b'D' => return status.device.to_string(),
            b'g' => return owner_name(status.group),
            b'G' => return status.group.to_string(),
            b'u' => return owner_name(status.user),
            b'U' => return status.user.to_string(),
            b'i' => return status.inode.to_string(),
            b'n' => return status.links.to_string(),
            b's' => return status.size.to_string(),
            b'S' => return sparseness(status),
            b'm' => return self.number(format!("{:o}", status.permissions())),
            b'M' => return mode_letters(status),
            b'a' | b'A' => Stamp::Accessed,
            b'c' | b'C' => Stamp::Changed,
            _ => Stamp::Modified,
        };
        time(stamp.of(status), self.time_part, clock)
    }

    /// Only `%d` and `%m` are numbers to C's `printf`; the other fields are strings.
    fn number(&self, digits: String) -> String {
        let has = |flag| self.flags.contains(&flag);
        let prefix = match self.letter {
            b'm' if has(b'#') && digits != "0" => "0",
            b'd' if has(b'+') => "+",
            b'd' if has(b' ') => " ",
            _ => "",
        };
        let length = match self.precision {
            Some(precision) => precision.saturating_sub(usize::from(prefix == "0")),
            None if has(b'0') && !has(b'-') => self.width.saturating_sub(prefix.len()),
            None => 0,
        };
        [
            prefix,
            &"0".repeat(length.saturating_sub(digits.len())),
            &digits,
        ]
        .concat()
    }

    fn pad(&self, mut value: Vec<u8>, result: &mut Vec<u8>) {
        if let Some(precision) = self.precision.filter(|_| !b"dmS".contains(&self.letter)) {
            value.truncate(precision);
        }
        let padding = std::iter::repeat_n(b' ', self.width.saturating_sub(value.len()));
        if self.flags.contains(&b'-') {
            result.extend(value.into_iter().chain(padding));
        } else {
            result.extend(padding.chain(value));
        }
    }
}

fn leading_directories(path: &[u8]) -> &[u8] {
    let end = path
        .iter()
        .rposition(|&byte| byte != b'/')
        .map_or(0, |at| at + 1);
    // GNU keeps the slashes that end a name of one letter.
    let path = if end > 1 { &path[..end] } else { path };
    memchr::memrchr(b'/', path).map_or(b".", |at| &path[..at])
}

/// With six significant digits.
fn sparseness(status: &Status) -> String {
    if status.size == 0 {
        return "1".into();
    }
    let ratio = blocks(status) as f64 * 512.0 / status.size as f64;
    let decimals = 5 - ratio.log10() as usize;
    format!("{ratio:.decimals$}")
        .trim_end_matches('0')
        .trim_end_matches('.')
        .into()
}

fn time(moment: Nanoseconds, part: u8, clock: &Clock) -> String {
    let fraction = format!(".{:09}0", moment.rem_euclid(SECOND));
    let format = match part {
        0 => format!("%a %b %e %H:%M:%S{fraction} %Y"),
        b'@' => return format!("{}{fraction}", moment.div_euclid(SECOND)),
        b'+' => format!("%Y-%m-%d+%H:%M:%S{fraction}"),
        b'S' => format!("%S{fraction}"),
        b'T' | b'X' => format!("%H:%M:%S{fraction}"),
        b'c' => "%a %b %e %H:%M:%S %Y".into(),
        b'r' => "%I:%M:%S %p".into(),
        b'x' => "%m/%d/%y".into(),
        _ if b"aAbBCdDeFgGhHIjklmMnpPRstuUVwWyYzZ%".contains(&part) => {
            format!("%{}", char::from(part))
        }
        _ => return format!("%{}", char::from(part)),
    };
    clock.format(moment, &format)
}
