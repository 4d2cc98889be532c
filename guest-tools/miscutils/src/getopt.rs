//! `getopt`, after util-linux.

use std::io::{self, Write};
use std::vec::IntoIter;

use tapebox_toolkit::Takes::{self, Nothing, OptionalValue, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, Stdout, text};

use crate::{Outcome, cli};

const HELP: &str = "\
Usage: getopt [OPTION]... -o LETTERS [--] ARGUMENT...
       getopt LETTERS ARGUMENT...
Prints a script's ARGUMENTs in a standard form, options first. A colon after a letter or a name
means that it takes a value, and two that it may.

  -o, --options=LETTERS    the short options
  -l, --longoptions=NAMES  the long options, between commas
  -a, --alternative        a long option may start with one dash
  -n, --name=NAME          the name for messages
  -q, --quiet              no messages
  -Q, --quiet-output       no output
  -u, --unquoted           no quotes in the output
  -T, --test               exit with 4
";

const SPECS: &[Spec] = &[
    ("-o --options", Value),
    ("-l --longoptions", Value),
    ("-a --alternative", Nothing),
    ("-n --name", Value),
    ("-q --quiet", Nothing),
    ("-Q --quiet-output", Nothing),
    ("-s --shell", Value),
    ("-u --unquoted", Nothing),
    ("-T --test", Nothing),
    ("--help -h", Nothing),
    ("--version -V", Nothing),
];

#[derive(Default)]
struct Scanner {
    letters: Vec<u8>,
    names: Vec<(String, Takes)>,
    alternative: bool,
    unquoted: bool,
    rest: IntoIter<Vec<u8>>,
    output: Vec<u8>,
    complaints: Vec<String>,
}

pub fn run(arguments: Arguments) -> Outcome {
    let mut scanner = Scanner {
        unquoted: true,
        ..Scanner::default()
    };
    let (mut flags, mut words) = (Vec::new(), arguments);
    if words.first().is_some_and(|first| first.starts_with(b"-")) {
        (flags, words) = cli::parse(Options::new(words, SPECS).stop_at_operand(), HELP)?;
        scanner.unquoted = false;
    }
    let (mut letters, mut program, mut quiet, mut silent) = (None, "getopt".into(), false, false);
    for (name, value) in flags {
        match name {
            "-o" => letters = Some(value),
            "-l" => scanner.add_names(&text(&value)),
            "-a" => scanner.alternative = true,
            "-n" => program = text(&value).into_owned(),
            "-q" => quiet = true,
            "-Q" => silent = true,
            "-u" => scanner.unquoted = true,
            "-T" => return Ok(4),
            _ if value == b"sh" || value == b"bash" => {}
            _ => {
                return Err(Failure::unsupported(format_args!(
                    "quoting for {}",
                    text(&value)
                )));
            }
        }
    }
    scanner.rest = words.into_iter();
    scanner.letters = letters
        .or_else(|| scanner.rest.next())
        .ok_or_else(|| Failure::usage("missing optstring argument"))?;
    scanner.scan();
    quiet |= matches!(scanner.letters[..], [b':', ..] | [b'+' | b'-', b':', ..]);
    for complaint in scanner.complaints.iter().filter(|_| !quiet) {
        io::stderr().write_all(format!("{program}: {complaint}\n").as_bytes())?;
    }
    if !silent {
        Stdout.write_all(&scanner.output)?;
    }
    Ok((!scanner.complaints.is_empty()).into())
}

fn takes(after: &[u8]) -> Takes {
    match after {
        [b':', b':', ..] => OptionalValue,
        [b':', ..] => Value,
        _ => Nothing,
    }
}

impl Scanner {
    fn add_names(&mut self, list: &str) {
        for item in list
            .split([',', ' ', '\t', '\n'])
            .filter(|item| !item.is_empty())
        {
            let name = item.trim_end_matches(':');
            self.names
                .push((name.into(), takes(&item.as_bytes()[name.len()..])));
        }
    }

    fn scan(&mut self) {
        let in_place = self.letters.starts_with(b"-");
        let stops = self.letters.starts_with(b"+") || std::env::var_os("POSIXLY_CORRECT").is_some();
        let mut operands = Arguments::new();
        while let Some(word) = self.rest.next() {
            match &word[..] {
                b"--" => break,
                [b'-', b'-', body @ ..] => self.long("--", body),
                [b'-', body @ ..] if self.is_single_dash_name(body) => self.long("-", body),
                [b'-', body @ ..] if !body.is_empty() => self.cluster(body),
                _ if in_place => self.push_value(&word),
                _ => {
                    operands.push(word);
                    if stops {
                        break;
                    }
                }
            }
        }
        self.output.extend(b" --");
        operands.extend(&mut self.rest);
        operands.iter().for_each(|operand| self.push_value(operand));
        self.output.push(b'\n');
    }

    fn letter(&self, letter: u8) -> Option<Takes> {
        let letters = self
            .letters
            .strip_prefix(b"+")
            .or(self.letters.strip_prefix(b"-"))
            .unwrap_or(&self.letters);
        let at = letters
            .iter()
            .position(|&known| known == letter && known != b':')?;
        Some(takes(&letters[at + 1..]))
    }

    fn is_single_dash_name(&self, body: &[u8]) -> bool {
        let Some(&first) = body.first().filter(|_| self.alternative) else {
            return false;
        };
        self.letter(first).is_none()
            || (body.len() > 1 && !self.candidates(split_value(body).0).is_empty())
    }

    fn candidates(&self, typed: &[u8]) -> Vec<(String, Takes)> {
        match self.names.iter().find(|(name, _)| name.as_bytes() == typed) {
            Some(exact) => vec![exact.clone()],
            None => self
                .names
                .iter()
                .filter(|(name, _)| name.as_bytes().starts_with(typed))
                .cloned()
                .collect(),
        }
    }

    fn long(&mut self, dashes: &str, body: &[u8]) {
        let (typed, attached) = split_value(body);
        let complaint = match &self.candidates(typed)[..] {
            [] => format!("unrecognized option '{dashes}{}'", text(body)),
            [(name, Nothing)] if attached.is_some() => {
                format!("option '{dashes}{name}' doesn't allow an argument")
            }
            [(name, takes)] => {
                if self.push_option(format!("--{name}").as_bytes(), *takes, attached) {
                    return;
                }
                format!("option '{dashes}{name}' requires an argument")
            }
            several => {
                let list: String = several
                    .iter()
                    .map(|(name, _)| format!(" '{dashes}{name}'"))
                    .collect();
                format!(
                    "option '{dashes}{}' is ambiguous; possibilities:{list}",
                    text(body)
                )
            }
        };
        self.complaints.push(complaint);
    }

    fn cluster(&mut self, mut letters: &[u8]) {
        while let Some(&letter) = letters.split_off_first() {
            let shown = char::from(letter);
            let Some(takes) = self.letter(letter) else {
                self.complaints.push(format!("invalid option -- '{shown}'"));
                continue;
            };
            let attached =
                (takes != Nothing && !letters.is_empty()).then(|| std::mem::take(&mut letters));
            if !self.push_option(&[b'-', letter], takes, attached) {
                self.complaints
                    .push(format!("option requires an argument -- '{shown}'"));
            }
        }
    }

    /// Returns false if a value is missing.
    fn push_option(&mut self, spelling: &[u8], takes: Takes, attached: Option<&[u8]>) -> bool {
        let value = attached.map(<[u8]>::to_vec).or_else(|| {
            if takes == Value {
                self.rest.next()
            } else {
                Some(Vec::new())
            }
        });
        let Some(value) = value else {
            return false;
        };
        self.output.push(b' ');
        self.output.extend(spelling);
        if takes != Nothing {
            self.push_value(&value);
        }
        true
    }

    fn push_value(&mut self, value: &[u8]) {
        self.output.push(b' ');
        if self.unquoted {
            return self.output.extend(value);
        }
        let parts: Vec<&[u8]> = value.split(|&byte| byte == b'\'').collect();
        self.output
            .extend([b"'", &parts.join(&b"'\\''"[..])[..], b"'"].concat());
    }
}

fn split_value(body: &[u8]) -> (&[u8], Option<&[u8]>) {
    memchr::memchr(b'=', body).map_or((body, None), |at| (&body[..at], Some(&body[at + 1..])))
}
