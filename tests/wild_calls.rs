//! Random calls with wild pointers and lengths.
