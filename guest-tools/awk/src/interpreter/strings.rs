//! The built-in functions that measure, search and replace text.

use std::ops::Range;

use tapebox_toolkit::text;

use super::{Interpreter, Outcome};
use crate::array::Key;
use crate::ast::{Expr, special};
use crate::builtin::Builtin;
use crate::characters;
use crate::value::Value;

/// From this length on, it pays to remember that a string is ASCII.
const LONG: usize = 512;

impl Interpreter<'_> {
    /// Whether each byte of the string is a character.
    fn is_narrow(&mut self, string: &Value) -> bool {
        let text = string.stored_text();
        if characters::are_bytes() || std::ptr::eq(text, self.known_ascii.stored_text()) {
            return true;
        }
        let is_ascii = text.is_ascii();
        if is_ascii && text.len() >= LONG {
            self.known_ascii = string.clone();
        }
        is_ascii
    }

    #[inline(never)]
    pub(super) fn length(&mut self, argument: &Expr) -> Outcome<usize> {
        let value = match argument {
            Expr::Place(place) => {
                let target = self.locate(place)?;
                self.inspect(&target, |value| value.clone())?
            }
            _ => self.evaluate(argument)?,
        };
        Ok(match &value {
            Value::Array(array) => array.len(),
            Value::Number(_) => value.text(self.number_format()).len(),
            _ if self.is_narrow(&value) => value.stored_text().len(),
            _ => characters::count(value.stored_text()),
        })
    }

    #[inline(never)]
    pub(super) fn substring(&mut self, arguments: &[Expr]) -> Outcome<Value> {
        let string = self.string(&arguments[0])?;
        let skipped = (self.number(&arguments[1])? as usize).saturating_sub(1);
        let taken = arguments
            .get(2)
            .map_or(Ok(f64::INFINITY), |length| self.number(length))? as usize;
        let offset = if self.is_narrow(&string) {
            |text: &[u8], count: usize| count.min(text.len())
        } else {
            characters::offset
        };
        let rest = &string.stored_text()[offset(string.stored_text(), skipped)..];
        Ok(Value::string(&rest[..offset(rest, taken)]))
    }

    #[inline(never)]
    pub(super) fn index(&mut self, arguments: &[Expr]) -> Outcome<usize> {
        if let Expr::Regex(_) = arguments[1] {
            return Err(self.fatal("index: regexp constant as second argument is not allowed"));
        }
        let (string, wanted) = (self.string(&arguments[0])?, self.string(&arguments[1])?);
        let (text, wanted) = (string.stored_text(), wanted.stored_text());
        let position = |text: &[u8], wanted: &[u8]| {
            memchr::memmem::find(text, wanted).map_or(0, |at| characters::count(&text[..at]) + 1)
        };
        if self.record.ignore_case {
            return Ok(position(
                &characters::to_lower(text),
                &characters::to_lower(wanted),
            ));
        }
        Ok(position(text, wanted))
    }

    #[inline(never)]
    pub(super) fn find_match(&mut self, arguments: &[Expr]) -> Outcome<usize> {
        let (string, pattern) = (self.string(&arguments[0])?, self.pattern(&arguments[1])?);
        let (text, regex) = (string.stored_text(), pattern.regex(self.record.ignore_case));
        let measure = |found: Range<usize>| {
            (
                characters::count(&text[..found.start]) + 1,
                characters::count(&text[found]),
            )
        };
        let found = if arguments.len() > 2 {
            let (array, captures) = (
                self.array_argument(Builtin::Match, arguments, 2)?,
                regex.captures(text),
            );
            array.clear();
            for group in 0..=regex.group_count() {
                let Some(found) = captures.as_ref().and_then(|captures| captures.get(group)) else {
                    continue;
                };
                array.set(&Key::Index(group), Value::input(&text[found.clone()]));
                let (start, length) = measure(found);
                for (name, amount) in [("start", start), ("length", length)] {
                    let separator = self.slots[special::SUBSEP].text(self.number_format());
                    let key = [&Key::Index(group).text(), &*separator, name.as_bytes()].concat();
                    array.set(&Key::Text(key.into()), amount.into());
                }
            }
            captures.map(|captures| captures.range())
        } else {
            regex.find(text)
        };
        let (start, length) = found
            .map(measure)
            .map_or((0, -1.0), |(start, length)| (start, length as f64));
        self.slots[special::RSTART] = start.into();
        self.slots[special::RLENGTH] = Value::Number(length);
        Ok(start)
    }

    /// `sub` and `gsub`.
    #[inline(never)]
    pub(super) fn substitute(&mut self, arguments: &[Expr], everywhere: bool) -> Outcome<usize> {
        let (pattern, replacement) = (self.pattern(&arguments[0])?, self.string(&arguments[1])?);
        let (target, subject) = match &arguments[2] {
            Expr::Place(place) => {
                let target = self.locate(place)?;
                let subject = self.load(&target)?;
                (Some(target), subject)
            }
            constant => (None, self.evaluate(constant)?),
        };
        let text = subject.text(self.number_format());
        let mut result = self.take_buffer();
        let (mut count, mut copied) = (0, 0);
        let matches = pattern.regex(self.record.ignore_case).find_iter(&text);
        for found in matches.take(if everywhere { usize::MAX } else { 1 }) {
            result.extend_from_slice(&text[copied..found.start]);
            (count, copied) = (count + 1, found.end);
            expand_ampersands(replacement.stored_text(), &text[found], &mut result);
        }
        if let Some(target) = target.filter(|_| count > 0) {
            result.extend_from_slice(&text[copied..]);
            self.store(&target, Value::string(&result))?;
        }
        self.return_buffer(result);
        Ok(count)
    }

    #[inline(never)]
    pub(super) fn gensub(&mut self, arguments: &[Expr]) -> Outcome<Value> {
        let (pattern, replacement) = (self.pattern(&arguments[0])?, self.string(&arguments[1])?);
        let (which, subject) = (self.string(&arguments[2])?, self.string(&arguments[3])?);
        let (skipped, taken) = match (which.stored_text(), which.number() as usize) {
            ([b'g' | b'G', ..], _) => (0, usize::MAX),
            (which, 0) => {
                self.warn(format_args!(
                    "gensub: third argument `{}' treated as 1",
                    text(which)
                ));
                (0, 1)
            }
            (_, position) => (position - 1, 1),
        };
        let (text, regex) = (
            subject.stored_text(),
            pattern.regex(self.record.ignore_case),
        );
        let (mut result, mut copied) = (Vec::with_capacity(text.len()), 0);
        for found in regex.find_iter(text).skip(skipped).take(taken) {
            result.extend_from_slice(&text[copied..found.start]);
            copied = found.end;
            let captures = std::cell::LazyCell::new(|| {
                regex.captures_at(text, found.start).unwrap_or_default()
            });
            let group = |number| {
                &text[if number == 0 {
                    found.clone()
                } else {
                    captures.get(number).unwrap_or_default()
                }]
            };
            expand_groups(replacement.stored_text(), group, &mut result);
        }
        result.extend_from_slice(&text[copied..]);
        Ok(Value::string(&result))
    }
}

/// gawk's rules for `sub`, in which a backslash is special only on the way to an `&`, or in fours.
fn expand_ampersands(mut replacement: &[u8], matched: &[u8], out: &mut Vec<u8>) {
    loop {
        let (bytes, length): (&[u8], usize) = match replacement {
            [] => return,
            [b'\\', b'\\', b'\\', b'&', ..] => (b"\\&", 4),
            [b'\\', b'\\', b'\\', b'\\', ..] => (b"\\\\", 4),
            [b'\\', b'\\', b'&', ..] => (b"\\", 2),
            [b'\\', b'&', ..] => (b"&", 2),
            [b'&', ..] => (matched, 1),
            _ => (&replacement[..1], 1),
        };
        out.extend_from_slice(bytes);
        replacement = &replacement[length..];
    }
}

fn expand_groups<'a>(
    mut replacement: &'a [u8],
    group: impl Fn(usize) -> &'a [u8],
    out: &mut Vec<u8>,
) {
    loop {
        let (bytes, length) = match replacement {
            [] => return,
            [b'\\', digit @ b'0'..=b'9', ..] => (group((digit - b'0').into()), 2),
            [b'\\', _, ..] => (&replacement[1..2], 2),
            [b'&', ..] => (group(0), 1),
            _ => (&replacement[..1], 1),
        };
        out.extend_from_slice(bytes);
        replacement = &replacement[length..];
    }
}
