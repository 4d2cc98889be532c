//! Writes hunks that failed, as a diff.

use super::header::{Format, Header};
use super::hunk::{Hunk, Line, Side};

pub struct Rejects<'a> {
    pub header: &'a Header,
    pub unified: bool,
    pub text: Vec<u8>,
    pub count: usize,
}

impl Rejects<'_> {
    /// `growth` moves the hunk's line numbers to those of the patched file.
    pub fn add(&mut self, hunk: &Hunk, reversed: bool, growth: i64) {
        if self.count == 0 {
            self.add_header(reversed);
        }
        self.count += 1;
        if self.unified {
            self.add_unified(hunk, growth)
        } else {
            self.add_context(hunk, growth)
        }
    }

    fn write(&mut self, parts: &[&[u8]]) {
        parts
            .iter()
            .for_each(|part| self.text.extend_from_slice(part));
    }

    fn add_header(&mut self, reversed: bool) {
        let header = self.header;
        if let Some(name) = &header.index_name {
            self.write(&[b"Index: ", name, b"\n"]);
        }
        let marks = if self.unified {
            [b"--- ", b"+++ "]
        } else {
            [b"*** ", b"--- "]
        };
        for (mark, side) in marks.into_iter().zip([reversed, !reversed]) {
            let version = &header.versions[usize::from(side)];
            self.write(&[
                mark,
                version.name.as_deref().unwrap_or(b"/dev/null"),
                &version.time_text,
                b"\n",
            ]);
        }
    }

    fn add_unified(&mut self, hunk: &Hunk, growth: i64) {
        let [old, new] =
            [&hunk.old, &hunk.new].map(|side| match (side.start + growth, side.length()) {
                (start, 0) => format!("{},0", start - 1),
                (start, 1) => start.to_string(),
                (start, length) => format!("{start},{length}"),
            });
        self.write(&[
            format!("@@ -{old} +{new} @@").as_bytes(),
            &hunk.heading,
            b"\n",
        ]);
        let mut context = hunk.old.lines.iter().filter(|line| line.is_context());
        for (removed, added) in hunk.steps() {
            removed.iter().for_each(|line| self.add_line(b"-", line));
            added.iter().for_each(|line| self.add_line(b"+", line));
            context
                .next()
                .into_iter()
                .for_each(|line| self.add_line(b" ", line));
        }
    }

    fn add_context(&mut self, hunk: &Hunk, growth: i64) {
        let range = |side: &Side| match (side.start + growth, side.length()) {
            (_, 0) => "0".to_owned(),
            (start, 1) => start.to_string(),
            (start, length) => format!("{start},{}", start + length - 1),
        };
        let new_style = self.header.new_style || self.header.format == Format::Unified;
        let (stars, dashes) = if new_style {
            (" ****", " ----")
        } else {
            ("", " -----")
        };
        self.write(&[b"***************", &hunk.heading, b"\n"]);
        for (side, other, opener, closer) in [
            (&hunk.old, &hunk.new, "***", stars),
            (&hunk.new, &hunk.old, "---", dashes),
        ] {
            self.write(&[format!("{opener} {}{closer}\n", range(side)).as_bytes()]);
            let mut context = side.lines.iter().filter(|line| line.is_context());
            for (own, facing) in side
                .lines
                .split(Line::is_context)
                .zip(other.lines.split(Line::is_context))
            {
                let replaced = self.header.format == Format::Unified && !facing.is_empty();
                own.iter().for_each(|line| {
                    self.add_line(&[if replaced { b'!' } else { line.mark }, b' '], line)
                });
                context
                    .next()
                    .into_iter()
                    .for_each(|line| self.add_line(b"  ", line));
            }
        }
    }

    fn add_line(&mut self, mark: &[u8], line: &Line) {
        self.write(&[mark, &line.text]);
        if !line.text.ends_with(b"\n") {
            self.write(&[b"\n\\ No newline at end of file\n"]);
        }
    }
}
