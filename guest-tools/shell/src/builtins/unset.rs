//! `unset`.

use crate::shell::{Flow, Shell};
use crate::text::{Bytes, as_name, show};

pub fn unset(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "fvn")?;
    if flags.has(b'f') && flags.has(b'v') {
        return Err(shell.fail(1, "cannot simultaneously unset a function and a variable"));
    }
    shell.for_each(flags.operands, |shell, text| {
        if !flags.has(b'f') {
            let place = match as_name(text) {
                Some(name) if flags.has(b'n') => Some((name.to_owned(), None)),
                _ => shell.locate_text(text)?,
            };
            match place {
                Some((name, key)) if flags.has(b'v') || shell.variables.get(&name).is_some() => {
                    return shell.unset(&name, key).map(|()| 0);
                }
                None if flags.has(b'v') => return Err(shell.invalid_name(text)),
                _ => {}
            }
        }
        if shell
            .functions
            .get(text)
            .is_some_and(|definition| definition.readonly)
        {
            return Err(shell.fail(
                1,
                format_args!("{}: cannot unset: readonly function", show(text)),
            ));
        }
        shell.functions.remove(text);
        Ok(0)
    })
}
