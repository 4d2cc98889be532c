//! `set`, `shopt` and `shift`.

use super::control::numeric_argument;
use crate::options::{Family, SHIFT_VERBOSE, Setting, VERBOSE, XTRACE};
use crate::printer;
use crate::shell::{Flow, Interrupt, Shell, Status};
use crate::text::{Bytes, show};
use crate::variables::COMPUTED;

pub fn set(shell: &mut Shell, mut arguments: &[Bytes]) -> Flow {
    if arguments.is_empty() {
        let variables = shell
            .variables
            .visible()
            .into_iter()
            .filter(|(_, variable)| variable.is_set() && !variable.has(COMPUTED));
        let functions = shell
            .sorted_functions()
            .into_iter()
            .map(|(_, definition)| printer::function(&definition.function));
        let lines: Vec<_> = variables
            .map(|(name, _)| shell.assignment_line(name))
            .chain(functions)
            .collect();
        return shell.print(lines.concat());
    }
    let mut options = shell.options;
    let mut replaces = false;
    while let Some([sign @ (b'-' | b'+'), letters @ ..]) = arguments.first().map(Vec::as_slice) {
        arguments = &arguments[1..];
        let on = *sign == b'-';
        if on && letters.is_empty() {
            options.set(XTRACE, false);
            options.set(VERBOSE, false);
            break;
        }
        if on && letters == b"-" {
            replaces = true;
            break;
        }
        for &letter in letters {
            if letter != b'o' {
                options.set(
                    Setting::lettered(letter).ok_or_else(|| shell.invalid_option(*sign, letter))?,
                    on,
                );
            } else if let Some(name) = arguments
                .first()
                .filter(|name| !matches!(name[..], [] | [b'-' | b'+', ..]))
            {
                arguments = &arguments[1..];
                shell.options = options;
                let setting = Family::Set.find(name).ok_or_else(|| {
                    shell.fail(2, format_args!("{}: invalid option name", show(name)))
                })?;
                if let Some(message) = setting.refusal(on) {
                    return Err(shell.fail(2, message));
                }
                options.set(setting, on);
            } else {
                Family::Set
                    .all()
                    .try_for_each(|setting| print_setting(shell, Family::Set, setting, !on))?;
            }
        }
    }
    shell.options = options;
    if replaces || !arguments.is_empty() {
        shell.arguments = arguments.to_vec().into();
        shell.arguments_replaced = true;
    }
    Ok(0)
}

fn print_setting(
    shell: &mut Shell,
    family: Family,
    setting: Setting,
    as_command: bool,
) -> Flow<()> {
    let (name, on) = (setting.name(), shell.options.has(setting));
    let line = match family {
        _ if !as_command => format!("{name:15}\t{}", if on { "on" } else { "off" }),
        Family::Set => format!("set {}o {name}", if on { '-' } else { '+' }),
        Family::Shopt => format!("shopt -{} {name}", if on { 's' } else { 'u' }),
    };
    shell.print_line(line).map(drop)
}

pub fn shopt(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "pqsuo")?;
    if flags.has(b's') && flags.has(b'u') {
        return Err(shell.fail(1, "cannot set and unset shell options simultaneously"));
    }
    let (family, kind) = if flags.has(b'o') {
        (Family::Set, "option")
    } else {
        (Family::Shopt, "shell option")
    };
    let wanted = flags.last_of(b"su").map(|letter| letter == b's');
    if flags.operands.is_empty() && !flags.has(b'q') {
        let options = shell.options;
        for setting in family
            .all()
            .filter(|&setting| wanted.is_none_or(|on| on == options.has(setting)))
        {
            print_setting(shell, family, setting, flags.has(b'p'))?;
        }
    }
    shell.for_each(flags.operands, |shell, name| {
        let setting = family
            .find(name)
            .ok_or_else(|| shell.fail(1, format_args!("{}: invalid {kind} name", show(name))))?;
        match wanted {
            Some(on) if let Some(message) = setting.refusal(on) => {
                return Err(shell.fail(1, message));
            }
            // These only tell how the shell was started.
            Some(_) if matches!(setting.name(), "login_shell" | "restricted_shell") => {}
            Some(on) => shell.options.set(setting, on),
            None if flags.has(b'q') => {}
            None => print_setting(shell, family, setting, flags.has(b'p'))?,
        }
        Ok(Status::from(
            wanted.is_none() && !shell.options.has(setting),
        ))
    })
}

pub fn shift(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let count = match numeric_argument(shell, arguments) {
        Err(Interrupt::Fail(_)) => return Ok(1),
        count => count?.unwrap_or(1),
    };
    match usize::try_from(count) {
        Ok(count) if count <= shell.arguments.len() => {
            shell.arguments.drain(..count);
            Ok(0)
        }
        _ if count < 0 || shell.options.has(SHIFT_VERBOSE) => {
            Err(shell.fail(1, format_args!("{count}: shift count out of range")))
        }
        _ => Ok(1),
    }
}
