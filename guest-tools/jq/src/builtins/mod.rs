//! The builtins that are written in Rust. The others are in `prelude.jq`.

/// Lists builtins that map their input and arguments to one value. As in jq, when arguments yield
/// several values the last is the outer loop.
macro_rules! functions {
    ($($name:literal => |$input:pat_param $(, $argument:ident)*| $body:expr,)*) => {
        [$($crate::builtins::native($name, <[&str]>::len(&[$(stringify!($argument)),*]), |call| {
            $crate::builtins::apply(call, |$input, [$($argument),*]| $body)
        })),*]
    };
}

mod collections;
mod control;
mod descent;
mod formats;
mod math;
mod regex;
mod strings;
mod time;

use jaq_core::box_iter::{box_once, flat_map_then_with};
use jaq_core::compile::TermId;
use jaq_core::{Bind, Ctx, Cv, RunPtr, ValXs};

use crate::engine::Data;
use crate::value::{Outcome, Value};

type Native = jaq_core::native::Fun<Data>;
/// The arguments and the input.
type Call<'a> = Cv<'a, Data>;
type Results<'a> = ValXs<'a, Value>;

pub fn natives() -> impl Iterator<Item = Native> {
    let borrowed =
        jaq_core::funs::<Data>().filter(|(name, ..)| matches!(*name, "path" | "first" | "skip"));
    let path = jaq_core::funs::<Data>()
        .find(|(name, ..)| *name == "path")
        .map(|(_, binds, path)| ("!path", binds, path));
    let modules = [
        control::natives,
        collections::natives,
        strings::natives,
        formats::natives,
        regex::natives,
        math::natives,
        time::natives,
    ];
    borrowed
        .chain(path)
        .chain(modules.into_iter().flat_map(|natives| natives()))
}

/// A builtin whose arguments are filters.
fn native(name: &'static str, arity: usize, run: RunPtr<Data>) -> Native {
    (
        name,
        vec![Bind::Fun(()); arity].into(),
        jaq_core::Native::<Data>::new(run),
    )
}

/// An argument, with the variables that it can see.
#[derive(Clone)]
struct Filter<'a>(TermId, Ctx<'a, Data>);

impl<'a> Filter<'a> {
    fn run(&self, input: Value) -> Results<'a> {
        self.0.run((self.1.clone(), input))
    }
}

fn filters<'a, const N: usize>(context: &mut Ctx<'a, Data>) -> [Filter<'a>; N] {
    let mut filters = std::array::from_fn(|_| {
        let (term, context) = context.pop_fun();
        Filter(term, context)
    });
    filters.reverse();
    filters
}

fn apply<const N: usize>(
    (mut context, input): Call<'_>,
    function: fn(Value, [Value; N]) -> Outcome,
) -> Results<'_> {
    bind_arguments(
        filters(&mut context),
        N,
        (input, std::array::from_fn(|_| Value::Null)),
        function,
    )
}

/// Evaluates the first `unbound` arguments, last first, and then calls `function`.
fn bind_arguments<'a, const N: usize>(
    filters: [Filter<'a>; N],
    unbound: usize,
    (input, arguments): (Value, [Value; N]),
    function: fn(Value, [Value; N]) -> Outcome,
) -> Results<'a> {
    let Some(last) = unbound.checked_sub(1) else {
        return box_once(function(input, arguments).map_err(Into::into));
    };
    flat_map_then_with(
        filters[last].run(input.clone()),
        (input, arguments),
        move |value, (input, mut arguments)| {
            arguments[last] = value;
            bind_arguments(filters.clone(), last, (input, arguments), function)
        },
    )
}
