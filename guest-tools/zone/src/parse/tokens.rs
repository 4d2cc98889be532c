//! The numbers and words of a date.

use tapebox_toolkit::{is_space, take_number, take_prefix, take_while};

use crate::calendar::{HOUR, MINUTE, MONTHS, WEEKDAYS};

pub const NANOSECONDS: i128 = 1_000_000_000;

#[derive(Clone, Copy)]
pub struct Number {
    pub size: i64,
    pub is_negative: bool,
    pub digits: usize,
}

impl Number {
    pub fn value(self) -> i64 {
        if self.is_negative {
            -self.size
        } else {
            self.size
        }
    }
}

/// Months and days move the calendar, and seconds the clock.
#[derive(Clone, Copy)]
pub enum Unit {
    Months(i64),
    Days(i64),
    Seconds(i64),
}

#[derive(Clone, Copy)]
pub enum Token {
    Unsigned(Number),
    Signed(Number),
    /// A number with a fraction, in billionths.
    Decimal {
        value: i128,
        is_signed: bool,
    },
    /// The hour at which that half of the day starts.
    Meridian(i64),
    Month(i64),
    Weekday(i64),
    /// Seconds east of UTC.
    Zone(i64),
    SummerZone(i64),
    /// A name of the local zone, and whether it is summer's, if the name tells.
    LocalZone(Option<bool>),
    Dst,
    Unit(Unit),
    Ordinal(i64),
    DayShift(i64),
    /// What the item before it is multiplied by.
    Ago(i64),
    /// Punctuation, or the `T` of ISO 8601.
    Mark(u8),
}

/// The names that the local zone goes by this year, with [`Token::LocalZone`]'s value for each.
pub type LocalNames = [(String, Option<bool>)];

const ZONES: &[(&str, i64)] = &[
    ("HST HAST", -600),
    ("AKST", -540),
    ("PST", -480),
    ("MST", -420),
    ("CST", -360),
    ("EST", -300),
    ("AST CLT", -240),
    ("NST", -210),
    ("ART BRT", -180),
    ("WET", 0),
    ("WAT CET MET MEZ", 60),
    ("EET CAT SAST", 120),
    ("EAT MSK", 180),
    ("IST", 330),
    ("SGT AWST", 480),
    ("KST JST", 540),
    ("ACST", 570),
    ("GST AEST", 600),
    ("NZST", 720),
    ("SST", -720),
];

const SUMMER_ZONES: &[(&str, i64)] = &[
    ("HADT", -540),
    ("AKDT", -480),
    ("PDT", -420),
    ("MDT", -360),
    ("CDT", -300),
    ("EDT", -240),
    ("ADT CLST", -180),
    ("NDT", -150),
    ("BRST", -120),
    ("WEST BST", 60),
    ("CEST MEST MESZ", 120),
    ("EEST", 180),
    ("MSD", 240),
    ("ACDT", 630),
    ("AEDT", 660),
    ("NZDT", 780),
];

/// From -1 on. "Second" is a unit.
const ORDINALS: &str =
    "LAST THIS NEXT - THIRD FOURTH FIFTH SIXTH SEVENTH EIGHTH NINTH TENTH ELEVENTH TWELFTH";

/// The military zones, from 12 hours west to 12 east.
const LETTERS: &str = "YXWVUTSRQPONZABCDEFGHIKLM";

pub fn split(mut rest: &[u8], local_names: &LocalNames) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    loop {
        take_while(&mut rest, |&byte| is_space(byte));
        match rest.first() {
            None => return Some(tokens),
            Some(b'(') => skip_comment(&mut rest),
            Some(b'0'..=b'9') => tokens.push(number(&mut rest, None)?),
            Some(&sign @ (b'+' | b'-')) => {
                rest = &rest[1..];
                take_while(&mut rest, |&byte| is_space(byte));
                if rest.first().is_some_and(u8::is_ascii_digit) {
                    tokens.push(number(&mut rest, Some(sign))?);
                }
            }
            Some(letter) if letter.is_ascii_alphabetic() => {
                let letters = take_while(&mut rest, |&c| c.is_ascii_alphabetic() || c == b'.');
                let upper = str::from_utf8(letters).ok()?.to_ascii_uppercase();
                tokens.push(word(&upper, local_names)?);
            }
            Some(_) => tokens.push(Token::Mark(*rest.split_off_first()?)),
        }
    }
}

fn skip_comment(rest: &mut &[u8]) {
    let mut depth = 0;
    while let Some(&byte) = rest.split_off_first() {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        if depth == 0 {
            return;
        }
    }
}

fn number(rest: &mut &[u8], sign: Option<u8>) -> Option<Token> {
    let before = rest.len();
    let whole = Number {
        size: take_number(rest)?.try_into().ok()?,
        is_negative: sign == Some(b'-'),
        digits: before - rest.len(),
    };
    let has_fraction = rest.get(1).is_some_and(u8::is_ascii_digit)
        && (take_prefix(rest, b".") || take_prefix(rest, b","));
    if !has_fraction {
        return Some(sign.map_or(Token::Unsigned(whole), |_| Token::Signed(whole)));
    }
    let digits = take_while(rest, u8::is_ascii_digit);
    let size = (digits.iter().chain(&[b'0'; 9]).take(9))
        .fold(i128::from(whole.size), |size, digit| {
            size * 10 + i128::from(digit - b'0')
        });
    // Further digits round down.
    let is_inexact = digits.iter().skip(9).any(|&digit| digit != b'0');
    Some(Token::Decimal {
        value: match whole.is_negative {
            true => -size - i128::from(is_inexact),
            false => size,
        },
        is_signed: sign.is_some(),
    })
}

fn word(word: &str, local_names: &LocalNames) -> Option<Token> {
    let position = |names: &[&str]| {
        let short = word.strip_suffix('.').unwrap_or(word);
        let is_named =
            |name: &&str| name.eq_ignore_ascii_case(word) || name[..3].eq_ignore_ascii_case(short);
        names.iter().position(is_named).map(|index| index as i64)
    };
    let fixed = match word {
        "AM" | "A.M." => Some(Token::Meridian(0)),
        "PM" | "P.M." => Some(Token::Meridian(12)),
        "SEPT" => Some(Token::Month(9)),
        "TUES" => Some(Token::Weekday(2)),
        "WEDNES" => Some(Token::Weekday(3)),
        "THUR" | "THURS" => Some(Token::Weekday(4)),
        "DST" => Some(Token::Dst),
        "YESTERDAY" => Some(Token::DayShift(-1)),
        "TODAY" | "NOW" => Some(Token::DayShift(0)),
        "TOMORROW" => Some(Token::DayShift(1)),
        "FIRST" => Some(Token::Ordinal(1)),
        "AGO" => Some(Token::Ago(-1)),
        "HENCE" => Some(Token::Ago(1)),
        "J" => Some(Token::LocalZone(None)),
        "T" => Some(Token::Mark(b'T')),
        _ => None,
    };
    let ordinal = || ORDINALS.split(' ').position(|name| name == word);
    let military = || LETTERS.find(word).filter(|_| word.len() == 1);
    fixed
        .or_else(|| position(&MONTHS).map(|index| Token::Month(index + 1)))
        .or_else(|| position(&WEEKDAYS).map(Token::Weekday))
        .or_else(|| zone(&word.replace('.', ""), local_names))
        .or_else(|| unit(word).map(Token::Unit))
        .or_else(|| ordinal().map(|index| Token::Ordinal(index as i64 - 1)))
        .or_else(|| military().map(|index| Token::Zone((index as i64 - 12) * HOUR)))
}

fn unit(word: &str) -> Option<Unit> {
    Some(match word.strip_suffix('S').unwrap_or(word) {
        "YEAR" => Unit::Months(12),
        "MONTH" => Unit::Months(1),
        "FORTNIGHT" => Unit::Days(14),
        "WEEK" => Unit::Days(7),
        "DAY" => Unit::Days(1),
        "HOUR" => Unit::Seconds(HOUR),
        "MINUTE" | "MIN" => Unit::Seconds(MINUTE),
        "SECOND" | "SEC" => Unit::Seconds(1),
        _ => return None,
    })
}

fn zone(word: &str, local_names: &LocalNames) -> Option<Token> {
    if matches!(word, "UTC" | "UT" | "GMT") {
        return Some(Token::Zone(0));
    }
    let offset = |table: &[(&str, i64)]| {
        let has_word = |names: &str| names.split(' ').any(|name| name == word);
        let (_, minutes) = table.iter().find(|(names, _)| has_word(names))?;
        Some(minutes * MINUTE)
    };
    let local = local_names.iter().find(|(name, _)| name == word);
    (local.map(|&(_, summer)| Token::LocalZone(summer)))
        .or_else(|| offset(ZONES).map(Token::Zone))
        .or_else(|| offset(SUMMER_ZONES).map(Token::SummerZone))
}
