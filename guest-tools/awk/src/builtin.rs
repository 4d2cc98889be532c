//! The names of the built-in functions, and how many arguments each takes.

use std::ops::RangeInclusive;

#[derive(Clone, Copy, PartialEq)]
pub enum Builtin {
    And,
    Asort,
    Asorti,
    Atan2,
    Close,
    Compl,
    Cos,
    Exp,
    Fflush,
    Gensub,
    Gsub,
    Index,
    Int,
    Isarray,
    Length,
    Log,
    Lshift,
    Match,
    Mktime,
    Or,
    Patsplit,
    Rand,
    Rshift,
    Sin,
    Split,
    Sprintf,
    Sqrt,
    Srand,
    Strftime,
    Strtonum,
    Sub,
    Substr,
    System,
    Systime,
    Tolower,
    Toupper,
    Typeof,
    Xor,
}

const MANY: usize = usize::MAX;

/// In the order of [`Builtin`]. The counts include a `$0` that the parser supplies.
const TABLE: &[(&str, Builtin, RangeInclusive<usize>)] = &[
    ("and", Builtin::And, 2..=MANY),
    ("asort", Builtin::Asort, 1..=3),
    ("asorti", Builtin::Asorti, 1..=3),
    ("atan2", Builtin::Atan2, 2..=2),
    ("close", Builtin::Close, 1..=2),
    ("compl", Builtin::Compl, 1..=1),
    ("cos", Builtin::Cos, 1..=1),
    ("exp", Builtin::Exp, 1..=1),
    ("fflush", Builtin::Fflush, 0..=1),
    ("gensub", Builtin::Gensub, 4..=4),
    ("gsub", Builtin::Gsub, 3..=3),
    ("index", Builtin::Index, 2..=2),
    ("int", Builtin::Int, 1..=1),
    ("isarray", Builtin::Isarray, 1..=1),
    ("length", Builtin::Length, 1..=1),
    ("log", Builtin::Log, 1..=1),
    ("lshift", Builtin::Lshift, 2..=2),
    ("match", Builtin::Match, 2..=3),
    ("mktime", Builtin::Mktime, 1..=2),
    ("or", Builtin::Or, 2..=MANY),
    ("patsplit", Builtin::Patsplit, 2..=4),
    ("rand", Builtin::Rand, 0..=0),
    ("rshift", Builtin::Rshift, 2..=2),
    ("sin", Builtin::Sin, 1..=1),
    ("split", Builtin::Split, 2..=4),
    ("sprintf", Builtin::Sprintf, 1..=MANY),
    ("sqrt", Builtin::Sqrt, 1..=1),
    ("srand", Builtin::Srand, 0..=1),
    ("strftime", Builtin::Strftime, 0..=3),
    ("strtonum", Builtin::Strtonum, 1..=1),
    ("sub", Builtin::Sub, 3..=3),
    ("substr", Builtin::Substr, 2..=3),
    ("system", Builtin::System, 1..=1),
    ("systime", Builtin::Systime, 0..=0),
    ("tolower", Builtin::Tolower, 1..=1),
    ("toupper", Builtin::Toupper, 1..=1),
    ("typeof", Builtin::Typeof, 1..=1),
    ("xor", Builtin::Xor, 2..=MANY),
];

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        TABLE.iter().find(|row| row.0 == name).map(|row| row.1)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    pub fn accepts(self, count: usize) -> bool {
        TABLE[self as usize].2.contains(&count)
    }

    /// gawk lets a program use the names of its own additions for parameters.
    pub fn is_extension(self) -> bool {
        use Builtin::*;
        matches!(
            self,
            And | Asort
                | Asorti
                | Compl
                | Gensub
                | Isarray
                | Lshift
                | Mktime
                | Or
                | Patsplit
                | Rshift
                | Strftime
                | Strtonum
                | Systime
                | Typeof
                | Xor
        )
    }
}
