//! Stores in a bucket.
