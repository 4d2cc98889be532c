//! A query as people type it, made fit to stand inside another.

/// What can follow `FROM`, under the name `tree`.
pub(super) fn of(sql: &str) -> String {
    let sql = sql.trim_start_matches('\u{feff}');
    let (mut at, mut end) = (0, 0);
    while at < sql.len() {
        let rest = &sql[at..];
        let is_filler = rest.starts_with(|first: char| first == ';' || first.is_whitespace())
            || rest.starts_with("--")
            || rest.starts_with("/*");
        at += token_length(rest);
        if !is_filler {
            end = at;
        }
    }
    format!("({}\n) AS tree", &sql[..end])
}

/// Of the comment, quoted text, word or character that `sql` starts with.
fn token_length(sql: &str) -> usize {
    let through = |opening: usize, closing: &str| {
        let found = sql[opening..].find(closing);
        found.map_or(sql.len(), |at| opening + at + closing.len())
    };
    let word = |text: &str| {
        let ends_word = |one: char| !one.is_alphanumeric() && one != '_';
        text.find(ends_word).unwrap_or(text.len())
    };
    match sql.as_bytes() {
        [b'-', b'-', ..] => through(2, "\n"),
        [b'/', b'*', ..] => through(2, "*/"),
        [b'\'' | b'"' | b'`', ..] => through(1, &sql[..1]),
        [b'E' | b'e', b'\'', text @ ..] => {
            let mut is_escaped = false;
            let closes = |&byte: &u8| {
                let closes = byte == b'\'' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                closes
            };
            text.iter().position(closes).map_or(sql.len(), |at| at + 3)
        }
        [b'$', ..] if sql[1 + word(&sql[1..])..].starts_with('$') => {
            let tag = &sql[..word(&sql[1..]) + 2];
            through(tag.len(), tag)
        }
        _ => word(sql).max(sql.ceil_char_boundary(1)),
    }
}
