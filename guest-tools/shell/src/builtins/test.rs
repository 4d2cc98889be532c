//! `test` and `[`.

use crate::parser::{is_binary_test, is_unary_test};
use crate::shell::{Flow, Shell, Status};
use crate::text::{Bytes, MOST_NESTING, integer, show, stack_is_low};

pub fn bracket(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    match arguments.split_last() {
        Some((last, others)) if last == b"]" => test(shell, others),
        _ => Err(shell.fail(2, "missing `]'")),
    }
}

pub fn test(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    by_count(shell, arguments).map(|holds| Status::from(!holds))
}

fn number(shell: &mut Shell, text: &[u8]) -> Flow<i64> {
    integer(text).ok_or_else(|| {
        shell.fail(
            2,
            format_args!("{}: integer expression expected", show(text)),
        )
    })
}

/// POSIX decides what up to four arguments mean by how many there are.
fn by_count(shell: &mut Shell, mut arguments: &[Bytes]) -> Flow<bool> {
    match arguments {
        [] => Ok(false),
        [only] => Ok(!only.is_empty()),
        [left, operator, right] if is_binary_test(operator) => {
            shell.binary_test(left, operator, right, number)
        }
        [left, operator, right] if operator == b"-a" => Ok(!left.is_empty() && !right.is_empty()),
        [left, operator, right] if operator == b"-o" => Ok(!left.is_empty() || !right.is_empty()),
        [not, rest @ ..] if not == b"!" && rest.len() <= 3 => {
            by_count(shell, rest).map(|holds| !holds)
        }
        [operator, operand] if is_unary_test(operator) => shell.unary_test(operator[1], operand),
        [operator, _] => Err(shell.fail(
            2,
            format_args!("{}: unary operator expected", show(operator)),
        )),
        [open, inner @ .., close] if open == b"(" && close == b")" && inner.len() <= 2 => {
            by_count(shell, inner)
        }
        [_, operator, _] => Err(shell.fail(
            2,
            format_args!("{}: binary operator expected", show(operator)),
        )),
        _ => {
            let holds = alternatives(shell, &mut arguments, 0)?;
            match arguments.first() {
                None => Ok(holds),
                Some(extra) if extra.starts_with(b"-") => Err(shell.fail(
                    2,
                    format_args!("syntax error: `{}' unexpected", show(extra)),
                )),
                Some(_) => Err(shell.fail(2, "too many arguments")),
            }
        }
    }
}

fn take(arguments: &mut &[Bytes], word: &[u8]) -> bool {
    arguments.first().is_some_and(|first| first == word) && arguments.split_off_first().is_some()
}

fn alternatives(shell: &mut Shell, arguments: &mut &[Bytes], depth: u32) -> Flow<bool> {
    let mut any = false;
    loop {
        let mut all = term(shell, arguments, depth)?;
        while take(arguments, b"-a") {
            all &= term(shell, arguments, depth)?;
        }
        any |= all;
        if !take(arguments, b"-o") {
            return Ok(any);
        }
    }
}

fn term(shell: &mut Shell, arguments: &mut &[Bytes], depth: u32) -> Flow<bool> {
    if depth == MOST_NESTING || stack_is_low() {
        return Err(shell.fail(2, "expression nested too deeply"));
    }
    if take(arguments, b"!") {
        return term(shell, arguments, depth + 1).map(|holds| !holds);
    }
    if take(arguments, b"(") {
        let holds = alternatives(shell, arguments, depth + 1)?;
        return if take(arguments, b")") {
            Ok(holds)
        } else {
            Err(shell.fail(2, "`)' expected"))
        };
    }
    let (holds, rest) = match *arguments {
        [] => return Err(shell.fail(2, "argument expected")),
        [left, operator, right, rest @ ..] if is_binary_test(operator) => {
            (shell.binary_test(left, operator, right, number)?, rest)
        }
        [operator, operand, rest @ ..] if is_unary_test(operator) => {
            (shell.unary_test(operator[1], operand)?, rest)
        }
        [text, rest @ ..] => (!text.is_empty(), rest),
    };
    *arguments = rest;
    Ok(holds)
}
