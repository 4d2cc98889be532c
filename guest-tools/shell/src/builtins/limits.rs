//! `umask`, `ulimit` and `times`.

use crate::shell::{Flow, Shell};
use crate::text::{Bytes, show};

const CLASSES: [(u8, u32); 3] = [(b'u', 0o700), (b'g', 0o070), (b'o', 0o007)];
const PERMISSIONS: [(u8, u32); 3] = [(b'r', 0o444), (b'w', 0o222), (b'x', 0o111)];

/// Applies a mode such as `u=rwx,go-w` to the permissions that are `allowed`.
fn apply_symbolic(mode: &[u8], mut allowed: u32) -> Option<u32> {
    let bits = |letters: &[u8], table: [(u8, u32); 3]| {
        letters.iter().try_fold(0, |bits, letter| {
            Some(bits | table.iter().find(|entry| entry.0 == *letter)?.1)
        })
    };
    for clause in mode.split(|&byte| byte == b',') {
        let at = clause.iter().position(|byte| b"+-=".contains(byte))?;
        let classes = if at == 0 || clause[..at].contains(&b'a') {
            0o777
        } else {
            bits(&clause[..at], CLASSES)?
        };
        let chosen = bits(&clause[at + 1..], PERMISSIONS)? & classes;
        allowed = match clause[at] {
            b'+' => allowed | chosen,
            b'-' => allowed & !chosen,
            _ => allowed & !classes | chosen,
        };
    }
    Some(allowed)
}

pub fn umask(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "pS")?;
    if let Some(mode) = flags.operands.first() {
        let (mask, problem) = if mode.first().is_some_and(u8::is_ascii_digit) {
            (
                u32::from_str_radix(&show(mode), 8)
                    .ok()
                    .filter(|&mask| mask <= 0o7777),
                "octal number out of range",
            )
        } else {
            (
                apply_symbolic(mode, !shell.umask).map(|allowed| !allowed),
                "invalid symbolic mode",
            )
        };
        shell.umask =
            mask.ok_or_else(|| shell.fail(1, format_args!("{}: {problem}", show(mode))))? & 0o777;
        tapebox_process::set_umask(shell.umask);
        if !flags.has(b'S') {
            return Ok(0);
        }
    }
    let symbolic = CLASSES.map(|(class, class_bits)| {
        let allowed = PERMISSIONS
            .iter()
            .filter(|entry| entry.1 & class_bits & !shell.umask != 0)
            .map(|entry| entry.0);
        [class, b'='].into_iter().chain(allowed).collect::<Bytes>()
    });
    let (command, mask) = if flags.has(b'S') {
        ("umask -S ", symbolic.join(&b','))
    } else {
        ("umask ", format!("{:04o}", shell.umask).into())
    };
    shell.print_line(
        [
            if flags.has(b'p') {
                command.as_bytes()
            } else {
                b""
            },
            &mask,
        ]
        .concat(),
    )
}

/// Each resource's letter, description, unit and limit.
const LIMITS: [(u8, &str, &str, &str); 9] = [
    (b'c', "core file size", "blocks, ", "0"),
    (b'd', "data seg size", "kbytes, ", "unlimited"),
    (b'f', "file size", "blocks, ", "unlimited"),
    (b'm', "max memory size", "kbytes, ", "unlimited"),
    (b'n', "open files", "", "1024"),
    (b's', "stack size", "kbytes, ", "2048"),
    (b't', "cpu time", "seconds, ", "unlimited"),
    (b'u', "max user processes", "", "unlimited"),
    (b'v', "virtual memory", "kbytes, ", "unlimited"),
];

/// Limits belong to the run as a whole, so a script cannot change them.
pub fn ulimit(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "SHacdfmnstuv")?;
    let by_default = |letter| letter == b'f' && flags.last_of(b"cdmnstuv").is_none();
    let chosen: Vec<_> = LIMITS
        .iter()
        .filter(|limit| flags.has(b'a') || flags.has(limit.0) || by_default(limit.0))
        .collect();
    for &&(letter, description, unit, limit) in &chosen {
        match flags.operands.first() {
            Some(wanted) if wanted == limit.as_bytes() => 0,
            Some(_) => {
                return Err(shell.fail(
                    1,
                    format_args!("{description}: cannot modify limit: Operation not permitted"),
                ));
            }
            None if chosen.len() == 1 => shell.print_line(limit)?,
            None => shell.print_line(format!(
                "{description:20} {:>19} {limit}",
                format!("({unit}-{})", char::from(letter))
            ))?,
        };
    }
    Ok(0)
}

/// The sandbox does not count processor time.
pub fn times(shell: &mut Shell, _: &[Bytes]) -> Flow {
    shell.print("0m0.000s 0m0.000s\n".repeat(2))
}
