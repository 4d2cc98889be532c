//! `file`, in the words of version 5.44, for the formats that can be told with certainty.

mod binary;
mod encoding;
mod json;
mod languages;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use tapebox_sys::Status;
use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{
    Arguments, Failure, FileKind, Input, Options, Spec, Stdout, describe, path, status_at, text,
};
use unicode_width::UnicodeWidthStr;

use crate::{Outcome, cli};
use encoding::Text;

const HELP: &str = "\
Usage: file [OPTION]... FILE...
Tells what each FILE holds: text, with its encoding and line endings, a script, or a common
binary format. What it cannot tell for certain is text or data.

  -b, --brief            leave out the names
  -i, --mime             print the media type and the encoding
      --mime-type        print the media type
      --mime-encoding    print the encoding
  -L, --dereference      follow symbolic links (-h: do not)
  -f, --files-from=LIST  take names from the lines of LIST
  -F, --separator=TEXT   put TEXT after a name, not a colon
  -N, --no-pad           do not align the descriptions
  -0, --print0           put a NUL after a name
  -E                     fail if a file cannot be read
";

const SPECS: &[Spec] = &[
    ("-b --brief", Nothing),
    ("-i --mime", Nothing),
    ("--mime-type", Nothing),
    ("--mime-encoding", Nothing),
    ("-L --dereference", Nothing),
    ("-h --no-dereference", Nothing),
    ("-f --files-from", Value),
    ("-F --separator", Value),
    ("-N --no-pad", Nothing),
    ("-0 --print0", Nothing),
    ("-E", Nothing),
    ("--help", Nothing),
    ("--version -v", Nothing),
];

/// Enough for the header of any binary format.
const HEAD_BYTES: usize = 64 << 10;
/// How much of a text is examined.
const TEXT_BYTES: usize = 7 << 20;

const UNKNOWN_TYPE: &str = "application/octet-stream";

struct Label {
    description: String,
    media_type: &'static str,
    encoding: &'static str,
}

impl Label {
    fn new(description: impl Into<String>, media_type: &'static str) -> Self {
        Self {
            description: description.into(),
            media_type,
            encoding: "binary",
        }
    }
}

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, operands) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let has = |flag| flags.iter().any(|&(name, _)| name == flag);
    let (mut names, mut follow, mut separator) = (Arguments::new(), false, ":".into());
    for (name, value) in &flags {
        match *name {
            "-L" | "-h" => follow = *name == "-L",
            "-F" => separator = text(value),
            "-f" => read_names(value, &mut names).map_err(|error| Failure::io(value, &error))?,
            _ => {}
        }
    }
    names.extend(operands);
    if names.is_empty() && !has("-f") {
        return Err(Failure::usage("missing operand"));
    }
    let widest = names
        .iter()
        .map(|name| text(name).width())
        .max()
        .unwrap_or(0);
    let mut status = 0;
    for name in &names {
        if !has("-b") {
            let padding = if has("-N") {
                0
            } else {
                widest - text(name).width()
            };
            Stdout.write_all(if name == b"-" { b"/dev/stdin" } else { name })?;
            write!(
                Stdout,
                "{}{separator} {}",
                if has("-0") { "\0" } else { "" },
                " ".repeat(padding)
            )?;
        }
        let answer = match (
            identify(name, follow),
            has("-i") || has("--mime-type"),
            has("-i") || has("--mime-encoding"),
        ) {
            (Ok(label), false, false) => label.description,
            (Ok(label), true, false) => label.media_type.into(),
            (Ok(label), false, true) => label.encoding.into(),
            (Ok(label), true, true) => format!("{}; charset={}", label.media_type, label.encoding),
            (Err(error), ..) if has("-E") => {
                status = 1;
                format!("ERROR: cannot stat `{}' ({})", text(name), describe(&error))
            }
            (Err(error), ..) => format!("cannot open `{}' ({})", text(name), describe(&error)),
        };
        writeln!(Stdout, "{answer}")?;
    }
    Ok(status)
}

fn read_names(list: &[u8], names: &mut Arguments) -> io::Result<()> {
    let mut input = Input::open(list)?;
    while let Some(line) = input.line(b'\n')? {
        names.push(line.strip_suffix(b"\n").unwrap_or(line).to_vec());
    }
    Ok(())
}

fn identify(name: &[u8], follow: bool) -> io::Result<Label> {
    if name == b"-" {
        return identify_content(tapebox_process::duplicate(0)?);
    }
    let file = path(name);
    let status = status_at(file, follow)?;
    let mut label = match FileKind::of(&status) {
        FileKind::File if status.size == 0 => Label::new("empty", "inode/x-empty"),
        FileKind::File => identify_content(File::open(file)?)?,
        FileKind::Directory => Label::new("directory", "inode/directory"),
        FileKind::Link => {
            let broken = if file.exists() { "" } else { "broken " };
            Label::new(
                format!("{broken}symbolic link to {}", file.read_link()?.display()),
                "inode/symlink",
            )
        }
        FileKind::Character => Label::new("character special", "inode/chardevice"),
        FileKind::Block => Label::new("block special", "inode/blockdevice"),
        FileKind::Fifo => Label::new("fifo (named pipe)", "inode/fifo"),
        FileKind::Socket => Label::new("socket", "inode/socket"),
    };
    label.description.insert_str(0, &special_bits(&status));
    Ok(label)
}

fn special_bits(status: &Status) -> String {
    let bits = [
        (0o4000, "setuid, "),
        (0o2000, "setgid, "),
        (0o1000, "sticky, "),
    ];
    bits.into_iter()
        .filter(|(bit, _)| status.mode & bit != 0)
        .map(|(_, name)| name)
        .collect()
}

fn identify_content(mut file: File) -> io::Result<Label> {
    let mut content = vec![0; HEAD_BYTES];
    let length = crate::read_fully(&mut file, &mut content)?;
    content.truncate(length);
    match length {
        0 => return Ok(Label::new("empty", "application/x-empty")),
        1 => return Ok(Label::new("very short file (no magic)", UNKNOWN_TYPE)),
        _ => {}
    }
    let mut decoded = Text::decode(&content, length == HEAD_BYTES);
    if let Some(mut label) = binary::identify(&content, decoded.is_some()) {
        if label.media_type == binary::GZIP
            && let Some(size) = last_word(&mut file)
        {
            label.description += &format!(", original size modulo 2^32 {size}");
        }
        label.encoding = decoded.map_or("binary", |text| text.encoding);
        return Ok(label);
    }
    if decoded.is_some() && length == HEAD_BYTES {
        content.resize(TEXT_BYTES, 0);
        let more = crate::read_fully(&mut file, &mut content[HEAD_BYTES..])?;
        content.truncate(HEAD_BYTES + more);
        decoded = Text::decode(&content, content.len() == TEXT_BYTES);
    }
    Ok(match decoded {
        Some(text) => languages::identify(&text),
        None => languages::script_with_data(&content)
            .unwrap_or_else(|| Label::new("data", UNKNOWN_TYPE)),
    })
}

fn last_word(file: &mut File) -> Option<u32> {
    let mut word = [0; 4];
    file.seek(SeekFrom::End(-4)).ok()?;
    file.read_exact(&mut word).ok()?;
    Some(u32::from_le_bytes(word))
}
