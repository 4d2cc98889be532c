//! A local copy of a bucket's store.
