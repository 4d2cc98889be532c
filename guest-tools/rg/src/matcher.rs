//! The two regex engines behind one type, so that the searcher and printers are compiled once.

use grep_matcher::{ByteSet, Captures, LineMatchKind, LineTerminator, Match, Matcher, NoError};
use grep_regex::{RegexCaptures, RegexMatcher, RegexMatcherBuilder};
use tapebox_posix_regex::{Extent, Options, Regex, Syntax};
use tapebox_toolkit::Failure;

use crate::flags::{Flags, invalid};

pub enum Engine {
    Default(RegexMatcher),
    Perl(Box<Regex>),
}

pub enum Groups {
    Default(RegexCaptures),
    Perl(tapebox_posix_regex::Captures, usize),
}

impl Engine {
    pub fn new(flags: &Flags, patterns: &[String]) -> Result<Self, Failure> {
        match flags
            .each(&["-P", "--no-pcre2", "--auto-hybrid-regex", "--engine"])
            .last()
        {
            Some(("-P", _) | (_, b"pcre2")) => Self::perl(flags, patterns),
            Some(("--auto-hybrid-regex", _) | (_, b"auto")) => {
                Self::standard(flags, patterns).or_else(|_| Self::perl(flags, patterns))
            }
            None | Some(("--no-pcre2", _) | (_, b"default")) => Self::standard(flags, patterns),
            Some((name, value)) => Err(invalid(name, value)),
        }
    }

    fn standard(flags: &Flags, patterns: &[String]) -> Result<Self, Failure> {
        let case = flags.last_of(&["-i", "-s", "-S"]);
        let extent = flags.last_of(&["-w", "-x"]);
        let mut builder = RegexMatcherBuilder::new();
        builder
            .case_insensitive(case == Some("-i"))
            .case_smart(case == Some("-S"))
            .word(extent == Some("-w"))
            .whole_line(extent == Some("-x"))
            .fixed_strings(flags.is_on("-F", "--no-fixed-strings"))
            .unicode(!flags.is_on("--no-unicode", "--unicode"))
            .multi_line(true)
            .crlf(flags.has("--crlf"));
        if flags.is_on("-U", "--no-multiline") {
            builder
                .line_terminator(None)
                .dot_matches_new_line(flags.has("--multiline-dotall"));
        } else if !flags.has("--crlf") {
            builder.line_terminator(Some(if flags.has("--null-data") { 0 } else { b'\n' }));
        }
        if let Some(bytes) = flags.size("--regex-size-limit")? {
            builder.size_limit(bytes.try_into().unwrap_or(usize::MAX));
        }
        if let Some(bytes) = flags.size("--dfa-size-limit")? {
            builder.dfa_size_limit(bytes.try_into().unwrap_or(usize::MAX));
        }
        builder
            .build_many(patterns)
            .map(Self::Default)
            .map_err(|error| {
                let message = error.to_string();
                let advice =
                    if message.contains("look-around") || message.contains("backreferences") {
                        "\n\nThe --pcre2 flag (-P) reads look-around and backreferences."
                    } else if message.contains("\\n\" is not allowed") {
                        "\n\nThe --multiline flag (-U) lets a match span lines."
                    } else {
                        ""
                    };
                Failure::new(message + advice)
            })
    }

    fn perl(flags: &Flags, patterns: &[String]) -> Result<Self, Failure> {
        if flags.has("--crlf") {
            return Err(Failure::unsupported("--crlf with --pcre2"));
        }
        let quote = |pattern: &String| match flags.is_on("-F", "--no-fixed-strings") {
            true => format!("\\Q{}\\E", pattern.replace("\\E", "\\E\\\\E\\Q")),
            false => pattern.clone(),
        };
        let mut pattern = patterns.iter().map(quote).collect::<Vec<_>>().join("|");
        let ignore_case = match flags.last_of(&["-i", "-s", "-S"]) {
            Some("-S") => !has_capital(&pattern),
            case => case == Some("-i"),
        };
        let mut extent = Extent::Anywhere;
        match flags.last_of(&["-w", "-x"]) {
            Some("-w") => extent = Extent::Word,
            Some(_) => pattern = format!("^(?:{pattern})$"),
            None => {}
        }
        if flags.is_on("-U", "--no-multiline") && flags.has("--multiline-dotall") {
            pattern.insert_str(0, "(?s)");
        }
        let utf8 = !flags.is_on("--no-unicode", "--unicode");
        let options = Options {
            ignore_case,
            extent,
            utf8,
            multi_line: true,
            ..Options::new(Syntax::Extended)
        };
        let regex = Regex::perl(pattern.as_bytes(), &options, true);
        regex
            .map(Box::new)
            .map(Self::Perl)
            .map_err(|error| Failure::new(format_args!("error compiling pattern: {error}")))
    }
}

fn has_capital(pattern: &str) -> bool {
    let mut escaped = false;
    pattern.chars().any(|c| {
        let is_literal = !escaped;
        escaped = is_literal && c == '\\';
        is_literal && c.is_uppercase()
    })
}

fn as_match(range: std::ops::Range<usize>) -> Match {
    Match::new(range.start, range.end)
}

impl Captures for Groups {
    fn len(&self) -> usize {
        match self {
            Self::Default(captures) => captures.len(),
            Self::Perl(_, count) => *count,
        }
    }

    fn get(&self, group: usize) -> Option<Match> {
        match self {
            Self::Default(captures) => captures.get(group),
            Self::Perl(captures, _) => captures.get(group).map(as_match),
        }
    }
}

impl Matcher for Engine {
    type Captures = Groups;
    type Error = NoError;

    fn find_at(&self, text: &[u8], at: usize) -> Result<Option<Match>, NoError> {
        match self {
            Self::Default(matcher) => matcher.find_at(text, at),
            Self::Perl(regex) => Ok(regex.find_at(text, at).map(as_match)),
        }
    }

    fn shortest_match_at(&self, text: &[u8], at: usize) -> Result<Option<usize>, NoError> {
        match self {
            Self::Default(matcher) => matcher.shortest_match_at(text, at),
            Self::Perl(regex) => Ok(regex.find_at(text, at).map(|found| found.end)),
        }
    }

    fn find_candidate_line(&self, text: &[u8]) -> Result<Option<LineMatchKind>, NoError> {
        match self {
            Self::Default(matcher) => matcher.find_candidate_line(text),
            Self::Perl(_) => Ok(self.shortest_match(text)?.map(LineMatchKind::Confirmed)),
        }
    }

    fn new_captures(&self) -> Result<Groups, NoError> {
        match self {
            Self::Default(matcher) => matcher.new_captures().map(Groups::Default),
            Self::Perl(_) => Ok(Groups::Perl(Default::default(), self.capture_count())),
        }
    }

    fn captures_at(&self, text: &[u8], at: usize, groups: &mut Groups) -> Result<bool, NoError> {
        match (self, groups) {
            (Self::Default(matcher), Groups::Default(captures)) => {
                matcher.captures_at(text, at, captures)
            }
            (Self::Perl(regex), Groups::Perl(captures, _)) => Ok(regex
                .captures_at(text, at)
                .map(|found| *captures = found)
                .is_some()),
            _ => unreachable!("an engine makes its own groups"),
        }
    }

    fn capture_count(&self) -> usize {
        match self {
            Self::Default(matcher) => matcher.capture_count(),
            Self::Perl(regex) => regex.group_count() + 1,
        }
    }

    fn capture_index(&self, name: &str) -> Option<usize> {
        match self {
            Self::Default(matcher) => matcher.capture_index(name),
            Self::Perl(regex) => regex.group_named(name.as_bytes()),
        }
    }

    fn non_matching_bytes(&self) -> Option<&ByteSet> {
        match self {
            Self::Default(matcher) => matcher.non_matching_bytes(),
            Self::Perl(_) => None,
        }
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        match self {
            Self::Default(matcher) => matcher.line_terminator(),
            Self::Perl(_) => None,
        }
    }
}
