//! The colours that `GREP_COLORS` sets.

use std::io::{self, Write};

use tapebox_toolkit::Stdout;

/// The escapes around a piece of output. Both are empty for no colour.
#[derive(Default)]
pub struct Color {
    start: String,
    end: &'static str,
}

impl Color {
    pub fn is_set(&self) -> bool {
        !self.start.is_empty()
    }

    pub fn start(&self) -> io::Result<()> {
        Stdout.write_all(self.start.as_bytes())
    }

    #[inline]
    pub fn paint(&self, text: &[u8]) -> io::Result<()> {
        if !self.is_set() {
            return Stdout.write_all(text);
        }
        [self.start.as_bytes(), text, self.end.as_bytes()]
            .iter()
            .try_for_each(|part| Stdout.write_all(part))
    }
}

#[derive(Default)]
pub struct Colors {
    pub selected_match: Color,
    pub context_match: Color,
    pub selected_line: Color,
    pub context_line: Color,
    pub file_name: Color,
    pub line_number: Color,
    pub byte_offset: Color,
    pub separator: Color,
    /// Whether `-v` swaps the two colours of lines.
    pub reversible: bool,
}

impl Colors {
    pub fn from_environment() -> Self {
        let is_code = |code: &str| {
            code.bytes()
                .all(|byte| byte == b';' || byte.is_ascii_digit())
        };
        let legacy = std::env::var("GREP_COLOR")
            .ok()
            .filter(|code| !code.is_empty() && is_code(code));
        let given = std::env::var("GREP_COLORS").unwrap_or_default();
        let all = format!(
            "mt={}:fn=35:ln=32:bn=32:se=36:{given}",
            legacy.as_deref().unwrap_or("01;31")
        );
        let entries = all
            .split(':')
            .map(|entry| entry.split_once('=').unwrap_or((entry, "")));
        let entries: Vec<_> = entries.take_while(|(_, code)| is_code(code)).collect();
        let find = |names: &[&str]| {
            entries
                .iter()
                .rfind(|(name, _)| names.contains(name))
                .map(|&(_, code)| code)
        };
        let (erase, end) = if find(&["ne"]).is_some() {
            ("", "\x1b[m")
        } else {
            ("\x1b[K", "\x1b[m\x1b[K")
        };
        let color = |names: &[&str]| match find(names) {
            None | Some("") => Color::default(),
            Some(code) => Color {
                start: format!("\x1b[{code}m{erase}"),
                end,
            },
        };
        Self {
            selected_match: color(&["ms", "mt"]),
            context_match: color(&["mc", "mt"]),
            selected_line: color(&["sl"]),
            context_line: color(&["cx"]),
            file_name: color(&["fn"]),
            line_number: color(&["ln"]),
            byte_offset: color(&["bn"]),
            separator: color(&["se"]),
            reversible: find(&["rv"]).is_some(),
        }
    }
}
