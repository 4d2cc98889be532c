//! Runs programs. A function's locals hide the variables of the same names from all that it calls.

mod calls;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::rc::Rc;

use tapebox_toolkit::Stdout;

use super::number::{MAX_DIGITS, Number};
use super::syntax::{Expression, Function, Place, Printed, Statement};

/// Of statements and expressions within one another, through all calls.
const MAX_DEPTH: usize = 5000;
const MAX_INDEX: i64 = (1 << 24) - 1;
const DEFAULT_LINE_LENGTH: usize = 70;
const TOP_LEVEL: &str = "(main)";

pub enum Stop {
    Error(String),
    Halt,
    Output(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<&str> for Stop {
    fn from(message: &str) -> Self {
        Self::Error(message.into())
    }
}

type Ran<T = Number> = Result<T, Stop>;
type Array = Rc<RefCell<BTreeMap<i64, Number>>>;

enum Flow {
    Next,
    Break,
    Continue,
    Return(Number),
}

/// What a name stands for.
enum Binding {
    Variable(Number),
    Array(Array),
}

/// A place whose index has been evaluated.
type Slot<'a> = (&'a str, Option<i64>);

#[derive(Default)]
pub struct Machine {
    variables: BTreeMap<String, Number>,
    arrays: BTreeMap<String, Array>,
    functions: BTreeMap<String, Rc<Function>>,
    /// The functions of `-l`, which are written in decimal.
    library: Vec<Rc<Function>>,
    scale: u32,
    input_base: u32,
    output_base: u32,
    /// Within a function, the base of constants stays as it was at the call.
    constant_base: Option<u32>,
    /// The function that is running, or that failed.
    running: String,
    depth: usize,
    line_length: usize,
    column: usize,
}

impl Machine {
    pub fn new() -> Self {
        let chosen = std::env::var("BC_LINE_LENGTH")
            .ok()
            .and_then(|length| length.parse().ok());
        let line_length = chosen
            .filter(|length| !matches!(length, 1 | 2))
            .unwrap_or(DEFAULT_LINE_LENGTH);
        Self {
            input_base: 10,
            output_base: 10,
            line_length,
            ..Self::default()
        }
    }

    pub fn define(&mut self, name: String, function: Function) {
        self.functions.insert(name, Rc::new(function));
    }

    /// Takes the functions so far as the library's.
    pub fn seal_library(&mut self) {
        self.library = self.functions.values().cloned().collect();
    }

    pub fn run(&mut self, statements: &[Statement]) -> Ran<()> {
        (self.running, self.depth) = (TOP_LEVEL.into(), 0);
        self.block(statements).map(drop)
    }

    pub fn report(&self, severity: &str, message: &str) -> io::Result<()> {
        super::complain(&format!(
            "Runtime {severity} (func={}): {message}",
            self.running
        ))
    }

    fn deeper(&mut self) -> Ran<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err("calls are nested too deeply".into())
        } else {
            Ok(())
        }
    }

    fn block(&mut self, statements: &[Statement]) -> Ran<Flow> {
        for statement in statements {
            match self.execute(statement)? {
                Flow::Next => {}
                other => return Ok(other),
            }
        }
        Ok(Flow::Next)
    }

    fn execute(&mut self, statement: &Statement) -> Ran<Flow> {
        self.deeper()?;
        let flow = match statement {
            Statement::Expression(expression) => self.show(expression).map(|()| Flow::Next),
            Statement::Print(items) => items
                .iter()
                .try_for_each(|item| self.print(item))
                .map(|()| Flow::Next),
            Statement::Block(statements) => self.block(statements),
            Statement::If(condition, then, otherwise) => {
                match (self.holds(condition)?, otherwise) {
                    (true, _) => self.execute(then),
                    (false, Some(otherwise)) => self.execute(otherwise),
                    (false, None) => Ok(Flow::Next),
                }
            }
            Statement::Loop {
                start,
                condition,
                step,
                body,
            } => self.repeat([start, condition, step], body),
            Statement::Break => Ok(Flow::Break),
            Statement::Continue => Ok(Flow::Continue),
            Statement::Return(None) => Ok(Flow::Return(Number::default())),
            Statement::Return(Some(value)) => self.evaluate(value).map(Flow::Return),
            Statement::Halt => Err(Stop::Halt),
        };
        self.depth -= 1;
        flow
    }

    fn holds(&mut self, condition: &Expression) -> Ran<bool> {
        Ok(!self.evaluate(condition)?.is_zero())
    }

    #[inline(never)]
    fn repeat(
        &mut self,
        [start, condition, step]: [&Option<Expression>; 3],
        body: &Statement,
    ) -> Ran<Flow> {
        let mut clause = start;
        loop {
            if let Some(expression) = clause {
                self.evaluate(expression)?;
            }
            if !condition
                .as_ref()
                .map_or(Ok(true), |condition| self.holds(condition))?
            {
                return Ok(Flow::Next);
            }
            match self.execute(body)? {
                Flow::Next | Flow::Continue => clause = step,
                Flow::Break => return Ok(Flow::Next),
                returned @ Flow::Return(_) => return Ok(returned),
            }
        }
    }

    #[inline(never)]
    fn show(&mut self, expression: &Expression) -> Ran<()> {
        let value = self.evaluate(expression)?;
        match expression {
            Expression::Assign(..) => Ok(()),
            Expression::Call(name, _)
                if self
                    .functions
                    .get(name)
                    .is_some_and(|function| function.void) =>
            {
                Ok(())
            }
            _ => self.print_number(value).and_then(|()| self.write(b"\n")),
        }
    }

    fn print(&mut self, item: &Printed) -> Ran<()> {
        match item {
            Printed::Text(text) => self.write(text),
            Printed::Value(expression) => self
                .evaluate(expression)
                .and_then(|value| self.print_number(value)),
        }
    }

    fn print_number(&mut self, value: Number) -> Ran<()> {
        self.write(value.format(self.output_base).as_bytes())?;
        self.store(("last", None), value)
    }

    fn write(&mut self, bytes: &[u8]) -> Ran<()> {
        for &byte in bytes {
            self.column = if byte == b'\n' { 0 } else { self.column + 1 };
            if self.column + 1 == self.line_length {
                Stdout.write_all(b"\\\n")?;
                self.column = 1;
            }
            Stdout.write_all(&[byte])?;
        }
        Ok(())
    }

    fn evaluate(&mut self, expression: &Expression) -> Ran {
        self.deeper()?;
        let value = match expression {
            Expression::Constant(digits) => Ok(Number::parse(
                digits,
                self.constant_base.unwrap_or(self.input_base),
            )),
            Expression::Load(place) => self.slot(place).map(|slot| self.load(slot)),
            Expression::Assign(place, operator, value) => self.assign(place, *operator, value),
            Expression::Step {
                place,
                down,
                yields_old,
            } => self.step(place, *down, *yields_old),
            Expression::Negate(inner) => self.evaluate(inner).map(Number::negate),
            Expression::Not(inner) => self.holds(inner).map(|holds| truth(!holds)),
            Expression::Chain(first, rest) => self.chain(first, rest),
            Expression::Call(name, arguments) => self.call(name, arguments),
        };
        self.depth -= 1;
        value
    }

    #[inline(never)]
    fn chain(&mut self, first: &Expression, rest: &[(&str, Expression)]) -> Ran {
        let mut value = self.evaluate(first)?;
        for (operator, operand) in rest {
            value = match *operator {
                "&&" => truth(!value.is_zero() && self.holds(operand)?),
                "||" => truth(!value.is_zero() || self.holds(operand)?),
                _ => self
                    .evaluate(operand)
                    .and_then(|operand| self.apply(&value, operator, operand))?,
            };
        }
        Ok(value)
    }

    #[inline(never)]
    fn apply(&self, left: &Number, operator: &str, right: Number) -> Ran {
        Ok(match operator {
            "+" => left.add(&right),
            "-" => left.add(&right.negate()),
            "*" => left.multiply(&right, self.scale),
            "/" => left.divide(&right, self.scale).ok_or("Divide by zero")?,
            "%" => left.remainder(&right, self.scale).ok_or("Modulo by zero")?,
            "^" => {
                if right.scale() > 0 {
                    self.report("warning", "non-zero scale in exponent")?;
                }
                left.power(right.whole(), self.scale)?
            }
            "<" => truth(left.compare(&right).is_lt()),
            "<=" => truth(left.compare(&right).is_le()),
            ">" => truth(left.compare(&right).is_gt()),
            ">=" => truth(left.compare(&right).is_ge()),
            "==" => truth(left.compare(&right).is_eq()),
            _ => truth(left.compare(&right).is_ne()),
        })
    }

    #[inline(never)]
    fn assign(&mut self, place: &Place, operator: Option<&str>, value: &Expression) -> Ran {
        let slot = self.slot(place)?;
        let old = operator.map(|operator| (self.load(slot), operator));
        let mut value = self.evaluate(value)?;
        if let Some((old, operator)) = old {
            value = self.apply(&old, operator, value)?;
        }
        self.store(slot, value.clone()).map(|()| value)
    }

    #[inline(never)]
    fn step(&mut self, place: &Place, down: bool, yields_old: bool) -> Ran {
        let slot = self.slot(place)?;
        let old = self.load(slot);
        let new = self.apply(&old, if down { "-" } else { "+" }, 1.into())?;
        self.store(slot, new.clone())?;
        Ok(if yields_old { old } else { new })
    }

    fn slot<'a>(&mut self, place: &'a Place) -> Ran<Slot<'a>> {
        match place {
            Place::Variable(name) => Ok((name, None)),
            Place::Element(name, index) => match self.evaluate(index)?.whole() {
                index @ 0..=MAX_INDEX => Ok((name, Some(index))),
                _ => Err(Stop::Error(format!(
                    "Array {name} subscript out of bounds."
                ))),
            },
        }
    }

    fn load(&self, slot: Slot) -> Number {
        match slot {
            (name, Some(index)) => self
                .arrays
                .get(name)
                .and_then(|array| array.borrow().get(&index).cloned())
                .unwrap_or_default(),
            ("scale", _) => self.scale.into(),
            ("ibase", _) => self.input_base.into(),
            ("obase", _) => self.output_base.into(),
            (name, _) => self.variables.get(name).cloned().unwrap_or_default(),
        }
    }

    fn store(&mut self, slot: Slot, value: Number) -> Ran<()> {
        match slot {
            (name, Some(index)) => drop(self.array(name).borrow_mut().insert(index, value)),
            (name @ "scale", _) => self.scale = self.clamp(name, &value, 0, MAX_DIGITS)?,
            (name @ "ibase", _) => self.input_base = self.clamp(name, &value, 2, 36)?,
            (name @ "obase", _) => {
                self.output_base = self.clamp(name, &value, 2, i32::MAX.cast_unsigned())?
            }
            (name, _) => drop(self.variables.insert(name.into(), value)),
        }
        Ok(())
    }

    fn clamp(&self, name: &str, value: &Number, least: u32, most: u32) -> Ran<u32> {
        let wanted = value.whole();
        let allowed = wanted.clamp(least.into(), most.into());
        if allowed != wanted {
            let fault = if wanted < allowed { "small" } else { "large" };
            self.report("warning", &format!("{name} too {fault}, set to {allowed}"))?;
        }
        Ok(allowed as u32)
    }

    fn array(&mut self, name: &str) -> Array {
        self.arrays.entry(name.into()).or_default().clone()
    }
}

fn truth(holds: bool) -> Number {
    u32::from(holds).into()
}
