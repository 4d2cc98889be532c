//! Applies one diff to one file.

mod messages;

use std::fmt::Display;
use std::io::Write;

use tapebox_sys::Status;
use tapebox_toolkit::{Failure, is_space};

use super::editor::Editor;
use super::files::{self, Content, FILE, Files, LINK, TYPE_BITS, Update};
use super::header::{Format, Header, Presence, Version};
use super::hunk::{self, Hunk};
use super::reader::Reader;
use super::rejects::Rejects;
use super::settings::Settings;
use super::{ed, fatal, fatal_io, plural, target, tell};
use crate::lines::split_lines;

pub struct Job<'a, 's> {
    pub settings: &'s Settings,
    pub header: &'a Header,
    pub files: &'a mut Files<'s>,
    pub reversed: bool,
    /// Whether the rest of the diff is only read, and rejected.
    pub skipping: bool,
    /// Whether some hunk did not fit exactly where it said.
    pub mismatch: bool,
}

/// The file that is read, and the one that is written.
struct Names {
    input: Vec<u8>,
    output: Vec<u8>,
    status: Option<Status>,
}

impl<'a> Job<'a, '_> {
    /// The version that the diff starts from, and the one that it leads to.
    pub fn versions(&self) -> [&'a Version; 2] {
        [self.reversed, !self.reversed].map(|side| &self.header.versions[usize::from(side)])
    }

    pub fn file_type(&self) -> u32 {
        let mut modes = self
            .header
            .versions
            .iter()
            .filter_map(|version| version.mode);
        if modes.any(|mode| mode & TYPE_BITS == LINK) {
            LINK
        } else {
            FILE
        }
    }

    /// A message that `-s` leaves out.
    pub fn remark(&self, message: impl Display) {
        if !self.settings.is_silent() {
            tell(message);
        }
    }

    /// Reads the diff from `reader`, which stands before its header. Returns whether all of it applied.
    pub fn run(
        &mut self,
        reader: &mut Reader,
        redirect: Option<&mut Box<dyn Write>>,
    ) -> Result<bool, Failure> {
        if self.versions()[1]
            .name
            .as_ref()
            .is_some_and(|name| self.files.will_write(name))
        {
            // A second change to a file belongs to a later commit, which builds on the earlier one.
            self.files.flush()?;
        }
        let input = self.choose_input();
        self.introduce(
            &reader.lines[reader.position..self.header.start],
            input.is_some(),
        );
        (reader.position, reader.wrapping) = (self.header.start, self.header.wrapping);
        let names = input
            .filter(|_| !self.skipping)
            .map(|input| self.names(input))
            .transpose()?;
        let mut original = Vec::new();
        if let Some(Names {
            input,
            status: Some(status),
            ..
        }) = names.as_ref().filter(|_| !self.skipping)
        {
            let read = files::read(input, status);
            original = read.map_err(|error| {
                fatal_io(
                    format_args!("Can't open file {}", self.settings.shown(input)),
                    &error,
                )
            })?;
            self.check_prerequisite(&original)?;
        }
        let lines = split_lines(&original);
        let unified = self.settings.reject_format.unwrap_or(self.header.format) == Format::Unified;
        let mut rejects = Rejects {
            header: self.header,
            unified,
            text: Vec::new(),
            count: 0,
        };
        let (result, hunks) = if self.header.format == Format::Ed {
            let script = ed::read(reader);
            (
                if self.skipping {
                    Vec::new()
                } else {
                    ed::run(&script, &lines)?
                },
                script.len(),
            )
        } else {
            names
                .iter()
                .filter(|_| !self.skipping)
                .for_each(|names| self.announce(names));
            self.apply_hunks(reader, &lines, &mut rejects)?
        };
        let mut complete = !self.skipping && rejects.count == 0;
        match (names.as_ref().filter(|_| !self.skipping), redirect) {
            (None, _) => {}
            (Some(_), Some(output)) => output
                .write_all(&result)
                .map_err(|error| fatal_io("write error", &error))?,
            (Some(names), None) => complete &= self.save(names, result, rejects.count < hunks)?,
        }
        if rejects.count > 0 {
            let outcome = if self.skipping { "ignored" } else { "FAILED" };
            tell(format_args!(
                "{} out of {hunks} hunk{} {outcome}",
                rejects.count,
                plural(hunks as i64)
            ));
            if let Some(names) =
                names.filter(|names| !self.settings.dry_run && !self.escapes(names))
            {
                let name = self
                    .settings
                    .rejects
                    .clone()
                    .unwrap_or_else(|| [&names.output[..], b".rej"].concat());
                if name != b"-" {
                    tell(format_args!(
                        " -- saving rejects to file {}",
                        self.settings.shown(&name)
                    ));
                    self.files.save_rejects(&name, &rejects.text)?;
                }
            }
            tell("\n");
        }
        Ok(complete)
    }

    fn escapes(&self, names: &Names) -> bool {
        let from_diff = self.settings.target.is_none() && self.settings.output.is_none();
        from_diff
            && (target::leaves_by_link(&names.input)
                || names.output != names.input && target::leaves_by_link(&names.output))
    }

    fn names(&mut self, input: Vec<u8>) -> Result<Names, Failure> {
        let header = self.header;
        let moved_to = self.versions()[1]
            .name
            .as_ref()
            .filter(|_| header.renames || header.copies);
        let output = self
            .settings
            .output
            .as_ref()
            .or(moved_to)
            .unwrap_or(&input)
            .clone();
        if self.files.will_write(&output) {
            self.files.flush()?;
        }
        let names = Names {
            status: self.files.status(&input),
            input,
            output,
        };
        let shown = self.settings.shown(&names.input);
        let refusal = if self.escapes(&names) {
            format!("Invalid file name {shown} -- skipping patch\n")
        } else if names
            .status
            .as_ref()
            .is_some_and(|status| status.mode & TYPE_BITS != self.file_type())
        {
            let kind = if self.file_type() == LINK {
                "symbolic link"
            } else {
                "regular file"
            };
            format!("File {shown} is not a {kind} -- refusing to patch\n")
        } else if header.format == Format::GitBinary {
            format!(
                "File {}: git binary diffs are not supported.\n",
                self.settings.shown(&names.output)
            )
        } else {
            return Ok(names);
        };
        tell(refusal);
        self.skipping = true;
        Ok(names)
    }

    fn check_prerequisite(&self, original: &[u8]) -> Result<(), Failure> {
        let Some(word) = &self.header.prerequisite else {
            return Ok(());
        };
        let shown = self.settings.shown(word);
        let lack = format!("file doesn't appear to be the {shown} version");
        if original
            .split(|&byte| is_space(byte))
            .any(|found| found == word)
        {
            if self.settings.is_verbose() {
                tell(format_args!(
                    "Good.  This file appears to be the {shown} version.\n"
                ));
            }
        } else if self.settings.force {
            self.remark(format_args!("Warning: this {lack} -- patching anyway.\n"));
        } else if self.settings.batch {
            return Err(fatal(format_args!("This {lack} -- aborting.")));
        } else {
            tell(format_args!("This {lack} -- patch anyway? [n] \n"));
            return Err(fatal("aborted"));
        }
        Ok(())
    }

    /// Returns the new text and the number of hunks.
    fn apply_hunks(
        &mut self,
        reader: &mut Reader,
        lines: &[&[u8]],
        rejects: &mut Rejects,
    ) -> Result<(Vec<u8>, usize), Failure> {
        let mut editor = Editor::new(self.settings, lines);
        let mut number = 0;
        while let Some(mut hunk) = hunk::read(reader, self.header.format)? {
            number += 1;
            super::leftovers::warn_of_any(reader, self.header.format, number);
            if self.reversed {
                hunk.reverse();
            }
            let place = self.place(&mut editor, &mut hunk, number == 1);
            let at = place.map_or(hunk.old.start, |(start, _)| start) + editor.growth;
            let would_create = self.versions()[0].presence == Presence::Absent && !lines.is_empty();
            match place
                .filter(|&(start, _)| !(start == 1 && would_create) && editor.apply(&hunk, start))
            {
                Some((_, 0)) if editor.offset == 0 && !self.settings.is_verbose() => {}
                Some((_, fuzz)) => {
                    let fuzz = if fuzz == 0 {
                        String::new()
                    } else {
                        format!(" with fuzz {fuzz}")
                    };
                    let offset = match editor.offset {
                        0 => String::new(),
                        offset => format!(" (offset {offset} line{})", plural(offset)),
                    };
                    self.remark(format_args!(
                        "Hunk #{number} succeeded at {at}{fuzz}{offset}.\n"
                    ));
                }
                None => {
                    rejects.add(&hunk, self.reversed, editor.growth);
                    self.mismatch = true;
                    if !self.skipping {
                        let why = if editor.line_endings_differ(&hunk, at) {
                            " (different line endings)"
                        } else {
                            ""
                        };
                        self.remark(format_args!("Hunk #{number} FAILED at {at}{why}.\n"));
                    } else if self.settings.is_verbose() {
                        tell(format_args!("Hunk #{number} ignored at {at}.\n"));
                    }
                }
            }
        }
        Ok((editor.finish(), number))
    }

    /// Where the hunk fits and with how much fuzz. A first hunk that fits better backwards may turn
    /// the whole diff round, or have it skipped.
    fn place(
        &mut self,
        editor: &mut Editor,
        hunk: &mut Hunk,
        is_first: bool,
    ) -> Option<(i64, i64)> {
        if self.skipping {
            return None;
        }
        let (before, after) = hunk.margins();
        let may_turn = is_first && !self.settings.force && self.reversed == self.settings.reverse;
        for fuzz in 0..=self.settings.fuzz.min(before.max(after) as u64) as i64 {
            let found = editor.locate(hunk, fuzz);
            self.mismatch |= found.is_none() || editor.offset != 0;
            if let Some(start) = found {
                return Some((start, fuzz));
            } else if !may_turn {
                continue;
            }
            hunk.reverse();
            let found = editor.locate(hunk, fuzz);
            let sign = if self.reversed {
                "Unreversed"
            } else {
                "Reversed (or previously applied)"
            };
            if let Some(start) =
                found.filter(|_| self.should_reverse(&format!("{sign} patch detected!")))
            {
                self.reversed = !self.reversed;
                return Some((start, fuzz));
            }
            hunk.reverse();
            if self.skipping {
                break;
            }
        }
        None
    }

    /// Returns false if a file that should have ended up empty did not.
    fn save(&mut self, names: &Names, result: Vec<u8>, changed: bool) -> Result<bool, Failure> {
        let (settings, header) = (self.settings, self.header);
        let [from, to] = self.versions();
        let should_go =
            to.presence == Presence::Absent && (settings.remove_empty || !settings.posix);
        let is_link = self.file_type() == LINK;
        let goes = result.is_empty() && (should_go || settings.remove_empty || is_link);
        if should_go && !goes {
            self.remark(format_args!(
                "Not deleting file {} as content differs from patch\n",
                settings.shown(&names.output)
            ));
        }
        let backup = settings.backup || settings.backup_if_mismatch && self.mismatch;
        let new_mode = to.mode.filter(|_| to.mode != from.mode);
        let update = |name: &[u8], content| Update {
            name: name.to_vec(),
            content,
            backup,
        };
        if settings.dry_run {
            return Ok(goes || !should_go);
        } else if goes {
            self.files.postpone(update(&names.output, None));
        } else if changed || new_mode.is_some() || header.renames || header.copies {
            let permissions = new_mode
                .map(|mode| mode & 0o777)
                .or(names.status.as_ref().map(Status::permissions));
            let content = Content {
                bytes: result,
                is_link,
                permissions,
                modified: self.new_time(names),
            };
            self.files.postpone(update(&names.output, Some(content)));
            if header.renames && names.input != names.output {
                self.files.postpone(update(&names.input, None));
            }
        } else if backup {
            self.files.back_up_unchanged(&names.output)?;
        }
        if !header.git {
            self.files.flush()?;
        }
        Ok(goes || !should_go)
    }

    /// The time that `-T` or `-Z` gives the file, provided that it was just what the diff expected.
    fn new_time(&self, names: &Names) -> Option<std::time::SystemTime> {
        let [from, to] = self.versions();
        let time = to.time.filter(|_| self.settings.set_time.is_some())?;
        let stated = from
            .time
            .filter(|_| from.presence != Presence::Absent)
            .zip(names.status.as_ref());
        let differs = stated.is_some_and(|(time, status)| {
            (time.as_second(), time.subsec_nanosecond().cast_unsigned())
                != (status.modified.seconds, status.modified.nanoseconds)
        });
        if self.settings.force || !differs && !self.mismatch {
            return (time.as_second() >= 0).then(|| time.into());
        }
        let what = if differs { "time" } else { "contents" };
        tell(format_args!(
            "Not setting time of file {} ({what} mismatch)\n",
            self.settings.shown(&names.output)
        ));
        None
    }
}
