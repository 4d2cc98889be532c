//! `undo`.
