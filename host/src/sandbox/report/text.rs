//! Users' bytes as JSON strings, and what they cost there.

use std::fmt::Write;

use serde::{Serialize, Serializer, ser};
use serde_json::value::RawValue;

use super::budget::Share;

/// The length of `\u0000`.
const ESCAPE: usize = 6;
/// A string's quotes, and the comma after it.
const PUNCTUATION: usize = 3;

/// In JSON, a byte that is not UTF-8 is the lone surrogate U+DC00 plus the byte. No real text has
/// those, so the page can show exactly which bytes they were.
#[derive(Default)]
pub(super) struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = String::from('"');
        for chunk in self.0.utf8_chunks() {
            let quoted = crate::to_json(&chunk.valid());
            json.push_str(&quoted[1..quoted.len() - 1]);
            for byte in chunk.invalid() {
                write!(json, "\\udc{byte:02x}").map_err(ser::Error::custom)?;
            }
        }
        json.push('"');
        let raw = RawValue::from_string(json).map_err(ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

/// How long `text` is inside a JSON string, at most.
pub(super) fn cost(text: impl AsRef<[u8]>) -> usize {
    let of_byte = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\t' => 2,
        ..b' ' => ESCAPE,
        _ => 1,
    };
    (text.as_ref().utf8_chunks())
        .map(|chunk| {
            chunk.valid().bytes().map(of_byte).sum::<usize>() + ESCAPE * chunk.invalid().len()
        })
        .sum()
}

/// The start of `bytes` that costs `room` at most.
pub(super) fn head(mut bytes: &[u8], room: usize) -> &[u8] {
    while let Some(keep) = shorter(bytes, room) {
        let mut ends = keep.saturating_sub(3)..=keep;
        bytes = &bytes[..ends
            .rfind(|&at| starts_character(bytes, at))
            .unwrap_or(keep)];
    }
    bytes
}

/// The end of `bytes` that costs `room` at most.
pub(super) fn tail(mut bytes: &[u8], room: usize) -> &[u8] {
    while let Some(keep) = shorter(bytes, room) {
        let start = bytes.len() - keep;
        let mut starts = start..=start + 3;
        bytes = &bytes[starts
            .find(|&at| starts_character(bytes, at))
            .unwrap_or(start)..];
    }
    bytes
}

/// A length that may fit, if the whole does not.
fn shorter(bytes: &[u8], room: usize) -> Option<usize> {
    let cost = cost(bytes);
    (cost > room).then(|| bytes.len() * room / cost)
}

fn starts_character(bytes: &[u8], at: usize) -> bool {
    bytes.get(at).is_none_or(|byte| byte & 0xc0 != 0x80)
}

/// The arguments of a command, as far as there was room for them.
#[derive(Default, Serialize)]
pub(super) struct Words {
    words: Vec<Bytes>,
    /// The bytes that are left out, counting one for the space before each further word.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub cut: usize,
}

impl Words {
    /// Takes up to `most` of the share.
    pub fn new<'a>(argv: impl Iterator<Item = &'a [u8]>, share: &mut Share, most: usize) -> Self {
        let (mut kept, mut room) = (Self::default(), most.min(share.room()));
        for word in argv {
            if kept.cut > 0 || room < PUNCTUATION {
                kept.cut += 1 + word.len();
                continue;
            }
            let start = head(word, room - PUNCTUATION);
            let taken = PUNCTUATION + cost(start);
            share.take(taken);
            room -= taken;
            kept.cut = word.len() - start.len();
            kept.words.push(Bytes(start.to_vec()));
        }
        kept
    }
}
