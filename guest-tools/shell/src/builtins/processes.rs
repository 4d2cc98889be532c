//! `wait`, `jobs`, `kill`, `disown` and `trap`.

use tapebox_process::{Event, Pid, SIGNALS};

use super::without_dashes;
use crate::jobs::describe_signal;
use crate::quoting;
use crate::shell::{Flow, Interrupt, Shell, Status};
use crate::text::{Bytes, as_name, decimal, digits, integer, show};
use crate::traps::{DEBUG, RETURN, SIGPIPE, SIGTERM, trap_name, trap_named};

pub fn no_job_control(shell: &mut Shell, _: &[Bytes]) -> Flow {
    Err(shell.fail(1, "no job control"))
}

fn job_index(shell: &mut Shell, specification: &[u8], status: Status) -> Flow<usize> {
    shell
        .jobs
        .find(specification)
        .ok_or_else(|| shell.fail(status, format_args!("{}: no such job", show(specification))))
}

fn process_named(shell: &mut Shell, text: &[u8]) -> Flow<Pid> {
    if text.starts_with(b"%") {
        return job_index(shell, text, 127).map(|index| shell.jobs.list[index].pid);
    }
    digits(text).ok_or_else(|| {
        shell.fail(
            1,
            format_args!("`{}': not a pid or valid job spec", show(text)),
        )
    })
}

/// Waits until one of `pids` has ended, unless none is a child. A trapped signal ends the builtin.
fn wait_for_any(shell: &mut Shell, pids: &[Pid]) -> Flow<Option<(Pid, Status)>> {
    while !pids.is_empty() {
        if let Some(&ending) = pids.iter().find_map(|pid| shell.jobs.ended.get(pid)) {
            shell.jobs.list.retain(|job| job.pid != ending.id);
            return Ok(Some((ending.id, ending.status)));
        }
        match shell.wait_once((pids.len() == 1).then_some(pids[0]), None)? {
            None => break,
            Some(Event::Signalled(signal)) => return Err(Interrupt::Fail(128 + signal)),
            Some(_) => {}
        }
    }
    Ok(None)
}

pub fn wait(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "fnp:")?;
    shell.traps.check_soon();
    let mut pids: Vec<Pid> = flags
        .operands
        .iter()
        .map(|text| process_named(shell, text))
        .collect::<Flow<_>>()?;
    if pids.is_empty() {
        pids.extend(
            shell
                .jobs
                .list
                .iter()
                .filter(|job| !job.inherited)
                .map(|job| job.pid),
        );
    }
    let mut last = None;
    if let Some(name) = flags.value(b'p').and_then(as_name) {
        shell.unset(name, None)?;
    }
    if flags.has(b'n') {
        // One that has been waited for must not be the next to end again.
        pids.retain(|&pid| {
            let is_job = shell.jobs.list.iter().any(|job| job.pid == pid);
            if !is_job {
                shell.complain(format_args!("{pid}: no such job"));
            }
            is_job
        });
        last = wait_for_any(shell, &pids)?;
    } else if flags.operands.is_empty() {
        for pid in pids.into_iter().chain(shell.jobs.last_substitution()) {
            wait_for_any(shell, &[pid])?;
        }
        return Ok(0);
    } else {
        for pid in pids {
            last = wait_for_any(shell, &[pid])?;
            if last.is_none() {
                shell.complain(format_args!("pid {pid} is not a child of this shell"));
            }
        }
    }
    if let Some((name, (pid, _))) = flags.value(b'p').zip(last) {
        shell.set_named(name, decimal(pid))?;
    }
    Ok(last.map_or(127, |(_, status)| status))
}

pub fn jobs(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "lnprs")?;
    shell.reap()?;
    let mut indices: Vec<usize> = flags
        .operands
        .iter()
        .map(|text| job_index(shell, text, 1))
        .collect::<Flow<_>>()?;
    if indices.is_empty() {
        indices.extend(0..shell.jobs.list.len());
    }
    let (mut text, mut reported) = (String::new(), Vec::new());
    for index in indices {
        let job = &shell.jobs.list[index];
        let ending = shell.jobs.ended.get(&job.pid);
        if flags.has(b's') || flags.has(b'r') && ending.is_some() {
            continue;
        }
        if flags.has(b'p') {
            text += &format!("{}\n", job.pid);
            continue;
        }
        let (state, suffix) = match ending {
            None => ("Running".into(), " &"),
            Some(ending) if ending.signal != 0 => (describe_signal(ending.signal), ""),
            Some(ending) if ending.status != 0 => (format!("Exit {}", ending.status), ""),
            Some(_) => ("Done".into(), ""),
        };
        let marker = ['+', '-']
            .get(shell.jobs.list.len() - 1 - index)
            .unwrap_or(&' ');
        let pid = if flags.has(b'l') {
            format!("{:5}", job.pid)
        } else {
            String::new()
        };
        text += &format!(
            "[{}]{marker} {pid} {state:24}{}{suffix}\n",
            job.number,
            show(&job.text)
        );
        reported.extend(ending.map(|ending| ending.id));
    }
    shell.jobs.list.retain(|job| !reported.contains(&job.pid));
    shell.print(text)
}

pub fn disown(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "ahr")?;
    let mut pids: Vec<Pid> = flags
        .operands
        .iter()
        .map(|text| process_named(shell, text))
        .collect::<Flow<_>>()?;
    if flags.last_of(b"ar").is_some() {
        pids.extend(shell.jobs.list.iter().map(|job| job.pid));
    } else if pids.is_empty() {
        pids.push(
            shell
                .jobs
                .list
                .last()
                .map(|job| job.pid)
                .ok_or_else(|| shell.fail(1, "current: no such job"))?,
        );
    }
    shell
        .jobs
        .list
        .retain(|job| flags.has(b'h') || !pids.contains(&job.pid));
    Ok(0)
}

fn invalid_signal(shell: &mut Shell, name: &[u8]) -> Interrupt {
    shell.fail(
        1,
        format_args!("{}: invalid signal specification", show(name)),
    )
}

fn list_signals(shell: &mut Shell, names: &[Bytes]) -> Flow {
    if names.is_empty() {
        let entry = |(number, name): (u8, &str)| {
            format!(
                "{number:2}) SIG{name}{}",
                if number % 5 == 0 { '\n' } else { '\t' }
            )
        };
        return shell.print_line((1..).zip(SIGNALS).map(entry).collect::<String>());
    }
    shell.for_each(names, |shell, name| {
        match (
            digits::<u8>(name).map(|status| if status > 128 { status - 128 } else { status }),
            trap_named(name),
        ) {
            (Some(signal @ ..DEBUG), _) => {
                shell.print_line(trap_name(signal).trim_start_matches("SIG"))
            }
            (None, Some(signal)) => shell.print_line(decimal(signal)),
            _ => Err(invalid_signal(shell, name)),
        }
    })
}

pub fn kill(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let (name, targets) = match arguments {
        [option, names @ ..] if option == b"-l" || option == b"-L" => {
            return list_signals(shell, without_dashes(names));
        }
        [option, name, targets @ ..] if option == b"-s" || option == b"-n" => {
            (Some(&name[..]), targets)
        }
        [option, targets @ ..] if option.starts_with(b"-") && option != b"--" => {
            let name = match &option[1..] {
                [b's', name @ ..] | [b'n', name @ ..] if trap_named(name).is_some() => name,
                name => name,
            };
            (Some(name), targets)
        }
        targets => (None, targets),
    };
    let signal = name.map_or(Ok(SIGTERM), |name| {
        trap_named(name)
            .filter(|&signal| signal < DEBUG)
            .ok_or_else(|| invalid_signal(shell, name))
    })?;
    if without_dashes(targets).is_empty() {
        return Err(shell.usage());
    }
    // A child that has ended must not answer.
    shell.reap()?;
    shell.traps.check_soon();
    let mut reached_any = false;
    shell.for_each(without_dashes(targets), |shell, target| {
        let (pid, group) = match integer(target).and_then(|number| i32::try_from(number).ok()) {
            Some(0) => (shell.pid, true),
            Some(number) => (number.unsigned_abs(), number < 0),
            None if target.starts_with(b"%") => (
                job_index(shell, target, 1).map(|index| shell.jobs.list[index].pid)?,
                false,
            ),
            None => {
                return Err(shell.fail(
                    1,
                    format_args!("{}: arguments must be process or job IDs", show(target)),
                ));
            }
        };
        let descendants = group
            || shell
                .jobs
                .list
                .iter()
                .any(|job| job.pid == pid && job.is_pipeline);
        let sent = tapebox_process::kill(pid, signal, descendants);
        reached_any |= sent.is_ok();
        sent.map(|()| 0).map_err(|error| {
            shell.fail(
                1,
                format_args!("({}) - {}", show(target), tapebox_sys::describe(&error)),
            )
        })
    })?;
    Ok(Status::from(!reached_any))
}

fn print_trap(shell: &mut Shell, trap: u8) -> Flow {
    match shell.traps.action(trap) {
        Some(action) => shell.print_line(
            [
                b"trap -- ",
                &quoting::single(&action)[..],
                b" ",
                trap_name(trap).as_bytes(),
            ]
            .concat(),
        ),
        None => Ok(0),
    }
}

pub fn trap(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "lp")?;
    let (action, names) = match flags.operands {
        _ if flags.has(b'l') => return list_signals(shell, &[]),
        [] => return (0..=RETURN).try_fold(0, |_, trap| print_trap(shell, trap)),
        names if flags.has(b'p') => (None, names),
        names @ [first, rest @ ..]
            if trap_named(first).is_some()
                && (rest.is_empty() || digits::<u8>(first).is_some()) =>
        {
            (None, names)
        }
        [_] => return Err(shell.usage()),
        [action, names @ ..] => (Some(&action[..]).filter(|action| action != b"-"), names),
    };
    shell.for_each(names, |shell, name| {
        let trap = trap_named(name).ok_or_else(|| invalid_signal(shell, name))?;
        if flags.has(b'p') {
            return print_trap(shell, trap);
        }
        shell.descriptors.flush();
        shell.traps.set(trap, action);
        shell.descriptors.unbuffered = shell.traps.action(SIGPIPE).is_some();
        Ok(0)
    })
}
