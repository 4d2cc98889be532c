//! Replaying a run.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Json;
use schemars::JsonSchema;
use serde::Serialize;
use tapebox::{Replay, Verdict};

use super::runs::Printed;
use crate::serve::call::Call;
use crate::serve::failure::{Code, Result};

#[derive(Serialize, JsonSchema)]
pub struct Replayed {
    /// Whether every call equalled its row.
    identical: bool,
    /// How many calls did.
    calls: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    difference: Option<Difference>,
    #[serde(flatten)]
    printed: Printed,
    /// Whether the output was cut at the profile's `max-output`.
    truncated: bool,
}

/// The first call that left the tape.
#[derive(Serialize, JsonSchema)]
struct Difference {
    call: u64,
    recorded: String,
    happened: String,
}

pub fn replay(call: &Call, (): ()) -> Result<Json<Replayed>> {
    let kept = Arc::new(Mutex::new(Kept {
        room: call.profile.max_output(),
        ..Kept::default()
    }));
    let replay = Replay::new(call.run_id()?)
        .limits(call.profile.limits())
        .cancellation(&call.cancellation)
        .stdout(Keeper(kept.clone(), 0))
        .stderr(Keeper(kept.clone(), 1));
    let (calls, difference) = match call.read(|sandbox| sandbox.replay(replay))? {
        Verdict::Identical { calls, .. } => (calls, None),
        Verdict::Different(found) => {
            let difference = Difference {
                call: found.call,
                recorded: found.recorded,
                happened: found.happened,
            };
            (found.call - 1, Some(difference))
        }
        other => return Err(Code::NotReplayable.because(format!("{other:?}"))),
    };
    let kept = std::mem::take(&mut *lock(&kept));
    Ok(Json(Replayed {
        identical: difference.is_none(),
        calls,
        difference,
        printed: Printed::new(kept.streams),
        truncated: kept.is_truncated,
    }))
}

/// The start of a replay's output. The run may have had a higher limit than the caller has.
#[derive(Default)]
struct Kept {
    streams: [Vec<u8>; 2],
    room: u64,
    is_truncated: bool,
}

struct Keeper(Arc<Mutex<Kept>>, usize);

fn lock(kept: &Mutex<Kept>) -> MutexGuard<'_, Kept> {
    kept.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Write for Keeper {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = lock(&self.0);
        let fitting = &bytes[..kept.room.min(bytes.len() as u64) as usize];
        kept.streams[self.1].extend_from_slice(fitting);
        kept.room -= fitting.len() as u64;
        kept.is_truncated |= fitting.len() < bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
