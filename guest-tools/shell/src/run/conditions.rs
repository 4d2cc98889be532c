//! `[[ ]]`, and the tests that it shares with `test`.

use std::rc::Rc;

use tapebox_posix_regex::{Options, Regex, Syntax};

use crate::ast::{Command, Condition, Word};
use crate::descriptors::path;
use crate::expand::Purpose;
use crate::options::{Family, NOCASEMATCH, XTRACE};
use crate::shell::{Flow, Interrupt, Shell, Status};
use crate::text::{Bytes, single_byte_locale, stack_is_low};
use crate::variables::Value;

const CACHED_REGEXES: usize = 32;

impl Shell {
    pub(super) fn run_condition(&mut self, command: &Command, condition: &Condition) -> Flow {
        self.announce(|| crate::printer::command(command))?;
        match self.holds(condition, false) {
            Err(Interrupt::Fail(status)) => Ok(status),
            holds => holds.map(|holds| Status::from(!holds)),
        }
    }

    fn holds(&mut self, condition: &Condition, negated: bool) -> Flow<bool> {
        if stack_is_low() {
            return Err(self.abort("expression nested too deeply"));
        }
        let holds = match condition {
            Condition::Not(inner) => return self.holds(inner, !negated),
            Condition::Parenthesized(inner) => self.holds(inner, false)?,
            Condition::All(terms) | Condition::Any(terms) => {
                let decisive = matches!(condition, Condition::Any(_));
                for term in terms {
                    if self.holds(term, false)? == decisive {
                        return Ok(decisive != negated);
                    }
                }
                !decisive
            }
            Condition::Unary(letter, word) => {
                let operand = self.expand_operand(word, *letter == b'v')?;
                self.trace_test(negated, &[&[b'-', *letter], &operand]);
                self.unary_test(*letter, &operand)?
            }
            Condition::Binary(left, operator, right) => {
                self.binary_condition(left, operator, right, negated)?
            }
        };
        Ok(holds != negated)
    }

    /// In an operand that `names_variables`, a subscript is not expanded a second time.
    fn expand_operand(&mut self, word: &Word, names_variables: bool) -> Flow<Bytes> {
        if names_variables && word.source.contains(&b'[') {
            self.expand_arithmetic(&word.parts)
        } else {
            self.expand_text(&word.parts)
        }
    }

    fn trace_test(&mut self, negated: bool, words: &[&[u8]]) {
        if self.options.has(XTRACE) {
            let words: Vec<&[u8]> = words
                .iter()
                .map(|word| if word.is_empty() { b"''" } else { *word })
                .collect();
            self.trace(
                &[
                    if negated { &b"[[ ! "[..] } else { b"[[ " },
                    &words.join(&b' '),
                    b" ]]",
                ]
                .concat(),
            );
        }
    }

    fn binary_condition(
        &mut self,
        left: &Word,
        operator: &[u8],
        right: &Word,
        negated: bool,
    ) -> Flow<bool> {
        let purpose = match operator {
            b"=" | b"==" | b"!=" if self.options.has(XTRACE) => Purpose::TracedPattern,
            b"=" | b"==" | b"!=" => Purpose::Pattern,
            b"=~" => Purpose::Regex,
            _ => Purpose::Text,
        };
        let is_numeric = matches!(
            operator,
            b"-eq" | b"-ne" | b"-lt" | b"-le" | b"-gt" | b"-ge"
        );
        let left = self.expand_operand(left, is_numeric)?;
        let right = match purpose {
            Purpose::Text => self.expand_operand(right, is_numeric)?,
            _ => self.expand_for(purpose, &right.parts)?,
        };
        self.trace_test(negated, &[&left, operator, &right]);
        match purpose {
            Purpose::Pattern | Purpose::TracedPattern => {
                let pattern = self.pattern(&right, true, self.options.has(NOCASEMATCH))?;
                Ok(pattern.matches(&left) != (operator == b"!="))
            }
            Purpose::Regex => self.match_regex(&left, right),
            _ => match self.as_builtin("[[", |shell| {
                shell.binary_test(&left, operator, &right, Self::evaluate)
            }) {
                Err(Interrupt::Abort) => Ok(false),
                result => result,
            },
        }
    }

    fn match_regex(&mut self, text: &[u8], pattern: Bytes) -> Flow<bool> {
        let key = (
            pattern,
            self.options.has(NOCASEMATCH),
            !single_byte_locale(),
        );
        let regex = match self.regexes.iter().find(|entry| entry.0 == key) {
            Some(entry) => entry.1.clone(),
            None => {
                let options = Options {
                    ignore_case: key.1,
                    utf8: key.2,
                    ..Options::new(Syntax::Extended)
                };
                let regex = Rc::new(Regex::new(&key.0, &options).map_err(|_| Interrupt::Fail(2))?);
                self.regexes.truncate(CACHED_REGEXES - 1);
                self.regexes.insert(0, (key, regex.clone()));
                regex
            }
        };
        let captures = regex.captures(text);
        let groups = captures.iter().flat_map(|captures| {
            (0..=regex.group_count())
                .map(|group| text[captures.get(group).unwrap_or_default()].to_vec())
        });
        self.variables
            .define("BASH_REMATCH", Value::list(groups), 0);
        Ok(captures.is_some())
    }

    pub fn unary_test(&mut self, letter: u8, operand: &[u8]) -> Flow<bool> {
        Ok(match letter {
            b'n' => !operand.is_empty(),
            b'z' => operand.is_empty(),
            b'o' => Family::Set
                .find(operand)
                .is_some_and(|setting| self.options.has(setting)),
            b'v' => self.is_set(operand)?,
            b'R' => crate::text::as_name(operand).is_some_and(|name| self.referent(name).is_some()),
            b't' => crate::text::digits(operand.trim_ascii())
                .filter(|&number| number != 1 || self.descriptors.captured.is_none())
                .is_some_and(|number| {
                    self.descriptors
                        .get(number)
                        .is_ok_and(|file| file.is_terminal())
                }),
            b'h' | b'L' => path(operand)
                .and_then(tapebox_sys::link_status)
                .is_ok_and(|status| status.is_symlink()),
            _ => self
                .descriptors
                .status(operand)
                .is_ok_and(|status| match letter {
                    b'b' => status.mode >> 12 == 0o06,
                    b'c' => status.mode >> 12 == 0o02,
                    b'p' => status.mode >> 12 == 0o01,
                    b'S' => status.mode >> 12 == 0o14,
                    b'd' => status.is_dir(),
                    b'f' => status.is_file(),
                    b'u' => status.mode & 0o4000 != 0,
                    b'g' => status.mode & 0o2000 != 0,
                    b'k' => status.mode & 0o1000 != 0,
                    b'x' => status.mode & 0o111 != 0 || status.is_dir(),
                    b's' => status.size > 0 || status.is_dir(),
                    b'O' => status.user == 0,
                    b'G' => status.group == 0,
                    b'N' => status.modified > status.accessed,
                    b'w' => !path(operand).is_ok_and(tapebox_sys::is_read_only),
                    // Root may read whatever exists.
                    _ => true,
                }),
        })
    }

    pub fn binary_test(
        &mut self,
        left: &[u8],
        operator: &[u8],
        right: &[u8],
        number: fn(&mut Self, &[u8]) -> Flow<i64>,
    ) -> Flow<bool> {
        let order = match operator {
            b"=" | b"==" | b"!=" | b"<" | b">" => left.cmp(right),
            b"-nt" | b"-ot" | b"-ef" => {
                let (left, right) = (
                    self.descriptors.status(left).ok(),
                    self.descriptors.status(right).ok(),
                );
                if operator == b"-ef" {
                    return Ok(left
                        .zip(right)
                        .is_some_and(|(left, right)| left.is_same_file(&right)));
                }
                left.map(|status| status.modified)
                    .cmp(&right.map(|status| status.modified))
            }
            _ => number(self, left)?.cmp(&number(self, right)?),
        };
        Ok(match operator {
            b"!=" | b"-ne" => order.is_ne(),
            b"<" | b"-lt" | b"-ot" => order.is_lt(),
            b">" | b"-gt" | b"-nt" => order.is_gt(),
            b"-le" => order.is_le(),
            b"-ge" => order.is_ge(),
            _ => order.is_eq(),
        })
    }
}
