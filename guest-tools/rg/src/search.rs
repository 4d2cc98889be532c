//! Searching one file after another.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use grep_matcher::LineTerminator;
use grep_searcher::{BinaryDetection, Encoding, Searcher, SearcherBuilder};
use tapebox_toolkit::{Failure, Input};

use crate::flags::Flags;
use crate::matcher::Engine;
use crate::report::{Report, shows_columns};

pub struct Search {
    engine: Engine,
    searcher: Searcher,
    pub report: Report,
    /// For a file that the command line names, and for one that a directory lists.
    binary_if_named: BinaryDetection,
    binary_if_listed: BinaryDetection,
    one_match_is_enough: bool,
    pub has_searched: bool,
    pub has_matched: bool,
}

impl Search {
    pub fn new(flags: &Flags, patterns: &[String], is_one_file: bool) -> Result<Self, Failure> {
        let searcher = searcher(flags)?;
        let has_context = searcher.before_context() > 0 || searcher.after_context() > 0;
        let report = Report::new(flags, is_one_file, has_context)?;
        let (binary_if_named, binary_if_listed) =
            match flags.last_of(&["-a", "--no-text", "--binary", "--no-binary"]) {
                mode if mode == Some("-a") || flags.has("--null-data") => {
                    (BinaryDetection::none(), BinaryDetection::none())
                }
                mode if mode == Some("--binary") || flags.unrestricted() > 2 => {
                    (BinaryDetection::convert(0), BinaryDetection::convert(0))
                }
                _ => (BinaryDetection::convert(0), BinaryDetection::quit(0)),
            };
        Ok(Self {
            engine: Engine::new(flags, patterns)?,
            searcher,
            one_match_is_enough: flags.has("-q") && !report.counts_everything(),
            report,
            binary_if_named,
            binary_if_listed,
            has_searched: false,
            has_matched: false,
        })
    }

    pub fn file(&mut self, path: &Path, is_named: bool) -> io::Result<ControlFlow<()>> {
        self.has_searched = true;
        let (mut input, shown) = match is_named && path == "-" {
            true => (Input::stdin(), Path::new("<stdin>")),
            false if is_named => (File::open(path)?.into(), path),
            false => (Input::regular(File::open(path)?), path),
        };
        let binary = if is_named {
            &self.binary_if_named
        } else {
            &self.binary_if_listed
        };
        self.searcher.set_binary_detection(binary.clone());
        self.has_matched |=
            self.report
                .search(&mut self.searcher, &self.engine, shown, &mut input)?;
        Ok(if self.has_matched && self.one_match_is_enough {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    }
}

fn searcher(flags: &Flags) -> Result<Searcher, Failure> {
    let line_end = match flags.last_of(&["--crlf", "--null-data"]) {
        Some("--crlf") => LineTerminator::crlf(),
        Some(_) => LineTerminator::byte(0),
        None => LineTerminator::byte(b'\n'),
    };
    let numbered = shows_columns(flags) || flags.last_of(&["-p", "--vimgrep", "--json"]).is_some();
    let context = |name| Ok::<_, Failure>(flags.number(name)?.or(flags.number("-C")?).unwrap_or(0));
    let mut builder = SearcherBuilder::new();
    builder
        .line_terminator(line_end)
        .line_number(flags.either("-n", "-N").unwrap_or(numbered))
        .invert_match(flags.has("-v"))
        .multi_line(flags.is_on("-U", "--no-multiline"))
        .max_matches(flags.size("-m")?)
        .before_context(context("-B")?)
        .after_context(context("-A")?)
        .passthru(flags.last_of(&["--passthru", "-A", "-B", "-C"]) == Some("--passthru"));
    match flags.value("-E") {
        None | Some(b"auto") => &mut builder,
        Some(b"none") => builder.bom_sniffing(false),
        Some(label) => builder.encoding(Some(
            Encoding::new(&tapebox_toolkit::text(label)).map_err(Failure::new)?,
        )),
    };
    Ok(builder.build())
}
