//! `pr`. uutils' own misreads clustered options and pads columns in its own way.

mod options;
mod row;

use std::path::Path;

use tapebox_fileutils::common::time::{LONG_ISO, TimeFormat};
use tapebox_toolkit::{Arguments, Failure, Input};
use unicode_width::UnicodeWidthStr;

use crate::cli::{self, Context, Result, label};
use options::Settings;
use row::{Cell, Layout};

/// The height of the header, and of the footer.
const MARGIN_LINES: usize = 5;

struct Source<'a> {
    path: &'a Path,
    /// `None` once it has ended.
    input: Option<Input>,
    lacks_last_newline: bool,
}

pub fn run(arguments: Arguments) -> Result {
    let (settings, paths) = options::parse(arguments)?;
    let together = if settings.merges { paths.len() } else { 1 };
    for group in paths.chunks(together) {
        let mut sources: Vec<_> = group.iter().filter_map(|path| Source::open(path)).collect();
        if !sources.is_empty() {
            print(&settings, &mut sources)?;
        }
    }
    Ok(())
}

impl Source<'_> {
    fn open(path: &Path) -> Option<Source<'_>> {
        let input = Input::open(path.as_os_str().as_encoded_bytes());
        let input = Some(cli::report(input.context(|| label(path)))?);
        Some(Source {
            path,
            input,
            lacks_last_newline: false,
        })
    }

    fn line(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(input) = &mut self.input else {
            return Ok(None);
        };
        let Some(line) = input.line(b'\n').context(|| label(self.path))? else {
            self.input = None;
            return Ok(None);
        };
        if line.contains(&b'\x0c') {
            return Err(Failure::unsupported("a form feed in the input"));
        }
        self.lacks_last_newline = !line.ends_with(b"\n");
        Ok(Some(line.strip_suffix(b"\n").unwrap_or(line).into()))
    }
}

fn print(settings: &Settings, sources: &mut [Source]) -> Result {
    let layout = Layout::new(settings, settings.columns.unwrap_or(sources.len()))?;
    let has_header = settings.has_header && settings.length > 2 * MARGIN_LINES;
    let body = settings.length - if has_header { 2 * MARGIN_LINES } else { 0 };
    let spacing = 1 + usize::from(settings.double_spaces);
    let height = (body / spacing).max(1);
    let header = has_header.then(|| date_and_title(settings, sources[0].path));
    let header = header.transpose()?;
    let mut number = settings.first_number;
    for page in 1.. {
        let rows = read_page(settings, sources, height, &mut number)?;
        if rows.is_empty() {
            break;
        }
        if let Some((date, title)) = &header {
            let page = format!("Page {page}");
            let used = date.width() + title.width() + page.len();
            let spare = settings.width.saturating_sub(used);
            let gaps = [spare / 2, spare.div_ceil(2)];
            let [left, right] = gaps.map(|gap| " ".repeat(gap.max(1)));
            let margin = " ".repeat(settings.margin);
            cli::write(&layout.indentation())?;
            cli::say(format!("\n\n{margin}{date}{left}{title}{right}{page}\n\n"))?;
        }
        // GNU's leaves out the last blank line if it has seen the end by then.
        let has_ended = sources.iter().all(|source| source.input.is_none());
        let is_short = rows[rows.len() - 1].len() < settings.columns.unwrap_or(1);
        let saw_end = (has_ended && (is_short || layout.fills_downwards()))
            || (sources.len() == 1 && sources[0].lacks_last_newline);
        for (index, cells) in rows.iter().enumerate() {
            cli::write(&layout.render(cells))?;
            let is_last = index + 1 == rows.len() && !has_header && saw_end;
            cli::write(&b"\n\n"[..if is_last { 1 } else { spacing }])?;
        }
        if has_header {
            (0..(height - rows.len()) * spacing + MARGIN_LINES).try_for_each(|_| cli::say(""))?;
        }
    }
    Ok(())
}

/// The rows of the next page, which are none at the end.
fn read_page(
    settings: &Settings,
    sources: &mut [Source],
    height: usize,
    number: &mut usize,
) -> Result<Vec<Vec<Cell>>> {
    let mut rows = Vec::new();
    if settings.merges {
        while rows.len() < height {
            let cell = |source: &mut Source| Ok((*number, source.line()?));
            let cells: Vec<Cell> = sources.iter_mut().map(cell).collect::<Result<_>>()?;
            if cells.iter().all(|(_, line)| line.is_none()) {
                break;
            }
            rows.push(cells);
            *number = number.wrapping_add(1);
        }
        return Ok(rows);
    }
    let columns = settings.columns.unwrap_or(1);
    let mut cells = Vec::new();
    while cells.len() < height.saturating_mul(columns)
        && let Some(line) = sources[0].line()?
    {
        cells.push((*number, Some(line)));
        *number = number.wrapping_add(1);
    }
    if settings.goes_across {
        return Ok(cells.chunks(columns).map(Vec::from).collect());
    }
    let total = cells.len();
    rows.resize(total.div_ceil(columns), Vec::new());
    let mut cells = cells.into_iter();
    for column in 0..columns.min(total) {
        let length = total / columns + usize::from(column < total % columns);
        (rows[..length].iter_mut()).for_each(|row| row.extend(cells.next()));
    }
    Ok(rows)
}

fn date_and_title(settings: &Settings, path: &Path) -> Result<(String, String)> {
    let is_named = !settings.merges && path != "-";
    let time = if is_named {
        tapebox_sys::status(path).context(|| label(path))?.modified
    } else {
        tapebox_zone::now()
    };
    let format = TimeFormat::new(settings.date_format.as_deref().unwrap_or(LONG_ISO))?;
    let name = is_named.then(|| path.display().to_string());
    let title = settings.title.clone().or(name).unwrap_or_default();
    Ok((format.format(time), title))
}
