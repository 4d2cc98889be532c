//! `--diff`: says how files differ from their members.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};

use tapebox_sys::Status;
use tapebox_toolkit::{Failure, FileKind, describe, path, status_at, warn};

use super::member::{Kind, Member};
use super::names::{Renamed, escaped, in_message};
use super::reader::Reader;
use super::{Tar, cannot};

pub fn member(tar: &mut Tar, member: &Member, reader: &mut Reader) -> Result<(), Failure> {
    let renamed = tar.renamer.on_reading(member);
    if renamed.name.is_empty() {
        return Ok(());
    }
    tar.report.list(member, &renamed)?;

    let shown = in_message(&renamed.name);
    match status_at(path(&renamed.name), tar.settings.follow_links) {
        Ok(status) => {
            for difference in differences(tar, member, &renamed, &status, reader)? {
                tar.report.note_difference();
                tar.report.line(&format!("{shown}: {difference}"))?;
            }
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            warn(format_args!(
                "{shown}: Warning: Cannot stat: {}",
                describe(&error)
            ));
            tar.report.note_difference();
        }
        Err(error) => tar.report.error(cannot(&renamed.name, "stat", &error)),
    }
    Ok(())
}

fn differences(
    tar: &Tar,
    member: &Member,
    renamed: &Renamed,
    status: &Status,
    reader: &mut Reader,
) -> Result<Vec<String>, Failure> {
    let mut found = Vec::new();
    let mut check = |same: bool, what: &str| found.extend((!same).then(|| what.to_owned()));
    let same_mode = status.permissions() == member.mode;
    match (member.kind, FileKind::of(status)) {
        (Kind::HardLink, _) => {
            let linked = tapebox_sys::link_status(path(&renamed.link))
                .is_ok_and(|other| other.is_same_file(status));
            check(linked, &format!("Not linked to {}", escaped(&renamed.link)));
        }
        (Kind::Symlink, FileKind::Link) => {
            let target = fs::read_link(path(&renamed.name));
            check(
                target.is_ok_and(|target| target.as_os_str().as_encoded_bytes() == renamed.link),
                "Symlink differs",
            );
        }
        (Kind::File | Kind::Other(_), FileKind::File) => {
            check(same_mode, "Mode differs");
            check(member.user.id == status.user.into(), "Uid differs");
            check(member.group.id == status.group.into(), "Gid differs");
            let whole_seconds = member.modified.nanoseconds == 0
                && member.modified.seconds == status.modified.seconds;
            check(
                whole_seconds || member.modified == status.modified,
                "Mod time differs",
            );
            if member.size == status.size {
                check(
                    has_same_contents(tar, member, &renamed.name, reader)?,
                    "Contents differ",
                );
            } else {
                check(false, "Size differs");
            }
        }
        (Kind::Directory, FileKind::Directory)
        | (Kind::Fifo, FileKind::Fifo)
        | (Kind::Character, FileKind::Character) => {
            check(same_mode, "Mode differs");
        }
        _ => check(false, "File type differs"),
    }
    Ok(found)
}

fn has_same_contents(
    tar: &Tar,
    member: &Member,
    name: &[u8],
    reader: &mut Reader,
) -> Result<bool, Failure> {
    let (mut same, mut buffer) = (true, Vec::new());
    let outcome: io::Result<()> = match File::open(path(name)) {
        Ok(mut file) => reader.contents(member, |expected| {
            buffer.resize(expected.len(), 0);
            file.read_exact(&mut buffer)
                .map(|()| same &= buffer == expected)
        })?,
        Err(error) => Err(error),
    };
    if let Err(error) = outcome {
        tar.report.error(cannot(name, "read", &error));
    }
    Ok(same)
}
