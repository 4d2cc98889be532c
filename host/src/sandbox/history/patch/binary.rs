//! git's binary patches: deflated bytes in base 85, forwards and then backwards.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::written;
use crate::error::Result;
use crate::store::history::Contents;

const BYTES_PER_LINE: usize = 52;
/// What one instruction of a delta can insert, and copy.
const MAX_INSERT: usize = 0x7f;
const MAX_COPY: usize = 0xff_ffff;
/// Copies from the old file: four bytes of offset and three of length follow.
const COPY: u8 = 0xff;

pub(super) fn write([old, new]: &[Option<Contents>; 2], out: &mut dyn Write) -> Result<()> {
    let (old, new) = (old.as_ref(), new.as_ref());
    let (from, to) = (object_name(old)?, object_name(new)?);
    written(writeln!(out, "index {from}..{to}\nGIT binary patch"))?;
    write_hunk(old, new, out)?;
    write_hunk(new, old, out)
}

/// git applies a binary patch only to the very file that it was made from.
fn object_name(contents: Option<&Contents>) -> Result<String> {
    let Some(contents) = contents else {
        return Ok("0".repeat(40));
    };
    let mut hash = sha1_smol::Sha1::from(format!("blob {}\0", contents.size()));
    for piece in contents.pieces() {
        hash.update(&piece?);
    }
    Ok(hash.digest().to_string())
}

fn write_hunk(old: Option<&Contents>, new: Option<&Contents>, out: &mut dyn Write) -> Result<()> {
    if let (Some(old), Some(new)) = (old, new)
        && (0..new.piece_count()).any(|index| new.shares(old, index))
    {
        // The size comes first, so the delta is made twice rather than held.
        let size = delta(old, new).try_fold(0, |size, part| part.map(|part| size + part.len()))?;
        return deflate(&format!("delta {size}"), delta(old, new), out);
    }
    let heading = format!("literal {}", new.map_or(0, Contents::size));
    deflate(&heading, new.into_iter().flat_map(Contents::pieces), out)
}

/// Copies the pieces that have not changed, and spells out the others.
fn delta(old: &Contents, new: &Contents) -> impl Iterator<Item = Result<Vec<u8>>> {
    let sizes = [old.size(), new.size()].into_iter().flat_map(varint);
    let instructions = (0..new.piece_count()).map(move |index| {
        let mut part = Vec::new();
        if new.shares(old, index) {
            let (start, len) = new.extent(index);
            for skip in (0..len).step_by(MAX_COPY) {
                part.push(COPY);
                part.extend(&(start + skip as u64).to_le_bytes()[..4]);
                part.extend(&MAX_COPY.min(len - skip).to_le_bytes()[..3]);
            }
        } else {
            for bytes in new.piece(index)?.chunks(MAX_INSERT) {
                part.push(bytes.len() as u8);
                part.extend(bytes);
            }
        }
        Ok(part)
    });
    [Ok(sizes.collect())].into_iter().chain(instructions)
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn deflate(
    heading: &str,
    parts: impl Iterator<Item = Result<Vec<u8>>>,
    out: &mut dyn Write,
) -> Result<()> {
    written(writeln!(out, "{heading}"))?;
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::fast());
    for part in parts {
        written(deflated.write_all(&part?))?;
        let ready = deflated.get_mut();
        let whole_lines = ready.drain(..ready.len() - ready.len() % BYTES_PER_LINE);
        written(write_lines(whole_lines.as_slice(), out))?;
    }
    let rest = written(deflated.finish())?;
    written(write_lines(&rest, out).and_then(|()| writeln!(out)))
}

/// Each line starts with a letter for its length: `A` is 1, and `z` is 52.
fn write_lines(bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
    for line in bytes.chunks(BYTES_PER_LINE) {
        let length = ('A'..='Z').chain('a'..='z').nth(line.len() - 1);
        let mut padded = line.to_vec();
        padded.resize(line.len().next_multiple_of(4), 0);
        writeln!(out, "{}{}", length.unwrap_or('z'), base85::encode(&padded))?;
    }
    Ok(())
}
