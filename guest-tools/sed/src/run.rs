//! The cycle: read a line, run the commands on it, print it.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, Read, Write};
use std::mem::{swap, take};
use std::os::fd::AsRawFd;

use tapebox_posix_regex::{Captures, Regex};
use tapebox_toolkit::{Arguments, Failure, Input, Stdout, path};

use crate::Settings;
use crate::address::Line;
use crate::input::Stream;
use crate::output::Output;
use crate::script::{Action, Pattern, Portion, Script, Substitution};

pub fn run(script: &Script, files: Arguments, settings: &Settings) -> Result<u8, Failure> {
    let written = script
        .written
        .iter()
        .map(|name| Output::create(name, settings));
    let mut editor = Editor {
        script,
        settings,
        written: written.collect::<Result<_, _>>()?,
        read: Vec::new(),
        stream: Stream::new(files, settings),
        pattern: Space::default(),
        hold: Space {
            text: Vec::new(),
            ended: true,
        },
        spare: Vec::new(),
        groups: Captures::default(),
        queue: Vec::new(),
        last_regex: None,
        replaced: false,
    };
    let mut status = None;
    while status.is_none() && editor.read_line(false)? {
        status = editor.cycle()?;
    }
    editor.flush_written()?;
    editor.stream.finish_file()?;
    Ok(if editor.stream.skipped_a_file {
        2
    } else {
        status.unwrap_or(0)
    })
}

#[derive(Default)]
struct Space {
    text: Vec<u8>,
    /// Whether it is printed with a line ending.
    ended: bool,
}

impl Space {
    fn take_from(&mut self, other: &Self, append: bool, line_end: u8) {
        if append {
            self.text.push(line_end);
        } else {
            self.text.clear();
        }
        self.ended = other.ended;
        self.text.extend_from_slice(&other.text);
    }

    #[inline]
    fn print(&self, portion: Portion, line_end: u8, output: &mut Output) -> Result<(), Failure> {
        match portion {
            Portion::FirstLine if let Some(end) = memchr::memchr(line_end, &self.text) => {
                output.line(&self.text[..end], true)
            }
            _ => output.line(&self.text, self.ended),
        }
    }
}

/// Output that waits for the end of the cycle.
enum Queued<'a> {
    Text(&'a [u8]),
    Line(Vec<u8>),
    File(&'a [u8]),
}

struct Editor<'a> {
    script: &'a Script,
    settings: &'a Settings,
    stream: Stream<'a>,
    written: Vec<Output>,
    /// None for a file that cannot be opened, which counts as empty.
    read: Vec<Option<Input>>,
    pattern: Space,
    hold: Space,
    /// Where a substitution builds its result.
    spare: Vec<u8>,
    groups: Captures,
    queue: Vec<Queued<'a>>,
    last_regex: Option<&'a Regex>,
    /// What `t` tests.
    replaced: bool,
}

impl<'a> Line<'a> for Editor<'a> {
    fn number(&self) -> u64 {
        self.stream.line_number
    }

    fn is_last(&mut self) -> Result<bool, Failure> {
        self.stream.is_at_end()
    }

    fn matches(&mut self, pattern: &'a Pattern) -> Result<bool, Failure> {
        Ok(self.regex(pattern)?.is_match(&self.pattern.text))
    }
}

impl<'a> Editor<'a> {
    fn regex(&mut self, pattern: &'a Pattern) -> Result<&'a Regex, Failure> {
        self.last_regex = pattern.as_deref().or(self.last_regex);
        self.last_regex
            .ok_or_else(|| late_mistake("no previous regular expression"))
    }

    #[inline]
    fn read_line(&mut self, append: bool) -> Result<bool, Failure> {
        if !self.queue.is_empty() {
            self.empty_queue()?;
        }
        self.replaced = false;
        if append {
            self.pattern.text.push(self.settings.line_end);
        } else {
            self.pattern.text.clear();
        }
        let Some(ended) = self.stream.read(&mut self.pattern.text)? else {
            return Ok(false);
        };
        self.pattern.ended = ended;
        if self.stream.line_number == 1 {
            self.hold.text.clear();
            self.script
                .commands
                .iter()
                .for_each(|command| command.selection.reset());
            self.read = self.script.read.iter().map(|name| open(name)).collect();
        }
        Ok(true)
    }

    #[inline]
    fn print(&mut self, portion: Portion) -> Result<(), Failure> {
        self.pattern
            .print(portion, self.settings.line_end, &mut self.stream.output)
    }

    #[inline]
    fn print_unless_quiet(&mut self) -> Result<(), Failure> {
        if self.settings.quiet {
            Ok(())
        } else {
            self.print(Portion::All)
        }
    }

    /// Returns the exit status if the script quits.
    fn cycle(&mut self) -> Result<Option<u8>, Failure> {
        let mut next = 0;
        while let Some(command) = self.script.commands.get(next) {
            next += 1;
            if !command.selection.selects(self)? {
                if let Action::Block { end } = command.action {
                    next = end;
                }
                continue;
            }
            match command.action {
                Action::Substitute(ref substitution) => self.substitute(substitution)?,
                Action::Branch { target } => next = target,
                Action::BranchIf { replaced, target } => {
                    if take(&mut self.replaced) == replaced {
                        next = target;
                    }
                }
                Action::Change(ref text) => {
                    if !command.selection.is_open() {
                        self.insert(text)?;
                    }
                    return Ok(None);
                }
                Action::Delete => return Ok(None),
                Action::DeleteFirstLine => {
                    let Some(end) = memchr::memchr(self.settings.line_end, &self.pattern.text)
                    else {
                        return Ok(None);
                    };
                    self.pattern.text.drain(..=end);
                    next = 0;
                }
                Action::Next | Action::AppendNext if self.stream.is_at_end()? => break,
                Action::Next => {
                    self.print_unless_quiet()?;
                    self.read_line(false)?;
                }
                Action::AppendNext => _ = self.read_line(true)?,
                Action::Quit { status, print } => {
                    if print {
                        self.print_unless_quiet()?;
                        self.stream.output.bytes(b"")?;
                        self.empty_queue()?;
                    }
                    return Ok(Some(status));
                }
                ref action => self.perform(action)?,
            }
        }
        self.print_unless_quiet()?;
        Ok(None)
    }

    /// Runs a command that leaves the flow alone.
    fn perform(&mut self, action: &'a Action) -> Result<(), Failure> {
        let line_end = self.settings.line_end;
        match *action {
            Action::Print(portion) => self.print(portion)?,
            Action::Append(ref text) => self.queue.push(Queued::Text(text)),
            Action::Insert(ref text) => self.insert(text)?,
            Action::Clear => self.pattern.text.clear(),
            Action::Execute(ref command) if command.is_empty() => self.execute_pattern_space()?,
            Action::Execute(ref command) => {
                let printed = self.execute(command)?;
                self.stream.output.bytes(&printed)?;
            }
            Action::Get { append } => self.pattern.take_from(&self.hold, append, line_end),
            Action::Hold { append } => self.hold.take_from(&self.pattern, append, line_end),
            Action::Exchange => swap(&mut self.pattern, &mut self.hold),
            Action::PrintFileName => {
                let name = self.stream.file_name().to_vec();
                self.stream.output.line(&name, true)?;
            }
            Action::PrintLineNumber => self
                .stream
                .output
                .line(self.stream.line_number.to_string().as_bytes(), true)?,
            Action::List { wrap_at } => self.stream.output.list(&self.pattern.text, wrap_at)?,
            Action::AppendFile(ref name) => self.queue.push(Queued::File(name)),
            Action::InsertFile(ref name) => self.copy_file(name)?,
            Action::AppendLineOf(file) => {
                self.flush_written()?;
                if let Some(input) = &mut self.read[file]
                    && let Some(line) = input.line(line_end)?
                {
                    self.queue.push(Queued::Line(line.to_vec()));
                }
            }
            Action::Write(file, portion) => {
                self.pattern
                    .print(portion, line_end, &mut self.written[file])?
            }
            Action::Transliterate(ref table) => table.apply(&mut self.pattern.text),
            _ => {}
        }
        Ok(())
    }

    fn insert(&mut self, text: &[u8]) -> Result<(), Failure> {
        text.split_last()
            .map_or(Ok(()), |(_, line)| self.stream.output.line(line, true))
    }

    fn substitute(&mut self, command: &'a Substitution) -> Result<(), Failure> {
        let regex = self.regex(&command.pattern)?;
        // An empty pattern's groups are known only now.
        if let Some(message) = command.replacement.missing_group(regex) {
            return Err(late_mistake(message));
        }
        let text = &self.pattern.text[..];
        let mut copied = None;
        self.spare.clear();
        for found in regex.find_iter(text).skip(command.skip) {
            self.spare
                .extend_from_slice(&text[copied.unwrap_or(0)..found.start]);
            copied = Some(found.end);
            if command.replacement.highest_group == 0 {
                command
                    .replacement
                    .expand(|_| &text[found.clone()], &mut self.spare);
            } else {
                regex.fill_captures(text, found, &mut self.groups);
                command.replacement.expand(
                    |number| &text[self.groups.get(number).unwrap_or_default()],
                    &mut self.spare,
                );
            }
            if !command.global {
                break;
            }
        }
        let Some(copied) = copied else { return Ok(()) };
        self.spare.extend_from_slice(&text[copied..]);
        swap(&mut self.pattern.text, &mut self.spare);
        self.replaced = true;
        if command.print_before_executing {
            self.print(Portion::All)?;
        }
        if command.execute {
            self.execute_pattern_space()?;
        }
        if command.print {
            self.print(Portion::All)?;
        }
        command.write.map_or(Ok(()), |file| {
            self.written[file].line(&self.pattern.text, self.pattern.ended)
        })
    }

    fn execute_pattern_space(&mut self) -> Result<(), Failure> {
        let command = take(&mut self.pattern.text);
        self.pattern.text = self.execute(&command)?;
        self.pattern
            .text
            .pop_if(|last| *last == self.settings.line_end);
        Ok(())
    }

    /// What a shell command prints.
    fn execute(&mut self, command: &[u8]) -> Result<Vec<u8>, Failure> {
        self.flush_written()?;
        Stdout.flush()?;
        let (mut reader, writer) = tapebox_process::pipe()?;
        let shell = tapebox_process::Command::new([b"/bin/sh", &b"-c"[..], command]);
        let child = shell.descriptor(1, writer.as_raw_fd()).spawn()?;
        drop(writer);
        let mut printed = Vec::new();
        reader.read_to_end(&mut printed)?;
        tapebox_process::wait_for(child)?;
        Ok(printed)
    }

    fn empty_queue(&mut self) -> Result<(), Failure> {
        take(&mut self.queue)
            .into_iter()
            .try_for_each(|queued| match queued {
                Queued::Text(text) => self.stream.output.bytes(text),
                Queued::Line(line) => self.stream.output.bytes(&line),
                Queued::File(name) => self.copy_file(name),
            })
    }

    fn copy_file(&mut self, name: &[u8]) -> Result<(), Failure> {
        self.flush_written()?;
        self.stream.output.bytes(b"")?;
        let Some(mut input) = open(name) else {
            return Ok(());
        };
        while input
            .read_more()
            .map_err(|error| crate::input::read_error(name, &error))?
        {
            self.stream.output.bytes(input.buffered())?;
            input.consume(input.buffered().len());
        }
        Ok(())
    }

    fn flush_written(&mut self) -> Result<(), Failure> {
        self.written.iter_mut().try_for_each(Output::flush)
    }
}

/// A mistake in the script that shows only when it runs.
#[cold]
fn late_mistake(message: impl Display) -> Failure {
    Failure::new(format_args!("-e expression #1, char 0: {message}")).with_status(1)
}

fn open(name: &[u8]) -> Option<Input> {
    match name {
        b"/dev/stdin" => Some(Input::stdin()),
        _ => File::open(path(name)).ok().map(Input::from),
    }
}
