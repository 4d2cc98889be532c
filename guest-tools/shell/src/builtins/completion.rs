//! `compgen`, and the builtins that matter only at a prompt.

use super::BUILTINS;
use crate::options::Family;
use crate::parser::KEYWORDS;
use crate::quoting::push_escaped;
use crate::shell::{Flow, Shell};
use crate::text::{Bytes, show};
use crate::traps::{RETURN, trap_name};
use crate::variables::EXPORTED;

const ACTIONS: [(u8, &str); 10] = [
    (b'a', "alias"),
    (b'b', "builtin"),
    (b'c', "command"),
    (b'd', "directory"),
    (b'e', "export"),
    (b'f', "file"),
    (b'g', "group"),
    (b'k', "keyword"),
    (b'u', "user"),
    (b'v', "variable"),
];

pub fn interactive_only(shell: &mut Shell, _: &[Bytes]) -> Flow {
    Err(shell.fail(
        1,
        "not supported in tapebox, whose shell is never interactive",
    ))
}

/// Start-up files define completions, and no prompt will ever ask for them.
pub fn complete(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "abcdefgjksuvprDEIo:A:G:W:F:C:X:P:S:")?;
    if flags.has(b'p') || flags.given.is_empty() {
        interactive_only(shell, arguments)
    } else {
        Ok(0)
    }
}

/// A script's history is empty.
pub fn history(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "cd:anrwps")?;
    if flags.last_of(b"dnrps").is_some() {
        interactive_only(shell, arguments)
    } else {
        Ok(0)
    }
}

/// The paths that start with `prefix`.
fn paths(shell: &mut Shell, prefix: &[u8]) -> Flow<Vec<Bytes>> {
    let mut pattern = Vec::new();
    push_escaped(&mut pattern, prefix, b"\\*?[(");
    pattern.push(b'*');
    let options = shell.options;
    shell.options.set(crate::options::DOTGLOB, true);
    let paths = shell.glob(&pattern);
    shell.options = options;
    paths.map(Option::unwrap_or_default)
}

fn candidates(shell: &mut Shell, action: &[u8], prefix: &[u8]) -> Flow<Vec<Bytes>> {
    Ok(match action {
        b"alias" => shell.aliases.keys().cloned().collect(),
        b"builtin" | b"enabled" | b"helptopic" => {
            BUILTINS.iter().map(|builtin| builtin.name.into()).collect()
        }
        b"keyword" => KEYWORDS.map(Bytes::from).into(),
        b"function" => shell
            .sorted_functions()
            .into_iter()
            .map(|entry| entry.0.clone())
            .collect(),
        b"setopt" => Family::Set
            .all()
            .map(|setting| setting.name().into())
            .collect(),
        b"shopt" => Family::Shopt
            .all()
            .map(|setting| setting.name().into())
            .collect(),
        b"signal" => (0..=RETURN).map(|trap| trap_name(trap).into()).collect(),
        b"user" | b"group" => vec![b"root".to_vec()],
        b"variable" | b"export" | b"arrayvar" => {
            let mut variables = shell.variables.visible();
            variables.retain(|(_, variable)| {
                variable.is_set()
                    && (action != b"export" || variable.has(EXPORTED))
                    && (action != b"arrayvar" || variable.value.is_array())
            });
            variables.into_iter().map(|entry| entry.0.into()).collect()
        }
        b"file" | b"directory" => {
            let mut paths = paths(shell, prefix)?;
            paths.retain(|path| {
                action == b"file"
                    || shell
                        .descriptors
                        .status(path)
                        .is_ok_and(|status| status.is_dir())
            });
            paths
        }
        b"command" => {
            let mut names = Vec::new();
            for action in ["alias", "keyword", "function", "builtin"] {
                names.extend(candidates(shell, action.as_bytes(), prefix)?);
            }
            for directory in shell
                .get("PATH")
                .unwrap_or_default()
                .split(|&byte| byte == b':')
            {
                for mut path in paths(shell, &[directory, b"/", prefix].concat())? {
                    if shell
                        .descriptors
                        .status(&path)
                        .is_ok_and(|status| status.is_file() && status.mode & 0o111 != 0)
                    {
                        names.push(path.split_off(directory.len() + 1));
                    }
                }
            }
            names
        }
        _ => return Err(shell.fail(2, format_args!("{}: invalid action name", show(action)))),
    })
}

pub fn compgen(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "abcdefgkuvo:A:G:W:F:X:P:S:")?;
    let prefix = flags.operands.first().map_or(&[][..], Vec::as_slice);
    let mut words = Vec::new();
    for &(letter, value) in &flags.given {
        let action = ACTIONS
            .iter()
            .find(|action| action.0 == letter)
            .map(|action| action.1.as_bytes());
        if let Some(action) = action.or((letter == b'A').then_some(value)) {
            words.extend(candidates(shell, action, prefix)?);
        }
    }
    words.extend(
        flags
            .value(b'W')
            .map_or(Ok(Vec::new()), |list| shell.expand_word_list(list))?,
    );
    words.retain(|word| word.starts_with(prefix));
    if let Some(pattern) = flags.value(b'G') {
        words.extend(shell.glob(pattern)?.unwrap_or_else(|| {
            shell
                .descriptors
                .status(pattern)
                .iter()
                .map(|_| pattern.to_vec())
                .collect()
        }));
    }
    if let Some(name) = flags.value(b'F') {
        let function = shell
            .functions
            .get(name)
            .cloned()
            .ok_or_else(|| shell.fail(1, format_args!("{}: function not found", show(name))))?;
        shell.as_builtin("", |shell| {
            shell.call_function(
                function,
                &[b"compgen".to_vec(), prefix.to_vec(), Vec::new()],
            )
        })?;
        words.extend(shell.value("COMPREPLY").values());
    }
    if let Some(filter) = flags.value(b'X') {
        let kept = filter.strip_prefix(b"!");
        let pattern = shell.pattern(
            kept.unwrap_or(filter),
            shell.options.has(crate::options::EXTGLOB),
            false,
        )?;
        words.retain(|word| pattern.matches(word) == kept.is_some());
    }
    for word in &mut words {
        *word = [
            flags.value(b'P').unwrap_or_default(),
            word,
            flags.value(b'S').unwrap_or_default(),
        ]
        .concat();
    }
    for option in flags.given.iter().filter(|flag| flag.0 == b'o') {
        match option.1 {
            b"plusdirs" => words.extend(candidates(shell, b"directory", prefix)?),
            b"dirnames" if words.is_empty() => words = candidates(shell, b"directory", prefix)?,
            b"default" if words.is_empty() => words = candidates(shell, b"file", prefix)?,
            _ => {}
        }
    }
    if words.is_empty() {
        Ok(u8::from(!flags.given.is_empty()))
    } else {
        shell.print_line(words.join(&b'\n'))
    }
}
