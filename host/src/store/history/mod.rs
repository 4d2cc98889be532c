//! What the journal says of the past.
//!
//! `tape_journal` has the states that runs left, and `tape_found` those that they found and that no
//! row of the journal explains. So the state of anything, before or after any run, is the newest
//! row of the two up to there, and the present tables are needed only for bytes, which are checked
//! against their hashes.

mod changes;
mod fork;
mod found;
mod past;
mod undo;
mod version;
mod writes;

pub(crate) use self::changes::{Changes, PathChange};
pub(crate) use self::version::{Body, Contents, Version};
pub use self::writes::PathWrite;
pub(crate) use self::writes::{below, is_at_or_below};

pub(super) const TABLES: &[(&str, &str)] = &[
    (
        "tape_found",
        "run INTEGER NOT NULL, kind TEXT NOT NULL, ino INTEGER NOT NULL, item BLOB NOT NULL, \
         state BLOB, PRIMARY KEY (kind, ino, item, run)",
    ),
    (
        "tape_writes",
        "run INTEGER NOT NULL, path TEXT NOT NULL, pid INTEGER, program TEXT, \
         PRIMARY KEY (path, run, pid)",
    ),
];

pub(super) const INDEXES: &[(&str, &str)] = &[
    ("tape_dentry_by_inode", "fs_dentry (ino)"),
    ("tape_journal_by_run", "tape_journal (run)"),
    ("tape_writes_by_run", "tape_writes (run)"),
];
