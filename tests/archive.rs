//! `archive`.
