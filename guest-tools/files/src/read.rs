//! `file:read`.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use crate::failure::{Failure, Result};
use crate::{BLOCK_BYTES, print};

pub fn read(path: &str, range: &[&str]) -> Result {
    let (mut line, mut offset, mut left) = (1, 0, u64::MAX);
    for word in range {
        match word.split_once('=').map(|(name, n)| (name, n.parse())) {
            Some(("line", Ok(number))) => line = number,
            Some(("offset", Ok(number))) => offset = number,
            Some(("length", Ok(number))) => left = number,
            _ => return Err(Failure::usage()),
        }
    }
    let (mut file, mut block) = (open(path)?, vec![0; BLOCK_BYTES]);
    if line > 1 {
        offset = offset.saturating_add(start_of_line(&mut file, line, &mut block)?);
    }
    if offset > 0 {
        file.seek(SeekFrom::Start(offset.min(i64::MAX as u64)))?;
    }
    while left > 0 {
        let wanted = left.min(BLOCK_BYTES as u64) as usize;
        match file.read(&mut block[..wanted])? {
            0 => break,
            count => {
                print(&block[..count])?;
                left -= count as u64;
            }
        }
    }
    Ok(())
}

/// Opens a regular file. A named pipe would wait for a writer, and a device may never end.
pub fn open(path: &str) -> Result<File> {
    match tapebox_sys::status(path)? {
        status if status.is_file() => Ok(File::open(path)?),
        status if status.is_dir() => Err(io::Error::from_raw_os_error(libc::EISDIR).into()),
        _ => Err(Failure::invalid("Not a regular file")),
    }
}

/// The offset after the newline before that line, or of the end if there is no such line.
fn start_of_line(file: &mut File, line: u64, block: &mut [u8]) -> Result<u64> {
    let (mut offset, mut reached) = (0, 1);
    loop {
        let count = file.read(block)?;
        if count == 0 {
            return Ok(offset);
        }
        for newline in memchr::memchr_iter(b'\n', &block[..count]) {
            reached += 1;
            if reached == line {
                return Ok(offset + newline as u64 + 1);
            }
        }
        offset += count as u64;
    }
}
