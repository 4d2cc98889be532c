//! Drives a run's guests: against the kernel while recording, and against the tape in a replay.

mod cancellation;
mod echo;
mod guests;
mod limits;
mod programs;
mod record;
mod replay;
mod verdict;

pub use self::cancellation::Cancellation;
pub(crate) use self::guests::Guests;
pub use self::limits::Limits;
pub(crate) use self::programs::Programs;
pub(crate) use self::record::Scheduler;
pub(crate) use self::replay::Playback;
pub use self::verdict::{Difference, Verdict};
pub use crate::kernel::Limit;
