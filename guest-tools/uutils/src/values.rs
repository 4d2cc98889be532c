//! The values of options. uutils drops the `=` from `-d=`, takes the `-2` of `-v -2` for an
//! option, and reads a size such as `010` as octal.

use std::ffi::OsString;
use std::os::wasi::ffi::OsStringExt;

const LONG_SIZES: [&[u8]; 4] = [b"--bytes=", b"--line-bytes=", b"--lines=", b"--size="];

/// The letters that take a value, and those of them that take a size.
fn letters(name: &str) -> Option<(&'static [u8], &'static [u8])> {
    Some(match name {
        "csplit" => (b"bfn", b""),
        "cut" => (b"bcdf", b""),
        "join" => (b"12aejotv", b""),
        "nl" => (b"bdfhilnsvw", b""),
        "numfmt" | "paste" => (b"d", b""),
        "split" => (b"abClnt", b"bCl"),
        "truncate" => (b"rs", b"s"),
        _ => return None,
    })
}

/// Writes each value that would be misread as `-d=VALUE`, from which one `=` is dropped.
pub fn protect(name: &str, args: &mut Vec<OsString>) {
    let Some((valued, sized)) = letters(name) else {
        return;
    };
    let mut index = 1;
    while let Some(word) = args.get(index).filter(|word| *word != "--") {
        let word = word.as_encoded_bytes();
        if !sized.is_empty() && LONG_SIZES.iter().any(|option| word.starts_with(option)) {
            args[index] = OsString::from_vec(without_leading_zeros(word));
        } else if let [b'-', cluster @ ..] = word
            && !cluster.starts_with(b"-")
            && let Some(at) = cluster.iter().position(|letter| valued.contains(letter))
        {
            let (option, attached) = word.split_at(at + 2);
            let last = index + usize::from(attached.is_empty());
            let given = match args.get(last) {
                None => return,
                Some(next) if attached.is_empty() => next.as_encoded_bytes(),
                Some(_) => attached,
            };
            let value = match sized.contains(&cluster[at]) {
                true => without_leading_zeros(given),
                false => given.to_vec(),
            };
            if value != given || matches!(given, [b'=' | b'-', ..]) {
                let joined = OsString::from_vec([option, b"=", &value].concat());
                args.splice(index..=last, [joined]);
            } else {
                index = last;
            }
        }
        index += 1;
    }
}

fn without_leading_zeros(size: &[u8]) -> Vec<u8> {
    let start = size.iter().position(u8::is_ascii_digit).unwrap_or(0);
    let pairs = size[start..].windows(2);
    let zeros = pairs.take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit());
    [&size[..start], &size[start + zeros.count()..]].concat()
}
