//! The SQL views.
