//! What the command line's options ask for.

use tapebox_posix_regex::{self as regex, Dialect, Syntax};

#[derive(Default)]
pub struct Settings {
    pub quiet: bool,
    pub extended: bool,
    pub separate: bool,
    pub unbuffered: bool,
    pub sandbox: bool,
    pub follow_links: bool,
    /// The backup's suffix, which is empty if there is to be none.
    pub in_place: Option<Vec<u8>>,
    pub line_end: u8,
    pub wrap_at: u64,
}

impl Settings {
    pub fn regex_options(&self) -> regex::Options {
        let syntax = if self.extended {
            Syntax::Extended
        } else {
            Syntax::Basic
        };
        regex::Options {
            dialect: Dialect::Sed,
            line_end: self.line_end,
            ..regex::Options::new(syntax)
        }
    }
}
