//! Regular expressions, as near to Oniguruma's as fancy-regex comes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use fancy_regex::{Captures, Regex, RegexBuilder};
use jaq_core::ValX;

use super::{Call, Filter, Native, Results, filters, native};
use crate::value::{Outcome, Value, fail};

const CACHED_PATTERNS: usize = 256;

pub fn natives() -> Vec<Native> {
    let mut natives = Vec::from(functions! {
        "test" => |input, pattern, flags| Search::new(&input, &pattern, &flags)?.test(),
        "_matches" => |input, pattern, flags| Search::new(&input, &pattern, &flags)?.described(),
        "_captures" => |input, pattern, flags| {
            let search = Search::new(&input, &pattern, &flags)?;
            Ok(search.matches()?.iter().map(|found| search.named(found)).collect())
        },
        "_pieces" => |input, pattern, flags| {
            let search = Search::new(&input, &pattern, &flags)?;
            Ok(search.between(&search.matches()?).into_iter().map(Value::from).collect())
        },
    });
    natives.push(native("_substitute", 3, substitute));
    natives
}

struct Search<'a> {
    text: &'a str,
    regex: Rc<Regex>,
    is_global: bool,
}

fn failure<T>(error: fancy_regex::Error) -> Outcome<T> {
    fail(format_args!("Regex failure: {error}"))
}

impl<'a> Search<'a> {
    fn new(input: &'a Value, pattern: &Value, flags: &Value) -> Outcome<Self> {
        let Some(text) = input.as_str() else {
            return input.refuse("cannot be matched, as it is not a string");
        };
        let Value::String(pattern) = pattern else {
            return pattern.refuse("is not a string");
        };
        let flags = match flags {
            Value::Null => Rc::default(),
            Value::String(flags) => flags.clone(),
            _ => return flags.refuse("is not a string"),
        };
        Ok(Self {
            text,
            is_global: flags.contains('g'),
            regex: cached((pattern.clone(), flags, text.ends_with('\n')))?,
        })
    }

    fn test(&self) -> Outcome {
        self.regex
            .is_match(self.text)
            .map(Value::from)
            .or_else(failure)
    }

    fn matches(&self) -> Outcome<Vec<Captures<'a, str>>> {
        let mut matches = Vec::new();
        let mut from = 0;
        while let Some(found) = self
            .regex
            .captures_from_pos(self.text, from)
            .or_else(failure)?
        {
            let whole = span(&found);
            matches.push(found);
            if !self.is_global || whole.start == self.text.len() {
                break;
            }
            from = self
                .text
                .ceil_char_boundary(whole.end + usize::from(whole.is_empty()));
        }
        Ok(matches)
    }

    /// The objects that `match` yields, which count in characters.
    fn described(&self) -> Outcome {
        let (mut bytes_passed, mut characters_passed) = (0, 0);
        let mut locate = |found: Option<fancy_regex::Match>| {
            let Some(found) = found else {
                return vec![
                    ("offset", (-1.0).into()),
                    ("string", Value::Null),
                    ("length", 0.0.into()),
                ];
            };
            characters_passed = match self.text.get(bytes_passed..found.start()) {
                Some(skipped) => characters_passed + skipped.chars().count(),
                None => characters_passed - self.text[found.start()..bytes_passed].chars().count(),
            };
            bytes_passed = found.start();
            let length = found.as_str().chars().count();
            vec![
                ("offset", characters_passed.into()),
                ("length", length.into()),
                ("string", found.as_str().into()),
            ]
        };
        let describe = |found: Captures<str>| {
            let whole = locate(found.get(0));
            let groups =
                found
                    .iter()
                    .zip(self.regex.capture_names())
                    .skip(1)
                    .map(|(group, name)| {
                        Value::object(
                            locate(group)
                                .into_iter()
                                .chain([("name", name.map_or(Value::Null, Value::from))]),
                        )
                    });
            Value::object(whole.into_iter().chain([("captures", groups.collect())]))
        };
        Ok(self.matches()?.into_iter().map(describe).collect())
    }

    fn named(&self, found: &Captures<str>) -> Value {
        let groups = self.regex.capture_names().zip(found.iter());
        Value::object(groups.filter_map(|(name, group)| {
            Some((
                name?,
                group.map_or(Value::Null, |group| group.as_str().into()),
            ))
        }))
    }

    /// The text before each match, and after the last.
    fn between(&self, matches: &[Captures<str>]) -> Vec<&'a str> {
        let starts = [0]
            .into_iter()
            .chain(matches.iter().map(|found| span(found).end));
        let ends = matches
            .iter()
            .map(|found| span(found).start)
            .chain([self.text.len()]);
        starts
            .zip(ends)
            .map(|(start, end)| self.text.get(start..end).unwrap_or_default())
            .collect()
    }
}

fn span(found: &Captures<str>) -> std::ops::Range<usize> {
    found.get(0).map_or(0..0, |whole| whole.range())
}

/// A pattern, its flags, and whether the text ends with a newline.
type Source = (Rc<str>, Rc<str>, bool);

fn cached(key: Source) -> Outcome<Rc<Regex>> {
    thread_local!(static COMPILED: RefCell<BTreeMap<Source, Rc<Regex>>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(&key) {
            return Ok(regex.clone());
        }
        if compiled.len() == CACHED_PATTERNS {
            compiled.clear();
        }
        let regex = Rc::new(compile(&translate(&key.0, key.2), &key.1)?);
        Ok(compiled.entry(key).or_insert(regex).clone())
    })
}

fn compile(pattern: &str, flags: &str) -> Outcome<Regex> {
    let mut builder = RegexBuilder::new(pattern);
    for flag in flags.chars() {
        match flag {
            'g' | 's' => &mut builder,
            'i' => builder.case_insensitive(true),
            'x' => builder.ignore_whitespace(true),
            'n' => builder.find_not_empty(true),
            'm' | 'p' => builder.dot_matches_new_line(true),
            'l' => return fail("the regex flag l is not supported in tapebox"),
            _ => return fail(format_args!("{flags} is not a valid modifier string")),
        };
    }
    builder.oniguruma_mode(true).build().or_else(failure)
}

/// In Oniguruma these classes reach beyond ASCII.
const CLASSES: &[(&str, &str)] = &[
    ("alpha", r"\p{Alphabetic}"),
    ("alnum", r"\p{Alphabetic}\d"),
    ("upper", r"\p{Uppercase}"),
    ("lower", r"\p{Lowercase}"),
    ("digit", r"\d"),
    ("blank", r"\t\p{Zs}"),
    ("punct", r"\p{P}"),
    ("space", r"\s"),
    ("word", r"\w"),
    ("cntrl", r"\p{Cc}"),
    ("graph", r"[^\s\p{Cc}]"),
    ("print", r"\P{Cc}"),
];

/// Respells what fancy-regex would read otherwise than Oniguruma's Perl syntax does.
fn translate(mut pattern: &str, before_newline: bool) -> String {
    let mut translated = String::new();
    let mut in_class = false;
    loop {
        let (text, length) = match pattern.as_bytes() {
            [] => return translated,
            [b'\\', b'h' | b'H', ..] => (Some(&pattern[1..2]), 2),
            [b'\\', b'w' | b'W' | b'd' | b'D' | b's' | b'S', b'-', ..] if in_class => {
                (Some(&*format!(r"{}\-", &pattern[..2])), 3)
            }
            [b'\\', ..] => (None, pattern.ceil_char_boundary(2)),
            // Lookahead is slow, so `$` gets its full meaning only where that matters.
            [b'$', ..] if before_newline && !in_class => (Some(r"(?:$|(?=\n\z))"), 1),
            [b'[', rest @ ..] if !in_class => {
                in_class = true;
                let start = 1 + usize::from(rest.starts_with(b"^"));
                (None, start + usize::from(pattern[start..].starts_with(']')))
            }
            [b'[', b':', ..] if let Some(end) = pattern.find(":]") => {
                let name = pattern.get(2..end).unwrap_or_default();
                let (negation, name) = name.split_at(usize::from(name.starts_with('^')));
                match CLASSES.iter().find(|(known, _)| *known == name) {
                    Some((_, members)) => (Some(&*format!("[{negation}{members}]")), end + 2),
                    None => (None, end + 2),
                }
            }
            // fancy-regex would take a difference of sets, and an interval.
            [b'-', b'-', ..] if in_class && translated.ends_with(['[', '^']) => (Some(r"\--"), 2),
            [b'-', b'-', ..] if in_class => (Some(r"-\-"), 2),
            [b'{', b',', ..] => (Some(r"\{"), 1),
            [b'[' | b'&' | b'~', ..] if in_class => (Some(&*format!(r"\{}", &pattern[..1])), 1),
            [first, ..] => {
                in_class &= *first != b']';
                (None, pattern.ceil_char_boundary(1))
            }
        };
        translated += text.unwrap_or(&pattern[..length]);
        pattern = &pattern[length..];
    }
}

fn substitute((mut context, input): Call) -> Results {
    match substitutions(input, filters(&mut context)) {
        Ok(results) => Box::new(results.into_iter().map(Ok)),
        Err(error) => jaq_core::box_iter::box_once(Err(error)),
    }
}

/// The nth result takes the nth output of `replacement` for each match.
fn substitutions<'a>(
    input: Value,
    [pattern, replacement, flags]: [Filter<'a>; 3],
) -> ValX<'a, Vec<Value>, Value> {
    let only = |filter: Filter<'a>| filter.run(Value::Null).next().unwrap_or(Ok(Value::Null));
    let search = Search::new(&input, &only(pattern)?, &only(flags)?)?;
    let matches = search.matches()?;
    let pieces = search.between(&matches);
    let mut results: Vec<String> = Vec::new();
    for (found, before) in matches.iter().zip(&pieces) {
        for (nth, inserted) in replacement.run(search.named(found)).enumerate() {
            results.resize(results.len().max(nth + 1), String::new());
            results[nth] += &(Value::from(*before) + inserted?)?.text();
        }
    }
    if results.is_empty() {
        return Ok(vec![input.clone()]);
    }
    Ok(results
        .into_iter()
        .map(|result| (result + pieces[matches.len()]).into())
        .collect())
}
