//! What the journal says of the past.

pub(super) const TABLES: &[(&str, &str)] = &[
    (
        "tape_writes",
        "run INTEGER NOT NULL, path TEXT NOT NULL, pid INTEGER",
    ),
    (
        "tape_states",
        "run INTEGER PRIMARY KEY, checksum BLOB NOT NULL, after_outside INTEGER NOT NULL",
    ),
];

pub(super) const INDEXES: &[(&str, &str)] = &[
    (
        "tape_journal_by_item",
        "tape_journal (kind, ino, item, run)",
    ),
    ("tape_dentry_by_inode", "fs_dentry (ino)"),
    ("tape_writes_by_path", "tape_writes (path)"),
    ("tape_writes_by_run", "tape_writes (run)"),
];
