//! Programs, definitions, operators and patterns.

use jaq_core::load::parse::BinaryOp;
use jaq_core::ops::{Cmp, Math};

use super::lexer::{self, Kind};
use super::lower::{self, Operator};
use super::{Definition, Mistake, Parsed, Pattern, Term};

/// How deep a program's tree may be, since jaq compiles and runs it by recursion.
const DEEPEST: usize = 600;
/// jaq binds them by recursion too.
const MOST_PARAMETERS: usize = 100;

/// How tightly operators bind, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Pipe,
    Comma,
    Alternative,
    Assignment,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Operand,
}

/// An operator, its level, and that of its right operand.
fn operator(symbol: &str) -> Option<(Operator, Level, Level)> {
    let assignment = |operator| (operator, Level::Assignment, Level::Or);
    let comparison = |comparison| (BinaryOp::Cmp(comparison), Level::Comparison, Level::Sum);
    let sum = |math| (BinaryOp::Math(math), Level::Sum, Level::Product);
    let product = |math| (BinaryOp::Math(math), Level::Product, Level::Operand);
    Some(match symbol {
        "|" => (BinaryOp::Pipe(None), Level::Pipe, Level::Pipe),
        "," => (BinaryOp::Comma, Level::Comma, Level::Alternative),
        "//" => (BinaryOp::Alt, Level::Alternative, Level::Alternative),
        "=" => assignment(BinaryOp::Assign),
        "|=" => assignment(BinaryOp::Update),
        "//=" => assignment(BinaryOp::UpdateAlt),
        "+=" => assignment(BinaryOp::UpdateMath(Math::Add)),
        "-=" => assignment(BinaryOp::UpdateMath(Math::Sub)),
        "*=" => assignment(BinaryOp::UpdateMath(Math::Mul)),
        "/=" => assignment(BinaryOp::UpdateMath(Math::Div)),
        "%=" => assignment(BinaryOp::UpdateMath(Math::Rem)),
        "or" => (BinaryOp::Or, Level::Or, Level::And),
        "and" => (BinaryOp::And, Level::And, Level::Comparison),
        "==" => comparison(Cmp::Eq),
        "!=" => comparison(Cmp::Ne),
        "<" => comparison(Cmp::Lt),
        "<=" => comparison(Cmp::Le),
        ">" => comparison(Cmp::Gt),
        ">=" => comparison(Cmp::Ge),
        "+" => sum(Math::Add),
        "-" => sum(Math::Sub),
        "*" => product(Math::Mul),
        "/" => product(Math::Div),
        "%" => product(Math::Rem),
        _ => return None,
    })
}

/// Joins terms with commas in a balanced tree, so that a long list is not a deep one.
fn sequence(mut terms: Vec<Term>) -> Term {
    if terms.len() < 2 {
        return terms.pop().unwrap_or_default();
    }
    let second_half = terms.split_off(terms.len() / 2);
    lower::binary(sequence(terms), BinaryOp::Comma, sequence(second_half))
}

pub struct Parser {
    pub source: &'static str,
    pub kind: Kind,
    pub token: &'static str,
    /// What follows the token.
    pub rest: &'static str,
    depth: usize,
    /// The depth of the lowest leaf of the present expression.
    deepest: usize,
    /// From the second definition on, calls can nest without any function calling itself.
    has_definitions: bool,
    /// The name in every call so far.
    pub calls: Vec<&'static str>,
}

impl Parser {
    pub fn new(source: &'static str) -> Self {
        let (kind, token, rest) = lexer::scan(source);
        Self {
            source,
            kind,
            token,
            rest,
            depth: 0,
            deepest: 0,
            has_definitions: false,
            calls: Vec::new(),
        }
    }

    pub fn program(&mut self) -> Parsed<Term> {
        if let "import" | "include" | "module" = self.token {
            return Err(self.mistake(format!("{} is not supported in tapebox", self.token)));
        }
        let program = if self.kind == Kind::End {
            Term::Id
        } else {
            self.pipeline()?
        };
        if self.kind == Kind::End {
            Ok(program)
        } else {
            Err(self.unexpected(", expecting $end"))
        }
    }

    pub fn pipeline(&mut self) -> Parsed<Term> {
        self.binary(Level::Pipe)
    }

    pub fn binary(&mut self, loosest: Level) -> Parsed<Term> {
        self.nested(|parser| parser.operators(loosest))
    }

    /// Parses a part of the tree, whose levels do not count towards its siblings.
    pub fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<Term>) -> Parsed<Term> {
        let depth = self.depth;
        let outer = std::mem::replace(&mut self.deepest, depth);
        let term = parse(self);
        (self.depth, self.deepest) = (depth, self.deepest.max(outer));
        term
    }

    fn operators(&mut self, loosest: Level) -> Parsed<Term> {
        self.deepen()?;
        let mut left = self.operand()?;
        let mut previous = None;
        while let Some((joining, level, right_level)) =
            operator(self.token).filter(|found| found.1 >= loosest)
        {
            if matches!(level, Level::Assignment | Level::Comparison) && previous == Some(level) {
                return Err(self.unexpected(""));
            }
            previous = Some(level);
            self.deepen()?;
            self.advance();
            left = match level {
                Level::Comma => sequence(
                    [left]
                        .into_iter()
                        .chain(self.separated(",", |parser| parser.binary(right_level))?)
                        .collect(),
                ),
                _ => lower::binary(left, joining, self.binary(right_level)?),
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Term> {
        if self.token == "def" {
            let mut definitions = Vec::new();
            while self.accept("def") {
                definitions.push(self.definition()?);
            }
            let scope = if self.kind == Kind::End {
                Term::Id
            } else {
                self.pipeline()?
            };
            return Ok(Term::Def(definitions, scope.into()));
        }
        if self.accept("label") {
            let name = self.take(Kind::Variable)?;
            self.expect("|")?;
            return Ok(Term::Label(name, self.pipeline()?.into()));
        }
        if self.accept("-") {
            return Ok(Term::Neg(self.binary(Level::Product)?.into()));
        }
        if self.accept("try") {
            let body = self.binary(Level::Operand)?;
            let handler = if self.accept("catch") {
                Some(self.binary(Level::Operand)?.into())
            } else {
                None
            };
            return Ok(Term::TryCatch(body.into(), handler));
        }
        let term = self.postfix()?;
        if !self.accept("as") {
            return Ok(term);
        }
        let mut patterns = vec![self.pattern()?];
        while self.accept("?") {
            self.expect("//")?;
            patterns.push(self.pattern()?);
        }
        self.expect("|")?;
        Ok(lower::destructure(term, patterns, self.pipeline()?))
    }

    /// What follows `def`.
    pub fn definition(&mut self) -> Parsed<Definition> {
        let name = self.take(Kind::Name)?;
        let mut args = Vec::new();
        if self.accept("(") {
            args = self.separated(";", |parser| {
                parser.take(if parser.kind == Kind::Variable {
                    Kind::Variable
                } else {
                    Kind::Name
                })
            })?;
            self.expect(")")?;
        }
        if args.len() > MOST_PARAMETERS {
            return Err(self.mistake(format!(
                "a function takes at most {MOST_PARAMETERS} parameters"
            )));
        }
        self.expect(":")?;
        let follows_others = std::mem::replace(&mut self.has_definitions, true);
        let earlier_calls = self.calls.len();
        let mut body = self.pipeline()?;
        self.expect(";")?;
        let calls = &self.calls[earlier_calls..];
        if calls.contains(&name) || follows_others && !calls.is_empty() {
            body = lower::pipe(lower::call("!check_stack", []), body);
        }
        // In jq, the parameter `$x` is also the filter `x`.
        for parameter in args.iter_mut().rev() {
            if let Some(filter) = parameter
                .strip_prefix('$')
                .filter(|filter| *filter != name && calls.contains(filter))
            {
                body = lower::bind_variable(lower::call(filter, []), parameter, body);
                *parameter = filter;
            }
        }
        Ok(Definition { name, args, body })
    }

    pub fn pattern(&mut self) -> Parsed<Pattern> {
        let depth = self.depth;
        self.deepen()?;
        let pattern = if self.accept("[") {
            let items = self.separated(",", Self::pattern)?;
            self.expect("]").map(|()| Pattern::Arr(items))
        } else if self.accept("{") {
            let entries = self.separated(",", Self::pattern_entries)?;
            self.expect("}").map(|()| Pattern::Obj(entries.concat()))
        } else {
            self.take(Kind::Variable).map(Pattern::Var)
        };
        self.depth = depth;
        pattern
    }

    /// `$name: pattern` makes two entries.
    fn pattern_entries(&mut self) -> Parsed<Vec<(Term, Pattern)>> {
        if self.kind != Kind::Variable {
            let key = self.key()?;
            self.expect(":")?;
            return Ok(vec![(key, self.pattern()?)]);
        }
        let variable = self.advance();
        let mut entries = vec![(lower::string(&variable[1..]), Pattern::Var(variable))];
        if self.accept(":") {
            entries.push((lower::string(&variable[1..]), self.pattern()?));
        }
        Ok(entries)
    }

    pub fn separated<T>(
        &mut self,
        separator: &str,
        parse: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![parse(self)?];
        while self.accept(separator) {
            items.push(parse(self)?);
        }
        Ok(items)
    }

    /// Counts one more level of the tree, until the enclosing expression ends.
    pub fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        // The new node may go on top of all that the expression has so far.
        self.deepest += 1;
        if self.deepest > DEEPEST || crate::stack::is_exhausted() {
            return Err(self.mistake("the program is nested too deeply".into()));
        }
        Ok(())
    }

    /// Returns the token that it leaves.
    pub fn advance(&mut self) -> &'static str {
        let token = self.token;
        (self.kind, self.token, self.rest) = lexer::scan(self.rest);
        token
    }

    pub fn accept(&mut self, symbol: &str) -> bool {
        let found = self.token == symbol;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.accept(symbol) {
            Ok(())
        } else {
            Err(self.unexpected(&format!(", expecting '{symbol}'")))
        }
    }

    pub fn take(&mut self, kind: Kind) -> Parsed<&'static str> {
        if self.kind == kind {
            Ok(self.advance())
        } else {
            Err(self.unexpected(""))
        }
    }

    pub fn mistake(&self, message: String) -> Mistake {
        Mistake {
            message,
            at: self.token,
        }
    }

    pub fn unexpected(&self, expectation: &str) -> Mistake {
        let found = match self.kind {
            Kind::Name => "IDENT",
            Kind::Field => "FIELD",
            Kind::Variable => "'$'",
            Kind::Format => "FORMAT",
            Kind::Number => "LITERAL",
            Kind::Invalid => "INVALID_CHARACTER",
            Kind::End => "$end",
            Kind::Symbol if self.token == "\"" => "QQSTRING_START",
            Kind::Symbol if self.token.len() == 1 => &format!("'{}'", self.token),
            Kind::Symbol => self.token,
        };
        self.mistake(format!(
            "syntax error, unexpected {found}{expectation} (Unix shell quoting issues?)"
        ))
    }
}
