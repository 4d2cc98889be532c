//! What answers a component's WASI calls in place of a kernel: clocks, random numbers, and streams
//! that lead nowhere.

use std::time::Instant;

use crate::kernel::{Answer, Call, Clock, Ready, Reply, Wait};
use crate::store::{Data, Time};
use crate::vfs::Errno;

/// Room for the message of a panic.
const KEPT_OUTPUT: usize = 1024;

pub(super) struct Surroundings {
    started: Instant,
    /// The end of what the request has written to standard error.
    output: Vec<u8>,
}

impl Surroundings {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            output: Vec::new(),
        }
    }

    pub fn forget_output(&mut self) {
        self.output.clear();
    }

    pub fn last_output(&self) -> String {
        String::from_utf8_lossy(&self.output).trim().to_owned()
    }

    pub fn serve(&mut self, call: Call) -> Answer {
        Ok(match call {
            Call::Args | Call::Environ => Reply::Strings(Vec::new()),
            Call::WorkingDirectory => Reply::Path("/".into()),
            Call::Clock(Clock::Realtime) => Reply::Time(Time::now().as_nanos()),
            Call::Clock(Clock::Monotonic) => Reply::Time(self.started.elapsed().as_nanos() as u64),
            Call::ClockResolution(_) => Reply::Time(1),
            Call::Random { len } => {
                let mut bytes = vec![0; len];
                getrandom::fill(&mut bytes).map_err(|_| Errno::Io)?;
                Reply::Data(Data::new(bytes))
            }
            Call::Read(_) => Reply::Data(Data::default()),
            Call::Write { fd, bytes, .. } => {
                if fd == 2 {
                    self.output.extend(&bytes);
                    let excess = self.output.len().saturating_sub(KEPT_OUTPUT);
                    self.output.drain(..excess);
                }
                Reply::Written(bytes.len())
            }
            // Streams are always ready, and a request has no business sleeping.
            Call::Poll(waits) => {
                let is_stream = |wait: &Wait| matches!(wait, Wait::Read(_) | Wait::Write(_));
                let index = (waits.iter().position(is_stream)).ok_or(Errno::NotSupported)?;
                Reply::Ready(vec![Ready {
                    index,
                    ..Ready::default()
                }])
            }
            Call::Refused { errno, .. } => return Err(errno),
            _ => return Err(Errno::NotSupported),
        })
    }
}
