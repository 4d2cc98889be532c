//! This process's standard streams, as a run's.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::time::Duration;

const RETRY_PAUSE: Duration = Duration::from_millis(1);

/// Without the standard library's line buffer, which would only split the blocks that a run moves.
/// It waits even if the parent process left the descriptor non-blocking.
pub struct Stream(File);

impl Stream {
    pub fn new(stream: impl AsFd) -> io::Result<Self> {
        Ok(Self(stream.as_fd().try_clone_to_owned()?.into()))
    }

    pub fn is_null_device(&self) -> bool {
        let device = |file: io::Result<Metadata>| {
            file.ok()
                .filter(|file| file.file_type().is_char_device())
                .map(|file| file.rdev())
        };
        device(self.0.metadata()).is_some_and(|own| Some(own) == device(fs::metadata("/dev/null")))
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        until_ready(|| self.0.read(buffer))
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        until_ready(|| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn until_ready(mut attempt: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(RETRY_PAUSE),
            outcome => return outcome,
        }
    }
}
