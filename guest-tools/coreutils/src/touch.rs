//! What makes uutils' `touch` read a date as GNU's does.

use std::ffi::OsString;

use tapebox_fileutils::common::date;
use tapebox_uutils::replace_value;

pub fn respell_date(args: &mut [OsString]) -> Option<()> {
    // Most calls have no option, and are spared a second parse.
    (args.iter()).find(|word| word.as_encoded_bytes().starts_with(b"-"))?;
    let matches = uu_touch::uu_app().try_get_matches_from(&*args).ok()?;
    let given = matches.get_raw("date")?.next_back()?.to_str()?;
    replace_value(args, given, &joined_to_time(date::respell(given)));
    Some(())
}

/// uutils takes `2024-05-15 10:00:00` for UTC, whatever `TZ` or an offset after it says. With a `T`
/// it goes to the general parser.
fn joined_to_time(date: String) -> String {
    let is_numeric = !date.contains(char::is_alphabetic);
    match date.trim().split_once(char::is_whitespace) {
        Some((day, time)) if is_numeric && day.contains('-') && time.contains(':') => {
            format!("{day}T{}", time.trim_start())
        }
        _ => date,
    }
}
