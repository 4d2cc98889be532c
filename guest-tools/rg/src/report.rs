//! The printer that the flags ask for. Output is never a terminal.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Instant;

use grep_printer::{
    ColorSpecs, JSON, JSONBuilder, PathPrinter, PathPrinterBuilder, Standard, StandardBuilder,
    Stats, Summary, SummaryBuilder, SummaryKind,
};
use grep_searcher::{Searcher, Sink};
use serde_json::json;
use tapebox_toolkit::{Failure, Stdout, text};
use termcolor::{Ansi, NoColor, WriteColor};

use crate::flags::{Flags, invalid, unescape};
use crate::matcher::Engine;

type Writer = Box<dyn WriteColor>;

enum Printer {
    Lines(Standard<Writer>),
    Summary(Summary<Writer>),
    Json(JSON<Stdout>),
}

pub struct Report {
    printer: Printer,
    /// The totals so far and when the search began, if they are to be shown.
    stats: Option<(Stats, Instant)>,
}

impl Report {
    pub fn new(flags: &Flags, is_one_file: bool, has_context: bool) -> Result<Self, Failure> {
        let shows_path = flags
            .either("-H", "-I")
            .unwrap_or(!is_one_file || flags.has("--vimgrep"));
        let printer = match summary_kind(flags) {
            None if flags.has("--json") => Printer::Json(JSONBuilder::new().build(Stdout)),
            None => Printer::Lines(line_printer(flags, shows_path, has_context)?),
            Some(kind) => Printer::Summary(
                SummaryBuilder::new()
                    .kind(kind)
                    .path(shows_path)
                    .stats(flags.has("--stats"))
                    .exclude_zero(!flags.has("--include-zero"))
                    .color_specs(colors(flags)?)
                    .separator_path(path_separator(flags)?)
                    .path_terminator(flags.has("-0").then_some(0))
                    .build(writer(flags)?),
            ),
        };
        let wants_stats = flags.has("--stats") || matches!(printer, Printer::Json(_));
        if wants_stats {
            crate::clock::start();
        }
        Ok(Self {
            printer,
            stats: wants_stats.then(|| (Stats::new(), Instant::now())),
        })
    }

    pub fn counts_everything(&self) -> bool {
        self.stats.is_some()
    }

    /// Returns whether the file counts as a match.
    pub fn search(
        &mut self,
        searcher: &mut Searcher,
        engine: &Engine,
        path: &Path,
        input: &mut dyn Read,
    ) -> io::Result<bool> {
        let run = |sink: Box<dyn Sink<Error = io::Error> + '_>| {
            searcher.search_reader(engine, input, sink)
        };
        let (matched, stats) = match &mut self.printer {
            Printer::Lines(printer) => {
                let mut sink = printer.sink_with_path(engine, path);
                run(Box::new(&mut sink))?;
                (sink.has_match(), sink.stats().cloned())
            }
            Printer::Summary(printer) => {
                let mut sink = printer.sink_with_path(engine, path);
                run(Box::new(&mut sink))?;
                (sink.has_match(), sink.stats().cloned())
            }
            Printer::Json(printer) => {
                let mut sink = printer.sink_with_path(engine, path);
                run(Box::new(&mut sink))?;
                (sink.has_match(), Some(sink.stats().clone()))
            }
        };
        if let (Some((total, _)), Some(stats)) = (&mut self.stats, stats) {
            *total += stats;
        }
        Ok(matched)
    }

    pub fn finish(&self) -> io::Result<()> {
        let Some((stats, began)) = &self.stats else {
            return Ok(());
        };
        let elapsed = began.elapsed();
        if let Printer::Json(_) = self.printer {
            let total = json!({ "human": format!("{:.6}s", elapsed.as_secs_f64()), "nanos": elapsed.subsec_nanos(), "secs": elapsed.as_secs() });
            return writeln!(
                Stdout,
                "{}",
                json!({ "data": { "elapsed_total": total, "stats": stats }, "type": "summary" })
            );
        }
        writeln!(
            Stdout,
            "\n{} matches\n{} matched lines",
            stats.matches(),
            stats.matched_lines()
        )?;
        writeln!(
            Stdout,
            "{} files contained matches\n{} files searched",
            stats.searches_with_match(),
            stats.searches()
        )?;
        writeln!(
            Stdout,
            "{} bytes printed\n{} bytes searched",
            stats.bytes_printed(),
            stats.bytes_searched()
        )?;
        writeln!(
            Stdout,
            "{:.6} seconds spent searching\n{:.6} seconds",
            stats.elapsed().as_secs_f64(),
            elapsed.as_secs_f64()
        )
    }
}

fn summary_kind(flags: &Flags) -> Option<SummaryKind> {
    let counts = flags.last_of(&["-c", "--count-matches"]);
    let names = flags.last_of(&["-l", "--files-without-match"]);
    Some(match (counts, names) {
        (None, Some("--files-without-match")) if flags.has("-q") => SummaryKind::QuietWithoutMatch,
        _ if flags.has("-q") => SummaryKind::QuietWithMatch,
        (Some(name), _) if !flags.has("-v") && (name != "-c" || flags.has("-o")) => {
            SummaryKind::CountMatches
        }
        (Some(_), _) => SummaryKind::Count,
        (None, Some("-l")) => SummaryKind::PathWithMatch,
        (None, Some(_)) => SummaryKind::PathWithoutMatch,
        (None, None) => return None,
    })
}

pub fn shows_columns(flags: &Flags) -> bool {
    flags
        .either("--column", "--no-column")
        .unwrap_or(flags.has("--vimgrep"))
}

fn line_printer(
    flags: &Flags,
    shows_path: bool,
    has_context: bool,
) -> Result<Standard<Writer>, Failure> {
    let separator = |name, default: &[u8]| unescape(flags.value(name).unwrap_or(default));
    let heading = !flags.has("--vimgrep")
        && flags
            .either("--heading", "--no-heading")
            .unwrap_or(flags.has("-p"));
    let between_groups = (!flags.is_on("--no-context-separator", "--context-separator"))
        .then(|| separator("--context-separator", b"--"));
    let between_files = if heading {
        Some(Vec::new())
    } else {
        between_groups.clone().filter(|_| has_context)
    };
    Ok(StandardBuilder::new()
        .path(shows_path)
        .heading(heading)
        .stats(flags.has("--stats"))
        .only_matching(flags.has("-o"))
        .per_match(flags.has("--vimgrep"))
        .per_match_one_line(true)
        .replacement(flags.value("-r").map(Vec::from))
        .max_columns(flags.size("-M")?.filter(|&columns| columns > 0))
        .max_columns_preview(flags.has("--max-columns-preview"))
        .column(shows_columns(flags))
        .byte_offset(flags.has("-b"))
        .trim_ascii(flags.has("--trim"))
        .separator_search(between_files)
        .separator_context(between_groups)
        .separator_field_match(separator("--field-match-separator", b":"))
        .separator_field_context(separator("--field-context-separator", b"-"))
        .separator_path(path_separator(flags)?)
        .path_terminator(flags.has("-0").then_some(0))
        .color_specs(colors(flags)?)
        .build(writer(flags)?))
}

pub fn path_printer(flags: &Flags) -> Result<PathPrinter<Writer>, Failure> {
    let terminator = if flags.has("-0") { 0 } else { b'\n' };
    Ok(PathPrinterBuilder::new()
        .color_specs(colors(flags)?)
        .separator(path_separator(flags)?)
        .terminator(terminator)
        .build(writer(flags)?))
}

fn path_separator(flags: &Flags) -> Result<Option<u8>, Failure> {
    let value = flags.value("--path-separator").unwrap_or_default();
    match unescape(value)[..] {
        [] => Ok(None),
        [byte] => Ok(Some(byte)),
        _ => Err(invalid("--path-separator", value)),
    }
}

fn writer(flags: &Flags) -> Result<Writer, Failure> {
    match flags.each(&["--color", "-p"]).last() {
        Some(("-p", _) | (_, b"always" | b"ansi")) => Ok(Box::new(Ansi::new(Stdout))),
        None | Some((_, b"never" | b"auto")) => Ok(Box::new(NoColor::new(Stdout))),
        Some((name, value)) => Err(invalid(name, value)),
    }
}

fn colors(flags: &Flags) -> Result<ColorSpecs, Failure> {
    // The library colours paths only on Unix and Windows.
    let mut specs = grep_printer::default_color_specs();
    specs.push("path:fg:magenta".parse().map_err(Failure::new)?);
    for (_, spec) in flags.each(&["--colors"]) {
        specs.push(text(spec).parse().map_err(Failure::new)?);
    }
    Ok(ColorSpecs::new(&specs))
}
