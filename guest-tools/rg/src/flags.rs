//! The command line, kept as it was given: of options that contradict each other, the last wins.

use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Given, Options, Spec, describe, text, warn};

const OPTIONS: &[Spec] = &[
    ("-e --regexp", Value),
    ("-f --file", Value),
    ("-A --after-context", Value),
    ("-B --before-context", Value),
    ("-C --context", Value),
    ("-m --max-count", Value),
    ("-M --max-columns", Value),
    ("-g --glob", Value),
    ("--iglob", Value),
    ("-t --type", Value),
    ("-T --type-not", Value),
    ("--type-add", Value),
    ("--type-clear", Value),
    ("-r --replace", Value),
    ("-E --encoding", Value),
    ("-d --max-depth --maxdepth", Value),
    ("--max-filesize", Value),
    ("--ignore-file", Value),
    ("--sort", Value),
    ("--sortr", Value),
    ("--color", Value),
    ("--colors", Value),
    ("--engine", Value),
    ("--context-separator", Value),
    ("--field-context-separator", Value),
    ("--field-match-separator", Value),
    ("--path-separator", Value),
    ("--regex-size-limit", Value),
    ("--dfa-size-limit", Value),
    ("-F --fixed-strings", Nothing),
    ("--no-fixed-strings", Nothing),
    ("-P --pcre2", Nothing),
    ("--no-pcre2", Nothing),
    ("--auto-hybrid-regex", Nothing),
    ("-i --ignore-case", Nothing),
    ("-s --case-sensitive", Nothing),
    ("-S --smart-case", Nothing),
    ("-w --word-regexp", Nothing),
    ("-x --line-regexp", Nothing),
    ("-v --invert-match", Nothing),
    ("-U --multiline", Nothing),
    ("--no-multiline", Nothing),
    ("--multiline-dotall", Nothing),
    ("--unicode --pcre2-unicode", Nothing),
    ("--no-unicode --no-pcre2-unicode", Nothing),
    ("--crlf", Nothing),
    ("--null-data", Nothing),
    ("-a --text", Nothing),
    ("--no-text", Nothing),
    ("--binary", Nothing),
    ("--no-binary", Nothing),
    ("-u --unrestricted", Nothing),
    ("--hidden -.", Nothing),
    ("--no-hidden", Nothing),
    ("--ignore", Nothing),
    ("--no-ignore", Nothing),
    ("--no-ignore-dot", Nothing),
    ("--no-ignore-exclude", Nothing),
    ("--no-ignore-files", Nothing),
    ("--no-ignore-global", Nothing),
    ("--no-ignore-parent", Nothing),
    ("--no-ignore-vcs", Nothing),
    ("--no-ignore-messages", Nothing),
    ("--no-require-git", Nothing),
    ("--ignore-file-case-insensitive", Nothing),
    ("--glob-case-insensitive", Nothing),
    ("-L --follow", Nothing),
    ("--no-follow", Nothing),
    ("--one-file-system", Nothing),
    ("--sort-files", Nothing),
    ("--files", Nothing),
    ("--type-list", Nothing),
    ("-n --line-number", Nothing),
    ("-N --no-line-number", Nothing),
    ("--column", Nothing),
    ("--no-column", Nothing),
    ("-b --byte-offset", Nothing),
    ("-H --with-filename", Nothing),
    ("-I --no-filename", Nothing),
    ("--heading", Nothing),
    ("--no-heading", Nothing),
    ("-p --pretty", Nothing),
    ("-0 --null", Nothing),
    ("-o --only-matching", Nothing),
    ("--passthru --passthrough", Nothing),
    ("--no-context-separator", Nothing),
    ("--max-columns-preview", Nothing),
    ("--trim", Nothing),
    ("--vimgrep", Nothing),
    ("-c --count", Nothing),
    ("--count-matches", Nothing),
    ("--include-zero", Nothing),
    ("-l --files-with-matches", Nothing),
    ("--files-without-match", Nothing),
    ("-q --quiet", Nothing),
    ("--json", Nothing),
    ("--stats", Nothing),
    ("--no-messages", Nothing),
    ("-h --help", Nothing),
    ("-V --version", Nothing),
    ("--no-config", Nothing),
    // These tune what does not exist here, and change no answer.
    ("-j --threads", Value),
    ("--mmap --no-mmap --line-buffered --block-buffered", Nothing),
    // These are refused.
    ("--pre --pre-glob", Value),
    ("-z --search-zip", Nothing),
    ("--debug --trace", Nothing),
];

/// The reports that have no form in JSON.
const WITHOUT_JSON: &[&str] = &[
    "-c",
    "--count-matches",
    "-l",
    "--files-without-match",
    "--files",
];

pub struct Flags {
    given: Vec<Given>,
    pub operands: Arguments,
}

impl Flags {
    /// Reads the command line, after the arguments in the configuration file.
    pub fn parse(arguments: Arguments) -> Result<Self, Failure> {
        let flags = Self::parse_words(&arguments)?;
        if flags.has("--no-config") {
            return Ok(flags);
        }
        let configured = configured_arguments();
        if configured.is_empty() {
            return Ok(flags);
        }
        Self::parse_words(&[configured, arguments].concat())
    }

    fn parse_words(arguments: &[Vec<u8>]) -> Result<Self, Failure> {
        let mut options = Options::new(arguments.to_vec(), OPTIONS);
        let mut given: Vec<Given> = options.by_ref().collect::<Result<_, _>>()?;
        // Unlike GNU's tools, ripgrep reads `-t=py` as `-t py`.
        for Given { name, value } in &mut given {
            if let Some(value) = value
                && value.starts_with(b"=")
                && arguments.contains(&[name.as_bytes(), value].concat())
            {
                value.remove(0);
            }
        }
        let flags = Self {
            given,
            operands: options.operands,
        };
        if flags.has("--json")
            && let Some(name) = flags.last_of(WITHOUT_JSON)
        {
            return Err(Failure::usage(format_args!(
                "{name} cannot be used with --json"
            )));
        }
        match flags.last_of(&["--pre", "-z", "--debug"]) {
            Some(name) => Err(Failure::unsupported(name)),
            None => Ok(flags),
        }
    }

    /// Each use of one of `names`, in order, with its value.
    pub fn each<'a>(&'a self, names: &[&str]) -> impl Iterator<Item = (&'static str, &'a [u8])> {
        let wanted = self
            .given
            .iter()
            .filter(|given| names.contains(&given.name));
        wanted.map(|given| (given.name, given.value.as_deref().unwrap_or_default()))
    }

    pub fn last_of(&self, names: &[&str]) -> Option<&'static str> {
        self.each(names).last().map(|(name, _)| name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    /// None if neither was given.
    pub fn either(&self, on: &str, off: &str) -> Option<bool> {
        self.last_of(&[on, off]).map(|name| name == on)
    }

    pub fn is_on(&self, on: &str, off: &str) -> bool {
        self.either(on, off) == Some(true)
    }

    pub fn value(&self, name: &str) -> Option<&[u8]> {
        self.each(&[name]).last().map(|(_, value)| value)
    }

    pub fn number(&self, name: &str) -> Result<Option<usize>, Failure> {
        let parse = |value| text(value).parse().map_err(|_| invalid(name, value));
        self.value(name).map(parse).transpose()
    }

    /// A number of bytes, which may end in K, M or G.
    pub fn size(&self, name: &str) -> Result<Option<u64>, Failure> {
        let Some(value) = self.value(name) else {
            return Ok(None);
        };
        let (digits, unit) = match value {
            [digits @ .., b'K'] => (digits, 1 << 10),
            [digits @ .., b'M'] => (digits, 1 << 20),
            [digits @ .., b'G'] => (digits, 1 << 30),
            digits => (digits, 1),
        };
        let size = text(digits)
            .parse()
            .ok()
            .and_then(|count: u64| count.checked_mul(unit));
        size.map(Some).ok_or_else(|| invalid(name, value))
    }

    /// How many times `-u` was given.
    pub fn unrestricted(&self) -> usize {
        self.each(&["-u"]).count()
    }
}

/// The lines of the file that `RIPGREP_CONFIG_PATH` names, without blanks and comments.
fn configured_arguments() -> Arguments {
    let Some(file) = std::env::var_os("RIPGREP_CONFIG_PATH").filter(|file| !file.is_empty()) else {
        return Vec::new();
    };
    let content = std::fs::read(&file).unwrap_or_else(|error| {
        warn(format_args!(
            "failed to read the file specified in RIPGREP_CONFIG_PATH: {}: {}",
            file.display(),
            describe(&error)
        ));
        Vec::new()
    });
    (content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii))
        .filter(|line| !line.is_empty() && !line.starts_with(b"#"))
        .map(Vec::from)
        .collect()
}

pub fn invalid(name: &str, value: &[u8]) -> Failure {
    Failure::usage(format_args!("invalid value '{}' for {name}", text(value)))
}

/// Resolves `\t`, `\n`, `\0` and `\xHH` in a separator.
pub fn unescape(mut rest: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let [first, after @ ..] = rest {
        let escape = match (first, after) {
            (b'\\', [b'0', ..]) => Some((0, 1)),
            (b'\\', [b'\\', ..]) => Some((b'\\', 1)),
            (b'\\', [b'n' | b'r' | b't' | b'x', ..]) => tapebox_posix_regex::sed_escape(after),
            _ => None,
        };
        let (byte, used) = escape.unwrap_or((*first, 0));
        bytes.push(byte);
        rest = &after[used..];
    }
    bytes
}
