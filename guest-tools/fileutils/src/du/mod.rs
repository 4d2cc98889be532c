//! `du`: sums disk usage.

mod options;

use std::collections::HashSet;
use std::io::BufRead;

use tapebox_sys::{Status, Time};
use tapebox_toolkit::{Arguments, Failure, Input, quote_label, quote_name, quote_value, status_at};

use crate::common::console::{self, Context, Result, explain};
use crate::common::file::allocated_size;
use crate::common::size::Scale;
use crate::common::time::TimeFormat;
use crate::common::walk::{Node, Step, Walk};
use options::{Follow, SYNTAX, Settings};

pub fn run(arguments: Arguments) -> Result {
    let mut settings = Settings::default();
    let operands = SYNTAX.parse(arguments, &mut settings)?;
    settings.resolve_conflicts()?;
    let mut du = Du {
        settings: &settings,
        scale: settings.effective_scale(),
        time_format: settings.time.map(|_| settings.time_format()).transpose()?,
        may_meet_twice: operands.len() > 1
            || settings.list.is_some()
            || settings.follow == Follow::Always,
        counted: HashSet::new(),
        total: Usage::default(),
    };
    match (&settings.list, &operands[..]) {
        (None, []) => du.measure("."),
        (None, _) => operands.iter().for_each(|operand| du.measure(operand)),
        (Some(list), []) => du.measure_listed(list)?,
        (Some(_), [extra, ..]) => {
            let reason = "file operands cannot be combined with --files0-from";
            return Err(Failure::usage(format!(
                "extra operand {}\n{reason}",
                quote_value(extra)
            )));
        }
    }
    if settings.total {
        du.print(du.total, "total");
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// Bytes, or files with `--inodes`.
    amount: u64,
    latest: Option<Time>,
}

impl Usage {
    fn add(&mut self, other: Usage) {
        self.amount = self.amount.saturating_add(other.amount);
        self.latest = self.latest.max(other.latest);
    }
}

/// A directory that is being summed.
struct Directory {
    status: Status,
    usage: Usage,
}

struct Du<'a> {
    settings: &'a Settings,
    scale: Scale,
    time_format: Option<TimeFormat>,
    /// Whether even a file with one name can be reached in two ways.
    may_meet_twice: bool,
    counted: HashSet<(u64, u64)>,
    total: Usage,
}

impl Du<'_> {
    fn measure_listed(&mut self, list: &str) -> Result {
        let label = quote_label(list);
        let names = Input::open(list.as_bytes())
            .context(|| format!("cannot open {} for reading", quote_name(list)))?;
        for (number, name) in (1..).zip(names.split(0)) {
            match String::from_utf8(name.context(|| format!("{label}: read error"))?).as_deref() {
                Ok("") => console::fail(format!("{label}:{number}: invalid zero-length file name")),
                Ok("-") if list == "-" => {
                    console::fail(
                        "when reading file names from stdin, no file name of '-' allowed",
                    );
                }
                Ok(name) => self.measure(name),
                Err(_) => console::fail(format!("{label}:{number}: file name is not valid UTF-8")),
            }
        }
        Ok(())
    }

    fn measure(&mut self, root: &str) {
        if root.is_empty() {
            return console::fail("invalid zero-length file name");
        }
        let mut walk = Walk::new(root);
        while let Some(step) = walk.step() {
            let (node, usage, is_directory) = match step {
                Step::Leave(node, Directory { usage, .. }) => (node, usage, true),
                Step::Visit(node) => {
                    let Some(status) = self.admit(&node, &mut walk) else {
                        continue;
                    };
                    let usage = self.usage_of(&status);
                    self.total.add(usage);
                    if status.is_dir() {
                        let name = quote_name(&node.path);
                        let entered = walk.enter(node, Directory { status, usage });
                        console::report(
                            entered.context(|| format!("cannot read directory {name}")),
                        );
                        continue;
                    }
                    (node, usage, false)
                }
            };
            if let Some(parent) = walk.ancestors().next()
                && !(is_directory && self.settings.separate_directories)
            {
                parent.usage.add(usage);
            }
            if self.is_shown(&node, is_directory, usage) {
                self.print(usage, &node.path);
            }
        }
    }

    /// The status of a file that counts.
    fn admit(&mut self, node: &Node, walk: &mut Walk<Directory>) -> Option<Status> {
        let settings = self.settings;
        if settings.excludes(&node.path) {
            return None;
        }
        let follow = settings.follow == Follow::Always
            || (settings.follow == Follow::Operands && node.depth == 0);
        let status = status_at(&node.path, follow)
            .map_err(|error| {
                console::fail(explain(
                    format!("cannot access {}", quote_name(&node.path)),
                    &error,
                ))
            })
            .ok()?;
        let is_elsewhere = settings.one_file_system
            && walk
                .ancestors()
                .any(|ancestor| ancestor.status.device != status.device);
        let is_loop = status.is_dir()
            && walk
                .ancestors()
                .any(|ancestor| ancestor.status.is_same_file(&status));
        if is_elsewhere || is_loop {
            return None;
        }
        let may_repeat = self.may_meet_twice || (status.links > 1 && !status.is_dir());
        (settings.count_links || !may_repeat || self.counted.insert((status.device, status.inode)))
            .then_some(status)
    }

    fn usage_of(&self, status: &Status) -> Usage {
        let amount = match self.settings {
            Settings { inodes: true, .. } => 1,
            Settings { apparent: true, .. } => status.size,
            _ => allocated_size(status),
        };
        Usage {
            amount,
            latest: self.settings.time.map(|field| field.of(status)),
        }
    }

    fn is_shown(&self, node: &Node, is_directory: bool, usage: Usage) -> bool {
        let Settings {
            all,
            max_depth,
            threshold,
            ..
        } = *self.settings;
        let amount = i128::from(usage.amount);
        (is_directory || all || node.depth == 0)
            && max_depth.is_none_or(|limit| node.depth <= limit)
            && if threshold < 0 {
                amount <= -threshold
            } else {
                amount >= threshold
            }
    }

    fn print(&mut self, usage: Usage, name: &str) {
        let mut line = self.scale.format(usage.amount) + "\t";
        if let Some(format) = &self.time_format {
            line += &usage
                .latest
                .map_or("?".to_owned(), |time| format.format(time));
            line.push('\t');
        }
        line += name;
        line.push(if self.settings.null { '\0' } else { '\n' });
        console::print(line);
    }
}
