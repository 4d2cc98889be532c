//! Where lines go. A line that came without an ending is given one only if more output follows.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use tapebox_toolkit::{Failure, Stdout, path};

use crate::{Settings, cannot};

const BUFFER_BYTES: usize = 64 << 10;

enum Sink {
    Stdout,
    Stderr,
    File(BufWriter<File>),
}

pub struct Output {
    sink: Sink,
    name: Vec<u8>,
    line_end: u8,
    unbuffered: bool,
    owes_line_end: bool,
}

impl Output {
    fn new(sink: Sink, name: &[u8], settings: &Settings) -> Self {
        let Settings {
            line_end,
            unbuffered,
            ..
        } = *settings;
        Self {
            sink,
            name: name.to_vec(),
            line_end,
            unbuffered,
            owes_line_end: false,
        }
    }

    pub fn stdout(settings: &Settings) -> Self {
        Self::new(Sink::Stdout, b"stdout", settings)
    }

    pub fn file(file: File, name: &[u8], settings: &Settings) -> Self {
        Self::new(
            Sink::File(BufWriter::with_capacity(BUFFER_BYTES, file)),
            name,
            settings,
        )
    }

    pub fn create(name: &[u8], settings: &Settings) -> Result<Self, Failure> {
        match name {
            b"/dev/stdout" => Ok(Self::stdout(settings)),
            b"/dev/stderr" => Ok(Self::new(Sink::Stderr, b"stderr", settings)),
            _ => match File::create(path(name)) {
                Ok(file) => Ok(Self::file(file, name, settings)),
                Err(error) => Err(cannot("open file", name, &error)),
            },
        }
    }

    #[inline]
    pub fn line(&mut self, text: &[u8], ended: bool) -> Result<(), Failure> {
        self.bytes(text)?;
        self.owes_line_end = !ended;
        if ended {
            self.put(&[self.line_end])
        } else {
            Ok(())
        }
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        if std::mem::take(&mut self.owes_line_end) {
            self.put(&[self.line_end])?;
        }
        self.put(bytes)
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let written = match &mut self.sink {
            Sink::Stdout => Stdout.write_all(bytes),
            Sink::Stderr => io::stderr().write_all(bytes),
            Sink::File(file) => file.write_all(bytes),
        };
        written.map_err(|error| cannot("write to", &self.name, &error))?;
        if self.unbuffered && bytes.ends_with(&[self.line_end]) {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self) -> Result<(), Failure> {
        let flushed = match &mut self.sink {
            Sink::File(file) => file.flush(),
            _ => Stdout.flush(),
        };
        flushed.map_err(|error| cannot("flush", &self.name, &error))
    }

    /// Prints `text` as the `l` command does.
    pub fn list(&mut self, text: &[u8], wrap_at: u64) -> Result<(), Failure> {
        let (mut listing, mut column) = (String::new(), 0);
        for &byte in text {
            let shown = match byte {
                b'\\' => "\\\\".into(),
                b' '..=b'~' => char::from(byte).into(),
                7..=13 => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte - 7)])),
                _ => format!("\\{byte:03o}"),
            };
            if wrap_at > 0 && column + shown.len() as u64 >= wrap_at {
                listing.push_str("\\\n");
                column = 0;
            }
            column += shown.len() as u64;
            listing.push_str(&shown);
        }
        listing.push('$');
        self.line(listing.as_bytes(), true)
    }
}
