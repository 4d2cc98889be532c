//! The walk through `ARGV`, and `getline`.

use std::io::{self, BufRead};
use std::path::PathBuf;
use std::rc::Rc;

use tapebox_toolkit::{Input, text};

use super::{Interpreter, Jump, Outcome};
use crate::array::Key;
use crate::ast::{Channel, Expr, Place, special};
use crate::lexer;
use crate::reader::Reader;
use crate::value::Value;

enum Source {
    Stdin,
    File(Reader),
}

/// Where the main input stands.
pub(super) struct Files {
    source: Option<Source>,
    next_operand: usize,
    operands_assign: bool,
    /// Whether any file was named, or standard input taken in place of one.
    has_started: bool,
    /// The file being edited in place.
    pub edited: Option<PathBuf>,
    /// What ended the last record, on its way to `RT`.
    ending: Vec<u8>,
}

impl Files {
    pub fn new(operands_assign: bool) -> Self {
        Self {
            source: None,
            next_operand: 1,
            operands_assign,
            has_started: false,
            edited: None,
            ending: Vec::new(),
        }
    }
}

impl Interpreter<'_> {
    /// Reads the next record of the main input into an empty buffer.
    pub(super) fn read_main(&mut self, record: &mut Vec<u8>) -> Outcome<bool> {
        loop {
            let input = match &mut self.files.source {
                Some(Source::File(input)) => input,
                Some(Source::Stdin) => &mut self.streams.stdin,
                None => match self.next_file_name()? {
                    Some(name) => {
                        self.begin_file(name)?;
                        continue;
                    }
                    None => return Ok(false),
                },
            };
            match input.read(&self.terminator, record, &mut self.files.ending) {
                Ok(true) => break,
                Ok(false) => self.end_file()?,
                Err(error) => {
                    let name = text(self.slots[special::FILENAME].stored_text());
                    return Err(
                        self.failed(format_args!("error reading input file `{name}'"), &error)
                    );
                }
            }
        }
        self.count_record(special::NR);
        self.count_record(special::FNR);
        self.publish_ending();
        Ok(true)
    }

    #[inline]
    fn count_record(&mut self, slot: usize) {
        match &mut self.slots[slot] {
            Value::Number(count) => *count += 1.0,
            other => *other = Value::Number(other.number().trunc() + 1.0),
        }
    }

    fn publish_ending(&mut self) {
        if !self.slots[special::RT]
            .stored_text()
            .iter()
            .eq(&self.files.ending)
        {
            self.slots[special::RT] = Value::string(&self.files.ending);
        }
        self.files.ending.clear();
    }

    /// Carries out the assignments that come before the next file.
    fn next_file_name(&mut self) -> Outcome<Option<Rc<[u8]>>> {
        while (self.files.next_operand as f64) < self.slots[special::ARGC].number() {
            let index = self.files.next_operand;
            self.files.next_operand += 1;
            let operand = self.special_element(special::ARGV, &Key::Index(index));
            if operand.is_empty() {
                continue;
            }
            self.slots[special::ARGIND] = index.into();
            let name_length = lexer::name_prefix(&operand).len();
            if !self.files.operands_assign
                || name_length == 0
                || operand.get(name_length) != Some(&b'=')
            {
                self.files.has_started = true;
                return Ok(Some(operand));
            }
            self.assign_from_command_line(&operand)?;
        }
        let has_started = std::mem::replace(&mut self.files.has_started, true);
        Ok((!has_started).then(|| b"-"[..].into()))
    }

    fn begin_file(&mut self, name: Rc<[u8]>) -> Outcome {
        let source = match &*name {
            b"-" | b"/dev/stdin" => Ok(Source::Stdin),
            // The first read shows a directory for what it is, and saves a call to stat.
            _ => Input::open(&name).and_then(|mut input| {
                input.fill_buf()?;
                Ok(Source::File(input.into()))
            }),
        };
        self.slots[special::FILENAME] = Value::String(name.clone());
        self.slots[special::FNR] = Value::Number(0.0);
        self.slots[special::ERRNO] = Value::string(b"");
        match &source {
            Ok(Source::File(_)) => self.begin_edit(&name)?,
            Ok(Source::Stdin) => {}
            Err(error) => self.set_errno(error),
        }
        if !self.program.begin_file.is_empty() {
            self.record.swap_text(&mut Vec::new());
        }
        let name = text(&name);
        match (self.section("BEGINFILE", &self.program.begin_file), source) {
            (Ok(()), Ok(source)) => self.files.source = Some(source),
            (Ok(()), Err(error)) if error.kind() == io::ErrorKind::IsADirectory => {
                self.warn(format_args!(
                    "command line argument `{name}' is a directory: skipped"
                ));
            }
            (Ok(()), Err(error)) => {
                return Err(self.failed(
                    format_args!("cannot open file `{name}' for reading"),
                    &error,
                ));
            }
            (Err(Jump::NextFile), Ok(_)) => self.end_file()?,
            (Err(Jump::NextFile), Err(_)) => {}
            (Err(jump), _) => return Err(jump),
        }
        Ok(())
    }

    pub(super) fn end_file(&mut self) -> Outcome {
        self.files.source = None;
        self.section("ENDFILE", &self.program.end_file)?;
        self.finish_edit(true)
    }

    #[inline(never)]
    pub(super) fn getline(
        &mut self,
        source: Option<&(Channel, Box<Expr>)>,
        place: Option<&Place>,
    ) -> Outcome<f64> {
        let mut record = self.take_buffer();
        let target = place.map(|place| self.locate(place)).transpose()?;
        let read = match source {
            None => Ok(self.read_main(&mut record)?),
            Some((channel, name)) => {
                let (name, environment) = (self.redirection_name(name)?, self.environment());
                let input = self.streams.input(*channel, &name, &environment);
                input.and_then(|input| {
                    input.read(&self.terminator, &mut record, &mut self.files.ending)
                })
            }
        };
        if let Ok(true) = read {
            if source.is_some() {
                self.publish_ending();
            }
            match target {
                Some(target) => self.store(&target, Value::input(&record))?,
                None => self.record.swap_text(&mut record),
            }
        }
        self.return_buffer(record);
        Ok(read
            .inspect_err(|error| self.set_errno(error))
            .map_or(-1.0, f64::from))
    }

    pub(super) fn redirection_name(&mut self, name: &Expr) -> Outcome<Rc<[u8]>> {
        let name = self.text(name)?;
        if name.is_empty() {
            return Err(self.fatal("expression for redirection has null string value"));
        }
        Ok(name)
    }
}
