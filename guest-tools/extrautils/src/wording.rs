//! Rewrites the lines in which uutils words a result otherwise than GNU 9.1.

use std::ffi::OsString;

use tapebox_toolkit::unescape_letter;
use tapebox_uutils::streams::{STDERR, STDOUT, rewrite_lines};
use uucore::ranges::Range;

use super::preview;

pub fn mend(name: &str, args: &[OsString]) {
    match name {
        "base32" | "base64" | "basenc" => rewrite_lines(STDERR, |line| {
            let line = String::from_utf8_lossy(line);
            line.replacen(": error: invalid", ": invalid", 1).into()
        }),
        "numfmt" => _ = capitalize_thousands(args),
        _ if name.ends_with("sum") && args.iter().any(asks_to_check) => {
            rewrite_lines(STDOUT, |line| verdict(line).unwrap_or_else(|| line.into()));
        }
        _ => {}
    }
}

fn asks_to_check(word: &OsString) -> bool {
    match word.as_encoded_bytes() {
        [b'-', b'-', long @ ..] => long.starts_with(b"c"),
        [b'-', letters @ ..] => letters.contains(&b'c'),
        _ => false,
    }
}

/// A line such as `'b c': OK` with the name bare, or escaped if it holds a newline.
fn verdict(line: &[u8]) -> Option<Vec<u8>> {
    let endings = [": OK", ": FAILED", ": FAILED open or read"].map(str::as_bytes);
    let quoted = endings.iter().find_map(|end| line.strip_suffix(*end))?;
    let mut name = unquote(quoted)?;
    if name.contains(&b'\n') {
        let escaped = name.iter().flat_map(|byte| match byte {
            b'\n' => b"\\n",
            b'\r' => b"\\r",
            b'\\' => b"\\\\",
            _ => std::slice::from_ref(byte),
        });
        name = b"\\".iter().chain(escaped).copied().collect();
    }
    Some([&name, &line[quoted.len()..]].concat())
}

/// Undoes a shell's quoting.
fn unquote(quoted: &[u8]) -> Option<Vec<u8>> {
    let (mut name, mut rest) = (Vec::new(), quoted.iter().copied().peekable());
    while let Some(byte) = rest.next() {
        match byte {
            b'\'' | b'"' => name.extend(rest.by_ref().take_while(|&next| next != byte)),
            b'\\' => name.push(rest.next()?),
            b'$' if rest.next_if_eq(&b'\'').is_some() => {
                while rest.next()? == b'\\' {
                    name.push(match rest.next()? {
                        high @ b'0'..=b'3' => {
                            (high & 7) << 6 | (rest.next()? & 7) << 3 | rest.next()? & 7
                        }
                        letter => unescape_letter(letter)?,
                    });
                }
            }
            _ => name.push(byte),
        }
    }
    Some(name)
}

/// Turns `2.1k` into `2.1K`, in the fields that `numfmt --to=si` converts.
fn capitalize_thousands(args: &[OsString]) -> Option<()> {
    let matches = preview(uu_numfmt::uu_app(), args)?;
    let value = |name| matches.get_raw(name)?.next_back()?.to_str();
    value("to").filter(|unit| *unit == "si")?;
    let fields = match value("field").unwrap_or("1") {
        "-" => "1-",
        list => list,
    };
    let fields = Range::from_list(fields).ok()?;
    let delimiter = value("delimiter").and_then(|text| text.bytes().next());
    let is_given = matches.value_source("header") == Some(clap::parser::ValueSource::CommandLine);
    let header = value("header").filter(|_| is_given);
    let mut headers: usize = header.map_or(Some(0), |count| count.parse().ok())?;
    rewrite_lines(STDOUT, move |line| {
        let mut line = line.to_vec();
        if headers > 0 {
            headers -= 1;
            return line;
        }
        let parts = line.split_mut(|&byte| match delimiter {
            Some(delimiter) => byte == delimiter,
            None => byte == b' ' || byte == b'\t',
        });
        let parts = parts.filter(|part| delimiter.is_some() || !part.is_empty());
        for (number, part) in (1..).zip(parts) {
            let is_thousand = |pair: &[u8]| matches!(pair, [b'0'..=b'9', b'k']);
            if uucore::ranges::contain(&fields, number)
                && let Some(digit) = part.windows(2).position(is_thousand)
            {
                part[digit + 1] = b'K';
            }
        }
        line
    });
    Some(())
}
