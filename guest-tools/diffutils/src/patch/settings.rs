//! The command line.

use std::env;

use tapebox_toolkit::Takes::{Nothing, OptionalValue, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, take_number, text};

use super::fatal;
use super::header::Format;
use crate::{quote, usage, with_named_hint};

const SPECS: &[Spec] = &[
    ("-b --backup", Nothing),
    ("-B --prefix", Value),
    ("-c --context", Nothing),
    ("-d --directory", Value),
    ("-D --ifdef", Value),
    ("-e --ed", Nothing),
    ("-E --remove-empty-files", Nothing),
    ("-f --force", Nothing),
    ("-F --fuzz", Value),
    ("-g --get", Value),
    ("-i --input", Value),
    ("-l --ignore-whitespace", Nothing),
    ("--merge", OptionalValue),
    ("-n --normal", Nothing),
    ("-N --forward", Nothing),
    ("-o --output", Value),
    ("-p --strip", Value),
    ("-r --reject-file", Value),
    ("-R --reverse", Nothing),
    ("-s --quiet --silent", Nothing),
    ("-t --batch", Nothing),
    ("-T --set-time", Nothing),
    ("-u --unified", Nothing),
    ("-v --version", Nothing),
    ("-V --version-control", Value),
    ("-Y --basename-prefix", Value),
    ("-z --suffix", Value),
    ("-Z --set-utc", Nothing),
    ("--backup-if-mismatch", Nothing),
    ("--binary", Nothing),
    ("--dry-run", Nothing),
    ("--follow-symlinks", Nothing),
    ("--help", Nothing),
    ("--no-backup-if-mismatch", Nothing),
    ("--posix", Nothing),
    ("--quoting-style", Value),
    ("--read-only", Value),
    ("--reject-format", Value),
    ("--verbose", Nothing),
];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Verbosity {
    Silent,
    #[default]
    Normal,
    Verbose,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum BackupStyle {
    Simple,
    Numbered,
    /// Numbered if the file has numbered backups already.
    #[default]
    Existing,
}

#[derive(Default)]
pub struct Settings {
    pub target: Option<Vec<u8>>,
    pub patch: Option<Vec<u8>>,
    pub output: Option<Vec<u8>>,
    pub rejects: Option<Vec<u8>>,
    pub format: Option<Format>,
    pub reject_format: Option<Format>,
    /// None keeps only a name's last component.
    pub strip: Option<u64>,
    pub fuzz: u64,
    pub reverse: bool,
    pub forward_only: bool,
    pub force: bool,
    pub batch: bool,
    pub loose_blanks: bool,
    pub binary: bool,
    pub dry_run: bool,
    pub posix: bool,
    pub remove_empty: bool,
    pub follow_links: bool,
    pub verbosity: Verbosity,
    pub ifdef: Option<Vec<u8>>,
    /// The zone of the times to give patched files.
    pub set_time: Option<jiff::tz::TimeZone>,
    pub backup: bool,
    pub backup_if_mismatch: bool,
    pub backup_style: BackupStyle,
    pub backup_prefix: Vec<u8>,
    pub backup_base_prefix: Vec<u8>,
    pub backup_suffix: Vec<u8>,
    quoting: Option<Quoting>,
}

type Quoting = fn(&[u8]) -> Vec<u8>;

impl Settings {
    /// A file's name for a message.
    pub fn shown(&self, name: &[u8]) -> String {
        text(&self.quoting.unwrap_or(quote::for_shell)(name)).into_owned()
    }

    pub fn is_silent(&self) -> bool {
        self.verbosity == Verbosity::Silent
    }

    pub fn is_verbose(&self) -> bool {
        self.verbosity == Verbosity::Verbose
    }
}

pub enum Request {
    Help,
    Version,
    Apply(Box<Settings>),
}

fn variable(name: &str) -> Option<Vec<u8>> {
    env::var_os(name).map(|value| value.into_encoded_bytes())
}

pub fn parse(arguments: Arguments) -> Result<Request, Failure> {
    let mut settings = Settings {
        fuzz: 2,
        posix: variable("POSIXLY_CORRECT").is_some(),
        ..Settings::default()
    };
    settings.quoting = variable("QUOTING_STYLE").and_then(|style| quoting(&style));
    let mut style = variable("PATCH_VERSION_CONTROL").or_else(|| variable("VERSION_CONTROL"));
    let (mut suffix, mut backup_if_mismatch) = (None, None);
    let mut options = Options::new(arguments, SPECS);
    for given in options.by_ref() {
        let given = given.map_err(with_named_hint)?;
        let value = given.value.unwrap_or_default();
        let invalid = || {
            usage(format_args!(
                "invalid argument '{}' for '{}'",
                text(&value),
                given.name
            ))
        };
        match given.name {
            "-B" | "-Y" | "-z" if value.is_empty() => {
                return Err(fatal("backup prefix or suffix is empty"));
            }
            "-b" => settings.backup = true,
            "-B" => settings.backup_prefix = value,
            "-c" => settings.format = Some(Format::Context),
            "-d" => env::set_current_dir(tapebox_toolkit::path(&value)).map_err(|error| {
                super::fatal_io(
                    format_args!("Can't change to directory {}", settings.shown(&value)),
                    &error,
                )
            })?,
            "-D" => settings.ifdef = Some(value),
            "-e" => settings.format = Some(Format::Ed),
            "-E" => settings.remove_empty = true,
            "-f" => settings.force = true,
            "-F" => settings.fuzz = number(&value, "fuzz factor")?,
            "-g" if value == b"0" => {}
            "-g" => return Err(Failure::unsupported("getting files from RCS or SCCS")),
            "-i" => settings.patch = Some(value),
            "-l" => settings.loose_blanks = true,
            "--merge" => return Err(Failure::unsupported("--merge")),
            "-n" => settings.format = Some(Format::Normal),
            "-N" => settings.forward_only = true,
            "-o" => settings.output = Some(value),
            "-p" => settings.strip = Some(number(&value, "strip count")?),
            "-r" => settings.rejects = Some(value),
            "-R" => settings.reverse = true,
            "-s" => settings.verbosity = Verbosity::Silent,
            "-t" => settings.batch = true,
            "-T" => settings.set_time = Some(tapebox_zone::local()),
            "-u" => settings.format = Some(Format::Unified),
            "-v" => return Ok(Request::Version),
            "-V" => style = Some(value),
            "-Y" => settings.backup_base_prefix = value,
            "-z" => suffix = Some(value),
            "-Z" => settings.set_time = Some(jiff::tz::TimeZone::UTC),
            "--backup-if-mismatch" => backup_if_mismatch = Some(true),
            "--no-backup-if-mismatch" => backup_if_mismatch = Some(false),
            "--binary" => settings.binary = true,
            "--dry-run" => settings.dry_run = true,
            "--follow-symlinks" => settings.follow_links = true,
            "--posix" => settings.posix = true,
            "--quoting-style" => settings.quoting = Some(quoting(&value).ok_or_else(invalid)?),
            // No file is read-only to root.
            "--read-only" if matches!(&value[..], b"ignore" | b"warn" | b"fail") => {}
            "--reject-format" if value == b"context" => {
                settings.reject_format = Some(Format::Context)
            }
            "--reject-format" if value == b"unified" => {
                settings.reject_format = Some(Format::Unified)
            }
            "--read-only" | "--reject-format" => return Err(invalid()),
            "--verbose" => settings.verbosity = Verbosity::Verbose,
            _ => return Ok(Request::Help),
        }
    }
    let mut operands = options.operands.into_iter();
    settings.target = operands.next();
    settings.patch = operands.next().or(settings.patch);
    if let Some(extra) = operands.next() {
        return Err(usage(format_args!(
            "{}: extra operand",
            settings.shown(&extra)
        )));
    }
    settings.backup_if_mismatch = backup_if_mismatch.unwrap_or(!settings.posix);
    if suffix.is_some()
        || !settings.backup_prefix.is_empty()
        || !settings.backup_base_prefix.is_empty()
    {
        settings.backup_style = BackupStyle::Simple;
        settings.backup_suffix = suffix.unwrap_or_default();
    } else {
        settings.backup_style = backup_style(&style.unwrap_or_default())?;
        let suffix = variable("SIMPLE_BACKUP_SUFFIX").filter(|suffix| !suffix.is_empty());
        settings.backup_suffix = suffix.unwrap_or_else(|| b".orig".to_vec());
    }
    Ok(Request::Apply(Box::new(settings)))
}

fn quoting(style: &[u8]) -> Option<Quoting> {
    Some(match style {
        b"literal" => <[u8]>::to_vec,
        b"shell" => quote::for_shell,
        b"shell-always" => quote::in_shell_quotes,
        b"c" => |name| [b"\"", &quote::escaped(name)[..], b"\""].concat(),
        b"escape" => quote::escaped,
        _ => return None,
    })
}

fn backup_style(name: &[u8]) -> Result<BackupStyle, Failure> {
    match name {
        b"" | b"existing" | b"nil" => Ok(BackupStyle::Existing),
        b"simple" | b"never" => Ok(BackupStyle::Simple),
        // GNU patch numbers its backups under `none` too.
        b"numbered" | b"t" | b"none" | b"off" => Ok(BackupStyle::Numbered),
        _ => Err(Failure::new(format_args!(
            "invalid argument '{}' for '--version-control or -V option'",
            text(name)
        ))),
    }
}

fn number(value: &[u8], what: &str) -> Result<u64, Failure> {
    let mut rest = value
        .strip_prefix(b"+")
        .or(value.strip_prefix(b"-"))
        .unwrap_or(value);
    let complaint = match take_number(&mut rest).filter(|_| rest.is_empty()) {
        None => "is not a number",
        Some(1..) if value.starts_with(b"-") => "is negative",
        Some(number) => return Ok(number),
    };
    Err(fatal(format_args!(
        "{what} {} {complaint}",
        text(&quote::for_shell(value))
    )))
}
