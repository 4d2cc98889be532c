//! Basic, extended and Emacs syntax, read as glibc reads them.

use crate::class::{Class, Members, Named};
use crate::text::first_char;
use crate::tree::{Anchor, MAX_DEPTH, Node};
use crate::{Dialect, Error, Options, Syntax, bracket, escapes};

/// glibc's `RE_DUP_MAX`.
const MAX_COUNT: usize = 32767;

type Bounds = (usize, Option<usize>);

/// Returns the tree and the number of its groups.
pub(crate) fn parse(pattern: &[u8], options: &Options) -> Result<(Node, usize), Error> {
    let pattern = escapes::expand(pattern, options.dialect);
    let mut parser = Parser {
        rest: &pattern,
        options,
        groups: 0,
        open: Vec::new(),
    };
    if options.syntax == Syntax::Fixed {
        let characters = std::iter::from_fn(|| (!parser.rest.is_empty()).then(|| parser.literal()));
        return Ok((Node::sequence(characters), 0));
    }
    Ok((parser.choice()?, parser.groups))
}

struct Parser<'a> {
    rest: &'a [u8],
    options: &'a Options,
    groups: usize,
    /// The groups that have not been closed yet.
    open: Vec<usize>,
}

impl<'a> Parser<'a> {
    /// What follows `operator`, if that comes next in this syntax's spelling.
    fn after(&self, operator: u8) -> Option<&'a [u8]> {
        match (self.options.syntax, operator) {
            (Syntax::Emacs, b'{' | b'}') => None,
            (Syntax::Extended, _) | (_, b'*') | (Syntax::Emacs, b'+' | b'?') => {
                self.rest.strip_prefix(&[operator])
            }
            _ => self.rest.strip_prefix(&[b'\\', operator]),
        }
    }

    fn eat(&mut self, operator: u8) -> bool {
        self.after(operator).map(|rest| self.rest = rest).is_some()
    }

    fn is_extended(&self) -> bool {
        self.options.syntax == Syntax::Extended
    }

    /// Whether a misplaced operator is an error, where grep and awk would make the best of it.
    fn is_strict(&self) -> bool {
        matches!(self.options.dialect, Dialect::Libc | Dialect::Sed)
    }

    fn choice(&mut self) -> Result<Node, Error> {
        let mut branches = vec![self.branch()?];
        while self.eat(b'|') {
            branches.push(self.branch()?);
        }
        Ok(Node::choice(branches))
    }

    fn at_branch_end(&self) -> bool {
        self.rest.is_empty()
            || self.after(b'|').is_some()
            || (!self.open.is_empty() && self.after(b')').is_some())
    }

    fn branch(&mut self) -> Result<Node, Error> {
        let mut nodes = Vec::new();
        while !self.at_branch_end() {
            let mut node = self.atom(nodes.is_empty())?;
            let egrep = self.is_extended() && self.options.dialect == Dialect::Grep;
            let repeats = egrep || !matches!(node, Node::Anchor(_));
            while repeats && let Some((min, max)) = self.repetition()? {
                node = Node::Repeat {
                    body: Box::new(node),
                    min,
                    max,
                    greedy: true,
                };
                if node.depth() > MAX_DEPTH {
                    return Err(Error::TOO_BIG);
                }
            }
            nodes.push(node);
        }
        Ok(Node::sequence(nodes))
    }

    fn repetition(&mut self) -> Result<Option<Bounds>, Error> {
        for (operator, bounds) in [(b'*', (0, None)), (b'+', (1, None)), (b'?', (0, Some(1)))] {
            if self.eat(operator) {
                return Ok(Some(bounds));
            }
        }
        let before = self.rest;
        if !self.eat(b'{') {
            return Ok(None);
        }
        let min = self.count();
        let has_comma = self
            .rest
            .strip_prefix(b",")
            .map(|rest| self.rest = rest)
            .is_some();
        let max = if has_comma { self.count() } else { min };
        if !self.eat(b'}') {
            let closes_later = self.rest.contains(&b'}');
            self.rest = before;
            return match closes_later {
                _ if self.is_extended() && !self.is_strict() => Ok(None),
                true => Err(Error::BAD_INTERVAL),
                false => Err(Error::OPEN_INTERVAL),
            };
        }
        if (min.is_none() && !has_comma) || (max.is_some() && max < min) {
            return Err(Error::BAD_INTERVAL);
        }
        if min.max(max) > Some(MAX_COUNT) {
            return Err(Error::TOO_BIG);
        }
        Ok(Some((min.unwrap_or(0), max)))
    }

    fn count(&mut self) -> Option<usize> {
        let mut count = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            count = Some((count.unwrap_or(0) * 10 + usize::from(digit - b'0')).min(MAX_COUNT + 1));
            self.rest = rest;
        }
        count
    }

    fn atom(&mut self, starts_branch: bool) -> Result<Node, Error> {
        if self.eat(b'(') {
            return self.group();
        }
        if self.after(b')').is_some()
            && (!self.is_extended() || self.options.dialect == Dialect::Sed)
        {
            return Err(Error::STRAY_PARENTHESIS);
        }
        let is_interval = self.after(b'{').is_some();
        if is_interval
            || b"*+?"
                .iter()
                .any(|&operator| self.after(operator).is_some())
        {
            if self.is_strict() && (is_interval || self.is_extended()) {
                return Err(Error::NOTHING_TO_REPEAT);
            }
            let before = self.rest;
            if self.is_extended()
                && self.options.dialect == Dialect::Grep
                && matches!(self.repetition(), Ok(Some(_)))
            {
                return Ok(Node::EMPTY);
            }
            self.rest = before;
        }
        let Options {
            multi_line, utf8, ..
        } = *self.options;
        let before = self.rest;
        Ok(match self.rest.split_off_first() {
            Some(b'.') => Node::Class(Class::all_but(self.options.line_breaks(), utf8)),
            Some(b'[') => {
                let (class, invalid) = bracket::parse(&mut self.rest, self.options)?;
                let bytes = invalid
                    .into_iter()
                    .map(|byte| Node::literal(&[byte], false, utf8));
                Node::choice(std::iter::once(Node::Class(class)).chain(bytes).collect())
            }
            Some(b'^') if starts_branch || self.is_extended() => Node::Anchor(if multi_line {
                Anchor::LineStart
            } else {
                Anchor::TextStart
            }),
            Some(b'$') if self.at_branch_end() || self.is_extended() => {
                Node::Anchor(if multi_line {
                    Anchor::LineEnd
                } else {
                    Anchor::TextEnd
                })
            }
            Some(b'\\') => self.escape()?,
            _ => {
                self.rest = before;
                self.literal()
            }
        })
    }

    fn group(&mut self) -> Result<Node, Error> {
        if self.open.len() == MAX_DEPTH {
            return Err(Error::TOO_BIG);
        }
        self.groups += 1;
        let number = self.groups;
        self.open.push(number);
        let body = Box::new(self.choice()?);
        self.open.pop();
        self.eat(b')')
            .then_some(Node::Group { number, body })
            .ok_or(Error::OPEN_GROUP)
    }

    fn escape(&mut self) -> Result<Node, Error> {
        let letter = *self.rest.first().ok_or(Error::TRAILING_BACKSLASH)?;
        let is_awk = self.options.dialect == Dialect::Awk;
        let class = |named| {
            let negated = letter.is_ascii_uppercase();
            let members = Members {
                named: vec![named],
                negated,
                ..Members::default()
            };
            Node::Class(Class::new(members, self.options.utf8))
        };
        let node = match letter {
            b'w' | b'W' => class(Named::Word),
            b's' | b'S' => class(Named::Space),
            b'b' => Node::Anchor(Anchor::WordBoundary),
            b'y' if is_awk => Node::Anchor(Anchor::WordBoundary),
            b'B' => Node::Anchor(Anchor::NoWordBoundary),
            b'<' => Node::Anchor(Anchor::WordStart),
            b'>' => Node::Anchor(Anchor::WordEnd),
            b'`' => Node::Anchor(Anchor::TextStart),
            b'\'' => Node::Anchor(Anchor::TextEnd),
            b'1'..=b'9' if !is_awk => {
                let number = usize::from(letter - b'0');
                if number > self.groups || self.open.contains(&number) {
                    return Err(Error::BAD_BACK_REFERENCE);
                }
                Node::BackReference {
                    number,
                    fold: self.options.ignore_case,
                }
            }
            _ => return Ok(self.literal()),
        };
        self.rest = &self.rest[1..];
        Ok(node)
    }

    fn literal(&mut self) -> Node {
        let Options {
            ignore_case, utf8, ..
        } = *self.options;
        let length = first_char(self.rest)
            .filter(|_| utf8)
            .map_or(1, char::len_utf8);
        Node::literal(
            self.rest.split_off(..length).unwrap_or_default(),
            ignore_case,
            utf8,
        )
    }
}
