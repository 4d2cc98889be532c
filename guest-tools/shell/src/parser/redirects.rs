//! Redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::commands::quoted_word;
use super::{Parsed, Parser, Quoting, parse_reference};
use crate::ast::{Document, Operator, Redirect, Subject, Word};
use crate::text::{Bytes, digits, show};

impl Parser {
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        let length = self.peek_token().len();
        let (token, rest) = self.rest().split_at(length);
        if !matches!(rest, [b'<' | b'>', ..] | [b'&', b'>', ..]) || matches!(rest, [_, b'(', ..]) {
            return Ok(None);
        }
        let subject = match (token, digits::<i32>(token)) {
            ([], _) => Subject::Default,
            _ if rest[0] == b'&' => return Ok(None),
            (_, Some(number)) => Subject::Number(number.unsigned_abs()),
            ([b'{', name @ .., b'}'], _) if parse_reference(name).is_some() => {
                Subject::Variable(name.to_vec())
            }
            _ => return Ok(None),
        };
        self.at += length;
        let found = Operator::SPELLINGS
            .into_iter()
            .find(|(text, _)| self.eat(text));
        let (_, operator) = found.ok_or_else(|| self.unexpected())?;
        let target = self.required_word()?;
        let indented = operator == Operator::IndentedDocument;
        let document = (indented || operator == Operator::Document).then(|| {
            let delimiter = remove_quotes(&target.source);
            let quoted = delimiter != target.source;
            Rc::new(Document {
                delimiter,
                quoted,
                indented,
                line: self.line(),
                body: OnceCell::new(),
            })
        });
        self.open_documents.extend(document.clone());
        Ok(Some(Redirect {
            subject,
            operator,
            target,
            document,
        }))
    }

    pub(super) fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.open_documents) {
            let line = self.line();
            let source = self.document_text(&document);
            document.body.get_or_init(|| {
                if document.quoted {
                    return quoted_word(source);
                }
                let dialect = self.dialect.clone();
                let parts = self.reread(&source, line, |parser| {
                    parser.all_parts(Quoting::Document, dialect)
                });
                Word {
                    parts,
                    source,
                    ..Word::default()
                }
            });
        }
    }

    fn document_text(&mut self, document: &Document) -> Bytes {
        let mut text = Vec::new();
        while self.peek_raw().is_some() {
            while document.indented && self.peek_raw() == Some(b'\t') {
                self.at += 1;
            }
            let after_delimiter = self.rest().strip_prefix(document.delimiter.as_slice());
            if self.substitution_depth > 0
                && after_delimiter.is_some_and(|rest| rest.starts_with(b")"))
            {
                self.at += document.delimiter.len();
                break;
            }
            let start = text.len();
            while let Some(byte) = self.next_raw().filter(|&byte| byte != b'\n') {
                if byte != b'\\' || document.quoted {
                    text.push(byte);
                } else if let Some(escaped) = self.next_raw().filter(|&byte| byte != b'\n') {
                    text.extend([byte, escaped]);
                }
            }
            if text[start..] == document.delimiter {
                text.truncate(start);
                return text;
            }
            text.push(b'\n');
        }
        let line = self.line() - u32::from(self.text[..self.at].ends_with(b"\n"));
        let (opened, wanted) = (document.line, show(&document.delimiter));
        let warning =
            format!("here-document at line {opened} delimited by end-of-file (wanted `{wanted}')");
        self.warnings.push((line, warning));
        text
    }
}

fn remove_quotes(mut source: &[u8]) -> Bytes {
    let mut text = Vec::new();
    let mut open = None;
    while let Some(&byte) = source.split_off_first() {
        match (open, byte) {
            (None, b'\'' | b'"') => open = Some(byte),
            (None, b'$') if matches!(source, [b'\'' | b'"', ..]) => {}
            (Some(quote), _) if quote == byte => open = None,
            (None, b'\\') => text.extend(source.split_off_first()),
            (Some(b'"'), b'\\') if matches!(source, [b'"' | b'\\' | b'$' | b'`', ..]) => {
                text.extend(source.split_off_first())
            }
            _ => text.push(byte),
        }
    }
    text
}
