//! Defining, importing and calling functions.

use std::rc::Rc;

use crate::ast::{Command, Function, Kind};
use crate::options::{ERRTRACE, FUNCTRACE};
use crate::parser::Parser;
use crate::shell::{Definition, Flow, Frame, Input, Interrupt, Shell, Status};
use crate::text::{Bytes, digits, show};
use crate::traps::{DEBUG, ERR, RETURN};

impl Shell {
    pub(super) fn define_function(&mut self, function: &Rc<Function>) -> Status {
        let name = &function.name;
        if name.iter().any(|byte| b"$`'\"\\".contains(byte)) {
            self.invalid_name(name);
            return 1;
        }
        let old = self.functions.get(name);
        if old.is_some_and(|old| old.readonly) {
            self.report(format_args!("{}: readonly function", show(name)));
            return 1;
        }
        let source = match self.frames.last() {
            Some(frame) => frame.source.clone(),
            None if self.input == Input::Argument => b"environment"[..].into(),
            None => b"main"[..].into(),
        };
        let (exported, traced) = old.map_or((false, false), |old| (old.exported, old.traced));
        let exported = exported || self.options.has(crate::options::ALLEXPORT);
        self.functions.insert(
            name.clone(),
            Definition {
                function: function.clone(),
                source,
                exported,
                readonly: false,
                traced,
            },
        );
        0
    }

    /// Defines the function in an entry of the environment, if it holds that and nothing more.
    pub fn import_function(&mut self, variable: &[u8], body: &[u8]) -> bool {
        let name = variable
            .strip_prefix(b"BASH_FUNC_")
            .and_then(|rest| rest.strip_suffix(b"%%"));
        let Some(name) = name.filter(|_| body.starts_with(b"() ")) else {
            return false;
        };
        let mut parser = Parser::new([name, b" ", body].concat(), 0);
        parser.dialect.extglob = true;
        match parser.next_command() {
            Ok(Some(Command {
                kind: Kind::Function(function),
                ..
            })) if parser.is_finished() && function.name == name => {
                let source = b"environment"[..].into();
                self.functions.insert(
                    name.to_vec(),
                    Definition {
                        function,
                        source,
                        exported: true,
                        readonly: false,
                        traced: false,
                    },
                );
                true
            }
            _ => false,
        }
    }

    pub fn call_function(&mut self, definition: Definition, arguments: &[Bytes]) -> Flow {
        let Definition {
            function,
            source,
            traced,
            ..
        } = definition;
        if let Some(limit) = self
            .element("FUNCNEST", None)
            .and_then(|limit| digits::<usize>(&limit))
            && (1..=self
                .frames
                .iter()
                .filter(|frame| frame.function.is_some())
                .count())
                .contains(&limit)
        {
            return Err(self.abort(format_args!(
                "{}: maximum function nesting level exceeded ({limit})",
                show(&function.name)
            )));
        }
        let traced = traced || self.options.has(FUNCTRACE);
        let inherited = [
            (ERR, self.options.has(ERRTRACE)),
            (DEBUG, traced),
            (RETURN, traced),
        ];
        let hidden = inherited.map(|(trap, inherited)| {
            if inherited {
                None
            } else {
                self.traps.hide(trap)
            }
        });
        let outer_arguments = std::mem::replace(&mut self.arguments, arguments.to_vec().into());
        let (loop_depth, line, replaced) = (
            std::mem::take(&mut self.loop_depth),
            self.line,
            self.arguments_replaced,
        );
        self.frames.push(Frame {
            function: Some(function.clone()),
            source,
            call_line: line,
        });
        self.variables.push_scope(true);

        let flow = self.run(&function.body);
        let flow = self.returned(flow);

        if let Some(options) = self.variables.pop_scope() {
            for setting in crate::options::Family::Set.all() {
                self.options.set(setting, options.has(setting));
            }
        }
        self.frames.pop();
        (
            self.arguments,
            self.loop_depth,
            self.line,
            self.arguments_replaced,
        ) = (outer_arguments, loop_depth, line, replaced);
        for ((trap, _), action) in inherited.into_iter().zip(hidden) {
            self.traps.unhide(trap, action);
        }
        flow
    }

    /// Ends a function or a sourced file, while its frame and its variables are still there.
    pub fn returned(&mut self, flow: Flow) -> Flow {
        match flow {
            Ok(status) | Err(Interrupt::Return(status)) => self.run_trap(RETURN).map(|_| status),

            other => other,
        }
    }
}
