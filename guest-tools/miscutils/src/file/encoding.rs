//! Whether bytes are text, in which encoding, and with which line endings.

/// Longer lines are remarked on.
const LONG_LINE: usize = 300;
const NEXT_LINE: char = '\u{85}';

pub struct Text {
    pub content: String,
    pub description: &'static str,
    pub encoding: &'static str,
}

fn is_text(character: char) -> bool {
    matches!(character, '\x07'..='\r' | '\x1b' | ' '..='~' | '\u{80}'..)
}

impl Text {
    /// `partial` means that the file goes on, so the last character may be cut short.
    pub fn decode(bytes: &[u8], partial: bool) -> Option<Self> {
        let (content, description, encoding) = match bytes {
            [0xff, 0xfe, 0, 0, rest @ ..] => (
                utf32(rest, u32::from_le_bytes)?,
                "Unicode text, UTF-32, little-endian",
                "utf-32le",
            ),
            [0, 0, 0xfe, 0xff, rest @ ..] => (
                utf32(rest, u32::from_be_bytes)?,
                "Unicode text, UTF-32, big-endian",
                "utf-32be",
            ),
            [0xff, 0xfe, rest @ ..] => (
                utf16(rest, u16::from_le_bytes, partial)?,
                "Unicode text, UTF-16, little-endian",
                "utf-16le",
            ),
            [0xfe, 0xff, rest @ ..] => (
                utf16(rest, u16::from_be_bytes, partial)?,
                "Unicode text, UTF-16, big-endian",
                "utf-16be",
            ),
            _ => match utf8(bytes, partial).map(|text| (text, text.strip_prefix('\u{feff}'))) {
                Some((text, _)) if text.is_ascii() => (text.into(), "ASCII", "us-ascii"),
                Some((_, Some(text))) => (text.into(), "Unicode text, UTF-8 (with BOM)", "utf-8"),
                Some((text, None)) => (text.into(), "Unicode text, UTF-8", "utf-8"),
                None if bytes.iter().any(|byte| (0x80..0xa0).contains(byte)) => {
                    (latin1(bytes), "Non-ISO extended-ASCII", "unknown-8bit")
                }
                None => (latin1(bytes), "ISO-8859", "iso-8859-1"),
            },
        };
        content.chars().all(is_text).then_some(Self {
            content,
            description,
            encoding,
        })
    }

    /// `, with CRLF line terminators` and the like.
    pub fn remarks(&self) -> String {
        let content = &self.content;
        let count = |needle: &str| memchr::memmem::find_iter(content.as_bytes(), needle).count();
        let mut remarks = String::new();
        let lines = content.split(['\n', '\r', NEXT_LINE]);
        let longest = lines
            .filter(|line| line.len() > LONG_LINE)
            .map(|line| line.chars().count())
            .max();
        if let Some(longest) = longest.filter(|&longest| longest > LONG_LINE) {
            remarks += &format!(", with very long lines ({longest})");
        }
        let pairs = count("\r\n");
        let endings = [
            ("CRLF", pairs),
            ("CR", count("\r") - pairs),
            ("LF", count("\n") - pairs),
            ("NEL", count("\u{85}")),
        ];
        let endings: Vec<&str> = endings
            .into_iter()
            .filter(|&(_, count)| count > 0)
            .map(|(name, _)| name)
            .collect();
        match endings[..] {
            ["LF"] => {}
            [] => remarks += ", with no line terminators",
            _ => remarks += &format!(", with {} line terminators", endings.join(", ")),
        }
        for (character, remark) in [
            ('\x1b', ", with escape sequences"),
            ('\x08', ", with overstriking"),
        ] {
            if content.contains(character) {
                remarks += remark;
            }
        }
        remarks
    }
}

fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn utf8(bytes: &[u8], partial: bool) -> Option<&str> {
    match str::from_utf8(bytes) {
        Err(error) if partial && error.error_len().is_none() => {
            str::from_utf8(&bytes[..error.valid_up_to()]).ok()
        }
        result => result.ok(),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16, partial: bool) -> Option<String> {
    let mut units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    units.pop_if(|last| partial && (0xd800..0xdc00).contains(last));
    String::from_utf16(&units).ok()
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Option<String> {
    bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(unit)
        .map(char::from_u32)
        .collect()
}
