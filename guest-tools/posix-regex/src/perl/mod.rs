//! PCRE's syntax, without recursion, conditions and backtracking verbs.

mod escape;
mod set;

use crate::class::Class;
use crate::text::first_char;
use crate::tree::{Anchor, MAX_DEPTH, Node, Probe};
use crate::{Error, Options};

const MAX_COUNT: usize = 65535;
const NOTHING_TO_REPEAT: Error = Error("quantifier does not follow a repeatable item");
const OPEN_GROUP: Error = Error("missing closing parenthesis");
const NO_SUCH_GROUP: Error = Error("reference to non-existent subpattern");
const TOO_DEEP: Error = Error("parentheses are too deeply nested");
const UNSUPPORTED: Error = Error(
    "recursion, conditions, branch resets, verbs, \\G, \\C and \\X are not supported in tapebox",
);

pub(crate) struct Parsed {
    pub tree: Node,
    pub groups: usize,
    pub names: Vec<(Vec<u8>, usize)>,
}

pub(crate) fn parse(
    pattern: &[u8],
    options: &Options,
    wide_classes: bool,
) -> Result<Parsed, Error> {
    if options.utf8 && str::from_utf8(pattern).is_err() {
        return Err(Error("UTF-8 error: the pattern holds an invalid byte"));
    }
    let flags = Flags {
        fold: options.ignore_case,
        multi_line: options.multi_line,
        ..Flags::default()
    };
    let mut parser = Parser {
        rest: pattern,
        utf8: options.utf8,
        wide_classes: wide_classes && options.utf8,
        flags,
        quoting: false,
        depth: 0,
        groups: 0,
        names: Vec::new(),
    };
    let tree = parser.choice()?;
    let Parser {
        rest,
        groups,
        names,
        ..
    } = parser;
    if !rest.is_empty() {
        return Err(Error("unmatched closing parenthesis"));
    }
    if tree.any(&|node| matches!(node, Node::BackReference { number, .. } if *number > groups)) {
        return Err(NO_SUCH_GROUP);
    }
    Ok(Parsed {
        tree,
        groups,
        names,
    })
}

#[derive(Clone, Copy, Default)]
struct Flags {
    fold: bool,
    multi_line: bool,
    dot_all: bool,
    free_spacing: bool,
    ungreedy: bool,
    no_captures: bool,
}

struct Parser<'a> {
    rest: &'a [u8],
    utf8: bool,
    wide_classes: bool,
    flags: Flags,
    /// Between `\Q` and `\E`.
    quoting: bool,
    depth: usize,
    groups: usize,
    names: Vec<(Vec<u8>, usize)>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix.as_bytes())
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Takes what comes before `end`, and `end` too.
    fn through(&mut self, end: u8) -> Option<&'a [u8]> {
        let (before, after) = self.rest.split_at(memchr::memchr(end, self.rest)?);
        self.rest = &after[1..];
        Some(before)
    }

    fn character(&mut self) -> Option<char> {
        match first_char(self.rest).filter(|_| self.utf8) {
            Some(c) => self.rest.split_off(..c.len_utf8()).map(|_| c),
            None => self.rest.split_off_first().map(|&byte| byte.into()),
        }
    }

    fn number(&mut self, radix: u32, most_digits: usize) -> Option<usize> {
        let length = self
            .rest
            .iter()
            .take(most_digits)
            .take_while(|&&byte| char::from(byte).is_digit(radix))
            .count();
        let digits = str::from_utf8(self.rest.split_off(..length)?).ok()?;
        (length > 0).then(|| usize::from_str_radix(digits, radix).unwrap_or(usize::MAX))
    }

    fn literal(&self, c: char) -> Node {
        match self.utf8 {
            true => Node::literal(c.encode_utf8(&mut [0; 4]).as_bytes(), self.flags.fold, true),
            false => Node::literal(&[c as u8], self.flags.fold, false),
        }
    }

    /// Takes any `\Q` and `\E` that come next.
    fn follow_quotes(&mut self) {
        loop {
            if self.eat("\\E") {
                self.quoting = false;
            } else if !self.quoting && self.eat("\\Q") {
                self.quoting = true;
            } else {
                return;
            }
        }
    }

    fn skip_ignored(&mut self) -> Result<(), Error> {
        loop {
            self.follow_quotes();
            match self.rest {
                _ if self.quoting => return Ok(()),
                [b'(', b'?', b'#', ..] => {
                    _ = self
                        .through(b')')
                        .ok_or(Error("missing ) after (?# comment"))?
                }
                [b' ' | b'\t'..=b'\r', rest @ ..] if self.flags.free_spacing => self.rest = rest,
                [b'#', ..] if self.flags.free_spacing => {
                    if self.through(b'\n').is_none() {
                        self.rest = &[];
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    fn choice(&mut self) -> Result<Node, Error> {
        let mut branches = vec![self.branch()?];
        while self.eat("|") {
            branches.push(self.branch()?);
        }
        Ok(Node::choice(branches))
    }

    fn branch(&mut self) -> Result<Node, Error> {
        let mut nodes = Vec::new();
        loop {
            self.skip_ignored()?;
            if self.rest.is_empty() || (!self.quoting && matches!(self.rest[0], b'|' | b')')) {
                return Ok(Node::sequence(nodes));
            }
            let node = self.atom()?;
            self.skip_ignored()?;
            nodes.push(self.repeated(node)?);
        }
    }

    fn repeated(&mut self, node: Node) -> Result<Node, Error> {
        let Some((min, max)) = self.bounds()? else {
            return Ok(node);
        };
        let possessive = self.eat("+");
        let greedy = possessive || self.eat("?") == self.flags.ungreedy;
        let node = Node::Repeat {
            body: Box::new(node),
            min,
            max,
            greedy,
        };
        Ok(if possessive {
            probe(Probe::Atomic, node)
        } else {
            node
        })
    }

    fn bounds(&mut self) -> Result<Option<(usize, Option<usize>)>, Error> {
        let before = self.rest;
        let bounds = match self.rest.split_off_first() {
            _ if self.quoting => None,
            Some(b'*') => Some((0, None)),
            Some(b'+') => Some((1, None)),
            Some(b'?') => Some((0, Some(1))),
            Some(b'{') => self.number(10, usize::MAX).and_then(|min| {
                let max = if self.eat(",") {
                    self.number(10, usize::MAX)
                } else {
                    Some(min)
                };
                self.eat("}").then_some((min, max))
            }),
            _ => None,
        };
        match bounds {
            Some((min, max)) if max.max(Some(min)) > Some(MAX_COUNT) => {
                return Err(Error("number too big in {} quantifier"));
            }
            Some((min, Some(max))) if max < min => {
                return Err(Error("numbers out of order in {} quantifier"));
            }
            Some(_) => {}
            None => self.rest = before,
        }
        Ok(bounds)
    }

    fn atom(&mut self) -> Result<Node, Error> {
        if self.bounds()?.is_some() {
            return Err(NOTHING_TO_REPEAT);
        }
        Ok(match self.character().unwrap_or_default() {
            c if self.quoting => self.literal(c),
            '(' => self.group()?,
            '[' => self.bracket()?,
            '\\' => self.escape()?,
            '.' => self.dot(self.flags.dot_all),
            '^' if self.flags.multi_line => Node::Anchor(Anchor::LineStart),
            '$' if self.flags.multi_line => Node::Anchor(Anchor::LineEnd),
            '^' => Node::Anchor(Anchor::TextStart),
            '$' => Node::Anchor(Anchor::TextEnd),
            c => self.literal(c),
        })
    }

    fn dot(&self, with_newline: bool) -> Node {
        let excluded = if with_newline {
            Vec::new()
        } else {
            vec![('\n', '\n')]
        };
        Node::Class(Class::all_but(excluded, self.utf8))
    }

    /// Reads what follows a `(`.
    fn group(&mut self) -> Result<Node, Error> {
        if matches!(self.rest, [b'*', b'A'..=b'Z' | b'a'..=b'z' | b':', ..]) {
            return Err(UNSUPPORTED);
        }
        if !self.eat("?") {
            return if self.flags.no_captures {
                self.body()
            } else {
                self.capture()
            };
        }
        if self.eat(">") {
            return Ok(probe(Probe::Atomic, self.body()?));
        }
        for (sign, negated) in [("=", false), ("!", true), ("<=", false), ("<!", true)] {
            if self.eat(sign) {
                let body = self.body()?;
                if body.any(&|node| matches!(node, Node::Restart)) {
                    return Err(Error("\\K is not allowed in lookarounds"));
                }
                if sign.len() == 1 {
                    return Ok(probe(Probe::Ahead { negated }, body));
                }
                let most_bytes = body
                    .most_bytes()
                    .ok_or(Error("lookbehind assertion is not fixed length"))?;
                return Ok(probe(
                    Probe::Behind {
                        negated,
                        most_bytes,
                    },
                    body,
                ));
            }
        }
        for (open, close) in [("<", b'>'), ("P<", b'>'), ("'", b'\'')] {
            if self.eat(open) {
                let name = self.name(close)?;
                if self.names.iter().any(|(known, _)| known == name) {
                    return Err(Error(
                        "two named subpatterns have the same name (PCRE2_DUPNAMES not set)",
                    ));
                }
                self.names.push((name.to_vec(), self.groups + 1));
                return self.capture();
            }
        }
        if self.eat("P=") {
            return self.named_reference(b')');
        }
        if matches!(
            self.rest,
            [
                b'R' | b'&' | b'(' | b'|' | b'+' | b'P' | b'C' | b'0'..=b'9',
                ..
            ] | [b'-', b'0'..=b'9', ..]
        ) {
            return Err(UNSUPPORTED);
        }
        self.flag_group()
    }

    fn flag_group(&mut self) -> Result<Node, Error> {
        let (outer, mut on) = (self.flags, true);
        loop {
            match self.character().ok_or(OPEN_GROUP)? {
                'i' => self.flags.fold = on,
                'm' => self.flags.multi_line = on,
                's' => self.flags.dot_all = on,
                'x' => self.flags.free_spacing = on,
                'U' => self.flags.ungreedy = on,
                'n' => self.flags.no_captures = on,
                '^' => self.flags = Flags::default(),
                '-' => on = false,
                ')' => return Ok(Node::EMPTY),
                ':' => return self.body().inspect(|_| self.flags = outer),
                _ => return Err(Error("unrecognized character after (? or (?-")),
            }
        }
    }

    fn capture(&mut self) -> Result<Node, Error> {
        self.groups += 1;
        Ok(Node::Group {
            number: self.groups,
            body: Box::new(self.body()?),
        })
    }

    /// Reads through a group's `)`.
    fn body(&mut self) -> Result<Node, Error> {
        if self.depth == MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        let flags = self.flags;
        self.depth += 1;
        let body = self.choice()?;
        self.depth -= 1;
        self.flags = flags;
        self.eat(")").then_some(body).ok_or(OPEN_GROUP)
    }

    fn name(&mut self, close: u8) -> Result<&'a [u8], Error> {
        let is_name = |name: &&[u8]| {
            !name.is_empty()
                && name
                    .iter()
                    .all(|&byte| byte == b'_' || byte.is_ascii_alphanumeric())
        };
        self.through(close).filter(is_name).ok_or(Error(
            "syntax error in subpattern name (missing terminator?)",
        ))
    }

    fn named_reference(&mut self, close: u8) -> Result<Node, Error> {
        let name = self.name(close)?;
        let &(_, number) = self
            .names
            .iter()
            .find(|(known, _)| known == name)
            .ok_or(NO_SUCH_GROUP)?;
        Ok(Node::BackReference {
            number,
            fold: self.flags.fold,
        })
    }
}

fn probe(kind: Probe, body: Node) -> Node {
    Node::Probe {
        kind,
        body: Box::new(body),
    }
}
