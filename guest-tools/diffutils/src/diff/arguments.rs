//! The command line.

use std::io::{IsTerminal, Read};

use tapebox_posix_regex::{Dialect, Regex, Syntax};
use tapebox_toolkit::Takes::{Nothing, OptionalValue, Value};
use tapebox_toolkit::{Arguments, Failure, Input, Options, Spec, take_number, text, warn};

use super::settings::{Format, Settings};
use crate::lines::trim_end;
use crate::{quote, usage, with_named_hint};

const SPECS: &[Spec] = &[
    ("-0", Nothing),
    ("-1", Nothing),
    ("-2", Nothing),
    ("-3", Nothing),
    ("-4", Nothing),
    ("-5", Nothing),
    ("-6", Nothing),
    ("-7", Nothing),
    ("-8", Nothing),
    ("-9", Nothing),
    ("-a --text", Nothing),
    ("-b --ignore-space-change", Nothing),
    ("-B --ignore-blank-lines", Nothing),
    ("-c", Nothing),
    ("-C", Value),
    ("--context", OptionalValue),
    ("-d --minimal", Nothing),
    ("-D --ifdef", Value),
    ("-e --ed", Nothing),
    ("-E --ignore-tab-expansion", Nothing),
    ("-f --forward-ed", Nothing),
    ("-F --show-function-line", Value),
    ("-H -h --speed-large-files --binary", Nothing),
    ("-i --ignore-case", Nothing),
    ("-I --ignore-matching-lines", Value),
    ("-l --paginate", Nothing),
    ("-L --label", Value),
    ("-n --rcs", Nothing),
    ("-N --new-file", Nothing),
    ("-p --show-c-function", Nothing),
    ("-P --unidirectional-new-file", Nothing),
    ("-q --brief", Nothing),
    ("-r --recursive", Nothing),
    ("-s --report-identical-files", Nothing),
    ("-S --starting-file", Value),
    ("-t --expand-tabs", Nothing),
    ("-T --initial-tab", Nothing),
    ("-u", Nothing),
    ("-U", Value),
    ("--unified", OptionalValue),
    ("-v --version", Nothing),
    ("-w --ignore-all-space", Nothing),
    ("-W --width", Value),
    ("-x --exclude", Value),
    ("-X --exclude-from", Value),
    ("-y --side-by-side", Nothing),
    ("-Z --ignore-trailing-space", Nothing),
    ("--changed-group-format", Value),
    ("--color", OptionalValue),
    ("--from-file", Value),
    ("--help", Nothing),
    ("--horizon-lines", Value),
    ("--ignore-file-name-case", Nothing),
    ("--left-column", Nothing),
    ("--line-format", Value),
    ("--new-group-format", Value),
    ("--new-line-format", Value),
    ("--no-dereference", Nothing),
    ("--no-ignore-file-name-case", Nothing),
    ("--normal", Nothing),
    ("--old-group-format", Value),
    ("--old-line-format", Value),
    ("--palette", Value),
    ("--strip-trailing-cr", Nothing),
    ("--suppress-blank-empty", Nothing),
    ("--suppress-common-lines", Nothing),
    ("--tabsize", Value),
    ("--to-file", Value),
    ("--unchanged-group-format", Value),
    ("--unchanged-line-format", Value),
];

/// Counts are capped here, so that sums of them cannot overflow.
const LARGEST_COUNT: u64 = 1 << 28;

pub enum Request {
    Help,
    Version,
    Compare(Box<Settings>, Arguments),
}

/// The settings, and the options whose effect depends on the others.
#[derive(Default)]
struct Parser {
    settings: Settings,
    format: Option<Format>,
    /// From `-C` and `-U`.
    stated_context: bool,
    /// From digits, as in `-u -5`.
    old_style_context: Option<usize>,
    after_digit: bool,
    show_c_function: bool,
    color: bool,
    palette: Vec<u8>,
    line_templates: [Option<Vec<u8>>; 3],
    group_templates: [Option<Vec<u8>>; 4],
}

pub fn parse(arguments: Arguments) -> Result<Request, Failure> {
    let mut parser = Parser::default();
    let mut options = Options::new(arguments.clone(), SPECS);
    loop {
        // Each step consumes some operands and then the words of one option, or `--` and the rest.
        let (start, operands) = (
            arguments.len() - options.remaining(),
            options.operands.len(),
        );
        let given = options.next().transpose().map_err(with_named_hint)?;
        let words = &arguments[start..arguments.len() - options.remaining()];
        let own = words.len() - (options.operands.len() - operands);
        for word in &words[words.len() - own..] {
            let word = if given.is_some() {
                quote::for_shell(word)
            } else {
                b"--".to_vec()
            };
            parser.settings.typed.extend([b" ", &word[..]].concat());
        }
        match given {
            None => {
                return Ok(Request::Compare(
                    Box::new(parser.finish()),
                    options.operands,
                ));
            }
            Some(given) if given.name == "--help" => return Ok(Request::Help),
            Some(given) if given.name == "-v" => return Ok(Request::Version),
            Some(given) => parser.accept(given.name, given.value)?,
        }
    }
}

impl Parser {
    fn accept(&mut self, name: &str, given: Option<Vec<u8>>) -> Result<(), Failure> {
        let settings = &mut self.settings;
        let value = given.clone().unwrap_or_default();
        let after_digit = std::mem::take(&mut self.after_digit);
        match name {
            "-a" => settings.always_text = true,
            "-b" => settings.overlook.space_change = true,
            "-B" => settings.ignore_blank_lines = true,
            "-c" | "-C" | "--context" | "-u" | "-U" | "--unified" => {
                let lines = if given.is_some() {
                    count(&value, 0, "context length")?
                } else {
                    3
                };
                settings.context = settings.context.max(lines);
                self.stated_context |= !matches!(name, "-c" | "-u");
                let unified = matches!(name, "-u" | "-U" | "--unified");
                self.choose(if unified {
                    Format::Unified
                } else {
                    Format::Context
                })?;
            }
            "-d" => settings.minimal = true,
            "-D" => {
                let templates = [
                    "%=",
                    "#ifndef @\n%<#endif /* ! @ */\n",
                    "#ifdef @\n%>#endif /* @ */\n",
                    "#ifndef @\n%<#else /* @ */\n%>#endif /* @ */\n",
                ];
                for (slot, template) in self.group_templates.iter_mut().zip(templates) {
                    set_once(slot, template.replace('@', &text(&value)).into(), name)?;
                }
                self.choose(Format::Template)?;
            }
            "-e" => self.choose(Format::Ed)?,
            "-E" => settings.overlook.tab_expansion = true,
            "-f" => self.choose(Format::ForwardEd)?,
            "-F" => settings.function_lines.push(regex(&value)?),
            "-H" => {}
            "-i" => settings.overlook.case = true,
            "-I" => settings.ignored_lines.push(regex(&value)?),
            "-l" => return Err(Failure::unsupported("--paginate")),
            "-L" if settings.labels.len() == 2 => {
                return Err(Failure::new("too many file label options"));
            }
            "-L" => settings.labels.push(value),
            "-n" => self.choose(Format::Rcs)?,
            "-N" => settings.absent_is_empty = [true; 2],
            "-p" => {
                self.show_c_function = true;
                settings.function_lines.push(regex(b"^[[:alpha:]$_]")?);
            }
            "-P" => settings.absent_is_empty[0] = true,
            "-q" => settings.brief = true,
            "-r" => settings.recursive = true,
            "-s" => settings.report_identical = true,
            "-S" => set_once(&mut settings.starting_file, value, name)?,
            "-t" => settings.expand_tabs = true,
            "-T" => settings.initial_tab = true,
            "-w" => settings.overlook.all_space = true,
            "-W" => set_size(&mut settings.width, &value, "width")?,
            "-x" => settings.exclude(&value),
            "-X" => {
                let mut list = Vec::new();
                let read = Input::open(&value).and_then(|mut input| input.read_to_end(&mut list));
                read.map_err(|error| Failure::io(&value, &error))?;
                list.split(|&byte| byte == b'\n')
                    .for_each(|line| settings.exclude(trim_end(line)));
            }
            "-y" => self.choose(Format::Columns)?,
            "-Z" => settings.overlook.trailing_space = true,
            "--color" => {
                self.color = match given.as_deref() {
                    None | Some(b"auto") => std::io::stdout().is_terminal(),
                    Some(b"always") => true,
                    Some(b"never") => false,
                    Some(other) => {
                        return Err(usage(format_args!("invalid color '{}'", text(other))));
                    }
                }
            }
            "--from-file" => set_once(&mut settings.from_file, value, name)?,
            "--to-file" => set_once(&mut settings.to_file, value, name)?,
            "--horizon-lines" => {
                settings.horizon = settings.horizon.max(count(&value, 0, "horizon length")?)
            }
            "--ignore-file-name-case" => settings.ignore_name_case = true,
            "--no-ignore-file-name-case" => settings.ignore_name_case = false,
            "--left-column" => settings.left_column = true,
            "--no-dereference" => settings.keep_links = true,
            "--normal" => self.choose(Format::Normal)?,
            "--palette" => self.palette = value,
            "--strip-trailing-cr" => settings.strip_carriage_returns = true,
            "--suppress-blank-empty" => settings.bare_empty_lines = true,
            "--suppress-common-lines" => settings.suppress_common = true,
            "--tabsize" => set_size(&mut settings.tab_size, &value, "tabsize")?,
            _ if name.ends_with("-format") => self.accept_template(name, &value)?,
            digit => {
                let before = self.old_style_context.filter(|_| after_digit).unwrap_or(0);
                let lines = before * 10 + usize::from(digit.as_bytes()[1] - b'0');
                self.old_style_context = Some(lines.min(LARGEST_COUNT as usize));
                self.after_digit = true;
            }
        }
        Ok(())
    }

    fn accept_template(&mut self, name: &str, value: &[u8]) -> Result<(), Failure> {
        self.choose(Format::Template)?;
        let slots = if name.contains("group") {
            &mut self.group_templates[..]
        } else {
            &mut self.line_templates[..]
        };
        for (slot, kind) in slots
            .iter_mut()
            .zip(["--unchanged", "--old", "--new", "--changed"])
        {
            if name.starts_with(kind) || name == "--line-format" {
                set_once(slot, value.to_vec(), name)?;
            }
        }
        Ok(())
    }

    fn choose(&mut self, format: Format) -> Result<(), Failure> {
        match self.format.replace(format) {
            Some(earlier) if earlier != format => Err(usage("conflicting output style options")),
            _ => Ok(()),
        }
    }

    fn finish(self) -> Settings {
        let mut settings = self.settings;
        settings.format = self.format.unwrap_or_default();
        if self.format.is_none() && self.show_c_function {
            (settings.format, settings.context) = (Format::Context, 3);
        }
        if let (Some(lines), Format::Context | Format::Unified) =
            (self.old_style_context, settings.format)
        {
            settings.context = if self.stated_context {
                settings.context.max(lines)
            } else {
                lines
            };
        }
        settings.horizon = settings.horizon.max(settings.context);
        for (size, default) in [(&mut settings.tab_size, 8), (&mut settings.width, 130)] {
            if *size == 0 {
                *size = default;
            }
        }
        settings.palette = self.color.then(|| palette(&text(&self.palette))).flatten();
        settings.line_templates = self
            .line_templates
            .map(|given| given.unwrap_or_else(|| b"%l\n".to_vec()));
        let [unchanged, old, new, changed] = self.group_templates;
        let old = old
            .or_else(|| changed.clone())
            .unwrap_or_else(|| b"%<".to_vec());
        let new = new
            .or_else(|| changed.clone())
            .unwrap_or_else(|| b"%>".to_vec());
        let changed = changed.unwrap_or_else(|| [&old[..], &new].concat());
        settings.group_templates = [
            unchanged.unwrap_or_else(|| b"%=".to_vec()),
            old,
            new,
            changed,
        ];
        settings
    }
}

/// The escape sequence for each `Color`, or none if `given` is malformed.
fn palette(given: &str) -> Option<[String; 5]> {
    let mut codes = ["0", "1", "32", "31", "36"];
    for entry in given.split(':').filter(|entry| !entry.is_empty()) {
        let known = entry.split_once('=').and_then(|(key, code)| {
            let index = ["rs", "hd", "ad", "de", "ln"]
                .iter()
                .position(|known| *known == key);
            if index.is_none() {
                warn(format_args!("unrecognized prefix: {key}"));
            }
            Some((index?, code))
        });
        let Some((index, code)) = known else {
            warn("unparsable value for --palette");
            return None;
        };
        codes[index] = code;
    }
    Some(codes.map(|code| format!("\x1b[{code}m")))
}

fn regex(pattern: &[u8]) -> Result<Regex, Failure> {
    let mut options = tapebox_posix_regex::Options::new(Syntax::Basic);
    options.dialect = Dialect::Grep;
    Regex::new(pattern, &options)
        .map_err(|error| Failure::new(format_args!("{}: {error}", text(pattern))))
}

fn count(value: &[u8], least: u64, what: &str) -> Result<usize, Failure> {
    let mut rest = value.strip_prefix(b"+").unwrap_or(value);
    match take_number(&mut rest).unwrap_or(0) {
        number if rest.is_empty() && number >= least => Ok(number.min(LARGEST_COUNT) as usize),
        _ => Err(usage(format_args!("invalid {what} '{}'", text(value)))),
    }
}

fn set_size(slot: &mut usize, value: &[u8], what: &str) -> Result<(), Failure> {
    let size = count(value, 1, what)?;
    match std::mem::replace(slot, size) {
        earlier if earlier == 0 || earlier == size => Ok(()),
        _ => Err(Failure::new(format_args!("conflicting {what} options"))),
    }
}

fn set_once(slot: &mut Option<Vec<u8>>, value: Vec<u8>, option: &str) -> Result<(), Failure> {
    if slot.as_ref().is_some_and(|earlier| *earlier != value) {
        return Err(usage(format_args!(
            "conflicting {option} option value '{}'",
            text(&value)
        )));
    }
    *slot = Some(value);
    Ok(())
}
