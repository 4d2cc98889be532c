//! Modes as `chmod` writes them, applied to a file that has no permissions.

pub fn parse(written: &[u8], directory: bool) -> Option<u32> {
    if written.first()?.is_ascii_digit() {
        return octal(written);
    }
    (written.split(|&byte| byte == b',')).try_fold(0, |mode, clause| apply(mode, clause, directory))
}

fn octal(digits: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, 8)
        .ok()
        .filter(|&mode| mode <= 0o7777)
}

fn apply(mut mode: u32, clause: &[u8], directory: bool) -> Option<u32> {
    let is_operator = |byte: &u8| b"+-=".contains(byte);
    let (who, changes) = clause.split_at(clause.iter().position(is_operator)?);
    let mut affected = if who.is_empty() { 0o7777 } else { 0 };
    for letter in who {
        affected |= match letter {
            b'u' => 0o4700,
            b'g' => 0o2070,
            b'o' => 0o1007,
            b'a' => 0o7777,
            _ => return None,
        };
    }
    for change in changes.chunk_by(|_, next| !is_operator(next)) {
        // A bare `+111` once meant what `/111` does, so GNU refuses it.
        let number = octal(&change[1..]).filter(|_| who.is_empty() && clause[0] != b'+');
        let mut bits = number.unwrap_or(0);
        for letter in change[1..].iter().filter(|_| number.is_none()) {
            bits |= match letter {
                b'r' => 0o444,
                b'w' => 0o222,
                b'X' if !directory && mode & 0o111 == 0 => 0,
                b'x' | b'X' => 0o111,
                b's' => 0o6000,
                b't' => 0o1000,
                b'u' => ((mode >> 6) & 7) * 0o111,
                b'g' => ((mode >> 3) & 7) * 0o111,
                b'o' => (mode & 7) * 0o111,
                _ => return None,
            };
        }
        bits &= affected;
        mode = match change[0] {
            b'+' => mode | bits,
            b'-' => mode & !bits,
            _ => (mode & !affected) | bits,
        };
    }
    Some(mode)
}
