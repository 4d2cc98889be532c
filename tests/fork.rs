//! `fork`.
