//! Programs, as the parser gives them to the machine.

pub enum Item {
    Definition(String, Function),
    Line(Vec<Statement>),
    End,
}

pub struct Function {
    pub parameters: Vec<Local>,
    pub autos: Vec<Local>,
    pub body: Vec<Statement>,
    pub void: bool,
}

pub enum Local {
    Variable(String),
    Array { name: String, by_reference: bool },
}

pub enum Statement {
    Expression(Expression),
    Print(Vec<Printed>),
    Block(Vec<Statement>),
    If(Expression, Box<Statement>, Option<Box<Statement>>),
    Loop {
        start: Option<Expression>,
        condition: Option<Expression>,
        step: Option<Expression>,
        body: Box<Statement>,
    },
    Break,
    Continue,
    Return(Option<Expression>),
    Halt,
}

pub enum Printed {
    Text(Vec<u8>),
    Value(Expression),
}

pub enum Expression {
    /// As written, since `ibase` applies when it is evaluated.
    Constant(String),
    Load(Place),
    /// With the operator of `+=` and the like.
    Assign(Place, Option<&'static str>, Box<Expression>),
    /// `++` or `--`.
    Step {
        place: Place,
        down: bool,
        yields_old: bool,
    },
    Negate(Box<Expression>),
    Not(Box<Expression>),
    /// Operators applied from left to right. A long sum is thus no deeper than a short one.
    Chain(Box<Expression>, Vec<(&'static str, Expression)>),
    Call(String, Vec<Argument>),
}

pub enum Place {
    Variable(String),
    Element(String, Box<Expression>),
}

pub enum Argument {
    Value(Expression),
    Array(String),
}
