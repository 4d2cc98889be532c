//! A parsed program, with every name resolved to a slot.

use std::rc::Rc;

use crate::builtin::Builtin;
use crate::regex::Pattern;
use crate::value::Value;

/// Either names the suffix of the backups that an edit in place keeps.
pub const SUFFIX_VARIABLES: [&str; 2] = ["inplace::suffix", "INPLACE_SUFFIX"];
/// While it is false, the files that are opened are only read.
pub const IN_PLACE_SWITCH: &str = "inplace::enable";

#[derive(Default)]
pub struct Program {
    pub begin: Block,
    pub begin_file: Block,
    pub rules: Vec<Rule>,
    pub end_file: Block,
    pub end: Block,
    /// Whether there is any rule but `BEGIN`, even an empty one.
    pub reads_input: bool,
    pub functions: Vec<Function>,
    /// The names of the global variables, starting with [`special::NAMES`].
    pub globals: Vec<String>,
    /// The names of the program's texts, for messages.
    pub sources: Vec<String>,
    pub edits_in_place: bool,
    /// Some of `PROCINFO` costs a host call, which other programs are spared.
    pub names_procinfo: bool,
}

impl Program {
    /// The slot of a global variable, if the program has it.
    pub fn global(&self, name: &str) -> Option<usize> {
        self.globals.iter().position(|global| global == name)
    }
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<String>,
    /// None for a function that is called and never defined.
    pub body: Option<Block>,
}

pub struct Rule {
    pub location: Location,
    pub selector: Selector,
    pub action: Block,
}

pub enum Selector {
    Always,
    When(Expr),
    Range(Expr, Expr),
}

#[derive(Clone, Copy, Default)]
pub struct Location {
    pub source: u32,
    /// 0 outside the program's text.
    pub line: u32,
}

pub type Block = Vec<(Location, Statement)>;

pub enum Statement {
    Expr(Expr),
    Print {
        formatted: bool,
        arguments: Vec<Expr>,
        redirection: Option<(Channel, Expr)>,
    },
    If(Expr, Block, Block),
    /// `while`, `do` and `for`.
    Loop {
        tests_first: bool,
        condition: Option<Expr>,
        body: Block,
        step: Block,
    },
    ForIn(Place, Place, Block),
    /// The label of `default` is None.
    Switch(Expr, Vec<(Option<Expr>, Block)>),
    Delete(Place),
    Break,
    Continue,
    Next,
    NextFile,
    Exit(Option<Expr>),
    Return(Option<Expr>),
}

/// What a redirection names.
#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    File,
    AppendedFile,
    Pipe,
    Coprocess,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Variable {
    Global(usize),
    Local(usize),
}

/// Something that can be assigned to.
pub enum Place {
    Variable(Variable),
    FieldCount,
    Field(Box<Expr>),
    Element(Box<Place>, Box<Expr>),
}

#[repr(u8)]
pub enum Expr {
    Number(f64),
    Constant(Value),
    /// `/pattern/`, which matches `$0` unless it stands where a pattern is expected.
    Regex(Rc<Pattern>),
    Place(Place),
    /// A place in parentheses, which is only a value.
    Group(Box<Expr>),
    /// Values to join with `SUBSEP`.
    List(Vec<Expr>),
    Concatenate(Vec<Expr>),
    Assign(Place, Box<Expr>),
    /// `name = name ...`, which extends the string where it lies.
    Append(Variable, Vec<Expr>),
    Modify(Place, Operator, Box<Expr>),
    /// `place++` and `place--`.
    PostIncrement(Place, f64),
    Arithmetic(Box<Expr>, Operator, Box<Expr>),
    Compare(Box<Expr>, Comparison, Box<Expr>),
    Matches(Box<Expr>, Box<Expr>),
    In(Box<Expr>, Place),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Conditional(Box<[Expr; 3]>),
    Call(usize, Vec<Expr>),
    IndirectCall(Variable, Vec<Expr>),
    Builtin(Builtin, Vec<Expr>),
    Getline(Option<(Channel, Box<Expr>)>, Option<Place>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

/// The slots of the built-in variables.
pub mod special {
    macro_rules! slots {
        ($($name:ident)*) => {
            #[allow(clippy::upper_case_acronyms, reason = "these are awk's names")]
            enum Slot { $($name),* }
            $(pub const $name: usize = Slot::$name as usize;)*
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];
        };
    }

    slots! {
        FS FPAT FIELDWIDTHS RS OFS ORS CONVFMT OFMT IGNORECASE
        NR FNR FILENAME RT SUBSEP RSTART RLENGTH ERRNO ARGC ARGIND ARGV ENVIRON PROCINFO
    }

    /// Whether assigning to the variable changes how the interpreter works.
    pub fn is_setting(slot: usize) -> bool {
        slot <= IGNORECASE
    }
}
