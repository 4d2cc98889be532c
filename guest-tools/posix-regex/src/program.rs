//! The backtracker's instructions.

use std::rc::Rc;

use crate::class::{Class, Members};
use crate::options::Alphabet;
use crate::tree::{Anchor, Node, Probe};

/// A column in the table of places that a search has been to.
pub(crate) type Memo = Option<usize>;

pub(crate) enum Instruction {
    Text {
        bytes: Box<[u8]>,
        fold: bool,
    },
    Class(Rc<Class>),
    /// Takes as many characters as it may, then gives them back one by one.
    Run {
        class: Rc<Class>,
        min: usize,
        max: Option<usize>,
        memo: Memo,
    },
    Anchor(Anchor),
    /// Goes on, and tries `otherwise` if that fails.
    Fork {
        otherwise: usize,
        memo: Memo,
    },
    Jump(usize),
    /// Keeps the position in a slot.
    Save(usize),
    /// Goes to `start` if the position differs from the one in `slot`.
    LoopIfMoved {
        slot: usize,
        start: usize,
    },
    BackReference {
        number: usize,
        fold: bool,
    },
    /// Runs the instructions that follow, up to their own `Match`, then goes to `after`.
    Probe {
        kind: Probe,
        after: usize,
    },
    Fail,
    Match,
}

pub(crate) struct Program {
    pub instructions: Vec<Instruction>,
    /// Two for each group, then one for each loop whose body may be empty.
    pub slots: usize,
    pub memos: usize,
    /// None if a match may be empty.
    pub first_bytes: Option<[bool; 256]>,
    pub anchored: bool,
    pub alphabet: Alphabet,
    /// Whether the outcome from a place is the same however it was reached.
    may_remember: bool,
    /// Whether several paths lead to the next instruction.
    joined: bool,
}

impl Program {
    pub fn new(tree: &Node, groups: usize, alphabet: Alphabet) -> Self {
        let mut first_bytes = [false; 256];
        let may_be_empty = tree.first_bytes(&mut first_bytes);
        let mut program = Self {
            instructions: Vec::new(),
            slots: 2 * (groups + 1),
            memos: 0,
            first_bytes: (!may_be_empty).then_some(first_bytes),
            anchored: tree.starts_at_text_start(),
            alphabet,
            may_remember: !tree.any(&|node| matches!(node, Node::BackReference { .. })),
            joined: false,
        };
        program.node(tree);
        program.push(Instruction::Match);
        program
    }

    fn push(&mut self, instruction: Instruction) -> usize {
        self.instructions.push(instruction);
        self.instructions.len() - 1
    }

    fn memo(&mut self, wanted: bool) -> Memo {
        (wanted && self.may_remember).then(|| {
            self.memos += 1;
            self.memos - 1
        })
    }

    fn fork(&mut self, with_memo: bool) -> usize {
        let memo = self.memo(with_memo);
        self.push(Instruction::Fork { otherwise: 0, memo })
    }

    /// Points an earlier fork or jump at the next instruction.
    fn land(&mut self, from: usize) {
        let here = self.instructions.len();
        if let Instruction::Fork {
            otherwise: target, ..
        }
        | Instruction::Jump(target)
        | Instruction::Probe { after: target, .. } = &mut self.instructions[from]
        {
            *target = here;
        }
    }

    fn node(&mut self, node: &Node) {
        let instruction = match *node {
            Node::Text { ref bytes, fold } => Instruction::Text {
                bytes: bytes[..].into(),
                fold,
            },
            Node::Class(ref class) => Instruction::Class(class.clone()),
            Node::Anchor(anchor) => Instruction::Anchor(anchor),
            Node::BackReference { number, fold } => Instruction::BackReference { number, fold },
            Node::Sequence(ref nodes) => return nodes.iter().for_each(|node| self.node(node)),
            Node::Choice(ref nodes) => return self.choice(nodes),
            Node::Repeat {
                ref body,
                min,
                max,
                greedy,
            } => return self.repeat(body, min, max, greedy),
            Node::Probe { kind, ref body } => return self.probe(kind, body),
            Node::Restart => Instruction::Save(0),
            Node::Group { number, ref body } => {
                self.push(Instruction::Save(2 * number));
                self.node(body);
                Instruction::Save(2 * number + 1)
            }
        };
        self.push(instruction);
    }

    fn choice(&mut self, nodes: &[Node]) {
        let Some((last, others)) = nodes.split_last() else {
            self.push(Instruction::Fail);
            return;
        };
        let mut exits = Vec::new();
        for node in others {
            let joined = std::mem::take(&mut self.joined);
            let fork = self.fork(joined);
            self.node(node);
            exits.push(self.push(Instruction::Jump(0)));
            self.land(fork);
            self.joined = false;
        }
        self.node(last);
        exits.into_iter().for_each(|exit| self.land(exit));
        self.joined = true;
    }

    fn probe(&mut self, kind: Probe, body: &Node) {
        let start = self.push(Instruction::Probe { kind, after: 0 });
        // A probe may succeed and be run again, so a place that it has been to is not a dead end.
        let may_remember = std::mem::take(&mut self.may_remember);
        self.node(body);
        self.may_remember = may_remember;
        self.push(Instruction::Match);
        self.land(start);
        self.joined = true;
    }

    /// Chooses between what follows and the place where the result is landed.
    fn fork_out(&mut self, greedy: bool) -> usize {
        let fork = self.fork(true);
        if greedy {
            return fork;
        }
        let exit = self.push(Instruction::Jump(0));
        self.land(fork);
        exit
    }

    fn repeat(&mut self, body: &Node, min: usize, max: Option<usize>, greedy: bool) {
        if greedy && let Some(class) = Self::as_class(body) {
            let memo = self.memo(true);
            self.push(Instruction::Run {
                class,
                min,
                max,
                memo,
            });
        } else {
            (0..min).for_each(|_| self.node(body));
            match max {
                Some(max) => self.optional(body, max - min, greedy),
                None => self.star(body, greedy),
            }
        }
        self.joined = true;
    }

    fn as_class(node: &Node) -> Option<Rc<Class>> {
        match *node {
            Node::Class(ref class) => Some(class.clone()),
            Node::Text { ref bytes, fold } if bytes.len() == 1 => {
                let ranges = vec![(bytes[0].into(), bytes[0].into())];
                Some(Class::new(
                    Members {
                        ranges,
                        ignore_case: fold,
                        ..Members::default()
                    },
                    false,
                ))
            }
            _ => None,
        }
    }

    fn optional(&mut self, body: &Node, count: usize, greedy: bool) {
        let mut forks = Vec::new();
        for _ in 0..count {
            forks.push(self.fork_out(greedy));
            self.node(body);
        }
        forks.into_iter().for_each(|fork| self.land(fork));
    }

    fn star(&mut self, body: &Node, greedy: bool) {
        let start = self.instructions.len();
        let exit = self.fork_out(greedy);
        if body.first_bytes(&mut [false; 256]) {
            let slot = self.slots;
            self.slots += 1;
            self.push(Instruction::Save(slot));
            self.node(body);
            self.push(Instruction::LoopIfMoved { slot, start });
        } else {
            self.node(body);
            self.push(Instruction::Jump(start));
        }
        self.land(exit);
    }
}
