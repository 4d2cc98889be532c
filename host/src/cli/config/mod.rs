//! `--config`.
