use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};

/// As much as a pipe holds.
pub(crate) const BUFFER_BYTES: usize = 64 << 10;

thread_local! {
    static BUFFER: RefCell<BufWriter<Standard>> =
        RefCell::new(BufWriter::with_capacity(BUFFER_BYTES, Standard(1)));
}

/// Standard output, in blocks. It is flushed before a read of standard input, before a warning and
/// when the tool ends; flush it yourself before starting a process.
#[derive(Clone, Copy)]
pub struct Stdout;

impl Write for Stdout {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        BUFFER.with_borrow_mut(|buffer| buffer.write_all(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        BUFFER.with_borrow_mut(BufWriter::flush)
    }
}

/// A standard descriptor without the standard library's buffer, which also hides `EBADF`.
pub(crate) struct Standard(pub RawFd);

impl Standard {
    pub fn file(&self) -> ManuallyDrop<File> {
        // SAFETY: the file is never dropped, so it only borrows the descriptor.
        ManuallyDrop::new(unsafe { File::from_raw_fd(self.0) })
    }
}

impl Write for Standard {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
