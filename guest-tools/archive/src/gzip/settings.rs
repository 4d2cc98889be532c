//! The command line.

use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, split_name, text, tool_name};

const SPECS: &[Spec] = &[
    ("-1 --fast", Nothing),
    ("-2", Nothing),
    ("-3", Nothing),
    ("-4", Nothing),
    ("-5", Nothing),
    ("-6", Nothing),
    ("-7", Nothing),
    ("-8", Nothing),
    ("-9 --best", Nothing),
    ("-c --stdout --to-stdout", Nothing),
    ("-d --decompress --uncompress", Nothing),
    ("-f --force", Nothing),
    ("-h -H --help", Nothing),
    ("-k --keep", Nothing),
    ("-l --list", Nothing),
    ("-m", Nothing),
    ("-M", Nothing),
    ("-n --no-name", Nothing),
    ("-N --name", Nothing),
    ("-q --quiet --silent", Nothing),
    ("-r --recursive", Nothing),
    ("-S --suffix", Value),
    ("-t --test", Nothing),
    ("-v --verbose", Nothing),
    ("-V -L --version --license", Nothing),
    ("--rsyncable", Nothing),
    ("--synchronous", Nothing),
];

const LONGEST_SUFFIX: usize = 30;

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Action {
    #[default]
    Compress,
    Decompress,
    Test,
    List,
}

#[derive(Default)]
pub struct Settings {
    pub action: Action,
    pub to_stdout: bool,
    pub force: bool,
    pub keep: bool,
    pub recursive: bool,
    pub quiet: bool,
    pub verbose: bool,
    /// Whether the name in the header is stored or restored.
    pub with_name: bool,
    pub with_time: bool,
    pub level: u32,
    pub suffix: Vec<u8>,
}

pub enum Request {
    Help,
    Version,
    Work(Settings, Arguments),
}

pub fn parse(arguments: Arguments) -> Result<Request, Failure> {
    let mut settings = Settings {
        level: 6,
        suffix: b".gz".to_vec(),
        ..Settings::default()
    };
    if tool_name() != "gzip" {
        settings.action = Action::Decompress;
        settings.to_stdout = tool_name() == "zcat";
    }
    let (mut with_name, mut with_time) = (None, None);
    let defaults = std::env::var("GZIP").unwrap_or_default();
    if !defaults.trim().is_empty() {
        super::say("warning: GZIP environment variable is deprecated; use an alias or script");
    }
    let defaults = defaults
        .split_whitespace()
        .filter(|word| word.starts_with('-'))
        .map(Vec::from);
    let mut options = Options::new(defaults.chain(arguments).collect(), SPECS);
    for given in options.by_ref() {
        let given = given.map_err(|failure| {
            let complaint = failure.message.lines().next().unwrap_or_default();
            Failure::new(format_args!(
                "{complaint}\nTry `gzip --help' for more information."
            ))
        })?;
        let mut at_least = |action| {
            if settings.action < action {
                settings.action = action;
            }
        };
        match given.name {
            "-c" => settings.to_stdout = true,
            "-d" => at_least(Action::Decompress),
            "-f" => settings.force = true,
            "-h" => return Ok(Request::Help),
            "-k" => settings.keep = true,
            "-l" => at_least(Action::List),
            "-m" | "-M" => with_time = Some(given.name == "-M"),
            "-n" | "-N" => [with_name, with_time] = [Some(given.name == "-N"); 2],
            "-q" | "-v" => {
                (settings.quiet, settings.verbose) = (given.name == "-q", given.name == "-v")
            }
            "-r" => settings.recursive = true,
            "-S" => settings.suffix = given.value.unwrap_or_default(),
            "-t" => at_least(Action::Test),
            "-V" => return Ok(Request::Version),
            "--rsyncable" => return Err(Failure::unsupported("--rsyncable")),
            // A run's files are committed together.
            "--synchronous" => {}
            level => settings.level = (level.as_bytes()[1] - b'0').into(),
        }
    }
    if !(1..=LONGEST_SUFFIX).contains(&settings.suffix.len()) {
        return Err(Failure::new(format_args!(
            "invalid suffix '{}'",
            text(&settings.suffix)
        )));
    }
    settings.to_stdout |= settings.action >= Action::Test;
    [settings.with_name, settings.with_time] =
        [with_name, with_time].map(|given| given.unwrap_or(settings.action == Action::Compress));
    Ok(Request::Work(settings, options.operands))
}

impl Settings {
    /// How long the name's suffix is, if it is one that compressed files have.
    pub fn suffix_length(&self, name: &[u8]) -> Option<usize> {
        let name = split_name(name).1.to_ascii_lowercase();
        let known: [&[u8]; 8] = [
            &self.suffix.to_ascii_lowercase(),
            b".gz",
            b".z",
            b".taz",
            b".tgz",
            b"-gz",
            b"-z",
            b"_z",
        ];
        known
            .iter()
            .find(|suffix| name.len() > suffix.len() && name.ends_with(suffix))
            .map(|suffix| suffix.len())
    }

    pub fn decompressed_name(&self, name: &[u8]) -> Option<Vec<u8>> {
        let (stem, suffix) = name.split_at(name.len() - self.suffix_length(name)?);
        let is_tar = suffix.eq_ignore_ascii_case(b".tgz") || suffix.eq_ignore_ascii_case(b".taz");
        Some([stem, if is_tar { b".tar" } else { b"" }].concat())
    }
}
