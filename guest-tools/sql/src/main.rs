//! `sql`: read-only queries to the databases that the run was given.

mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "tool", type_section_suffix: "sql" });
}

use std::io::{self, ErrorKind, Read, Write};

use bindings::tapebox::sys::sql::{self, Format};
use tapebox_toolkit::{
    Arguments, Failure, Input, Options, Spec, Stdout, Takes, Tool, print_answer, text,
};

const SPECS: &[Spec] = &[
    ("--csv", Takes::Nothing),
    ("--tsv", Takes::Nothing),
    ("--json --jsonl", Takes::Nothing),
    ("--format -f", Takes::Value),
    ("--no-header -N", Takes::Nothing),
    ("--list -l", Takes::Nothing),
    ("--tables", Takes::Nothing),
    ("--help -h", Takes::Nothing),
    ("--version", Takes::Nothing),
];
const QUERY_FAILED: u8 = 1;

fn main() {
    tapebox_toolkit::main(&[Tool::new("sql", run, 2)]);
}

fn run(mut arguments: Arguments) -> Result<u8, Failure> {
    // A statement that starts with a comment would be taken for an option.
    for argument in &mut arguments {
        if argument.starts_with(b"--") && argument.contains(&b'\n') {
            argument.insert(0, b' ');
        }
    }
    let (mut format, mut header, mut listing) = (None, true, None);
    let mut options = Options::new(arguments, SPECS);
    for option in &mut options {
        let option = option?;
        match option.name {
            "--help" => return print_answer(include_str!("help.txt")),
            "--version" => {
                return print_answer(concat!("sql (tapebox) ", env!("CARGO_PKG_VERSION"), "\n"));
            }
            "--list" | "--tables" => listing = Some(option.name),
            "--no-header" => header = false,
            "--format" => format = Some(format_named(&text(&option.value.unwrap_or_default()))?),
            flag => format = Some(format_named(flag.trim_start_matches('-'))?),
        }
    }
    if let (Some(listing), Some(Format::Csv | Format::Json)) = (listing, format) {
        return Err(Failure::usage(format_args!(
            "{listing} has no form in CSV or JSON"
        )));
    }
    let format = format.unwrap_or(Format::Csv);
    let operands: Result<Vec<_>, _> = (options.operands.iter())
        .map(|word| str::from_utf8(word))
        .collect();
    let operands = operands.map_err(|_| Failure::new("names and queries must be UTF-8"))?;
    let (name, started) = match (listing, &operands[..]) {
        (Some("--list"), []) => return list(),
        (Some("--tables"), &[name]) => (name, sql::tables(name)),
        (None, &[name] | &[name, "-"]) if is_known(name) => {
            (name, sql::query(name, &read_query()?, format, header))
        }
        (None, &[name]) => return Err(unknown(name)),
        (None, &[name, query]) => (name, sql::query(name, query, format, header)),
        _ => {
            return Err(Failure::usage(
                "expected DB and one quoted QUERY, or --list, or --tables DB",
            ));
        }
    };
    started.map_err(|errno| match os_error(errno) {
        error if error.kind() == ErrorKind::NotFound => unknown(name),
        error if error.kind() == ErrorKind::FileTooLarge => {
            Failure::new("the query is longer than the limit of 1 MiB")
        }
        error => Failure::io(name, &error),
    })?;
    copy_result(name)
}

fn copy_result(name: &str) -> Result<u8, Failure> {
    let failed =
        |_| Failure::new(format_args!("{name}: {}", sql::last_error())).with_status(QUERY_FAILED);
    loop {
        let block = sql::read().map_err(failed)?;
        if block.is_empty() {
            return Ok(0);
        }
        (Stdout.write_all(&block).and_then(|()| Stdout.flush()))
            .map_err(|error| Failure::io("write error", &error))?;
    }
}

fn format_named(name: &str) -> Result<Format, Failure> {
    match name {
        "csv" => Ok(Format::Csv),
        "tsv" => Ok(Format::Tsv),
        "json" | "jsonl" => Ok(Format::Json),
        _ => Err(Failure::usage(format_args!(
            "unknown format '{name}': expected csv, tsv or json"
        ))),
    }
}

fn read_query() -> Result<String, Failure> {
    let mut query = String::new();
    (Input::stdin().read_to_string(&mut query))
        .map_err(|error| Failure::io("standard input", &error))?;
    Ok(query.trim_start_matches('\u{feff}').into())
}

fn list() -> Result<u8, Failure> {
    for database in sql::databases() {
        writeln!(Stdout, "{}\t{}", database.name, database.dialect)?;
    }
    Ok(0)
}

fn is_known(name: &str) -> bool {
    sql::databases().iter().any(|known| known.name == name)
}

fn unknown(name: &str) -> Failure {
    let names: Vec<_> = (sql::databases().into_iter())
        .map(|database| database.name)
        .collect();
    let known = match names.is_empty() {
        true => "none".into(),
        false => names.join(", "),
    };
    Failure::new(format_args!(
        "{name}: no such database; this run has {known}"
    ))
}

fn os_error(errno: u16) -> io::Error {
    io::Error::from_raw_os_error(errno.into())
}
