//! The patterns of `-P` and `-I`, and `.gitignore` files.

use tapebox_toolkit::{Glob, GlobOptions, path};

#[derive(Default)]
pub struct Patterns(Vec<(Glob, bool)>);

impl Patterns {
    pub fn add(&mut self, alternatives: &[u8], ignore_case: bool) {
        for pattern in alternatives.split(|&byte| byte == b'|') {
            let (pattern, directories_only) = strip_slash(pattern);
            let glob = Glob::new(
                pattern,
                GlobOptions {
                    ignore_case,
                    ..GlobOptions::default()
                },
            );
            self.0.push((glob, directories_only));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, name: &[u8], is_directory: bool) -> bool {
        self.0.iter().any(|(glob, directories_only)| {
            (is_directory || !directories_only) && glob.matches(name)
        })
    }
}

fn strip_slash(pattern: &[u8]) -> (&[u8], bool) {
    pattern
        .strip_suffix(b"/")
        .map_or((pattern, false), |stripped| (stripped, true))
}

/// A line of a `.gitignore`.
pub struct IgnoreRule {
    /// How much of a path is the directory that holds the file, with its slash.
    base_length: usize,
    /// None stands for `**`.
    components: Vec<Option<Glob>>,
    directories_only: bool,
    negated: bool,
}

impl IgnoreRule {
    /// `directory` ends with a slash.
    pub fn read(directory: &[u8]) -> Vec<Self> {
        let content = std::fs::read(path(&[directory, b".gitignore"].concat())).unwrap_or_default();
        let lines = content
            .split(|&byte| byte == b'\n')
            .map(<[u8]>::trim_ascii_end);
        let rules = lines.filter(|line| !line.is_empty() && !line.starts_with(b"#"));
        rules.map(|line| Self::new(line, directory.len())).collect()
    }

    fn new(line: &[u8], base_length: usize) -> Self {
        let negated = line.starts_with(b"!");
        let (pattern, directories_only) = strip_slash(&line[usize::from(negated)..]);
        let mut components = if pattern.contains(&b'/') {
            Vec::new()
        } else {
            vec![None]
        };
        let glob = |part: &[u8]| Glob::new(part, GlobOptions::default());
        for part in pattern
            .split(|&byte| byte == b'/')
            .filter(|part| !part.is_empty())
        {
            components.push((part != b"**").then(|| glob(part)));
        }
        // `dir/**` is what lies inside, without the directory itself.
        if components.last().is_some_and(Option::is_none) {
            components.push(Some(glob(b"*")));
        }
        Self {
            base_length,
            components,
            directories_only,
            negated,
        }
    }

    /// The last rule that matches decides.
    pub fn ignore(rules: &[Self], path: &[u8], is_directory: bool) -> bool {
        let applies = |rule: &&Self| (is_directory || !rule.directories_only) && rule.matches(path);
        rules
            .iter()
            .rfind(applies)
            .is_some_and(|rule| !rule.negated)
    }

    fn matches(&self, path: &[u8]) -> bool {
        let names: Vec<&[u8]> = path[self.base_length..]
            .split(|&byte| byte == b'/')
            .collect();
        // How many names the components so far can have matched, in ascending order.
        let mut reached = vec![0];
        for component in &self.components {
            reached = match (component, reached.first()) {
                (_, None) => return false,
                (None, Some(&least)) => (least..=names.len()).collect(),
                (Some(glob), _) => (reached.iter())
                    .filter(|&&count| names.get(count).is_some_and(|name| glob.matches(name)))
                    .map(|count| count + 1)
                    .collect(),
            };
        }
        reached.last() == Some(&names.len())
    }
}
