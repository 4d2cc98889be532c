//! ASCII stand-ins for Latin letters and common punctuation.

/// U+00C0 to U+017F, without their accents.
const LETTERS: &str = "\
    AAAAAA?CEEEEIIIIDNOOOOOxOUUUUY??aaaaaa?ceeeeiiiidnooooo/ouuuuy?y\
    AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIi??JjKkqLlLlLlL\
    lLlNnNnNn?NnOoOoOo??RrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";

pub fn to_ascii(character: char) -> &'static str {
    match character {
        'Æ' => "AE",
        'æ' => "ae",
        'Œ' => "OE",
        'œ' => "oe",
        'Ĳ' => "IJ",
        'ĳ' => "ij",
        'Þ' => "TH",
        'þ' => "th",
        'ß' => "ss",
        'ŉ' => "'n",
        'ﬁ' => "fi",
        'ﬂ' => "fl",
        'µ' => "u",
        'À'..='ſ' => &LETTERS[character as usize - 0xc0..][..1],
        '‘' | '’' | '´' => "'",
        '“' | '”' => "\"",
        '‚' => ",",
        '„' => ",,",
        '«' => "<<",
        '»' => ">>",
        '‹' => "<",
        '›' => ">",
        '‐' | '‑' | '‒' | '–' | '−' | '\u{ad}' => "-",
        '—' | '―' => "--",
        '…' => "...",
        '•' => "o",
        '·' => ".",
        '¡' => "!",
        '©' => "(C)",
        '®' => "(R)",
        '™' => "(TM)",
        '€' => "EUR",
        '£' => "GBP",
        '¥' => "JPY",
        '¢' => "c",
        '¹' => "1",
        '²' => "2",
        '³' => "3",
        'ª' => "a",
        'º' => "o",
        '¼' => " 1/4 ",
        '½' => " 1/2 ",
        '¾' => " 3/4 ",
        '±' => "+-",
        '≤' => "<=",
        '≥' => ">=",
        '≠' => "!=",
        '←' => "<-",
        '→' => "->",
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' => " ",
        '\u{300}'..='\u{36f}' | '\u{200b}' | '\u{feff}' => "",
        _ => "?",
    }
}
