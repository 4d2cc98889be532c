//! The syntax tree. Words keep their source text, for printing and for brace expansion.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::arithmetic::Expression;
use crate::text::Bytes;

pub struct Command {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
    pub line: u32,
}

pub enum Kind {
    Simple(Simple),
    Pipeline(Pipeline),
    /// Each later command comes with whether `&&`, rather than `||`, precedes it.
    AndOr(Box<Command>, Vec<(bool, Command)>),
    List(Vec<Command>),
    Background(Box<Command>),
    Group(Box<Command>),
    Subshell(Box<Command>),
    If {
        branches: Vec<(Command, Command)>,
        otherwise: Option<Box<Command>>,
    },
    While {
        until: bool,
        condition: Box<Command>,
        body: Box<Command>,
    },
    For(Box<For>),
    ArithmeticFor(Box<[Arithmetic; 3]>, Box<Command>),
    Case(Word, Vec<Arm>),
    Condition(Box<Condition>),
    Arithmetic(Arithmetic),
    Function(Rc<Function>),
    Coprocess(String, Box<Command>),
}

#[derive(Default)]
pub struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
}

pub struct Pipeline {
    pub stages: Vec<Command>,
    pub negated: bool,
    pub timing: Option<Timing>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Default,
    Portable,
}

pub struct For {
    pub select: bool,
    pub name: Bytes,
    pub words: Vec<Word>,
    pub body: Command,
}

pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: Command,
    /// `;;`, `;&` or `;;&`.
    pub terminator: &'static str,
}

pub struct Function {
    pub name: Bytes,
    pub body: Command,
}

pub enum Condition {
    /// The letter of the operator.
    Unary(u8, Word),
    Binary(Word, Bytes, Word),
    Not(Box<Condition>),
    Parenthesized(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

pub struct Redirect {
    pub subject: Subject,
    pub operator: Operator,
    pub target: Word,
    pub document: Option<Rc<Document>>,
}

pub enum Subject {
    Default,
    Number(u32),
    /// `{name}>file`
    Variable(Bytes),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Read,
    Write,
    Append,
    Clobber,
    ReadWrite,
    CopyInput,
    CopyOutput,
    WriteBoth,
    AppendBoth,
    Document,
    IndentedDocument,
    String,
}

impl Operator {
    /// Longer spellings come before their prefixes.
    pub const SPELLINGS: [(&str, Self); 12] = [
        ("<<<", Self::String),
        ("<<-", Self::IndentedDocument),
        ("<<", Self::Document),
        ("<>", Self::ReadWrite),
        ("<&", Self::CopyInput),
        ("<", Self::Read),
        (">>", Self::Append),
        (">|", Self::Clobber),
        (">&", Self::CopyOutput),
        (">", Self::Write),
        ("&>>", Self::AppendBoth),
        ("&>", Self::WriteBoth),
    ];

    pub fn spelling(self) -> &'static str {
        let found = Self::SPELLINGS.iter().find(|entry| entry.1 == self);
        found.map_or("", |entry| entry.0)
    }

    pub fn default_number(self) -> u32 {
        u32::from(!self.spelling().starts_with('<'))
    }
}

/// A here-document. Its text follows the line that holds its command, and so is filled in later.
pub struct Document {
    pub delimiter: Bytes,
    pub quoted: bool,
    pub indented: bool,
    pub line: u32,
    pub body: OnceCell<Word>,
}

#[derive(Default)]
pub struct Word {
    pub parts: Vec<Part>,
    pub source: Bytes,
    /// Where `source` has an unquoted `{`, `,` or `}`.
    pub braces: Vec<usize>,
    /// An argument of `declare` or the like that has the form of an assignment.
    pub assignment: Option<Box<Assignment>>,
}

impl Word {
    /// The text of a word with no quotes and no `$`.
    pub fn literal(&self) -> Option<&[u8]> {
        match self.parts.as_slice() {
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }
}

pub enum Part {
    Literal(Bytes),
    Quoted(Bytes),
    DoubleQuoted(Vec<Part>),
    /// What follows the `~`.
    Tilde(Bytes),
    Parameter(Box<Parameter>),
    Command(Box<Command>),
    /// Backquotes, whose text is parsed only when it is run.
    Backquoted(Bytes),
    Arithmetic(Box<Arithmetic>),
    Process {
        writes: bool,
        body: Box<Command>,
    },
    /// Gives this error if it is ever expanded.
    Invalid(String),
}

#[derive(Default)]
pub struct Arithmetic {
    pub parts: Vec<Part>,
    pub source: Bytes,
    /// Set on first use, if there is nothing to expand.
    pub compiled: OnceCell<Expression>,
}

/// What stands between an array's brackets: a key or an expression, depending on the array.
pub type Subscript = Arithmetic;

pub struct Assignment {
    pub name: String,
    pub subscript: Option<Subscript>,
    pub append: bool,
    pub value: Assigned,
    pub source: Bytes,
}

pub enum Assigned {
    Scalar(Vec<Part>),
    Array(Vec<Element>),
}

pub struct Element {
    pub subscript: Option<Subscript>,
    pub append: bool,
    pub value: Word,
}

pub struct Parameter {
    pub name: Name,
    pub subscript: Option<Subscript>,
    pub indirect: bool,
    pub braced: bool,
    pub operation: Operation,
}

pub enum Name {
    Variable(String),
    Positional(usize),
    Special(u8),
}

pub enum Operation {
    None,
    Length,
    /// `${!array[@]}`
    Keys,
    /// `${!prefix*}`, or with `@`.
    Names {
        star: bool,
    },
    /// `sign` is one of `-=?+`.
    Default {
        sign: u8,
        colon: bool,
        word: Vec<Part>,
    },
    Remove {
        suffix: bool,
        longest: bool,
        pattern: Vec<Part>,
    },
    Replace {
        scope: Scope,
        pattern: Vec<Part>,
        replacement: Vec<Part>,
    },
    Slice(Arithmetic, Option<Arithmetic>),
    /// `sign` is one of `^,~`.
    Case {
        sign: u8,
        all: bool,
        pattern: Vec<Part>,
    },
    /// The letter after `@`.
    Transform(u8),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    First,
    All,
    Prefix,
    Suffix,
}
