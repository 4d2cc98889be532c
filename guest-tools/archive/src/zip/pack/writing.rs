//! Writes the new archive.

use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, ErrorKind, Read, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, CrcReader};
use rawzip::path::EntryPath;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchiveWriter};
use tapebox_sys::{Status, Time};
use tapebox_toolkit::{Failure, Input, path, text};

use super::sources::Source;
use super::{Step, Zip};
use crate::system::BUFFER_BYTES;
use crate::zip::{Archive, savings};

type Writer<'a> = ZipArchiveWriter<&'a mut dyn Write>;

impl Zip {
    pub(super) fn write(
        &self,
        steps: &[Step],
        mut old: Option<&mut Archive>,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        let mut writer = ZipArchiveWriter::new(output);
        if let Some(old) = &old {
            writer.set_comment(old.comment.clone());
        }
        for step in steps {
            match (step, &mut old) {
                (Step::Add(source, replaced), _) => {
                    let (verb, comment) = match replaced {
                        Some(entry) => ("updating", &entry.comment[..]),
                        None => ("  adding", &[][..]),
                    };
                    let outcome = self.add(&mut writer, source, comment)?;
                    self.say(&format!("{verb}: {} ({outcome})", text(&source.name)))?;
                }
                (Step::Delete(entry), _) => {
                    self.say(&format!("deleting: {}", text(&entry.name)))?
                }
                (Step::Keep(entry), Some(old)) if !entry.flags.is_encrypted() => {
                    put(
                        &mut writer,
                        &entry.name,
                        &entry.comment,
                        entry.mode,
                        entry.modified,
                        entry.method,
                        |output| {
                            old.with_data(entry, |data| io::copy(data, output))
                                .map(|_| (entry.checksum, entry.size))
                        },
                    )?;
                }
                (Step::Keep(_), _) => {
                    return Err(io::Error::other(Failure::unsupported("encryption").message));
                }
            }
        }
        writer.finish().map_err(io::Error::other)?.flush()
    }

    /// Returns how the file was stored.
    fn add(
        &self,
        writer: &mut Writer,
        Source {
            path: file,
            name,
            status,
        }: &Source,
        comment: &[u8],
    ) -> io::Result<String> {
        let mut input: Box<dyn BufRead> = match status {
            _ if status.is_file() => Box::new(Input::from(File::open(path(file))?)),
            _ if status.is_dir() => Box::new(io::empty()),
            _ => Box::new(io::Cursor::new(
                fs::read_link(path(file))?
                    .into_os_string()
                    .into_encoded_bytes(),
            )),
        };
        let level = self
            .letters
            .iter()
            .rfind(|letter| letter.is_ascii_digit())
            .map_or(6, |digit| u32::from(digit - b'0'));
        // A sample shows whether deflating is worth it.
        let sample = input.fill_buf()?;
        let sample = &sample[..sample.len().min(1024)];
        let shrinks = || {
            flate2::bufread::DeflateEncoder::new(sample, Compression::new(2))
                .read_to_end(&mut Vec::new())
        };
        let deflates = level > 0
            && status.is_file()
            && (status.size > sample.len() as u64 || shrinks()? < sample.len());
        let method = if deflates {
            CompressionMethod::DEFLATE
        } else {
            CompressionMethod::STORE
        };
        let mut saved = 0;
        put(
            writer,
            name,
            comment,
            status.mode,
            status.modified,
            method,
            |output| {
                let mut input = CrcReader::new(input);
                if !deflates {
                    return io::copy(&mut input, output).map(|size| (input.crc().sum(), size));
                }
                let mut encoder = DeflateEncoder::new(output, Compression::new(level.max(2)));
                let size = io::copy(&mut input, &mut encoder)?;
                encoder.try_finish()?;
                saved = savings(size, encoder.total_out());
                Ok((input.crc().sum(), size))
            },
        )?;
        Ok(format!(
            "{} {saved}%",
            if deflates { "deflated" } else { "stored" }
        ))
    }
}

/// Writes one entry. `fill` writes its data, and returns the checksum and size of the plain bytes.
fn put(
    writer: &mut Writer,
    name: &[u8],
    comment: &[u8],
    mode: u32,
    time: Time,
    method: CompressionMethod,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<(u32, u64)>,
) -> io::Result<()> {
    let time = UtcDateTime::from_unix(time.seconds);
    // Only a name in the standard's own form gets marked as UTF-8.
    let standard = str::from_utf8(name)
        .ok()
        .filter(|name| !name.is_ascii() && !name.contains(['\\', ':']));
    let entry_path = standard.map_or(EntryPath::verbatim(name), EntryPath::conformant);
    if name.ends_with(b"/") {
        return writer
            .new_dir(entry_path)
            .comment(comment)
            .last_modified(time)
            .unix_permissions(mode)
            .create()
            .map(drop)
            .map_err(io::Error::other);
    }
    let builder = writer
        .new_file(entry_path)
        .compression_method(method)
        .comment(comment)
        .last_modified(time)
        .unix_permissions(mode);
    let (mut entry, _) = builder.start().map_err(io::Error::other)?;
    let (checksum, size) = fill(&mut entry)?;
    entry
        .finish(DataDescriptorOutput::new(checksum, size))
        .map(drop)
        .map_err(io::Error::other)
}

/// Writes a new file beside `name`, and puts it in its place if all went well.
pub fn replace(
    name: &[u8],
    existing: Option<Status>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut draft = name.to_vec();
    // It stays open, since a provider gets a file when it is closed, under the name it has then.
    let file = loop {
        draft.push(b'~');
        match File::create_new(path(&draft)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => break created?,
        }
    };
    let (draft, name) = (path(&draft), path(name));
    let written = write(&mut BufWriter::with_capacity(BUFFER_BYTES, &file));
    written
        .and_then(|()| match existing {
            // A rename would leave the archive's other names with the old contents.
            Some(status) if status.links > 1 || name.is_symlink() => {
                let mut contents = io::BufReader::with_capacity(BUFFER_BYTES, File::open(draft)?);
                io::copy(&mut contents, &mut File::create(name)?)?;
                fs::remove_file(draft)
            }
            Some(status) => {
                tapebox_sys::set_mode(draft, status.permissions())?;
                fs::rename(draft, name)
            }
            None => fs::rename(draft, name),
        })
        .inspect_err(|_| drop(fs::remove_file(draft)))
}
