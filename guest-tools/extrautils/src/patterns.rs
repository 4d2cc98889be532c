//! `csplit` and `nl` take POSIX basic regular expressions, which uutils reads in Rust's syntax.
//! There `a+` and `(a)` mean something else, so they are respelled first.

use std::ffi::OsString;
use std::iter::Peekable;
use std::str::Chars;

use tapebox_fileutils::common::console::Result;
use tapebox_toolkit::Failure;
use tapebox_uutils::replace_value;

/// Respells the operands `/PATTERN/OFFSET` and `%PATTERN%OFFSET`.
pub fn respell_for_csplit(args: &mut [OsString]) -> Result {
    let Ok(matches) = uu_csplit::uu_app().try_get_matches_from(&*args) else {
        return Ok(());
    };
    // From the end, since the file before them may start with a slash too.
    let mut words = args.iter_mut().rev();
    for operand in matches.get_raw("pattern").into_iter().flatten().rev() {
        let repeats = operand
            .to_str()
            .and_then(|text| text.strip_prefix('{')?.strip_suffix('}'));
        // uutils would panic.
        if repeats.is_some_and(|count| count != "*" && count.parse::<i32>().is_err()) {
            return Err(Failure::new(format!(
                "{}: invalid repeat count",
                operand.display()
            )));
        }
        if let Some(word) = words.find(|word| *word == operand)
            && let Some(text) = operand.to_str()
            && let Some(mark @ ('/' | '%')) = text.chars().next()
            && let Some((pattern, offset)) = text[1..].rsplit_once(mark)
        {
            *word = format!("{mark}{}{mark}{offset}", respell(pattern)?).into();
        }
    }
    Ok(())
}

/// Respells the numbering styles `pPATTERN`.
pub fn respell_for_nl(args: &mut [OsString]) -> Result {
    let Ok(matches) = uu_nl::uu_app().try_get_matches_from(&*args) else {
        return Ok(());
    };
    for option in ["body-numbering", "header-numbering", "footer-numbering"] {
        let style = matches
            .get_raw(option)
            .and_then(|mut styles| styles.next_back()?.to_str());
        if let Some(style) = style
            && let Some(pattern) = style.strip_prefix('p')
        {
            replace_value(args, style, &format!("p{}", respell(pattern)?));
        }
    }
    Ok(())
}

fn respell(pattern: &str) -> Result<String> {
    let mut spelled = String::new();
    let mut rest = pattern.chars().peekable();
    let mut is_at_start = true;
    while let Some(character) = rest.next() {
        let was_at_start = std::mem::take(&mut is_at_start);
        let is_at_end = || {
            matches!(
                (rest.clone().next(), rest.clone().nth(1)),
                (None, _) | (Some('\\'), Some(')' | '|'))
            )
        };
        match character {
            '^' if was_at_start => {
                spelled.push('^');
                is_at_start = true;
            }
            '$' if is_at_end() => spelled.push('$'),
            '*' if !was_at_start => spelled.push('*'),
            '.' => spelled.push('.'),
            '[' => respell_set(&mut rest, &mut spelled)
                .ok_or_else(|| Failure::new("unmatched [ in a pattern"))?,
            '\\' => match rest
                .next()
                .ok_or_else(|| Failure::new("a pattern ends in a backslash"))?
            {
                operator @ ('(' | '|' | ')' | '{' | '}' | '+' | '?') => {
                    spelled.push(operator);
                    is_at_start = matches!(operator, '(' | '|');
                }
                class @ ('b' | 'B' | 's' | 'S' | 'w' | 'W' | '<' | '>') => {
                    spelled.extend(['\\', class])
                }
                '1'..='9' => return Err(Failure::new("back-references are not supported")),
                other => push_literal(other, &mut spelled),
            },
            other => push_literal(other, &mut spelled),
        }
    }
    Ok(spelled)
}

/// Respells what follows a `[`. In it, a backslash is itself and a first `]` does not close it.
fn respell_set(rest: &mut Peekable<Chars>, spelled: &mut String) -> Option<()> {
    spelled.push('[');
    spelled.extend(rest.next_if_eq(&'^'));
    if let Some(bracket) = rest.next_if_eq(&']') {
        push_literal(bracket, spelled);
    }
    loop {
        match rest.next()? {
            ']' => break,
            '[' if rest.peek() == Some(&':') => {
                let class: String = rest.take_while(|&character| character != ']').collect();
                spelled.push_str(&format!("[{class}]"));
            }
            '-' => spelled.push('-'),
            other => push_literal(other, spelled),
        }
    }
    spelled.push(']');
    Some(())
}

fn push_literal(character: char, spelled: &mut String) {
    if r"\.+*?()|[]{}^$&~".contains(character) {
        spelled.push('\\');
    }
    spelled.push(character);
}
