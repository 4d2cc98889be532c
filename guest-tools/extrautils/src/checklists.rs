//! The lists that `sha256sum -c` and its kin read.
//!
//! A backslash before a line says that the name in it has escapes. uutils takes such a line for a
//! mistake, and decodes escapes in all others.

use std::ffi::OsString;

use clap::parser::ValueSource;
use tapebox_uutils::streams::rewrite_lists;

use super::preview;

pub fn respell(name: &str, args: &[OsString]) {
    let parser = match name {
        "cksum" => uu_cksum::uu_app(),
        // It has every option of the others.
        _ => uu_b2sum::uu_app(),
    };
    let source = preview(parser, args).and_then(|matches| matches.value_source("check"));
    if source == Some(ValueSource::CommandLine) {
        rewrite_lists(with_all_names_escaped);
    }
}

fn with_all_names_escaped(list: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(list.len());
    for line in list.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_prefix(b"\\") {
            Some(line) => escaped.extend(line),
            None => escaped.extend(line.iter().flat_map(|byte| match byte {
                b'\\' => b"\\\\",
                _ => std::slice::from_ref(byte),
            })),
        }
    }
    escaped
}
