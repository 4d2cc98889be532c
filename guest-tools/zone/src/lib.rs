//! The local time zone. It is apart from the toolkit because it brings in the zone database.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use tapebox_toolkit::{quote, warn};

/// The zone that `TZ` gives, by name or as a POSIX rule, and UTC without it.
///
/// An unknown zone is UTC too, as in C, but with one warning.
pub fn local() -> TimeZone {
    static LOCAL: LazyLock<TimeZone> = LazyLock::new(|| {
        let name = std::env::var_os("TZ").unwrap_or_default();
        match name.as_encoded_bytes() {
            b"" | b"UTC" => TimeZone::UTC,
            name => TimeZone::try_system().unwrap_or_else(|_| {
                warn(format_args!(
                    "warning: unknown time zone {} in TZ; using UTC",
                    quote(name)
                ));
                TimeZone::UTC
            }),
        }
    });
    LOCAL.clone()
}
