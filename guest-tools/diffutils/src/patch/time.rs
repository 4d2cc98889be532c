//! Reads the times in a diff's headers.

use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;

/// Reads either of the layouts that diff writes. `zone` applies if the text has no offset.
pub fn parse(text: &[u8], zone: TimeZone) -> Option<Timestamp> {
    let text = str::from_utf8(text).ok()?.trim();
    let layouts = [
        "%Y-%m-%d %H:%M:%S%.f %z",
        "%Y-%m-%d %H:%M:%S%.f",
        "%a %b %e %H:%M:%S %Y",
    ];
    let parsed = layouts
        .iter()
        .find_map(|layout| strtime::parse(layout, text).ok())?;
    parsed
        .to_timestamp()
        .or_else(|_| zone.to_timestamp(parsed.to_datetime()?))
        .ok()
}
