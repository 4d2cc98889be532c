//! A parsed pattern, and what can be told from it before searching.

use std::rc::Rc;

use crate::class::{Class, Members, Wide};
use crate::text::{cases, first_char};

/// Every walk of a tree recurses, so parsers refuse to nest deeper than this.
pub(crate) const MAX_DEPTH: usize = 250;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Anchor {
    TextStart,
    TextEnd,
    LineStart,
    LineEnd,
    WordBoundary,
    NoWordBoundary,
    WordStart,
    WordEnd,
    NoWordBefore,
    NoWordAfter,
}

#[derive(Clone, Copy)]
pub(crate) enum Probe {
    Atomic,
    Ahead { negated: bool },
    Behind { negated: bool, most_bytes: usize },
}

pub(crate) enum Node {
    /// With `fold`, the bytes are in lower case and ASCII letters match in either.
    Text {
        bytes: Vec<u8>,
        fold: bool,
    },
    Class(Rc<Class>),
    Anchor(Anchor),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        body: Box<Node>,
        min: usize,
        max: Option<usize>,
        greedy: bool,
    },
    Group {
        number: usize,
        body: Box<Node>,
    },
    BackReference {
        number: usize,
        fold: bool,
    },
    /// Matches `body` on its own, and never backtracks into it.
    Probe {
        kind: Probe,
        body: Box<Node>,
    },
    /// Perl's `\K`.
    Restart,
}

impl Node {
    pub const EMPTY: Self = Self::Sequence(Vec::new());

    /// One character, or one invalid byte.
    pub fn literal(bytes: &[u8], fold: bool, utf8: bool) -> Self {
        let wide = first_char(bytes).filter(|c| fold && utf8 && !c.is_ascii());
        if let Some(c) = wide.filter(|&c| cases(c) != [c; 3]) {
            let ranges = cases(c).map(|case| (case, case)).into();
            let members = Members {
                ranges,
                ignore_case: true,
                ..Members::default()
            };
            return Self::Class(Class::new(members, utf8));
        }
        let bytes = if fold {
            bytes.to_ascii_lowercase()
        } else {
            bytes.to_vec()
        };
        Self::Text { bytes, fold }
    }

    /// Joins neighbouring texts.
    pub fn sequence(nodes: impl IntoIterator<Item = Self>) -> Self {
        let mut joined = Vec::new();
        for node in nodes {
            match (joined.last_mut(), node) {
                (
                    Some(Self::Text { bytes, fold }),
                    Self::Text {
                        bytes: more,
                        fold: same,
                    },
                ) if *fold == same => {
                    bytes.extend(more);
                }
                (_, node) => joined.push(node),
            }
        }
        <[Self; 1]>::try_from(joined).map_or_else(Self::Sequence, |[only]| only)
    }

    pub fn choice(nodes: Vec<Self>) -> Self {
        <[Self; 1]>::try_from(nodes).map_or_else(Self::Choice, |[only]| only)
    }

    /// A choice among sorted, distinct words that agree in their first `skip` bytes, as a trie, so
    /// that a search does not slow down with their number.
    pub fn trie(words: &[Vec<u8>], skip: usize, fold: bool, depth: usize) -> Self {
        let branch = |group: &[Vec<u8>]| {
            let (first, last) = (&group[0][skip..], &group[group.len() - 1][skip..]);
            let shared = first.iter().zip(last).take_while(|(a, b)| a == b).count();
            let text = Self::Text {
                bytes: first[..shared].to_vec(),
                fold,
            };
            match group {
                [_] => text,
                _ => Self::Sequence(vec![
                    text,
                    Self::trie(group, skip + shared, fold, depth + 1),
                ]),
            }
        };
        let groups = words.chunk_by(|a, b| depth < MAX_DEPTH && a.get(skip) == b.get(skip));
        Self::choice(groups.map(branch).collect())
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Sequence(nodes) | Self::Choice(nodes) => nodes,
            Self::Repeat { body, .. } | Self::Group { body, .. } | Self::Probe { body, .. } => {
                std::slice::from_ref(body)
            }
            _ => &[],
        }
    }

    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    pub fn depth(&self) -> usize {
        1 + self.children().iter().map(Self::depth).max().unwrap_or(0)
    }

    /// The number of nodes once intervals are written out. A long text counts as several, since
    /// it is copied too.
    pub fn size(&self) -> usize {
        let inner = self
            .children()
            .iter()
            .map(Self::size)
            .fold(1, usize::saturating_add);
        match self {
            Self::Repeat { min, max, .. } => inner.saturating_mul(max.unwrap_or(min + 1)),
            Self::Text { bytes, .. } => 1 + bytes.len() / 32,
            _ => inner,
        }
    }

    /// Whether a finite automaton can match it.
    pub fn is_regular(&self) -> bool {
        !self.any(&|node| {
            matches!(
                node,
                Self::BackReference { .. } | Self::Probe { .. } | Self::Restart
            )
        })
    }

    /// The length of the longest match, if there is a bound.
    pub fn most_bytes(&self) -> Option<usize> {
        let mut inner = self.children().iter().map(Self::most_bytes);
        match self {
            Self::Text { bytes, .. } => Some(bytes.len()),
            Self::Class(class) => Some(if class.wide == Wide::None { 1 } else { 4 }),
            Self::Choice(_) => inner.try_fold(0, |most, length| Some(length?.max(most))),
            Self::Repeat { body, max, .. } => body.most_bytes()?.checked_mul((*max)?),
            Self::BackReference { .. } => None,
            Self::Probe {
                kind: Probe::Ahead { .. } | Probe::Behind { .. },
                ..
            } => Some(0),
            _ => inner.try_fold(0, |sum, length| length?.checked_add(sum)),
        }
    }

    /// Whether the first match that greedy backtracking finds is sure to be the longest. It is when
    /// only single characters repeat: the furthest stops of any two matches then make a match too.
    pub fn greedy_is_longest(&self) -> bool {
        !self.any(&|node| match node {
            Self::Choice(_) | Self::BackReference { .. } => true,
            Self::Repeat { body, .. } => match &**body {
                Self::Text { bytes, .. } => bytes.len() > 1,
                body => !matches!(body, Self::Class(_)),
            },
            _ => false,
        })
    }

    /// The class, if the pattern is just `[ab]` or `[ab]+`, and whether it is the latter.
    pub fn as_run(&self) -> Option<(&Class, bool)> {
        match self {
            Self::Class(class) => Some((class, false)),
            Self::Repeat {
                body,
                min: 1,
                max: None,
                greedy: true,
            } => Some((body.as_run()?.0, true)),
            _ => None,
        }
    }

    pub fn starts_at_text_start(&self) -> bool {
        match self {
            Self::Anchor(anchor) => *anchor == Anchor::TextStart,
            Self::Sequence(nodes) => nodes.first().is_some_and(Self::starts_at_text_start),
            Self::Choice(nodes) => nodes.iter().all(Self::starts_at_text_start),
            Self::Group { body, .. } => body.starts_at_text_start(),
            _ => false,
        }
    }

    /// Marks the bytes that a match can start with, and returns whether it may be empty.
    pub fn first_bytes(&self, set: &mut [bool; 256]) -> bool {
        match self {
            Self::Text { bytes, fold } => {
                let Some(&byte) = bytes.first() else {
                    return true;
                };
                set[usize::from(byte)] = true;
                set[usize::from(byte.to_ascii_uppercase())] |= fold;
                false
            }
            Self::Class(class) => {
                set.iter_mut()
                    .zip(class.bytes)
                    .for_each(|(marked, held)| *marked |= held);
                if class.wide != Wide::None {
                    set[0xc2..].fill(true);
                }
                false
            }

            Self::Sequence(nodes) => nodes.iter().all(|node| node.first_bytes(set)),
            Self::Choice(nodes) => nodes.iter().filter(|node| node.first_bytes(set)).count() > 0,
            Self::Repeat { body, min, .. } => body.first_bytes(set) || *min == 0,
            Self::Group { body, .. }
            | Self::Probe {
                kind: Probe::Atomic,
                body,
            } => body.first_bytes(set),
            Self::Anchor(_) | Self::Probe { .. } | Self::Restart => true,
            Self::BackReference { .. } => {
                set.fill(true);
                true
            }
        }
    }

    /// The longest string that every match holds, and whether every match starts with it.
    pub fn required_text(&self) -> (&[u8], bool) {
        match self {
            Self::Text { bytes, fold } if !(*fold && bytes.iter().any(u8::is_ascii_alphabetic)) => {
                (bytes, true)
            }
            Self::Group { body, .. } | Self::Repeat { body, min: 1.., .. } => body.required_text(),
            Self::Sequence(nodes) => {
                let (mut best, mut at_start): ((&[u8], bool), bool) = ((&[], false), true);
                for node in nodes {
                    let (text, leads) = node.required_text();
                    if text.len() > best.0.len() {
                        best = (text, leads && at_start);
                    }
                    at_start &= matches!(node, Self::Anchor(_));
                }
                best
            }
            _ => (&[], false),
        }
    }
}
