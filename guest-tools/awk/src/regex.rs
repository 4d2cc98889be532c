//! Patterns, ready for either setting of `IGNORECASE`.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use tapebox_posix_regex::{Dialect, Error, Options, Regex, Syntax};

use crate::characters;

pub struct Pattern {
    pub source: Rc<[u8]>,
    exact: Regex,
    caseless: OnceCell<Regex>,
}

fn compile(source: &[u8], ignore_case: bool) -> Result<Regex, Error> {
    let utf8 = !characters::are_bytes();
    Regex::new(
        source,
        &Options {
            dialect: Dialect::Awk,
            ignore_case,
            utf8,
            ..Options::new(Syntax::Extended)
        },
    )
}

impl Pattern {
    pub fn new(source: Rc<[u8]>) -> Result<Rc<Self>, String> {
        let exact = compile(&source, false)
            .map_err(|error| format!("{error}: /{}/", String::from_utf8_lossy(&source)))?;
        Ok(Rc::new(Self {
            source,
            exact,
            caseless: OnceCell::new(),
        }))
    }

    #[inline]
    pub fn regex(&self, ignore_case: bool) -> &Regex {
        if !ignore_case {
            return &self.exact;
        }
        self.caseless
            .get_or_init(|| compile(&self.source, true).expect("case has no bearing on syntax"))
    }

    /// Warns of escapes such as `\d`, which other languages know and awk takes as plain letters.
    pub fn doubtful_escapes(&self) -> impl Iterator<Item = String> {
        let mut bytes = self.source.iter();
        let escaped = std::iter::from_fn(move || {
            bytes
                .find(|&&byte| byte == b'\\')
                .and_then(|_| bytes.next())
        });
        let unknown = escaped
            .filter(|letter| letter.is_ascii_alphabetic() && !b"abfnrtvxyBsSwW".contains(letter));
        let letters: BTreeSet<char> = unknown.map(|&letter| letter.into()).collect();
        letters.into_iter().map(|letter| {
            format!("regexp escape sequence `\\{letter}' is not a known regexp operator")
        })
    }
}
