//! The pauses that let each worker have its turn, with no word between them.
//!
//! A worker that writes without a break starts on each commit before another has heard of the last,
//! and so would win every race. Now and then it rests for as long as a loser may be away.

use std::thread;
use std::time::{Duration, Instant};

use super::format::random;
use crate::error::Result;

const FIRST_BACK_OFF: Duration = Duration::from_millis(10);
const LONGEST_BACK_OFF: Duration = Duration::from_millis(200);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// How many times as long as a rest a streak of commits may be.
const WORK_TO_REST: u32 = 8;

/// How a worker has been writing to one store.
#[derive(Default)]
pub(super) struct Pace(Option<Streak>);

struct Streak {
    began: Instant,
    last_commit: Instant,
    /// The break that ends it.
    rest: Duration,
}

impl Pace {
    /// Waits as long as is due before an attempt, and returns when that starts.
    pub fn pause(&mut self, losses: u32) -> Result<Instant> {
        if let Some(doublings) = losses.checked_sub(1) {
            self.0 = None;
            let longest = FIRST_BACK_OFF.saturating_mul(2u32.saturating_pow(doublings));
            // Random, so that the losers of a race do not meet again.
            let [share] = random()?;
            thread::sleep(longest.min(LONGEST_BACK_OFF) * share.into() / u8::MAX.into());
        } else if let Some(streak) = self.0.take_if(|streak| streak.is_over()) {
            thread::sleep(streak.rest.saturating_sub(streak.last_commit.elapsed()));
        }
        Ok(Instant::now())
    }

    /// Notes the commit of the attempt that `started`.
    pub fn won(&mut self, started: Instant) {
        self.0 = Some(Streak {
            began: self.0.as_ref().map_or(started, |streak| streak.began),
            last_commit: Instant::now(),
            rest: (started.elapsed() + LONGEST_BACK_OFF).min(LONGEST_REST),
        });
    }
}

impl Streak {
    fn is_over(&self) -> bool {
        self.last_commit.elapsed() >= self.rest || self.began.elapsed() >= self.rest * WORK_TO_REST
    }
}
