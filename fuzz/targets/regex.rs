//! Translates a pattern for both engines, which must then find the same matches.
//!
//! The input is two bytes of options, the pattern, and after a NUL the text to search.

#![no_main]

use tapebox_posix_regex::{Dialect, Extent, Options, Regex, Syntax};

const SYNTAXES: [Syntax; 4] = [
    Syntax::Extended,
    Syntax::Basic,
    Syntax::Emacs,
    Syntax::Fixed,
];
const DIALECTS: [Dialect; 4] = [Dialect::Libc, Dialect::Grep, Dialect::Sed, Dialect::Awk];
const LONGEST_TEXT: usize = 48;
/// After this much text, a `Regex` moves from the backtracker to its automata.
const WARM_UP_BYTES: usize = 2048;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[kind, flags, ref rest @ ..] = input else {
        return;
    };
    let mut parts = rest.splitn(2, |&byte| byte == 0);
    let pattern = parts.next().unwrap_or_default();
    let text = parts.next().unwrap_or("ab aab\nÉé_1".as_bytes());
    let Some(regex) = compile(kind, flags, pattern) else {
        return;
    };
    if may_take_exponential_time(pattern) {
        if pattern.len() <= 24 && !pattern.iter().any(|byte| b"{+".contains(byte)) {
            regex.captures(&text[..text.len().min(3)]);
        }
        return;
    }
    let text = &text[..text.len().min(LONGEST_TEXT)];
    let search = || {
        let groups = regex.captures(text).map(|groups| groups.range());
        let found = regex.find(text);
        assert_eq!(groups, found);
        assert_eq!(regex.is_match(text), found.is_some());
        regex.find_iter(text).take(4).collect::<Vec<_>>()
    };
    let by_backtracker = search();
    regex.is_match(&[text, &[b'\n'; WARM_UP_BYTES]].concat());
    assert_eq!(search(), by_backtracker);
});

fn compile(kind: u8, flags: u8, pattern: &[u8]) -> Option<Regex> {
    let has = |bit: u8| flags >> bit & 1 == 1;
    let options = Options {
        syntax: SYNTAXES[usize::from(kind & 3)],
        dialect: DIALECTS[usize::from(kind >> 2 & 3)],
        extent: match (has(0), has(1)) {
            (false, _) => Extent::Anywhere,
            (true, false) => Extent::Word,
            (true, true) => Extent::Whole,
        },
        ignore_case: has(2),
        multi_line: has(3),
        line_end: if has(4) { 0 } else { b'\n' },
        utf8: !has(5),
    };
    let lines: Vec<_> = pattern.split(|&byte| byte == b'\n').collect();
    match kind >> 4 & 3 {
        0 | 1 => Regex::new(pattern, &options),
        2 => Regex::any_of(&lines, &options),
        _ => Regex::perl(pattern, &options, has(6)),
    }
    .ok()
}

/// Back-references do in any engine. This errs towards yes, and takes in look-around and `\K`.
fn may_take_exponential_time(pattern: &[u8]) -> bool {
    pattern
        .windows(3)
        .any(|three| matches!(three, [b'(', b'?', next] if *next != b':'))
        || pattern.windows(2).any(|two| {
            matches!(
                two,
                [b'\\', b'1'..=b'9' | b'g' | b'k' | b'K'] | [b'*' | b'+' | b'?' | b'}', b'+']
            )
        })
}
