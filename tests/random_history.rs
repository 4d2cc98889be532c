//! Random runs, forked at each one and undone in reverse.
