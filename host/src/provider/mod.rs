//! An application's state as files.

pub use crate::store::effects::Effect;
