//! Runs a program. This file has the state and the course of a run; the others add to [`Interpreter`].

mod arrays;
mod builtins;
mod execute;
mod expression;
mod in_place;
mod input;
mod operators;
mod places;
mod settings;
mod strings;

use std::collections::HashMap;
use std::fmt::Display;
use std::io;
use std::rc::Rc;

use foldhash::fast::FixedState;
use tapebox_toolkit::{describe, text, warn};

use crate::array::{Array, Key};
use crate::ast::{Block, Function, Location, Program, Rule, Selector, special};
use crate::reader::Terminator;
use crate::record::Record;
use crate::regex::Pattern;
use crate::streams::Streams;
use crate::value::Value;

const FATAL_STATUS: u8 = 2;

/// What the command line gives a program.
pub struct Invocation {
    /// Each `NAME=value`.
    pub assignments: Vec<Vec<u8>>,
    pub operands: Vec<Vec<u8>>,
    /// Whether an operand may be an assignment.
    pub operands_assign: bool,
}

/// Why statements stop running in order.
#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Break,
    Continue,
    Return,
    Next,
    NextFile,
    Exit,
    /// An error, which has been reported.
    Fatal,
}

type Outcome<T = ()> = Result<T, Jump>;

struct Interpreter<'a> {
    program: &'a Program,
    /// The global variables, then the locals of each call in progress.
    slots: Vec<Value>,
    /// Where the present function's locals start.
    frame: usize,
    function: Option<&'a Function>,
    call_depth: usize,
    returned: Value,
    location: Location,
    status: u8,
    record: Record,
    streams: Streams,
    files: input::Files,
    terminator: Terminator,
    /// `ORS`.
    line_ending: Vec<u8>,
    /// `OFMT`.
    output_format: Vec<u8>,
    patterns: HashMap<Rc<[u8]>, Rc<Pattern>, FixedState>,
    /// Empty buffers, kept for their capacity.
    spare_buffers: Vec<Vec<u8>>,
    /// The last long string that was found to be ASCII, so that loops over it stay linear.
    known_ascii: Value,
    random: builtins::Random,
}

/// Returns the exit status.
pub fn run(program: &Program, invocation: Invocation) -> u8 {
    let mut interpreter = Interpreter {
        program,
        slots: vec![Value::Unset; program.globals.len()],
        frame: 0,
        function: None,
        call_depth: 0,
        returned: Value::Unset,
        location: Location::default(),
        status: 0,
        record: Record::new(),
        streams: Streams::new(),
        files: input::Files::new(invocation.operands_assign),
        terminator: Terminator::Byte(b'\n'),
        line_ending: Vec::new(),
        output_format: Vec::new(),
        patterns: HashMap::default(),
        spare_buffers: Vec::new(),
        known_ascii: Value::Unset,
        random: builtins::Random::new(1),
    };
    let ran = interpreter
        .initialize(invocation)
        .and_then(|()| interpreter.run_sections());
    let edited = interpreter.finish_edit(ran.is_ok());
    let closed = interpreter
        .streams
        .close_all()
        .map_err(|error| interpreter.failed("close failed", &error));
    let status = if ran.and(edited).and(closed).is_ok() {
        interpreter.status
    } else {
        FATAL_STATUS
    };
    // The process is about to end, and freeing large arrays would only delay that.
    std::mem::forget(interpreter);
    status
}

impl Interpreter<'_> {
    fn run_sections(&mut self) -> Outcome {
        let unless_fatal = |outcome| {
            if outcome == Err(Jump::Fatal) {
                outcome
            } else {
                Ok(())
            }
        };
        let program = self.program;
        unless_fatal(
            self.section("BEGIN", &program.begin)
                .and_then(|()| self.main_loop()),
        )?;
        // After an `exit`, what `END` prints is no part of the file that was being edited.
        self.finish_edit(true)?;
        unless_fatal(self.section("END", &program.end))
    }

    /// Runs the actions of a special pattern, from which a function may try to skip records.
    fn section(&mut self, name: &str, block: &Block) -> Outcome {
        match self.block(block) {
            Err(Jump::Next) => {
                Err(self.fatal(format_args!("`next' cannot be called from a `{name}' rule")))
            }
            Err(Jump::NextFile) if name != "BEGINFILE" => Err(self.fatal(format_args!(
                "`nextfile' cannot be called from a `{name}' rule"
            ))),
            outcome => outcome,
        }
    }

    fn main_loop(&mut self) -> Outcome {
        let rules = &self.program.rules;
        let mut in_range = vec![false; rules.len()];
        let mut text = Vec::new();
        while self.program.reads_input && self.read_main(&mut text)? {
            self.record.swap_text(&mut text);
            text.clear();
            match rules
                .iter()
                .zip(&mut in_range)
                .try_for_each(|(rule, in_range)| self.rule(rule, in_range))
            {
                Ok(()) | Err(Jump::Next) => {}
                Err(Jump::NextFile) => self.end_file()?,
                Err(jump) => return Err(jump),
            }
        }
        Ok(())
    }

    fn rule(&mut self, rule: &Rule, in_range: &mut bool) -> Outcome {
        self.location = rule.location;
        let is_selected = match &rule.selector {
            Selector::Always => true,
            Selector::When(condition) => self.test(condition)?,
            Selector::Range(first, last) => {
                let is_inside = *in_range || self.test(first)?;
                *in_range = is_inside && !self.test(last)?;
                is_inside
            }
        };
        if is_selected {
            self.block(&rule.action)
        } else {
            Ok(())
        }
    }

    /// `CONVFMT`.
    #[inline]
    fn number_format(&self) -> &[u8] {
        &self.record.number_format
    }

    #[inline]
    fn take_buffer(&mut self) -> Vec<u8> {
        self.spare_buffers.pop().unwrap_or_default()
    }

    #[inline]
    fn return_buffer(&mut self, mut buffer: Vec<u8>) {
        buffer.clear();
        self.spare_buffers.push(buffer);
    }

    /// `ARGV`, `ENVIRON` or `PROCINFO`, which nothing can turn into a scalar.
    fn special_array(&self, slot: usize) -> Rc<Array> {
        self.slots[slot].as_array().cloned().unwrap_or_default()
    }

    /// The text of an element of a special array, or nothing.
    fn special_element(&self, slot: usize, key: &Key) -> Rc<[u8]> {
        self.special_array(slot)
            .get(key)
            .unwrap_or_default()
            .into_text(self.number_format())
    }

    /// Lists `ENVIRON` for a command, when called.
    fn environment(&self) -> impl Fn() -> Vec<Vec<u8>> + use<> {
        let variables = self.special_array(special::ENVIRON);
        move || {
            let entry = |name: &Key| {
                let value = variables.get(name).unwrap_or_default();
                [
                    &name.text(),
                    &b"="[..],
                    &value.text(crate::format::DEFAULT_NUMBER_FORMAT),
                ]
                .concat()
            };
            variables.keys().iter().map(entry).collect()
        }
    }

    fn set_errno(&mut self, error: &io::Error) {
        self.slots[special::ERRNO] = Value::string(describe(error).as_bytes());
    }

    fn report(&self, severity: &str, message: &dyn Display) {
        let Location { source, line } = self.location;
        let mut place = String::new();
        if line > 0 {
            place = format!("{}:{line}: ", self.program.sources[source as usize]);
        }
        let record = self.slots[special::FNR].number();
        if record > 0.0 {
            place += &format!(
                "(FILENAME={} FNR={record}) ",
                text(self.slots[special::FILENAME].stored_text())
            );
        }
        warn(format_args!("{place}{severity}: {message}"));
    }

    #[cold]
    #[inline(never)]
    fn warn(&self, message: impl Display) {
        self.report("warning", &message);
    }

    /// For the expressions whose frames are too large for the stack's reserve to hold many.
    #[inline]
    fn check_stack(&self) -> Outcome<()> {
        if crate::stack::is_exhausted() {
            return Err(self.fatal("calls and expressions are nested too deeply"));
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn fatal(&self, message: impl Display) -> Jump {
        self.report("fatal", &message);
        Jump::Fatal
    }

    #[cold]
    fn failed(&self, action: impl Display, error: &io::Error) -> Jump {
        self.fatal(format_args!("{action}: {}", describe(error)))
    }
}
