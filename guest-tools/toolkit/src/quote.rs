/// `‘bytes’`, as GNU's messages show a name, with escapes for whatever cannot be printed.
pub fn quote(bytes: &[u8]) -> String {
    let octal =
        |bytes: &[u8]| -> String { bytes.iter().map(|byte| format!("\\{byte:03o}")).collect() };
    let mut quoted = String::from('‘');
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
                _ if character.is_control() => quoted += &octal(character.to_string().as_bytes()),
                _ => quoted.push(character),
            }
        }
        quoted += &octal(chunk.invalid());
    }
    quoted + "’"
}
