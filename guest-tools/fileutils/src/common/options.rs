//! Command lines in the manner of `getopt_long`, with its messages.
//!
//! One table gives a command's parser and its help. Options act on the settings from left to
//! right, which is how the last of two conflicting options wins.

use std::env;

use super::console::{Console, Result, Stop};
use super::quote::quote_value;

/// One option of a command whose settings are `S`.
pub struct Opt<S> {
    /// The short form, as `"w"`, or empty.
    short: &'static str,
    /// The long form as the help shows it, as `"width=COLS"` or `"color[=WHEN]"`, or empty.
    long: &'static str,
    help: &'static str,
    action: Action<S>,
}

enum Action<S> {
    Flag(fn(&mut S)),
    Value(fn(&mut S, &str) -> Result),
    Optional(fn(&mut S, Option<&str>) -> Result),
    Dashed(fn(&mut S, &str)),
    Unsupported,
    Help,
    Version,
}

type Text = &'static str;

impl<S> Opt<S> {
    const fn new(short: Text, long: Text, help: Text, action: Action<S>) -> Self {
        Opt {
            short,
            long,
            help,
            action,
        }
    }

    /// An option without a value.
    pub const fn flag(short: Text, long: Text, help: Text, act: fn(&mut S)) -> Self {
        Self::new(short, long, help, Action::Flag(act))
    }

    /// An option that needs a value.
    pub const fn value(
        short: Text,
        long: Text,
        help: Text,
        act: fn(&mut S, &str) -> Result,
    ) -> Self {
        Self::new(short, long, help, Action::Value(act))
    }

    /// An option whose long form may have a value.
    pub const fn optional(
        short: Text,
        long: Text,
        help: Text,
        act: fn(&mut S, Option<&str>) -> Result,
    ) -> Self {
        Self::new(short, long, help, Action::Optional(act))
    }

    /// Takes a whole argument that is a dash and one of `letters` and so on, as in `chmod -w`.
    pub const fn dashed(letters: Text, act: fn(&mut S, &str)) -> Self {
        Self::new(letters, "", "", Action::Dashed(act))
    }

    /// An option of GNU's that is an error here.
    pub const fn unsupported(short: Text, long: Text, reason: Text) -> Self {
        Self::new(short, long, reason, Action::Unsupported)
    }

    pub const fn help(short: Text) -> Self {
        Self::new(short, "help", "show this help", Action::Help)
    }

    pub const fn version(short: Text) -> Self {
        Self::new(short, "version", "show the version", Action::Version)
    }

    fn name(&self) -> &'static str {
        self.long.split(['=', '[']).next().unwrap_or_default()
    }

    fn help_line(&self) -> String {
        let forms = match (self.short, self.long) {
            (short, "") => format!("-{short}"),
            ("", long) => format!("    --{long}"),
            (short, long) => format!("-{short}, --{long}"),
        };
        match self.action {
            Action::Dashed(_) => String::new(),
            Action::Unsupported => format!("  {forms:<30}  not supported: {}\n", self.help),
            _ => format!("  {forms:<30}  {}\n", self.help),
        }
    }
}

/// A command's options and help.
pub struct Syntax<S: 'static> {
    /// What follows the command's name at the top of the help.
    pub synopsis: &'static str,
    pub options: &'static [Opt<S>],
    /// What follows the options in the help.
    pub notes: &'static str,
}

impl<S> Syntax<S> {
    /// Applies the options among `arguments` to `settings`, and returns the operands.
    pub fn parse(
        &self,
        console: &mut Console,
        arguments: Vec<String>,
        settings: &mut S,
    ) -> Result<Vec<String>> {
        let options_come_first = env::var_os("POSIXLY_CORRECT").is_some();
        let mut parser = Parser {
            syntax: self,
            console,
            settings,
            rest: arguments.into_iter(),
        };
        let mut operands = Vec::new();
        while let Some(argument) = parser.rest.next() {
            if argument == "--" {
                break;
            } else if let Some(option) = argument.strip_prefix("--") {
                parser.long_option(option)?;
            } else if argument.len() > 1 && argument.starts_with('-') {
                parser.cluster(&argument)?;
            } else {
                operands.push(argument);
                if options_come_first {
                    break;
                }
            }
        }
        operands.extend(parser.rest);
        Ok(operands)
    }

    fn find_long(&self, name: &str, whole: &str) -> Result<&'static Opt<S>> {
        let candidates: Vec<_> = (self.options.iter())
            .filter(|option| !option.long.is_empty() && option.name().starts_with(name))
            .collect();
        if let Some(exact) = candidates.iter().find(|option| option.name() == name) {
            return Ok(exact);
        }
        match candidates[..] {
            [] => Err(Stop::Usage(format!("unrecognized option '--{whole}'"))),
            [only] => Ok(only),
            _ => {
                let names: Vec<_> = candidates
                    .iter()
                    .map(|o| format!("'--{}'", o.name()))
                    .collect();
                let names = names.join(" ");
                Err(Stop::Usage(format!(
                    "option '--{whole}' is ambiguous; possibilities: {names}"
                )))
            }
        }
    }
}

struct Parser<'a, S: 'static> {
    syntax: &'a Syntax<S>,
    console: &'a mut Console,
    settings: &'a mut S,
    rest: std::vec::IntoIter<String>,
}

impl<S> Parser<'_, S> {
    fn long_option(&mut self, text: &str) -> Result {
        let (name, value) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (text, None),
        };
        let option = self.syntax.find_long(name, text)?;
        let spelling = format!("--{}", option.name());
        if value.is_some() && !option.long.contains('=') {
            return Err(Stop::Usage(format!(
                "option '{spelling}' doesn't allow an argument"
            )));
        }
        self.apply(option, &spelling, value)
    }

    fn cluster(&mut self, argument: &str) -> Result {
        for (index, letter) in argument.char_indices().skip(1) {
            let option = (self.syntax.options.iter())
                .find(|option| option.short.contains(letter))
                .ok_or_else(|| Stop::Usage(format!("invalid option -- '{letter}'")))?;
            let spelling = format!("-{letter}");
            let tail = &argument[index + letter.len_utf8()..];
            match option.action {
                Action::Dashed(_) => return self.apply(option, &spelling, Some(argument)),
                Action::Value(_) if !tail.is_empty() => {
                    return self.apply(option, &spelling, Some(tail));
                }
                _ => self.apply(option, &spelling, None)?,
            }
        }
        Ok(())
    }

    fn apply(&mut self, option: &Opt<S>, spelling: &str, value: Option<&str>) -> Result {
        let program = self.console.program;
        match option.action {
            Action::Flag(act) => act(self.settings),
            Action::Optional(act) => act(self.settings, value)?,
            Action::Dashed(act) => act(self.settings, value.unwrap_or_default()),
            Action::Value(act) => {
                let value = value.map(str::to_owned).or_else(|| self.rest.next());
                act(
                    self.settings,
                    &value.ok_or_else(|| missing_value(spelling))?,
                )?;
            }
            Action::Unsupported => return Err(Stop::unsupported(spelling, option.help)),
            Action::Help => {
                let Syntax {
                    synopsis,
                    options,
                    notes,
                } = self.syntax;
                let options: String = options.iter().map(Opt::help_line).collect();
                self.console
                    .print(format!("Usage: {program} {synopsis}\n\n{options}{notes}"));
                return Err(Stop::Done);
            }
            Action::Version => {
                let version = env!("CARGO_PKG_VERSION");
                self.console
                    .print_line(format!("{program} (tapebox) {version}"));
                return Err(Stop::Done);
            }
        }
        Ok(())
    }
}

fn missing_value(spelling: &str) -> Stop {
    Stop::Usage(if spelling.starts_with("--") {
        format!("option '{spelling}' requires an argument")
    } else {
        format!("option requires an argument -- '{}'", &spelling[1..])
    })
}

/// Looks up `word`, or the one meaning that it abbreviates, as the value of the option `what`.
pub fn choose<T: Copy + PartialEq>(what: &str, word: &str, choices: &[(&str, T)]) -> Result<T> {
    if let Some((_, exact)) = choices.iter().find(|(name, _)| *name == word) {
        return Ok(*exact);
    }
    let mut meanings = (choices.iter())
        .filter(|(name, _)| name.starts_with(word))
        .map(|(_, meaning)| *meaning);
    let fault = match meanings.next() {
        Some(first) if meanings.all(|other| other == first) => return Ok(first),
        Some(_) => "ambiguous",
        None => "invalid",
    };
    let (word, what) = (quote_value(word), quote_value(what));
    let mut message = format!("{fault} argument {word} for {what}\nValid arguments are:");
    for synonyms in choices.chunk_by(|a, b| a.1 == b.1) {
        let names: Vec<_> = synonyms.iter().map(|(name, _)| quote_value(name)).collect();
        message += &format!("\n  - {}", names.join(", "));
    }
    Err(Stop::UnknownWord(message))
}

/// Fails if there are more than `limit` operands.
pub fn limit_operands(operands: &[String], limit: usize) -> Result {
    match operands.get(limit) {
        Some(extra) => Err(Stop::Usage(format!("extra operand {}", quote_value(extra)))),
        None => Ok(()),
    }
}
