//! `bc`, after GNU's.

mod lexer;
mod machine;
mod number;
mod parser;
mod syntax;

use std::io::{self, BufRead, Write};

use tapebox_toolkit::Takes::Nothing;
use tapebox_toolkit::{Arguments, Failure, Input, Options, Spec, Stdout, text};

use crate::{Outcome, cli};
use machine::{Machine, Stop};
use parser::Parser;
use syntax::Item;

const HELP: &str = "\
Usage: bc [-lq] [FILE]...
A calculator for decimal numbers of any length. It runs each FILE, then standard input.

  -l, --mathlib  set scale to 20, and define s(x), c(x), a(x), l(x), e(x) and j(n, x)
  -q, --quiet    print no welcome; there is none

Lines are broken at BC_LINE_LENGTH columns (by default 70), or never if that is 0.
";

const SPECS: &[Spec] = &[
    ("-l --mathlib", Nothing),
    ("-q --quiet", Nothing),
    ("--help -h", Nothing),
    ("--version -v", Nothing),
];

const MATH_LIBRARY: &[u8] = include_bytes!("math.bc");

pub fn run(arguments: Arguments) -> Outcome {
    let preset = std::env::var("BC_ENV_ARGS").unwrap_or_default();
    let arguments = preset
        .split_whitespace()
        .map(Vec::from)
        .chain(arguments)
        .collect();
    let (flags, files) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let mut machine = Machine::new();
    if flags.iter().any(|&(name, _)| name == "-l") {
        interpret(&mut machine, "(library)", &mut { MATH_LIBRARY })?;
        machine.seal_library();
    }
    for file in files {
        let name = text(&file);
        let mut input = Input::open(&file)
            .map_err(|_| Failure::new(format_args!("File {name} is unavailable.")))?;
        if !interpret(&mut machine, &name, &mut input)? {
            return Ok(0);
        }
    }
    interpret(&mut machine, "(standard_in)", &mut Input::stdin())?;
    Ok(0)
}

/// Returns false if the program ends here. As in GNU's, a mistake costs only its own line.
fn interpret(machine: &mut Machine, name: &str, input: &mut dyn BufRead) -> io::Result<bool> {
    let mut parser = Parser::new(input);
    loop {
        match parser.item() {
            _ if parser.has_quit() => return Ok(false),
            Ok(Item::End) => return parser.finish().map(|()| true),
            Ok(Item::Definition(name, function)) => machine.define(name, function),
            Ok(Item::Line(statements)) => match machine.run(&statements) {
                Ok(()) => {}
                Err(Stop::Halt) => return Ok(false),
                Err(Stop::Output(error)) => return Err(error),
                Err(Stop::Error(message)) => machine.report("error", &message)?,
            },
            Err(message) => {
                complain(&format!("{name} {}: {message}", parser.line()))?;
                parser.recover();
            }
        }
    }
}

fn complain(message: &str) -> io::Result<()> {
    Stdout.flush()?;
    io::stderr().write_all(format!("{message}\n").as_bytes())
}
