use std::fmt;

/// What is wrong with a pattern. It displays in glibc's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) &'static str);

impl Error {
    pub const BAD_PATTERN: Self = Self("Invalid regular expression");
    pub const BAD_COLLATION: Self = Self("Invalid collation character");
    pub const BAD_CLASS: Self = Self("Invalid character class name");
    pub const BAD_BACK_REFERENCE: Self = Self("Invalid back reference");
    pub const BAD_INTERVAL: Self = Self("Invalid content of \\{\\}");
    pub const BAD_RANGE: Self = Self("Invalid range end");
    pub const BARE_CLASS: Self = Self("character class syntax is [[:space:]], not [:space:]");
    pub const NOTHING_TO_REPEAT: Self = Self("Invalid preceding regular expression");
    pub const TRAILING_BACKSLASH: Self = Self("Trailing backslash");
    pub const OPEN_BRACKET: Self = Self("Unmatched [, [^, [:, [., or [=");
    pub const OPEN_GROUP: Self = Self("Unmatched ( or \\(");
    pub const OPEN_INTERVAL: Self = Self("Unmatched \\{");
    pub const STRAY_PARENTHESIS: Self = Self("Unmatched ) or \\)");
    pub const TOO_BIG: Self = Self("Regular expression too big");
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0)
    }
}

impl std::error::Error for Error {}
