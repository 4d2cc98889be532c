//! Joins our values and our parser to jaq's compiler and interpreter.

use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::load::parse::Def;
use jaq_core::load::{Arena, File, Loader};
use jaq_core::path::Opt;
use jaq_core::val::Range;
use jaq_core::{Compiler, Ctx, ValT, ValX, ValXs, Vars, compile::Undefined};

use crate::value::{Outcome, Value, fail};
use crate::{builtins, paths, syntax};

pub type Data = jaq_core::data::JustLut<Value>;

pub struct Program {
    filter: jaq_core::Filter<Data>,
    variables: Vars<Value>,
}

impl Program {
    /// The names of `variables` start with `$`.
    pub fn compile(
        source: &'static str,
        variables: Vec<(&'static str, Value)>,
    ) -> Result<Self, Vec<syntax::Mistake>> {
        // jaq takes a parsed program only as a prelude, so the main text just calls it.
        const MAIN: &str = "_main";
        let (body, mut definitions) = syntax::parse(source).map_err(|mistake| vec![mistake])?;
        definitions.push(Def {
            name: MAIN,
            args: Vec::new(),
            body,
        });
        let arena = Box::leak(Box::new(Arena::default()));
        let Ok(modules) = Loader::new(definitions).load(
            arena,
            File {
                code: MAIN,
                path: (),
            },
        ) else {
            unreachable!("a name is a valid program")
        };
        let (names, values): (Vec<_>, Vec<_>) = variables.into_iter().unzip();
        let compiled = Compiler::<_, Data>::default()
            .with_funs(builtins::natives())
            .with_global_vars(names)
            .compile(modules);
        let undefined = |(name, what): (&'static str, Undefined)| {
            let message = match what {
                Undefined::Filter(_) if name.starts_with('@') => {
                    format!("{} is not a valid format", &name[1..])
                }
                Undefined::Filter(arity) => format!("{name}/{arity} is not defined"),
                Undefined::Label => format!("$*label-{} is not defined", &name[1..]),
                _ => format!("{name} is not defined"),
            };
            syntax::Mistake { message, at: name }
        };
        let filter = compiled.map_err(|files| {
            Vec::from_iter(
                files
                    .into_iter()
                    .flat_map(|(_, errors)| errors)
                    .map(undefined),
            )
        })?;
        Ok(Self {
            filter,
            variables: Vars::new(values),
        })
    }

    pub fn run(&self, input: Value) -> ValXs<'_, Value> {
        self.filter.id.run((
            Ctx::<Data>::new(&self.filter.lut, self.variables.clone()),
            input,
        ))
    }
}

impl From<Range<Value>> for Value {
    fn from(Range::<Value> { start, end }: Range<Value>) -> Self {
        Self::object([
            ("start", start.unwrap_or_default()),
            ("end", end.unwrap_or_default()),
        ])
    }
}

impl Value {
    fn cannot_iterate<T>(&self) -> Outcome<T> {
        fail(format_args!("Cannot iterate over {}", self.described()))
    }

    /// The keys in their own order, and the values.
    pub fn members(self) -> Outcome<BoxIter<'static, (Value, Value)>> {
        Ok(match self {
            Self::Array(items) => {
                Box::new((0..items.len()).map(move |at| (at.into(), items[at].clone())))
            }
            Self::Object(object) => Box::new((0..object.entries().len()).map(move |at| {
                let (key, value) = object.entries()[at].clone();
                (key.into(), value)
            })),
            _ => return self.cannot_iterate(),
        })
    }

    pub fn children(self) -> Outcome<impl Iterator<Item = Value>> {
        Ok(self.members()?.map(|(_, value)| value))
    }

    fn modify_keys<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        keys: Outcome<Vec<Self>>,
        opt: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        match keys {
            Ok(keys) => paths::modify(
                self,
                keys.into_iter().map(|key| vec![key].into()).collect(),
                |old| change(old).next(),
            ),
            Err(error) => opt.fail(self, |_| error.into()),
        }
    }
}

impl ValT for Value {
    fn from_num(text: &str) -> Outcome {
        Self::parse_number(text)
            .map_or_else(|| fail(format_args!("Invalid numeric literal {text}")), Ok)
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(entries: I) -> Outcome {
        let mut object = crate::object::Object::default();
        for (key, value) in entries {
            let Self::String(key) = key else {
                return fail(format_args!("Cannot use {} as object key", key.described()));
            };
            *object.entry(key) = value;
        }
        Ok(Self::Object(object.into()))
    }

    fn key_values(self) -> BoxIter<'static, Outcome<(Self, Self)>> {
        match self.members() {
            Ok(members) => Box::new(members.map(Ok)),
            Err(error) => box_once(Err(error)),
        }
    }

    fn values(self) -> BoxIter<'static, Outcome> {
        match self.children() {
            Ok(children) => Box::new(children.map(Ok)),
            Err(error) => box_once(Err(error)),
        }
    }

    fn index(self, key: &Self) -> Outcome {
        paths::index(&self, key)
    }

    fn range(self, range: Range<&Self>) -> Outcome {
        self.index(&(range.start.cloned()..range.end.cloned()).into())
    }

    fn map_values<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        opt: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        let keys = self
            .clone()
            .members()
            .map(|members| members.map(|(key, _)| key).collect());
        self.modify_keys(keys, opt, change)
    }

    fn map_index<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        key: &Self,
        opt: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        let keys = paths::index(&self, key).map(|_| vec![key.clone()]);
        self.modify_keys(keys, opt, change)
    }

    fn map_range<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        range: Range<&Self>,
        opt: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        self.map_index(
            &(range.start.cloned()..range.end.cloned()).into(),
            opt,
            change,
        )
    }

    fn as_bool(&self) -> bool {
        self.is_true()
    }

    fn into_string(self) -> Self {
        self.text().into()
    }
}
