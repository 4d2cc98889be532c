//! Prints trees, with lines or as JSON.

use std::io::{self, Write};

use jiff::tz::TimeZone;
use tapebox_sys::Status;
use tapebox_toolkit::{FileKind, mode_letters, text};
use tapebox_zone::{format_time, whole_seconds};

use super::Settings;
use super::scan::Node;
use crate::json;

/// Before a child, before the last child, and before what lies below each of the two.
const UNICODE_LINES: [&str; 4] = ["├── ", "└── ", "│\u{a0}\u{a0} ", "    "];
const ASCII_LINES: [&str; 4] = ["|-- ", "`-- ", "|   ", "    "];

const HALF_YEAR: i64 = 6 * 31 * 86_400;

pub struct Printer<'a> {
    settings: &'a Settings,
    output: &'a mut dyn Write,
    lines: [&'static str; 4],
    /// The present, if times are shown.
    clock: Option<(i64, TimeZone)>,
    directories: usize,
    files: usize,
}

/// A fact about a file: its key in JSON, its value there, and its text in a listing.
type Fact = (&'static str, String, String);

impl<'a> Printer<'a> {
    pub fn new(settings: &'a Settings, output: &'a mut dyn Write) -> Self {
        let lines = match settings
            .value("--charset")
            .map(<[u8]>::to_ascii_lowercase)
            .as_deref()
        {
            _ if settings.has("-i") => [""; 4],
            None | Some(b"utf-8" | b"utf8") => UNICODE_LINES,
            Some(_) => ASCII_LINES,
        };
        let clock = settings
            .shows_times()
            .then(|| (jiff::Timestamp::now().as_second(), tapebox_zone::local()));
        Self {
            settings,
            output,
            lines,
            clock,
            directories: 0,
            files: 0,
        }
    }

    pub fn print(&mut self, trees: &[Node]) -> io::Result<()> {
        for tree in trees.iter().filter(|tree| tree.kind.is_some()) {
            if !(tree.is_directory() && tree.children.is_empty() && tree.note.is_none()) {
                self.count(tree);
            }
        }
        let total = self
            .settings
            .has("--du")
            .then(|| trees.iter().map(|tree| tree.size).sum());
        if self.settings.has("-J") {
            return self.print_json(trees, total);
        }
        for tree in trees {
            self.print_node(tree, &tree.name, "", "")?;
        }
        if self.settings.has("--noreport") {
            return Ok(());
        }
        let mut report = String::from("\n");
        if let Some(total) = total {
            let unit = if self.settings.has("-h") || self.settings.has("--si") {
                ""
            } else {
                " bytes"
            };
            report += &format!(" {}{unit} used in ", self.size(total));
        }
        report += &format!(
            "{} director{}",
            self.directories,
            if self.directories == 1 { "y" } else { "ies" }
        );
        if !self.settings.has("-d") {
            report += &format!(
                ", {} file{}",
                self.files,
                if self.files == 1 { "" } else { "s" }
            );
        }
        writeln!(self.output, "{report}")
    }

    fn count(&mut self, node: &Node) {
        *(if node.is_directory() {
            &mut self.directories
        } else {
            &mut self.files
        }) += 1;
        node.children.iter().for_each(|child| self.count(child));
    }

    fn child_name(&self, parent: &[u8], child: &Node) -> Vec<u8> {
        if self.settings.has("-f") {
            return [
                parent.strip_suffix(b"/").unwrap_or(parent),
                b"/",
                &child.name,
            ]
            .concat();
        }
        child.name.clone()
    }

    fn print_node(&mut self, node: &Node, name: &[u8], lead: &str, indent: &str) -> io::Result<()> {
        let facts: Vec<String> = self
            .facts(node)
            .into_iter()
            .map(|(.., shown)| shown)
            .filter(|shown| !shown.is_empty())
            .collect();
        let facts = if facts.is_empty() {
            String::new()
        } else {
            format!("[{}]  ", facts.join(" "))
        };
        let mut parts = [lead, &facts];
        if self.settings.has("--metafirst") {
            parts.reverse();
        }
        let mut line = parts.concat().into_bytes();
        self.push_name(name, &mut line);
        if let Some((target, _)) = &node.target {
            line.extend(b" -> ");
            self.push_name(target, &mut line);
        }
        if let Some(status) = node.final_status().filter(|_| self.settings.has("-F")) {
            line.extend(self.mark(&status));
        }
        if let Some(note) = &node.note {
            write!(line, "  [{note}]")?;
        }
        line.push(b'\n');
        self.output.write_all(&line)?;
        for (index, child) in node.children.iter().enumerate() {
            let last = usize::from(index + 1 == node.children.len());
            let [lead, indent] = [last, 2 + last].map(|line| [indent, self.lines[line]].concat());
            self.print_node(child, &self.child_name(name, child), &lead, &indent)?;
        }
        Ok(())
    }

    fn mark(&self, status: &Status) -> Option<u8> {
        match FileKind::of(status) {
            FileKind::Directory if !self.settings.has("-d") => Some(b'/'),
            FileKind::File if status.mode & 0o111 != 0 => Some(b'*'),
            FileKind::Fifo => Some(b'|'),
            _ => None,
        }
    }

    fn push_name(&self, name: &[u8], line: &mut Vec<u8>) {
        let quote = self.settings.has("-Q").then_some(b'"');
        line.extend(quote);
        for &byte in name {
            match byte {
                _ if !byte.is_ascii_control() || self.settings.has("-N") => line.push(byte),
                _ if self.settings.has("-q") => line.push(b'?'),
                _ => line.extend(format!("\\{byte:03o}").bytes()),
            }
        }
        line.extend(quote);
    }

    fn facts(&self, node: &Node) -> Vec<Fact> {
        let settings = self.settings;
        let mut facts = Vec::new();
        let Some(status) = node.status else {
            return facts;
        };
        for (option, key, number, width) in [
            ("--inodes", "inode", status.inode, 7),
            ("--device", "dev", status.device, 3),
        ] {
            if settings.has(option) {
                facts.push((key, number.to_string(), format!("{number:width$}")));
            }
        }
        if settings.has("-p") {
            facts.push((
                "mode",
                format!("\"{:04o}\"", status.permissions()),
                String::new(),
            ));
            facts.push((
                "prot",
                json::string(&mode_letters(&status)),
                mode_letters(&status),
            ));
        }
        for (option, key, id) in [("-u", "user", status.user), ("-g", "group", status.group)] {
            if settings.has(option) {
                let name = if id == 0 {
                    "root".into()
                } else {
                    id.to_string()
                };
                facts.push((key, json::string(&name), format!("{name:8}")));
            }
        }
        if settings.shows_sizes() {
            let shown = self.size(node.size);
            let rounded = settings.has("-h") || settings.has("--si");
            facts.push((
                "size",
                if rounded {
                    json::string(shown.trim())
                } else {
                    node.size.to_string()
                },
                shown,
            ));
        }
        if let Some((now, zone)) = &self.clock {
            let seconds = if settings.has("-c") {
                status.changed
            } else {
                status.modified
            }
            .seconds;
            let usual = if (now - HALF_YEAR..=*now).contains(&seconds) {
                "%b %e %H:%M"
            } else {
                "%b %e  %Y"
            };
            let shown = format_time(
                whole_seconds(seconds),
                zone,
                settings.value("--timefmt").unwrap_or(usual.as_bytes()),
            );
            facts.push(("time", json::string(&shown), shown));
        }
        facts
    }

    fn size(&self, bytes: u64) -> String {
        let (base, units) = match (self.settings.has("--si"), self.settings.has("-h")) {
            (true, _) => (1000, "kMGTPE"),
            (_, true) => (1024, "KMGTPE"),
            _ => return format!("{bytes:11}"),
        };
        let Some(power) = bytes
            .checked_ilog(base)
            .and_then(|power| power.checked_sub(1))
        else {
            return format!("{bytes:4}");
        };
        let value = (bytes / base.pow(power)) as f64 / base as f64;
        format!(
            "{value:3.*}{}",
            usize::from(value < 10.0),
            &units[power as usize..][..1]
        )
    }

    fn print_json(&mut self, trees: &[Node], total: Option<u64>) -> io::Result<()> {
        let (newline, indent) = self.json_spacing(1);
        write!(self.output, "[{newline}")?;
        for (index, tree) in trees.iter().enumerate() {
            self.print_json_node(tree, &tree.name, 1)?;
            write!(
                self.output,
                "{}{newline}",
                if index + 1 < trees.len() { "," } else { "" }
            )?;
        }
        if !self.settings.has("--noreport") {
            let size = total
                .map(|total| format!(",\"size\":{total}"))
                .unwrap_or_default();
            let files = if self.settings.has("-d") {
                String::new()
            } else {
                format!(",\"files\":{}", self.files)
            };
            let directories = self.directories;
            write!(
                self.output,
                ",{newline}{indent}{{\"type\":\"report\"{size},\"directories\":{directories}{files}}}"
            )?;
        }
        writeln!(self.output, "{newline}]")
    }

    fn json_spacing(&self, depth: usize) -> (&'static str, String) {
        if self.settings.has("-i") {
            ("", String::new())
        } else {
            ("\n", "  ".repeat(depth))
        }
    }

    fn print_json_node(&mut self, node: &Node, name: &[u8], depth: usize) -> io::Result<()> {
        let (newline, indent) = self.json_spacing(depth);
        let kind = match node.kind {
            Some(FileKind::Directory) => "directory",
            Some(FileKind::File) => "file",
            Some(FileKind::Link) => "link",
            Some(FileKind::Character) => "char",
            Some(FileKind::Block) => "block",
            Some(FileKind::Fifo) => "fifo",
            Some(FileKind::Socket) => "socket",
            None => "unknown",
        };
        write!(
            self.output,
            "{indent}{{\"type\":\"{kind}\",\"name\":{}",
            json::string(&text(name))
        )?;
        if let Some((target, _)) = &node.target {
            write!(self.output, ",\"target\":{}", json::string(&text(target)))?;
        }
        for (key, value, _) in self.facts(node) {
            write!(self.output, ",\"{key}\":{value}")?;
        }
        if let Some(note) = &node.note {
            write!(self.output, ",\"contents\":[{{\"error\": \"{note}\"}}]")?;
        }
        for (index, child) in node.children.iter().enumerate() {
            write!(
                self.output,
                ",{}{newline}",
                if index == 0 { "\"contents\":[" } else { "" }
            )?;
            self.print_json_node(child, &self.child_name(name, child), depth + 1)?;
        }
        if !node.children.is_empty() {
            write!(self.output, "{newline}{indent}]")?;
        }
        self.output.write_all(b"}")
    }
}
