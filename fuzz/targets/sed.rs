//! Parses a sed script.
//!
//! The input is a byte of options, and then expressions and script files by turns, between NULs.

#![no_main]
#![allow(dead_code, reason = "what only running a script needs")]

extern crate tapebox_fuzz as tapebox_toolkit;

#[path = "../../guest-tools/sed/src"]
mod sed {
    pub mod address;
    pub mod parse;
    pub mod script;
    pub mod settings;
    pub mod source;
    pub mod substitute;
}

use sed::script::Action;
use sed::*;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((flags, texts)) = input.split_first() else {
        return;
    };
    let settings = settings::Settings {
        extended: flags & 1 != 0,
        sandbox: flags & 2 != 0,
        line_end: if flags & 4 != 0 { 0 } else { b'\n' },
        ..Default::default()
    };
    let mut source = source::Source::default();
    for (index, text) in texts.split(|&byte| byte == 0).enumerate() {
        source.add(text, (index % 2 == 1).then_some(b"file"));
    }
    let Ok(script) = parse::parse(&source, &settings) else {
        return;
    };
    for (index, command) in script.commands.iter().enumerate() {
        match command.action {
            Action::Block { end } => assert!(index < end && end <= script.commands.len()),
            Action::Branch { target } | Action::BranchIf { target, .. } => {
                assert!(target <= script.commands.len());
            }
            _ => {}
        }
    }
});
