//! The report of `time`.

use std::time::Duration;

use crate::ast::Timing;
use crate::shell::Shell;
use crate::text::Bytes;

impl Shell {
    /// The sandbox does not count processor time, so user and system time show as zero.
    pub(super) fn report_time(&mut self, timing: Timing, real: Duration) {
        let format = match timing {
            Timing::Portable => b"real %2R\nuser %2U\nsys %2S".to_vec(),
            Timing::Default => self
                .get("TIMEFORMAT")
                .unwrap_or_else(|| b"\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS".to_vec()),
        };
        let mut rest = format.as_slice();
        let mut text = Bytes::new();
        while let Some(&byte) = rest.split_off_first() {
            if byte != b'%' || rest.is_empty() {
                text.push(byte);
                continue;
            }
            let mut take = |wanted: fn(&u8) -> bool| {
                rest.first()
                    .copied()
                    .filter(wanted)
                    .inspect(|_| rest = &rest[1..])
            };
            let precision =
                take(u8::is_ascii_digit).map_or(3, |digit| usize::from(digit - b'0').min(3));
            let long = take(|&byte| byte == b'l').is_some();
            let seconds = match take(|_| true) {
                Some(b'R') => truncated(real, precision),
                Some(b'U' | b'S') => 0.0,
                Some(b'P') => {
                    text.extend(b"0.00");
                    continue;
                }
                other => {
                    text.extend(other);
                    continue;
                }
            };
            let shown = if long {
                format!("{}m{:.precision$}s", seconds as u64 / 60, seconds % 60.0)
            } else {
                format!("{seconds:.precision$}")
            };
            text.extend(shown.bytes());
        }
        if !format.is_empty() {
            text.push(b'\n');
            self.write_error(text);
        }
    }
}

/// Bash cuts the other digits off, and does not round.
fn truncated(time: Duration, digits: usize) -> f64 {
    let scale = [1.0, 10.0, 100.0, 1000.0][digits];
    (time.as_secs_f64() * scale).trunc() / scale
}
