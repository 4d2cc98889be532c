//! Stores that someone else made, with care or with malice.
