//! What can be told from a schema's SQL without parsing it. Strings and comments are read as if
//! they were code, so they can cause a refusal but hide nothing.

const MAX_EXPRESSION: usize = 1024;

/// Their time and their result grow no faster than their arguments.
const CHEAP_FUNCTIONS: &str = "abs cast coalesce date datetime if ifnull iif json_array_length \
    json_extract json_type json_valid julianday length lower max min nullif octet_length round \
    substr substring time typeof unixepoch upper";
const BEFORE_BRACKETS: &str = "( , = < > + - * and between else in is not or then when where";

/// Words, and each other character but spaces.
fn tokens(sql: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '\u{80}'..);
    let mut rest = sql;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let word = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
        let token;
        (token, rest) = rest.split_at_checked(word.max(1))?;
        Some(token)
    })
}

pub(super) fn has_any(sql: &str, words: &[&str]) -> bool {
    tokens(sql).any(|token| words.iter().any(|word| token.eq_ignore_ascii_case(word)))
}

/// Whether two statements differ only as the SDKs' differ from ours.
pub(super) fn is_same(found: &str, ours: &str) -> bool {
    let telling = |sql| tokens(sql).filter(|&token| token != "AUTOINCREMENT");
    let has_comment = found.contains("--") || found.contains("/*");
    found == ours || (!has_comment && telling(found).eq(telling(ours)))
}

/// Whether the expression is short and calls only cheap functions.
pub(super) fn is_cheap(expression: &str) -> bool {
    let is_harmless = |token: &str| {
        let mut known = CHEAP_FUNCTIONS.split(' ').chain(BEFORE_BRACKETS.split(' '));
        known.any(|word| token.eq_ignore_ascii_case(word))
    };
    expression.len() <= MAX_EXPRESSION
        && !["--", "/*", "||"].iter().any(|s| expression.contains(s))
        && (tokens(expression).zip(tokens(expression).skip(1)))
            .all(|(token, next)| next != "(" || is_harmless(token))
}

/// The first bracket follows the table's name, and so is no call.
pub(super) fn is_cheap_index(sql: &str) -> bool {
    sql.split_once('(').is_none_or(|(_, rest)| is_cheap(rest))
}
