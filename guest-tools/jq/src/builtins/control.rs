//! Assignment, generators, errors, and what a program can learn of its surroundings.

use std::iter::{empty, from_fn, once, successors};

use jaq_core::box_iter::box_once;
use jaq_core::{Exn, PathsPtr, ValX};

use super::{Call, Filter, Native, Results, filters, native};
use crate::engine::Data;
use crate::inputs::{INPUTS, complain};
use crate::paths;
use crate::value::{Error, Outcome, Value, fail};

pub fn natives() -> Vec<Native> {
    let mut natives = Vec::from(functions! {
        "null" => |_| Ok(Value::Null),
        "true" => |_| Ok(true.into()),
        "false" => |_| Ok(false.into()),
        "not" => |input| Ok((!input.is_true()).into()),
        "type" => |input| Ok(input.kind().into()),
        "env" => |_| Ok(environment()),
        "!env" => |_| Ok(environment()),
        "builtins" => |_| Ok(signatures()),
        "input" => |_| next_input().unwrap_or_else(|| fail("No more inputs")),
        "input_filename" => |_| Ok(INPUTS.with_borrow(|inputs| inputs.name.as_deref().map_or(Value::Null, Value::from))),
        "input_line_number" => |_| Ok(INPUTS.with_borrow(|inputs| inputs.line.into())),
        "_complain" => |input| {
            complain(&input.text());
            Ok(input)
        },
        "setpath" => |mut input, path, new| paths::set(&mut input, paths::steps(&path)?, new).map(|()| input),
        "delpaths" => |input, list| match list.as_array() {
            Some(list) => paths::delete(input, list.to_vec()),
            None => fail("Paths must be specified as an array"),
        },
    });
    natives.extend([
        native("!|=", 2, modify),
        native("!=", 2, |call| assign(call, |_, new| Ok(new))),
        native("!//=", 2, |call| {
            assign(call, |old, new| Ok(if old.is_true() { old } else { new }))
        }),
        native("!+=", 2, |call| assign(call, |old, new| old + new)),
        native("!-=", 2, |call| assign(call, |old, new| old - new)),
        native("!*=", 2, |call| assign(call, |old, new| old * new)),
        native("!/=", 2, |call| assign(call, |old, new| old / new)),
        native("!%=", 2, |call| assign(call, |old, new| old % new)),
        native("inputs", 0, |_| {
            Box::new(from_fn(next_input).map(|input| input.map_err(Exn::from)))
        }),
        native("_range", 0, |(_, bounds)| range(&bounds)),
        native("_halt", 0, |(_, status)| {
            box_once(Err(
                Exn::halt(status.as_number().unwrap_or_default() as i32),
            ))
        }),
    ]);
    natives.extend(path_natives());
    natives.push(super::descent::native_descent());
    natives
}

/// The builtins that may also stand in a path expression.
fn path_natives() -> [Native; 7] {
    let with = |(name, binds, native): Native, paths: PathsPtr<Data>| {
        (name, binds, native.with_paths(paths))
    };
    let nothing = |name| {
        with(
            native(name, 0, |_| Box::new(empty())),
            |_| Box::new(empty()),
        )
    };
    let limit = jaq_core::funs::<Data>()
        .find(|(name, ..)| *name == "limit")
        .expect("jaq has limit");
    [
        ("_limit", limit.1, limit.2),
        nothing("empty"),
        nothing("!nothing"),
        with(
            native("error", 0, |(_, input)| {
                box_once(Err(Error::new(input).into()))
            }),
            |(_, (input, _))| box_once(Err(Error::new(input).into())),
        ),
        with(
            native("!check_stack", 0, |(_, input)| box_once(check_stack(input))),
            |(_, input)| box_once(check_stack(input)),
        ),
        with(native("!last", 1, last), |(mut context, input)| {
            let (term, context) = context.pop_fun();
            Box::new(
                term.paths((context, input))
                    .try_fold(None, |_, result| result.map(Some))
                    .transpose()
                    .into_iter(),
            )
        }),
        with(
            native("getpath", 1, |call| {
                super::apply(call, |input, [path]| {
                    paths::get(input, paths::steps(&path)?)
                })
            }),
            |(mut context, (input, start))| {
                let [path] = filters(&mut context);
                Box::new(path.run(input.clone()).map(move |path| {
                    let path = path?;
                    let steps = paths::steps(&path)?;
                    Ok((
                        paths::get(input.clone(), steps)?,
                        start.clone().extend(steps.iter().cloned()),
                    ))
                }))
            },
        ),
    ]
}

/// Halts where it could fail, so that no `try` hides the fault.
fn check_stack<'a, T>(input: T) -> ValX<'a, T, Value> {
    if crate::stack::is_exhausted() {
        tapebox_toolkit::warn("error: recursion is too deep");
        return Err(Exn::halt(crate::ERROR_STATUS.into()));
    }
    Ok(input)
}

fn last((mut context, input): Call) -> Results {
    let [filter] = filters(&mut context);
    box_once(filter.run(input).try_fold(Value::Null, |_, result| result))
}

fn update<'a>(
    input: Value,
    targets: &Filter<'a>,
    change: impl Fn(Value) -> Option<ValX<'a, Value>>,
) -> ValX<'a, Value> {
    let paths = targets.run(input.clone()).collect::<Result<_, _>>()?;
    paths::modify(input, paths, change)
}

fn modify((mut context, input): Call) -> Results {
    let [targets, change] = filters(&mut context);
    box_once(update(input, &targets, |old| change.run(old).next()))
}

fn assign((mut context, input): Call<'_>, combine: fn(Value, Value) -> Outcome) -> Results<'_> {
    let [targets, source] = filters(&mut context);
    let assign = move |input, new: Value| {
        update(input, &targets, |old| {
            Some(combine(old, new.clone()).map_err(Exn::from))
        })
    };
    let mut values = source.run(input.clone());
    let first = match values.next() {
        Some(Ok(first)) => first,
        other => return Box::new(other.into_iter()),
    };
    let Some(second) = values.next() else {
        // With no other reference to the input left, it changes in place.
        drop(values);
        return box_once(assign(input, first));
    };
    Box::new(
        once(Ok(first))
            .chain(once(second))
            .chain(values)
            .map(move |new| assign(input.clone(), new?)),
    )
}

/// `bounds` is `[from, to, step]`.
fn range<'a>(bounds: &Value) -> Results<'a> {
    let Some(
        &[
            Value::Number(from, _),
            Value::Number(to, _),
            Value::Number(step, _),
        ],
    ) = bounds.as_array()
    else {
        return box_once(fail("Range bounds must be numeric").map_err(Exn::from));
    };
    let is_inside = move |&at: &f64| {
        if step > 0.0 {
            at < to
        } else {
            step < 0.0 && at > to
        }
    };
    Box::new(
        successors(Some(from), move |at| Some(at + step))
            .take_while(is_inside)
            .map(|at| Ok(at.into())),
    )
}

fn next_input() -> Option<Outcome> {
    INPUTS
        .with_borrow_mut(Iterator::next)
        .map(|input| input.or_else(fail))
}

fn environment() -> Value {
    thread_local! {
        static VARIABLES: Value = Value::object(
            std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().as_ref().into())),
        );
    }
    VARIABLES.with(Value::clone)
}

fn signatures() -> Value {
    let all = super::natives()
        .map(|(name, binds, _)| (name, binds.len()))
        .chain(crate::syntax::prelude_signatures());
    let public = all.filter(|(name, _)| {
        name.starts_with(char::is_alphabetic) && !matches!(*name, "null" | "true" | "false")
    });
    public
        .map(|(name, arity)| format!("{name}/{arity}").into())
        .collect()
}
