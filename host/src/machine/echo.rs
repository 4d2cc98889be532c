//! A replay's output.

use std::io::{BufWriter, ErrorKind, Write};

use crate::error::{OnHost, Result};
use crate::kernel::{Sink, Stream};

/// Writes the run's output again, in its order.
pub(super) struct Echo {
    sinks: [BufWriter<Sink>; 2],
    last: usize,
}

impl Echo {
    pub fn new(sinks: [Sink; 2]) -> Self {
        Self {
            sinks: sinks.map(BufWriter::new),
            last: 0,
        }
    }

    pub fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<()> {
        let sink = usize::from(stream == Stream::Stderr);
        if sink != self.last {
            self.flush()?;
            self.last = sink;
        }
        unless_reader_left(self.sinks[sink].write_all(bytes))
    }

    pub fn flush(&mut self) -> Result<()> {
        unless_reader_left(self.sinks[self.last].flush())
    }
}

/// The verdict is still wanted after `| head`.
fn unless_reader_left(written: std::io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.on_host("the replay's output"),
    }
}
