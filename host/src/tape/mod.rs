//! The one gate between guests and the world: a call and its answer to a row, and a row back to an
//! answer. `docs/format.md` describes the rows.
//!
//! Replay compares a call with its row as text. So how a call is written here, and which calls the
//! `wasi` layer makes for a guest's, are both part of the format.

mod digest;
mod json;
mod parameters;
mod pipes;
mod player;
mod reading;
mod recorder;
mod results;
mod tools;
mod writers;

pub(crate) use self::digest::verify;
pub(crate) use self::player::{Mismatch, Player};
pub(crate) use self::reading::{Cue, Reading};
pub(crate) use self::recorder::{Closing, Recorder};
pub(crate) use self::tools::{first_tool, started_tool, tool_name};

/// The name of the row that ends a run.
pub(crate) const RUN_ROW: &str = "run";
/// What the names of all other rows start with.
pub(crate) const CALL_PREFIX: &str = "sys.";
const EXIT_ROW: &str = "sys.exit";
