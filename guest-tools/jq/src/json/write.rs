use std::fmt::Write;

use super::DEEPEST;
use crate::value::Value;

/// The default is compact and plain.
#[derive(Default)]
pub struct Style {
    /// One level of indentation. Without any, a value takes one line.
    pub indent: String,
    pub sorts_keys: bool,
    pub ascii_only: bool,
    pub colored: bool,
}

const PLAIN: &str = "\x1b[0m";
const PUNCTUATION: &str = "\x1b[1;39m";
const KEY: &str = "\x1b[34;1m";

pub fn write(out: &mut String, value: &Value, style: &Style) {
    Writer { out, style }.value(value, 0);
}

struct Writer<'a> {
    out: &'a mut String,
    style: &'a Style,
}

impl Writer<'_> {
    fn color(&mut self, code: &str) {
        if self.style.colored {
            self.out.push_str(code);
        }
    }

    fn value(&mut self, value: &Value, depth: usize) {
        self.color(match value {
            Value::Null => "\x1b[1;30m",
            Value::Bool(_) | Value::Number(..) => "\x1b[0;39m",
            Value::String(_) => "\x1b[0;32m",
            Value::Array(_) | Value::Object(_) => PUNCTUATION,
        });
        match value {
            _ if depth > DEEPEST => self.out.push_str("<stripped: exceeds max depth>"),
            Value::Null => self.out.push_str("null"),
            Value::Bool(truth) => self.out.push_str(if *truth { "true" } else { "false" }),
            Value::Number(_, Some(digits)) => self.out.push_str(digits),
            Value::Number(number, None) => self.number(*number),
            Value::String(text) => self.string(text),
            Value::Array(items) => {
                self.container(['[', ']'], items.iter().map(|item| (None, item)), depth)
            }
            Value::Object(object) if self.style.sorts_keys => {
                let entries = object.sorted_entries().into_iter();
                self.container(
                    ['{', '}'],
                    entries.map(|(key, value)| (Some(&**key), value)),
                    depth,
                );
            }
            Value::Object(object) => {
                self.container(
                    ['{', '}'],
                    object
                        .entries()
                        .iter()
                        .map(|(key, value)| (Some(&**key), value)),
                    depth,
                );
            }
        }
        self.color(PLAIN);
    }

    fn container<'v>(
        &mut self,
        [open, close]: [char; 2],
        members: impl ExactSizeIterator<Item = (Option<&'v str>, &'v Value)>,
        depth: usize,
    ) {
        self.out.push(open);
        let is_empty = members.len() == 0;
        for (at, (key, value)) in members.enumerate() {
            if at > 0 {
                self.out.push(',');
            }
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.key(key);
            }
            self.value(value, depth + 1);
            self.color(PUNCTUATION);
        }
        if !is_empty {
            self.new_line(depth);
            self.color(PUNCTUATION);
        }
        self.out.push(close);
    }

    fn key(&mut self, key: &str) {
        self.color(PLAIN);
        self.color(KEY);
        self.string(key);
        self.color(PLAIN);
        self.color(PUNCTUATION);
        self.out.push(':');
        if !self.style.indent.is_empty() {
            self.out.push(' ');
        }
        self.color(PLAIN);
    }

    fn new_line(&mut self, depth: usize) {
        if !self.style.indent.is_empty() {
            self.out.push('\n');
            (0..depth).for_each(|_| self.out.push_str(&self.style.indent));
        }
    }

    fn formatted(&mut self, text: std::fmt::Arguments) {
        self.out.write_fmt(text).expect("a string takes any text");
    }

    /// The shortest digits that read back the same, with an exponent only if they need many zeros.
    fn number(&mut self, number: f64) {
        if number.is_nan() {
            return self.out.push_str("null");
        }
        if number.trunc() == number && (1.0..1e15).contains(&number.abs()) {
            return self.out.push_str(itoa::Buffer::new().format(number as i64));
        }
        let number = number.clamp(f64::MIN, f64::MAX);
        if number == 0.0 || (1e-4..1e15).contains(&number.abs()) {
            return self.formatted(format_args!("{number}"));
        }
        let scientific = format!("{number:e}");
        let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
        let (digits, exponent) = (
            mantissa.bytes().filter(u8::is_ascii_digit).count(),
            exponent.parse::<isize>().unwrap_or(0),
        );
        if (0..digits as isize + 15).contains(&exponent) {
            self.formatted(format_args!("{number}"));
        } else {
            self.formatted(format_args!("{mantissa}e{exponent:+03}"));
        }
    }

    fn string(&mut self, mut text: &str) {
        let highest = if self.style.ascii_only { 0x7f } else { u8::MAX };
        let needs_escape = |byte| matches!(byte, ..b' ' | b'"' | b'\\' | 0x7f) || byte > highest;
        self.out.push('"');
        loop {
            let (plain, rest) =
                text.split_at(text.bytes().position(needs_escape).unwrap_or(text.len()));
            self.out.push_str(plain);
            let mut rest = rest.chars();
            match rest.next() {
                None => return self.out.push('"'),
                Some('"') => self.out.push_str("\\\""),
                Some('\\') => self.out.push_str("\\\\"),
                Some('\n') => self.out.push_str("\\n"),
                Some('\r') => self.out.push_str("\\r"),
                Some('\t') => self.out.push_str("\\t"),
                Some('\x08') => self.out.push_str("\\b"),
                Some('\x0c') => self.out.push_str("\\f"),
                Some(other) => {
                    for unit in other.encode_utf16(&mut [0; 2]) {
                        self.formatted(format_args!("\\u{unit:04x}"));
                    }
                }
            }
            text = rest.as_str();
        }
    }
}
