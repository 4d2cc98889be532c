//! The operations that change an archive in place.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::fd::AsRawFd;

use tapebox_toolkit::{Failure, path};

use super::create::{self, Archived};
use super::member::{BLOCK_BYTES, Member};
use super::reader::{Reader, starts_with_header};
use super::select::Chooser;
use super::writer::Writer;
use super::{Tar, cannot, fatal, stream};
use crate::system::without_last_slashes;

fn open(name: &[u8], create: bool) -> Result<File, Failure> {
    let opened = File::options()
        .read(true)
        .write(true)
        .create(create)
        .truncate(false)
        .open(path(name));
    opened.map_err(|error| fatal(cannot(name, "open", &error)))
}

/// Visits each member with its place in the archive. Returns where the last one ends.
fn survey(
    tar: &Tar,
    name: &[u8],
    mut visit: impl FnMut(Member, Range<u64>),
) -> Result<u64, Failure> {
    let mut source = stream::buffered(
        File::open(path(name)).map_err(|error| fatal(cannot(name, "open", &error)))?,
    );
    let start = source
        .fill_buf()
        .map_err(|error| fatal(cannot(name, "read", &error)))?;
    if stream::detect(start).is_some() {
        return Err(fatal("Cannot update compressed archives"));
    } else if !starts_with_header(start)
        && start
            .iter()
            .take(BLOCK_BYTES as usize)
            .any(|&byte| byte != 0)
    {
        return Err(fatal("This does not look like a tar archive"));
    }
    let mut reader = Reader::new(source, tar.settings, tar.report);
    while let Some(member) = reader.next_member()? {
        visit(member, reader.span.clone());
    }
    Ok(reader.span.start)
}

fn writer_at<'a>(tar: &Tar<'a>, mut file: File, position: u64) -> io::Result<Writer<'a>> {
    file.seek(SeekFrom::Start(position))?;
    Ok(Writer::new(tar.settings, file, position))
}

fn copy(mut from: &File, span: Range<u64>, writer: &mut Writer) -> Result<(), Failure> {
    from.seek(SeekFrom::Start(span.start))?;
    let mut source = io::BufReader::with_capacity(
        crate::system::BUFFER_BYTES,
        from.take(span.end - span.start),
    );
    while let block @ [_, ..] = source.fill_buf()? {
        writer.write(block)?;
        let length = block.len();
        source.consume(length);
    }
    Ok(())
}

/// With `only_newer`, files that the archive has an equally recent copy of are left out.
pub fn append(tar: &mut Tar, only_newer: bool) -> Result<(), Failure> {
    let file = open(&tar.settings.archive, true)?;
    let mut archived = Archived::new();
    let end = survey(tar, &tar.settings.archive, |member, _| {
        if only_newer {
            let time = archived
                .entry(without_last_slashes(&member.name).to_vec())
                .or_insert(member.modified);
            *time = member.modified.max(*time);
        }
    })?;
    let status = tapebox_sys::status_of(file.as_raw_fd())?;
    let mut writer = writer_at(tar, file, end)?;
    let added = create::add_files(tar, &mut writer, status, archived);
    tar.report.totals("written", writer.finish()?);
    create::remove_files(tar, added?)
}

pub fn concatenate(tar: &mut Tar) -> Result<(), Failure> {
    let file = open(&tar.settings.archive, true)?;
    let end = survey(tar, &tar.settings.archive, |_, _| {})?;
    let mut others = Vec::new();
    for name in &tar.settings.selection.names {
        tar.enter(&name.directory)?;
        match File::open(path(&name.text)) {
            Ok(other) => others.push((other, survey(tar, &name.text, |_, _| {})?)),
            Err(error) => tar.report.error(cannot(&name.text, "open", &error)),
        }
    }
    let mut writer = writer_at(tar, file, end)?;
    others
        .iter()
        .try_for_each(|(other, end)| copy(other, 0..*end, &mut writer))?;
    writer.finish().map(drop)
}

pub fn delete(tar: &mut Tar) -> Result<(), Failure> {
    let name = &tar.settings.archive;
    let file = open(name, false)?;
    let mut chooser = Chooser::new(tar.settings);
    let mut gaps = Vec::new();
    let end = survey(tar, name, |member, span| {
        if !tar.settings.selection.names.is_empty() && chooser.choose(&member.name).is_some() {
            gaps.push(span);
        }
    })?;
    if let Some(first) = gaps.first() {
        // What is kept only moves towards the start, so it is read before it is overwritten.
        let mut writer = writer_at(tar, open(name, false)?, first.start)?;
        let next_starts = gaps.iter().skip(1).map(|gap| gap.start).chain([end]);
        gaps.iter()
            .zip(next_starts)
            .try_for_each(|(gap, next)| copy(&file, gap.end..next, &mut writer))?;
        file.set_len(writer.finish()?)?;
    }
    chooser.report_missing(tar.report);
    Ok(())
}
