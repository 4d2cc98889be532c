//! The stream editor: `parse` turns a script into commands, and `run` applies them to each line.

mod address;
mod in_place;
mod input;
mod output;
mod parse;
mod run;
mod script;
mod settings;
mod source;
mod substitute;

use std::io::{Read, Write};

use tapebox_toolkit::{
    Arguments, Failure, Input, Options, Spec, Takes, Tool, describe, print_answer, text,
};

use crate::settings::Settings;
use crate::source::Source;

const HELP: &str = include_str!("help.txt");

const OPTIONS: &[Spec] = &[
    ("-n --quiet --silent", Takes::Nothing),
    ("-e --expression", Takes::Value),
    ("-f --file", Takes::Value),
    ("-E -r --regexp-extended", Takes::Nothing),
    ("-i --in-place", Takes::OptionalValue),
    ("-l --line-length", Takes::Value),
    ("-s --separate", Takes::Nothing),
    ("-u --unbuffered", Takes::Nothing),
    ("-z --null-data --zero-terminated", Takes::Nothing),
    ("-b --binary", Takes::Nothing),
    ("--follow-symlinks", Takes::Nothing),
    ("--sandbox", Takes::Nothing),
    ("--posix", Takes::Nothing),
    ("--debug", Takes::Nothing),
    ("--help", Takes::Nothing),
    ("--version", Takes::Nothing),
];

fn main() {
    tapebox_toolkit::main(&[Tool::new("sed", sed, 4)]);
}

fn sed(arguments: Arguments) -> Result<u8, Failure> {
    let mut settings = Settings {
        line_end: b'\n',
        wrap_at: 70,
        ..Settings::default()
    };
    let mut source = Source::default();
    let mut options = Options::new(arguments, OPTIONS);
    for option in &mut options {
        let option = option.map_err(|failure| failure.with_status(1))?;
        let value = option.value.unwrap_or_default();
        match option.name {
            "-n" => settings.quiet = true,
            "-e" => source.add(&value, None),
            "-f" => source.add(&read_script(&value)?, Some(&value)),
            "-E" => settings.extended = true,
            "-i" => (settings.in_place, settings.separate) = (Some(value), true),
            "-l" => settings.wrap_at = text(&value).parse().unwrap_or(0),
            "-s" => settings.separate = true,
            "-u" => settings.unbuffered = true,
            "-z" => settings.line_end = 0,
            "-b" => {}
            "--follow-symlinks" => settings.follow_links = true,
            "--sandbox" => settings.sandbox = true,
            "--help" => return print_answer(HELP),
            "--version" => return print_answer("sed (tapebox, compatible with GNU sed) 4.9\n"),
            name => return Err(Failure::unsupported(name).with_status(1)),
        }
    }
    let mut files = options.operands;
    if source.is_empty() {
        if files.is_empty() {
            std::io::stderr().write_all(HELP.as_bytes())?;
            return Ok(1);
        }
        source.add(&files.remove(0), None);
    }
    settings.quiet |= source.text().starts_with(b"#n");
    let script = parse::parse(&source, &settings)?;
    if files.is_empty() {
        if settings.in_place.is_some() {
            return Err(Failure::new("no input files"));
        }
        files.push(b"-".to_vec());
    }
    run::run(&script, files, &settings)
}

fn read_script(name: &[u8]) -> Result<Vec<u8>, Failure> {
    let mut script = Vec::new();
    let read = Input::open(name).and_then(|mut input| input.read_to_end(&mut script));
    read.map_err(|error| cannot("open file", name, &error))?;
    Ok(script)
}

fn cannot(action: &str, name: &[u8], error: &std::io::Error) -> Failure {
    Failure::new(format_args!(
        "couldn't {action} {}: {}",
        text(name),
        describe(error)
    ))
}
