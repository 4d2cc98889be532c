//! `tape_requests`: the idempotency keys of runs.

pub(super) const TABLE: (&str, &str) = (
    "tape_requests",
    "key TEXT PRIMARY KEY, run INTEGER NOT NULL, command BLOB NOT NULL",
);
