//! Parses a shell script and prints its tree, and reads the same text in each of the ways that the
//! shell reads a value: as arithmetic, an array, a reference, a word, a pattern and so on.
//!
//! The input is a byte of options, and the text.

#![no_main]
#![allow(dead_code, unused_imports, reason = "what only running a script needs")]

extern crate tapebox_fuzz as tapebox_toolkit;

#[path = "../../guest-tools/shell/src"]
mod shell {
    pub mod arithmetic {
        pub mod parse;
        pub use parse::Expression;
    }
    pub mod ast;
    pub mod expand {
        pub mod braces;
    }
    pub mod parser;
    pub mod pattern;
    pub mod printer;
    pub mod quoting;
    pub mod text;
}

/// Standard input, from which a parser takes a line at a time.
mod descriptors {
    use std::cell::RefCell;
    use std::io::{self, BufRead, Cursor};

    pub struct File(pub RefCell<Cursor<Vec<u8>>>);

    impl File {
        pub fn read_until(&self, delimiter: u8, _limit: usize) -> io::Result<Vec<u8>> {
            let mut line = Vec::new();
            self.0.borrow_mut().read_until(delimiter, &mut line)?;
            Ok(line)
        }
    }
}

use std::io::Cursor;
use std::rc::Rc;

use shell::parser::{Dialect, Parser, Quoting};
use shell::*;

const ALIASES: [(&str, &str); 8] = [
    ("a", "b "),
    ("b", "a; c"),
    ("c", ""),
    ("d", "{ d\n"),
    ("e", "cat <<A\n"),
    ("f", "$(g"),
    ("g", "x\\"),
    ("long", "("),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((flags, text)) = input.split_first() else {
        return;
    };
    let has = |bit: u8| flags >> bit & 1 == 1;
    text::set_single_byte_locale(has(3));
    let aliases = || ALIASES.map(|(name, value)| (name.into(), value.into()));
    let dialect = Dialect {
        extglob: has(0),
        aliases: has(1).then(|| Rc::new(aliases().into())),
    };
    if has(4) {
        read_value(text, &dialect);
    } else if has(2) {
        let mut parser = Parser::new(Vec::new(), 1);
        let file = descriptors::File(Cursor::new(text.to_vec()).into());
        parser.read_from(Some(file.into()));
        read_script(parser, dialect);
    } else {
        read_script(Parser::new(text.to_vec(), 1), dialect);
    }
});

fn read_script(mut parser: Parser, dialect: Dialect) {
    parser.dialect = dialect;
    loop {
        let command = parser.next_command();
        parser.consumed();
        match command {
            Ok(Some(command)) => drop(printer::command(&command)),
            _ => return,
        }
    }
}

fn read_value(text: &[u8], dialect: &Dialect) {
    drop(arithmetic::parse::parse(text));
    drop(parser::parse_array(text));
    drop(parser::parse_reference(text));
    drop(parser::parse_text(text, Quoting::Document, dialect, 1));
    drop(quoting::decode_ansi(text));
    if let Some(pattern) = pattern::Pattern::new(text, dialect.extglob, false) {
        pattern.starts_with_dot();
        pattern.matches("aé".as_bytes());
    }
    let word = parser::parse_word(text);
    if expands_to_few_words(&word) {
        expand::braces::expand(&word);
    }
}

/// A short word may well stand for millions.
fn expands_to_few_words(word: &ast::Word) -> bool {
    let ranges = word.source.windows(2).filter(|pair| pair == b"..").count();
    let has_long_number = (word.source.windows(4)).any(|four| four.iter().all(u8::is_ascii_digit));
    word.braces.len() <= 16
        && (ranges == 0 || ranges <= 2 && !has_long_number && word.braces.len() < 4)
}
