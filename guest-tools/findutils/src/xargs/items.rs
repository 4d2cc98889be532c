//! Splits the input into items.

use std::io::{self, BufRead};

use tapebox_toolkit::{Failure, Input, is_space, warn};

use super::settings::{Grouping, Settings};

pub struct Item {
    pub text: Vec<u8>,
    /// A line that ends in a blank goes on in the next.
    pub ends_line: bool,
}

pub struct Items<'a> {
    input: Input,
    settings: &'a Settings,
    /// An item is shorter than this.
    room: usize,
    warned_of_nul: bool,
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

impl<'a> Items<'a> {
    pub fn new(input: Input, settings: &'a Settings, room: usize) -> Self {
        Self {
            input,
            settings,
            room,
            warned_of_nul: false,
        }
    }

    pub fn read(&mut self) -> Result<Option<Item>, Failure> {
        let item = match self.settings.delimiter {
            Some(delimiter) => self.delimited(delimiter)?,
            None => self
                .quoted()?
                .filter(|item| Some(&item.text) != self.settings.end_marker.as_ref()),
        };
        let Some(mut item) = item else {
            return Ok(None);
        };
        if let Some(at) = memchr::memchr(0, &item.text) {
            item.text.truncate(at);
            if !std::mem::replace(&mut self.warned_of_nul, true) {
                warn(
                    "WARNING: a NUL character occurred in the input.  It cannot be passed through \
                     in the argument list.  Did you mean to use the --null option?",
                );
            }
        }
        Ok(Some(item))
    }

    #[inline]
    fn byte(&mut self) -> io::Result<Option<u8>> {
        if self.input.buffered().is_empty() {
            self.input.read_more()?;
        }
        let byte = self.input.buffered().first().copied();
        self.input.consume(1);
        Ok(byte)
    }

    #[inline]
    fn push(&self, text: &mut Vec<u8>, byte: u8) -> Result<(), Failure> {
        text.push(byte);
        if text.len() >= self.room {
            return Err(Failure::new("argument line too long"));
        }
        Ok(())
    }

    fn delimited(&mut self, delimiter: u8) -> Result<Option<Item>, Failure> {
        let mut text = Vec::new();
        loop {
            match self.byte()? {
                None if text.is_empty() => return Ok(None),
                Some(byte) if byte != delimiter => self.push(&mut text, byte)?,
                _ => {
                    return Ok(Some(Item {
                        text,
                        ends_line: true,
                    }));
                }
            }
        }
    }

    fn quoted(&mut self) -> Result<Option<Item>, Failure> {
        let whole_lines = matches!(self.settings.grouping, Grouping::Replace(_));
        let mut next = self.byte()?;
        while next.is_some_and(is_space) {
            next = self.byte()?;
        }
        let mut text = Vec::new();
        let mut after_blank = false;
        while let Some(mut byte) = next {
            match byte {
                b'\n' => {
                    return Ok(Some(Item {
                        text,
                        ends_line: !after_blank,
                    }));
                }
                _ if is_blank(byte) && !whole_lines => {
                    return Ok(Some(Item {
                        text,
                        ends_line: false,
                    }));
                }
                b'\'' | b'"' => self.read_through(byte, &mut text)?,
                b'\\' => {
                    let Some(escaped) = self.byte()? else { break };
                    byte = escaped;
                    self.push(&mut text, byte)?;
                }
                _ => self.push(&mut text, byte)?,
            }
            after_blank = is_blank(byte);
            next = self.byte()?;
        }
        Ok((!text.is_empty()).then_some(Item {
            text,
            ends_line: true,
        }))
    }

    fn read_through(&mut self, quote: u8, text: &mut Vec<u8>) -> Result<(), Failure> {
        while let Some(byte) = self.byte()?.filter(|&byte| byte != b'\n') {
            if byte == quote {
                return Ok(());
            }
            self.push(text, byte)?;
        }
        let kind = if quote == b'"' { "double" } else { "single" };
        Err(Failure::new(format_args!(
            "unmatched {kind} quote; by default quotes are special to xargs unless you use the -0 option"
        )))
    }
}
