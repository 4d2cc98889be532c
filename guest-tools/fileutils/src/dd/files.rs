//! Opens the input and output of `dd`, and finds the place to start in each.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsRawFd;

use tapebox_sys::{Status, link_status, status, status_of};
use tapebox_toolkit::{quote_label, quote_name};

use super::operands::{Settings, Side};
use crate::common::console::{Context, Result, standard_stream};

pub struct Stream {
    /// `None` for a standard stream, which other processes may share.
    opened: Option<File>,
    standard: &'static File,
    pub name: String,
    pub status: Status,
}

impl Stream {
    pub fn input(settings: &Settings) -> Result<Stream> {
        Stream::open(
            &settings.input,
            OpenOptions::new().read(true),
            0,
            "standard input",
        )
    }

    /// The output, cut off and positioned where the copy is to begin.
    pub fn output(settings: &Settings) -> Result<Stream> {
        let Settings {
            output: side,
            conversions,
            ..
        } = settings;
        let appends = side.flags.has("append");
        let start = side.start.in_bytes(side.block_size);
        let truncates = side.path.is_some() && !conversions.has("notrunc");
        let truncates_on_open = truncates && start == Some(0) && !appends;
        let mut options = OpenOptions::new();
        options
            .write(true)
            .append(appends)
            .truncate(truncates_on_open);
        options
            .create(!conversions.has("nocreat"))
            .create_new(conversions.has("excl"));
        let stream = Stream::open(side, &options, 1, "standard output")?;

        let cannot_seek = || format!("{}: cannot seek", quote_label(&stream.name));
        let start = start
            .ok_or(io::Error::from_raw_os_error(libc::EOVERFLOW))
            .context(cannot_seek)?;
        let mut file = stream.file();
        if truncates && !truncates_on_open && stream.status.is_file() {
            file.set_len(start.unsigned_abs()).context(|| {
                format!(
                    "failed to truncate to {start} bytes in output file {}",
                    quote_name(&stream.name)
                )
            })?;
        }
        if start > 0 {
            file.seek_relative(start).context(cannot_seek)?;
        }
        if appends && !stream.is_private() && stream.status.is_file() {
            file.seek(SeekFrom::End(0)).context(cannot_seek)?;
        }
        Ok(stream)
    }

    fn open(
        side: &Side,
        options: &OpenOptions,
        descriptor: i32,
        standard_name: &str,
    ) -> Result<Stream> {
        let name = side.path.as_deref().unwrap_or(standard_name).to_owned();
        let open = |path: &String| check_flags(side, path).and_then(|()| options.open(path));
        let opened = side.path.as_ref().map(open).transpose();
        let opened = opened.context(|| format!("failed to open {}", quote_name(&name)))?;
        let status = status_of(opened.as_ref().map_or(descriptor, File::as_raw_fd))
            .context(|| format!("cannot fstat {}", quote_name(&name)))?;
        Ok(Stream {
            opened,
            standard: standard_stream(descriptor),
            name,
            status,
        })
    }

    pub fn file(&self) -> &File {
        self.opened.as_ref().unwrap_or(self.standard)
    }

    /// Whether no other process can see this stream's position.
    pub fn is_private(&self) -> bool {
        self.opened.is_some()
    }
}

/// Does what the flags of `open(2)` would, which the standard library cannot pass on WASI.
fn check_flags(side: &Side, path: &str) -> io::Result<()> {
    if side.flags.has("nofollow") && link_status(path).is_ok_and(|own| own.is_symlink()) {
        return Err(io::Error::from_raw_os_error(libc::ELOOP));
    }
    if side.flags.has("directory") && !status(path)?.is_dir() {
        return Err(io::Error::from_raw_os_error(libc::ENOTDIR));
    }
    Ok(())
}
