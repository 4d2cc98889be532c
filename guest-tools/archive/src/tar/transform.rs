//! `--transform`: sed's `s` command, applied to names.

use tapebox_posix_regex::{Captures, Options, Regex, Syntax};
use tapebox_toolkit::Failure;

use super::usage;

/// The kinds of name. Each has a flag that turns it on, and its capital turns it off.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Name,
    Symlink,
    HardLink,
}

const SCOPE_FLAGS: &[u8] = b"rsh";

pub struct Transform {
    regex: Regex,
    replacement: Vec<u8>,
    /// The first match to replace, counted from 1.
    first: usize,
    global: bool,
    scopes: [bool; 3],
}

fn set_scope(scopes: &mut [bool; 3], flag: u8) -> bool {
    let index = SCOPE_FLAGS
        .iter()
        .position(|known| *known == flag.to_ascii_lowercase());
    index
        .map(|index| scopes[index] = flag.is_ascii_lowercase())
        .is_some()
}

/// Takes the text up to a delimiter that has no backslash before it.
fn delimited(rest: &mut &[u8], delimiter: u8) -> Option<Vec<u8>> {
    let mut part = Vec::new();
    loop {
        match *rest.split_off_first()? {
            byte if byte == delimiter => return Some(part),
            b'\\' => part.extend([b'\\', *rest.split_off_first()?]),
            byte => part.push(byte),
        }
    }
}

fn flags<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let mut parts = rest.splitn(2, |&byte| byte == b';');
    let flags = parts.next().unwrap_or_default();
    *rest = parts.next().unwrap_or_default();
    flags
}

pub fn parse(mut rest: &[u8]) -> Result<Vec<Transform>, Failure> {
    let invalid = || usage("Invalid transform expression");
    let unknown = |flag: u8| {
        usage(format_args!(
            "Unknown flag in transform expression: {}",
            char::from(flag)
        ))
    };
    let (mut transforms, mut default_scopes) = (Vec::new(), [true; 3]);
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(b"flags=") {
            (rest, default_scopes) = (after, [false; 3]);
            if let Some(&flag) = flags(&mut rest)
                .iter()
                .find(|&&flag| !set_scope(&mut default_scopes, flag))
            {
                return Err(unknown(flag));
            }
            continue;
        }
        let [b's', delimiter, after @ ..] = rest else {
            return Err(invalid());
        };
        rest = after;
        let pattern = delimited(&mut rest, *delimiter).ok_or_else(invalid)?;
        let replacement = delimited(&mut rest, *delimiter).ok_or_else(invalid)?;
        let (mut options, mut scopes, mut first, mut global) =
            (Options::new(Syntax::Basic), default_scopes, 0usize, false);
        for &flag in flags(&mut rest) {
            match flag {
                b'g' => global = true,
                b'i' => options.ignore_case = true,
                b'x' => options.syntax = Syntax::Extended,
                b'0'..=b'9' => {
                    first = first
                        .saturating_mul(10)
                        .saturating_add((flag - b'0').into())
                }
                _ if set_scope(&mut scopes, flag) => {}
                _ => return Err(unknown(flag)),
            }
        }
        let regex = Regex::new(&pattern, &options)
            .map_err(|error| usage(format_args!("Invalid transform expression: {error}")))?;
        let mut escapes = replacement.iter();
        while escapes.any(|&byte| byte == b'\\') {
            if escapes
                .next()
                .and_then(|&digit| char::from(digit).to_digit(10))
                .is_some_and(|group| regex.group_count() < group as usize)
            {
                return Err(usage(
                    "Invalid transform replacement: back reference out of range",
                ));
            }
        }
        transforms.push(Transform {
            regex,
            replacement,
            first: first.max(1),
            global,
            scopes,
        });
    }
    Ok(transforms)
}

impl Transform {
    pub fn apply(&self, name: Vec<u8>, scope: Scope) -> Vec<u8> {
        if !self.scopes[scope as usize] {
            return name;
        }
        let (mut result, mut copied) = (Vec::new(), 0);
        let matches = self
            .regex
            .find_iter(&name)
            .skip(self.first - 1)
            .take(if self.global { usize::MAX } else { 1 });
        for captures in matches.filter_map(|found| self.regex.captures_at(&name, found.start)) {
            result.extend_from_slice(&name[copied..captures.range().start]);
            self.expand(&name, &captures, &mut result);
            copied = captures.range().end;
        }
        result.extend_from_slice(&name[copied..]);
        result
    }

    fn expand(&self, name: &[u8], captures: &Captures, result: &mut Vec<u8>) {
        let group = |number: u8| {
            captures
                .get(number.into())
                .map_or(&[][..], |range| &name[range])
        };
        // The letters of the last \L, \U or \E, and of a \l or \u that awaits its character.
        let (mut case, mut next_case) = (b'E', None);
        let mut rest = &self.replacement[..];
        while let Some(piece) = rest.split_off(..if rest.starts_with(b"\\") { 2 } else { 1 }) {
            let text = match *piece {
                [b'&'] => group(0),
                [b'\\', digit @ b'0'..=b'9'] => group(digit - b'0'),
                [b'\\', letter @ (b'L' | b'U' | b'E')] => {
                    case = letter;
                    continue;
                }
                [b'\\', letter @ (b'l' | b'u')] => {
                    next_case = Some(letter.to_ascii_uppercase());
                    continue;
                }
                [b'\\', letter] if letter.is_ascii_alphabetic() => &super::names::unescaped(piece),
                [b'\\', _] => &piece[1..],
                _ => piece,
            };
            result.extend(
                text.iter()
                    .map(|byte| match next_case.take().unwrap_or(case) {
                        b'L' => byte.to_ascii_lowercase(),
                        b'U' => byte.to_ascii_uppercase(),
                        _ => *byte,
                    }),
            );
        }
    }
}
