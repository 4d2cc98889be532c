//! `test` and `[`. uutils' own cannot see modes or owners on WASI.

use std::cmp::Ordering;

use tapebox_sys::{Status, is_read_only, link_status, status};
use tapebox_toolkit::{Arguments, Failure};

use crate::cli::{self, Result};

/// Deeper parentheses than this would risk the stack.
const MAX_DEPTH: usize = 500;

pub fn test(arguments: Arguments) -> Result {
    let words: Vec<_> = arguments.iter().map(|word| distinct_text(word)).collect();
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    cli::raise_status(u8::from(!evaluate(&words, 0)?));
    Ok(())
}

/// Keeps words apart that are not UTF-8. No other word, and no file's name, holds a NUL.
fn distinct_text(word: &[u8]) -> String {
    str::from_utf8(word).map_or_else(|_| format!("\0{}", word.escape_ascii()), String::from)
}

pub fn bracket(mut arguments: Arguments) -> Result {
    match arguments.pop_if(|last| last == b"]") {
        Some(_) => test(arguments),
        None => Err(Failure::new("missing ']'")),
    }
}

/// POSIX fixes the meaning of up to four words by their number, so that `test ! = x` compares.
fn evaluate(words: &[&str], depth: usize) -> Result<bool> {
    match *words {
        [] => Ok(false),
        [word] => Ok(!word.is_empty()),
        [left, operator, right] if is_binary(operator) => binary(left, operator, right),
        ["!", ref rest @ ..] if words.len() <= 4 => Ok(!evaluate(rest, depth)?),
        ["(", ref inner @ .., ")"] if matches!(inner.len(), 1 | 2) => evaluate(inner, depth),
        [operator, operand] => unary(operator, operand),
        [_, operator, _] if !matches!(operator, "-a" | "-o") => Err(Failure::new(format!(
            "'{operator}': binary operator expected"
        ))),
        _ => {
            let mut parser = Parser { words, depth };
            let holds = parser.any()?;
            parser.words.first().map_or(Ok(holds), |extra| {
                Err(Failure::new(format!("extra argument '{extra}'")))
            })
        }
    }
}

struct Parser<'a> {
    words: &'a [&'a str],
    depth: usize,
}

impl Parser<'_> {
    fn skip(&mut self, word: &str) -> bool {
        let is_next = self.words.first() == Some(&word);
        self.words = &self.words[usize::from(is_next)..];
        is_next
    }

    fn any(&mut self) -> Result<bool> {
        let mut holds = self.all()?;
        while self.skip("-o") {
            holds |= self.all()?;
        }
        Ok(holds)
    }

    fn all(&mut self) -> Result<bool> {
        let mut holds = self.term()?;
        while self.skip("-a") {
            holds &= self.term()?;
        }
        Ok(holds)
    }

    fn term(&mut self) -> Result<bool> {
        let mut is_negated = false;
        while self.skip("!") {
            is_negated = !is_negated;
        }
        if self.skip("(") {
            return Ok(self.group()? != is_negated);
        }
        let (holds, length) = match *self.words {
            [] => return Err(Failure::new("an argument is missing")),
            [left, operator, right, ..] if is_binary(operator) => {
                (binary(left, operator, right)?, 3)
            }
            [operator, operand, ..] if is_flag(operator) => (unary(operator, operand)?, 2),
            [operator] if is_flag(operator) => {
                return Err(Failure::new(format!("missing argument after '{operator}'")));
            }
            [word, ..] => (!word.is_empty(), 1),
        };
        self.words = &self.words[length..];
        Ok(holds != is_negated)
    }

    /// What follows an opening parenthesis. A short group takes its meaning from its length too.
    fn group(&mut self) -> Result<bool> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Failure::new("too many parentheses"));
        }
        let short = self
            .words
            .iter()
            .skip(1)
            .take(3)
            .position(|&word| word == ")");
        let holds = match short {
            Some(last) => {
                let (inner, rest) = self.words.split_at(last + 1);
                self.words = rest;
                evaluate(inner, self.depth)?
            }
            None => self.any()?,
        };
        self.depth -= 1;
        if self.skip(")") {
            Ok(holds)
        } else {
            Err(Failure::new("')' expected"))
        }
    }
}

fn is_flag(word: &str) -> bool {
    word.len() == 2 && word.starts_with('-')
}

fn is_binary(word: &str) -> bool {
    let comparisons = ["=", "==", "!=", "-eq", "-ne", "-lt", "-le", "-gt", "-ge"];
    comparisons.contains(&word) || matches!(word, "-nt" | "-ot" | "-ef")
}

fn unary(operator: &str, operand: &str) -> Result<bool> {
    let file = |holds: &dyn Fn(Status) -> bool| status(operand).is_ok_and(holds);
    let has_type = |bits| file(&|file| file.mode & 0o170_000 == bits);
    let has_bit = |bits| file(&|file| file.mode & bits != 0);
    Ok(match operator {
        "-n" => !operand.is_empty(),
        "-z" => operand.is_empty(),
        // Root may read any file, and search any directory.
        "-e" | "-r" => file(&|_| true),
        "-w" => file(&|_| !is_read_only(operand)),
        "-x" => file(&|file| file.is_dir() || file.mode & 0o111 != 0),
        "-f" => file(&|file| file.is_file()),
        "-d" => file(&|file| file.is_dir()),
        "-h" | "-L" => link_status(operand).is_ok_and(|file| file.is_symlink()),
        "-p" => has_type(0o010_000),
        "-c" => has_type(0o020_000),
        "-b" => has_type(0o060_000),
        "-S" => has_type(0o140_000),
        "-u" => has_bit(0o4000),
        "-g" => has_bit(0o2000),
        "-k" => has_bit(0o1000),
        // A directory takes up space on Linux, but not in the store.
        "-s" => file(&|file| file.size > 0 || file.is_dir()),
        "-O" => file(&|file| file.user == 0),
        "-G" => file(&|file| file.group == 0),
        "-N" => file(&|file| file.modified > file.accessed),
        "-t" => i32::try_from(integer(operand)?).is_ok_and(is_terminal),
        _ => {
            return Err(Failure::new(format!(
                "'{operator}': unary operator expected"
            )));
        }
    })
}

fn binary(left: &str, operator: &str, right: &str) -> Result<bool> {
    let numbers = |holds: fn(Ordering) -> bool| Ok(holds(integer(left)?.cmp(&integer(right)?)));
    // A missing file is older than any other.
    let modified = |path| status(path).ok().map(|file| file.modified);
    match operator {
        "=" | "==" => Ok(left == right),
        "!=" => Ok(left != right),
        "-eq" => numbers(Ordering::is_eq),
        "-ne" => numbers(Ordering::is_ne),
        "-lt" => numbers(Ordering::is_lt),
        "-le" => numbers(Ordering::is_le),
        "-gt" => numbers(Ordering::is_gt),
        "-ge" => numbers(Ordering::is_ge),
        "-nt" => Ok(modified(left) > modified(right)),
        "-ot" => Ok(modified(left) < modified(right)),
        _ => Ok(matches!((status(left), status(right)), (Ok(a), Ok(b)) if a.is_same_file(&b))),
    }
}

fn integer(word: &str) -> Result<i128> {
    word.trim_matches([' ', '\t'])
        .parse()
        .map_err(|_| Failure::new(format!("invalid integer '{word}'")))
}

fn is_terminal(file: i32) -> bool {
    // SAFETY: `isatty` accepts any number.
    unsafe { libc::isatty(file) == 1 }
}
