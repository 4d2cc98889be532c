//! Wildcard patterns, as glibc's `fnmatch` reads them: `*`, `?`, `[...]` and `\`.

/// `fnmatch`'s flags.
#[derive(Clone, Copy, Default)]
pub struct GlobOptions {
    pub ignore_case: bool,
    /// Only a `/` in the pattern matches a `/`.
    pub literal_slash: bool,
    /// Only a `.` in the pattern matches a `.` at the start of a name.
    pub literal_leading_dot: bool,
    /// The pattern also matches everything below a directory that it matches.
    pub leading_directory: bool,
    /// A backslash is an ordinary character.
    pub no_escape: bool,
}

/// A compiled pattern. It matches UTF-8 by the character, and anything else by the byte.
#[derive(Clone)]
pub struct Glob {
    tokens: Vec<Token>,
    options: GlobOptions,
}

/// A character, or [`STRAY_BYTE`] plus a byte that is not part of one.
type Unit = u32;

const STRAY_BYTE: Unit = 0x11_0000;

#[derive(Clone)]
enum Token {
    Literal(Unit),
    Any,
    Star,
    Set {
        negated: bool,
        members: Vec<Member>,
    },
    /// A malformed part, which matches nothing.
    Never,
}

#[derive(Clone)]
enum Member {
    Range(Unit, Unit),
    Class(fn(char) -> bool),
}

impl Glob {
    pub fn new(pattern: &[u8], options: GlobOptions) -> Self {
        let mut tokens = Vec::new();
        let mut rest = pattern;
        while let Some(unit) = take(&mut rest) {
            tokens.push(match u8::try_from(unit) {
                Ok(b'*') => Token::Star,
                Ok(b'?') => Token::Any,
                Ok(b'[') => set(&mut rest, options).unwrap_or(Token::Literal(unit)),
                Ok(b'\\') if !options.no_escape => {
                    take(&mut rest).map_or(Token::Never, |unit| Token::Literal(fold(unit, options)))
                }
                _ => Token::Literal(fold(unit, options)),
            });
        }
        Self { tokens, options }
    }

    /// Whether the pattern matches all of `text`.
    pub fn matches(&self, text: &[u8]) -> bool {
        let options = self.options;
        let (mut index, mut rest) = (0, text);
        // Only the last star ever needs to take more, so the time is at worst quadratic.
        let mut retry: Option<(usize, &[u8])> = None;
        loop {
            let hidden = options.literal_leading_dot
                && rest.starts_with(b".")
                && (text[..text.len() - rest.len()].last())
                    .is_none_or(|&before| options.literal_slash && before == b'/');
            let only_literal = hidden || (options.literal_slash && rest.starts_with(b"/"));
            let advanced = match self.tokens.get(index) {
                None if rest.is_empty() || (options.leading_directory && rest[0] == b'/') => {
                    return true;
                }
                None | Some(Token::Never) => false,
                Some(Token::Star) if hidden => false,
                Some(Token::Star) => {
                    retry = Some((index + 1, rest));
                    true
                }
                Some(&Token::Literal(wanted)) => {
                    take(&mut rest).is_some_and(|unit| fold(unit, options) == wanted)
                }
                Some(_) if only_literal => false,
                Some(Token::Any) => take(&mut rest).is_some(),
                Some(Token::Set { negated, members }) => take(&mut rest).is_some_and(|unit| {
                    members.iter().any(|member| member.holds(unit, options)) != *negated
                }),
            };
            if advanced {
                index += 1;
                continue;
            }
            let Some((after_star, tail)) = &mut retry else {
                return false;
            };
            if take(tail).is_none_or(|unit| options.literal_slash && unit == Unit::from(b'/')) {
                return false;
            }
            (index, rest) = (*after_star, *tail);
        }
    }
}

impl Member {
    fn holds(&self, unit: Unit, options: GlobOptions) -> bool {
        match *self {
            Self::Range(low, high) => (low..=high).contains(&fold(unit, options)),
            Self::Class(test) => char::from_u32(unit).is_some_and(test),
        }
    }
}

#[inline]
fn take(rest: &mut &[u8]) -> Option<Unit> {
    let &first = rest.first()?;
    let (unit, length) = if first.is_ascii() {
        (first.into(), 1)
    } else {
        let chunk = rest[..rest.len().min(4)].utf8_chunks().next()?;
        match chunk.valid().chars().next() {
            Some(character) => (character.into(), character.len_utf8()),
            None => (STRAY_BYTE + Unit::from(first), 1),
        }
    };
    *rest = &rest[length..];
    Some(unit)
}

#[inline]
fn fold(unit: Unit, options: GlobOptions) -> Unit {
    if !options.ignore_case {
        return unit;
    }
    let lower = char::from_u32(unit).and_then(|character| character.to_lowercase().next());
    lower.map_or(unit, Unit::from)
}

/// Reads what follows a `[`. None, with nothing read, if the bracket is never closed.
fn set(pattern: &mut &[u8], options: GlobOptions) -> Option<Token> {
    let negated = matches!(pattern.first(), Some(b'!' | b'^'));
    let mut rest = &pattern[usize::from(negated)..];
    let mut members = Vec::new();
    while members.is_empty() || !rest.starts_with(b"]") {
        if let Some(name) = bracketed(&mut rest, b':') {
            let Some(test) = class(name) else {
                return Some(Token::Never);
            };
            members.push(Member::Class(test));
            continue;
        }
        let low = endpoint(&mut rest, options)?;
        let high = match rest {
            [b'-', next, ..] if *next != b']' => {
                rest = &rest[1..];
                endpoint(&mut rest, options)?
            }
            _ => low,
        };
        members.push(Member::Range(low, high));
    }
    *pattern = &rest[1..];
    Some(Token::Set { negated, members })
}

fn endpoint(rest: &mut &[u8], options: GlobOptions) -> Option<Unit> {
    let named = bracketed(rest, b'.').or_else(|| bracketed(rest, b'='));
    let unit = match named {
        Some(mut name) => take(&mut name)?,
        None => match take(rest)? {
            unit if unit == Unit::from(b'\\') && !options.no_escape => take(rest)?,
            unit => unit,
        },
    };
    Some(fold(unit, options))
}

/// Reads `[:name:]`, or the same with another `mark`, and returns the name.
fn bracketed<'a>(rest: &mut &'a [u8], mark: u8) -> Option<&'a [u8]> {
    let inside = rest.strip_prefix(&[b'[', mark])?;
    let length = inside.windows(2).position(|pair| pair == [mark, b']'])?;
    *rest = &inside[length + 2..];
    Some(&inside[..length])
}

fn class(name: &[u8]) -> Option<fn(char) -> bool> {
    fn graphic(character: char) -> bool {
        !character.is_control() && !character.is_whitespace()
    }
    Some(match name {
        b"alnum" => char::is_alphanumeric,
        b"alpha" => char::is_alphabetic,
        b"blank" => |character| matches!(character, ' ' | '\t'),
        b"cntrl" => char::is_control,
        b"digit" => |character| character.is_ascii_digit(),
        b"graph" => graphic,
        b"lower" => char::is_lowercase,
        b"print" => |character| !character.is_control(),
        b"punct" => |character| graphic(character) && !character.is_alphanumeric(),
        b"space" => char::is_whitespace,
        b"upper" => char::is_uppercase,
        b"xdigit" => |character| character.is_ascii_hexdigit(),
        _ => return None,
    })
}
