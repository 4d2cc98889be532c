//! `tape_effects`: what runs did outside the store.

pub(super) const TABLE: (&str, &str) = (
    "tape_effects",
    "run INTEGER NOT NULL, number INTEGER NOT NULL, pid INTEGER, action TEXT NOT NULL, \
     path TEXT NOT NULL, key TEXT, data BLOB, outcome TEXT, PRIMARY KEY (run, number)",
);
