//! The builtins that say, or change, what a command's name means.

use std::rc::Rc;

use super::{BUILTINS, is_special, named, without_dashes};
use crate::options::EXPAND_ALIASES;
use crate::parser::KEYWORDS;
use crate::run::{STANDARD_PATH, Then};
use crate::shell::{Flow, Shell, Status};
use crate::text::{Bytes, show, split_once};
use crate::{printer, quoting};

enum Meaning {
    Alias(Bytes),
    Keyword,
    Function(Bytes),
    Builtin,
    File(Bytes),
    Hashed(Bytes),
}

impl Meaning {
    fn kind(&self) -> &'static str {
        match self {
            Self::Alias(_) => "alias",
            Self::Keyword => "keyword",
            Self::Function(_) => "function",
            Self::Builtin => "builtin",
            Self::File(_) | Self::Hashed(_) => "file",
        }
    }

    fn sentence(&self, name: &[u8]) -> Bytes {
        let predicate: &[&[u8]] = match self {
            Self::Alias(value) => &[b"aliased to `", value, b"'\n"],
            Self::Keyword => &[b"a shell keyword\n"],
            Self::Function(text) => &[b"a function\n", text],
            Self::Builtin => &[b"a shell builtin\n"],
            Self::File(file) => &[file, b"\n"],
            Self::Hashed(file) => &[b"hashed (", file, b")\n"],
        };
        [name, b" is ", &predicate.concat()].concat()
    }
}

/// What `name` means to the shell itself, best first.
fn internal_meanings(shell: &Shell, name: &[u8]) -> Vec<Meaning> {
    let alias = shell
        .aliases
        .get(name)
        .filter(|_| shell.options.has(EXPAND_ALIASES));
    let meanings = [
        alias.cloned().map(Meaning::Alias),
        KEYWORDS
            .iter()
            .find(|keyword| keyword.as_bytes() == name)
            .map(|_| Meaning::Keyword),
        shell
            .functions
            .get(name)
            .map(|definition| Meaning::Function(printer::function(&definition.function))),
        shell.find_builtin(name).map(|_| Meaning::Builtin),
    ];
    meanings.into_iter().flatten().collect()
}

fn programs(
    shell: &Shell,
    name: &[u8],
    search_path: Option<&[u8]>,
) -> impl Iterator<Item = Bytes> + use<> {
    shell
        .files_on_path(name, search_path)
        .filter_map(|(file, executable)| executable.then_some(file))
}

fn first_program(shell: &mut Shell, name: &[u8], search_path: Option<&[u8]>) -> Option<Meaning> {
    let hashed = shell
        .command_paths()
        .get(name)
        .filter(|_| search_path.is_none())
        .map(|entry| Meaning::Hashed(entry.0.clone()));
    hashed.or_else(|| programs(shell, name, search_path).next().map(Meaning::File))
}

/// `type`
pub fn describe(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "afptP")?;
    let style = flags.last_of(b"tpP");
    shell.for_each(flags.operands, |shell, name| {
        let mut meanings = if flags.has(b'P') {
            Vec::new()
        } else {
            internal_meanings(shell, name)
        };
        meanings.retain(|meaning| !(flags.has(b'f') && matches!(meaning, Meaning::Function(_))));
        if flags.has(b'a') {
            meanings.extend(programs(shell, name, None).map(Meaning::File));
        } else if meanings.is_empty() {
            meanings.extend(first_program(shell, name, None));
        } else {
            meanings.truncate(1);
        }
        for meaning in &meanings {
            match (style, meaning) {
                (None, _) => shell.print(meaning.sentence(name))?,
                (Some(b't'), _) => shell.print_line(meaning.kind())?,
                (_, Meaning::File(file) | Meaning::Hashed(file)) => shell.print_line(file)?,
                _ => 0,
            };
        }
        if meanings.is_empty() && style.is_none() {
            shell.complain(format_args!("{}: not found", show(name)));
        }
        Ok(Status::from(meanings.is_empty()))
    })
}

pub fn command(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "pvV")?;
    let search_path = flags.has(b'p').then_some(STANDARD_PATH);
    let words = flags.operands;
    if words.is_empty() {
        return Ok(0);
    }
    let Some(style) = flags.last_of(b"vV") else {
        return shell.as_builtin("", |shell| {
            if search_path.is_none() || shell.find_builtin(&words[0]).is_some() {
                return shell.run_builtin_or_program(words, Then::Continue);
            }
            match programs(shell, &words[0], search_path).next() {
                Some(file) => shell.run_file(&file, words, Then::Continue),
                None => shell.not_found(words),
            }
        });
    };
    let mut status = 1;
    for name in words {
        let meaning = internal_meanings(shell, name)
            .into_iter()
            .next()
            .or_else(|| first_program(shell, name, search_path));
        status = match meaning {
            None if style == b'V' => {
                shell.complain(format_args!("{}: not found", show(name)));
                status
            }
            None => status,
            Some(meaning) if style == b'V' => shell.print(meaning.sentence(name))?,
            Some(Meaning::Alias(value)) => print_alias(shell, name, &value)?,
            Some(Meaning::File(file) | Meaning::Hashed(file)) => shell.print_line(file)?,
            Some(_) => shell.print_line(name)?,
        };
    }
    Ok(status)
}

pub fn builtin(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let Some((name, arguments)) = without_dashes(arguments).split_first() else {
        return Ok(0);
    };
    let builtin = shell
        .find_builtin(name)
        .ok_or_else(|| shell.fail(1, format_args!("{}: not a shell builtin", show(name))))?;
    shell.run_builtin(builtin, arguments)
}

pub fn enable(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "anps")?;
    for builtin in BUILTINS.iter().filter(|builtin| {
        flags.operands.is_empty() && (!flags.has(b's') || is_special(builtin.name.as_bytes()))
    }) {
        let disabled = shell.disabled_builtins.contains(&builtin.name);
        if flags.has(b'a') || disabled == flags.has(b'n') {
            shell.print_line(format!(
                "enable {}{}",
                if disabled { "-n " } else { "" },
                builtin.name
            ))?;
        }
    }
    shell.for_each(flags.operands, |shell, name| {
        let builtin = named(name)
            .ok_or_else(|| shell.fail(1, format_args!("{}: not a shell builtin", show(name))))?;
        shell
            .disabled_builtins
            .retain(|&disabled| disabled != builtin.name);
        shell
            .disabled_builtins
            .extend(flags.has(b'n').then_some(builtin.name));
        Ok(0)
    })
}

pub fn hash(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "lrp:dt")?;
    if flags.has(b'r') {
        shell.command_paths().clear();
    } else if flags.operands.is_empty() {
        let line = |(name, (file, hits)): (&Bytes, &(Bytes, u32))| match flags.has(b'l') {
            true => format!("builtin hash -p {} {}\n", show(file), show(name)),
            false => format!("{hits:4}\t{}\n", show(file)),
        };
        let lines: String = shell.command_paths().iter().map(line).collect();
        let heading = if lines.is_empty() {
            "hash: hash table empty\n"
        } else {
            "hits\tcommand\n"
        };
        return shell.print([if flags.has(b'l') { "" } else { heading }, &lines].concat());
    }
    shell.for_each(flags.operands, |shell, name| {
        let not_found =
            |shell: &mut Shell| shell.fail(1, format_args!("{}: not found", show(name)));
        if flags.has(b't') {
            let file = shell
                .command_paths()
                .get(name)
                .cloned()
                .ok_or_else(|| not_found(shell))?
                .0;
            return shell.print_line(if flags.operands.len() > 1 {
                [name, &file].join(&b'\t')
            } else {
                file
            });
        }
        if flags.has(b'd') {
            shell
                .command_paths()
                .remove(name)
                .ok_or_else(|| not_found(shell))?;
        } else if let Some(file) = flags.value(b'p') {
            shell
                .command_paths()
                .insert(name.to_vec(), (file.to_vec(), 0));
        } else if !name.contains(&b'/')
            && !shell.functions.contains_key(name)
            && shell.find_builtin(name).is_none()
        {
            let file = programs(shell, name, None)
                .next()
                .ok_or_else(|| not_found(shell))?;
            shell.command_paths().insert(name.to_vec(), (file, 0));
        }
        Ok(0)
    })
}

fn print_alias(shell: &mut Shell, name: &[u8], value: &[u8]) -> Flow {
    shell.print_line([b"alias ", name, b"=", &quoting::single(value)].concat())
}

pub fn alias(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "p")?;
    if flags.operands.is_empty() || flags.has(b'p') {
        for (name, value) in shell.aliases.clone().iter() {
            print_alias(shell, name, value)?;
        }
    }
    shell.for_each(flags.operands, |shell, text| {
        match split_once(text, b'=').filter(|(name, _)| !name.is_empty()) {
            Some((name, _))
                if name
                    .iter()
                    .any(|byte| b" \t\n|&;()<>'\"\\`$/".contains(byte)) =>
            {
                Err(shell.fail(1, format_args!("`{}': invalid alias name", show(name))))
            }
            Some((name, value)) => {
                Rc::make_mut(&mut shell.aliases).insert(name.to_vec(), value.to_vec());
                Ok(0)
            }
            None => match shell.aliases.get(text).cloned() {
                Some(value) => print_alias(shell, text, &value),
                None => Err(shell.fail(1, format_args!("{}: not found", show(text)))),
            },
        }
    })
}

pub fn unalias(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "a")?;
    if flags.has(b'a') {
        shell.aliases = Rc::default();
        return Ok(0);
    }
    if flags.operands.is_empty() {
        return Err(shell.usage());
    }
    shell.for_each(flags.operands, |shell, name| {
        match Rc::make_mut(&mut shell.aliases).remove(name) {
            Some(_) => Ok(0),
            None => Err(shell.fail(1, format_args!("{}: not found", show(name)))),
        }
    })
}
