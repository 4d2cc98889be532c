//! The translation of a tree into regex-automata's lazy DFA.

use std::ops::Range;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{Builder, Transition};
use regex_automata::util::look::{Look, LookMatcher};
use regex_automata::util::primitives::StateID;
use regex_automata::{Anchored, Input, MatchKind};

use crate::class::{Class, Wide};
use crate::options::Alphabet;
use crate::tree::{Anchor, Node, Probe};

const CACHE_BYTES: usize = 8 << 20;

type ByteRange = (u8, u8);

/// For each form of UTF-8 sequence: the range of its first byte, of its second, and how many follow.
const SEQUENCES: [(ByteRange, ByteRange, usize); 8] = [
    ((0xc2, 0xdf), CONTINUATION, 0),
    ((0xe0, 0xe0), (0xa0, 0xbf), 1),
    ((0xe1, 0xec), CONTINUATION, 1),
    ((0xed, 0xed), (0x80, 0x9f), 1),
    ((0xee, 0xef), CONTINUATION, 1),
    ((0xf0, 0xf0), (0x90, 0xbf), 2),
    ((0xf1, 0xf3), CONTINUATION, 2),
    ((0xf4, 0xf4), (0x80, 0x8f), 2),
];
const CONTINUATION: ByteRange = (0x80, 0xbf);

/// The automaton cannot answer for this text.
pub(crate) struct GaveUp;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Finds where some match ends that starts as far left as any.
    Leftmost,
    /// Finds a match's start from its end.
    Start,
    /// Finds the longest match's end from its start.
    Longest,
}

pub(crate) struct Automaton {
    dfa: DFA,
    cache: Cache,
    purpose: Purpose,
}

impl Automaton {
    /// What is not regular is replaced by something more lenient, and then only a miss is certain.
    pub fn new(tree: &Node, purpose: Purpose, alphabet: Alphabet) -> Option<Box<Self>> {
        let reverse = purpose == Purpose::Start;
        let mut translator = Translator {
            builder: Builder::new(),
            reverse,
            alphabet,
            ascii_only: false,
        };
        let mut looks = LookMatcher::new();
        looks.set_line_terminator(alphabet.line_end);
        translator.builder.set_look_matcher(looks);
        translator.builder.set_reverse(reverse);
        translator.builder.start_pattern().ok()?;
        let accept = translator.builder.add_match().ok()?;
        let anchored = translator.node(tree, accept)?;
        translator.builder.finish_pattern(anchored).ok()?;
        let floats = purpose == Purpose::Leftmost && !tree.starts_at_text_start();
        let unanchored = if floats {
            translator.skip_anything(anchored)?
        } else {
            anchored
        };
        let nfa = translator.builder.build(anchored, unanchored).ok()?;

        let kind = if purpose == Purpose::Leftmost {
            MatchKind::LeftmostFirst
        } else {
            MatchKind::All
        };
        let mut config = DFA::config()
            .match_kind(kind)
            .cache_capacity(CACHE_BYTES)
            .skip_cache_capacity_check(true);
        if translator.ascii_only {
            config = (0x80..=0xff).fold(config, |config, byte| config.quit(byte, true));
        }
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        Some(Box::new(Self {
            cache: dfa.create_cache(),
            dfa,
            purpose,
        }))
    }

    /// The position that is this automaton's purpose, or with `earliest` the first that will do.
    #[inline]
    pub fn search(
        &mut self,
        text: &[u8],
        span: Range<usize>,
        earliest: bool,
    ) -> Result<Option<usize>, GaveUp> {
        let anchored = if self.purpose == Purpose::Leftmost {
            Anchored::No
        } else {
            Anchored::Yes
        };
        let input = Input::new(text)
            .span(span)
            .earliest(earliest)
            .anchored(anchored);
        let found = match self.purpose {
            Purpose::Start => self.dfa.try_search_rev(&mut self.cache, &input),
            _ => self.dfa.try_search_fwd(&mut self.cache, &input),
        };
        Ok(found.map_err(|_| GaveUp)?.map(|half| half.offset()))
    }
}

/// Each method adds states that lead on to `next`, and returns the first of them.
struct Translator {
    builder: Builder,
    reverse: bool,
    alphabet: Alphabet,
    /// Whether the states are right for ASCII text only.
    ascii_only: bool,
}

impl Translator {
    fn node(&mut self, node: &Node, next: StateID) -> Option<StateID> {
        match *node {
            Node::Text { ref bytes, fold } => self.chain(bytes, next, |this, &byte, next| {
                let upper = Some(byte.to_ascii_uppercase()).filter(|&upper| fold && upper != byte);
                this.ranges(
                    upper.into_iter().chain([byte]).map(|byte| (byte, byte)),
                    next,
                )
            }),
            Node::Class(ref class) => self.class(class, next),
            Node::Anchor(anchor) => self.anchor(anchor, next),
            Node::Sequence(ref nodes) => self.chain(nodes, next, Self::node),
            Node::Choice(ref nodes) => {
                let branches = nodes
                    .iter()
                    .map(|node| self.node(node, next))
                    .collect::<Option<_>>()?;
                self.builder.add_union(branches).ok()
            }
            Node::Repeat {
                ref body,
                min,
                max,
                greedy,
            } => {
                let in_order = |body| if greedy { [body, next] } else { [next, body] };
                let optional = match max {
                    Some(max) => (min..max).try_fold(next, |later, _| {
                        let body = self.node(body, later)?;
                        self.builder.add_union(in_order(body).into()).ok()
                    })?,
                    None => {
                        let fork = self.builder.add_union(Vec::new()).ok()?;
                        let body = self.node(body, fork)?;
                        for branch in in_order(body) {
                            self.builder.patch(fork, branch).ok()?;
                        }
                        fork
                    }
                };
                (0..min).try_fold(optional, |later, _| self.node(body, later))
            }
            Node::Group { ref body, .. }
            | Node::Probe {
                kind: Probe::Atomic,
                ref body,
            } => self.node(body, next),
            Node::Probe { .. } | Node::Restart => Some(next),
            Node::BackReference { .. } => self.skip_anything(next),
        }
    }

    fn chain<T>(
        &mut self,
        items: &[T],
        next: StateID,
        add: impl Fn(&mut Self, &T, StateID) -> Option<StateID>,
    ) -> Option<StateID> {
        (0..items.len()).try_fold(next, |next, count| {
            let index = if self.reverse {
                count
            } else {
                items.len() - 1 - count
            };
            add(self, &items[index], next)
        })
    }

    fn ranges(
        &mut self,
        ranges: impl IntoIterator<Item = ByteRange>,
        next: StateID,
    ) -> Option<StateID> {
        let transitions = ranges
            .into_iter()
            .map(|(start, end)| Transition { start, end, next });
        self.builder.add_sparse(transitions.collect()).ok()
    }

    /// Any bytes, and as few as will do.
    fn skip_anything(&mut self, next: StateID) -> Option<StateID> {
        let fork = self.builder.add_union(vec![next]).ok()?;
        let any = self.ranges([(0, 0xff)], fork)?;
        self.builder.patch(fork, any).ok()?;
        Some(fork)
    }

    fn class(&mut self, class: &Class, next: StateID) -> Option<StateID> {
        let mut ranges: Vec<ByteRange> = Vec::new();
        for byte in (0..=0xff).filter(|&byte| class.bytes[usize::from(byte)]) {
            match ranges.last_mut() {
                Some((_, end)) if *end + 1 == byte => *end = byte,
                _ => ranges.push((byte, byte)),
            }
        }
        let mut branches = vec![self.ranges(ranges, next)?];
        self.ascii_only |= class.wide == Wide::Some;
        if class.wide == Wide::All {
            for (first, second, more) in SEQUENCES {
                let sequence = &[first, second, CONTINUATION, CONTINUATION][..2 + more];
                branches.push(self.chain(sequence, next, |this, &range, next| {
                    this.ranges([range], next)
                })?);
            }
        }
        self.builder.add_union(branches).ok()
    }

    fn anchor(&mut self, anchor: Anchor, next: StateID) -> Option<StateID> {
        let look = match anchor {
            Anchor::TextStart => Look::Start,
            Anchor::TextEnd => Look::End,
            Anchor::LineStart => Look::StartLF,
            Anchor::LineEnd => Look::EndLF,
            Anchor::WordBoundary => Look::WordAscii,
            Anchor::NoWordBoundary => Look::WordAsciiNegate,
            Anchor::WordStart => Look::WordStartAscii,
            Anchor::WordEnd => Look::WordEndAscii,
            Anchor::NoWordBefore => Look::WordStartHalfAscii,
            Anchor::NoWordAfter => Look::WordEndHalfAscii,
        };
        self.ascii_only |= match anchor {
            Anchor::TextStart | Anchor::TextEnd | Anchor::LineStart | Anchor::LineEnd => false,
            Anchor::WordBoundary | Anchor::WordStart | Anchor::WordEnd => self.alphabet.wide_words,
            // These would hold between the bytes of one character.
            Anchor::NoWordBoundary | Anchor::NoWordBefore | Anchor::NoWordAfter => {
                self.alphabet.utf8
            }
        };
        self.builder
            .add_look(next, if self.reverse { look.reversed() } else { look })
            .ok()
    }
}
