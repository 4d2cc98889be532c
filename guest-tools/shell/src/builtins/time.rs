//! Formats times, for `printf '%(...)T'` and prompts.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use crate::quoting;
use crate::shell::Shell;
use crate::text::Bytes;

unsafe extern "C" {
    fn strftime(
        buffer: *mut c_char,
        size: usize,
        format: *const c_char,
        time: *const libc::tm,
    ) -> usize;
}

/// Nothing if wasi-libc does not know one of the conversions.
fn format_in_utc(format: &[u8], seconds: i64) -> Option<Bytes> {
    let format = CString::new(format).ok()?;
    let mut time = MaybeUninit::uninit();
    let mut text = vec![0u8; 128 + 32 * format.count_bytes()];
    // SAFETY: `gmtime_r` fills `time` unless it returns null, and `strftime` gets `text`'s own size.
    let length = unsafe {
        let time = libc::gmtime_r(&raw const seconds, time.as_mut_ptr()).as_ref()?;
        strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), time)
    };
    text.truncate(length);
    (length > 0).then_some(text)
}

impl Shell {
    pub fn format_time(&mut self, format: &[u8], seconds: i64) -> Bytes {
        let format = if format.is_empty() { b"%X" } else { format };
        let zone = self
            .variables
            .get("TZ")
            .filter(|zone| zone.has(crate::variables::EXPORTED))
            .and_then(|zone| zone.scalar());
        if zone.is_none_or(|zone| matches!(&zone[..], b"" | b"UTC" | b"UTC0"))
            && let Some(text) = format_in_utc(format, seconds)
        {
            return text;
        }
        // `date` knows the zones and GNU's conversions.
        let command = [
            format!("/bin/date -d @{seconds} +").into_bytes(),
            quoting::single(format),
        ]
        .concat();
        let statuses = (self.status, self.substitution_status);
        let captured = self.descriptors.captured.take();
        let text = self.substitute_text(&command).unwrap_or_default();
        self.descriptors.captured = captured;
        (self.status, self.substitution_status) = statuses;
        text
    }
}
