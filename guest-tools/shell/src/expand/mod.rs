//! Word expansion.

mod braces;
mod fields;
mod glob;
mod operations;
mod parameter;
mod prompt;
mod substitution;

use fields::{Fields, has_wildcard};
pub use fields::{Purpose, is_separator, plain_bytes};

use crate::ast::{Assigned, Assignment, Part, Word};
use crate::options::{BRACEEXPAND, EXTGLOB, NOCASEMATCH, NOGLOB};
use crate::parser::{Quoting, parse_text, parse_word};
use crate::pattern::Pattern;
use crate::quoting;
use crate::shell::{Flow, Shell};
use crate::text::{Bytes, decimal, integer, stack_is_low};

/// Where parts stand.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Word,
    DoubleQuotes,
    /// The word of an unquoted `${name:-word}`, whose literal text is split too.
    Operand,
}

impl Shell {
    /// Does every expansion, and gives the fields.
    pub fn expand_words(&mut self, words: &[Word]) -> Flow<Vec<Bytes>> {
        let mut fields = Fields::new(Purpose::Fields);
        fields.finished.reserve(words.len());
        for word in words {
            if !word.braces.is_empty() && self.options.has(BRACEEXPAND) {
                self.expand_braces(word, &mut fields)?;
            } else if let Some(assignment) = &word.assignment {
                let argument = self.expand_declaration(assignment, &fields.finished)?;
                fields.finished.push(argument);
            } else {
                self.expand_fields(&word.parts, &mut fields)?;
            }
        }
        Ok(fields.finished)
    }

    fn expand_braces(&mut self, word: &Word, fields: &mut Fields) -> Flow<()> {
        let sources =
            braces::expand(word).ok_or_else(|| self.abort("brace expansion: too large"))?;
        if sources.len() > crate::traps::COMMANDS_BETWEEN_CHECKS as usize {
            self.descriptors.flush();
        }
        let unexpanded = sources.len() == 1 && sources[0] == word.source;
        if let Some(assignment) = word.assignment.as_ref().filter(|_| unexpanded) {
            fields
                .finished
                .push(self.expand_declaration(assignment, &[])?);
        } else if unexpanded {
            self.expand_fields(&word.parts, fields)?;
        } else {
            for source in sources.into_iter().filter(|source| !source.is_empty()) {
                if source
                    .iter()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(byte))
                {
                    fields.finished.push(source);
                } else {
                    self.expand_fields(&parse_word(&source).parts, fields)?;
                }
            }
        }
        Ok(())
    }

    fn expand_fields(&mut self, parts: &[Part], fields: &mut Fields) -> Flow<()> {
        match parts {
            [Part::Quoted(text)] => fields.finished.push(text.clone()),
            [Part::Literal(text)] if text.len() == 1 && text[0] == b'[' || !has_wildcard(text) => {
                fields.finished.push(text.clone())
            }
            _ => {
                self.expand_parts(parts, Context::Word, fields)?;
                fields.finish();
                let patterns = std::mem::take(&mut fields.patterns);
                for (index, pattern) in patterns.into_iter().rev() {
                    if !self.options.has(NOGLOB)
                        && let Some(paths) = self.expand_glob(&pattern, &fields.finished[index])?
                    {
                        fields.finished.splice(index..=index, paths);
                    }
                }
            }
        }
        Ok(())
    }

    /// An argument of `declare` or the like. An array's elements come out quoted, for the builtin
    /// to parse again.
    fn expand_declaration(&mut self, assignment: &Assignment, earlier: &[Bytes]) -> Flow<Bytes> {
        let mut text = assignment.target();
        match &assignment.value {
            Assigned::Scalar(parts) => text.extend(self.expand_text(parts)?),
            Assigned::Array(elements) => {
                let associative = earlier
                    .iter()
                    .any(|argument| argument.starts_with(b"-") && argument.contains(&b'A'));
                let quoted = self
                    .expand_elements(elements, associative)?
                    .into_iter()
                    .map(|item| {
                        let operator: &[u8] = if item.append { b"]+=" } else { b"]=" };
                        let key = item
                            .key
                            .map(|key| [b"[", &quoting::single(&key)[..], operator].concat());
                        [key.unwrap_or_default(), quoting::single(&item.value)].concat()
                    });
                text.extend([b"(", &quoted.collect::<Vec<_>>().join(&b' ')[..], b")"].concat());
                self.array_arguments.push(text.clone());
            }
        }
        Ok(text)
    }

    /// Expands to one string, with no splitting and no globbing.
    pub fn expand_text(&mut self, parts: &[Part]) -> Flow<Bytes> {
        match parts {
            [Part::Literal(text) | Part::Quoted(text)] => Ok(text.clone()),
            [Part::Arithmetic(expression)] => self.arithmetic(expression).map(decimal),
            _ => self.expand_for(Purpose::Text, parts),
        }
    }

    pub fn expand_for(&mut self, purpose: Purpose, parts: &[Part]) -> Flow<Bytes> {
        let mut fields = Fields::new(purpose);
        self.expand_parts(parts, Context::Word, &mut fields)?;
        Ok(fields.text)
    }

    /// The pattern of a `case` arm.
    pub fn expand_pattern(&mut self, parts: &[Part]) -> Flow<Pattern> {
        let text = self.expand_for(Purpose::Pattern, parts)?;
        self.matching_pattern(&text)
    }

    /// A pattern that heeds `nocasematch`.
    fn matching_pattern(&mut self, text: &[u8]) -> Flow<Pattern> {
        self.pattern(
            text,
            self.options.has(EXTGLOB),
            self.options.has(NOCASEMATCH),
        )
    }

    pub fn pattern(&mut self, text: &[u8], extended: bool, ignore_case: bool) -> Flow<Pattern> {
        Pattern::new(text, extended, ignore_case)
            .ok_or_else(|| self.abort("pattern nested too deeply"))
    }

    /// Expands text as that of a here-document.
    pub fn expand_string(&mut self, text: &[u8]) -> Flow<Bytes> {
        self.expand_text(&parse_text(
            text,
            Quoting::Document,
            &self.dialect(),
            self.line,
        ))
    }

    /// Splits text, and expands each word, as `compgen -W` does.
    pub fn expand_word_list(&mut self, text: &[u8]) -> Flow<Vec<Bytes>> {
        let mut fields = Fields::new(Purpose::Fields);
        self.expand_parts(
            &parse_text(text, Quoting::None, &self.dialect(), self.line),
            Context::Operand,
            &mut fields,
        )?;
        fields.finish();
        Ok(fields.finished)
    }

    fn expand_parts(&mut self, parts: &[Part], context: Context, fields: &mut Fields) -> Flow<()> {
        if stack_is_low() {
            return Err(self.abort("expansion nested too deeply"));
        }
        let quoted = context == Context::DoubleQuotes;
        for part in parts {
            match part {
                Part::Literal(text) if context == Context::Word => fields.literal(text),
                Part::Literal(text) => self.emit(text, quoted, fields),
                Part::Quoted(text) => fields.quoted(text),
                Part::DoubleQuoted(inner) => {
                    let empty_lists = fields.empty_lists;
                    self.expand_parts(inner, Context::DoubleQuotes, fields)?;
                    if fields.empty_lists == empty_lists {
                        fields.quoted(b"");
                    }
                }
                Part::Tilde(name) => match self.tilde(name) {
                    Some(directory) => fields.quoted(&directory),
                    None => fields.literal(&[b"~", &name[..]].concat()),
                },
                Part::Parameter(parameter) => self.expand_parameter(parameter, quoted, fields)?,
                Part::Command(body) => {
                    let output = self.substitute(body)?;
                    self.emit(&output, quoted, fields);
                }
                Part::Backquoted(text) => {
                    let output = self.substitute_text(text)?;
                    self.emit(&output, quoted, fields);
                }
                Part::Arithmetic(expression) => {
                    let number = self.arithmetic(expression)?;
                    self.emit(
                        itoa::Buffer::new().format(number).as_bytes(),
                        quoted,
                        fields,
                    );
                }
                Part::Process { writes, body } => {
                    fields.quoted(&self.substitute_process(body, *writes)?)
                }
                Part::Invalid(message) => return Err(self.abort(message)),
            }
        }
        Ok(())
    }

    fn emit(&self, text: &[u8], quoted: bool, fields: &mut Fields) {
        if quoted {
            fields.quoted(text)
        } else {
            fields.split(text, self.separators())
        }
    }

    fn tilde(&self, name: &[u8]) -> Option<Bytes> {
        match name {
            b"" => self.get("HOME").or_else(|| self.tilde(b"root")),
            b"root" => Some(b"/root".to_vec()),
            b"+" => self.get("PWD"),
            b"-" => self.get("OLDPWD"),
            _ => {
                let mut directories = self.directories();
                if name[0] == b'-' {
                    directories.reverse();
                }
                directories
                    .into_iter()
                    .nth(integer(name)?.unsigned_abs().try_into().ok()?)
            }
        }
    }
}
