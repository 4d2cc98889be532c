//! What nesting may cost: stack, and text that is read more than once.

use super::{Parsed, Parser};
use crate::text::{MOST_NESTING, stack_is_low};

/// Some constructs are told apart only by trying one and then the other, which takes exponential
/// time if they nest. So a command may read each byte this many times again, and some more.
const REREADINGS: usize = 32;
const SPARE_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Default)]
pub(super) struct Effort {
    depth: u32,
    reread_bytes: usize,
    /// The length of the text that this parser's was cut from.
    outer_bytes: usize,
    /// It stays set, so that no other reading is tried in place of one that was too deep.
    gave_up: bool,
}

impl Parser {
    /// Parses one more level of the tree.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let effort = &mut self.effort;
        let bytes = self.text.len().max(effort.outer_bytes);
        effort.gave_up |= effort.depth == MOST_NESTING
            || effort.reread_bytes.saturating_sub(SPARE_BYTES) / REREADINGS > bytes
            || stack_is_low();
        if effort.gave_up {
            return Err(self.too_deep());
        }
        effort.depth += 1;
        let parsed = parse(self);
        self.effort.depth -= 1;
        parsed
    }

    pub(super) fn check_effort(&mut self) -> Parsed<()> {
        if self.effort.gave_up {
            Err(self.too_deep())
        } else {
            Ok(())
        }
    }

    fn too_deep(&mut self) -> Box<super::SyntaxError> {
        self.error("syntax error: nested too deeply".into())
    }

    /// Goes back to `start`, to read on from there in another way.
    pub(super) fn rewind(&mut self, start: usize) {
        self.count_reread(self.at.saturating_sub(start));
        self.at = start;
    }

    /// Parses `text`, which has been read once already, as a part of the present command.
    pub(super) fn reread<T>(
        &mut self,
        text: &[u8],
        line: u32,
        parse: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.count_reread(text.len());
        let mut inner = Self::new(text.to_vec(), line);
        inner.effort = Effort {
            outer_bytes: self.text.len().max(self.effort.outer_bytes),
            ..self.effort
        };
        let parsed = parse(&mut inner);
        self.effort = inner.effort;
        parsed
    }

    fn count_reread(&mut self, bytes: usize) {
        self.effort.reread_bytes = self.effort.reread_bytes.saturating_add(bytes);
    }
}
