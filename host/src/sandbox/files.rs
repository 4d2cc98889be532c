//! Reading and writing single files, as runs.
