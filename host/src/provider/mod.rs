//! An application's state as files.
