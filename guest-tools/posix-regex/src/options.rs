use std::sync::OnceLock;

/// Which characters are operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `\(`, `\|`, `\{`, `\+` and `\?`.
    Basic,
    /// `(`, `|`, `{`, `+` and `?`.
    Extended,
    /// find's default: `\(`, `\|`, `+` and `?`, without intervals or `[:name:]`.
    Emacs,
    /// None: the pattern is a plain string.
    Fixed,
}

/// Whose escapes apply, and whose reading of what POSIX leaves undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// glibc's `regcomp`, as in bash and find.
    Libc,
    /// A misplaced `*` or `{` is no error.
    Grep,
    /// `\n`, `\t`, `\xHH`, `\dNNN`, `\oNNN`, `\cX` and the like, in brackets too.
    Sed,
    /// gawk: the escapes of strings, `\y` for a word boundary, backslashes in brackets, and no
    /// back-references. Pass the text between the slashes as it is.
    Awk,
}

/// What a match must cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Anywhere,
    /// Neither preceded nor followed by a word character.
    Word,
    /// All of the text.
    Whole,
}

/// How to read a pattern: `Options { ignore_case: true, ..Options::new(Syntax::Extended) }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub syntax: Syntax,
    pub dialect: Dialect,
    pub extent: Extent,
    pub ignore_case: bool,
    /// `^` and `$` also match at newlines, and `.` and `[^a]` do not match one.
    pub multi_line: bool,
    /// What stands for the newline in `multi_line`.
    pub line_end: u8,
    /// Characters are UTF-8 sequences, and an invalid byte matches only itself. Otherwise they are
    /// bytes, as in the C locale.
    pub utf8: bool,
}

/// What anchors need to know of the text.
#[derive(Clone, Copy)]
pub(crate) struct Alphabet {
    pub utf8: bool,
    /// Whether letters beyond ASCII are word characters.
    pub wide_words: bool,
    pub line_end: u8,
}

impl Options {
    pub(crate) fn alphabet(&self, wide_words: bool) -> Alphabet {
        Alphabet {
            utf8: self.utf8,
            wide_words: wide_words && self.utf8,
            line_end: self.line_end,
        }
    }

    /// What `.` and `[^a]` do not match.
    pub(crate) fn line_breaks(&self) -> Vec<(char, char)> {
        let breaks = ['\n', self.line_end.into()]
            .into_iter()
            .filter(|_| self.multi_line);
        breaks.map(|c| (c, c)).collect()
    }

    /// `regcomp`'s defaults, in the locale that the environment names.
    pub fn new(syntax: Syntax) -> Self {
        Self {
            syntax,
            dialect: Dialect::Libc,
            extent: Extent::Anywhere,
            ignore_case: false,
            multi_line: false,
            line_end: b'\n',
            utf8: locale_is_utf8(),
        }
    }
}

/// True unless the environment that the process started with selects the C locale.
pub fn locale_is_utf8() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        let mut settings = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .filter_map(std::env::var_os);
        settings
            .find(|name| !name.is_empty())
            .is_none_or(|name| name != "C" && name != "POSIX")
    })
}
