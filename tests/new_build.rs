//! `replay --tool`.
