//! Regular expressions between their delimiters, and the commands `s` and `y`.

use tapebox_posix_regex::{Error, Options, Regex};
use tapebox_toolkit::Failure;

use super::{Parsed, Parser, SANDBOXED};
use crate::script::{Pattern, Substitution};
use crate::substitute::{Replacement, Transliteration, unescape};

impl Parser<'_> {
    pub(super) fn compile(&self, pattern: &[u8], options: &Options) -> Parsed<Pattern> {
        if pattern.is_empty() {
            let modified = options.ignore_case || options.multi_line;
            return if modified {
                self.fail("cannot specify modifiers on empty regexp")
            } else {
                Ok(None)
            };
        }
        match Regex::new(pattern, options) {
            Ok(regex) => Ok(Some(Box::new(regex))),
            Err(error @ Error::BARE_CLASS) => Err(Failure::new(error)),
            Err(error) => self.fail(error),
        }
    }

    /// A newline at the end of the script, since that closes nothing.
    pub(super) fn delimiter(&mut self) -> Parsed<u8> {
        match self.next().unwrap_or(b'\n') {
            0x80.. if tapebox_posix_regex::locale_is_utf8() => {
                self.fail("delimiter character is not a single-byte character")
            }
            byte => Ok(byte),
        }
    }

    /// Reads through `delimiter`. None if the line ends first.
    pub(super) fn delimited(&mut self, delimiter: u8, is_regex: bool) -> Option<Vec<u8>> {
        let mut content = Vec::new();
        loop {
            match self.next_in_line()? {
                byte if byte == delimiter => return Some(content),
                b'\\' => match self.next()? {
                    b'&' if !is_regex => content.extend(b"\\&"),
                    byte if byte == delimiter || byte == b'\n' => content.push(byte),
                    byte => content.extend([b'\\', byte]),
                },
                b'[' if is_regex => {
                    let start = self.at - 1;
                    self.skip_bracket()?;
                    content.extend(&self.source.text()[start..self.at]);
                }
                byte => content.push(byte),
            }
        }
    }

    pub(super) fn next_in_line(&mut self) -> Option<u8> {
        self.peek()
            .filter(|&byte| byte != b'\n')
            .inspect(|_| self.at += 1)
    }

    fn skip_bracket(&mut self) -> Option<()> {
        for ordinary_at_start in [b'^', b']'] {
            self.at += usize::from(self.peek() == Some(ordinary_at_start));
        }
        loop {
            match (self.next_in_line()?, self.peek()) {
                (b']', _) => return Some(()),
                (b'[', Some(kind @ (b':' | b'.' | b'='))) => {
                    self.at += 1;
                    while self.next_in_line()? != kind || self.peek() != Some(b']') {}
                    self.at += 1;
                }
                _ => {}
            }
        }
    }

    /// The two parts of an `s` or `y` command.
    fn pair(&mut self, letter: char) -> Parsed<(Vec<u8>, Vec<u8>)> {
        let delimiter = self.delimiter()?;
        let first = self.delimited(delimiter, letter == 's');
        match first.and_then(|first| Some((first, self.delimited(delimiter, false)?))) {
            Some(pair) => Ok(pair),
            None => self.fail(format_args!("unterminated `{letter}' command")),
        }
    }

    pub(super) fn transliteration(&mut self) -> Parsed<Transliteration> {
        let (from, to) = self.pair('y')?;
        match Transliteration::new(&unescape(&from), &unescape(&to)) {
            Some(table) => Ok(table),
            None => self.fail("strings for `y' command are different lengths"),
        }
    }

    pub(super) fn substitution(&mut self) -> Parsed<Substitution> {
        let (pattern, replacement) = self.pair('s')?;
        let mut command = Substitution {
            replacement: Replacement::parse(&replacement),
            ..Substitution::default()
        };
        let options = self.flags(&mut command)?;
        command.pattern = self.compile(&pattern, &options)?;
        let regex = command.pattern.as_deref();
        match regex.and_then(|regex| command.replacement.missing_group(regex)) {
            Some(message) => self.fail(message),
            None => Ok(command),
        }
    }

    fn flags(&mut self, command: &mut Substitution) -> Parsed<Options> {
        let mut options = self.settings.regex_options();
        let mut has_number = false;
        loop {
            if let Some(number) = self.number() {
                if std::mem::replace(&mut has_number, true) {
                    return self.fail("multiple number options to `s' command");
                }
                if number == 0 {
                    return self.fail("number option to `s' command may not be zero");
                }
                command.skip = usize::try_from(number - 1).unwrap_or(usize::MAX);
                continue;
            }
            if matches!(self.peek(), Some(b'}' | b'#')) {
                return Ok(options);
            }
            match self.next() {
                None | Some(b'\n' | b';') => return Ok(options),
                Some(b'\r') if self.peek() == Some(b'\n') => {}
                Some(b'i' | b'I') => options.ignore_case = true,
                Some(b'm' | b'M') => options.multi_line = true,
                Some(b'g') if command.global => {
                    return self.fail("multiple `g' options to `s' command");
                }
                Some(b'g') => command.global = true,
                Some(b'p') if command.print => {
                    return self.fail("multiple `p' options to `s' command");
                }
                Some(b'p') => command.print = true,
                Some(b'e' | b'w') if self.settings.sandbox => return self.fail(SANDBOXED),
                Some(b'e') => {
                    command.execute = true;
                    command.print_before_executing |= std::mem::take(&mut command.print);
                }
                Some(b'w') => command.write = Some(self.written_file()?),
                Some(_) => return self.fail("unknown option to `s'"),
            }
        }
    }
}
