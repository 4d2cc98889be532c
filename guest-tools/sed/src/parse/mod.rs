//! The script's grammar. Mistakes are reported in GNU sed's words, at the column where it does.

mod patterns;

use std::fmt::Display;

use tapebox_toolkit::{Failure, is_space, text};

use crate::address::{Address, Selection};
use crate::script::{Action, Command, Portion, Script};
use crate::settings::Settings;
use crate::source::Source;
use crate::substitute::unescape;

const SANDBOXED: &str = "e/r/w commands disabled in sandbox mode";

type Parsed<T> = Result<T, Failure>;

pub fn parse(source: &Source, settings: &Settings) -> Parsed<Script> {
    let mut parser = Parser {
        source,
        settings,
        at: 0,
        script: Script::default(),
        blocks: Vec::new(),
        labels: Vec::new(),
        jumps: Vec::new(),
    };
    loop {
        parser.take_while(|byte| byte == b';' || is_space(byte));
        if parser.peek().is_none() {
            return parser.finish();
        }
        parser.command()?;
    }
}

struct Parser<'a> {
    source: &'a Source,
    settings: &'a Settings,
    at: usize,
    script: Script,
    /// For each open block, the index of its command and its place in the source.
    blocks: Vec<(usize, usize)>,
    labels: Vec<(&'a [u8], usize)>,
    jumps: Vec<(&'a [u8], usize)>,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.source.text()[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|&&byte| wanted(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn skip_blanks(&mut self) {
        self.take_while(|byte| byte == b' ' || byte == b'\t');
    }

    /// Takes `byte` if it comes next after any blanks.
    fn eat(&mut self, byte: u8) -> bool {
        self.skip_blanks();
        self.peek() == Some(byte) && self.next().is_some()
    }

    fn number(&mut self) -> Option<u64> {
        self.skip_blanks();
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        (!digits.is_empty()).then(|| text(digits).parse().unwrap_or(u64::MAX))
    }

    fn fail<T>(&self, message: impl Display) -> Parsed<T> {
        Err(self.source.mistake(self.at, message))
    }

    fn finish(mut self) -> Parsed<Script> {
        if let Some(&(_, at)) = self.blocks.last() {
            return Err(self.source.late_mistake(at, "unmatched `{'"));
        }
        for (name, index) in self.jumps {
            let found = match self.labels.iter().rfind(|(label, _)| *label == name) {
                Some(&(_, found)) => found,
                None if name.is_empty() => self.script.commands.len(),
                None => {
                    return Err(Failure::new(format_args!(
                        "can't find label for jump to `{}'",
                        text(name)
                    )));
                }
            };
            if let Action::Branch { target } | Action::BranchIf { target, .. } =
                &mut self.script.commands[index].action
            {
                *target = found;
            }
        }
        Ok(self.script)
    }

    fn selection(&mut self) -> Parsed<Selection> {
        let mut selection = Selection::default();
        selection.start = self.address()?;
        if let Some(Address::Further(_) | Address::Multiple(_)) = selection.start {
            return self.fail("invalid usage of +N or ~N as first address");
        }
        if selection.start.is_some() && self.eat(b',') {
            selection.end = self.address()?;
            if selection.end.is_none() {
                self.next();
                return self.fail("unexpected `,'");
            }
        }
        self.skip_blanks();
        match (&selection.start, &selection.end) {
            (Some(Address::Line(0)), Some(Address::Matching(_))) => {}
            (Some(Address::Line(0)), None) if self.peek() == Some(b'r') => {}
            (Some(Address::Line(0)), _) => {
                self.next();
                return self.fail("invalid usage of line address 0");
            }
            _ => {}
        }
        selection.negated = self.eat(b'!');
        if self.eat(b'!') {
            return self.fail("multiple `!'s");
        }
        Ok(selection)
    }

    fn address(&mut self) -> Parsed<Option<Address>> {
        Ok(Some(if let Some(first) = self.number() {
            match self.eat(b'~').then(|| self.number()).flatten() {
                Some(step @ 1..) => Address::Every { first, step },
                _ => Address::Line(first),
            }
        } else if self.eat(b'$') {
            Address::Last
        } else if self.eat(b'+') {
            Address::Further(self.number().unwrap_or(0))
        } else if self.eat(b'~') {
            Address::Multiple(self.number().unwrap_or(0))
        } else if self.eat(b'\\') || self.peek() == Some(b'/') {
            let delimiter = self.delimiter()?;
            let Some(pattern) = self.delimited(delimiter, true) else {
                return self.fail("unterminated address regex");
            };
            let mut options = self.settings.regex_options();
            loop {
                if self.eat(b'I') {
                    options.ignore_case = true;
                } else if self.eat(b'M') {
                    options.multi_line = true;
                } else {
                    break Address::Matching(self.compile(&pattern, &options)?);
                }
            }
        } else {
            return Ok(None);
        }))
    }

    fn command(&mut self) -> Parsed<()> {
        let mut selection = self.selection()?;
        let index = self.script.commands.len();
        let has_address = selection.start.is_some();
        let Some(letter) = self.next() else {
            return self.fail("missing command");
        };
        if self.settings.sandbox && b"erRwW".contains(&letter) {
            return self.fail(SANDBOXED);
        }
        let action = match letter {
            b'#' if has_address => return self.fail("comments don't accept any addresses"),
            b':' if has_address => return self.fail(": doesn't want any addresses"),
            b'}' if has_address && !self.blocks.is_empty() => {
                return self.fail("`}' doesn't want any addresses");
            }
            b'q' | b'Q' if selection.end.is_some() => {
                return self.fail("command only uses one address");
            }
            b'#' | b':' | b'}' | b'v' => return self.directive(letter),
            b'{' => {
                self.blocks.push((index, self.at));
                Action::Block { end: 0 }
            }
            b'b' | b't' | b'T' => {
                let label = self.label();
                self.jumps.push((label, index));
                match letter {
                    b'b' => Action::Branch { target: 0 },
                    _ => Action::BranchIf {
                        replaced: letter == b't',
                        target: 0,
                    },
                }
            }
            b'a' => Action::Append(self.text_argument()?),
            b'i' => Action::Insert(self.text_argument()?),
            b'c' => Action::Change(self.text_argument()?),
            b'e' if self.eat(b'\n') || self.peek().is_none() => Action::Execute(Vec::new()),
            b'e' => Action::Execute(self.text_argument()?),
            b'r' if matches!(selection.start, Some(Address::Line(0)))
                && selection.end.is_none() =>
            {
                selection.start = Some(Address::Line(1));
                Action::InsertFile(self.file_name()?.to_vec())
            }
            b'r' => Action::AppendFile(self.file_name()?.to_vec()),
            b'R' => {
                let name = self.file_name()?;
                Action::AppendLineOf(index_of(name, &mut self.script.read))
            }
            b'w' => Action::Write(self.written_file()?, Portion::All),
            b'W' => Action::Write(self.written_file()?, Portion::FirstLine),
            b's' => Action::Substitute(self.substitution()?),
            _ => {
                let action = self.plain_command(letter)?;
                self.end_of_command()?;
                action
            }
        };
        self.script.commands.push(Command { selection, action });
        Ok(())
    }

    /// What looks like a command and does nothing to a line.
    fn directive(&mut self, letter: u8) -> Parsed<()> {
        let index = self.script.commands.len();
        match letter {
            b':' => match self.label() {
                [] => return self.fail("\":\" lacks a label"),
                label => self.labels.push((label, index)),
            },
            b'}' => {
                let Some((start, _)) = self.blocks.pop() else {
                    return self.fail("unexpected `}'");
                };
                self.script.commands[start].action = Action::Block { end: index };
                self.end_of_command()?;
            }
            b'v' => {
                let version = text(self.label());
                if version
                    .split('.')
                    .map(|part| part.parse().unwrap_or(0))
                    .gt([4, 9])
                {
                    return self.fail("expected newer version of sed");
                }
            }
            _ => _ = self.take_while(|byte| byte != b'\n'),
        }
        Ok(())
    }

    fn plain_command(&mut self, letter: u8) -> Parsed<Action> {
        Ok(match letter {
            b'=' => Action::PrintLineNumber,
            b'd' => Action::Delete,
            b'D' => Action::DeleteFirstLine,
            b'F' => Action::PrintFileName,
            b'g' | b'G' => Action::Get {
                append: letter == b'G',
            },
            b'h' | b'H' => Action::Hold {
                append: letter == b'H',
            },
            b'l' => Action::List {
                wrap_at: self.number().unwrap_or(self.settings.wrap_at),
            },
            b'n' => Action::Next,
            b'N' => Action::AppendNext,
            b'p' => Action::Print(Portion::All),
            b'P' => Action::Print(Portion::FirstLine),
            b'q' | b'Q' => Action::Quit {
                status: self.number().unwrap_or(0) as u8,
                print: letter == b'q',
            },
            b'x' => Action::Exchange,
            b'y' => Action::Transliterate(self.transliteration()?),
            b'z' => Action::Clear,
            _ => return self.fail(format_args!("unknown command: `{}'", text(&[letter]))),
        })
    }

    fn end_of_command(&mut self) -> Parsed<()> {
        self.skip_blanks();
        if matches!(self.peek(), Some(b'}' | b'#'))
            || matches!(self.next(), None | Some(b'\n' | b';'))
        {
            return Ok(());
        }
        self.fail("extra characters after command")
    }

    fn label(&mut self) -> &'a [u8] {
        self.skip_blanks();
        self.take_while(|byte| !b" \t\n;}#".contains(&byte))
    }

    fn file_name(&mut self) -> Parsed<&'a [u8]> {
        self.skip_blanks();
        match self.take_while(|byte| byte != b'\n') {
            [] => self.fail("missing filename in r/R/w/W commands"),
            name => Ok(name),
        }
    }

    fn written_file(&mut self) -> Parsed<usize> {
        let name = self.file_name()?;
        Ok(index_of(name, &mut self.script.written))
    }

    fn text_argument(&mut self) -> Parsed<Vec<u8>> {
        let mut content = Vec::new();
        if self.eat(b'\\') {
            match self.next() {
                None => return Ok(content),

                Some(b'\n') => {}
                Some(byte) => content.push(byte),
            }
        } else if self.source.has_part_ending_at(self.at) {
            return self.fail("expected \\ after `a', `c' or `i'");
        }
        while let Some(byte) = self.next_in_line() {
            match byte {
                b'\\' => content.extend(self.next().into_iter().flat_map(|next| [byte, next])),
                _ => content.push(byte),
            }
        }
        content.push(b'\n');
        Ok(unescape(&content))
    }
}

fn index_of(name: &[u8], names: &mut Vec<Vec<u8>>) -> usize {
    names
        .iter()
        .position(|known| known == name)
        .unwrap_or_else(|| {
            names.push(name.to_vec());
            names.len() - 1
        })
}
