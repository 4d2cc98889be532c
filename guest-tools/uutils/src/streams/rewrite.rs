//! Passes each line of one output through a function.

use std::cell::RefCell;

type Rewrite = Box<dyn FnMut(&[u8]) -> Vec<u8>>;

struct Rewriter {
    file: u32,
    rewrite: Rewrite,
    unended: Vec<u8>,
}

thread_local! {
    static REWRITER: RefCell<Option<Rewriter>> = const { RefCell::new(None) };
}

/// From now on, `rewrite` gets each line for `file`, without its newline, and gives what to write.
pub fn rewrite_lines(file: u32, rewrite: impl FnMut(&[u8]) -> Vec<u8> + 'static) {
    REWRITER.set(Some(Rewriter {
        file,
        rewrite: Box::new(rewrite),
        unended: Vec::new(),
    }));
}

/// What to write in place of `bytes`, if the lines of `file` are rewritten.
pub fn apply(file: u32, bytes: &[u8]) -> Option<Vec<u8>> {
    REWRITER.with_borrow_mut(|rewriter| {
        let rewriter = rewriter.as_mut().filter(|known| known.file == file)?;
        let mut written = Vec::new();
        for &byte in bytes {
            if byte == b'\n' {
                written.extend((rewriter.rewrite)(&rewriter.unended));
                written.push(byte);
                rewriter.unended.clear();
            } else {
                rewriter.unended.push(byte);
            }
        }
        Some(written)
    })
}

/// The descriptor and its last line, if that has no newline.
pub fn finish() -> Option<(u32, Vec<u8>)> {
    let mut last = REWRITER.take().filter(|last| !last.unended.is_empty())?;
    Some((last.file, (last.rewrite)(&last.unended)))
}
