//! Which process changed which path.

use crate::kernel::{Answer, Call, Notes, Pid};

#[derive(Default)]
pub(crate) struct Writers {}

impl Writers {
    pub(super) fn note(&mut self, _: Pid, _: &Call, _: &Answer, _: &Notes) {}
}
