//! `getopts`.

use crate::shell::{Flow, Shell};
use crate::text::{Bytes, as_name, decimal, digits, show};

/// How far the options have been read.
struct Position {
    index: usize,
    /// Within the argument at `index`, or 0 before it.
    offset: usize,
}

enum Found {
    End,
    Option(u8, Option<Bytes>),
    Unknown(u8),
    MissingValue(u8),
}

fn next_option(arguments: &[Bytes], letters: &[u8], position: &mut Position) -> Found {
    let Some(argument @ [b'-', _, ..]) = arguments.get(position.index).map(Vec::as_slice) else {
        position.index = position.index.min(arguments.len());
        return Found::End;
    };
    if argument == b"--" {
        position.index += 1;
        return Found::End;
    }
    let offset = if position.offset < argument.len() {
        position.offset.max(1)
    } else {
        1
    };
    let (letter, rest) = (argument[offset], &argument[offset + 1..]);
    let known = letters
        .iter()
        .position(|&known| known == letter && letter != b':');
    let takes_value = known.is_some_and(|at| letters.get(at + 1) == Some(&b':'));
    position.offset = offset + 1;
    if rest.is_empty() || takes_value {
        *position = Position {
            index: position.index + 1,
            offset: 0,
        };
    }
    match arguments.get(position.index) {
        _ if known.is_none() => Found::Unknown(letter),
        _ if !takes_value => Found::Option(letter, None),
        _ if !rest.is_empty() => Found::Option(letter, Some(rest.to_vec())),
        None => Found::MissingValue(letter),
        Some(value) => {
            position.index += 1;
            Found::Option(letter, Some(value.clone()))
        }
    }
}

pub fn getopts(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let [letters, name, given @ ..] = shell.flags(arguments, "")?.operands else {
        return Err(shell.usage());
    };
    let index = shell
        .get("OPTIND")
        .and_then(|text| digits::<usize>(&text))
        .unwrap_or(1)
        .saturating_sub(1);
    let mut position = Position {
        index,
        offset: shell.variables.option_offset,
    };
    let found = next_option(
        if given.is_empty() {
            shell.arguments.make_contiguous()
        } else {
            given
        },
        letters,
        &mut position,
    );
    shell.set("OPTIND", decimal(position.index + 1))?;
    shell.variables.option_offset = position.offset;
    let status = u8::from(matches!(found, Found::End));
    let silent = letters.starts_with(b":");
    let (result, value) = match found {
        Found::End => (b'?', None),
        Found::Option(letter, value) => (letter, value),
        Found::Unknown(letter) if silent => (b'?', Some(vec![letter])),
        Found::MissingValue(letter) if silent => (b':', Some(vec![letter])),
        Found::Unknown(letter) | Found::MissingValue(letter) => {
            let problem = if matches!(found, Found::Unknown(_)) {
                "illegal option"
            } else {
                "option requires an argument"
            };
            if shell.get("OPTERR").is_none_or(|value| value != b"0") {
                shell.write_error(format!(
                    "{}: {problem} -- {}\n",
                    show(&shell.name),
                    show(&[letter])
                ));
            }
            (b'?', None)
        }
    };
    match value {
        Some(value) => shell.set("OPTARG", value)?,
        None => shell.unset("OPTARG", None)?,
    }
    let name = as_name(name).ok_or_else(|| shell.invalid_name(name))?;
    shell.set(name, [result]).map(|()| status)
}
