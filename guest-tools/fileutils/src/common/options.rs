//! One table that gives a command's options, what they do and their help.
//!
//! Options act on the settings from left to right, which is how the last of two conflicting options
//! wins.

use std::env;
use std::io::Write;
use std::path::PathBuf;

use tapebox_toolkit::{
    Arguments, Failure, Options, Spec, Stdout, Takes, path, quote, quote_value, text, tool_name,
};

use super::console::{self, Context, Result};

/// One option of a command whose settings are `S`.
pub struct Opt<S> {
    /// The spellings and any value, as in `"-w --width=COLS"`, `"-p=DIR"` or `"--color[=WHEN]"`.
    forms: Text,
    help: Text,
    action: Action<S>,
}

enum Action<S> {
    Flag(fn(&mut S)),
    Value(fn(&mut S, &str) -> Result),
    Bytes(fn(&mut S, Vec<u8>) -> Result),
    Optional(fn(&mut S, Option<&str>) -> Result),
    Dashed(fn(&mut S, &str)),
    Unsupported,
    Help,
    Version,
}

type Text = &'static str;

impl<S> Opt<S> {
    pub const HELP: Self = Self::new("--help", "show this help", Action::Help);
    pub const VERSION: Self = Self::new("--version", "show the version", Action::Version);

    const fn new(forms: Text, help: Text, action: Action<S>) -> Self {
        Opt {
            forms,
            help,
            action,
        }
    }

    /// An option without a value.
    pub const fn flag(forms: Text, help: Text, act: fn(&mut S)) -> Self {
        Self::new(forms, help, Action::Flag(act))
    }

    /// An option that needs a value.
    pub const fn value(forms: Text, help: Text, act: fn(&mut S, &str) -> Result) -> Self {
        Self::new(forms, help, Action::Value(act))
    }

    /// An option whose value need not be text.
    pub const fn bytes(forms: Text, help: Text, act: fn(&mut S, Vec<u8>) -> Result) -> Self {
        Self::new(forms, help, Action::Bytes(act))
    }

    /// An option whose long form may have a value.
    pub const fn optional(
        forms: Text,
        help: Text,
        act: fn(&mut S, Option<&str>) -> Result,
    ) -> Self {
        Self::new(forms, help, Action::Optional(act))
    }

    /// Takes the whole argument in which one of `forms` stands, as in `chmod -w`.
    pub const fn dashed(forms: Text, act: fn(&mut S, &str)) -> Self {
        Self::new(forms, "", Action::Dashed(act))
    }

    /// An option of GNU's that is an error here.
    pub const fn unsupported(forms: Text, reason: Text) -> Self {
        Self::new(forms, reason, Action::Unsupported)
    }

    pub const fn spelled(mut self, forms: Text) -> Self {
        self.forms = forms;
        self
    }

    fn add_specs(&self, specs: &mut Vec<Spec>) {
        let forms = self.forms;
        if let Action::Dashed(_) = self.action {
            specs.push((forms, Takes::OptionalValue));
        } else if let Some((spellings, _)) = forms.split_once('[') {
            let (short, long) = spellings.split_once(' ').unwrap_or(("", spellings));
            specs.extend([(short, Takes::Nothing), (long, Takes::OptionalValue)]);
        } else if let Some((spellings, _)) = forms.split_once('=') {
            specs.push((spellings, Takes::Value));
        } else {
            specs.push((forms, Takes::Nothing));
        }
    }

    fn is_spelled(&self, name: &str) -> bool {
        let mut rests = self
            .forms
            .split(' ')
            .filter_map(|form| form.strip_prefix(name));
        rests.any(|rest| rest.is_empty() || rest.starts_with(['[', '=']))
    }

    fn help_line(&self) -> String {
        let indent = if self.forms.starts_with("--") {
            "    "
        } else {
            ""
        };
        let mut forms = format!("{indent}{}", self.forms.replace(' ', ", "));
        if !forms.contains("--") {
            forms = forms.replace('=', " ");
        }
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
    pub synopsis: Text,
    pub options: &'static [Opt<S>],
    /// What follows the options in the help.
    pub notes: Text,
}

impl<S> Syntax<S> {
    /// Applies the options among `arguments` to `settings`, and returns the operands.
    pub fn parse(&self, arguments: Arguments, settings: &mut S) -> Result<Vec<String>> {
        self.parse_with(&[], arguments, settings)
    }

    /// The same, with options that the command shares with others.
    pub fn parse_with(
        &self,
        shared: &[&[Opt<S>]],
        arguments: Arguments,
        settings: &mut S,
    ) -> Result<Vec<String>> {
        let operands = self.apply_all(shared, arguments, settings)?;
        operands.into_iter().map(into_text).collect()
    }

    /// The same, with operands that fail one by one if they are not text.
    pub fn parse_paths(
        &self,
        shared: &[&[Opt<S>]],
        arguments: Arguments,
        settings: &mut S,
    ) -> Result<Vec<PathBuf>> {
        let operands = self.apply_all(shared, arguments, settings)?;
        Ok(operands.iter().map(|name| path(name).into()).collect())
    }

    fn apply_all(
        &self,
        shared: &[&[Opt<S>]],
        arguments: Arguments,
        settings: &mut S,
    ) -> Result<Arguments> {
        let options = || self.options.iter().chain(shared.iter().copied().flatten());
        let is_option = |word: &Vec<u8>| word.len() > 1 && word[0] == b'-';
        if !arguments.iter().any(is_option) {
            return Ok(arguments);
        }
        let mut specs = Vec::new();
        options().for_each(|option| option.add_specs(&mut specs));
        let mut parser = Options::new(arguments.clone(), specs.leak());
        // The environment costs two calls, so it is read only where it can matter.
        if arguments
            .iter()
            .skip_while(|word| is_option(word))
            .any(is_option)
            && env::var_os("POSIXLY_CORRECT").is_some()
        {
            parser = parser.stop_at_operand();
        }
        while let Some(given) = parser.next().transpose()? {
            let whole = &arguments[arguments.len() - parser.remaining() - 1];
            let option = options().find(|option| option.is_spelled(given.name));
            let option = option.expect("the parser knows only these options");
            match (&option.action, given.value) {
                (Action::Flag(act), _) => act(settings),
                (Action::Value(act), value) => {
                    act(settings, &into_text(value.unwrap_or_default())?)?
                }
                (Action::Bytes(act), value) => act(settings, value.unwrap_or_default())?,
                (Action::Optional(act), value) => {
                    act(settings, value.map(into_text).transpose()?.as_deref())?
                }
                (Action::Dashed(act), _) => act(settings, &text(whole)),
                (Action::Unsupported, _) => {
                    return Err(console::unsupported(given.name, option.help));
                }
                (Action::Help, _) => {
                    let (synopsis, notes) = (self.synopsis, self.notes);
                    let lines: String = options().map(Opt::help_line).collect();
                    answer(&format!(
                        "Usage: {} {synopsis}\n\n{lines}{notes}",
                        tool_name()
                    ))?;
                }
                (Action::Version, _) => answer(&version(tool_name()))?,
            }
        }
        Ok(parser.operands)
    }
}

/// Scripts look for "GNU" in this to choose between GNU's options and BSD's.
pub fn version(name: &str) -> String {
    let version = env!("CARGO_PKG_VERSION");
    format!("{name} (tapebox) {version}, modelled on GNU coreutils 9.1\n")
}

/// Ends the command with `text` as its output. Returns only on a failure.
pub fn answer(text: &str) -> Result {
    console::write(text.as_bytes())?;
    Stdout.flush().context(|| "write error")?;
    std::process::exit(0)
}

/// File names in the sandbox are UTF-8, so the commands work on text.
fn into_text(argument: Vec<u8>) -> Result<String> {
    String::from_utf8(argument).map_err(|error| {
        let shown = quote(error.as_bytes());
        Failure::new(format!("argument {shown} is not valid UTF-8"))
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
    // Even `ls` exits with 1 for this.
    Err(Failure::usage(message).with_status(1))
}

/// Fails if there are more than `limit` operands.
pub fn limit_operands(operands: &[String], limit: usize) -> Result {
    match operands.get(limit) {
        Some(extra) => Err(Failure::usage(format!(
            "extra operand {}",
            quote_value(extra)
        ))),
        None => Ok(()),
    }
}
