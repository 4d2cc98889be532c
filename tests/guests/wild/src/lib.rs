//! Makes seeded random calls to raw imports. Most words of a call make sense, and any may be wild.
//!
//! The arguments are `SEED STEPS ODDS`, where one word in `ODDS` is wild. Standard error gets
//! `?NAME` before each call and `+NAME` after one that succeeded. Without arguments, the program
//! lists its functions.

pub mod allocator;
mod arena;
pub mod preview1;
pub mod words;

use std::io::Write;

use fastrand::Rng;

pub use self::arena::Arena;

pub struct Function {
    pub module: &'static str,
    pub name: &'static str,
    /// How often it is chosen. One that ends the process has 0, and may be the last call.
    pub weight: u32,
    /// Returns whether it succeeded, or None if the guest lacks something to call it on.
    pub call: fn(&mut Wild, &Function) -> Option<bool>,
}

/// Declares a list of [`Function`]s. Each line has a weight, a name, a function from [`words`] for
/// each parameter, and one that judges the outcome. A word has 32 bits unless `as` says otherwise.
#[macro_export]
macro_rules! functions {
    (@word) => { u32 };
    (@word $type:ty) => { $type };
    ($($module:literal {
        $($weight:literal $name:literal ($($word:path $(as $type:ty)?),*) $(-> $result:ty)? => $judge:path;)*
    })*) => {
        &[$($($crate::Function {
            module: $module,
            name: $name,
            weight: $weight,
            call: |wild, function| {
                #[allow(clashing_extern_declarations, reason = "the modules differ")]
                #[link(wasm_import_module = $module)]
                unsafe extern "C" {
                    #[link_name = $name]
                    fn import($(_: $crate::functions!(@word $($type)?)),*) $(-> $result)?;
                }
                let words: &[u64] = &[$($word(wild)?),*];
                #[allow(unused, reason = "some functions have no parameters")]
                let mut words = words.iter().copied();
                function.report('?');
                // SAFETY: the host can harm nothing but this guest, and almost always writes in
                // the arena. A guest that damages itself is one more case that must replay.
                let returned = unsafe {
                    import($(words.next()? as $crate::functions!(@word $($type)?)),*)
                };
                Some($judge(wild, returned))
            },
        },)*)*]
    };
}

impl Function {
    pub fn report(&self, mark: char) {
        report(format_args!("{mark}{} {}", self.module, self.name));
    }
}

/// Writes a line in one call, and allocates nothing, so that the arena stays last in memory.
pub fn report(text: std::fmt::Arguments) {
    let mut line = std::io::Cursor::new([0; 128]);
    writeln!(line, "{text}").unwrap();
    // A child may have been given no standard error.
    let _ = std::io::stderr().write(&line.get_ref()[..line.position() as usize]);
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub seed: u32,
    pub steps: u32,
    pub odds: u32,
}

impl Plan {
    /// Reads the arguments, or lists the functions and exits.
    pub fn from_arguments(tables: &[&[Function]]) -> Self {
        let numbers = std::env::args().skip(1).map_while(|word| word.parse().ok());
        let [seed, steps, odds] = numbers.collect::<Vec<u32>>()[..] else {
            (tables.iter().copied().flatten()).for_each(|function| function.report('='));
            std::process::exit(0);
        };
        Self { seed, steps, odds }
    }
}

pub struct Wild {
    pub plan: Plan,
    pub rng: Rng,
    pub arena: Arena,
    /// The length that goes with the last pointer.
    pub len: u32,
    /// Where the call's result goes.
    pub out: u32,
    /// The descriptors or handles that the guest has, each with its kind.
    held: Vec<(u8, u32)>,
}

impl Wild {
    pub fn new(plan: Plan) -> Self {
        Self {
            plan,
            rng: Rng::with_seed(plan.seed.into()),
            len: 0,
            out: 0,
            held: Vec::with_capacity(2 * plan.steps as usize),
            arena: Arena::new(),
        }
    }

    pub fn run(mut self, tables: &[&[Function]]) {
        let functions = || tables.iter().copied().flatten();
        let total: u32 = functions().map(|function| function.weight).sum();
        for _ in 0..self.plan.steps {
            let mut left = self.rng.u32(..total);
            let chosen = functions().find(|function| {
                let is_chosen = left < function.weight;
                left = left.wrapping_sub(function.weight);
                is_chosen
            });
            self.call(chosen.unwrap());
        }
        // By the seed, so that few runs reach them all.
        let last = || functions().filter(|function| function.weight == 0);
        let turn = self.plan.seed as usize % (last().count() + 1);
        last().nth(turn).inspect(|function| self.call(function));
    }

    fn call(&mut self, function: &Function) {
        self.arena.clear();
        let misbehaviour = self.is_wild().then(|| self.rng.u32(..));
        allocator::prepare(&self.arena, misbehaviour);
        if (function.call)(self, function) == Some(true) {
            function.report('+');
        }
    }

    pub fn is_wild(&mut self) -> bool {
        self.one_in(self.plan.odds)
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn hold(&mut self, kind: u8, handle: u32) {
        self.held.push((kind, handle));
    }

    pub fn forget(&mut self, handle: u32) {
        self.held.retain(|&(_, held)| held != handle);
    }

    /// Any of the handles of this kind.
    pub fn held(&mut self, kind: u8) -> Option<u32> {
        let of_kind = || self.held.iter().filter(|held| held.0 == kind);
        let index = self.rng.usize(..of_kind().count().max(1));
        of_kind().nth(index).map(|held| held.1)
    }
}
