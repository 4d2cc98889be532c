//! `kv`: the store's key-value table.

use std::io::{self, Read, Write};

use tapebox_process::{keys, os_error};
use tapebox_toolkit::{Arguments, Failure, Input, Stdout};

use crate::{Outcome, cli};

const HELP: &str = "\
Usage: kv get KEY
       kv set KEY JSON     with - for JSON, the value is standard input
       kv delete KEY
       kv list [PREFIX]
Reads and writes the store's key-value table, whose values are JSON.

Exit status: 1 if there is no such key, 2 for any other failure.
";

pub fn run(arguments: Arguments) -> Outcome {
    cli::answer(arguments.first().map_or(b"", Vec::as_slice), HELP)?;
    let words: Result<Vec<&str>, _> = arguments.iter().map(|word| str::from_utf8(word)).collect();
    match words.map_err(|_| Failure::new("keys and values must be UTF-8"))?[..] {
        ["get", key] => {
            let value = keys::get(key).map_err(|errno| failure(key, errno))?;
            writeln!(Stdout, "{}", value.trim_end())?;
        }
        ["set", key, "-"] => {
            let mut value = String::new();
            Input::stdin()
                .read_to_string(&mut value)
                .map_err(|error| Failure::io("standard input", &error))?;
            set(key, &value)?;
        }
        ["set", key, value] => set(key, value)?,
        ["delete", key] => keys::delete(key).map_err(|errno| failure(key, errno))?,
        ["list"] => list("")?,
        ["list", prefix] => list(prefix)?,
        _ => {
            return Err(Failure::usage(
                "expected get KEY, set KEY JSON, delete KEY or list [PREFIX]",
            ));
        }
    }
    Ok(0)
}

fn set(key: &str, value: &str) -> Outcome<()> {
    keys::set(key, value.trim_ascii()).map_err(|errno| match os_error(errno).kind() {
        io::ErrorKind::InvalidInput => Failure::new(format_args!(
            "{key}: the value is not JSON\n\
             A string needs double quotes of its own: kv set KEY '\"some text\"'\n\
             To store any text as a string: jq -Rs . FILE | kv set KEY -"
        )),
        _ => failure(key, errno),
    })
}

fn list(prefix: &str) -> Outcome<()> {
    let found = keys::find(prefix).map_err(os_error)?;
    Ok(found.iter().try_for_each(|key| writeln!(Stdout, "{key}"))?)
}

fn failure(key: &str, errno: u16) -> Failure {
    match os_error(errno) {
        error if error.kind() == io::ErrorKind::NotFound => {
            Failure::new(format_args!("{key}: no such key")).with_status(1)
        }
        error => Failure::io(key, &error),
    }
}
