//! `select`.

use crate::ast::Command;
use crate::shell::{Flow, Interrupt, Shell};
use crate::text::{Bytes, character_count, integer};

impl Shell {
    pub(super) fn run_select(&mut self, name: &str, choices: &[Bytes], body: &Command) -> Flow {
        let mut show_menu = true;
        self.repeat(body, |shell| {
            while !choices.is_empty() {
                if std::mem::take(&mut show_menu) {
                    let columns = shell
                        .get("COLUMNS")
                        .and_then(|text| crate::text::digits(&text));
                    shell.write_error(menu(choices, columns.unwrap_or(80)));
                }
                shell.write_error(shell.get("PS3").unwrap_or_else(|| b"#? ".to_vec()));
                if shell.run_builtin_named("read", &[])? != 0 {
                    shell.print("\n")?;
                    return Err(Interrupt::Fail(1));
                }
                let reply = shell.get("REPLY").unwrap_or_default();
                show_menu = reply.is_empty();
                if !show_menu {
                    let index = integer(&reply)
                        .and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
                    shell.set(
                        name,
                        index
                            .and_then(|index| choices.get(index))
                            .cloned()
                            .unwrap_or_default(),
                    )?;
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }
}

/// The numbered choices of `select`, in columns if there are many.
fn menu(choices: &[Bytes], width: usize) -> Bytes {
    let digits = |number: usize| number.to_string().len();
    let cell = choices
        .iter()
        .map(|choice| character_count(choice))
        .max()
        .unwrap_or(0)
        + digits(choices.len())
        + 4;
    let rows = match choices.len().div_ceil((width / cell).max(1)) {
        1 => choices.len(),
        rows => rows,
    };
    let mut text = Vec::new();
    for row in 0..rows {
        let mut position = 0;
        for (column, index) in (row..choices.len()).step_by(rows).enumerate() {
            while position < column * cell {
                let tab = (position / 8 + 1) * 8;
                text.push(if tab <= column * cell { b'\t' } else { b' ' });
                position = if tab <= column * cell {
                    tab
                } else {
                    position + 1
                };
            }
            let width = digits(if column == 0 { rows } else { choices.len() });
            text.extend(
                format!("{:width$}) ", index + 1)
                    .bytes()
                    .chain(choices[index].iter().copied()),
            );
            position += width + 2 + character_count(&choices[index]);
        }
        text.push(b'\n');
    }
    text
}
