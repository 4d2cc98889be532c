//! A compiled pattern, and the choice of an engine for each search.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use crate::automaton::{Automaton, GaveUp, Purpose};
use crate::backtrack::{Goal, Scratch, Search, UNSET};
use crate::clues::Clues;
use crate::literal::Literal;
use crate::options::Alphabet;
use crate::parse::parse;
use crate::program::Program;
use crate::text::first_char;
use crate::tree::{Anchor, Node};
use crate::{Error, Extent, Options, perl};

/// The most nodes that one pattern may have once its intervals are written out.
const MAX_SIZE: usize = 1 << 20;

/// How much text the backtracker searches in the time that an automaton takes to build.
const WARM_UP_BYTES: usize = 2048;

pub struct Regex {
    tree: Node,
    groups: usize,
    names: Vec<(Vec<u8>, usize)>,
    alphabet: Alphabet,
    goal: Goal,
    regular: bool,
    anchored: bool,
    required: Option<Required>,
    clues: OnceCell<Option<Clues>>,
    program: OnceCell<Box<Program>>,
    engines: RefCell<Engines>,
}

/// A string that every match holds.
struct Required {
    text: Box<Literal>,
    starts_match: bool,
    is_match: bool,
}

#[derive(Default)]
struct Engines {
    scratch: Scratch,
    bytes_searched: usize,
    /// By purpose. Each is built when it is first needed.
    automata: [Option<Option<Box<Automaton>>>; 3],
}

/// Where the groups of a match lie in the text.
#[derive(Clone, Debug, Default)]
pub struct Captures(Vec<usize>);

impl Captures {
    /// Group 0 is the whole match. None for a group that took no part in it.
    pub fn get(&self, group: usize) -> Option<Range<usize>> {
        let &[start, end] = self.0.chunks(2).nth(group)? else {
            return None;
        };
        (end != UNSET).then_some(start..end)
    }

    /// The whole match.
    pub fn range(&self) -> Range<usize> {
        self.get(0).unwrap_or_default()
    }
}

impl Regex {
    pub fn new(pattern: &[u8], options: &Options) -> Result<Self, Error> {
        Self::any_of(&[pattern], options)
    }

    /// Matches wherever one of `patterns` does. Each numbers its groups from 1.
    pub fn any_of(patterns: &[&[u8]], options: &Options) -> Result<Self, Error> {
        let (mut words, mut branches, mut groups) = (Vec::new(), Vec::new(), 0);
        for pattern in patterns {
            match parse(pattern, options)? {
                (Node::Text { bytes, .. }, _) if patterns.len() > 1 => words.push(bytes),
                (tree, _) if tree.size() > MAX_SIZE => return Err(Error::TOO_BIG),
                (tree, count) => {
                    branches.push(tree);
                    groups = groups.max(count);
                }
            }
        }
        if !words.is_empty() {
            words.sort_unstable();
            words.dedup();
            branches.push(Node::trie(&words, 0, options.ignore_case, 0));
        }
        let tree = Node::choice(branches);
        let goal = if tree.greedy_is_longest() {
            Goal::First
        } else {
            Goal::Longest
        };
        Ok(Self::from_tree(
            tree,
            groups,
            goal,
            options.extent,
            options.alphabet(true),
        ))
    }

    /// Reads PCRE's syntax, whatever `options` name, and prefers matches in its order. With
    /// `wide_classes`, `\w`, `\d`, `\s` and `\b` reach beyond ASCII.
    pub fn perl(pattern: &[u8], options: &Options, wide_classes: bool) -> Result<Self, Error> {
        let perl::Parsed {
            tree,
            groups,
            names,
        } = perl::parse(pattern, options, wide_classes)?;
        if tree.size() > MAX_SIZE {
            return Err(Error::TOO_BIG);
        }
        Ok(Self {
            names,
            ..Self::from_tree(
                tree,
                groups,
                Goal::First,
                options.extent,
                options.alphabet(wide_classes),
            )
        })
    }

    fn from_tree(
        tree: Node,
        groups: usize,
        goal: Goal,
        extent: Extent,
        alphabet: Alphabet,
    ) -> Self {
        let between = |before, tree, after| {
            Node::Sequence(vec![Node::Anchor(before), tree, Node::Anchor(after)])
        };
        let tree = match extent {
            Extent::Anywhere => tree,
            Extent::Word => between(Anchor::NoWordBefore, tree, Anchor::NoWordAfter),
            Extent::Whole => between(Anchor::TextStart, tree, Anchor::TextEnd),
        };
        let (text, starts_match) = tree.required_text();
        let required = (!text.is_empty()).then(|| Required {
            text: Box::new(Literal::new(text)),
            starts_match,
            is_match: matches!(tree, Node::Text { .. }),
        });
        Self {
            groups,
            names: Vec::new(),
            alphabet,
            goal,
            regular: tree.is_regular(),
            anchored: tree.starts_at_text_start(),
            required,
            tree,
            clues: OnceCell::new(),
            program: OnceCell::new(),
            engines: RefCell::default(),
        }
    }

    /// The number of parenthesized groups.
    pub fn group_count(&self) -> usize {
        self.groups
    }

    /// The number of a group that Perl's syntax names.
    pub fn group_named(&self, name: &[u8]) -> Option<usize> {
        self.names
            .iter()
            .find(|(known, _)| known == name)
            .map(|&(_, number)| number)
    }

    /// A quick way past many lines: no match lies wholly before this position. None if it is plain
    /// that there is no match at all.
    pub fn first_clue(&self, text: &[u8]) -> Option<usize> {
        if let Some(required) = &self.required {
            return required.text.find_in_long(text);
        }
        match self.clues.get_or_init(|| Clues::new(&self.tree)) {
            Some(clues) => clues.find(text),
            None => Some(0),
        }
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        let Some(from) = self.earliest_start(text, 0) else {
            return false;
        };
        if self.exact_length().is_some() {
            return true;
        }
        match self.ask(Purpose::Leftmost, text, from..text.len(), true) {
            Ok(None) => false,
            Ok(Some(_)) if self.regular => true,
            _ => self.backtrack(text, from, Goal::First).is_some(),
        }
    }

    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        self.find_at(text, 0)
    }

    /// The first match that starts at `from` or later. Anchors see the whole text, so `^` does not
    /// match at `from` unless that is 0.
    pub fn find_at(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let from = self.earliest_start(text, from)?;
        self.find_quickly(text, from)
            .unwrap_or_else(|GaveUp| self.backtrack(text, from, self.goal))
    }

    /// The matches that `s///g` and `gsub` replace: no empty one directly follows another.
    pub fn find_iter<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let (mut from, mut last_end) = (0, None);
        std::iter::from_fn(move || {
            loop {
                let found = self.find_at(text, from)?;
                from = if found.is_empty() {
                    self.after_character(text, found.end)
                } else {
                    found.end
                };
                if last_end.replace(found.end) != Some(found.end) {
                    return Some(found);
                }
            }
        })
    }

    /// Where to search next after an empty match at `at`. It may be past the end of the text.
    pub fn after_character(&self, text: &[u8], at: usize) -> usize {
        at + text
            .get(at..)
            .and_then(first_char)
            .filter(|_| self.alphabet.utf8)
            .map_or(1, char::len_utf8)
    }

    pub fn captures(&self, text: &[u8]) -> Option<Captures> {
        self.captures_at(text, 0)
    }

    /// Like [`Regex::find_at`], with the groups.
    pub fn captures_at(&self, text: &[u8], from: usize) -> Option<Captures> {
        let from = self.earliest_start(text, from)?;
        match self.find_quickly(text, from) {
            Ok(found) => {
                found.and_then(|found| self.backtrack(text, found.start, Goal::EndingAt(found.end)))
            }
            Err(GaveUp) => self.backtrack(text, from, self.goal),
        }?;
        Some(Captures(
            self.engines.borrow().scratch.slots[..2 * (self.groups + 1)].to_vec(),
        ))
    }

    /// Works out the groups of a match that has been found, in memory that can be used again. Not
    /// for patterns with Perl's `\K`.
    pub fn fill_captures(&self, text: &[u8], found: Range<usize>, captures: &mut Captures) {
        captures.0.clear();
        if self
            .backtrack(text, found.start, Goal::EndingAt(found.end))
            .is_some()
        {
            captures
                .0
                .extend(&self.engines.borrow().scratch.slots[..2 * (self.groups + 1)]);
        }
    }

    fn exact_length(&self) -> Option<usize> {
        self.required
            .as_ref()
            .filter(|required| required.is_match)
            .map(|required| required.text.finder.needle().len())
    }

    /// A position that no match starts before, or None if it is plain that there is no match.
    fn earliest_start(&self, text: &[u8], from: usize) -> Option<usize> {
        let rest = text.get(from..)?;
        match &self.required {
            _ if self.anchored && from > 0 => None,
            Some(required) if required.starts_match && self.anchored => {
                rest.starts_with(required.text.finder.needle()).then_some(0)
            }
            Some(required) => (required.text.finder.find(rest)).map(|at| {
                if required.starts_match {
                    from + at
                } else {
                    from
                }
            }),
            None => Some(from),
        }
    }

    fn find_quickly(&self, text: &[u8], from: usize) -> Result<Option<Range<usize>>, GaveUp> {
        if let Some(length) = self.exact_length() {
            return Ok(Some(from..from + length));
        }
        if let Some((class, repeats)) = self.tree.as_run() {
            return Ok(class.find(text, from, repeats));
        }
        // The automata take two passes over a match, which pays only if they have far to look for it.
        if matches!(self.goal, Goal::First)
            && self
                .required
                .as_ref()
                .is_some_and(|required| required.starts_match)
        {
            return Err(GaveUp);
        }
        let Some(mut end) = self.ask(Purpose::Leftmost, text, from..text.len(), !self.regular)?
        else {
            return Ok(None);
        };
        if !self.regular {
            return Err(GaveUp);
        }
        let start = if self.anchored {
            0
        } else {
            self.ask(Purpose::Start, text, from..end, false)?
                .ok_or(GaveUp)?
        };
        if matches!(self.goal, Goal::Longest) && end < text.len() {
            end = self
                .ask(Purpose::Longest, text, start..text.len(), false)?
                .ok_or(GaveUp)?;
        }
        Ok(Some(start..end))
    }

    fn ask(
        &self,
        purpose: Purpose,
        text: &[u8],
        span: Range<usize>,
        earliest: bool,
    ) -> Result<Option<usize>, GaveUp> {
        let engines = &mut *self.engines.borrow_mut();
        if engines.bytes_searched < WARM_UP_BYTES {
            engines.bytes_searched += span.len();
            if engines.bytes_searched < WARM_UP_BYTES {
                return Err(GaveUp);
            }
        }
        let automaton = engines.automata[purpose as usize]
            .get_or_insert_with(|| Automaton::new(&self.tree, purpose, self.alphabet));
        automaton
            .as_mut()
            .ok_or(GaveUp)?
            .search(text, span, earliest)
    }

    fn backtrack(&self, text: &[u8], from: usize, goal: Goal) -> Option<Range<usize>> {
        let program = self
            .program
            .get_or_init(|| Box::new(Program::new(&self.tree, self.groups, self.alphabet)));
        Search::new(program, text, &mut self.engines.borrow_mut().scratch).find(from, goal)
    }
}
