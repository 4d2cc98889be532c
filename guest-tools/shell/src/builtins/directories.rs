//! `cd`, `pwd` and the directory stack.

use std::io;

use super::without_dashes;
use crate::descriptors::{os_error, path};
use crate::options::{CDABLE_VARS, PHYSICAL, PRIVILEGED};
use crate::shell::{Flow, Shell};
use crate::text::{Bytes, as_name, digits, show};

const MOST_LINKS: u32 = 40;

/// Walks `target` from the physical directory `start`, and gives a path without links.
fn resolve(start: &str, target: &str) -> io::Result<String> {
    let mut resolved = if target.starts_with('/') {
        String::new()
    } else {
        start.trim_end_matches('/').to_owned()
    };
    let mut pending: Vec<String> = target.rsplit('/').map(str::to_owned).collect();
    let mut links = 0;
    while let Some(component) = pending.pop() {
        match component.as_str() {
            "" | "." => {}
            ".." => resolved.truncate(resolved.rfind('/').unwrap_or(0)),
            name => {
                let next = format!("{resolved}/{name}");
                let status = tapebox_sys::link_status(&next)?;
                if status.is_dir() {
                    resolved = next;
                } else if !status.is_symlink() {
                    return Err(os_error(libc::ENOTDIR));
                } else if links == MOST_LINKS {
                    return Err(os_error(libc::ELOOP));
                } else {
                    links += 1;
                    let target = std::fs::read_link(&next)?.to_string_lossy().into_owned();
                    if target.starts_with('/') {
                        resolved.clear();
                    }
                    pending.extend(target.rsplit('/').map(str::to_owned));
                }
            }
        }
    }
    Ok(if resolved.is_empty() {
        "/".into()
    } else {
        resolved
    })
}

/// Joins `target` to `start`, with each `..` taking away the directory named before it.
fn join_logically(start: &str, target: &str) -> io::Result<String> {
    let mut joined = if target.starts_with('/') {
        String::new()
    } else {
        start.trim_end_matches('/').to_owned()
    };
    let mut checked = joined.is_empty();
    for component in target
        .split('/')
        .filter(|component| !matches!(*component, "" | "."))
    {
        if component != ".." {
            joined = format!("{joined}/{component}");
            checked = false;
        } else if checked || tapebox_sys::status(&joined)?.is_dir() {
            joined.truncate(joined.rfind('/').unwrap_or(0));
            checked = true;
        } else {
            return Err(os_error(libc::ENOTDIR));
        }
    }
    Ok(if joined.is_empty() {
        "/".into()
    } else {
        joined
    })
}

impl Shell {
    /// The working directory, then the saved ones from the newest on.
    pub fn directories(&self) -> Vec<Bytes> {
        std::iter::once(&self.directory)
            .chain(self.directory_stack.iter().rev())
            .cloned()
            .collect()
    }

    pub fn abbreviate_home(&self, directory: &[u8]) -> Bytes {
        let home = self.get("HOME").filter(|home| home.len() > 1);
        match home.and_then(|home| directory.strip_prefix(&home[..])) {
            Some(rest @ ([] | [b'/', ..])) => [b"~", rest].concat(),
            _ => directory.to_vec(),
        }
    }

    fn enter(&mut self, target: &[u8], physically: bool) -> io::Result<()> {
        let target = if target.is_empty() {
            "."
        } else {
            path(target)?
        };
        let logically = || {
            let logical = join_logically(path(&self.directory)?, target)?;
            io::Result::Ok((resolve("/", &logical)?, logical))
        };
        let (physical, logical) = match (!physically).then(logically) {
            Some(Ok(both)) => both,
            _ => resolve(&self.physical_directory, target)
                .map(|physical| (physical.clone(), physical))?,
        };
        std::env::set_current_dir(&physical)?;
        (self.physical_directory, self.directory) = (physical, logical.into_bytes());
        Ok(())
    }

    /// Changes directory as `cd` does, and tells whether the way there calls for printing it.
    fn change_directory(&mut self, target: &[u8], physically: bool) -> Flow<bool> {
        let old = self.get("PWD").unwrap_or_else(|| self.directory.clone());
        let explicit = matches!(
            target.split(|&byte| byte == b'/').next(),
            Some(b"" | b"." | b"..")
        );
        let search_path = self
            .get("CDPATH")
            .filter(|_| !explicit && !self.options.has(PRIVILEGED));
        let mut places = search_path
            .iter()
            .flat_map(|list| list.split(|&byte| byte == b':'));
        let found = places.find(|place| {
            self.enter(
                &[
                    *place,
                    if place.is_empty() { &b""[..] } else { b"/" },
                    target,
                ]
                .concat(),
                physically,
            )
            .is_ok()
        });
        let mut surprising = found.is_some_and(|place| !place.is_empty());
        if found.is_none()
            && let Err(error) = self.enter(target, physically)
        {
            let named = as_name(target)
                .filter(|_| self.options.has(CDABLE_VARS))
                .and_then(|name| self.get(name));
            surprising = named.is_some_and(|named| self.enter(&named, physically).is_ok());
            if !surprising {
                return Err(self.fail(
                    1,
                    format_args!(
                        "{}: {}",
                        crate::quoting::legible(target),
                        tapebox_sys::describe(&error)
                    ),
                ));
            }
        }
        self.set("OLDPWD", old)?;
        self.set("PWD", self.directory.clone())?;
        Ok(surprising)
    }

    fn required(&mut self, name: &str) -> Flow<Bytes> {
        self.get(name)
            .ok_or_else(|| self.fail(1, format_args!("{name} not set")))
    }
}

pub fn cd(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "LPe")?;
    let physically = flags
        .last_of(b"LP")
        .map_or(shell.options.has(PHYSICAL), |letter| letter == b'P');
    let (target, back) = match flags.operands {
        [] => (shell.required("HOME")?, false),
        [target] if target == b"-" => (shell.required("OLDPWD")?, true),
        [target] => (target.clone(), false),
        _ => return Err(shell.fail(1, "too many arguments")),
    };
    if shell.change_directory(&target, physically)? || back {
        shell.print_line(shell.directory.clone())
    } else {
        Ok(0)
    }
}

pub fn pwd(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let physically = shell
        .flags(arguments, "LP")?
        .last_of(b"LP")
        .map_or(shell.options.has(PHYSICAL), |letter| letter == b'P');
    shell.print_line(if physically {
        shell.physical_directory.clone().into_bytes()
    } else {
        shell.directory.clone()
    })
}

/// The arguments of `pushd`, `popd` and `dirs`.
#[derive(Default)]
struct StackArguments<'a> {
    letters: Vec<u8>,
    /// What `+N` or `-N` picks, as an index into `Shell::directories`.
    index: Option<usize>,
    operands: &'a [Bytes],
}

fn parse<'a>(
    shell: &mut Shell,
    mut arguments: &'a [Bytes],
    letters: &[u8],
) -> Flow<StackArguments<'a>> {
    let mut parsed = StackArguments::default();
    let last = shell.directory_stack.len();
    while let Some(argument) = arguments.first() {
        match argument.as_slice() {
            b"-" | b"--" => break,
            [b'-', letter] if letters.contains(letter) => parsed.letters.push(*letter),
            [sign @ (b'+' | b'-'), number @ ..] => match digits::<usize>(number) {
                Some(number) if number <= last => {
                    parsed.index = Some(if *sign == b'+' { number } else { last - number })
                }
                Some(_) if last == 0 => return Err(shell.fail(1, "directory stack empty")),
                Some(_) => {
                    return Err(shell.fail(
                        1,
                        format_args!("{}: directory stack index out of range", show(argument)),
                    ));
                }
                None => {
                    shell.complain(format_args!("{}: invalid number", show(argument)));
                    return Err(shell.usage());
                }
            },
            _ => break,
        }
        arguments = &arguments[1..];
    }
    parsed.operands = without_dashes(arguments);
    if let Some(operand) = parsed.operands.first().filter(|_| shell.builtin != "pushd") {
        shell.complain(format_args!("{}: invalid argument", show(operand)));
        return Err(shell.usage());
    }
    Ok(parsed)
}

/// Makes `directories` the stack, with its first entered unless `stay`, and shows it.
fn rearrange(shell: &mut Shell, mut directories: Vec<Bytes>, stay: bool) -> Flow {
    let first = directories.remove(0);
    if !stay {
        shell.change_directory(&first, shell.options.has(PHYSICAL))?;
    }
    directories.reverse();
    shell.directory_stack = directories;
    dirs(shell, &[])
}

pub fn pushd(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let StackArguments {
        letters,
        index,
        operands,
    } = parse(shell, arguments, b"n")?;
    let stay = !letters.is_empty();
    let mut directories = shell.directories();
    match (operands, index) {
        ([], Some(index)) => directories.rotate_left(index),
        ([], None) if directories.len() < 2 => return Err(shell.fail(1, "no other directory")),
        ([], None) => directories.swap(0, 1),
        ([target], _) if target == b"-" => {
            directories.insert(usize::from(stay), shell.required("OLDPWD")?)
        }
        ([target], _) => directories.insert(usize::from(stay), target.clone()),
        _ => return Err(shell.fail(1, "too many arguments")),
    }
    rearrange(shell, directories, stay)
}

pub fn popd(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let StackArguments { letters, index, .. } = parse(shell, arguments, b"n")?;
    if shell.directory_stack.is_empty() {
        return Err(shell.fail(1, "directory stack empty"));
    }
    let index = index.unwrap_or(0).max(letters.len().min(1));
    let mut directories = shell.directories();
    directories.remove(index);
    rearrange(shell, directories, index > 0)
}

pub fn dirs(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let StackArguments { letters, index, .. } = parse(shell, arguments, b"clpv")?;
    if letters.contains(&b'c') {
        shell.directory_stack.clear();
        return Ok(0);
    }
    let mut shown = Vec::new();
    for (number, directory) in shell
        .directories()
        .into_iter()
        .enumerate()
        .filter(|entry| index.is_none_or(|index| index == entry.0))
    {
        let label = if letters.contains(&b'v') {
            format!("{number:2}  ")
        } else {
            String::new()
        };
        shown.push(
            [
                label.into_bytes(),
                if letters.contains(&b'l') {
                    directory
                } else {
                    shell.abbreviate_home(&directory)
                },
            ]
            .concat(),
        );
    }
    shell.print_line(
        shown.join(if letters.contains(&b'v') || letters.contains(&b'p') {
            &b'\n'
        } else {
            &b' '
        }),
    )
}
