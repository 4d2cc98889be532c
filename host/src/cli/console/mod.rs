//! What tapebox itself says. It goes to standard error, since standard output is the guest's.

mod listing;
mod progress;
mod terminal;

use std::fmt::Display;

pub use self::listing::{Listing, patch};
pub use self::progress::{end_progress, show};
pub use self::terminal::{Tamed, printable};
use crate::messages;

pub fn say(message: impl Display) {
    say_indented(format_args!("tapebox: {message}"));
}

/// A further line of a message.
pub fn say_indented(message: impl Display) {
    end_progress();
    messages::send(format!("{}\n", printable(&message.to_string())));
}

/// Says what is wrong with the command line, which clap quotes as it was typed.
pub fn reject(usage: &clap::Error) {
    let message = usage.render().to_string();
    message.trim_end().split('\n').for_each(say_indented);
}

/// `1 run`, `2 runs`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Cuts text that has more than `bytes`, and shows that it did.
pub fn shortened(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.replace_range(text.floor_char_boundary(bytes).., "...");
    }
    text
}
