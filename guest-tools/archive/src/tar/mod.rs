//! `tar`. Headers are read and written by the `tar` crate; the walk, the extraction and the
//! messages are GNU's. As there, a compressor is another process.

mod compare;
mod create;
mod edit;
mod extract;
mod member;
mod names;
mod options;
mod reader;
mod report;
mod select;
mod settings;
mod stream;
mod transform;
mod values;
mod writer;

use std::fmt::Display;
use std::io;

use tapebox_toolkit::{Arguments, Failure, describe, print_answer, print_version, warn};

use member::Member;
use names::Renamer;
use reader::Reader;
use report::Report;
use select::Chooser;
use settings::{Operation, Settings};

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let (operation, settings) = settings::parse(arguments)?;
    let report = &Report::new(&settings, operation);
    let tar = &mut Tar {
        settings: &settings,
        report,
        renamer: Renamer::new(&settings),
        directory: b"",
    };
    match operation {
        Operation::Help => return print_answer(include_str!("help.txt")),
        Operation::Version => return print_version("GNU tar 1.34"),
        Operation::Create => create::run(tar),
        Operation::Append => edit::append(tar, false),
        Operation::Update => edit::append(tar, true),
        Operation::Concatenate => edit::concatenate(tar),
        Operation::Delete => edit::delete(tar),
        Operation::Extract => extract::run(tar),
        Operation::Compare => tar.each_member(compare::member),
        Operation::List => tar.each_member(|tar, member, _| {
            let renamed = tar.renamer.on_reading(member);
            tar.report.list(member, &renamed)
        }),
    }?;
    settings.selection.report_idle_options(report);
    Ok(report.finish())
}

/// What every operation needs.
struct Tar<'a> {
    settings: &'a Settings,
    report: &'a Report<'a>,
    renamer: Renamer<'a>,
    /// Where `-C` has led. Empty for the directory that tar started in.
    directory: &'a [u8],
}

impl<'a> Tar<'a> {
    fn enter(&mut self, directory: &'a [u8]) -> Result<(), Failure> {
        if directory != self.directory {
            let absolute = self
                .settings
                .start_directory
                .join(tapebox_toolkit::path(directory));
            std::env::set_current_dir(absolute)
                .map_err(|error| fatal(cannot(directory, "open", &error)))?;
            self.directory = directory;
        }
        Ok(())
    }

    /// Reads the archive, and visits the members that were asked for, each in its directory.
    fn each_member(
        &mut self,
        mut visit: impl FnMut(&mut Self, &Member, &mut Reader) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (file, child) = stream::open_for_reading(self.settings, self.report)?;
        let mut reader = Reader::new(file, self.settings, self.report);
        let mut chooser = Chooser::new(self.settings);
        while let Some(member) = reader.next_member()? {
            if let Some(directory) = chooser.choose(&member.name) {
                if self.report.operation != Operation::List {
                    self.enter(directory)?;
                }
                visit(self, &member, &mut reader)?;
            }
        }
        let length = reader.finish()?;
        stream::wait_for(child)?;
        self.report.totals("read", length);
        chooser.report_missing(self.report);
        Ok(())
    }
}

fn usage(message: impl Display) -> Failure {
    Failure::new(format_args!(
        "{message}\nTry 'tar --help' or 'tar --usage' for more information."
    ))
}

/// Says what went wrong, and returns the failure that ends tar.
fn fatal(message: impl Display) -> Failure {
    warn(message);
    Failure::new("Error is not recoverable: exiting now")
}

fn cannot(name: &[u8], action: impl Display, error: &io::Error) -> String {
    format!(
        "{}: Cannot {action}: {}",
        names::in_message(name),
        describe(error)
    )
}
