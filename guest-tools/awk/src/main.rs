//! POSIX awk with gawk's common extensions.
//!
//! [`parser`] builds a tree whose variables are slots, and [`interpreter`] walks it.

mod array;
mod ast;
mod builtin;
mod characters;
mod format;
mod interpreter;
mod lexer;
mod number;
mod parser;
mod reader;
mod record;
mod regex;
mod splitter;
mod stack;
mod streams;
mod string_table;
mod time;
mod value;

use tapebox_toolkit::Takes::{Nothing, OptionalValue, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, Tool, print_answer, text};

const HELP: &str = "\
Usage: awk [OPTION]... 'PROGRAM' [FILE | NAME=VALUE]...
  or:  awk [OPTION]... -f PROGRAM_FILE [FILE | NAME=VALUE]...
Run an awk program on each record of the FILEs, or of standard input.

  -F, --field-separator=FS    split fields at FS
  -v, --assign=NAME=VALUE     set a variable before the program starts
  -f, --file=FILE             take program text from FILE
  -e, --source=TEXT           take program text from TEXT
  -E, --exec=FILE             like -f, as the last option, with no assignments among the operands
  -i, --include=FILE          take program text from FILE once; -i inplace edits the input files
  -b, --characters-as-bytes   treat text as bytes, not UTF-8
  -h, --help                  show this help
  -V, --version               show the version
";

const VERSION: &str = concat!(
    "awk (tapebox) ",
    env!("CARGO_PKG_VERSION"),
    ", compatible with GNU Awk 5.2\n"
);

const OPTIONS: &[Spec] = &[
    ("-F --field-separator", Value),
    ("-v --assign", Value),
    ("-f --file", Value),
    ("-e --source", Value),
    ("-E --exec", Value),
    ("-i --include", Value),
    ("-b --characters-as-bytes", Nothing),
    ("-h --help --usage", Nothing),
    ("-V --version", Nothing),
    ("-W", Value),
    // These change nothing that a program can see.
    (
        "-r --re-interval -O --optimize -s --no-optimize -N --use-lc-numeric",
        Nothing,
    ),
    ("--bignum -M", Nothing),
    ("--debug -D", OptionalValue),
    ("--dump-variables -d", OptionalValue),
    ("--lint -L", OptionalValue),
    ("--load -l", Value),
    ("--non-decimal-data -n", Nothing),
    ("--posix -P", Nothing),
    ("--pretty-print -o", OptionalValue),
    ("--profile -p", OptionalValue),
    ("--sandbox -S", Nothing),
    ("--traditional -c", Nothing),
];

fn misuse(message: impl std::fmt::Display) -> Failure {
    Failure::usage(message).with_status(1)
}

/// Reads a file, which may lie on `AWKPATH` and have `.awk` left off its name.
fn read_program(name: &str) -> Result<Vec<u8>, Failure> {
    let read = |path: &str| {
        std::fs::read(path).or_else(|error| std::fs::read(format!("{path}.awk")).or(Err(error)))
    };
    let mut content = read(if name == "-" { "/dev/stdin" } else { name });
    if let (false, Ok(directories)) = (name.contains('/'), std::env::var("AWKPATH")) {
        let found = directories
            .split(':')
            .find_map(|directory| read(&format!("{directory}/{name}")).ok());
        content = found.map_or(content, Ok);
    }
    let subject = format!("fatal: cannot open source file `{name}' for reading");
    content.map_err(|error| Failure::io(subject, &error))
}

fn awk(arguments: Arguments) -> Result<u8, Failure> {
    let mut options = Options::new(arguments, OPTIONS).stop_at_operand();
    let mut invocation = interpreter::Invocation {
        assignments: Vec::new(),
        operands: Vec::new(),
        operands_assign: true,
    };
    let mut sources = Vec::new();
    while let Some(given) = options.next() {
        let given = given.map_err(|failure| failure.with_status(1))?;
        let value = given.value.unwrap_or_default();
        match given.name {
            "-F" => invocation.assignments.push([b"FS=", &value[..]].concat()),
            "-v" if value.contains(&b'=') => invocation.assignments.push(value),
            "-v" => {
                return Err(misuse(format_args!(
                    "`{}' argument to `-v' not in `var=value' form",
                    text(&value)
                )));
            }
            "-f" | "-e" | "-i" => sources.push((given.name, value)),
            "-E" => {
                sources.push(("-f", value));
                invocation
                    .operands
                    .extend(std::iter::from_fn(|| options.next_argument()));
                invocation.operands_assign = false;
            }
            "-b" => characters::use_bytes(),
            "-h" => return print_answer(HELP),
            "-V" => return print_answer(VERSION),
            "-W" if b"version".starts_with(&value) => return print_answer(VERSION),
            "-W" => return Err(Failure::unsupported(format_args!("-W {}", text(&value)))),
            "-r" => {}
            name => return Err(Failure::unsupported(name)),
        }
    }
    if !tapebox_posix_regex::locale_is_utf8() {
        characters::use_bytes();
    }
    let mut operands = options.operands.into_iter();
    if sources.iter().all(|(option, _)| *option == "-i") {
        sources.push((
            "-e",
            operands.next().ok_or_else(|| misuse("no program given"))?,
        ));
    }
    invocation.operands.extend(operands);
    let mut builder = parser::Builder::new(read_program);
    for (option, value) in &sources {
        match *option {
            "-f" => builder.add_file(value)?,
            "-i" => builder.include(value)?,
            _ => builder.add_text("cmd. line", value)?,
        }
    }
    Ok(interpreter::run(&builder.finish()?, invocation))
}

fn main() {
    tapebox_toolkit::main(&["awk", "gawk"].map(|name| Tool::new(name, awk, 2)));
}
