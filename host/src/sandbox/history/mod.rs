//! What runs did to the files, and going back on it.

mod diff;
mod files;
mod fork;
mod patch;
mod undo;

pub(super) use self::diff::list_and_write;
pub use self::diff::{Change, ChangeKind, Diff};
pub use self::files::FileUse;
pub use self::undo::Undone;

/// The form that paths have on the tape. Links are not followed, since they change over time.
fn normal_path(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}
