//! Which files and members are meant. Most of these options apply to the names after them.

use std::collections::HashMap;
use std::io::{self, Read};

use tapebox_toolkit::{Failure, Glob, GlobOptions, Input, path, quote, text, warn};

use super::report::Report;
use super::settings::Settings;
use super::{cannot, fatal, names};
use crate::system::without_last_slashes;

const VERSION_CONTROL: &str = "CVS .cvsignore RCS SCCS .svn .git .gitignore .gitattributes .gitmodules .arch-ids {arch} \
    =RELEASE-ID =meta-update =update .bzr .bzrignore .bzrtags .hg .hgignore .hgtags _darcs";
const BACKUPS: &str = ".#* *~ #*#";

/// How patterns match. None is the default, which differs between members and exclusions.
#[derive(Clone, Copy, Default)]
struct Matching {
    wildcards: Option<bool>,
    anchored: Option<bool>,
    literal_slash: bool,
    ignore_case: bool,
    no_recursion: bool,
}

struct Pattern {
    glob: Glob,
    anchored: bool,
}

impl Pattern {
    fn new(text: &[u8], matching: Matching, excludes: bool) -> Self {
        let literal = || {
            text.iter()
                .flat_map(|&byte| {
                    b"\\*?["
                        .contains(&byte)
                        .then_some(b'\\')
                        .into_iter()
                        .chain([byte])
                })
                .collect()
        };
        let text: Vec<u8> = if matching.wildcards.unwrap_or(excludes) {
            text.to_vec()
        } else {
            literal()
        };
        let Matching {
            ignore_case,
            literal_slash,
            no_recursion,
            ..
        } = matching;
        let options = GlobOptions {
            ignore_case,
            literal_slash,
            leading_directory: !no_recursion,
            ..GlobOptions::default()
        };
        Self {
            glob: Glob::new(&text, options),
            anchored: matching.anchored.unwrap_or(!excludes),
        }
    }

    fn matches(&self, name: &[u8]) -> bool {
        let mut tails = (1..name.len())
            .filter(|&at| name[at - 1] == b'/')
            .map(|at| &name[at..]);
        self.glob.matches(name) || !self.anchored && tails.any(|tail| self.glob.matches(tail))
    }
}

pub struct Name {
    pub text: Vec<u8>,
    pub directory: Vec<u8>,
    matching: Matching,
    /// How many exclusions and tags stand before it.
    exclusions: usize,
    tags: usize,
}

impl Name {
    pub fn recurses(&self) -> bool {
        !self.matching.no_recursion
    }
}

/// How much of a directory is archived if it holds a certain file.
#[derive(Clone, Copy, PartialEq)]
pub enum Spared {
    DirectoryAndTag,
    Directory,
    Nothing,
}

pub struct Tag {
    pub name: Vec<u8>,
    /// What the file must start with.
    pub signature: &'static [u8],
    pub spared: Spared,
}

#[derive(Default)]
pub struct Selection {
    pub names: Vec<Name>,
    /// Whether there were names or a list, even an empty one.
    pub is_explicit: bool,
    exclusions: Vec<Pattern>,
    tags: Vec<Tag>,
    directory: Vec<u8>,
    matching: Matching,
    null_separated: bool,
    verbatim: bool,
    keep_backslashes: bool,
    /// The options since the last name.
    idle: Vec<String>,
}

fn read_list(name: &[u8]) -> io::Result<Vec<u8>> {
    let mut list = Vec::new();
    let read = Input::open(name).and_then(|mut input| input.read_to_end(&mut list));
    read.map(|_| list)
}

impl Selection {
    pub fn add_name(&mut self, text: &[u8]) {
        self.add_exact_name(if self.keep_backslashes {
            text.to_vec()
        } else {
            names::unescaped(text)
        });
    }

    fn add_exact_name(&mut self, text: Vec<u8>) {
        let (directory, exclusions, tags) = (
            self.directory.clone(),
            self.exclusions.len(),
            self.tags.len(),
        );
        self.names.push(Name {
            text,
            directory,
            matching: self.matching,
            exclusions,
            tags,
        });
        self.is_explicit = true;
        self.idle.clear();
    }

    pub fn accept(&mut self, option: &str, value: &[u8]) -> Result<(), Failure> {
        let on = !option.starts_with("--no-");
        match option.replacen("--no-", "--", 1).as_str() {
            "--add-file" => {
                self.add_name(value);
                return Ok(());
            }
            "-T" => return self.add_list(value),
            "-C" => {
                self.directory = path(&self.directory)
                    .join(path(value))
                    .into_os_string()
                    .into_encoded_bytes()
            }
            "-X" => read_list(value)
                .map_err(|error| fatal(Failure::io(value, &error).message))?
                .split(|&byte| byte == b'\n')
                .for_each(|line| self.exclude(line.trim_ascii_end())),
            "--anchored" => self.matching.anchored = Some(on),
            "--exclude" => self.exclude(value),
            "--exclude-backups" => BACKUPS
                .split(' ')
                .for_each(|pattern| self.exclude(pattern.as_bytes())),
            "--exclude-vcs" => VERSION_CONTROL
                .split(' ')
                .for_each(|name| self.exclude(name.as_bytes())),
            "--ignore-case" => self.matching.ignore_case = on,
            "--null" => (self.null_separated, self.verbatim) = (on, on),
            "--recursion" => self.matching.no_recursion = !on,
            "--unquote" => self.keep_backslashes = !on,
            "--verbatim-files-from" => self.verbatim = on,
            "--wildcards" => self.matching.wildcards = Some(on),
            "--wildcards-match-slash" => self.matching.literal_slash = !on,
            _ if option.starts_with("--exclude-caches") || option.starts_with("--exclude-tag") => {
                let spared = match option.rsplit('-').next() {
                    Some("all") => Spared::Nothing,
                    Some("under") => Spared::Directory,
                    _ => Spared::DirectoryAndTag,
                };
                self.tags.push(match option.contains("caches") {
                    true => Tag {
                        name: b"CACHEDIR.TAG".to_vec(),
                        signature: b"Signature: 8a477f597d28d172789f06886806bc55",
                        spared,
                    },
                    false => Tag {
                        name: value.to_vec(),
                        signature: b"",
                        spared,
                    },
                });
            }
            _ => return Err(Failure::unsupported(option)),
        }
        let option = if option == "-X" {
            "--exclude-from"
        } else {
            option
        };
        self.idle.push(if value.is_empty() {
            option.into()
        } else {
            format!("{option} {}", quote(value))
        });
        Ok(())
    }

    fn exclude(&mut self, pattern: &[u8]) {
        if !pattern.is_empty() {
            self.exclusions
                .push(Pattern::new(pattern, self.matching, true));
        }
    }

    fn add_list(&mut self, name: &[u8]) -> Result<(), Failure> {
        let list = read_list(name).map_err(|error| fatal(cannot(name, "stat", &error)))?;
        let with_nulls = self.null_separated || list.contains(&0);
        if with_nulls && !self.null_separated {
            warn(format_args!(
                "{}: file name read contains nul character",
                names::in_message(name)
            ));
        }
        for entry in list
            .split(|&byte| byte == if with_nulls { 0 } else { b'\n' })
            .filter(|entry| !entry.is_empty())
        {
            let option = entry.trim_ascii();
            if self.verbatim || with_nulls {
                self.add_exact_name(entry.to_vec());
            } else if !option.starts_with(b"-") {
                self.add_name(entry);
            } else if let Some(directory) = option
                .strip_prefix(b"-C")
                .or(option.strip_prefix(b"--directory="))
            {
                self.accept("-C", directory.trim_ascii_start())?;
            } else {
                return Err(Failure::unsupported(format_args!(
                    "{} in a list of files",
                    text(option)
                )));
            }
        }
        self.is_explicit = true;
        self.idle.clear();
        Ok(())
    }

    /// Whether a file found through `origin` is to be left out.
    pub fn excludes(&self, origin: &Name, name: &[u8]) -> bool {
        self.exclusions[..origin.exclusions]
            .iter()
            .any(|pattern| pattern.matches(name))
    }

    pub fn tags(&self, origin: &Name) -> &[Tag] {
        &self.tags[..origin.tags]
    }

    pub fn report_idle_options(&self, report: &Report) {
        if self.idle.is_empty() || !report.writes_members() {
            return;
        }
        report.error(
            "The following options were used after any non-optional arguments in archive create or update mode.  \
             These options are positional and affect only arguments that follow them.  Please, rearrange them properly.",
        );
        self.idle
            .iter()
            .for_each(|option| report.error(format_args!("{option} has no effect")));
    }
}

/// Picks the members of an archive that were asked for.
pub struct Chooser<'a> {
    settings: &'a Settings,
    /// The names that are plain paths, by their text. There may be very many.
    plain: HashMap<&'a [u8], usize>,
    patterns: Vec<(usize, Pattern)>,
    /// For each name, how many members it has matched.
    matched: Vec<u64>,
}

impl<'a> Chooser<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let names = &settings.selection.names;
        let mut chooser = Self {
            settings,
            plain: HashMap::new(),
            patterns: Vec::new(),
            matched: vec![0; names.len()],
        };
        for (index, name) in names.iter().enumerate().rev() {
            let text = without_last_slashes(&name.text);
            match name.matching {
                Matching {
                    wildcards: None | Some(false),
                    anchored: None | Some(true),
                    ignore_case: false,
                    ..
                } => {
                    chooser.plain.insert(text, index);
                }
                matching => chooser
                    .patterns
                    .push((index, Pattern::new(text, matching, false))),
            }
        }
        chooser
    }

    /// The directory for the member, if it is wanted.
    pub fn choose(&mut self, member: &[u8]) -> Option<&'a [u8]> {
        let selection = &self.settings.selection;
        let member = without_last_slashes(member);
        let mut directory = &selection.directory;
        if !selection.names.is_empty() {
            let leading =
                (1..=member.len()).filter(|&end| member.get(end).is_none_or(|&byte| byte == b'/'));
            let plain = leading.filter_map(|end| {
                self.plain
                    .get(&member[..end])
                    .filter(|&&index| end == member.len() || selection.names[index].recurses())
            });
            let patterns = self
                .patterns
                .iter()
                .filter(|(_, pattern)| pattern.matches(member))
                .map(|(index, _)| index);
            let index = *plain.chain(patterns).min()?;
            let name = &selection.names[index];
            let is_below = member.get(without_last_slashes(&name.text).len()) == Some(&b'/');
            if !is_below || self.matched[index] == 0 || self.settings.occurrence.is_none() {
                self.matched[index] += 1;
            }
            if self
                .settings
                .occurrence
                .is_some_and(|wanted| wanted != self.matched[index])
            {
                return None;
            }
            directory = &name.directory;
        }
        (!selection
            .exclusions
            .iter()
            .any(|pattern| pattern.matches(member)))
        .then_some(directory)
    }

    pub fn report_missing(&self, report: &Report) {
        let mut hinted = false;
        for (name, &matched) in self.settings.selection.names.iter().zip(&self.matched) {
            let shown = names::in_message(without_last_slashes(&name.text));
            if matched == 0 {
                let looks_like_glob = name.matching.wildcards.is_none()
                    && name.text.iter().any(|byte| b"*?[".contains(byte));
                if looks_like_glob && !std::mem::replace(&mut hinted, true) {
                    warn("Pattern matching characters used in file names");
                    warn(
                        "Use --wildcards to enable pattern matching, or --no-wildcards to suppress this warning",
                    );
                }
                report.error(format_args!("{shown}: Not found in archive"));
            } else if self
                .settings
                .occurrence
                .is_some_and(|wanted| matched < wanted)
            {
                report.error(format_args!(
                    "{shown}: Required occurrence not found in archive"
                ));
            }
        }
    }
}
