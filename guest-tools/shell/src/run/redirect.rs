//! Performs redirections.

use std::fs::OpenOptions;
use std::io;
use std::rc::Rc;

use crate::ast::{Operator, Redirect, Subject, Word};
use crate::descriptors::{self, File, PIPE_CAPACITY};
use crate::options::{NOCLOBBER, VARREDIR_CLOSE};
use crate::shell::{Flow, Interrupt, Shell};
use crate::text::{Bytes, decimal, digits, show};

impl Shell {
    /// Returns whether they all succeeded.
    pub(super) fn redirect_all(&mut self, redirects: &[Redirect]) -> Flow<bool> {
        match redirects
            .iter()
            .try_for_each(|redirect| self.redirect(redirect))
        {
            Err(Interrupt::Fail(_) | Interrupt::Abort) => Ok(false),
            done => done.map(|()| true),
        }
    }

    /// In a subshell that will never undo the redirections since `mark`, closes what they displaced,
    /// so that it holds no pipe open for nothing.
    pub(super) fn settle_redirections(&mut self, mark: usize) {
        if self.subshell_depth > 0 {
            self.jobs.has_own_input |= self.descriptors.is_redirected(0);
            self.descriptors.keep(mark, &[]);
        }
    }

    fn refuse(&mut self, subject: &[u8], reason: impl std::fmt::Display) -> Interrupt {
        self.report(format_args!("{}: {reason}", show(subject)));
        Interrupt::Fail(1)
    }

    pub fn redirection_target(&mut self, word: &Word) -> Flow<Bytes> {
        match <[Bytes; 1]>::try_from(self.expand_words(std::slice::from_ref(word))?) {
            Ok([target]) => Ok(target),
            Err(_) => Err(self.refuse(&word.source, "ambiguous redirect")),
        }
    }

    fn redirect(&mut self, redirect: &Redirect) -> Flow<()> {
        let mut operator = redirect.operator;
        let file = if let Some(document) = &redirect.document {
            let text = document
                .body
                .get()
                .map_or(Ok(Vec::new()), |body| self.expand_text(&body.parts))?;
            self.file_holding(&text)?
        } else if operator == Operator::String {
            let mut text = self.expand_text(&redirect.target.parts)?;
            text.push(b'\n');
            self.file_holding(&text)?
        } else {
            let target = self.redirection_target(&redirect.target)?;
            if matches!(operator, Operator::CopyInput | Operator::CopyOutput) {
                if target == b"-" {
                    return self.install(redirect, None);
                }
                if let Some(number) = digits(target.strip_suffix(b"-").unwrap_or(&target)) {
                    return self.copy_descriptor(redirect, number, target.ends_with(b"-"));
                }
                if operator == Operator::CopyInput
                    || !matches!(redirect.subject, Subject::Default | Subject::Number(1))
                {
                    return Err(self.refuse(&target, "ambiguous redirect"));
                }
                operator = Operator::WriteBoth;
            }
            self.open_target(&target, operator)?
        };
        if matches!(operator, Operator::WriteBoth | Operator::AppendBoth) {
            self.descriptors.redirect(2, Some(file.clone()));
        }
        self.install(redirect, Some(file))
    }

    fn copy_descriptor(&mut self, redirect: &Redirect, number: u32, moves: bool) -> Flow<()> {
        if matches!(redirect.subject, Subject::Number(subject) if subject == number) {
            return Ok(());
        }
        let file = self
            .descriptors
            .get(number)
            .map_err(|error| self.refuse(&redirect.target.source, tapebox_sys::describe(&error)))?;
        if moves {
            self.descriptors.set(number, None);
        }
        self.install(redirect, Some(file))
    }

    fn install(&mut self, redirect: &Redirect, file: Option<Rc<File>>) -> Flow<()> {
        match &redirect.subject {
            Subject::Default => self
                .descriptors
                .redirect(redirect.operator.default_number(), file),
            Subject::Number(number) => self.descriptors.redirect(*number, file),
            Subject::Variable(name) if file.is_some() => {
                let number = self.descriptors.first_free(10..);
                self.set_named(name, decimal(number))?;
                if self.options.has(VARREDIR_CLOSE) {
                    self.descriptors.redirect(number, file);
                } else {
                    self.descriptors.set(number, file);
                }
            }
            Subject::Variable(name) => {
                let place = self.locate_text(name)?;
                let number =
                    place.and_then(|(name, key)| digits(&self.element(&name, key.as_ref())?));
                let number = number.ok_or_else(|| self.refuse(name, "ambiguous redirect"))?;
                self.descriptors.redirect(number, None);
            }
        }
        Ok(())
    }

    fn open_target(&mut self, name: &[u8], operator: Operator) -> Flow<Rc<File>> {
        let guarded = self.options.has(NOCLOBBER)
            && matches!(operator, Operator::Write | Operator::WriteBoth);
        if guarded
            && self
                .descriptors
                .status(name)
                .is_ok_and(|status| status.is_file())
        {
            return Err(self.refuse(name, "cannot overwrite existing file"));
        }
        if name.starts_with(b"/dev/tcp/") || name.starts_with(b"/dev/udp/") {
            return Err(self.refuse(name, "networking is not supported in tapebox"));
        }
        let mut options = OpenOptions::new();
        match operator {
            Operator::Read => options.read(true),
            Operator::ReadWrite => options.read(true).write(true).create(true),
            Operator::Append | Operator::AppendBoth => options.append(true).create(true),
            _ => options.write(true).create(true).truncate(true),
        };
        self.descriptors
            .open(name, &options)
            .map_err(|error| self.refuse(name, tapebox_sys::describe(&error)))
    }

    /// Something to read `text` from.
    fn file_holding(&mut self, text: &[u8]) -> Flow<Rc<File>> {
        let file = if text.len() <= PIPE_CAPACITY {
            descriptors::pipe().and_then(|(reader, writer)| writer.write(text).map(|()| reader))
        } else {
            self.unlinked_file(text)
        };
        file.map_err(|error| {
            self.refuse(
                b"cannot create temp file for here-document",
                tapebox_sys::describe(&error),
            )
        })
    }

    fn unlinked_file(&mut self, text: &[u8]) -> io::Result<Rc<File>> {
        let name = format!(
            "/tmp/sh-thd.{}.{}",
            self.own_pid(),
            crate::variables::now().as_nanos()
        );
        let file = self.descriptors.open(
            name.as_bytes(),
            OpenOptions::new().read(true).write(true).create_new(true),
        )?;
        std::fs::remove_file(name)?;
        file.write(text)?;
        file.rewind().map(|()| file)
    }
}
