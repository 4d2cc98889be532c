//! `-i inplace`: what a program prints for a file goes to a draft, which then takes the file's name.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use tapebox_toolkit::{path, text};

use super::{Interpreter, Outcome};
use crate::ast::{IN_PLACE_SWITCH, Location, SUFFIX_VARIABLES};
use crate::value::Value;

fn with_suffix(file: &std::path::Path, suffix: &[u8]) -> PathBuf {
    path(&[file.as_os_str().as_encoded_bytes(), suffix].concat()).into()
}

const DRAFT_SUFFIX: &[u8] = b".awk-draft";

impl Interpreter<'_> {
    fn named(&self, name: &str) -> Option<&Value> {
        self.program.global(name).map(|slot| &self.slots[slot])
    }

    /// Does nothing unless edits in place are asked for, and switched on.
    pub(super) fn begin_edit(&mut self, name: &[u8]) -> Outcome {
        if !self.program.edits_in_place || !self.named(IN_PLACE_SWITCH).is_some_and(Value::is_true)
        {
            return Ok(());
        }
        let draft = File::create(with_suffix(path(name), DRAFT_SUFFIX)).and_then(|draft| {
            tapebox_sys::set_mode_of(
                draft.as_raw_fd(),
                tapebox_sys::status(path(name))?.mode & 0o7777,
            )?;
            Ok(draft)
        });
        let draft = draft.map_err(|error| {
            self.failed(
                format_args!("inplace: cannot edit `{}'", text(name)),
                &error,
            )
        })?;
        self.streams.diversion = Some(BufWriter::with_capacity(64 << 10, draft));
        self.files.edited = Some(path(name).into());
        Ok(())
    }

    /// Replaces the file being edited, if any, or else drops the new text.
    pub(super) fn finish_edit(&mut self, keep: bool) -> Outcome {
        let (Some(file), Some(mut draft)) =
            (self.files.edited.take(), self.streams.diversion.take())
        else {
            return Ok(());
        };
        let suffix = (SUFFIX_VARIABLES.iter().filter_map(|name| self.named(name)))
            .map(Value::stored_text)
            .find(|suffix| !suffix.is_empty());
        let draft_path = with_suffix(&file, DRAFT_SUFFIX);
        let mut replace = || {
            draft.flush()?;
            suffix.map_or(Ok(()), |suffix| {
                fs::rename(&file, with_suffix(&file, suffix))
            })?;
            fs::rename(&draft_path, &file)
        };
        let done = if keep {
            replace()
        } else {
            fs::remove_file(&draft_path)
        };
        self.location = Location::default();
        done.map_err(|error| {
            self.failed(
                format_args!("inplace: cannot replace `{}'", file.display()),
                &error,
            )
        })
    }
}
