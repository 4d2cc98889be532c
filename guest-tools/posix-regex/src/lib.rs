//! POSIX regular expressions with GNU's extensions, as grep, sed, awk, find and bash read them.
//!
//! Patterns and texts are bytes. A match is the leftmost one and, of those, the longest.
//!
//! ```
//! use tapebox_posix_regex::{Options, Regex, Syntax};
//!
//! let regex = Regex::new(b"(a|ab)(c?)", &Options::new(Syntax::Extended))?;
//! assert_eq!(regex.find(b"xabc"), Some(1..4));
//! assert_eq!(regex.captures(b"xabc").and_then(|groups| groups.get(1)), Some(1..3));
//! # Ok::<(), tapebox_posix_regex::Error>(())
//! ```
//!
//! Compiling takes microseconds, and builds no Unicode tables. Once a pattern has seen enough text
//! to repay it, regex-automata's lazy DFA takes over the search. A backtracker does what that
//! cannot: groups, back-references, and named classes and word boundaries beyond ASCII. Without
//! back-references it remembers where it has been, so a search takes linear time.
//!
//! [`Regex::perl`] reads Perl's syntax for the same engines.

mod automaton;
mod backtrack;
mod bracket;
mod class;
mod clues;
mod error;
mod escapes;
mod literal;
mod options;
mod parse;
mod perl;
mod program;
mod regex;
mod text;
mod tree;

pub use error::Error;
pub use escapes::sed_escape;
pub use options::{Dialect, Extent, Options, Syntax, locale_is_utf8};
pub use regex::{Captures, Regex};
pub use text::first_char;
