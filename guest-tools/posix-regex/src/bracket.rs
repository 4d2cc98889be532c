//! Bracket expressions.

use std::rc::Rc;

use crate::class::{Class, Members, Named};
use crate::text::first_char;
use crate::{Dialect, Error, Options, Syntax};

enum Element {
    Character(char),
    /// A byte that is no character in UTF-8.
    Invalid(u8),
    Named(Named),
}

/// Reads what follows a `[`. Also returns the invalid bytes that the list holds.
pub(crate) fn parse(rest: &mut &[u8], options: &Options) -> Result<(Rc<Class>, Vec<u8>), Error> {
    let negated = rest.split_off(..usize::from(rest.starts_with(b"^"))) == Some(b"^");
    let mut members = Members {
        negated,
        ignore_case: options.ignore_case,
        ..Members::default()
    };
    let mut invalid = Vec::new();
    let whole = *rest;
    if whole.is_empty() {
        return Err(Error::BAD_PATTERN);
    }
    while rest.len() == whole.len() || !rest.starts_with(b"]") {
        let low = element(rest, options)?;
        if !starts_range(rest) {
            match low {
                Element::Character(c) => members.ranges.push((c, c)),
                Element::Invalid(byte) => invalid.push(byte),
                Element::Named(named) => members.named.push(named),
            }
            continue;
        }
        rest.split_off_first();
        match (low, element(rest, options)?) {
            _ if starts_range(rest) => return Err(Error::BAD_RANGE),
            (Element::Character(low), Element::Character(high)) if low <= high => {
                members.ranges.push((low, high))
            }
            (Element::Invalid(_), _) | (_, Element::Invalid(_)) => {
                return Err(Error::BAD_COLLATION);
            }
            _ => return Err(Error::BAD_RANGE),
        }
    }
    if let [b':', name @ .., b':'] = &whole[..whole.len() - rest.len()]
        && matches!(options.dialect, Dialect::Grep | Dialect::Sed)
        && name.iter().any(|&byte| byte != b':')
        && !name.iter().any(|byte| b"-[".contains(byte))
    {
        return Err(Error::BARE_CLASS);
    }
    rest.split_off_first();
    if negated {
        invalid.clear();
        members.ranges.extend(options.line_breaks());
    }
    Ok((Class::new(members, options.utf8), invalid))
}

fn starts_range(rest: &[u8]) -> bool {
    matches!(rest, [b'-', next, ..] if *next != b']')
}

fn element(rest: &mut &[u8], options: &Options) -> Result<Element, Error> {
    match *rest {
        [b'[', kind @ (b':' | b'.' | b'='), after @ ..]
            if *kind != b':' || options.syntax != Syntax::Emacs =>
        {
            let length = after
                .windows(2)
                .position(|pair| pair == [*kind, b']'])
                .ok_or(Error::OPEN_BRACKET)?;
            let mut name = &after[..length];
            *rest = &after[length + 2..];
            if *kind == b':' {
                return Named::from_name(name)
                    .map(Element::Named)
                    .ok_or(Error::BAD_CLASS);
            }
            character(&mut name, options.utf8)
                .filter(|_| name.is_empty())
                .ok_or(Error::BAD_COLLATION)
        }
        all => {
            if options.dialect == Dialect::Awk {
                *rest = all.strip_prefix(b"\\").unwrap_or(all);
            }
            character(rest, options.utf8).ok_or(Error::OPEN_BRACKET)
        }
    }
}

fn character(rest: &mut &[u8], utf8: bool) -> Option<Element> {
    if let Some(c) = first_char(rest).filter(|_| utf8) {
        *rest = &rest[c.len_utf8()..];
        return Some(Element::Character(c));
    }
    let &byte = rest.split_off_first()?;
    Some(if utf8 {
        Element::Invalid(byte)
    } else {
        Element::Character(byte.into())
    })
}
