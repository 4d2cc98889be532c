//! `stat`: shows a file's status in a given format.

mod format;

use std::fs;
use std::io;

use tapebox_sys::{Status, Time, status_of};
use tapebox_toolkit::{Arguments, Failure, Quoting, mode_letters, quote_name, status_at};

use crate::common::console::{self, Result, explain};
use crate::common::file::{
    BLOCK_SIZE, allocated_size, is_device, kind_name, owner_name, read_link, split_path,
};
use crate::common::options::{Opt, Syntax, choose};
use crate::common::quoting::quoting_from_environment;
use crate::common::time::{FULL_ISO, TimeFormat};
use format::{Directive, Piece, Pieces};

#[derive(Default)]
struct Settings {
    follow: bool,
    terse: bool,
    format: Option<String>,
    /// Whether the format came from `--printf`.
    escapes: bool,
}

const SYNTAX: Syntax<Settings> = Syntax {
    synopsis: "[OPTION]... FILE...\nShow the status of each FILE, or of standard input for -.",
    options: &[
        Opt::flag("-L --dereference", "follow symbolic links", |s| {
            s.follow = true
        }),
        Opt::unsupported(
            "-f --file-system",
            "the sandbox has no file system statistics",
        ),
        Opt::value(
            "-c --format=FORMAT",
            "show FORMAT and a newline for each file",
            |s, format| {
                (s.format, s.escapes) = (Some(format.to_owned()), false);
                Ok(())
            },
        ),
        Opt::value(
            "--printf=FORMAT",
            "like -c, with backslash escapes and no newline",
            |s, format| {
                (s.format, s.escapes) = (Some(format.to_owned()), true);
                Ok(())
            },
        ),
        Opt::flag("-t --terse", "show bare values on one line", |s| {
            s.terse = true
        }),
        Opt::value(
            "--cached=MODE",
            "default, never or always; a status is never stale",
            |_, mode| {
                choose(
                    "--cached",
                    mode,
                    &[("default", 0), ("never", 1), ("always", 2)],
                )
                .map(drop)
            },
        ),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "
FORMAT takes printf's flags, width and precision, with these letters:
  %n  name                %N  quoted name and link target    %F  kind
  %a  octal permissions   %A  permissions as in ls -l        %f  whole mode, in hex
  %s  length in bytes     %b  blocks of %B bytes             %o  best size for I/O
  %u  user ID             %U  user name                      %h  hard links
  %g  group ID            %G  group name                     %i  inode
  %d  device              %D  device, in hex                 %m  mount point
  %Hd, %Ld                the device's major and minor number
  %x, %y, %z              time of last access, modification and change
  %X, %Y, %Z              the same in seconds since 1970
  %w, %W                  time of birth, which is unknown: - and 0
  %r, %R, %t, %T          the numbers of a device file, which are always 0
",
};

const TERSE: &str = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o";

fn default_format(status: &Status) -> String {
    let links = if is_device(status) {
        "%-5h Device type: %Hr,%Lr"
    } else {
        "%h"
    };
    format!(
        "  File: %N\n  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\n\
         Device: %Hd,%Ld\tInode: %-11i Links: {links}\n\
         Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\n\
         Access: %x\nModify: %y\nChange: %z\n Birth: %w"
    )
}

pub fn run(arguments: Arguments) -> Result {
    let mut settings = Settings::default();
    let operands = SYNTAX.parse(arguments, &mut settings)?;
    if operands.is_empty() {
        return Err(Failure::usage("missing operand"));
    }
    // GNU quotes names only if the user's format has a plain %N.
    let quoting = match &settings.format {
        Some(format) if format.contains("%N") => {
            quoting_from_environment().unwrap_or(Quoting::ShellEscapeAlways)
        }
        _ => Quoting::Literal,
    };
    for path in &operands {
        let found = match path.as_str() {
            "-" => status_of(0).map_err(|error| explain("cannot stat standard input", &error)),
            _ => status_at(path, settings.follow)
                .map_err(|error| explain(format!("cannot statx {}", quote_name(path)), &error)),
        };
        match found {
            Ok(status) => Report {
                path,
                status,
                quoting,
            }
            .print(&settings)?,
            Err(message) => console::fail(message),
        }
    }
    Ok(())
}

/// The status of one file, on its way out.
struct Report<'a> {
    path: &'a str,
    status: Status,
    quoting: Quoting,
}

impl Report<'_> {
    fn print(&mut self, settings: &Settings) -> Result {
        let format = match &settings.format {
            Some(format) => format,
            None if settings.terse => TERSE,
            None => &default_format(&self.status),
        };
        let mut pieces = Pieces::new(format, settings.escapes);
        while let Some(piece) = pieces.next()? {
            match piece {
                Piece::Byte(byte) => console::print([byte]),
                Piece::Directive(directive) => self.print_field(&directive)?,
            }
        }
        if !settings.escapes {
            console::print("\n");
        }
        Ok(())
    }

    fn print_field(&mut self, directive: &Directive) -> Result {
        let status = self.status;
        let date = |time| TimeFormat::new(FULL_ISO).map(|format| format.format(time));
        let owner = |id| owner_name(id).unwrap_or("UNKNOWN");
        let device = status.device;
        let field = match directive.name {
            b"a" => directive.unsigned(status.permissions().into(), 8),
            b"A" => directive.text(&mode_letters(&status)),
            b"b" => directive.unsigned(allocated_size(&status) / 512, 10),
            b"B" => directive.unsigned(512, 10),
            b"C" => self.unknown(
                directive,
                "security context",
                &io::Error::from_raw_os_error(libc::ENOTSUP),
            ),
            b"d" => directive.unsigned(device, 10),
            b"D" => directive.unsigned(device, 16),
            // Linux interleaves the two numbers.
            b"Hd" => directive.unsigned(device >> 8 & 0xfff | device >> 32 & 0xffff_f000, 10),
            b"Ld" => directive.unsigned(device & 0xff | device >> 12 & 0xffff_ff00, 10),
            b"f" => directive.unsigned(status.mode.into(), 16),
            b"F" => directive.text(kind_name(&status)),
            b"g" => directive.unsigned(status.group.into(), 10),
            b"G" => directive.text(owner(status.group)),
            b"h" => directive.unsigned(status.links, 10),
            b"i" => directive.unsigned(status.inode, 10),
            b"m" => match mount_point(self.path, &status) {
                Ok(path) => directive.text(&path),
                Err(error) => self.unknown(directive, "mount point", &error),
            },
            b"n" => directive.text(self.path),
            b"N" => return self.print_quoted_name(directive),
            b"o" => directive.unsigned(BLOCK_SIZE, 10),
            b"r" | b"R" | b"t" | b"T" | b"Hr" | b"Lr" => directive.unsigned(0, 10),
            b"s" => directive.signed(status.size),
            b"u" => directive.unsigned(status.user.into(), 10),
            b"U" => directive.text(owner(status.user)),
            b"w" => directive.text("-"),
            b"W" => directive.seconds(Time {
                seconds: 0,
                nanoseconds: 0,
            }),
            b"x" => directive.text(&date(status.accessed)?),
            b"X" => directive.seconds(status.accessed),
            b"y" => directive.text(&date(status.modified)?),
            b"Y" => directive.seconds(status.modified),
            b"z" => directive.text(&date(status.changed)?),
            b"Z" => directive.seconds(status.changed),
            _ => b"?".to_vec(),
        };
        console::print(field);
        Ok(())
    }

    fn print_quoted_name(&mut self, directive: &Directive) -> Result {
        console::print(directive.text(&self.quoting.apply(self.path, "")));
        if self.status.is_symlink() {
            match read_link(self.path) {
                Ok(target) => {
                    console::print(" -> ");
                    console::print(directive.text(&self.quoting.apply(&target, "")));
                }
                Err(error) => {
                    console::fail(explain(
                        format!("cannot read symbolic link {}", quote_name(self.path)),
                        &error,
                    ));
                }
            }
        }
        Ok(())
    }

    fn unknown(&mut self, directive: &Directive, what: &str, error: &io::Error) -> Vec<u8> {
        console::fail(explain(
            format!("failed to get {what} of {}", quote_name(self.path)),
            error,
        ));
        directive.text("?")
    }
}

/// The highest directory around `path` that is on the same device.
fn mount_point(path: &str, status: &Status) -> io::Result<String> {
    let mut top = match status.is_symlink() {
        true => fs::canonicalize(split_path(path).0)?,
        false => fs::canonicalize(path)?,
    };
    while let Some(parent) = top.parent()
        && tapebox_sys::status(parent)?.device == status.device
    {
        top.pop();
    }
    Ok(top.to_string_lossy().into_owned())
}
