//! `-ls`, and the fields that it shares with `-printf`.

use tapebox_fileutils::common::file;
use tapebox_sys::Status;

use super::Context;
use super::clock::{DAY, MINUTE, Stamp};
use super::entry::Entry;

pub fn line(entry: &mut Entry, context: &mut Context) -> Vec<u8> {
    let Some(status) = entry.status(context) else {
        return Vec::new();
    };
    let modified = Stamp::Modified.of(&status);
    let recent = (-60 * MINUTE..=180 * DAY).contains(&(context.clock.now() - modified));
    let mut line = format!(
        "{:9} {:6} {} {:3} {:8} {:8} {:8} {} ",
        status.inode,
        blocks(&status).div_ceil(2),
        tapebox_toolkit::mode_letters(&status),
        status.links,
        owner_name(status.user),
        owner_name(status.group),
        status.size,
        context
            .clock
            .format(modified, if recent { "%b %e %H:%M" } else { "%b %e  %Y" }),
    )
    .into_bytes();
    escape(&entry.path, &mut line);
    if let Some(target) = entry.link_target(context) {
        line.extend(b" -> ");
        escape(&target, &mut line);
    }
    line.push(b'\n');
    line
}

/// In units of 512 bytes.
pub fn blocks(status: &Status) -> u64 {
    file::allocated_size(status) / 512
}

pub fn owner_name(id: u32) -> String {
    file::owner_name(id).map_or_else(|| id.to_string(), String::from)
}

fn escape(name: &[u8], line: &mut Vec<u8>) {
    for &byte in name {
        match byte {
            b'\\' | b' ' | b'"' => line.extend([b'\\', byte]),
            b'\n' | b'\r' | b'\t' => line.extend(byte.escape_ascii()),
            0x08 => line.extend(b"\\b"),
            0x0c => line.extend(b"\\f"),
            _ if byte.is_ascii_graphic() => line.push(byte),
            _ => line.extend(format!("\\{byte:03o}").bytes()),
        }
    }
}
