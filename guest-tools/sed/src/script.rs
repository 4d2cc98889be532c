//! A parsed script.

use tapebox_posix_regex::Regex;

use crate::address::Selection;
use crate::substitute::{Replacement, Transliteration};

/// None stands for the regular expression that was last used.
pub type Pattern = Option<Box<Regex>>;

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// The files that `w` and `W` write, which commands name by index.
    pub written: Vec<Vec<u8>>,
    /// The files that `R` reads, likewise.
    pub read: Vec<Vec<u8>>,
}

pub struct Command {
    pub selection: Selection,
    pub action: Action,
}

/// Which of the pattern space a command prints.
#[derive(Clone, Copy)]
pub enum Portion {
    All,
    FirstLine,
}

/// Texts end in a newline, unless they are empty. Targets are indexes of commands.
pub enum Action {
    /// `{`, which skips to `end` if it is not selected.
    Block {
        end: usize,
    },
    Branch {
        target: usize,
    },
    /// `t` and `T`.
    BranchIf {
        replaced: bool,
        target: usize,
    },
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    Delete,
    DeleteFirstLine,
    Clear,
    /// `e`, which runs the pattern space if it has no command.
    Execute(Vec<u8>),
    /// `g` and `G`.
    Get {
        append: bool,
    },
    /// `h` and `H`.
    Hold {
        append: bool,
    },
    Exchange,
    Next,
    AppendNext,
    Print(Portion),
    PrintFileName,
    PrintLineNumber,
    List {
        wrap_at: u64,
    },
    Quit {
        status: u8,
        print: bool,
    },
    AppendFile(Vec<u8>),
    /// `0r`.
    InsertFile(Vec<u8>),
    AppendLineOf(usize),
    Write(usize, Portion),
    Substitute(Substitution),
    Transliterate(Transliteration),
}

#[derive(Default)]
pub struct Substitution {
    pub pattern: Pattern,
    pub replacement: Replacement,
    /// How many matches to leave alone first.
    pub skip: usize,
    pub global: bool,
    pub execute: bool,
    pub print_before_executing: bool,
    pub print: bool,
    pub write: Option<usize>,
}
