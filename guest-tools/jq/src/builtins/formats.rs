//! `@csv`, `@base64` and the other formats.

use base64::Engine;
use base64::engine::DecodePaddingMode;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig, STANDARD};

use super::Native;
use crate::value::{Outcome, Value, fail};

const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone),
);

pub fn natives() -> Vec<Native> {
    Vec::from(functions! {
        "@text" => |input| format(&input, "text"),
        "@json" => |input| format(&input, "json"),
        "@html" => |input| format(&input, "html"),
        "@uri" => |input| format(&input, "uri"),
        "@csv" => |input| format(&input, "csv"),
        "@tsv" => |input| format(&input, "tsv"),
        "@sh" => |input| format(&input, "sh"),
        "@base64" => |input| format(&input, "base64"),
        "@base64d" => |input| format(&input, "base64d"),
        "format" => |input, name| format(&input, &name.text()),
    })
}

fn format(value: &Value, name: &str) -> Outcome {
    Ok(Value::from(match name {
        "text" => value.text().to_string(),
        "json" => value.to_string(),
        "html" => escape(
            &value.text(),
            &[
                ('&', "&amp;"),
                ('<', "&lt;"),
                ('>', "&gt;"),
                ('\'', "&apos;"),
                ('"', "&quot;"),
            ],
        ),
        "uri" => value.text().bytes().map(percent_encode).collect(),
        "csv" => row(value, name, ",", |text| {
            format!("\"{}\"", escape(text, &[('"', "\"\"")]))
        })?,
        "tsv" => row(value, name, "\t", |text| {
            escape(
                text,
                &[('\\', "\\\\"), ('\t', "\\t"), ('\r', "\\r"), ('\n', "\\n")],
            )
        })?,
        "sh" => value
            .as_array()
            .unwrap_or(std::slice::from_ref(value))
            .iter()
            .map(shell_word)
            .collect::<Outcome<Vec<_>>>()?
            .join(" "),
        "base64" => STANDARD.encode(value.text().as_bytes()),
        "base64d" => {
            match LENIENT_BASE64.decode(value.text().split('=').next().unwrap_or_default()) {
                Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
                Err(_) => return Value::from(value.text()).refuse("is not valid base64 data"),
            }
        }
        _ => return fail(format_args!("{name} is not a valid format")),
    }))
}

fn escape(text: &str, escapes: &[(char, &str)]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match escapes.iter().find(|(special, _)| *special == letter) {
            Some((_, replacement)) => escaped += replacement,
            None if letter == '\0' => escaped += "\\0",
            None => escaped.push(letter),
        }
    }
    escaped
}

fn percent_encode(byte: u8) -> String {
    if byte.is_ascii_alphanumeric() || b"-_.~!*'()".contains(&byte) {
        char::from(byte).into()
    } else {
        format!("%{byte:02X}")
    }
}

fn row(value: &Value, name: &str, separator: &str, quote: fn(&str) -> String) -> Outcome<String> {
    let Some(cells) = value.as_array() else {
        return value.refuse(&format!("cannot be {name}-formatted, only array"));
    };
    let cell = |cell: &Value| match cell {
        Value::Null => Ok(String::new()),
        Value::Number(number, _) if number.is_nan() => Ok(String::new()),
        Value::Bool(_) | Value::Number(..) => Ok(cell.to_string()),
        Value::String(text) => Ok(quote(text)),
        _ => cell.refuse("is not valid in a csv row"),
    };
    Ok(cells
        .iter()
        .map(cell)
        .collect::<Outcome<Vec<_>>>()?
        .join(separator))
}

fn shell_word(value: &Value) -> Outcome<String> {
    match value {
        Value::String(text) => Ok(format!("'{}'", escape(text, &[('\'', "'\\''")]))),
        Value::Array(_) | Value::Object(_) => value.refuse("can not be escaped for shell"),
        _ => Ok(value.to_string()),
    }
}
