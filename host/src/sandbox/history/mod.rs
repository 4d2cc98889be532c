//! What runs did to the files, and going back on it.

mod diff;
mod files;
mod fork;
pub(super) mod patch;
mod run_row;
mod undo;

pub use self::diff::{Change, ChangeKind, Diff};
pub(super) use self::diff::{list, list_and_write};
pub use self::files::FileUse;
pub(super) use self::run_row::{RunRow, Setting};
pub use self::undo::Undone;
use crate::vfs::normal_path;
