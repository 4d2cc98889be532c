//! What the journal says of the past.
//!
//! `tape_journal` has the states that runs left, and `tape_found` those that they found and that no
//! row of the journal explains. So the state of anything, before or after any run, is the newest
//! row of the two up to there, and the present tables are needed only for bytes, which are checked
//! against their hashes.

mod changes;
mod conflicts;
mod export;
mod fork;
mod found;
mod past;
mod undo;
mod version;
mod writes;

pub(crate) use self::changes::{Changes, PathChange};
pub(crate) use self::version::{Body, Contents, Source, Version};
pub use self::writes::PathWrite;
pub(crate) use self::writes::below;
