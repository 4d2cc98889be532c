//! Builds the trees that make jaq evaluate as jq does. Names with `!` cannot clash with a program's.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::BinaryOp;
use jaq_core::ops::Math;
use jaq_core::path::{Opt, Part, Path};

use super::{Pattern, Term};

pub type Operator = BinaryOp<&'static str>;

pub fn call<const N: usize>(name: &'static str, arguments: [Term; N]) -> Term {
    Term::Call(name, arguments.into())
}

pub fn string(text: &'static str) -> Term {
    Term::Str(None, vec![StrPart::Str(text)])
}

fn join(left: Term, operator: Operator, right: Term) -> Term {
    Term::BinOp(left.into(), operator, right.into())
}

pub fn pipe(left: Term, right: Term) -> Term {
    join(left, BinaryOp::Pipe(None), right)
}

fn bind(source: Term, pattern: Pattern, body: Term) -> Term {
    join(source, BinaryOp::Pipe(Some(pattern)), body)
}

pub fn bind_variable(source: Term, name: &'static str, body: Term) -> Term {
    bind(source, Pattern::Var(name), body)
}

/// Whether a term plainly yields one value, or else fails.
pub fn is_single(term: &Term) -> bool {
    match term {
        Term::Id | Term::Num(_) | Term::Var(_) | Term::Arr(_) => true,
        Term::Neg(inner) => is_single(inner),
        Term::Call("!env", _) => true,
        Term::Str(_, parts) => parts
            .iter()
            .all(|part| !matches!(part, StrPart::Term(inner) if !is_single(inner))),
        Term::Obj(entries) => entries
            .iter()
            .all(|(key, value)| is_single(key) && value.iter().all(is_single)),
        Term::BinOp(left, operator, right) => {
            !matches!(operator, BinaryOp::Comma) && is_single(right) && is_single(left)
        }
        Term::Path(target, Path(parts)) => {
            is_single(target)
                && parts.iter().all(
                    |part| matches!(part, (Part::Index(key), Opt::Essential) if is_single(key)),
                )
        }
        _ => false,
    }
}

pub fn binary(left: Term, operator: Operator, right: Term) -> Term {
    let update = |name, left, right| call(name, [call("!path", [left]), right]);
    match operator {
        // In jq the right operand is the outer loop, and in jaq the left.
        BinaryOp::Math(_) | BinaryOp::Cmp(_) if !is_single(&right) && !is_single(&left) => {
            bind_variable(right, "$!right", join(left, operator, Term::Var("$!right")))
        }
        // In a path, jaq would keep the false results too.
        BinaryOp::Alt if !is_single(&left) => {
            let select = Term::IfThenElse(
                vec![(Term::Id, Term::Id)],
                Some(call("!nothing", []).into()),
            );
            join(pipe(left, select), operator, right)
        }
        // jaq updates as it walks, and jq finds all the paths first.
        BinaryOp::Update => update("!|=", left, right),
        BinaryOp::Assign => update("!=", left, right),
        BinaryOp::UpdateAlt => update("!//=", left, right),
        BinaryOp::UpdateMath(Math::Add) => update("!+=", left, right),
        BinaryOp::UpdateMath(Math::Sub) => update("!-=", left, right),
        BinaryOp::UpdateMath(Math::Mul) => update("!*=", left, right),
        BinaryOp::UpdateMath(Math::Div) => update("!/=", left, right),
        BinaryOp::UpdateMath(Math::Rem) => update("!%=", left, right),
        _ => join(left, operator, right),
    }
}

/// The pieces of a string with interpolations.
pub fn concatenation(pieces: Vec<Term>) -> Term {
    pieces
        .into_iter()
        .reduce(|left, right| binary(left, BinaryOp::Math(Math::Add), right))
        .unwrap_or_else(|| string(""))
}

pub fn index(target: Term, key: Term) -> Term {
    step(target, Part::Index(key), Opt::Essential)
}

pub fn step(target: Term, part: Part<Term>, opt: Opt) -> Term {
    match (target, part) {
        // In jq the key is the outer loop.
        (target, Part::Index(key)) if !is_single(&key) => bind_variable(
            key,
            "$!key",
            step(target, Part::Index(Term::Var("$!key")), opt),
        ),
        (Term::Path(target, Path(mut parts)), part) => {
            parts.push((part, opt));
            Term::Path(target, Path(parts))
        }
        (target, part) => Term::Path(target.into(), Path(vec![(part, opt)])),
    }
}

/// In jq, the last result of an update is the next state, or null. jaq would follow every one.
pub fn reduce(source: Term, pattern: Pattern, start: Term, update: Term) -> Term {
    Term::Fold(
        "reduce",
        source.into(),
        pattern,
        vec![start, call("!last", [update])],
    )
}

pub fn foreach(source: Term, pattern: Pattern, start: Term, update: Term, extract: Term) -> Term {
    let collect = |term: Term| Term::Arr(Some(term.into()));
    let stages = if is_single(&update) {
        vec![start, update, extract]
    } else {
        // The state is the array of all the last update's results.
        let last = index(Term::Id, Term::Num("-1"));
        let each = step(Term::Id, Part::Range(None, None), Opt::Essential);
        vec![
            pipe(start, collect(Term::Id)),
            collect(pipe(last, update)),
            pipe(each, extract),
        ]
    };
    Term::Fold("foreach", source.into(), pattern, stages)
}

/// `source as first ?// second | body`, which tries the next pattern after an error.
pub fn destructure(source: Term, mut patterns: Vec<Pattern>, body: Term) -> Term {
    let mut names = Vec::new();
    patterns
        .iter()
        .for_each(|pattern| gather_names(pattern, &mut names));
    let last = patterns.pop().unwrap_or(Pattern::Var("$!unused"));
    if patterns.is_empty() {
        return bind(source, last, body);
    }
    let attempt = |pattern| {
        pipe(
            Term::Var("$!input"),
            bind(Term::Var("$!source"), pattern, body.clone()),
        )
    };
    let attempts = patterns.into_iter().rfold(attempt(last), |next, pattern| {
        Term::TryCatch(attempt(pattern).into(), Some(next.into()))
    });
    let with_nulls = names.into_iter().fold(attempts, |body, name| {
        bind_variable(call("null", []), name, body)
    });
    bind_variable(
        Term::Id,
        "$!input",
        bind_variable(source, "$!source", with_nulls),
    )
}

fn gather_names(pattern: &Pattern, names: &mut Vec<&'static str>) {
    match pattern {
        Pattern::Var(name) => names.push(name),
        Pattern::Arr(items) => items.iter().for_each(|item| gather_names(item, names)),
        Pattern::Obj(entries) => entries
            .iter()
            .for_each(|(_, value)| gather_names(value, names)),
    }
}

/// jaq adds up an object's entries one by one, by recursion, so a long one is built in halves.
pub fn object(mut entries: Vec<(Term, Option<Term>)>) -> Term {
    if entries.len() <= 16 {
        return Term::Obj(entries);
    }
    let second_half = entries.split_off(entries.len() / 2);
    join(
        object(entries),
        BinaryOp::Math(Math::Add),
        object(second_half),
    )
}
