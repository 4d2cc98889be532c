//! The builtins that steer execution.

use super::without_dashes;
use crate::options::{EXECFAIL, LOGIN_SHELL, POSIX, SOURCEPATH};
use crate::shell::{Flow, Input, Interrupt, Shell, Status};
use crate::text::{Bytes, integer, show};

/// The one optional number of `exit`, `return`, `break` and `shift`.
pub(super) fn numeric_argument(shell: &mut Shell, arguments: &[Bytes]) -> Flow<Option<i64>> {
    let Some((first, rest)) = without_dashes(arguments).split_first() else {
        return Ok(None);
    };
    let number = integer(first).ok_or_else(|| {
        shell.fail(
            2,
            format_args!("{}: numeric argument required", show(first)),
        )
    })?;
    if !rest.is_empty() {
        shell.complain("too many arguments");
        return Err(shell.discarding(Interrupt::Abort));
    }
    Ok(Some(number))
}

fn status_argument(shell: &mut Shell, arguments: &[Bytes], default: Status) -> Flow {
    match numeric_argument(shell, arguments) {
        Err(Interrupt::Fail(status)) => Ok(status),
        number => Ok(number?.map_or(default, |number| number as Status)),
    }
}

pub fn exit(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let default = shell.traps.interrupted_status.unwrap_or(shell.status);
    let status = status_argument(shell, arguments, default)?;
    // In these cases bash's EXIT trap still sees the locals and the redirections in force.
    let in_place = shell.variables.function_scope().is_some() || shell.input != Input::Argument;
    Err(Interrupt::Exit(if in_place {
        shell.run_exit_trap(status)
    } else {
        status
    }))
}

pub fn logout(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    if shell.options.has(LOGIN_SHELL) {
        exit(shell, arguments)
    } else {
        Err(shell.fail(1, "not login shell: use `exit'"))
    }
}

pub fn return_from(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let status = status_argument(shell, arguments, shell.status)?;
    if shell.frames.len() == usize::from(shell.input == Input::File) {
        return Err(shell.fail(2, "can only `return' from a function or sourced script"));
    }
    Err(Interrupt::Return(status))
}

fn leave_loops(shell: &mut Shell, arguments: &[Bytes], interrupt: fn(u32) -> Interrupt) -> Flow {
    if shell.loop_depth == 0 {
        return Err(shell.fail(0, "only meaningful in a `for', `while', or `until' loop"));
    }
    Err(match numeric_argument(shell, arguments) {
        Err(Interrupt::Fail(_)) => Interrupt::Exit(shell.status | 128),
        Err(other) => other,
        Ok(Some(levels @ ..=0)) => {
            shell.complain(format_args!("{levels}: loop count out of range"));
            Interrupt::Break(shell.loop_depth, 1)
        }
        Ok(levels) => interrupt(levels.unwrap_or(1).min(shell.loop_depth.into()) as u32),
    })
}

pub fn break_loop(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    leave_loops(shell, arguments, |levels| Interrupt::Break(levels, 0))
}

pub fn continue_loop(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    leave_loops(shell, arguments, Interrupt::Continue)
}

pub fn eval(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let text = shell.flags(arguments, "")?.operands.join(&b' ');
    shell.run_text(text, "eval")
}

/// `let`
pub fn evaluate(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    match without_dashes(arguments) {
        [] => Err(shell.fail(1, "expression expected")),
        expressions => expressions
            .iter()
            .try_fold(0, |_, text| Ok(Status::from(shell.evaluate(text)? == 0))),
    }
}

pub fn source(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let Some((name, arguments)) = shell.flags(arguments, "")?.operands.split_first() else {
        shell.complain("filename argument required");
        return Err(shell.usage());
    };
    let searched = shell.options.has(SOURCEPATH) && !name.contains(&b'/');
    let found = searched
        .then(|| shell.files_on_path(name, None).next())
        .flatten();
    let file = found.as_ref().map_or(name, |found| &found.0);
    let text = shell.descriptors.read_file(file).map_err(|error| {
        if error.kind() == std::io::ErrorKind::IsADirectory {
            return shell.fail(1, format_args!("{}: is a directory", show(file)));
        }
        shell.report(format_args!(
            "{}: {}",
            show(file),
            tapebox_sys::describe(&error)
        ));
        if shell.options.has(POSIX) {
            Interrupt::Exit(1)
        } else {
            Interrupt::Fail(1)
        }
    })?;
    if text
        .iter()
        .take(80)
        .take_while(|&&byte| byte != b'\n')
        .filter(|&&byte| byte == 0)
        .count()
        > 1
    {
        return Err(shell.fail(
            126,
            format_args!("{}: cannot execute binary file", show(file)),
        ));
    }
    if arguments.is_empty() {
        return shell.run_sourced(file, text);
    }
    let outer = std::mem::replace(&mut shell.arguments, arguments.to_vec().into());
    shell.arguments_replaced = false;
    let flow = shell.run_sourced(file, text);
    if !std::mem::take(&mut shell.arguments_replaced) || shell.variables.function_scope().is_some()
    {
        shell.arguments = outer;
    }
    flow
}

pub fn exec(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "cla:")?;
    let mut words = flags.operands.to_vec();
    let Some(name) = flags.operands.first() else {
        return Ok(0);
    };
    words[0] = [
        if flags.has(b'l') { &b"-"[..] } else { b"" },
        flags.value(b'a').unwrap_or(name),
    ]
    .concat();
    let status = match shell.find_program(name) {
        Some(file) => {
            let environment = if flags.has(b'c') {
                Vec::new()
            } else {
                shell.environment(&file)
            };
            shell.replace_process(&file, &words, environment)
        }
        None => {
            shell.complain(format_args!("{}: not found", show(name)));
            127
        }
    };
    if shell.options.has(EXECFAIL) {
        Ok(status)
    } else {
        Err(Interrupt::Exit(status))
    }
}

pub fn caller(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let depth = without_dashes(arguments)
        .first()
        .map(|text| shell.count(text, "number"))
        .transpose()?;
    let Some(index) = shell
        .frames
        .len()
        .checked_sub(depth.unwrap_or(0).saturating_add(1))
    else {
        return Ok(1);
    };
    let line = shell.frames[index].call_line;
    let text = match (index.checked_sub(1), depth) {
        (None, None) => format!("{line} NULL"),
        (None, Some(_)) => return Ok(1),
        (Some(outer), None) => format!("{line} {}", show(&shell.frames[outer].source)),
        (Some(outer), Some(_)) => format!(
            "{line} {} {}",
            show(&shell.frame_name(outer)),
            show(&shell.frames[outer].source)
        ),
    };
    shell.print_line(text)
}
