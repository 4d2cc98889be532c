//! Editing in place: the output goes to a new file, which takes the old one's name once it is whole.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use tapebox_toolkit::{Failure, describe, path, text};

use crate::output::Output;
use crate::{Settings, cannot};

/// Removes the new file if it is dropped before [`Rewrite::finish`].
pub struct Rewrite {
    target: PathBuf,
    temporary: Option<PathBuf>,
    backup: Option<PathBuf>,
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

impl Rewrite {
    pub fn start(
        name: &[u8],
        original: &File,
        suffix: &[u8],
        settings: &Settings,
    ) -> Result<(Self, Output), Failure> {
        let status = tapebox_sys::status_of(original.as_raw_fd())?;
        if !status.is_file() {
            return Err(Failure::new(format_args!(
                "couldn't edit {}: not a regular file",
                text(name)
            )));
        }
        let mut target = path(name).to_owned();
        while settings.follow_links
            && let Ok(link) = fs::read_link(&target)
        {
            target.set_file_name(link);
        }
        let backup = match suffix {
            b"" | b"*" => None,
            _ if suffix.contains(&b'*') => Some(
                suffix
                    .split(|&byte| byte == b'*')
                    .collect::<Vec<_>>()
                    .join(bytes(&target)),
            ),
            _ => Some([bytes(&target), suffix].concat()),
        };
        let (temporary, file) = create_beside(&target)?;
        let rewrite = Self {
            target,
            temporary: Some(temporary),
            backup: backup.map(|name| path(&name).to_owned()),
        };
        tapebox_sys::set_mode_of(file.as_raw_fd(), status.permissions())?;
        Ok((rewrite, Output::file(file, name, settings)))
    }

    pub fn finish(mut self, mut output: Output) -> Result<(), Failure> {
        output.flush()?;
        let rename = |from: &Path, to: &Path| {
            fs::rename(from, to).map_err(|error| {
                Failure::new(format_args!(
                    "cannot rename {}: {}",
                    from.display(),
                    describe(&error)
                ))
            })
        };
        if let Some(backup) = &self.backup {
            rename(&self.target, backup)?;
        }
        if let Some(temporary) = &self.temporary {
            rename(temporary, &self.target)?;
        }
        self.temporary = None;
        // A provider gets a file when it is closed, so it must have its name by then.
        drop(output);
        Ok(())
    }
}

impl Drop for Rewrite {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            // The failure that brought us here is the one to report.
            let _ = fs::remove_file(temporary);
        }
    }
}

fn create_beside(target: &Path) -> Result<(PathBuf, File), Failure> {
    let mut attempt = 0;
    loop {
        let name = target.with_file_name(format!("sed{attempt:06}"));
        match File::create_new(&name) {
            Ok(file) => return Ok((name, file)),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            Err(error) => return Err(cannot("open temporary file", bytes(&name), &error)),
        }
    }
}
