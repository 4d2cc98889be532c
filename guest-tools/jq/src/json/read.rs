//! Reads a sequence of JSON texts piece by piece, with jq's leniency and its messages.

use std::collections::VecDeque;
use std::rc::Rc;

use super::DEEPEST;
use crate::object::Object;
use crate::value::Value;

type Step<T = ()> = Result<T, &'static str>;

/// How many short strings are remembered, so that repeated keys share their memory.
const RECENT_STRINGS: usize = 256;
const NO_SEPARATOR: &str = "Expected separator between values";
const NO_PAIR: &str = "Objects must consist of key:value pairs";

/// An array or object that has been opened.
struct Frame {
    container: Container,
    count: usize,
    /// The key that awaits its value.
    key: Option<Rc<str>>,
}

enum Container {
    Array(Vec<Value>),
    Object(Object),
}

#[derive(Default)]
pub struct Parser {
    /// Whether to yield `[path, leaf]` events in place of whole values.
    streams: bool,
    frames: Vec<Frame>,
    /// A value that awaits the punctuation after it.
    pending: Option<Value>,
    /// Whether the pending value's events have been given.
    is_streamed: bool,
    /// The start of a string or literal that goes on in the next piece.
    token: Vec<u8>,
    in_string: bool,
    is_escaped: bool,
    newlines: usize,
    column: usize,
    recent: Vec<Option<Rc<str>>>,
    pub ready: VecDeque<Value>,
}

fn ends_literal(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'\r' | b'\n' | b'\x1e' | b'"' | b'[' | b']' | b'{' | b'}' | b',' | b':'
    )
}

impl Parser {
    pub fn new(streams: bool) -> Self {
        Self {
            streams,
            ..Self::default()
        }
    }

    /// Reads until a value is ready, and returns how much that took. A newline may only end `piece`.
    pub fn feed(&mut self, piece: &[u8]) -> Result<usize, String> {
        let is_first = (self.newlines, self.column) == (0, 0);
        let mut rest = piece
            .strip_prefix("\u{feff}".as_bytes())
            .filter(|_| is_first)
            .unwrap_or(piece);
        let mut outcome = Ok(());
        while !rest.is_empty() && self.ready.is_empty() && outcome.is_ok() {
            outcome = if self.in_string {
                self.scan_string(&mut rest)
            } else {
                self.scan(&mut rest)
            };
        }
        let used = piece.len() - rest.len();
        self.column += used;
        if piece[..used].ends_with(b"\n") {
            (self.newlines, self.column) = (self.newlines + 1, 0);
        }
        outcome
            .map(|()| used)
            .map_err(|message| self.locate(message))
    }

    pub fn finish(&mut self) -> Result<(), String> {
        let outcome = if self.in_string {
            Err("Unfinished string")
        } else {
            self.literal(b"")
        };
        let outcome = outcome.and(if self.frames.is_empty() {
            Ok(())
        } else {
            Err("Unfinished JSON term")
        });
        outcome.map_err(|message| self.locate(&format!("{message} at EOF")))
    }

    fn locate(&self, message: &str) -> String {
        format!(
            "{message} at line {}, column {}",
            self.newlines + 1,
            self.column
        )
    }

    /// Reads a literal, if there is one, and the byte that ends it.
    fn scan(&mut self, rest: &mut &[u8]) -> Step {
        let Some(length) = rest.iter().position(|&byte| ends_literal(byte)) else {
            self.token.extend_from_slice(std::mem::take(rest));
            return Ok(());
        };
        let (word, byte) = (&rest[..length], rest[length]);
        *rest = &rest[length + 1..];
        self.literal(word)?;
        match byte {
            b'"' => self.in_string = true,
            b'[' => self.open(Container::Array(Vec::new()))?,
            b'{' => self.open(Container::Object(Object::default()))?,
            b']' | b'}' => self.close(byte)?,
            b':' => self.colon()?,
            b',' if self.pending.is_none() => return Err("Expected value before ','"),
            b',' => drop(self.commit()?),
            _ => *rest = &rest[rest.iter().take_while(|&&byte| byte == b' ').count()..],
        }
        Ok(())
    }

    #[inline]
    fn literal(&mut self, end: &[u8]) -> Step {
        if end.is_empty() && self.token.is_empty() {
            return Ok(());
        }
        self.token.extend_from_slice(end);
        let value = match &self.token[..] {
            b"true" => Value::Bool(true),
            b"false" => Value::Bool(false),
            b"null" => Value::Null,
            b"nan" => f64::NAN.into(),
            [b't' | b'f' | b'n', ..] => return Err("Invalid literal"),
            word => str::from_utf8(word)
                .ok()
                .and_then(Value::parse_number)
                .ok_or("Invalid numeric literal")?,
        };
        self.token.clear();
        self.value(value, false)
    }

    fn scan_string(&mut self, rest: &mut &[u8]) -> Step {
        let plain = rest
            .iter()
            .position(|&byte| matches!(byte, b'"' | b'\\' | ..b' '));
        if let Some(length) = plain.filter(|&length| rest[length] == b'"' && self.token.is_empty())
        {
            let text = self.shared(&rest[..length]);
            (*rest, self.in_string) = (&rest[length + 1..], false);
            return self.value(text.into(), false);
        }
        while let Some(&byte) = rest.split_off_first() {
            if byte == b'"' && !self.is_escaped {
                self.in_string = false;
                let token = std::mem::take(&mut self.token);
                if token.iter().any(|&byte| byte < b' ') {
                    return Err(
                        "Invalid string: control characters from U+0000 through U+001F must be escaped",
                    );
                }
                return self.value(unescape(&String::from_utf8_lossy(&token))?.into(), false);
            }
            self.is_escaped = byte == b'\\' && !self.is_escaped;
            self.token.push(byte);
        }
        Ok(())
    }

    fn shared(&mut self, bytes: &[u8]) -> Rc<str> {
        let decode = || {
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into(), Rc::from)
        };
        if bytes.len() > 32 {
            return decode();
        }
        self.recent.resize(RECENT_STRINGS, None);
        let hash = bytes.iter().fold(0usize, |hash, &byte| {
            hash.wrapping_mul(31).wrapping_add(byte.into())
        });
        match &mut self.recent[hash % RECENT_STRINGS] {
            Some(known) if known.as_bytes() == bytes => known.clone(),
            slot => slot.insert(decode()).clone(),
        }
    }

    fn value(&mut self, value: Value, is_streamed: bool) -> Step {
        if self.pending.is_some() {
            return Err(NO_SEPARATOR);
        }
        match (self.frames.is_empty(), self.streams) {
            (false, _) => (self.pending, self.is_streamed) = (Some(value), is_streamed),
            (true, false) => self.ready.push_back(value),
            (true, true) if is_streamed => {}
            (true, true) => self.ready.push_back(vec![self.path(), value].into()),
        }
        Ok(())
    }

    fn path(&self) -> Value {
        self.frames
            .iter()
            .map(|frame| frame.key.clone().map_or(frame.count.into(), Value::from))
            .collect()
    }

    fn open(&mut self, container: Container) -> Step {
        if self.pending.is_some() {
            return Err(NO_SEPARATOR);
        }
        if self.frames.len() == DEEPEST {
            return Err("Exceeds depth limit for parsing");
        }
        self.frames.push(Frame {
            container,
            count: 0,
            key: None,
        });
        Ok(())
    }

    fn colon(&mut self) -> Step {
        match (self.pending.take(), self.frames.last_mut()) {
            (None, _) => return Err("Expected string key before ':'"),
            (
                Some(name),
                Some(Frame {
                    container: Container::Object(_),
                    key: key @ None,
                    ..
                }),
            ) => {
                let Value::String(name) = name else {
                    return Err("Object keys must be strings");
                };
                *key = Some(name);
            }
            _ => return Err("':' not as part of an object"),
        }
        Ok(())
    }

    /// Moves the pending value into its container. Returns its path, if streaming.
    fn commit(&mut self) -> Step<Option<Value>> {
        let path = self.streams.then(|| self.path());
        let (Some(value), Some(frame)) = (self.pending.take(), self.frames.last_mut()) else {
            return Ok(None);
        };
        frame.count += 1;
        match (&mut frame.container, frame.key.take(), &path) {
            (Container::Object(_), None, _) => return Err(NO_PAIR),
            (_, _, Some(_)) if self.is_streamed => {}
            (_, _, Some(path)) => self.ready.push_back(vec![path.clone(), value].into()),
            (Container::Object(object), Some(key), None) => *object.entry(key) = value,
            (Container::Array(items), _, None) => items.push(value),
        }
        Ok(path)
    }

    fn close(&mut self, bracket: u8) -> Step {
        let is_complete = self.pending.is_some();
        match (
            bracket,
            self.frames
                .last()
                .map(|frame| (&frame.container, frame.key.is_some(), frame.count)),
        ) {
            (b']', Some((Container::Array(_), _, 1..))) if !is_complete => {
                return Err("Expected another array element");
            }
            (b']', Some((Container::Array(_), ..))) => {}
            (b']', _) => return Err("Unmatched ']'"),
            (_, Some((Container::Array(_), ..))) if is_complete => return Err(NO_PAIR),
            (_, Some((Container::Object(_), ..))) if is_complete => {}
            (_, Some((Container::Object(_), false, 0))) => {}
            (_, Some((Container::Object(_), false, _))) => {
                return Err("Expected another key-value pair");
            }
            _ => return Err("Unmatched '}'"),
        }
        let last_path = self.commit()?;
        let is_streamed = last_path.is_some();
        self.ready.extend(last_path.map(|path| vec![path].into()));
        match self.frames.pop().map(|frame| frame.container) {
            Some(Container::Array(items)) => self.value(items.into(), is_streamed),
            Some(Container::Object(object)) => {
                self.value(Value::Object(object.into()), is_streamed)
            }
            None => Ok(()),
        }
    }
}

pub fn parse_all(text: &[u8]) -> Result<Vec<Value>, String> {
    let (mut parser, mut values) = (Parser::default(), Vec::new());
    for mut line in text.split_inclusive(|&byte| byte == b'\n') {
        while !line.is_empty() {
            line = &line[parser.feed(line)?..];
            values.extend(parser.ready.drain(..));
        }
    }
    parser.finish()?;
    values.extend(parser.ready);
    Ok(values)
}

pub fn parse_one(text: &[u8]) -> Result<Value, String> {
    let only = parse_all(text).and_then(|mut values| match values.pop() {
        Some(value) if values.is_empty() => Ok(value),
        Some(_) => Err("Unexpected extra JSON values".into()),
        None => Err("Expected JSON value".into()),
    });
    only.map_err(|message| {
        format!(
            "{message} (while parsing '{}')",
            String::from_utf8_lossy(text)
        )
    })
}

/// Replaces the escapes in what stands between a string's quotes.
pub fn unescape(mut raw: &str) -> Step<String> {
    let mut text = String::with_capacity(raw.len());
    while let Some(at) = raw.find('\\') {
        text.push_str(&raw[..at]);
        raw = &raw[at..];
        let mut units = Vec::new();
        while let Some(rest) = raw.strip_prefix("\\u") {
            let (digits, rest) = rest.split_at_checked(4).ok_or("Invalid \\uXXXX escape")?;
            let unit = u16::from_str_radix(digits, 16)
                .ok()
                .filter(|_| !digits.starts_with('+'));
            units.push(unit.ok_or("Invalid characters in \\uXXXX escape")?);
            raw = rest;
        }
        if !units.is_empty() {
            text.push_str(&String::from_utf16_lossy(&units));
            continue;
        }
        text.push(match raw.as_bytes().get(1) {
            Some(&plain @ (b'"' | b'\\' | b'/')) => plain.into(),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err("Invalid escape"),
        });
        raw = &raw[2..];
    }
    Ok(text + raw)
}
