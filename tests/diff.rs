//! `diff`, `files` and `log PATH`.
