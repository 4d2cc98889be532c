//! The encodings, a character at a time.

use tapebox_toolkit::Failure;

use super::BYTE_ORDER_MARK;
use crate::Outcome;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Utf8,
    Utf16,
    Utf32,
    Ascii,
    Latin1,
    Latin9,
    Windows1252,
}

#[derive(Clone, Copy)]
pub struct Encoding {
    form: Form,
    big_endian: bool,
    /// Whether a byte-order mark comes first.
    pub marked: bool,
}

pub struct Decoded {
    /// None for bytes that stand for no character.
    pub character: Option<char>,
    pub length: usize,
}

const fn plain(form: Form) -> Encoding {
    Encoding {
        form,
        big_endian: false,
        marked: false,
    }
}

pub const NAMES: &[(&str, Encoding)] = &[
    ("UTF-8", plain(Form::Utf8)),
    (
        "UTF-16",
        Encoding {
            marked: true,
            ..plain(Form::Utf16)
        },
    ),
    ("UTF-16LE", plain(Form::Utf16)),
    (
        "UTF-16BE",
        Encoding {
            big_endian: true,
            ..plain(Form::Utf16)
        },
    ),
    (
        "UTF-32",
        Encoding {
            marked: true,
            ..plain(Form::Utf32)
        },
    ),
    ("UTF-32LE", plain(Form::Utf32)),
    (
        "UTF-32BE",
        Encoding {
            big_endian: true,
            ..plain(Form::Utf32)
        },
    ),
    ("ASCII US-ASCII ANSI_X3.4-1968", plain(Form::Ascii)),
    ("ISO-8859-1 LATIN1 L1", plain(Form::Latin1)),
    ("ISO-8859-15 LATIN-9", plain(Form::Latin9)),
    ("WINDOWS-1252 CP1252", plain(Form::Windows1252)),
];

/// Bytes 0x80 to 0x9f, with NUL for those that are not assigned.
const WINDOWS_1252: &str = "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ";

/// Where Latin-9 differs from Latin-1.
const LATIN_9: [(u8, char); 8] = [
    (0xa4, '€'),
    (0xa6, 'Š'),
    (0xa8, 'š'),
    (0xb4, 'Ž'),
    (0xb8, 'ž'),
    (0xbc, 'Œ'),
    (0xbd, 'œ'),
    (0xbe, 'Ÿ'),
];

impl Encoding {
    /// `written` is in upper case, and may go on with `//`.
    pub fn named(written: &str) -> Outcome<Self> {
        let name = written
            .split('/')
            .next()
            .filter(|name| !name.is_empty())
            .unwrap_or("UTF-8");
        let bare = |name: &str| name.replace(['-', '_'], "");
        let found = NAMES
            .iter()
            .find(|(names, _)| names.split(' ').any(|known| bare(known) == bare(name)));
        found
            .map(|&(_, encoding)| encoding)
            .ok_or_else(|| Failure::unsupported(format_args!("the encoding {name}")))
    }

    /// Whether `unit` is a byte-order mark, whose order then applies.
    pub fn take_mark(&mut self, unit: &[u8]) -> bool {
        let mut orders = [false, true].into_iter().map(|big_endian| Self {
            big_endian,
            ..*self
        });
        let found = orders.find(|order| {
            order
                .decode(unit)
                .is_some_and(|decoded| decoded.character == Some(BYTE_ORDER_MARK))
        });
        *self = found.unwrap_or(*self);
        found.is_some()
    }

    /// None if `bytes` end before the first character does.
    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Option<Decoded> {
        let unit = |at: usize, length: usize| {
            let digits = bytes.get(at..at + length)?.iter();
            let append = |value: u32, &byte: &u8| (value << 8) | u32::from(byte);
            Some(if self.big_endian {
                digits.fold(0, append)
            } else {
                digits.rfold(0, append)
            })
        };
        let (character, length) = match (self.form, *bytes.first()?) {
            (Form::Utf32, _) => (char::from_u32(unit(0, 4)?), 4),
            (Form::Utf16, _) => match unit(0, 2)? {
                high @ 0xd800..0xdc00 if (0xdc00..0xe000).contains(&unit(2, 2)?) => (
                    char::from_u32(0x1_0000 + ((high & 0x3ff) << 10) + (unit(2, 2)? & 0x3ff)),
                    4,
                ),
                single => (char::from_u32(single), 2),
            },
            (_, ascii @ ..0x80) => (Some(ascii.into()), 1),
            (Form::Utf8, first) => {
                let length = first.leading_ones() as usize;
                match str::from_utf8(&bytes[..length.min(bytes.len())]) {
                    Ok(text) => (text.chars().next(), length),
                    Err(error) => (None, error.error_len()?),
                }
            }
            (_, byte) => (self.high_character(byte), 1),
        };
        Some(Decoded { character, length })
    }

    fn high_character(self, byte: u8) -> Option<char> {
        match (self.form, byte) {
            (Form::Ascii, _) => None,
            (Form::Windows1252, ..0xa0) => WINDOWS_1252
                .chars()
                .nth((byte - 0x80).into())
                .filter(|&found| found != '\0'),
            (Form::Latin9, _) => Some(
                LATIN_9
                    .iter()
                    .find(|(code, _)| *code == byte)
                    .map_or(byte.into(), |&(_, found)| found),
            ),
            _ => Some(byte.into()),
        }
    }

    /// Returns false if the encoding lacks the character.
    #[inline]
    pub fn encode(self, character: char, output: &mut Vec<u8>) -> bool {
        let code = u32::from(character);
        match self.form {
            Form::Utf32 => output.extend(if self.big_endian {
                code.to_be_bytes()
            } else {
                code.to_le_bytes()
            }),
            Form::Utf16 => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    output.extend(if self.big_endian {
                        unit.to_be_bytes()
                    } else {
                        unit.to_le_bytes()
                    });
                }
            }
            _ if character.is_ascii() => output.push(code as u8),
            Form::Utf8 => output.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            _ => {
                let mut candidates = u8::try_from(code).into_iter().chain(0x80..0xc0);
                let found = candidates.find(|&byte| self.high_character(byte) == Some(character));
                output.extend(found);
                return found.is_some();
            }
        }
        true
    }
}
