//! Prompt strings, for `$PS4` and `${name@P}`, and the lines that `set -x` writes.

use crate::options::XTRACE;
use crate::quoting::{self, Escapes};
use crate::shell::Shell;
use crate::text::{Bytes, decimal, digits, split_once};
use crate::variables::now;

impl Shell {
    pub fn expand_prompt(&mut self, mut prompt: &[u8]) -> Bytes {
        let mut text = Vec::new();
        while let Some(&byte) = prompt.split_off_first() {
            match (byte, prompt.first()) {
                (b'\\', Some(b'a' | b'e' | b'n' | b'r' | b'0'..=b'7' | b'\\')) => {
                    quoting::decode_escape(&mut prompt, Escapes::AnsiQuotes, &mut text)
                }
                (b'\\', Some(_)) if let Some(value) = self.prompt_escape(&mut prompt) => {
                    quoting::push_escaped(&mut text, &value, b"\\$`")
                }
                _ => text.push(byte),
            }
        }
        let (status, substitution_status, options) =
            (self.status, self.substitution_status, self.options);
        self.options.set(XTRACE, false);
        let expanded = self.expand_string(&text).unwrap_or(text);
        (self.status, self.substitution_status, self.options) =
            (status, substitution_status, options);
        expanded
    }

    /// Takes an escape from the front of `prompt`, if it is a known one.
    fn prompt_escape(&mut self, prompt: &mut &[u8]) -> Option<Bytes> {
        let base_name = |path: &[u8]| {
            path.rsplit(|&byte| byte == b'/')
                .next()
                .filter(|name| !name.is_empty())
                .unwrap_or(path)
                .to_vec()
        };
        let time = |shell: &mut Self, format: &[u8]| {
            shell.format_time(format, now().as_secs().cast_signed())
        };
        let mut rest = &prompt[1..];
        let value = match prompt[0] {
            b'[' | b']' => Vec::new(),
            b'$' => b"#".to_vec(),
            b'u' => b"root".to_vec(),
            b'h' | b'H' => b"tapebox".to_vec(),
            b's' => base_name(&self.name),
            b'v' => b"5.2".to_vec(),
            b'V' => b"5.2.15".to_vec(),
            b'l' => b"tty".to_vec(),
            b'!' | b'#' => b"1".to_vec(),
            b'j' => decimal(self.jobs.list.len()),
            b'w' => self.abbreviate_home(&self.directory),
            b'W' => base_name(&self.abbreviate_home(&self.directory)),
            b'd' => time(self, b"%a %b %d"),
            b't' => time(self, b"%H:%M:%S"),
            b'T' => time(self, b"%I:%M:%S"),
            b'@' => time(self, b"%I:%M %p"),
            b'A' => time(self, b"%H:%M"),
            b'D' => {
                let format;
                (format, rest) = split_once(rest.strip_prefix(b"{")?, b'}')?;
                time(self, format)
            }
            _ => return None,
        };
        *prompt = rest;
        Some(value)
    }

    pub fn trace(&mut self, text: &[u8]) {
        let prompt = self.expand_prompt(&self.get("PS4").unwrap_or_default());
        let depth = crate::text::characters(&prompt)
            .next()
            .unwrap_or_default()
            .repeat(self.trace_depth);
        let number = self
            .get("BASH_XTRACEFD")
            .and_then(|number| digits(&number))
            .unwrap_or(2);
        // A trace that cannot be written must not change what the script does.
        let _ = self
            .descriptors
            .write(number, &[&depth[..], &prompt, text, b"\n"].concat());
    }

    pub fn trace_words(&mut self, words: &[Bytes]) {
        let mut shown = Vec::new();
        for word in words {
            if self.array_arguments.contains(word) {
                self.trace(word);
                shown.push(crate::text::leading_name(word).into());
            } else {
                shown.push(quoting::traced(word));
            }
        }
        self.trace(&shown.join(&b' '));
    }
}
