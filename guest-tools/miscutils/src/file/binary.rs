//! Binary formats, by their signatures. A header that is cut short earns no label.

use jiff::tz::TimeZone;
use tapebox_toolkit::text;
use tapebox_zone::{format_time, whole_seconds};

use super::{Label, UNKNOWN_TYPE};

pub const GZIP: &str = "application/gzip";

/// Formats of which the name is all that we tell.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"PK\x05\x06", "Zip archive data (empty)", "application/zip"),
    (
        b"\x28\xb5\x2f\xfd",
        "Zstandard compressed data (v0.8+)",
        "application/zstd",
    ),
    (
        b"\x04\x22\x4d\x18",
        "LZ4 compressed data (v1.4+)",
        "application/x-lz4",
    ),
    (b"Rar!\x1a\x07", "RAR archive data", "application/x-rar"),
    (b"PAR1", "Apache Parquet", UNKNOWN_TYPE),
    (b"\x93NUMPY", "NumPy array", UNKNOWN_TYPE),
    (
        b"\x89HDF\r\n\x1a\n",
        "Hierarchical Data Format (version 5) data",
        "application/x-hdf5",
    ),
    (b"II*\0", "TIFF image data, little-endian", "image/tiff"),
    (b"MM\0*", "TIFF image data, big-endian", "image/tiff"),
    (b"OggS\0", "Ogg data", "application/ogg"),
    (b"fLaC", "FLAC audio bitstream data", "audio/flac"),
    (b"wOFF", "Web Open Font Format", "font/woff"),
    (b"wOF2", "Web Open Font Format (Version 2)", "font/woff2"),
    (
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
        "Composite Document File V2 Document",
        "application/x-ole-storage",
    ),
    (
        b"\xcf\xfa\xed\xfe",
        "Mach-O 64-bit",
        "application/x-mach-binary",
    ),
];

#[derive(Clone, Copy)]
struct Bytes<'a>(&'a [u8]);

impl Bytes<'_> {
    fn has(self, at: usize, expected: &[u8]) -> bool {
        self.0
            .get(at..)
            .is_some_and(|rest| rest.starts_with(expected))
    }

    fn number(self, at: usize, length: usize, big_endian: bool) -> Option<u64> {
        let digits = self.0.get(at..)?.get(..length)?.iter();
        let append = |value: u64, &byte: &u8| (value << 8) | u64::from(byte);
        Some(if big_endian {
            digits.fold(0, append)
        } else {
            digits.rfold(0, append)
        })
    }

    fn big(self, at: usize, length: usize) -> Option<u64> {
        self.number(at, length, true)
    }

    fn little(self, at: usize, length: usize) -> Option<u64> {
        self.number(at, length, false)
    }

    fn byte(self, at: usize) -> Option<u8> {
        self.0.get(at).copied()
    }
}

/// `is_text` keeps a text that happens to start like a signature from being taken for one.
pub fn identify(head: &[u8], is_text: bool) -> Option<Label> {
    let bytes = Bytes(head);
    match head {
        [
            b'%',
            b'P',
            b'D',
            b'F',
            b'-',
            major @ b'1'..=b'9',
            b'.',
            minor @ b'0'..=b'9',
            ..,
        ] => Some(Label::new(
            format!("PDF document, version {}.{}", major - b'0', minor - b'0'),
            "application/pdf",
        )),
        _ if bytes.has(0, b"!<arch>\n") => {
            Some(Label::new("current ar archive", "application/x-archive"))
        }
        _ if is_text => None,
        _ if bytes.has(257, b"ustar  \0") => {
            Some(Label::new("POSIX tar archive (GNU)", "application/x-tar"))
        }
        _ if bytes.has(257, b"ustar\0") => {
            Some(Label::new("POSIX tar archive", "application/x-tar"))
        }
        _ if bytes.has(0, b"\x1f\x8b\x08") => gzip(bytes),
        _ if bytes.has(0, b"PK\x03\x04") => zip(bytes),
        [b'B', b'Z', b'h', size @ b'1'..=b'9', ..] => Some(Label::new(
            format!("bzip2 compressed data, block size = {}00k", size - b'0'),
            "application/x-bzip2",
        )),
        _ if bytes.has(0, b"\xfd7zXZ\0") => xz(bytes),
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, major, minor, ..] => Some(Label::new(
            format!("7-zip archive data, version {major}.{minor}"),
            "application/x-7z-compressed",
        )),
        _ if bytes.has(0, b"\x89PNG\r\n\x1a\n") => png(bytes),
        _ if bytes.has(0, b"GIF87a") || bytes.has(0, b"GIF89a") => {
            let (version, width, height) =
                (text(&head[3..6]), bytes.little(6, 2)?, bytes.little(8, 2)?);
            Some(Label::new(
                format!("GIF image data, version {version}, {width} x {height}"),
                "image/gif",
            ))
        }
        _ if bytes.has(0, b"\xff\xd8\xff") => Some(Label::new(
            format!("JPEG image data{}", jpeg_frame(bytes).unwrap_or_default()),
            "image/jpeg",
        )),
        _ if bytes.has(0, b"BM")
            && bytes.has(6, &[0; 4])
            && matches!(bytes.little(14, 4), Some(40 | 108 | 124)) =>
        {
            Some(Label::new("PC bitmap", "image/bmp"))
        }
        _ if bytes.has(0, b"RIFF") => riff(bytes),
        _ if bytes.has(4, b"ftyp") => iso_media(bytes),
        [b'I', b'D', b'3', major @ 2..=4, minor, ..] => Some(Label::new(
            format!("Audio file with ID3 version 2.{major}.{minor}"),
            "audio/mpeg",
        )),
        _ if bytes.has(0, b"SQLite format 3\0") => {
            Some(Label::new("SQLite 3.x database", "application/vnd.sqlite3"))
        }
        _ if bytes.has(0, b"\0asm") => {
            let kind = match bytes.little(4, 4)? {
                1 => "module version 0x1 (MVP)".into(),
                version => format!("module version {version:#x}"),
            };
            Some(Label::new(
                format!("WebAssembly (wasm) binary {kind}"),
                "application/wasm",
            ))
        }
        _ if bytes.has(0, b"\x7fELF") => elf(bytes),
        _ if bytes.has(0, b"MZ") && bytes.has(bytes.little(0x3c, 4)? as usize, b"PE\0\0") => {
            Some(Label::new(
                "PE executable, for MS Windows",
                "application/vnd.microsoft.portable-executable",
            ))
        }
        // Mach-O's universal binaries start alike, with a small count where the version is.
        _ if bytes.has(0, b"\xca\xfe\xba\xbe") && bytes.big(6, 2)? >= 45 => {
            let (major, minor) = (bytes.big(6, 2)?, bytes.big(4, 2)?);
            Some(Label::new(
                format!("compiled Java class data, version {major}.{minor}"),
                "application/x-java-applet",
            ))
        }
        _ => (SIGNATURES
            .iter()
            .find(|(signature, ..)| bytes.has(0, signature)))
        .map(|&(_, description, media_type)| Label::new(description, media_type)),
    }
}

fn gzip(bytes: Bytes) -> Option<Label> {
    let mut description = String::from("gzip compressed data");
    // A name, and no extra field before it.
    if bytes.byte(3)? & 0x0c == 0x08 {
        let name = bytes.0.get(10..)?.split(|&byte| byte == 0).next()?;
        description += &format!(", was \"{}\"", text(name).escape_debug());
    }
    if let seconds @ 1.. = bytes.little(4, 4)? {
        let time = format_time(
            whole_seconds(seconds.cast_signed()),
            &TimeZone::UTC,
            b"%a %b %e %H:%M:%S %Y",
        );
        description += &format!(", last modified: {time}");
    }
    description += match bytes.byte(8)? {
        2 => ", max compression",
        4 => ", max speed",
        _ => "",
    };
    if bytes.byte(9)? == 3 {
        description += ", from Unix";
    }
    Some(Label::new(description, GZIP))
}

fn xz(bytes: Bytes) -> Option<Label> {
    let checksum = match bytes.byte(7)? {
        0 => "NONE",
        1 => "CRC32",
        4 => "CRC64",
        10 => "SHA-256",
        _ => return None,
    };
    Some(Label::new(
        format!("XZ compressed data, checksum {checksum}"),
        "application/x-xz",
    ))
}

fn zip(bytes: Bytes) -> Option<Label> {
    let starts = memchr::memmem::find_iter(bytes.0, b"PK\x03\x04");
    let has_member = |prefix: &[u8]| starts.clone().any(|start| bytes.has(start + 30, prefix));
    let office = [
        (
            "word/",
            "Microsoft Word 2007+",
            "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
        ),
        (
            "xl/",
            "Microsoft Excel 2007+",
            "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        ),
        (
            "ppt/",
            "Microsoft PowerPoint 2007+",
            "application/vnd.openxmlformats-officedocument.presentationml.presentation",
        ),
    ];
    if (has_member(b"[Content_Types].xml") || has_member(b"_rels/.rels"))
        && let Some(&(_, description, media_type)) = office
            .iter()
            .find(|(folder, ..)| has_member(folder.as_bytes()))
    {
        return Some(Label::new(description, media_type));
    }
    let version = bytes.byte(4)?;
    let method = match bytes.little(8, 2)? {
        0 => ", compression method=store",
        8 => ", compression method=deflate",
        _ => "",
    };
    let description = format!(
        "Zip archive data, at least v{}.{} to extract{method}",
        version / 10,
        version % 10
    );
    Some(Label::new(description, "application/zip"))
}

fn png(bytes: Bytes) -> Option<Label> {
    let (width, height, depth) = (bytes.big(16, 4)?, bytes.big(20, 4)?, bytes.byte(24)?);
    let colours = match bytes.byte(25)? {
        0 => " grayscale",
        2 => "/color RGB",
        3 => " colormap",
        4 => " gray+alpha",
        6 => "/color RGBA",
        _ => return None,
    };
    let interlacing = if bytes.byte(28)? == 0 {
        "non-interlaced"
    } else {
        "interlaced"
    };
    Some(Label::new(
        format!("PNG image data, {width} x {height}, {depth}-bit{colours}, {interlacing}"),
        "image/png",
    ))
}

fn jpeg_frame(bytes: Bytes) -> Option<String> {
    let mut at = 2;
    while bytes.byte(at)? == 0xff {
        let kind = match bytes.byte(at + 1)? {
            0xc0 => "baseline",
            0xc1 => "extended sequential",
            0xc2 => "progressive",
            _ => {
                at += 2 + bytes.big(at + 2, 2)? as usize;
                continue;
            }
        };
        let (precision, components) = (bytes.byte(at + 4)?, bytes.byte(at + 9)?);
        let (height, width) = (bytes.big(at + 5, 2)?, bytes.big(at + 7, 2)?);
        return Some(format!(
            ", {kind}, precision {precision}, {width}x{height}, components {components}"
        ));
    }
    None
}

fn riff(bytes: Bytes) -> Option<Label> {
    let (kind, media_type) = match bytes.0.get(8..12)? {
        b"WEBP" => (", Web/P image", "image/webp"),
        b"WAVE" => (", WAVE audio", "audio/x-wav"),
        b"AVI " => (", AVI", "video/x-msvideo"),
        _ => ("", UNKNOWN_TYPE),
    };
    Some(Label::new(
        format!("RIFF (little-endian) data{kind}"),
        media_type,
    ))
}

fn iso_media(bytes: Bytes) -> Option<Label> {
    let (kind, media_type) = match bytes.0.get(8..12)? {
        b"isom" => (", MP4 Base Media v1 [ISO 14496-12:2003]", "video/mp4"),
        b"mp41" | b"mp42" => (", MP4", "video/mp4"),
        b"qt  " => (", Apple QuickTime movie", "video/quicktime"),
        b"avif" => (", AVIF Image", "image/avif"),
        b"heic" => (", HEIF Image", "image/heic"),
        _ => ("", UNKNOWN_TYPE),
    };
    Some(Label::new(format!("ISO Media{kind}"), media_type))
}

fn elf(bytes: Bytes) -> Option<Label> {
    const INTERPRETER: u64 = 3;
    let (wide, big_endian) = (bytes.byte(4)? == 2, bytes.byte(5)? == 2);
    let number = |at, length| bytes.number(at, length, big_endian);
    let (table, sizes) = if wide {
        (number(32, 8)?, 54)
    } else {
        (number(28, 4)?, 42)
    };
    let (entry_size, entries) = (number(sizes, 2)?, number(sizes + 2, 2)?);
    let has_interpreter = (0..entries)
        .filter_map(|index| usize::try_from(table.checked_add(index * entry_size)?).ok())
        .any(|at| number(at, 4) == Some(INTERPRETER));
    let (kind, media_type) = match number(16, 2)? {
        1 => ("relocatable", "application/x-object"),
        2 => ("executable", "application/x-executable"),
        3 if has_interpreter => ("pie executable", "application/x-pie-executable"),
        3 => ("shared object", "application/x-sharedlib"),
        4 => ("core file", "application/x-coredump"),
        _ => return None,
    };
    let machine = match number(18, 2)? {
        3 => ", Intel 80386",
        40 => ", ARM",
        62 => ", x86-64",
        183 => ", ARM aarch64",
        243 => ", UCB RISC-V",
        _ => "",
    };
    let (bits, order) = (
        if wide { 64 } else { 32 },
        if big_endian { "MSB" } else { "LSB" },
    );
    Some(Label::new(
        format!("ELF {bits}-bit {order} {kind}{machine}"),
        media_type,
    ))
}
