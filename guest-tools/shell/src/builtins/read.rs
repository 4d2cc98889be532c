//! `read` and `mapfile`.

use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tapebox_toolkit::is_space;

use super::Flags;
use crate::descriptors::File;
use crate::expand::{is_separator, plain_bytes};
use crate::quoting;
use crate::shell::{Flow, Interrupt, Shell, Status};
use crate::text::{
    Bytes, as_name, character_count, digits, first_character, show, single_byte_locale,
};
use crate::variables::Key;

const TIMED_OUT: Status = 142;

fn input(shell: &mut Shell, flags: &Flags) -> Flow<Rc<File>> {
    let file = match flags.value(b'u') {
        None => shell
            .descriptors
            .get(0)
            .map_err(|error| read_error(shell, flags, &error))?,
        Some(text) => {
            let number = digits(text).ok_or_else(|| {
                shell.fail(
                    1,
                    format_args!("{}: invalid file descriptor specification", show(text)),
                )
            })?;
            shell.descriptors.get(number).map_err(|error| {
                let reason = tapebox_sys::describe(&error);
                shell.fail(
                    1,
                    format_args!("{number}: invalid file descriptor: {reason}"),
                )
            })?
        }
    };
    shell.descriptors.flush_before_reading(&file);
    shell.traps.check_soon_if_trapped();
    Ok(file)
}

fn read_error(shell: &mut Shell, flags: &Flags, error: &io::Error) -> Interrupt {
    shell.fail(
        1,
        format_args!(
            "read error: {}: {}",
            show(flags.value(b'u').unwrap_or(b"0")),
            tapebox_sys::describe(error)
        ),
    )
}

fn delimiter(flags: &Flags) -> u8 {
    flags
        .value(b'd')
        .map_or(b'\n', |text| text.first().copied().unwrap_or(0))
}

/// What one `read` is to take.
struct Reading {
    file: Rc<File>,
    delimiter: Option<u8>,
    raw: bool,
    most_characters: Option<usize>,
    deadline: Option<Instant>,
}

#[derive(Default)]
struct Line {
    text: Bytes,
    /// The positions that had a backslash before them, in order.
    escaped: Vec<usize>,
}

/// How many bytes the last character of `text` still lacks.
fn missing_bytes(text: &[u8]) -> usize {
    let continuations = text
        .iter()
        .rev()
        .take(3)
        .take_while(|&&byte| byte & 0xc0 == 0x80)
        .count();
    match text.len().checked_sub(continuations + 1).map(|at| text[at]) {
        Some(lead @ 0xc2..0xf5) if !single_byte_locale() => {
            (lead.leading_ones() as usize).saturating_sub(continuations + 1)
        }
        _ => 0,
    }
}

impl Reading {
    fn fill(&self, shell: &mut Shell, flags: &Flags, line: &mut Line) -> Flow {
        let mut after_backslash = false;
        loop {
            let mut limit = match (self.most_characters, missing_bytes(&line.text)) {
                (None, _) => usize::MAX,
                (Some(most), 0) => most.saturating_sub(character_count(&line.text)),
                (Some(_), missing) => missing,
            };
            if limit == 0 {
                return Ok(0);
            }
            if !shell.await_input(&self.file, self.deadline, Shell::run_pending_traps)? {
                return Ok(TIMED_OUT);
            }
            if self.deadline.is_some() {
                limit = 1;
            }
            let mut chunk = self
                .file
                .read_until(self.delimiter.unwrap_or(0), limit)
                .map_err(|error| read_error(shell, flags, &error))?;
            if chunk.is_empty() {
                return Ok(1);
            }
            let is_plain = line.text.is_empty()
                && !after_backslash
                && memchr::memchr2(b'\\', 0, &chunk).is_none();
            if is_plain && chunk.pop_if(|last| Some(*last) == self.delimiter).is_some() {
                line.text = chunk;
                return Ok(0);
            }
            for byte in chunk {
                if std::mem::take(&mut after_backslash) {
                    if byte != b'\n' && byte != 0 {
                        line.escaped.push(line.text.len());
                        line.text.push(byte);
                    }
                } else if byte == b'\\' && !self.raw {
                    after_backslash = true;
                } else if Some(byte) == self.delimiter {
                    return Ok(0);
                } else if byte != 0 {
                    line.text.push(byte);
                }
            }
        }
    }
}

impl Line {
    /// Splits into at most `most` fields, of which the last takes the rest.
    fn split(&self, separators: &[u8], most: usize) -> Vec<Bytes> {
        let text = self.text.as_slice();
        let after = |at: usize| at + first_character(&text[at..]).1;
        let separates = |at: usize| {
            at < text.len()
                && is_separator(&text[at..after(at)], separators)
                && self.escaped.binary_search(&at).is_err()
        };
        let is_blank = |at: usize| separates(at) && is_space(text[at]);
        let skip_blanks = |at: usize| (at..).find(|&at| !is_blank(at)).unwrap_or(at);
        let is_plain = plain_bytes(separators);
        let skip_plain = |at: usize| at + text[at..].iter().take_while(is_plain).count();
        let mut fields = Vec::with_capacity(most.min(16));
        let mut start = skip_blanks(0);
        while start < text.len() {
            let mut end = skip_plain(start);
            while end < text.len() && !separates(end) {
                end = skip_plain(after(end));
            }
            let mut next = skip_blanks(end);
            if separates(next) {
                next = skip_blanks(after(next));
            }
            if fields.len() + 1 == most && next < text.len() {
                end = (start..text.len())
                    .rfind(|&at| !is_blank(at))
                    .map_or(start, |last| last + 1);
                next = text.len();
            }
            fields.push(text[start..end].to_vec());
            start = next;
        }
        fields
    }
}

pub fn read(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "ersa:d:i:n:N:p:t:u:")?;
    let timeout = flags.value(b't').map(|text| {
        let seconds = show(text)
            .parse()
            .ok()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        seconds.ok_or_else(|| {
            shell.fail(
                1,
                format_args!("{}: invalid timeout specification", show(text)),
            )
        })
    });
    let timeout = timeout.transpose()?;
    let exact = flags.has(b'N');
    let reading = Reading {
        most_characters: flags
            .value(if exact { b'N' } else { b'n' })
            .map(|text| shell.count(text, "number"))
            .transpose()?,
        file: input(shell, &flags)?,
        delimiter: (!exact).then(|| delimiter(&flags)),
        raw: flags.has(b'r'),
        deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
    };
    if timeout == Some(Duration::ZERO) {
        return Ok(Status::from(
            !reading.file.is_readable_within(Duration::ZERO),
        ));
    }
    if flags.last_of(b"psi").is_some() && reading.file.is_terminal() {
        if let Some(letter) = flags.last_of(b"si") {
            shell.complain(format_args!(
                "warning: -{} has no effect in tapebox",
                char::from(letter)
            ));
        }
        shell.write_error(flags.value(b'p').unwrap_or_default());
        shell.descriptors.flush();
    }
    let mut line = Line::default();
    let status = reading.fill(shell, &flags, &mut line)?;
    if status != 0 {
        shell.traps.check_soon();
    }
    let separators = if exact { b"" } else { shell.separators() };
    if let Some(name) = flags.value(b'a') {
        let fields = line.split(separators, usize::MAX);
        let name = indexed_array(shell, name)?;
        shell.set_list(&name, fields)?;
    } else if flags.operands.is_empty() {
        shell.set("REPLY", line.text)?;
    } else {
        let mut fields = line.split(separators, flags.operands.len()).into_iter();
        for name in flags.operands {
            shell.set_named(name, fields.next().unwrap_or_default())?;
        }
    }
    Ok(status)
}

fn indexed_array(shell: &mut Shell, text: &[u8]) -> Flow<String> {
    let name = as_name(text)
        .map(|name| shell.final_name(name))
        .ok_or_else(|| shell.invalid_name(text))?;
    if shell.is_associative(&name) {
        Err(shell.fail(1, format_args!("{name}: not an indexed array")))
    } else {
        Ok(name)
    }
}

pub fn mapfile(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let flags = shell.flags(arguments, "d:n:O:s:tu:C:c:")?;
    let mut number = |letter, what, default| {
        flags
            .value(letter)
            .map_or(Ok(default), |text| shell.count(text, what))
    };
    let (most, skipped) = (
        number(b'n', "line count", 0)?,
        number(b's', "line count", 0)?,
    );
    let (origin, quantum) = (
        number(b'O', "array origin", 0)?,
        number(b'c', "callback quantum", 5000)?,
    );
    let name = indexed_array(
        shell,
        flags.operands.first().map_or(b"MAPFILE", Vec::as_slice),
    )?;
    let (file, delimiter) = (input(shell, &flags)?, delimiter(&flags));
    let text = match most {
        0 => file.read_to_end(),
        _ => {
            let lines = std::iter::repeat_with(|| file.read_until(delimiter, usize::MAX))
                .take(most.saturating_add(skipped));
            lines
                .take_while(|line| !line.as_ref().is_ok_and(Vec::is_empty))
                .collect::<io::Result<Vec<_>>>()
                .map(|lines| lines.concat())
        }
    };
    let text = text.map_err(|error| read_error(shell, &flags, &error))?;
    shell.store_items(&name, Vec::new(), flags.has(b'O'))?;
    for (count, line) in text
        .split_inclusive(|&byte| byte == delimiter)
        .skip(skipped)
        .enumerate()
    {
        let line = line
            .strip_suffix(&[delimiter])
            .filter(|_| flags.has(b't'))
            .unwrap_or(line);
        let line = &line[..memchr::memchr(0, line).unwrap_or(line.len())];
        let index = origin as i64 + count as i64;
        if let Some(callback) = flags
            .value(b'C')
            .filter(|_| (count + 1).is_multiple_of(quantum))
        {
            shell.run_text(
                [
                    callback,
                    format!(" {index} ").as_bytes(),
                    &quoting::single(line),
                ]
                .concat(),
                "mapfile",
            )?;
        }
        shell.store(&name, Some(Key::Index(index)), line.to_vec(), false)?;
    }
    Ok(0)
}
