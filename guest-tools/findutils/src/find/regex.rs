//! The dialects that `-regextype` names.

use tapebox_posix_regex::{Dialect, Extent, Options, Regex, Syntax};
use tapebox_toolkit::{Failure, quote, text};

#[derive(Clone, Copy)]
pub struct RegexType(Syntax, Dialect);

const TYPES: [(&str, RegexType); 13] = [
    ("findutils-default", RegexType(Syntax::Emacs, Dialect::Libc)),
    ("ed", RegexType(Syntax::Basic, Dialect::Libc)),
    ("emacs", RegexType(Syntax::Emacs, Dialect::Libc)),
    ("gnu-awk", RegexType(Syntax::Extended, Dialect::Awk)),
    ("grep", RegexType(Syntax::Basic, Dialect::Grep)),
    ("posix-awk", RegexType(Syntax::Extended, Dialect::Awk)),
    ("awk", RegexType(Syntax::Extended, Dialect::Awk)),
    ("posix-basic", RegexType(Syntax::Basic, Dialect::Libc)),
    ("posix-egrep", RegexType(Syntax::Extended, Dialect::Grep)),
    ("egrep", RegexType(Syntax::Extended, Dialect::Grep)),
    ("posix-extended", RegexType(Syntax::Extended, Dialect::Libc)),
    (
        "posix-minimal-basic",
        RegexType(Syntax::Basic, Dialect::Libc),
    ),
    ("sed", RegexType(Syntax::Basic, Dialect::Libc)),
];

impl Default for RegexType {
    fn default() -> Self {
        TYPES[0].1
    }
}

impl RegexType {
    pub fn named(name: &[u8]) -> Result<Self, Failure> {
        let found = TYPES.iter().find(|(known, _)| known.as_bytes() == name);
        found.map(|&(_, found)| found).ok_or_else(|| {
            let valid = TYPES.map(|(known, _)| quote(known.as_bytes())).join(", ");
            Failure::new(format_args!(
                "Unknown regular expression type {}; valid types are {valid}.",
                quote(name)
            ))
        })
    }

    pub fn compile(self, pattern: &[u8], ignore_case: bool) -> Result<Regex, Failure> {
        let Self(syntax, dialect) = self;
        let options = Options {
            dialect,
            ignore_case,
            extent: Extent::Whole,
            ..Options::new(syntax)
        };
        Regex::new(pattern, &options).map_err(|error| {
            Failure::new(format_args!(
                "failed to compile regular expression '{}': {error}",
                text(pattern)
            ))
        })
    }
}
