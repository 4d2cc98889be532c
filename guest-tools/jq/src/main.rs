//! jq, on the compiler and interpreter of jaq-core.
//!
//! jaq departs from jq on purpose, and often silently: in its numbers, in indexing and assignment,
//! in the precedence of operators and in many builtins. So the values, the parser and the builtins
//! here are our own, and follow jq.

mod arithmetic;
mod builtins;
mod engine;
mod inputs;
mod items;
mod json;
mod object;
mod options;
mod paths;
mod stack;
mod syntax;
mod value;

use std::io::{self, Write};
use std::ops::ControlFlow;

use tapebox_toolkit::{Arguments, Failure, Stdout, Tool, print_answer};

use engine::Program;
use inputs::{INPUTS, Inputs, complain};
use options::{Request, Settings};
use value::{Outcome, Value, fail};

const FALSE_STATUS: u8 = 1;
const USAGE_STATUS: u8 = 2;
const COMPILE_STATUS: u8 = 3;
/// For input that is not JSON, and under `-e` for no results.
const NO_RESULT_STATUS: u8 = 4;
const ERROR_STATUS: u8 = 5;

fn compile(settings: &Settings) -> Result<Program, Failure> {
    let source: &str = settings.filter.clone().leak();
    let named = Value::object(settings.named.iter().cloned());
    let mut variables = vec![(
        "$ARGS",
        Value::object([
            ("positional", settings.positional.clone().into()),
            ("named", named),
        ]),
    )];
    variables.extend(
        settings
            .named
            .iter()
            .map(|(name, value)| (&*format!("${name}").leak(), value.clone())),
    );
    Program::compile(source, variables).map_err(|mistakes| {
        let mut report = String::new();
        for syntax::Mistake { message, at } in &mistakes {
            let before = source
                .get(..at.as_ptr().addr().wrapping_sub(source.as_ptr().addr()))
                .unwrap_or_default();
            let number = before.split('\n').count();
            let line = source.split('\n').nth(number - 1).unwrap_or_default();
            let padding = " ".repeat(before.rsplit('\n').next().map_or(0, str::len));
            report +=
                &format!("error: {message} at <top-level>, line {number}:\n{line}{padding}\njq: ");
        }
        let plural = if mistakes.len() == 1 { "" } else { "s" };
        Failure::new(format_args!(
            "{report}{} compile error{plural}",
            mistakes.len()
        ))
        .with_status(COMPILE_STATUS)
    })
}

struct Printer {
    settings: Settings,
    line: String,
    /// Whether the last result was true.
    last_truth: Option<bool>,
    /// As in jq, only an error on the last input sets the exit status.
    has_failed: bool,
}

impl Printer {
    fn render(&mut self, result: &Value) -> Outcome<()> {
        let Settings {
            style,
            prefix,
            suffix,
            raw_output,
            ..
        } = &self.settings;
        self.line.clear();
        match result.as_str().filter(|_| *raw_output && !style.ascii_only) {
            Some(text) if *suffix == "\0" && text.contains('\0') => {
                return fail("Cannot dump a string containing NUL with --raw-output0 option");
            }
            Some(text) => self.line += text,
            None => {
                self.line += prefix;
                json::write(&mut self.line, result, style);
            }
        }
        self.line += suffix;
        self.last_truth = Some(result.is_true());
        Ok(())
    }

    fn write(&self) -> io::Result<()> {
        Stdout.write_all(self.line.as_bytes())?;
        if self.settings.unbuffered {
            Stdout.flush()
        } else {
            Ok(())
        }
    }
}

fn report(error: Value) {
    let position = INPUTS.with_borrow(Inputs::position);
    let remark = if error.as_str().is_some() {
        ""
    } else {
        " (not a string)"
    };
    complain(&format!(
        "jq: error (at {position}){remark}: {}\n",
        error.text()
    ));
}

/// Prints the results for one input. Breaks with an exit status if the program halts.
fn process(program: &Program, printer: &mut Printer, input: Value) -> io::Result<ControlFlow<u8>> {
    printer.has_failed = false;
    for result in program.run(input) {
        match result
            .and_then(|result| Ok(printer.render(&result)?))
            .map_err(|exception| exception.get_err())
        {
            Ok(()) => printer.write()?,
            Err(Ok(error)) => {
                report(error.into_val());
                printer.has_failed = true;
                break;
            }
            Err(Err(halt)) => {
                return Ok(ControlFlow::Break(
                    halt.get_halt().map_or(ERROR_STATUS, |status| status as u8),
                ));
            }
        }
    }
    Ok(ControlFlow::Continue(()))
}

fn jq(arguments: Arguments) -> Result<u8, Failure> {
    let settings = match options::parse(arguments)? {
        Request::Run(settings) => settings,
        Request::Show(text) => return print_answer(text),
    };
    let program = compile(&settings)?;
    let parser = (!settings.raw_input).then(|| json::Parser::new(settings.streams));
    INPUTS.set(Inputs::new(settings.files.clone(), parser, settings.slurps));
    let inputs: &mut dyn Iterator<Item = _> = if settings.null_input {
        &mut std::iter::once(Ok(Value::Null))
    } else {
        &mut std::iter::from_fn(|| INPUTS.with_borrow_mut(Inputs::next))
    };
    let mut printer = Printer {
        settings,
        line: String::new(),
        last_truth: None,
        has_failed: false,
    };
    for input in inputs {
        let Ok(input) = input.inspect_err(|message| complain(&format!("parse error: {message}\n")))
        else {
            return Ok(NO_RESULT_STATUS);
        };
        if let ControlFlow::Break(status) = process(&program, &mut printer, input)? {
            return Ok(status);
        }
    }
    Ok(match (printer.settings.exit_status, printer.last_truth) {
        _ if INPUTS.with_borrow(|inputs| inputs.has_failed) => USAGE_STATUS,
        _ if printer.has_failed => ERROR_STATUS,
        (true, None) => NO_RESULT_STATUS,
        (true, Some(false)) => FALSE_STATUS,
        _ => 0,
    })
}

fn main() {
    tapebox_toolkit::main(&[Tool::new("jq", jq, USAGE_STATUS)]);
}
