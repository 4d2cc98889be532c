//! The command line, but for the options that choose files.

use std::env;
use std::path::PathBuf;

use tapebox_fileutils::common::mode::ModeChange;
use tapebox_sys::Time;
use tapebox_toolkit::{Arguments, Failure, Options, quote, split_name, text, warn};
use tapebox_zone::format_time;

use super::options::{SPECS, WITHOUT_EFFECT, expand_old_style};
use super::select::Selection;
use super::transform::{self, Transform};
use super::values::{self, Account};
use super::{stream, usage};

/// The exit status after an option that cannot be parsed.
const BAD_OPTION: u8 = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Create,
    Append,
    Update,
    Concatenate,
    Delete,
    List,
    Extract,
    Compare,
    Help,
    Version,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Gnu,
    Ustar,
    Pax,
}

/// What extraction does about a file that is in the way.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Existing {
    #[default]
    Replace,
    /// Write into it.
    Overwrite,
    /// Keep it, as an error.
    Keep,
    Skip,
    KeepIfNewer,
    /// Replace it, but leave a directory's mode and time alone.
    KeepDirectories,
}

#[derive(Default)]
pub struct Settings {
    pub start_directory: PathBuf,
    pub archive: Vec<u8>,
    /// The command that compresses.
    pub compressor: Option<String>,
    pub format: Format,
    /// Keywords to leave out of extended headers.
    pub omitted_keywords: Vec<String>,
    pub record_blocks: u64,
    pub ignore_zeros: bool,
    pub selection: Selection,
    pub occurrence: Option<u64>,
    pub absolute_names: bool,
    pub strip: u64,
    pub transforms: Vec<Transform>,
    pub top_directory: Option<Vec<u8>>,

    pub follow_links: bool,
    pub copy_hard_links: bool,
    pub one_file_system: bool,
    pub ignore_failed_read: bool,
    pub remove_files: bool,
    pub sort: Sort,
    /// Files must be this recent. With true, a change of status counts too.
    pub newer: Option<(Time, bool)>,
    pub time: Option<Time>,
    pub clamp_time: bool,
    pub mode: Option<ModeChange>,
    pub owner: Account,
    pub group: Account,
    pub numeric_owner: bool,

    pub to_stdout: bool,
    pub existing: Existing,
    pub keep_directory_links: bool,
    pub touch: bool,
    pub apply_umask: bool,

    pub verbosity: usize,
    pub show_transformed: bool,
    pub literal_names: bool,
    pub full_time: bool,
    pub utc: bool,
    pub totals: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub enum Sort {
    #[default]
    None,
    Name,
    Inode,
}

#[derive(Default)]
struct Parser {
    settings: Settings,
    operation: Option<Operation>,
    archive: Option<Vec<u8>>,
    auto_compress: bool,
    /// Each date that was given in words: its option, the words, and what they came to.
    dates: Vec<(&'static str, String, Time)>,
}

pub fn parse(arguments: Arguments) -> Result<(Operation, Settings), Failure> {
    let defaults = env::var("TAR_OPTIONS").unwrap_or_default();
    let arguments = defaults
        .split_whitespace()
        .map(Vec::from)
        .chain(expand_old_style(arguments)?);
    let mut options = Options::new(arguments.collect(), SPECS);
    let mut parser = Parser::default();
    parser.settings.record_blocks = 20;
    loop {
        let given = options.next().transpose().map_err(|failure| {
            usage(failure.message.lines().next().unwrap_or_default()).with_status(BAD_OPTION)
        })?;
        options
            .operands
            .drain(..)
            .for_each(|name| parser.settings.selection.add_name(&name));
        let Some(given) = given else {
            return parser.finish();
        };
        match given.name {
            "--help" => return Ok((Operation::Help, parser.settings)),
            "--version" => return Ok((Operation::Version, parser.settings)),
            name if WITHOUT_EFFECT.contains(&name) => {}
            name => parser.accept(name, given.value)?,
        }
    }
}

impl Parser {
    fn accept(&mut self, name: &'static str, given: Option<Vec<u8>>) -> Result<(), Failure> {
        let settings = &mut self.settings;
        let value = given.clone().unwrap_or_default();
        let number = |what: &str| {
            text(&value)
                .parse::<u64>()
                .map_err(|_| usage(format_args!("{}: Invalid {what}", text(&value))))
        };
        match name {
            "-A" => self.choose(Operation::Concatenate)?,
            "-c" => self.choose(Operation::Create)?,
            "-d" => self.choose(Operation::Compare)?,
            "-r" => self.choose(Operation::Append)?,
            "-t" => {
                settings.verbosity += 1;
                self.choose(Operation::List)?;
            }
            "-u" => self.choose(Operation::Update)?,
            "-x" => self.choose(Operation::Extract)?,
            "--delete" => self.choose(Operation::Delete)?,
            "-a" | "--no-auto-compress" => self.auto_compress = name == "-a",
            "-b" => {
                let blocks =
                    Some(number("blocking factor")?).filter(|blocks| (1..1 << 22).contains(blocks));
                settings.record_blocks = blocks.ok_or_else(|| {
                    usage(format_args!("{}: Invalid blocking factor", text(&value)))
                })?;
            }
            "-f" if self.archive.is_some() => {
                return Err(usage("Multiple archive files require '-M' option"));
            }
            "-f" => self.archive = Some(value),
            "-h" => settings.follow_links = true,
            "-H" => {
                settings.format = match &value[..] {
                    b"gnu" | b"oldgnu" => Format::Gnu,
                    b"ustar" => Format::Ustar,
                    b"pax" | b"posix" => Format::Pax,
                    b"v7" => return Err(Failure::unsupported("writing the v7 format")),
                    _ => {
                        return Err(usage(format_args!(
                            "{}: Invalid archive format",
                            text(&value)
                        )));
                    }
                }
            }
            "-i" => settings.ignore_zeros = true,
            "-I" => self.compress_with(&text(&value))?,
            "-k" => settings.existing = Existing::Keep,
            "-m" => settings.touch = true,
            "-N" => self.settings.newer = Some((self.date("--after-date", &value)?, true)),
            "-O" => settings.to_stdout = true,
            "-p" | "--no-same-permissions" => settings.apply_umask = name != "-p",
            "-P" => settings.absolute_names = true,
            "-v" => settings.verbosity += 1,
            "--clamp-mtime" => settings.clamp_time = true,
            "--full-time" => settings.full_time = true,
            "--group" => settings.group = Account::parse(&text(&value), values::GROUPS)?,
            "--hard-dereference" => settings.copy_hard_links = true,
            "--ignore-failed-read" => settings.ignore_failed_read = true,
            "--keep-directory-symlink" => settings.keep_directory_links = true,
            "--keep-newer-files" => settings.existing = Existing::KeepIfNewer,
            "--mode" => {
                settings.mode = Some(
                    ModeChange::parse(&text(&value))
                        .ok_or_else(|| super::fatal("Invalid mode given on option"))?,
                )
            }
            "--mtime" => self.settings.time = Some(self.date(name, &value)?),
            "--newer-mtime" => self.settings.newer = Some((self.date(name, &value)?, false)),
            "--no-overwrite-dir" => settings.existing = Existing::KeepDirectories,
            "--numeric-owner" => settings.numeric_owner = true,
            "--occurrence" => {
                settings.occurrence = Some(if given.is_some() {
                    number("number")?
                } else {
                    1
                })
            }
            "--one-file-system" => settings.one_file_system = true,
            "--one-top-level" => settings.top_directory = Some(value),
            "--overwrite" => settings.existing = Existing::Overwrite,
            "--owner" => settings.owner = Account::parse(&text(&value), values::USERS)?,
            "--pax-option" => {
                settings.format = Format::Pax;
                for option in text(&value)
                    .split(',')
                    .filter(|option| *option != "exthdr.name=%d/PaxHeaders/%f")
                {
                    let keyword = option
                        .strip_prefix("delete=")
                        .filter(|keyword| ["atime", "ctime", "mtime"].contains(keyword));
                    let keyword = keyword.ok_or_else(|| {
                        Failure::unsupported(format_args!("--pax-option={option}"))
                    })?;
                    settings.omitted_keywords.push(keyword.into());
                }
            }
            "--posix" => settings.format = Format::Pax,
            "--quoting-style" if value == b"literal" || value == b"escape" => {
                settings.literal_names = value == b"literal"
            }
            "--remove-files" => settings.remove_files = true,
            "--show-transformed-names" => settings.show_transformed = true,
            "--skip-old-files" => settings.existing = Existing::Skip,
            "--sort" => {
                settings.sort = match &value[..] {
                    b"none" => Sort::None,
                    b"name" => Sort::Name,
                    b"inode" => Sort::Inode,
                    _ => {
                        let valid = "Valid arguments are:\n  - ‘none’\n  - ‘name’\n  - ‘inode’";
                        return Err(Failure::new(format_args!(
                            "invalid argument {} for ‘--sort’\n{valid}",
                            quote(&value)
                        )));
                    }
                }
            }
            "--strip-components" => settings.strip = number("number of elements")?,
            "--totals" => settings.totals = true,
            "--transform" => settings.transforms.extend(transform::parse(&value)?),
            "--utc" => settings.utc = true,
            "--warning" => settings.warnings.push(text(&value).into_owned()),
            _ => match stream::COMPRESSORS
                .iter()
                .find(|compressor| compressor.option == name)
            {
                Some(compressor) => self.compress_with(compressor.program)?,
                None => settings.selection.accept(name, &value)?,
            },
        }
        Ok(())
    }

    fn choose(&mut self, operation: Operation) -> Result<(), Failure> {
        match self.operation.replace(operation) {
            Some(earlier) if earlier != operation => Err(usage(
                "You may not specify more than one '-Acdtrux', '--delete' or  '--test-label' option",
            )),
            _ => Ok(()),
        }
    }

    fn compress_with(&mut self, program: &str) -> Result<(), Failure> {
        match self.settings.compressor.replace(program.into()) {
            Some(earlier) if earlier != program => Err(usage("Conflicting compression options")),
            _ => Ok(()),
        }
    }

    fn date(&mut self, option: &'static str, value: &[u8]) -> Result<Time, Failure> {
        if value.starts_with(b"/") || value.starts_with(b".") {
            return values::time_of_file(value);
        }
        let time = values::date(&text(value))?;
        self.dates.push((option, text(value).into_owned(), time));
        Ok(time)
    }

    fn finish(self) -> Result<(Operation, Settings), Failure> {
        let mut settings = self.settings;
        let operation = self.operation.ok_or_else(|| {
            usage("You must specify one of the '-Acdtrux', '--delete' or '--test-label' options")
        })?;
        let from_environment = || env::var_os("TAPE").map(|name| name.into_encoded_bytes());
        settings.archive = self
            .archive
            .or_else(from_environment)
            .unwrap_or_else(|| b"-".to_vec());
        settings.start_directory = env::current_dir()?;
        if settings.utc {
            settings.verbosity = 2;
        }
        let edits = matches!(
            operation,
            Operation::Append | Operation::Update | Operation::Concatenate | Operation::Delete
        );
        if operation == Operation::Create && !settings.selection.is_explicit {
            return Err(usage("Cowardly refusing to create an empty archive"));
        } else if edits && settings.compressor.is_some() {
            return Err(usage("Cannot update compressed archives"));
        } else if operation == Operation::Delete && settings.archive == b"-" {
            return Err(Failure::unsupported("--delete on standard input"));
        } else if edits && settings.archive == b"-" {
            return Err(usage("Options '-Aru' are incompatible with '-f -'"));
        } else if settings.clamp_time && settings.time.is_none() {
            return Err(usage("--clamp-mtime needs a date specified using --mtime"));
        } else if settings.occurrence.is_some() && !settings.selection.is_explicit {
            return Err(usage("--occurrence is meaningless without a file list"));
        }
        if self.auto_compress && operation == Operation::Create {
            let by_suffix = stream::compressor_by_suffix(&settings.archive);
            settings.compressor = by_suffix
                .map(|compressor| compressor.program.into())
                .or(settings.compressor);
        }
        if let Some(directory) = settings
            .top_directory
            .as_mut()
            .filter(|directory| directory.is_empty())
        {
            let stem = stream::without_suffix(split_name(&settings.archive).1);
            let unknown = || {
                usage(
                    "Cannot deduce top-level directory name; please set it explicitly with --one-top-level=DIR",
                )
            };
            *directory = stem.ok_or_else(unknown)?.to_vec();
        }
        for (option, words, time) in self.dates.iter().filter(|_| settings.verbosity > 0) {
            let understood = format_time(*time, &tapebox_zone::local(), "%Y-%m-%d %H:%M:%S%.f");
            if understood != *words {
                warn(format_args!(
                    "Option {option}: Treating date '{words}' as {understood}"
                ));
            }
        }
        Ok((operation, settings))
    }
}
